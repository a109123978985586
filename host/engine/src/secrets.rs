//! Keeping secrets out of everything that is shown.

use std::collections::BTreeSet;
use std::sync::Mutex;

use aho_corasick::AhoCorasick;
use base64::prelude::{BASE64_STANDARD_NO_PAD, Engine as _};
use mortise_model::value::MASK;
use mortise_model::{Diagnostic, Value, locked};

/// Shorter texts turn up by chance, and masking them would garble output and give them away.
const SHORTEST: usize = 4;

/// The secret texts that one check, plan or run has met so far.
#[derive(Default)]
pub struct Secrets(Mutex<Known>);

#[derive(Default)]
struct Known {
    texts: BTreeSet<String>,
    /// Built when next needed.
    finder: Option<AhoCorasick>,
}

impl Secrets {
    pub fn learn(&self, value: &Value) {
        let mut texts = Vec::new();
        for part in secret_parts(value) {
            collect_texts(part, &mut texts);
        }
        if texts.is_empty() {
            return;
        }
        let mut known = locked(&self.0);
        // Output is masked a line at a time, so each line of a secret is one too.
        for line in texts.iter().flat_map(|text| text.lines()).map(str::trim) {
            if line.len() >= SHORTEST && known.texts.insert(line.to_owned()) {
                known.texts.extend(encodings(line));
                known.finder = None;
            }
        }
    }

    /// The stretches of `text` that secrets cover, merged where they overlap.
    fn find(&self, text: &str) -> Vec<(usize, usize)> {
        let known = &mut *locked(&self.0);
        if known.texts.is_empty() {
            return Vec::new();
        }
        if known.finder.is_none() {
            known.finder = AhoCorasick::new(&known.texts).ok();
        }
        let Some(finder) = &known.finder else { return vec![(0, text.len())] };
        let mut found: Vec<_> =
            finder.find_overlapping_iter(text).map(|hit| (hit.start(), hit.end())).collect();
        found.sort_unstable();
        found.dedup_by(|next, kept| {
            let overlaps = next.0 <= kept.1;
            if overlaps {
                kept.1 = kept.1.max(next.1);
            }
            overlaps
        });
        found
    }

    pub fn within(&self, text: &str) -> Vec<Value> {
        let part = |(start, end)| Value::String(text[start..end].to_owned()).into_secret();
        self.find(text).into_iter().map(part).collect()
    }

    pub fn mask(&self, text: &str) -> String {
        let mut masked = text.to_owned();
        for (start, end) in self.find(text).into_iter().rev() {
            masked.replace_range(start..end, MASK);
        }
        masked
    }

    pub fn mask_diagnostic(&self, found: &mut Diagnostic) {
        let optional = [&mut found.help, &mut found.detail, &mut found.source_line];
        for text in optional.into_iter().flatten().chain([&mut found.message]) {
            *text = self.mask(text);
        }
        found.fix.take_if(|fix| !self.find(&fix.old).is_empty() || !self.find(&fix.new).is_empty());
    }

    /// Marks whatever a plugin made from a secret: a part that repeats a secret part of its
    /// config, or that holds a known secret's text.
    pub fn mark(&self, value: &mut Value, config: &Value) {
        self.mark_among(value, &secret_parts(config));
        self.learn(value);
    }

    fn mark_among(&self, value: &mut Value, given: &[&Value]) {
        let repeats = *value != Value::Null && given.iter().any(|part| same(part, value));
        let holds = |text: &String| !self.find(text).is_empty();
        let secret = repeats
            || match &*value {
                Value::String(text) => holds(text),
                Value::Map(entries) => entries.keys().any(holds),
                _ => false,
            };
        match value {
            _ if secret => *value = std::mem::take(value).into_secret(),
            Value::List(items) => items.iter_mut().for_each(|item| self.mark_among(item, given)),
            Value::Map(entries) => entries.values_mut().for_each(|it| self.mark_among(it, given)),
            _ => {}
        }
    }
}

/// How a script shows a secret without meaning to, as in a basic `Authorization` header.
fn encodings(text: &str) -> impl Iterator<Item = String> {
    // Base64 has three spellings, by what comes before. Its edges depend on the neighbours too.
    let base64 = (0..3).map(|shift: usize| {
        let bytes = [&[0; 2][..shift], text.as_bytes()].concat();
        let own = (shift * 8).div_ceil(6)..bytes.len() * 8 / 6;
        BASE64_STANDARD_NO_PAD.encode(&bytes)[own].to_owned()
    });
    base64.chain([hex::encode(text), hex::encode_upper(text)]).filter(|it| it.len() >= 2 * SHORTEST)
}

/// Whether two values are known to be equal, whatever parts of them are secret.
pub fn same(a: &Value, b: &Value) -> bool {
    match (a.exposed(), b.exposed()) {
        (Value::Unknown, _) | (_, Value::Unknown) => false,
        (Value::List(a), Value::List(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same(a, b))
        }
        (Value::Map(a), Value::Map(b)) => {
            a.len() == b.len() && a.iter().all(|(key, a)| b.get(key).is_some_and(|b| same(a, b)))
        }
        (a, b) => a == b,
    }
}

fn secret_parts(value: &Value) -> Vec<&Value> {
    match value {
        Value::Secret(inner) => vec![inner],
        Value::List(items) => items.iter().flat_map(secret_parts).collect(),
        Value::Map(entries) => entries.values().flat_map(secret_parts).collect(),
        _ => Vec::new(),
    }
}

fn collect_texts(value: &Value, texts: &mut Vec<String>) {
    match value.exposed() {
        Value::String(text) => texts.push(text.clone()),
        Value::Number(number) => texts.push(number.to_string()),
        Value::List(items) => items.iter().for_each(|item| collect_texts(item, texts)),
        Value::Map(entries) => entries.values().for_each(|entry| collect_texts(entry, texts)),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn knowing(texts: &[&str]) -> Secrets {
        let secrets = Secrets::default();
        secrets.learn(&Value::from(json!(texts)).into_secret());
        secrets
    }

    #[test]
    fn overlapping_secrets_leave_no_part_showing() {
        assert_eq!(knowing(&["abcdef", "defghi"]).mask("<abcdefghi>"), "<(secret)>");
    }

    #[test]
    fn a_secret_is_masked_in_base64_wherever_it_starts_and_in_hex() {
        let secrets = knowing(&["correct horse"]);
        for before in ["", "a", "me", "me:"] {
            let masked =
                secrets.mask(&BASE64_STANDARD_NO_PAD.encode(format!("{before}correct horse")));
            assert!(masked.replace(MASK, "").len() <= 5, "{masked}");
        }
        assert_eq!(secrets.mask(&hex::encode("correct horse")), MASK);
    }

    #[test]
    fn each_line_of_a_secret_is_masked() {
        assert_eq!(knowing(&["first line\nsecond line"]).mask("> second line"), "> (secret)");
    }

    #[test]
    fn an_output_that_holds_or_repeats_a_secret_becomes_one() {
        let config = Value::List(vec![Value::from(json!(42)).into_secret()]);
        let mut outputs = Value::from(json!({ "url": "db://u:hunter2@h", "pin": 42, "port": 1 }));
        knowing(&["hunter2"]).mark(&mut outputs, &config);
        assert_eq!(outputs.masked(), json!({ "url": MASK, "pin": MASK, "port": 1 }));
    }
}
