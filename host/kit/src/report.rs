//! The checks, and what came of each.

use mortise_model::{Failure, ObjectId};
use serde::{Serialize, Serializer};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Check {
    Manifest,
    PortableSchema,
    Validate,
    EmptyDiff,
    UnknownValues,
    Create,
    Update,
    RepeatedCreate,
    DeleteTwice,
    DeleteWithoutState,
    LostAnswers,
    DroppedCalls,
    PortableSuite,
}

impl Check {
    /// In the order in which they run. Those that make nothing come first.
    pub(crate) const ALL: [Self; 13] = [
        Self::Manifest,
        Self::PortableSchema,
        Self::Validate,
        Self::EmptyDiff,
        Self::UnknownValues,
        Self::Create,
        Self::Update,
        Self::RepeatedCreate,
        Self::DeleteTwice,
        Self::DeleteWithoutState,
        Self::LostAnswers,
        Self::DroppedCalls,
        Self::PortableSuite,
    ];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Manifest => "manifest",
            Self::PortableSchema => "portable-schema",
            Self::Validate => "validate",
            Self::EmptyDiff => "empty-diff",
            Self::UnknownValues => "unknown-values",
            Self::Create => "create",
            Self::Update => "update",
            Self::RepeatedCreate => "repeated-create",
            Self::DeleteTwice => "delete-twice",
            Self::DeleteWithoutState => "delete-without-state",
            Self::LostAnswers => "lost-answers",
            Self::DroppedCalls => "dropped-calls",
            Self::PortableSuite => "portable-suite",
        }
    }

    pub(crate) fn is_for_portable(self) -> bool {
        matches!(self, Self::PortableSchema | Self::PortableSuite)
    }

    pub(crate) fn is_needed_by_later_ones(self) -> bool {
        matches!(self, Self::Manifest | Self::Validate | Self::Create)
    }
}

impl Serialize for Check {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.as_str())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Passed,
    Failed,
    Skipped,
}

#[derive(Clone, Debug, Serialize)]
pub struct Checked {
    pub name: Check,
    pub status: Status,
    /// Why it failed or was skipped.
    pub message: Option<String>,
    pub help: Option<String>,
}

impl Checked {
    pub(crate) fn of(name: Check, result: Result<(), Fault>) -> Self {
        match result {
            Ok(()) => Self { name, status: Status::Passed, message: None, help: None },
            Err(Fault { message, help }) => {
                Self { name, status: Status::Failed, message: Some(message), help }
            }
        }
    }

    pub(crate) fn skipped(name: Check, why: &str) -> Self {
        Self { name, status: Status::Skipped, message: Some(why.to_owned()), help: None }
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct TypeReport {
    pub name: String,
    pub checks: Vec<Checked>,
    pub left_behind: Vec<LeftBehind>,
}

impl TypeReport {
    pub fn passed(&self) -> bool {
        self.left_behind.is_empty() && self.checks.iter().all(|it| it.status != Status::Failed)
    }
}

/// An object that may still exist.
#[derive(Clone, Debug, Serialize)]
pub struct LeftBehind {
    /// The `id` in its requests.
    pub id: ObjectId,
    pub cause: String,
}

/// A rule that the plugin broke, or a call that did not work.
#[derive(Debug)]
pub(crate) struct Fault {
    pub message: String,
    pub help: Option<String>,
}

impl Fault {
    pub fn new(message: impl Into<String>, help: impl Into<String>) -> Self {
        Self { message: message.into(), help: Some(help.into()) }
    }

    pub fn failed(call: &str, failure: Failure) -> Self {
        let detail = failure.detail.map(|seen| format!("\n{seen}")).unwrap_or_default();
        let kind = failure.kind.as_str();
        let message = format!("`{call}` failed ({kind}): {}{detail}", failure.message);
        Self { message, help: failure.hint }
    }

    /// Says what led up to it, as in "with config 2".
    #[must_use]
    pub fn when(self, circumstance: &str) -> Self {
        Self { message: format!("{circumstance}, {}", self.message), ..self }
    }
}
