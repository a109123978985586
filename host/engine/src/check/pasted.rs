//! Pasted characters in keys and in short values. Those in longer texts are for plugins to judge.

use std::sync::Arc;

use mortise_model::diagnostic::Fix;
use mortise_model::finding::{Excerpt, Finding};
use mortise_model::machine::Probe;
use mortise_model::pasted::Pasted;
use mortise_model::value::{MASK, child_pointer};
use mortise_model::{Diagnostic, Severity, Value};

use super::findings::place_from;
use crate::graph::Member;
use crate::sources::Recorder;

pub const CODE: &str = "pasted-character";

/// Leaves out each property that its plugin has found fault with, or has looked through itself.
pub fn add_findings(config: &Value, all: &mut Vec<Finding>) {
    let mut found = Vec::new();
    findings(config, "", &mut found);
    let settles = |it: &&Finding| {
        it.provided.is_none() && (it.code == CODE || it.severity == Severity::Error)
    };
    found.retain(|new| all.iter().filter(settles).all(|it| it.property != new.property));
    all.extend(found);
}

pub fn in_ready(
    member: &Member,
    probe: Option<Probe>,
    texts: &Arc<Recorder>,
    found: &mut Vec<Diagnostic>,
) {
    let (Some(Probe::Command(text) | Probe::Http(text)), Some(ready)) =
        (probe, &member.declared.ready)
    else {
        return;
    };
    let findings = in_value(&text, true, "").into_iter();
    found.extend(findings.map(|it| place_from(it, ready.subject.span.clone(), false, &[texts])));
}

/// A secret is left alone, since naming one of its characters would give that away.
fn findings(value: &Value, pointer: &str, found: &mut Vec<Finding>) {
    match value {
        Value::String(text) => found.extend(in_value(text, false, pointer)),
        Value::List(items) => {
            for (index, item) in items.iter().enumerate().filter(|(_, it)| !is_plain(it)) {
                findings(item, &format!("{pointer}/{index}"), found);
            }
        }
        Value::Map(entries) => {
            for (key, entry) in entries.iter().filter(|it| !it.0.is_ascii() || !is_plain(it.1)) {
                let pointer = child_pointer(pointer, key);
                found.extend(in_value(key, false, &pointer));
                findings(entry, &pointer, found);
            }
        }
        _ => {}
    }
}

fn is_plain(value: &Value) -> bool {
    match value {
        Value::String(text) => text.is_ascii(),
        other => !matches!(other, Value::List(_) | Value::Map(_)),
    }
}

/// Prose has curly quotes and long dashes by right, and other languages have their own spaces. So a
/// text is suspect only if it is otherwise ASCII, and a visible sign only in one word or a command.
fn in_value(text: &str, is_command: bool, pointer: &str) -> Vec<Finding> {
    let is_suspect = text.chars().all(|it| it.is_ascii() || Pasted::of(it).is_some());
    if !is_suspect || text.trim_end().contains('\n') {
        return Vec::new();
    }
    let is_word = !text.trim().contains(' ');
    let pasted = text.char_indices().filter_map(|(at, it)| Some((at, Pasted::of(it)?)));
    let finding = |(at, pasted): (usize, Pasted)| {
        let (before, rest) = text.trim_end_matches('\n').split_at(at);
        let (fault, after) = rest.split_at(pasted.character.len_utf8());
        let (old, new) = (fault.to_owned(), pasted.meant.to_owned());
        Finding {
            help: Some(pasted.help()),
            property: Some(pointer.to_owned()),
            excerpt: Some(Excerpt {
                before: before.into(),
                fault: fault.into(),
                after: after.into(),
            }),
            fix: Some(Fix { old, new, last_line: None }),
            ..Finding::new(Severity::Warning, CODE, format!("this has {pasted}"))
        }
    };
    pasted.filter(|(_, it)| it.is_unseen() || is_word || is_command).map(finding).collect()
}

/// Names the pasted character in the very word that an error is about, and gives it a fix.
pub fn blame(found: &mut Diagnostic) {
    let Some(line) = found.source_line.as_ref().filter(|it| !it.is_ascii() && !it.contains(MASK))
    else {
        return;
    };
    if found.fix.is_some() || !found.is_error() {
        return;
    }
    let words = [Some(&found.message), found.help.as_ref()];
    let is_named = |it: &Pasted| {
        let point = format!("U+{:04X}", u32::from(it.character));
        words.iter().flatten().any(|text| text.contains(&point))
    };
    let named = line.chars().filter_map(Pasted::of).find(is_named);
    let start = found.column.unwrap_or(1).saturating_sub(1) as usize;
    let word: String = line.chars().skip(start).take(found.length.unwrap_or(0) as usize).collect();
    let inside = word.chars().find_map(Pasted::of).filter(|_| !word.contains(' '));
    let Some(pasted) = named.or(inside) else { return };
    if named.is_none() {
        found.help = Some(format!("it has {pasted}; {}", pasted.help()));
    }
    let (old, new) = (pasted.character.to_string(), pasted.meant.to_owned());
    // Where the parser gave up is often past the indentation that is at fault.
    let mut indentation = line.chars().take_while(|it| it.is_whitespace());
    let is_elsewhere = indentation.any(|it| it == pasted.character) || !word.contains(&old);
    let last_line = found.line.filter(|_| is_elsewhere);
    found.fix = Some(Box::new(Fix { old, new, last_line }));
}
