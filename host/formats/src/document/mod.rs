//! YAML and JSON as one tree, with the place of every value.

mod encoding;
mod json;
mod margins;
mod node;
mod placement;
mod tree;
mod yaml;
pub(crate) mod yaml11;
mod yaml_errors;

use std::sync::Arc;

use mortise_model::{Diagnostic, Limits, Span};

pub(crate) use self::encoding::decode;
pub use self::node::{Content, Entry, Node, Scalar, Style};
pub(crate) use self::yaml_errors::unquoted_expression;

/// Reads a file of one document. Gives nothing if a mistake leaves its structure in doubt.
///
/// No message quotes a value, since the file may hold secrets.
pub fn parse(
    file_name: &str,
    content: &[u8],
    limits: &Limits,
    diagnostics: &mut Vec<Diagnostic>,
) -> Option<Node> {
    match parse_any(&file_name.into(), content, limits) {
        Ok((root, mut mistakes)) => {
            diagnostics.append(&mut mistakes);
            Some(root)
        }
        Err(error) => {
            diagnostics.push(*error);
            None
        }
    }
}

/// The root, with the mistakes that did not stop the reading.
type Parsed = Result<(Node, Vec<Diagnostic>), Box<Diagnostic>>;

fn parse_any(file: &Arc<str>, content: &[u8], limits: &Limits) -> Parsed {
    if content.len() as u64 > limits.file_bytes {
        let what = format!("the file is larger than {} bytes", limits.file_bytes);
        let start = Span { file: file.clone(), line: 1, column: 1, length: 1 };
        return Err(past_limit(what, "split it up", "file_bytes").at(&start).into());
    }
    let text = decode(file, content)?;
    if !text.trim_start().starts_with(['{', '[', '/']) {
        return yaml::parse(file, &text, limits);
    }
    // YAML's flow style starts as JSON does, but would take a broken JSON file for something else.
    let after_brace = text.trim_start().strip_prefix('{').unwrap_or_default();
    let meant_as_json = file.ends_with(".json") || after_brace.trim_start().starts_with('"');
    let named_yaml = file.ends_with(".yaml") || file.ends_with(".yml");
    match json::parse(file, &text, limits) {
        Err(error) if error.code == SYNTAX && (named_yaml || !meant_as_json) => {
            yaml::parse(file, &text, limits)
        }
        parsed => parsed,
    }
}

const SYNTAX: &str = "syntax";

pub(crate) fn past_limit(what: impl Into<String>, fix: &str, setting: &str) -> Diagnostic {
    Diagnostic::error("limit-exceeded", what).help(crate::limit_help(fix, setting))
}
