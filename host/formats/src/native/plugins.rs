//! Reads what a blueprint asks of a plugin, and joins it to what the lock file records.

use mortise_model::Spanned;
use mortise_model::blueprint::Requirement;
use semver::VersionReq;

use crate::document::{Entry, Node};
use crate::fields::{Report, Shape};
use crate::reading::Reading;

pub(super) const PLUGIN: Shape = Shape::new("a plugin", &["version", "source"]);

pub(super) fn read(entry: &Entry, reading: &mut Reading) -> Requirement {
    let Reading { report, pins, .. } = reading;
    let (version, source) = if entry.value.text().is_some() {
        (Some(&entry.value), None)
    } else {
        let fields = report.fields(&entry.key, &entry.value, &PLUGIN);
        (fields.get("version"), fields.get("source"))
    };
    let range = version.and_then(|node| range(node, report));
    let pin = pins.get(&*entry.key);
    if let Some(((range, written), pin)) = range.as_ref().zip(pin)
        && !range.matches(&pin.value.version)
    {
        let (name, locked) = (&entry.key, &pin.value.version);
        let message = format!("`{name}` is locked at {locked}, which is outside `{range}`");
        let help = "widen the range, or take the plugin out of mortise.lock and lock it again";
        report.error("lock-mismatch", message, &written.span, help);
    }
    Requirement {
        span: entry.key_span.clone(),
        version: range.map(|(_, written)| written),
        source: source.and_then(|node| report.text("source", node)).map(str::to_owned),
        locked: pin.map(|pin| Spanned { value: pin.value.digest.clone(), span: pin.span.clone() }),
    }
}

fn range(node: &Node, report: &mut Report) -> Option<(VersionReq, Spanned<String>)> {
    let text = report.text("version", node)?;
    let range = text.parse().map_err(|error| {
        let message = format!("`{text}` is not a range of versions: {error}");
        report.error("bad-value", message, &node.span, "write `\"^1.2\"` or `\">=1.2, <2\"`");
    });
    Some((range.ok()?, Spanned { value: text.to_owned(), span: node.span.clone() }))
}
