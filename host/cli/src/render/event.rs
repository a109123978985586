//! An event as one line.

use mortise_model::Address;
use mortise_service::{Event, EventKind};

use super::text::{Line, bold, dim, red, uncoloured, yellow};
use super::{health, words};

/// With no time in front. None for a kind that a later release added.
pub fn event(event: &Event) -> Option<Line> {
    let about = |resource: &Address, what: Line| spans![bold(resource.as_str()), ": ", what];
    let run = || bold(format!("run {}", event.run));
    Some(match &event.kind {
        EventKind::RunStarted { goal, who, .. } => {
            spans![run(), format!(": {} started by {who}", words::goal(*goal))]
        }
        EventKind::RunEnded { status, undone_by } => {
            let undo = undone_by.map(|run| format!(", and run {run} undoes it"));
            spans![run(), ": ", words::run_status(*status), undo.unwrap_or_default()]
        }
        EventKind::StepStarted { resource, step } => about(resource, spans![step, " started"]),
        EventKind::Waiting { resource, step, why } => {
            about(resource, spans![step, " is waiting for ", why])
        }
        EventKind::Retrying { resource, step, cause } => {
            about(resource, spans![step, yellow(" will be tried again: "), cause])
        }
        EventKind::Log { resource, step, line } => {
            about(resource, spans![step, dim(" │ "), uncoloured(line)])
        }
        EventKind::StepDone { resource, step, milliseconds } => {
            let took = words::duration(std::time::Duration::from_millis(*milliseconds));
            about(resource, spans![step, " done in ", took])
        }
        EventKind::ResourceDone { resource, action } => {
            let words = words::action(*action);
            about(resource, (words.colour)(words.past))
        }
        EventKind::ResourceFailed { resource, step, error, .. } => {
            let step = step.as_ref().map(|step| format!("{step} ")).unwrap_or_default();
            let cause = error.message.lines().next().unwrap_or_default();
            about(resource, spans![red(step + "failed: "), cause])
        }
        EventKind::ResourceBlocked { resource, by } => {
            about(resource, yellow(format!("blocked by {by}")))
        }
        EventKind::PolicyDecided(decision) => health::decision(decision),
        EventKind::Other => return None,
    })
}

pub fn dated(events: &[Event]) -> Vec<Line> {
    let line = |found: &Event| Some(spans![dim(found.at.to_string()), "  ", event(found)?]);
    events.iter().filter_map(line).collect()
}
