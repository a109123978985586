//! What resources and inputs may be called, so that expressions can name them.

use mortise_model::blueprint::RESERVED_NAMES;
use mortise_model::expr::{KEYWORDS, is_identifier};

use super::locals;
use crate::document::Entry;
use crate::fields::{Report, pasted};

pub(super) fn check_resource(entry: &Entry, report: &mut Report) {
    let name = &*entry.key;
    if RESERVED_NAMES.contains(&name) || KEYWORDS.contains(&name) || name == locals::ROOT {
        let message = format!("`{name}` has a meaning of its own in expressions");
        let help = format!("call the resource something else, such as `my_{name}`");
        report.error("bad-name", message, &entry.key_span, help);
    } else {
        check_identifier(entry, "a resource", report);
    }
}

pub(super) fn check_identifier(entry: &Entry, what: &str, report: &mut Report) {
    let name = &*entry.key;
    if is_identifier(name) {
        return;
    }
    let mut mended = name.replace(|it: char| !it.is_ascii_alphanumeric(), "_");
    if !is_identifier(&mended) {
        mended.insert_str(0, "my_");
    }
    let help = pasted(name).unwrap_or_else(|| {
        format!("use letters, digits and `_`, with no digit first, as in `{mended}`")
    });
    let message = format!("`{name}` cannot name {what}, since expressions could not refer to it");
    report.error("bad-name", message, &entry.key_span, help);
}

/// A webhook has it in its path.
pub(super) fn check_policy(Entry { key, key_span, .. }: &Entry, report: &mut Report) {
    if key.is_empty() || !key.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c)) {
        let message = format!("`{key}` cannot name a policy");
        report.error("bad-name", message, key_span, "use letters, digits, `_` and `-`");
    }
}
