use mortise_model::Diagnostic;
use mortise_model::store::StoreError;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a request was not carried out.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub kind: ErrorKind,
    pub message: String,
    pub help: Option<String>,
    /// The mistakes in the blueprint, as `check` gives them.
    pub diagnostics: Vec<Diagnostic>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum ErrorKind {
    /// The blueprint, its inputs or the request have mistakes.
    Invalid,
    NotFound,
    Forbidden,
    /// Another run holds the deployment.
    Busy,
    /// The plan that was approved is no longer what would happen.
    Stale,
    /// The deployment is in no state for this.
    Conflict,
    /// The store, a cloud or the server cannot be used just now.
    Unavailable,
}

impl Error {
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), help: None, diagnostics: Vec::new() }
    }

    #[must_use]
    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }

    pub fn invalid(diagnostics: Vec<Diagnostic>) -> Self {
        let message = match diagnostics.iter().filter(|found| found.is_error()).count() {
            1 => "found 1 error, and changed nothing".to_owned(),
            errors => format!("found {errors} errors, and changed nothing"),
        };
        Self { diagnostics, ..Self::new(ErrorKind::Invalid, message) }
    }
}

impl From<StoreError> for Error {
    fn from(error: StoreError) -> Self {
        let message = error.to_string();
        match error {
            StoreError::Held(_) => {
                Self::new(ErrorKind::Busy, format!("the deployment is busy: {message}"))
                    .help("wait for that run to end, or stop it with `mortise cancel`")
            }
            StoreError::Fenced => Self::new(ErrorKind::Busy, message),
            StoreError::Full => Self::new(ErrorKind::Unavailable, message)
                .help("free some space, then run `mortise resume`; nothing has been lost"),
            StoreError::Other(_) => Self::new(ErrorKind::Unavailable, message),
        }
    }
}
