//! Diagnostics in the Static Analysis Results Interchange Format, version 2.1.0.

use indexmap::IndexSet;
use mortise_model::{Diagnostic, Json};
use mortise_service::DiagnosticPage;
use serde_json::json;

use crate::render::diagnostic::Places;

/// A diagnostic with no file is put on `entry`, since code scanning drops a result with no place.
pub fn log(diagnostics: &[Diagnostic], entry: &str, places: &Places) -> Json {
    let codes: IndexSet<_> = diagnostics.iter().map(|found| found.code.as_str()).collect();
    let result = |found: &Diagnostic| {
        let words = [Some(&found.message), found.detail.as_ref(), found.help.as_ref()];
        let text: Vec<_> = words.into_iter().flatten().map(String::as_str).collect();
        let file = found.file.as_deref().filter(|file| !file.is_empty());
        let path = file.map_or_else(|| entry.to_owned(), |file| places.show(file));
        let mut place = json!({ "artifactLocation": { "uri": uri(&path) } });
        if let (Some(line @ 1..), Some(column @ 1..)) = (found.line, found.column) {
            let end = column + found.length.unwrap_or(1).max(1);
            place["region"] = json!({ "startLine": line, "startColumn": column, "endColumn": end });
        }
        json!({
            "ruleId": found.code,
            "ruleIndex": codes.get_index_of(found.code.as_str()),
            "level": found.severity,
            "message": { "text": text.join("\n") },
            "locations": [{ "physicalLocation": place }],
        })
    };
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": {
                "name": "mortise",
                "version": env!("CARGO_PKG_VERSION"),
                "rules": codes.iter().copied().map(rule).collect::<Json>(),
            } },
            "columnKind": "unicodeCodePoints",
            "results": diagnostics.iter().map(result).collect::<Json>(),
        }],
    })
}

fn rule(code: &str) -> Json {
    let mut rule = json!({ "id": code });
    if let Ok(DiagnosticPage { text, .. }) = DiagnosticPage::of(code) {
        rule["help"] = json!({ "text": text, "markdown": text });
    }
    rule
}

fn uri(path: &str) -> String {
    let escape = |byte: u8| match byte {
        _ if byte.is_ascii_alphanumeric() || b"-._~/".contains(&byte) => char::from(byte).into(),
        _ => format!("%{byte:02X}"),
    };
    let scheme = if path.starts_with('/') { "file://" } else { "" };
    scheme.to_owned() + &path.bytes().map(escape).collect::<String>()
}
