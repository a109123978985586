//! A run's work by machine and by phase, and where its time went.

use std::time::Duration;

use mortise_service::{Recap, Tally};

use super::table::table;
use super::text::{Line, dim, green, red, yellow};
use super::words;

/// Nothing for a run that has no phase and did nothing on a machine.
pub fn recap(recap: &Recap) -> Vec<Line> {
    let Recap { hosts, phases, slowest, .. } = recap;
    if hosts.is_empty() && phases.is_empty() {
        return Vec::new();
    }
    let time = |milliseconds| spans![words::duration(Duration::from_millis(milliseconds))];
    let hosts = hosts.iter().map(|(name, tally)| [spans![name.as_str()], result(tally)]);
    let phases = phases
        .iter()
        .map(|(name, it)| [spans![name.as_str()], time(it.milliseconds), result(&it.tally)]);
    let slowest = slowest
        .iter()
        .map(|it| [spans![it.resource.as_str(), " ", dim(&it.step)], time(it.milliseconds)]);
    let tables = [
        table(["HOST", "RESULT"], hosts),
        table(["PHASE", "TIME", "RESULT"], phases),
        table(["SLOWEST", "TIME"], slowest),
    ];
    let filled = tables.into_iter().filter(|table| table.len() > 1);
    filled.flat_map(|table| [spans![]].into_iter().chain(table)).collect()
}

fn result(Tally { planned, done, failed, unreachable, blocked }: &Tally) -> Line {
    let progress = format!("{done} of {planned} done");
    let mut line = if done == planned { green(progress) } else { spans![progress] };
    for (count, word) in
        [(failed, red("failed")), (unreachable, red("unreachable")), (blocked, yellow("blocked"))]
    {
        if *count > 0 {
            line = spans![line, format!(", {count} "), word];
        }
    }
    line
}
