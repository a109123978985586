//! A move: resources that go from one target to another.

use std::collections::BTreeSet;

use mortise_model::Diagnostic;

use crate::graph::Graph;
use crate::record::Record;

/// Each target that an object is leaving, with the one that its resource asks for.
pub fn moves<'a>(record: &'a Record, graph: &'a Graph) -> BTreeSet<(&'a str, &'a str)> {
    let moves = record.objects.values().filter_map(|object| {
        let member = graph.member(*graph.by_address.get(object.address())?)?;
        Some((object.target.as_str(), member.bound().target.name.as_str()))
    });
    moves.filter(|(from, to)| from != to).collect()
}

pub fn warning((from, to): (&str, &str)) -> Diagnostic {
    let message = format!(
        "this is a move from `{from}` to `{to}`, and data on disks does not move: what is on \
         `{from}` is deleted"
    );
    Diagnostic::warning("move", message)
        .help("copy the data out first, or `up` with `retain: true` on what holds it")
}
