//! What would change, and what has changed by itself.

use std::collections::BTreeMap;

use mortise_model::plugin::Effect;
use mortise_service::{Action, Drift, Plan, PlannedChange, PropertyChange};

use super::text::{Line, bold, dim, green, red, yellow};
use super::{value, words};

pub fn plan(plan: &Plan) -> Vec<Line> {
    let Plan { deployment, target, changes, unchanged, .. } = plan;
    if changes.is_empty() {
        let rest = format!(" to {deployment} on {target} ({unchanged} unchanged).");
        return vec![spans![green("No changes"), rest]];
    }
    let mut lines = vec![spans!["Plan for ", bold(deployment.as_str()), " on ", target, ":"]];
    let mut spaced = true;
    for change in changes {
        let shown = self::change(change);
        if spaced || shown.len() > 1 {
            lines.push(spans![]);
        }
        spaced = shown.len() > 1;
        lines.extend(shown.into_iter().map(|line| spans!["  ", line]));
    }
    let mut totals = tally(changes.iter().map(|change| change.action), |number, action| {
        format!("{number} to {}", words::action(action).verb)
    });
    totals.extend((*unchanged > 0).then(|| format!("{unchanged} unchanged")));
    lines.extend([spans![], bold(totals.join(", ") + ".")]);
    lines
}

/// A phrase for each action that occurs.
pub fn tally(
    actions: impl Iterator<Item = Action>,
    phrase: impl Fn(usize, Action) -> String,
) -> Vec<String> {
    let mut counts = BTreeMap::new();
    for action in actions {
        *counts.entry((action != Action::Create, action)).or_default() += 1;
    }
    counts.into_iter().map(|((_, action), number)| phrase(number, action)).collect()
}

fn change(change: &PlannedChange) -> Vec<Line> {
    let words = words::action(change.action);
    let mut heading = spans![
        (words.colour)(words.mark),
        " ",
        (words.colour)(words.verb),
        " ",
        bold(change.resource.as_str()),
        dim(format!(" ({})", change.type_name)),
    ];
    let remarks: Vec<String> = [
        change.renamed_from.as_ref().map(|old| format!("renamed from {old}")),
        change.import.as_ref().map(|object| format!("adopts {object}")),
        change.reason.clone(),
        (change.action == Action::Forget).then(|| "it will go on existing".to_owned()),
    ]
    .into_iter()
    .flatten()
    .collect();
    if !remarks.is_empty() {
        heading = spans![heading, ": ", remarks.join("; ")];
    }
    let properties = change.properties.iter().flat_map(|property| {
        let PropertyChange { property: name, before, after, effect } = property;
        match (change.action, effect) {
            (Action::Create, _) => value::whole(name, after),
            (_, Some(Effect::Replace)) => {
                value::difference(name, before, after, red("  # forces replacement"))
            }
            (_, Some(Effect::Restart)) => {
                value::difference(name, before, after, yellow("  # needs a restart"))
            }
            _ => value::difference(name, before, after, spans![]),
        }
    });
    value::under(heading, properties.map(|line| spans!["  ", line]).collect())
}

pub fn drift(drift: &Drift) -> Vec<Line> {
    let Drift { deployment, resources, compared, not_compared, .. } = drift;
    let compared = words::count(*compared, "resource");
    let mut lines = Vec::new();
    for drifted in resources {
        let (mark, what) =
            if drifted.gone { (red("-"), " is gone") } else { (yellow("~"), " has changed") };
        let kind = dim(format!(" ({})", drifted.type_name));
        lines.push(spans!["  ", mark, " ", bold(drifted.resource.as_str()), kind, what]);
        for PropertyChange { property, before, after, .. } in &drifted.properties {
            let difference = value::difference(property, before, after, spans![]);
            lines.extend(difference.into_iter().map(|line| spans!["      ", line]));
        }
        lines.push(spans![]);
    }
    lines.push(match resources.len() {
        0 => spans![green("No drift"), format!(" in {deployment} ({compared} compared).")],
        drifted => spans![
            yellow(format!("{drifted} of {compared} drifted.")),
            format!(" Repair with `mortise heal {deployment}`."),
        ],
    });
    if !not_compared.is_empty() {
        let names = words::some_of(not_compared);
        lines.push(dim(format!("Not compared, as they could not be read: {names}")));
    }
    lines
}
