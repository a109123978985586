//! Takes typed values out of a document's nodes, reporting each that does not fit.

use std::time::Duration;

use mortise_model::diagnostic::nearest;
use mortise_model::{Diagnostic, Json, Span, duration};

use crate::document::{Content, Entry, Node};

/// What is wrong with the files read so far.
#[derive(Default)]
pub(crate) struct Report(pub Vec<Diagnostic>);

/// The keys that one kind of map may have.
pub(crate) struct Shape {
    /// Completes "... has no key `x`".
    pub name: &'static str,
    pub keys: &'static [&'static str],
    /// Other tools' words, each with the key that does that job here.
    pub synonyms: &'static [(&'static str, &'static str)],
    /// Help for a key that is like none of these.
    pub otherwise: Option<&'static str>,
}

impl Shape {
    pub const fn new(name: &'static str, keys: &'static [&'static str]) -> Self {
        Self { name, keys, synonyms: &[], otherwise: None }
    }

    /// The key that the author probably meant.
    fn meant(&self, key: &str) -> Option<&'static str> {
        if let Some(exact) = self.keys.iter().find(|known| **known == key) {
            return Some(exact);
        }
        // YAML reads `{type:value}` as one key.
        let key = key.split(':').next().unwrap_or(key);
        let synonym = self.synonyms.iter().find(|(word, _)| word.eq_ignore_ascii_case(key));
        synonym.map(|(_, ours)| *ours).or_else(|| nearest(key, self.keys.iter().copied()))
    }
}

/// A map whose unknown keys have been reported.
pub(crate) struct Fields<'a> {
    entries: &'a [Entry],
    shape: &'static Shape,
    /// False if it was not a map at all.
    sound: bool,
}

impl<'a> Fields<'a> {
    pub fn entry(&self, key: &str) -> Option<&'a Entry> {
        debug_assert!(self.shape.keys.contains(&key));
        self.entries.iter().find(|entry| *entry.key == *key)
    }

    pub fn get(&self, key: &str) -> Option<&'a Node> {
        self.entry(key).map(|entry| &entry.value)
    }

    /// Whether `key` is absent only by a mistake that has been reported.
    pub fn is_mistaken(&self, key: &str) -> bool {
        self.get(key).is_none() && !self.lacks(&[key])
    }

    /// Whether none of `keys` is there, and no mistake already reported explains why.
    pub fn lacks(&self, keys: &[&str]) -> bool {
        let is_one =
            |entry: &Entry| self.shape.meant(&entry.key).is_some_and(|it| keys.contains(&it));
        self.sound && !self.entries.iter().any(is_one)
    }
}

impl Report {
    pub fn error(
        &mut self,
        code: &str,
        message: impl Into<String>,
        at: &Span,
        help: impl Into<String>,
    ) {
        self.0.push(Diagnostic::error(code, message).at(at).help(help));
    }

    /// Reports that the value of `key` is not `wanted`.
    pub fn mismatch<T>(&mut self, key: &str, node: &Node, wanted: &str, help: &str) -> Option<T> {
        let message = format!("`{key}` must be {wanted}, not {}", node.kind());
        self.error("wrong-type", message, &node.span, help);
        None
    }

