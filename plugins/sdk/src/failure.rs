//! Why a call did not work.

use std::fmt;

use serde::Serialize;

pub type Result<T, E = Failure> = std::result::Result<T, E>;

/// Decides whether the host tries again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FailureKind {
    /// The config is wrong. Never retried.
    Invalid,
    /// Credentials or a grant do not allow it. Never retried.
    Denied,
    /// Something that the step needs does not exist. Never retried.
    NotFound,
    /// Something else is in the way for now. Retried.
    Conflict,
    /// The other side asks for fewer calls. Retried.
    Throttled,
    /// It may work next time, or it is not known whether it worked. Retried.
    Transient,
    /// Anything else. Never retried.
    Fatal,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Failure {
    pub kind: FailureKind,
    /// The cause, in one sentence.
    pub message: String,
    pub hint: Option<String>,
    pub property: Option<String>,
    pub detail: Option<String>,
    pub(crate) state: Option<Box<str>>,
}

impl Failure {
    pub fn new(kind: FailureKind, message: impl Into<String>) -> Self {
        let message = message.into();
        Self { kind, message, hint: None, property: None, detail: None, state: None }
    }

    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(FailureKind::Invalid, message)
    }

    pub fn not_found(message: impl Into<String>) -> Self {
        Self::new(FailureKind::NotFound, message)
    }

    pub fn transient(message: impl Into<String>) -> Self {
        Self::new(FailureKind::Transient, message)
    }

    pub fn fatal(message: impl Into<String>) -> Self {
        Self::new(FailureKind::Fatal, message)
    }

    /// What the user can do about it.
    #[must_use]
    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hint = Some(hint.into());
        self
    }

    /// A JSON pointer to the property at fault, so that the error names its line.
    #[must_use]
    pub fn at(mut self, property: impl Into<String>) -> Self {
        self.property = Some(property.into());
        self
    }

    /// What was seen, such as the last lines of output.
    #[must_use]
    pub fn detail(mut self, detail: impl Into<String>) -> Self {
        self.detail = Some(detail.into());
        self
    }

    /// What to remember of an object that is half made. Without it, the last state stays.
    #[must_use]
    pub fn keeping(mut self, state: &impl Serialize) -> Self {
        match serde_json::to_string(state) {
            Ok(state) => self.state = Some(state.into()),
            Err(error) => self.message += &format!(" (and its state is not JSON: {error})"),
        }
        self
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

/// Lets `?` pass on any error, as fatal. This is why `Failure` is not itself an `Error`.
impl<E: std::error::Error> From<E> for Failure {
    fn from(error: E) -> Self {
        Self::fatal(error.to_string())
    }
}
