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

/// Keeps the first entry for each key, and reports the others. One that loses nothing is a warning.
pub(super) fn drop_duplicates(entries: &mut Vec<Entry>, mistakes: &mut Vec<Diagnostic>) {
    const SCANNED: usize = 12;
    let repeats = |at: usize| entries[..at].iter().any(|earlier| earlier.key == entries[at].key);
    if entries.len() <= SCANNED && !(1..entries.len()).any(repeats) {
        return;
    }
    let mut first = HashMap::with_capacity(entries.len());
    entries.retain(|Entry { key, key_span, value }| {
        let Some((line, kept)) = first.get(key) else {
            return first.insert(key.clone(), (key_span.line, value.clone())).is_none();
        };
        let message = format!("`{key}` is written twice");
        let found = match value.is_like(kept) {
            true => Diagnostic::warning("duplicate-key", message),
            false => Diagnostic::error("duplicate-key", message),
        };
        mistakes.push(found.at(key_span).help(format!("remove this or the one on line {line}")));
        false
    });
}
