//! What YAML and JSON share in building a tree: the bound on nesting, and one value a key.

use std::collections::HashMap;

use mortise_model::{Diagnostic, Limits, Span};

use super::{Entry, past_limit};

pub(super) fn check_depth(depth: usize, limits: &Limits, at: &Span) -> Result<(), Box<Diagnostic>> {
    if depth <= limits.nesting {
        return Ok(());
    }
    let what = format!("lists and maps are nested more than {} deep", limits.nesting);
    Err(past_limit(what, "flatten them", "nesting").at(at).into())
}

/// Keeps the first entry for each key, and reports the others.
pub(super) fn drop_duplicates(entries: &mut Vec<Entry>, mistakes: &mut Vec<Diagnostic>) {
    const SCANNED: usize = 12;
    let repeats = |at: usize| entries[..at].iter().any(|earlier| earlier.key == entries[at].key);
    if entries.len() <= SCANNED && !(1..entries.len()).any(repeats) {
        return;
    }
    let mut lines = HashMap::with_capacity(entries.len());
    entries.retain(|Entry { key, key_span, .. }| {
        let Some(line) = lines.get(key) else {
            return lines.insert(key.clone(), key_span.line).is_none();
        };
        let error = Diagnostic::error("duplicate-key", format!("`{key}` is written twice"));
        mistakes.push(error.at(key_span).help(format!("remove this or the one on line {line}")));
        false
    });
}
