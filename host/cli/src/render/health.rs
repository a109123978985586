//! What a server has seen of a deployment, and what its policies have made of it.

use mortise_service::{Decision, Health, HealthState, PolicyStatus, Series, Verdict};

use super::table::table;
use super::text::{Line, bold, cyan, dim, green, red, yellow};

const BARS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
const POINTS_SHOWN: usize = 30;
const PERCENTAGES: [&str; 3] = ["cpu", "memory", "disk"];

pub fn health(health: &Health, history: &[Series]) -> Vec<Line> {
    let heading = format!(" as {} saw it at {}", health.watcher, health.at);
    let stale = if health.stale { yellow(", which is out of date") } else { spans![] };
    let mut rows = Vec::new();
    for resource in &health.resources {
        let mut lead = [spans![resource.name.as_str()], state(resource.state)];
        if let Some(seen) = &resource.seen {
            let [name, state] = std::mem::take(&mut lead);
            rows.push([
                name,
                state,
                spans![],
                spans![],
                spans![format!("since {}: {seen}", resource.since)],
            ]);
        }
        for (metric, value) in &resource.metrics {
            let [name, state] = std::mem::take(&mut lead);
            let is_share = PERCENTAGES.contains(&metric.as_str());
            let value = if is_share { format!("{value:.0}%") } else { value.to_string() };
            let series =
                history.iter().find(|it| it.resource == resource.name && it.metric == *metric);
            let recent = series.map(|series| sparkline(series, is_share)).unwrap_or_default();
            rows.push([name, state, spans![metric], spans![value], cyan(recent)]);
        }
        if resource.seen.is_none() && resource.metrics.is_empty() {
            let [name, state] = lead;
            rows.push([name, state, spans![], spans![], spans![]]);
        }
    }
    let table = table(["RESOURCE", "STATE", "METRIC", "NOW", "RECENTLY"], rows);
    [vec![spans![], spans![bold("Health"), heading, stale]], table].concat()
}

/// From zero, so that a flat line is not made to look like a storm.
fn sparkline(series: &Series, is_share: bool) -> String {
    let recent = &series.points[series.points.len().saturating_sub(POINTS_SHOWN)..];
    let top = recent
        .iter()
        .map(|it| it.value)
        .fold(if is_share { 100.0 } else { f64::MIN_POSITIVE }, f64::max);
    recent.iter().map(|it| BARS[((it.value / top * 7.0).round() as usize).min(7)]).collect()
}

fn state(state: HealthState) -> Line {
    match state {
        HealthState::Healthy => green("healthy"),
        HealthState::Failing => red("failing"),
        HealthState::Unreachable => red("unreachable"),
        HealthState::Off => dim("off"),
        HealthState::Unknown => yellow("unknown"),
    }
}

pub fn policies(policies: &[PolicyStatus]) -> Vec<Line> {
    if policies.is_empty() {
        return Vec::new();
    }
    let row = |it: &PolicyStatus| {
        let now = it
            .verdict
            .zip(it.reason.as_ref())
            .map(|(it, reason)| spans![verdict(it), ": ", reason]);
        [
            spans![&it.name],
            spans![&it.about],
            spans![format!("{} of {}", it.spent, it.budget)],
            now.unwrap_or_default(),
        ]
    };
    [vec![spans![]], table(["POLICY", "DOES", "SPENT", ""], policies.iter().map(row))].concat()
}

fn verdict(verdict: Verdict) -> Line {
    match verdict {
        Verdict::Act => cyan("acts"),
        Verdict::Hold => yellow("holds back"),
        Verdict::Stop => red("has stopped"),
        Verdict::Report => yellow("reports"),
        Verdict::Clear => green("is clear"),
    }
}

pub fn decision(Decision { policy, verdict: given, reason, evidence }: &Decision) -> Line {
    let each = evidence.iter().map(|it| match &it.resource {
        Some(resource) => format!("{resource}: {}", it.seen),
        None => it.seen.clone(),
    });
    let evidence = Some(Vec::from_iter(each).join("; ")).filter(|it| !it.is_empty());
    let evidence = dim(evidence.map(|it| format!(" ({it})")).unwrap_or_default());
    spans![bold(format!("policy {policy}")), " ", verdict(*given), ": ", reason, evidence]
}
