//! Makes one resource of each declaration, with the attributes that every type has.

use std::collections::HashMap;
use std::sync::Arc;

use mortise_model::blueprint::{Blueprint, Kind, Resource};
use mortise_model::expr::{Expr, ExprKind};
use mortise_model::{Diagnostic, Span};

use super::calls::{self, Call};
use super::declarations::{Declaration, Role};
use super::functions::{Place, Translator};
use super::init::Guests;
use super::types::{self, Written};
use crate::document::Node;
use crate::fields::Report;
use crate::foreign::properties::{Mapper, uncompacted};
use crate::foreign::resources::{declared, reference};
use crate::foreign::unsupported;

pub(super) fn read(mut translator: Translator, blueprint: &mut Blueprint) {
    let template = translator.template;
    let mut written: HashMap<_, _> =
        template.resources.values().map(|it| (it.name, translate(it, &mut translator))).collect();
    let guests = Guests::read(&mut translator);
    let mapper = Mapper::new(translator.report, &mut blueprint.rules);
    let mut configs = types::configure(template, &written, mapper);
    for (name, it) in &template.resources {
        let Some((config, Written { when, mut after, .. })) =
            configs.remove(name).zip(written.remove(name))
        else {
            continue;
        };
        let ours = match &it.role {
            Role::Mapped(kind) => kind.ours,
            Role::Folded { into } => {
                after.push(reference(into, &[], it.span));
                "value"
            }
            _ => &it.written_type.value,
        };
        let mut resource = declared(ours, &it.written_type, config.with, it.span);
        match &it.role {
            Role::Nested(kind) => resource.kind = kind.clone(),
            Role::Broken => resource.kind = Kind::Broken,
            Role::Other => resource.near_type = types::near(ours),
            _ => {}
        }
        let (retain, timeout_seconds) = (it.is_retained(), config.timeout_seconds);
        let resource = Resource { when, after, retain, timeout_seconds, ..resource };
        blueprint.resources.insert((*name).to_owned(), Arc::new(resource));
    }
    guests.add_to(blueprint);
}

fn translate(it: &Declaration, translator: &mut Translator) -> Written {
    let place = if matches!(it.role, Role::Folded { .. }) { Place::Fold } else { Place::Resource };
    let mut properties = match it.fields.get("Properties").filter(|node| !node.is_null()) {
        Some(node) => uncompacted(&translator.within(place, |this| this.value(node))).clone(),
        None if it.fields.is_mistaken("Properties") => Expr::unknown(it.span),
        None => Expr::from_entries(Default::default(), it.span),
    };
    if matches!(properties.kind, ExprKind::Map(_)) {
        properties.span = it.span.clone();
    }
    let after = it.depends_on().iter().filter_map(|node| dependency(node, translator)).collect();
    check_policies(it, translator);
    Written {
        properties,
        when: it.fields.get("Condition").map(|it| translator.condition_called(it)),
        after,
    }
}

fn dependency(node: &Node, translator: &mut Translator) -> Option<Expr> {
    let (resources, report) = (&translator.template.resources, &mut *translator.report);
    let name = calls::is_constant(node, report).then(|| report.prose("DependsOn", node))??;
    if !resources.contains_key(name) {
        let error =
            Diagnostic::error("unknown-reference", format!("there is no resource `{name}`"));
        report.0.push(error.at(&node.span).suggest(name, resources.keys().copied()));
        return None;
    }
    Some(reference(name, &[], &node.span))
}

fn check_policies(it: &Declaration, translator: &mut Translator) {
    let report = &mut *translator.report;
    for entry in ["UpdatePolicy", "Version"].iter().filter_map(|key| it.fields.entry(key)) {
        report.0.push(unsupported(&format!("`{}`", entry.key), &entry.key_span, "remove it"));
    }
    let deletion = ["Delete", "Retain", "RetainExceptOnCreate"];
    policy(it, "DeletionPolicy", &deletion, report);
    if let Some((replacement, at)) = policy(it, "UpdateReplacePolicy", &deletion[..2], report)
        && (replacement == "Retain") != it.is_retained()
    {
        let help = "a resource is kept both when it is replaced and when it is removed, or in neither case";
        report.0.push(unsupported(
            "an `UpdateReplacePolicy` other than the `DeletionPolicy`",
            at,
            help,
        ));
    }
}

fn policy<'a>(
    it: &Declaration<'a>,
    key: &str,
    known: &[&str],
    report: &mut Report,
) -> Option<(&'a str, &'a Span)> {
    let node = it.fields.get(key)?;
    let error = match Call::of(node).is_none().then(|| report.prose(key, node)) {
        None => unsupported(&format!("computing `{key}`"), &node.span, "write it out"),
        Some(None) => return None,
        Some(Some(policy)) if known.contains(&policy) => return Some((policy, &node.span)),
        Some(Some("Snapshot")) => {
            unsupported("taking a snapshot", &node.span, "use `Retain` or `Delete`")
        }
        Some(Some(other)) => Diagnostic::error("bad-value", format!("`{other}` is not a `{key}`"))
            .at(&node.span)
            .suggest(other, known.iter().copied()),
    };
    report.0.push(error);
    None
}
