//! The page of each diagnostic, which is its section of the manual.

use mortise_model::diagnostic::nearest;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Error, ErrorKind, Result};

const MANUAL: &str = include_str!("../../../docs/diagnostics.md");

/// What a diagnostic's code means, and what to do about it.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct DiagnosticPage {
    pub code: String,
    /// In Markdown.
    pub text: String,
}

impl DiagnosticPage {
    pub fn of(code: &str) -> Result<Self> {
        let found = sections().find(|(known, _)| *known == code);
        found.map(|(_, text)| Self { code: code.to_owned(), text: text.to_owned() }).ok_or_else(
            || {
                let help = match nearest(code, sections().map(|(known, _)| known)) {
                    Some(near) => format!("did you mean `{near}`?"),
                    None => "a plugin's own codes are in that plugin's documentation".to_owned(),
                };
                Error::new(ErrorKind::NotFound, format!("no diagnostic has the code `{code}`"))
                    .help(help)
            },
        )
    }
}

fn sections() -> impl Iterator<Item = (&'static str, &'static str)> {
    MANUAL.split("\n### ").skip(1).filter_map(|section| {
        let (code, text) = section.split_once('\n')?;
        Some((code, text.split("\n## ").next()?.trim()))
    })
}
