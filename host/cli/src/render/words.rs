//! One word and one colour for each thing.

use std::time::Duration;

use mortise_service::{Action, DeploymentStatus, GoalKind, ResourceState, RunStatus, Time};

use super::text::{Line, cyan, dim, green, red, yellow};

pub struct ActionWords {
    pub mark: &'static str,
    pub verb: &'static str,
    pub past: &'static str,
    pub colour: fn(&'static str) -> Line,
}

pub fn action(action: Action) -> ActionWords {
    let words = |mark, verb, past, colour| ActionWords { mark, verb, past, colour };
    match action {
        Action::Create => words("+", "create", "created", green as fn(_) -> _),
        Action::Finish => words(">", "finish", "finished", green),
        Action::Update => words("~", "update", "updated", yellow),
        Action::Restart => words("~", "restart", "restarted", yellow),
        Action::Replace => words("±", "replace", "replaced", red),
        Action::Delete => words("-", "delete", "deleted", red),
        Action::Forget => words("/", "forget", "forgotten", cyan),
        Action::Act => words("!", "act on", "acted on", cyan),
        Action::Keep => words("=", "keep", "kept", cyan),
    }
}

pub fn goal(goal: GoalKind) -> &'static str {
    match goal {
        GoalKind::Up => "up",
        GoalKind::Down => "down",
        GoalKind::Rollback => "rollback",
        GoalKind::Heal => "heal",
        GoalKind::Scale => "scale",
        GoalKind::Action => "action",
    }
}

pub fn deployment_status(status: DeploymentStatus) -> Line {
    match status {
        DeploymentStatus::Running => cyan("running"),
        DeploymentStatus::Ready => green("ready"),
        DeploymentStatus::Failed => red("failed"),
        DeploymentStatus::Cancelled => yellow("cancelled"),
        DeploymentStatus::Interrupted => yellow("interrupted"),
        DeploymentStatus::Destroyed => dim("destroyed"),
    }
}

pub fn run_status(status: RunStatus) -> Line {
    match status {
        RunStatus::Running => cyan("running"),
        RunStatus::Succeeded => green("succeeded"),
        RunStatus::Failed => red("failed"),
        RunStatus::Cancelled => yellow("cancelled"),
        RunStatus::Interrupted => yellow("interrupted"),
    }
}

pub fn resource_state(state: ResourceState) -> Line {
    match state {
        ResourceState::Pending => dim("pending"),
        ResourceState::Working => cyan("working"),
        ResourceState::Ready => green("ready"),
        ResourceState::Failed => red("failed"),
        ResourceState::Blocked => yellow("blocked"),
        ResourceState::Unfinished => yellow("unfinished"),
        ResourceState::Replaced => dim("replaced"),
    }
}

pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// The first few of `names`, and how many are left.
pub fn some_of(names: &[impl ToString]) -> String {
    const SHOWN: usize = 8;
    let shown = names.iter().take(SHOWN).map(ToString::to_string).collect::<Vec<_>>().join(", ");
    match names.len().saturating_sub(SHOWN) {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

pub fn duration(duration: Duration) -> String {
    match duration.as_secs() {
        0 => format!("{}ms", duration.as_millis()),
        1..60 => format!("{:.1}s", duration.as_secs_f64()),
        seconds @ 60..3600 => format!("{}m{:02}s", seconds / 60, seconds % 60),
        seconds => format!("{}h{:02}m", seconds / 3600, seconds / 60 % 60),
    }
}

pub fn between(start: Time, end: Time) -> String {
    duration(end.0.duration_since(start.0).try_into().unwrap_or_default())
}
