//! What is wrong, where, and what to do about it.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A stretch of one line of a file. Lines and columns count characters from 1.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Span {
    /// Relative to the folder of the top blueprint, or as the client named it.
    pub file: Arc<str>,
    pub line: u32,
    pub column: u32,
    pub length: u32,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Spanned<T> {
    pub value: T,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    Error,
    Warning,
}

/// One mistake or risk, with its place and its remedy.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Diagnostic {
    pub severity: Severity,
    /// A stable name for this kind of mistake, such as `unknown-property`.
    pub code: String,
    pub message: String,
    pub help: Option<String>,
    pub file: Option<String>,
    pub line: Option<u32>,
    pub column: Option<u32>,
    /// How many characters are at fault.
    pub length: Option<u32>,
    /// The text of that line, so that a client can show it without the file.
    pub source_line: Option<String>,
    /// What was seen, such as a script's last lines.
    pub detail: Option<String>,
    /// The edit that `check --fix` makes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fix: Option<Box<Fix>>,
}

/// An edit that needs no judgement: the first `old` from the diagnostic's place on becomes `new`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Fix {
    pub old: String,
    pub new: String,
    /// With one, so does every `old` in all the lines from the diagnostic's to this one.
    pub last_line: Option<u32>,
}

impl Diagnostic {
    pub fn new(severity: Severity, code: &str, message: impl Into<String>) -> Self {
        Self {
            severity,
            code: code.to_owned(),
            message: message.into(),
            help: None,
            file: None,
            line: None,
            column: None,
            length: None,
            source_line: None,
            detail: None,
            fix: None,
        }
    }

    pub fn error(code: &str, message: impl Into<String>) -> Self {
        Self::new(Severity::Error, code, message)
    }

    pub fn warning(code: &str, message: impl Into<String>) -> Self {
        Self::new(Severity::Warning, code, message)
    }

    #[must_use]
    pub fn at(mut self, span: &Span) -> Self {
        self.file = Some(span.file.to_string());
        self.line = Some(span.line);
        self.column = Some(span.column);
        self.length = Some(span.length);
        self
    }

    #[must_use]
    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }

    /// Helps with the nearest of `known`, or else with a list of them.
    #[must_use]
    pub fn suggest<'a>(self, given: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        const LISTED: usize = 16;
        let known: Vec<&str> = known.into_iter().collect();
        if let Some(near) = nearest(given, known.iter().copied()) {
            return self.help(format!("did you mean `{near}`?"));
        }
        if known.is_empty() {
            return self.help("there are none to choose from, so remove it");
        }
        let more = if known.len() > LISTED { ", ..." } else { "" };
        let listed = known[..known.len().min(LISTED)].join("`, `");
        self.help(format!("choose from `{listed}`{more}"))
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }
}

/// Drops each warning that a `mortise: allow(CODE)` comment names, on its line or alone on the line
/// above. `line` gives the text of a file's line by its number.
pub fn silence(found: &mut Vec<Diagnostic>, mut line: impl FnMut(&str, u32) -> Option<String>) {
    found.retain_mut(|found| {
        let (Some(file), Some(number @ 1..)) = (&found.file, found.line) else { return true };
        let above = line(file, number - 1).filter(|it| it.trim_start().starts_with('#'));
        if !line(file, number).iter().chain(&above).any(|it| allows(it, &found.code)) {
            return true;
        }
        const NOTE: &str = "`allow` silences only warnings, and this is an error";
        if found.help.as_ref().is_none_or(|help| !help.ends_with(NOTE)) {
            found.help = Some(found.help.take().map_or(NOTE.into(), |it| format!("{it}\n{NOTE}")));
        }
        found.is_error()
    });
}

fn allows(line: &str, code: &str) -> bool {
    let listed = line.split_once("mortise: allow(").and_then(|(_, rest)| rest.split_once(')'));
    listed.is_some_and(|(codes, _)| codes.split(',').any(|it| it.trim() == code))
}

/// A stricter [`nearest`], for long names among which many real ones differ little.
pub fn one_slip_from<'a>(given: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let is_close = |it: &&str| strsim::osa_distance(&given.to_lowercase(), &it.to_lowercase()) <= 1;
    nearest(given, known).filter(|it| *it != given).filter(is_close)
}

/// The candidate that `given` is most likely a misspelling of.
pub fn nearest<'a>(given: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let given = given.to_lowercase();
    let allowed = (given.chars().count() / 3).clamp(1, 8);
    known
        .into_iter()
        .filter(|candidate| candidate.len().abs_diff(given.len()) <= allowed * 4)
        .map(|candidate| (strsim::osa_distance(&given, &candidate.to_lowercase()), candidate))
        .filter(|(distance, _)| *distance <= allowed)
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, candidate)| candidate)
}
