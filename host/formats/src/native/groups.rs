//! An `on` that names a whole group: the resource gets a member on each of its machines.

use std::collections::HashSet;
use std::sync::Arc;

use mortise_model::Span;
use mortise_model::blueprint::{Blueprint, Kind, Repeat, Resource};
use mortise_model::expr::{Expr, ExprKind, Reference};

use crate::document::Entry;
use crate::fields::Report;
use crate::hosts::{self, Hosts};
use crate::reading::Reading;

/// These mean something only where there are several members.
const GROUP_KEYS: [&str; 3] = ["rolling", "batch", "tolerate"];

/// Writes each such `on` out as the `count` or `for_each` that it stands for.
pub(super) fn spread(entries: &[Entry], blueprint: &mut Blueprint, reading: &mut Reading) {
    let mut hosts = reading.is_at_top().then(|| Hosts::new(reading.inventory));
    let (report, mut seen) = (&mut reading.report, HashSet::new());
    for first in 0..blueprint.resources.len() {
        // A resource may be on one that is itself spread, so the end of a chain goes first.
        let under = |at: &usize| {
            let on = blueprint.resources[*at].on.as_ref()?.bare_name()?;
            blueprint.resources.get_index_of(on)
        };
        let chain = std::iter::successors(Some(first), under).take_while(|at| seen.insert(*at));
        for at in chain.collect::<Vec<_>>().into_iter().rev() {
            let resource = &blueprint.resources[at];
            if let Some(spread) = members(resource, blueprint, hosts.as_mut(), report) {
                blueprint.resources[at] = Arc::new(spread);
            }
        }
    }
    entries.iter().for_each(|entry| check_group_keys(entry, blueprint, report));
    if let Some(hosts) = hosts {
        hosts.add_to(blueprint, report);
    }
}

/// None if its `on` names no group.
fn members(
    resource: &Resource,
    blueprint: &Blueprint,
    hosts: Option<&mut Hosts>,
    report: &mut Report,
) -> Option<Resource> {
    let on = resource.on.as_ref()?;
    let under = on.bare_name().and_then(|it| blueprint.resources.get_key_value(it));
    let (name, repeat, when) = match under {
        Some(_) if resource.repeat.is_some() => return None,
        Some((name, group)) => (name.as_str(), group.repeat.clone()?, group.when.clone()),
        None => {
            let members = hosts?.named_by(on, report)?;
            if resource.repeat.is_some() {
                let message =
                    "a resource that is on the inventory's hosts cannot repeat itself too";
                let help = "remove `count` or `for_each`, or move them into a module";
                report.error("conflicting-keys", message, &on.span, help);
            }
            (hosts::RESOURCE, Repeat::ForEach(Expr::literal(members, &on.span)), None)
        }
    };
    let when = [when, resource.when.clone()].into_iter().flatten().reduce(Expr::and);
    let on = Some(own_member(name, &repeat, &on.span));
    Some(Resource { on, when, repeat: Some(repeat), ..resource.clone() })
}

/// `GROUP[index]` or `GROUP[each.key]`.
fn own_member(group: &str, repeat: &Repeat, span: &Span) -> Expr {
    let key = match repeat {
        Repeat::Count(_) => Expr::reference("index", &[], span),
        Repeat::ForEach(_) => Expr::reference("each", &["key"], span),
    };
    let reference = Reference { root: group.to_owned(), path: vec![key] };
    Expr { kind: ExprKind::Reference(reference), span: span.clone() }
}

fn check_group_keys(entry: &Entry, blueprint: &Blueprint, report: &mut Report) {
    let Some(resource) = blueprint.resources.get(&*entry.key) else { return };
    // An `on` that names nothing may be meant for a group, and is reported for what it is.
    let lost = resource.on.as_ref().and_then(Expr::bare_name).is_some_and(|on| {
        blueprint.resources.get(on).is_none_or(|under| matches!(under.kind, Kind::Broken))
    });
    if resource.repeat.is_some() || lost {
        return;
    }
    let written = entry.value.entries().unwrap_or_default();
    for key in written.iter().filter(|it| GROUP_KEYS.contains(&&*it.key)) {
        let message = format!("`{}` means nothing on a resource that has one member", key.key);
        let help = "add `count` or `for_each`, or put it `on` a group";
        report.error("misplaced-key", message, &key.key_span, help);
    }
}