    /// An empty value counts as an empty map.
    pub fn entries<'a>(&mut self, key: &str, node: &'a Node) -> &'a [Entry] {
        let help = "write `key: value` lines under it, with a space after each `:` and no `-`";
        match node.entries() {
            Some(entries) => entries,
            None if node.is_null() => &[],
            None => self.mismatch(key, node, "a map", help).unwrap_or_default(),
        }
    }

    pub fn fields<'a>(&mut self, key: &str, node: &'a Node, shape: &'static Shape) -> Fields<'a> {
        let sound = node.entries().is_some() || node.is_null();
        if !sound {
            let help = format!("its keys are `{}`", shape.keys.join("`, `"));
            self.mismatch::<()>(key, node, "a map", &help);
        }
        let entries = node.entries().unwrap_or_default();
        for Entry { key, key_span, .. } in entries {
            if shape.keys.contains(&&**key) {
                continue;
            }
            let help = match (pasted(key), shape.meant(key), shape.otherwise) {
                (Some(help), ..) => help,
                _ if key.contains(':') => "put a space after the `:`".to_owned(),
                (_, Some(meant), _) => format!("did you mean `{meant}`?"),
                (_, _, Some(help)) => help.to_owned(),
                _ => format!("choose from `{}`", shape.keys.join("`, `")),
            };
            self.error("unknown-key", format!("{} has no key `{key}`", shape.name), key_span, help);
        }
        Fields { entries, shape, sound }
    }

    /// Any scalar as it was spelt, where no expression may be.
    pub fn text<'a>(&mut self, key: &str, node: &'a Node) -> Option<&'a str> {
        let text = self.prose(key, node)?;
        if text.contains("${{") {
            let message = format!("`{key}` cannot be an expression");
            self.error("misplaced-expression", message, &node.span, "write its value out");
            return None;
        }
        if text.trim().is_empty() {
            self.error("bad-value", format!("`{key}` is empty"), &node.span, "give it a value");
            return None;
        }
        Some(text)
    }

    /// Text for people, in which `${{` means nothing.
    pub fn prose<'a>(&mut self, key: &str, node: &'a Node) -> Option<&'a str> {
        let help = "write it after the `:`, in quotes if it has `: ` or starts with a bracket";
        node.text().or_else(|| self.mismatch(key, node, "a string", help))
    }

    pub fn flag(&mut self, fields: &Fields, key: &str) -> bool {
        let Some(node) = fields.get(key) else { return false };
        match node.scalar().and_then(|scalar| scalar.typed()) {
            Some(Json::Bool(flag)) => flag,
            _ => self.mismatch(key, node, "a boolean", "write `true` or `false`") == Some(()),
        }
    }

    pub fn whole(&mut self, key: &str, node: &Node, least: u32) -> Option<u32> {
        let number = node.scalar().and_then(|scalar| scalar.number()?.as_u64());
        let number = number.and_then(|number| number.try_into().ok()).filter(|&it| it >= least);
        if number.is_none() {
            let message = format!("`{key}` must be a whole number");
            let help = format!("write digits, from {least} to {}", u32::MAX);
            self.error("bad-value", message, &node.span, help);
        }
        number
    }

    pub fn duration(&mut self, fields: &Fields, key: &str) -> Option<Duration> {
        let node = fields.get(key)?;
        let duration = node.text().and_then(duration::parse);
        if duration.is_none() {
            let message = format!("`{key}` must be a length of time, above 0 and up to a year");
            let help = "write a whole number with a unit, such as `90s`, `5m` or `1h30m`";
            self.error("bad-value", message, &node.span, help);
        }
        duration
    }

    /// For formats that give no tag a meaning.
    pub fn refuse_tags(&mut self, node: &Node) {
        if let Some(tag) = &node.tag {
            // What looks like a tag may be a password that starts with `!`, so it is not shown.
            let help = match tag.starts_with("!!") {
                true => "remove it, or make the value fit it",
                false => "put text that starts with `!` in quotes, and expressions in `${{ }}`",
            };
            self.error(
                "unknown-tag",
                "this value's YAML tag has no meaning here",
                &node.span,
                help,
            );
        }
        match &node.content {
            Content::Scalar(_) => {}
            Content::List(items) => items.iter().for_each(|item| self.refuse_tags(item)),
            Content::Map(entries) => entries.iter().for_each(|it| self.refuse_tags(&it.value)),
        }
    }

    /// In the order of the files' lines, and each once though aliases repeat it.
    pub fn finish(mut self) -> Vec<Diagnostic> {
        fn place(it: &Diagnostic) -> impl Ord {
            (&it.file, it.line, it.column, &it.message)
        }
        self.0.sort_by(|left, right| place(left).cmp(&place(right)));
        self.0.dedup();
        self.0
    }
}

/// Help for a name with a character that may not show, or that looks like another.
pub(crate) fn pasted(name: &str) -> Option<String> {
    let odd = name.chars().find(|it| !it.is_ascii() || it.is_control())?;
    Some(format!("it has the character U+{:04X}: type it again in plain ASCII", odd as u32))
}
