//! Why a call to a plugin, a machine or a cloud did not work.

use serde::{Deserialize, Serialize};

/// Decides whether the engine tries again. `wit/plugin.wit` describes each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum FailureKind {
    Invalid,
    Denied,
    NotFound,
    Conflict,
    Throttled,
    Transient,
    Fatal,
}

impl FailureKind {
    pub fn may_pass(self) -> bool {
        matches!(self, Self::Conflict | Self::Throttled | Self::Transient)
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Invalid => "invalid",
            Self::Denied => "denied",
            Self::NotFound => "not-found",
            Self::Conflict => "conflict",
            Self::Throttled => "throttled",
            Self::Transient => "transient",
            Self::Fatal => "fatal",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
pub struct Failure {
    pub kind: FailureKind,
    pub message: String,
    pub hint: Option<String>,
    /// A JSON pointer to the property at fault.
    pub property: Option<String>,
    /// What was seen, such as a script's last lines.
    pub detail: Option<String>,
    /// The code of its diagnostic, where the host knows more than the kind says.
    pub code: Option<Box<str>>,
}

impl Failure {
    pub fn new(kind: FailureKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), hint: None, property: None, detail: None, code: None }
    }

    #[must_use]
    pub fn coded(mut self, code: &str) -> Self {
        self.code = Some(code.into());
        self
    }

    pub fn code(&self) -> &str {
        self.code.as_deref().unwrap_or(self.kind.as_str())
    }

    #[must_use]
    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hint = Some(hint.into());
        self
    }

    #[must_use]
    pub fn detail(mut self, detail: impl Into<String>) -> Self {
        self.detail = Some(detail.into());
        self
    }
}
