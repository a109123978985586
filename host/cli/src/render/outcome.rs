//! How a run ended, and what to do next.

use std::collections::BTreeMap;

use mortise_model::Address;
use mortise_service::{Action, Event, EventKind, GoalKind, Recap, Run, RunStatus};

use super::plan::tally;
use super::text::{Line, bold, cyan, dim, green, red, yellow};
use super::{table, words};

/// What the events of one run add up to.
#[derive(Default)]
pub struct Totals {
    done: Vec<(Address, Action)>,
    blocked_by: BTreeMap<Address, Vec<Address>>,
    pub recap: Recap,
}

impl Totals {
    pub fn add(&mut self, event: &Event) {
        self.recap.add(event);
        match &event.kind {
            EventKind::ResourceDone { resource, action } => {
                self.done.push((resource.clone(), *action));
            }
            EventKind::ResourceBlocked { resource, by } => {
                self.blocked_by.entry(by.clone()).or_default().push(resource.clone());
            }
            _ => {}
        }
    }

    /// Deleting the old object is part of a replacement, and is not counted again.
    fn changes(&self) -> String {
        let replaced: std::collections::HashSet<_> =
            self.done.iter().filter(|done| done.1 == Action::Replace).map(|done| &done.0).collect();
        let actions = (self.done.iter())
            .filter(|(resource, action)| *action != Action::Delete || !replaced.contains(resource))
            .map(|(_, action)| *action);
        let phrases =
            tally(actions, |number, action| format!("{number} {}", words::action(action).past));
        if phrases.is_empty() { "nothing changed".to_owned() } else { phrases.join(", ") }
    }
}

/// What was blocked, and then one sentence on the whole run.
pub fn ending(run: &Run, totals: &Totals) -> Vec<Line> {
    let mut lines: Vec<Line> = (totals.blocked_by.iter())
        .map(|(by, blocked)| spans![yellow(format!("Blocked by {by}: ")), words::some_of(blocked)])
        .collect();
    let name = bold(run.deployment.as_str());
    let stopped = |how| spans![format!("Run {} of ", run.number), name.clone(), " ", how];
    let verdict = match (run.status, run.goal) {
        (RunStatus::Succeeded, GoalKind::Down) => spans![name, " is ", green("destroyed")],
        (RunStatus::Succeeded, GoalKind::Rollback) => {
            spans![name, " is ", green("rolled back"), format!(" to revision {}", run.revision)]
        }
        (RunStatus::Succeeded, GoalKind::Action) => stopped(green("succeeded")),
        (RunStatus::Succeeded, _) => spans![name, " is ", green("ready")],
        (RunStatus::Failed, _) => stopped(red("failed")),
        (RunStatus::Running, _) => stopped(cyan("is still going")),
        (status, _) => stopped(spans!["was ", words::run_status(status)]),
    };
    let took = run.ended.map(|ended| format!(" ({})", words::between(run.started, ended)));
    lines.push(spans![verdict, ": ", totals.changes(), dim(took.unwrap_or_default())]);
    lines
}

/// The commands that lead on from a deployment's last run, which may have failed in a phase.
pub fn next(run: &Run, phase: Option<&str>) -> Vec<Line> {
    let name = &run.deployment;
    let resume = format!("mortise resume {name}");
    let events = format!("mortise events {name} --run {}", run.number);
    let from = phase.map(|phase| format!(" from phase `{phase}`")).unwrap_or_default();
    let go_on = format!("go on{from}, once the cause is mended");
    let mut listed = match run.status {
        RunStatus::Succeeded => return Vec::new(),
        RunStatus::Running => vec![(events + " --follow", "watch it")],
        RunStatus::Failed | RunStatus::Cancelled if run.goal == GoalKind::Action => {
            vec![(events, "see all that happened")]
        }
        RunStatus::Failed => {
            let explain =
                (format!("mortise explain {name}"), "see the first cause, and what was tried");
            vec![explain, (resume, &*go_on), (events, "see all that happened")]
        }
        RunStatus::Cancelled | RunStatus::Interrupted => vec![(resume, "go on from here")],
    };
    if run.status != RunStatus::Running && !matches!(run.goal, GoalKind::Down | GoalKind::Action) {
        listed.push((format!("mortise down {name}"), "delete the whole deployment"));
    }
    commands(listed.into_iter())
}

/// Each with what it is for, under a heading.
pub fn commands<'a>(listed: impl Iterator<Item = (String, &'a str)>) -> Vec<Line> {
    let rows = table::aligned(listed.map(|(command, why)| [spans!["  ", cyan(command)], dim(why)]));
    if rows.is_empty() { rows } else { [vec![spans![], bold("Next:")], rows].concat() }
}
