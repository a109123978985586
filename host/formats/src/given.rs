//! Files of values for a blueprint's inputs.

use indexmap::IndexMap;
use mortise_model::blueprint::Given;
use mortise_model::{Diagnostic, Limits};

use crate::cloudformation::read_parameter_file;
use crate::document;
use crate::fields::Report;

/// Reads a YAML or JSON map from input names to values, or a parameter file of AWS's. `${{` is
/// only text here.
pub fn read_inputs(
    file_name: &str,
    content: &[u8],
    limits: &Limits,
) -> Result<IndexMap<String, Given>, Vec<Diagnostic>> {
    let mut report = Report::default();
    let mut given = IndexMap::new();
    if let Some(root) = document::parse(file_name, content, limits, &mut report.0) {
        report.refuse_tags(&root);
        if let Some(given) = read_parameter_file(&root, &mut report) {
            return if report.0.is_empty() { Ok(given) } else { Err(report.finish()) };
        }
        if root.entries().is_none() && !root.is_null() {
            let message = format!("a file of inputs must be a map, not {}", root.kind());
            report.error("wrong-type", message, &root.span, "write a `name: value` line for each");
        }
        // The name's place serves errors about the name and about the value alike.
        given.extend(root.entries().unwrap_or_default().iter().map(|entry| {
            let span = Some(entry.key_span.clone());
            (entry.key.to_string(), Given { value: entry.value.to_json(), span })
        }));
    }
    if report.0.is_empty() { Ok(given) } else { Err(report.finish()) }
}
