//! How a command ends.

use std::path::Path;
use std::process::ExitCode;

use mortise_model::Diagnostic;
use mortise_model::store::StoreError;
use mortise_service::{Error, ErrorKind};

pub type Result<T = Exit> = std::result::Result<T, Problem>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Success,
    /// The input has errors, or the run failed.
    Failure,
    Usage,
    /// That of a command on a machine.
    Of(u8),
}

impl Exit {
    pub fn status(self) -> u8 {
        match self {
            Self::Success => 0,
            Self::Failure => 1,
            Self::Usage => 2,
            Self::Of(status) => status,
        }
    }

    pub fn success_if(condition: bool) -> Self {
        if condition { Self::Success } else { Self::Failure }
    }
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(exit.status())
    }
}

/// Why a command has no answer.
#[derive(Debug)]
pub struct Problem {
    pub kind: Kind,
    pub message: String,
    pub help: Option<String>,
    pub diagnostics: Vec<Diagnostic>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    Usage,
    /// The user said no, or interrupted.
    Stopped,
    #[serde(untagged)]
    Service(ErrorKind),
}

impl Problem {
    pub fn new(kind: Kind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), help: None, diagnostics: Vec::new() }
    }

    pub fn usage(message: impl Into<String>) -> Self {
        Self::new(Kind::Usage, message)
    }

    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(Kind::Service(ErrorKind::Invalid), message)
    }

    pub fn unavailable(message: impl Into<String>) -> Self {
        Self::new(Kind::Service(ErrorKind::Unavailable), message)
    }

    /// For `map_err`: says what could not be done to which file.
    pub fn cannot<'a>(verb: &'a str, path: &'a Path) -> impl Fn(std::io::Error) -> Self + 'a {
        move |error| {
            let error = error.to_string();
            let cause = error.split(" (os error").next().unwrap_or(&error).to_lowercase();
            Self::invalid(format!("cannot {verb} {}: {cause}", path.display()))
        }
    }

    #[must_use]
    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }

    pub fn exit(&self) -> Exit {
        if self.kind == Kind::Usage { Exit::Usage } else { Exit::Failure }
    }
}

impl From<Error> for Problem {
    fn from(Error { kind, message, help, diagnostics }: Error) -> Self {
        Self { kind: Kind::Service(kind), message, help, diagnostics }
    }
}

impl From<StoreError> for Problem {
    fn from(error: StoreError) -> Self {
        Error::from(error).into()
    }
}

impl From<mortise_model::Failure> for Problem {
    fn from(failure: mortise_model::Failure) -> Self {
        Self { help: failure.hint, ..Self::invalid(failure.message) }
    }
}

impl From<clap::Error> for Problem {
    fn from(error: clap::Error) -> Self {
        let text = error.to_string();
        let (message, help) = text.split_once("\n\n").unwrap_or((&text, "see `mortise --help`"));
        Self::usage(message.trim_start_matches("error: ")).help(help.trim())
    }
}
