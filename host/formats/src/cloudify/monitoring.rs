//! Diamond's sections. A server samples every machine anyway, so there is no agent to install.

use super::not_applied;
use super::operations::Operation;
use crate::document::Node;
use crate::fields::Report;

/// Each collector whose figure a server has, with a word of its metrics' paths and our name.
const COLLECTORS: [(&str, &str, &str); 4] = [
    ("CPUCollector", "cpu", "cpu"),
    ("LoadAverageCollector", "loadavg", "load"),
    ("MemoryCollector", "", "memory"),
    ("DiskUsageCollector", "", "disk"),
];

/// Names each collector whose figures will be missing.
pub(super) fn take_over(operation: &Operation, report: &mut Report) {
    let collectors = operation.inputs.get("collectors_config").and_then(|it| it.value.entries());
    for collector in collectors.unwrap_or_default() {
        if COLLECTORS.iter().all(|(known, ..)| *known != &*collector.key) {
            let help =
                "CPU, load, memory and disk are sampled; a `script` can report more as `metrics`";
            not_applied(
                &format!("the collector `{}`", collector.key),
                &collector.key_span,
                help,
                report,
            );
        }
    }
}

/// Our metric for the pattern that a threshold policy has as its `service`. Diamond counts memory
/// and disks in bytes and operations, so a threshold on those would mean something else here.
pub(super) fn metric(service: &Node) -> Option<&'static str> {
    let pattern = service.text().filter(|it| !it.contains("idle"))?;
    let found = COLLECTORS.iter().find(|(_, word, _)| !word.is_empty() && pattern.contains(word));
    found.map(|(.., ours)| *ours)
}
