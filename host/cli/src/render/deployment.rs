//! One deployment: its status, outputs and history.

use indexmap::IndexMap;
use mortise_model::Json;
use mortise_service::{History, Run, Series, Status};

use super::table::table;
use super::text::{Line, bold, dim, hanging};
use super::{health, outcome, value, words};

/// `causes` are the last run's diagnostics, rendered.
pub fn status(status: &Status, history: &[Series], mut causes: Vec<Line>) -> Vec<Line> {
    let run = &status.last_run;
    let mut lines = vec![
        spans![
            bold(status.name.as_str()),
            " is ",
            words::deployment_status(status.status),
            format!(" (target {}, revision {})", status.target, status.revision),
        ],
        spans![
            format!(
                "Run {}: {} by {} at {}, ",
                run.number,
                words::goal(run.goal),
                run.who,
                run.started
            ),
            result(run),
        ],
    ];
    if let Some(holder) = &status.holder {
        lines.push(spans![format!("Held by process {} on {}", holder.process, holder.host)]);
    }
    if !status.resources.is_empty() {
        let rows = status.resources.iter().map(|resource| {
            let place = resource.on.as_ref().map_or(resource.target.as_str(), |on| on.as_str());
            let state = words::resource_state(resource.status);
            [spans![resource.name.as_str()], spans![&resource.type_name], state, spans![place]]
        });
        lines.push(spans![]);
        lines.extend(table(["RESOURCE", "TYPE", "STATUS", "ON"], rows));
    }
    lines.extend(status.health.iter().flat_map(|seen| health::health(seen, history)));
    lines.extend(health::policies(&status.policies));
    lines.extend(titled_outputs(&status.outputs));
    if causes.pop().is_some() {
        lines.push(spans![]);
        lines.extend(causes);
    }
    lines.extend(outcome::next(run, None));
    lines
}

pub fn outputs(outputs: &IndexMap<String, Json>) -> Vec<Line> {
    let output = |(name, value): (&String, _)| {
        hanging(spans![bold(name), " = "], &value::bare(value), |text| text.into())
    };
    outputs.iter().flat_map(output).collect()
}

/// Nothing if there are none.
pub fn titled_outputs(values: &IndexMap<String, Json>) -> Vec<Line> {
    if values.is_empty() {
        return Vec::new();
    }
    [vec![spans![]], value::under(bold("Outputs:"), outputs(values))].concat()
}

pub fn history(history: &History) -> Vec<Line> {
    let runs = history.runs.iter().map(|run| {
        [
            spans![run.number.to_string()],
            spans![words::goal(run.goal)],
            spans![run.revision.to_string()],
            spans![run.started.to_string()],
            spans![&run.who],
            result(run),
        ]
    });
    let mut lines = table(["RUN", "GOAL", "REVISION", "STARTED", "BY", "RESULT"], runs);
    if history.revisions.is_empty() {
        return lines;
    }
    let revisions = history.revisions.iter().map(|revision| {
        let state = match (revision.current, revision.applied) {
            (true, true) => bold("current"),
            (true, false) => spans![bold("current"), ", not applied"],
            (false, true) => spans!["applied"],
            (false, false) => dim("never applied"),
        };
        let inputs =
            revision.inputs.iter().map(|(name, given)| format!("{name}={}", value::bare(given)));
        [
            spans![revision.number.to_string()],
            state,
            spans![revision.created.to_string()],
            spans![&revision.entry],
            spans![&revision.target],
            spans![inputs.collect::<Vec<_>>().join(" ")],
        ]
    });
    lines.push(spans![]);
    lines.extend(table(["REVISION", "STATE", "CREATED", "FILE", "TARGET", "INPUTS"], revisions));
    lines
}

fn result(run: &Run) -> Line {
    let took = run.ended.map(|ended| format!(" after {}", words::between(run.started, ended)));
    let undone = run.undone_by.map(|run| format!(", undone by run {run}"));
    spans![words::run_status(run.status), took.unwrap_or_default(), undone.unwrap_or_default()]
}
