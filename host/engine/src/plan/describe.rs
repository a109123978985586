//! Decisions in the words of a plan.

use indexmap::IndexSet;
use mortise_model::plugin::{Change, Effect};
use mortise_model::{Address, Json, Value};
use mortise_service::{Action, PlannedChange, PropertyChange};

use super::decide::{Decision, Wish};
use crate::graph::Member;
use crate::record::Object;
use crate::secrets::same;

pub fn bare(
    address: &Address,
    type_name: &str,
    action: Action,
    reason: Option<String>,
) -> PlannedChange {
    PlannedChange {
        resource: address.clone(),
        type_name: type_name.to_owned(),
        action,
        reason,
        renamed_from: None,
        import: None,
        properties: Vec::new(),
    }
}

/// None if nothing happens to the resource.
pub fn change(
    address: &Address,
    member: &Member,
    object: Option<&Object>,
    wish: &Wish<'_>,
    decision: &Decision,
) -> Option<PlannedChange> {
    let existing = object.filter(|_| decision.action != Action::Create);
    let mut reason = decision.reason.clone();
    if let Some(object) = existing {
        let changed = wish.spec.changed_files(object.coming_spec());
        if reason.is_none() && !changed.is_empty() && !decision.changes.is_empty() {
            reason = Some(format!("`{}` changed", changed.join("`, `")));
        }
        reason =
            reason.or_else(|| guards(object, member).filter(|_| decision.action == Action::Keep));
    }
    if decision.action == Action::Keep && reason.is_none() {
        return None;
    }
    let before = existing.map_or(&Value::Null, |object| &object.coming_spec().config);
    let properties = match decision.action {
        Action::Keep => Vec::new(),
        _ if decision.changes.is_empty() => differences(before, &wish.spec.config),
        _ => {
            let property = |change: &Change| {
                property(&change.property, before, &wish.spec.config, Some(change.effect))
            };
            decision.changes.iter().map(property).collect()
        }
    };
    Some(PlannedChange {
        properties,
        ..bare(address, &wish.binding.kind.name, decision.action, reason)
    })
}

fn guards(object: &Object, member: &Member) -> Option<String> {
    let guards = [
        ("protect", object.placement.protect, member.protect),
        ("retain", object.placement.retain, member.retain),
    ];
    let changed = guards.iter().filter(|(_, before, now)| before != now);
    let words: Vec<_> = changed.map(|(name, _, now)| format!("`{name}` becomes {now}")).collect();
    (!words.is_empty()).then(|| words.join(", "))
}

fn property(name: &str, before: &Value, after: &Value, effect: Option<Effect>) -> PropertyChange {
    let (before, after) = (before.field(name), after.field(name));
    // What was not yet marked as secret when it was recorded is hidden all the same.
    let hide = after.as_ref().is_some_and(Value::has_secret)
        && !before.as_ref().is_some_and(Value::has_secret);
    let before = before.map(|before| if hide { before.into_secret() } else { before });
    let show = |value: Option<Value>| value.map_or(Json::Null, |value| value.masked());
    PropertyChange { property: name.to_owned(), before: show(before), after: show(after), effect }
}

/// Each top-level property in which two configs differ.
pub fn differences(before: &Value, after: &Value) -> Vec<PropertyChange> {
    let names = [after, before].into_iter().filter_map(|config| match config.exposed() {
        Value::Map(entries) => Some(entries.keys()),
        _ => None,
    });
    let differs = |name: &&String| {
        !same(&before.field(name).unwrap_or_default(), &after.field(name).unwrap_or_default())
    };
    let names: IndexSet<_> = names.flatten().filter(differs).collect();
    names.into_iter().map(|name| property(name, before, after, None)).collect()
}

/// Why a replacement is needed.
pub fn cause(decision: &Decision) -> String {
    decision.reason.clone().unwrap_or_else(|| {
        let forcing = decision.changes.iter().filter(|change| change.effect == Effect::Replace);
        let names: Vec<_> = forcing.map(|change| change.property.as_str()).collect();
        format!("`{}` cannot change in place", names.join("`, `"))
    })
}
