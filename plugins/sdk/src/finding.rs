//! What `validate` and `preflight` report.

use serde::Serialize;

use crate::Failure;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    /// It cannot work.
    Error,
    Warning,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Finding {
    pub severity: Severity,
    pub code: &'static str,
    pub message: String,
    pub help: Option<String>,
    pub property: Option<String>,
    pub file: Option<String>,
    pub line: Option<u32>,
    #[serde(skip)]
    pub(crate) holds_if_unknown: bool,
}

impl Finding {
    pub fn error(code: &'static str, message: impl Into<String>) -> Self {
        Self {
            severity: Severity::Error,
            code,
            message: message.into(),
            help: None,
            property: None,
            file: None,
            line: None,
            holds_if_unknown: false,
        }
    }

    pub fn warning(code: &'static str, message: impl Into<String>) -> Self {
        Self { severity: Severity::Warning, ..Self::error(code, message) }
    }

    /// Reports now the failure that a step would meet later.
    pub fn of(code: &'static str, failure: Failure) -> Self {
        Self {
            help: failure.hint,
            property: failure.property,
            ..Self::error(code, failure.message)
        }
    }

    #[must_use]
    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }

    /// A JSON pointer to the property at fault.
    #[must_use]
    pub fn at(mut self, property: impl Into<String>) -> Self {
        self.property = Some(property.into());
        self
    }

    /// Keeps the finding even when the property's value is unknown until apply.
    #[must_use]
    pub fn whatever_the_value(mut self) -> Self {
        self.holds_if_unknown = true;
        self
    }

    /// For a fault in one of the blueprint's other files. Lines count from 1.
    #[must_use]
    pub fn in_file(mut self, file: impl Into<String>, line: u32) -> Self {
        self.file = Some(file.into());
        self.line = Some(line);
        self
    }
}

/// The JSON pointer to `key` under `parent`, for a key that may hold `/` or `~`.
pub fn pointer(parent: &str, key: &str) -> String {
    format!("{parent}/{}", key.replace('~', "~0").replace('/', "~1"))
}

/// Whether a pointer or a path is `outer` or lies under it.
pub(crate) fn is_within(inner: &str, outer: &str) -> bool {
    inner
        .strip_prefix(outer)
        .is_some_and(|rest| outer.is_empty() || rest.is_empty() || rest.starts_with('/'))
}
