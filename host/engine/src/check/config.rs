//! One resource's config and `ready` check. Check, plan and run all compute them here, each with
//! more values known than the last.

use std::collections::HashSet;

use mortise_model::blueprint::{Blueprint, Kind, ProbeKind, Resource};
use mortise_model::expr::{Key, Scope};
use mortise_model::machine::Probe;
use mortise_model::target::Target;
use mortise_model::{Diagnostic, Span, Value};

use crate::Found;
use crate::context::Context;
use crate::graph::{Graph, NodeId, unknown_input, unknown_reference};
use crate::record::Spec;

/// What a resource asks for, fitted to its type's schema.
pub fn configure(
    graph: &Graph,
    id: NodeId,
    values: &[Value],
    errors: &mut Vec<Diagnostic>,
) -> Spec {
    let Some(member) = graph.member(id) else { return Spec::default() };
    let declared = &member.declared;
    for expr in declared.on.iter().chain(&declared.after) {
        graph.evaluate(id, expr, values, errors);
    }
    let mut config = graph.evaluate(id, &declared.with, values, errors);
    if let Some(binding) = &member.binding {
        let misfits = binding.kind.config.fit(&mut config);
        let subject = || format!("this `{}`", binding.kind.name);
        errors.extend(misfits.iter().map(|misfit| misfit.locate(&subject(), &declared.with)));
    }
    Spec { config, files: member.files.clone(), folder: graph.folder(id).to_owned() }
}

/// A resource's `ready` check, if it has one that is known.
pub fn probe(
    graph: &Graph,
    id: NodeId,
    values: &[Value],
    errors: &mut Vec<Diagnostic>,
) -> Option<Probe> {
    let ready = graph.member(id)?.declared.ready.as_ref()?;
    let subject = graph.evaluate(id, &ready.subject, values, errors);
    if subject.has_unknown() {
        return None;
    }
    let text = match subject.exposed() {
        Value::Number(number) => Some(number.to_string()),
        other => other.as_str().map(str::to_owned),
    };
    let is_url = |text: &String| text.starts_with("http://") || text.starts_with("https://");
    let (probe, wanted) = match ready.probe {
        ProbeKind::Tcp => {
            let port = text.and_then(|text| text.parse().ok()).filter(|port| *port > 0);
            (port.map(Probe::Tcp), "a port from 1 to 65535")
        }
        ProbeKind::Http => {
            (text.filter(is_url).map(Probe::Http), "a URL such as `http://:8080/health`")
        }
        ProbeKind::Command => (text.map(Probe::Command), "a shell command"),
    };
    if probe.is_none() {
        let found = Diagnostic::error(
            "invalid-value",
            format!("this `ready` check cannot use {subject:?}"),
        );
        errors.push(found.help(format!("give it {wanted}")).at(&ready.subject.span));
    }
    probe
}

struct Anything;

impl Scope for Anything {
    fn lookup(&self, _: &str, _: &[Key], _: &Span) -> Found<Value> {
        Ok(Value::Unknown)
    }
}

/// Checks what these inputs leave unused, so that a mistake there does not wait for other inputs:
/// the names in every branch, and the type and properties of each resource that is switched off.
pub async fn check_declared(
    cx: &Context,
    blueprint: &Blueprint,
    expanded: &HashSet<Span>,
    target: Option<&Target>,
    errors: &mut Vec<Diagnostic>,
) {
    for expr in blueprint.expressions() {
        expr.references(&mut |root, path, span| match (root, path) {
            ("inputs", [Key::Name(name), ..]) if !blueprint.inputs.contains_key(name) => {
                errors.push(unknown_input(name, blueprint, Some(span)));
            }
            _ if Resource::named_by(root).is_none_or(|it| blueprint.resources.contains_key(it)) => {
            }
            _ => errors.push(unknown_reference(root, blueprint, span)),
        });
    }
    // With no graph at all, the blueprint is past a limit, and more findings would only be slow.
    let Some(target) = target.filter(|_| !errors.iter().any(|it| it.code == "limit-exceeded"))
    else {
        return;
    };
    for resource in blueprint.resources.values().filter(|it| !expanded.contains(&it.span)) {
        let (Kind::Type(written), None) = (&resource.kind, &resource.target) else { continue };
        match cx.catalogue.resolve(&written.value, resource.near_type, target).await {
            Err(found) => errors.push(found.at(&written.span)),
            Ok(kind) => {
                let misfits = kind.config.fit(&mut resource.with.evaluate(&Anything, errors));
                let subject = format!("this `{}`", kind.name);
                errors.extend(misfits.iter().map(|misfit| misfit.locate(&subject, &resource.with)));
            }
        }
    }
}
