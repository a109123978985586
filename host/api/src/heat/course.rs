//! Runs in Heat's words: `CREATE_IN_PROGRESS`, `ROLLBACK_COMPLETE` and the like.

use std::fmt;

use mortise_service::{GoalKind, RunStatus};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verb {
    Create,
    Update,
    Delete,
    Rollback,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    InProgress,
    Complete,
    Failed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct State(pub Verb, pub Stage);

impl State {
    pub const DELETED: Self = Self(Verb::Delete, Stage::Complete);
}

impl fmt::Display for Verb {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Create => "CREATE",
            Self::Update => "UPDATE",
            Self::Delete => "DELETE",
            Self::Rollback => "ROLLBACK",
        })
    }
}

impl fmt::Display for State {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let stage = match self.1 {
            Stage::InProgress => "IN_PROGRESS",
            Stage::Complete => "COMPLETE",
            Stage::Failed => "FAILED",
        };
        write!(f, "{}_{stage}", self.0)
    }
}

/// One run of a stack. What it is called depends on the run before it.
#[derive(Clone, Copy, Debug)]
pub struct Course {
    pub verb: Verb,
    /// It goes on with a run that a restart cut off, and to a client they are one.
    pub is_resumed: bool,
    goal: GoalKind,
    status: RunStatus,
    is_undone: bool,
}

impl Course {
    pub fn begin(goal: GoalKind, is_first: bool, before: Option<Self>) -> Self {
        let resumed = before.filter(|it| it.status == RunStatus::Interrupted && it.goal == goal);
        let verb = resumed.map(|it| it.verb).unwrap_or(match goal {
            _ if before.is_some_and(|it| it.is_undone) => Verb::Rollback,
            GoalKind::Up if is_first => Verb::Create,
            GoalKind::Up | GoalKind::Heal | GoalKind::Scale | GoalKind::Action => Verb::Update,
            GoalKind::Down => Verb::Delete,
            GoalKind::Rollback => Verb::Rollback,
        });
        let (is_resumed, status) = (resumed.is_some(), RunStatus::Running);
        Self { verb, is_resumed, goal, status, is_undone: false }
    }

    #[must_use]
    pub fn ended(self, status: RunStatus, undone_by: Option<u32>) -> Self {
        Self { status, is_undone: undone_by.is_some(), ..self }
    }

    pub fn state(self) -> State {
        let stage = match self.status {
            RunStatus::Running | RunStatus::Interrupted => Stage::InProgress,
            RunStatus::Succeeded => Stage::Complete,
            RunStatus::Failed | RunStatus::Cancelled => Stage::Failed,
        };
        State(self.verb, stage)
    }

    /// `failures` are the causes, if it failed.
    pub fn reason(self, failures: &[String]) -> String {
        let verb = self.verb;
        match self.status {
            RunStatus::Running => format!("Stack {verb} started"),
            RunStatus::Interrupted => format!("Stack {verb} interrupted, until it is resumed"),
            RunStatus::Succeeded => format!("Stack {verb} completed successfully"),
            RunStatus::Cancelled => format!("Stack {verb} cancelled"),
            RunStatus::Failed if failures.is_empty() => format!("Stack {verb} failed"),
            RunStatus::Failed => format!("Resource {verb} failed: {}", failures.join("; ")),
        }
    }
}
