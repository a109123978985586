//! The connections that a blueprint implies, for providers to hold against their firewalls.

use std::collections::BTreeSet;

use indexmap::IndexMap;
use mortise_model::blueprint::ProbeKind;
use mortise_model::expr::sketch::HOLE;
use mortise_model::review::{Traffic, TrafficKind};
use mortise_model::value::child_pointer;
use mortise_model::{Span, Value};

use super::sketches::Sketches;
use crate::graph::{Graph, Member, NodeId, Role};

/// Each with the place that asks for it.
pub fn implied(sketches: &Sketches) -> IndexMap<Traffic, Span> {
    let graph = sketches.graph;
    let mut all = IndexMap::new();
    let mut add = |kind, by: NodeId, from: Option<NodeId>, (to, port), span: &Span| {
        let name = |id: NodeId| graph[id].address.clone();
        let traffic = Traffic { kind, by: name(by), from: from.map(name), to: name(to), port };
        all.entry(traffic).or_insert_with(|| span.clone());
    };
    let mut logged_in = BTreeSet::new();
    for (id, member) in graph.members() {
        let Some(machine) = machine_of(id, member) else { continue };
        let declared = &member.declared;
        let asks = declared.on.as_ref().or(declared.ready.as_ref().map(|it| &it.subject));
        if (machine != id || declared.ready.is_some()) && logged_in.insert(machine) {
            let target = graph.member(machine).and_then(|it| it.binding.as_ref());
            let port = target.and_then(|it| it.target.ssh.port).unwrap_or(22);
            add(
                TrafficKind::Login,
                id,
                None,
                (machine, port),
                asks.map_or(&declared.span, |it| &it.span),
            );
        }
        if let Some((place, span)) = service(sketches, id) {
            add(TrafficKind::Service, id, None, place, span);
        }

        let mut named = BTreeSet::new();
        texts(&sketches.of(id, &declared.with), "", &mut |pointer, text| {
            for (other, rest) in sketches.origins(text).filter(|(other, _)| *other != machine) {
                match port_at_start(rest) {
                    Some(port) => {
                        let span = declared.with.span_of(pointer);
                        add(TrafficKind::Link, id, Some(machine), (other, port), span);
                    }
                    None => _ = named.insert(other),
                }
            }
        });
        // It is told of a machine, and waits for a service there.
        for (place, span) in member.depends_on.iter().filter_map(|it| service(sketches, *it)) {
            if named.contains(&place.0) {
                add(TrafficKind::Link, id, Some(machine), place, span);
            }
        }
    }
    for id in graph.output_nodes() {
        let Role::Variable(output) = &graph[id].role else { continue };
        texts(&sketches.of(id, &output.expr), "", &mut |pointer, text| {
            for (other, rest) in sketches.origins(text) {
                if let Some(port) = port_at_start(rest) {
                    add(TrafficKind::Output, id, None, (other, port), output.expr.span_of(pointer));
                }
            }
        });
    }
    all
}

/// The machine that a resource is, or is on.
pub fn machine_of(id: NodeId, member: &Member) -> Option<NodeId> {
    let is_machine = member.binding.as_ref().is_some_and(|it| it.kind.spec().machine);
    if is_machine { Some(id) } else { member.machine }
}

/// The machine and the port that its `ready` check finds it on, unless that is only loopback.
fn service<'a>(sketches: &Sketches<'a>, id: NodeId) -> Option<((NodeId, u16), &'a Span)> {
    let graph: &'a Graph = sketches.graph;
    let member = graph.member(id)?;
    let (machine, ready) = (machine_of(id, member)?, member.declared.ready.as_ref()?);
    let subject = sketches.of(id, &ready.subject);
    let port = match (ready.probe, subject.exposed()) {
        (ProbeKind::Tcp, Value::Number(port)) => port.as_u64()?.try_into().ok()?,
        (ProbeKind::Tcp, Value::String(port)) => port.parse().ok()?,
        (ProbeKind::Http, Value::String(url)) => {
            let (scheme, mut rest) = url.split_once("://")?;
            if rest.starts_with(HOLE) {
                rest = sketches.origins(rest).next().filter(|(host, _)| *host == machine)?.1;
            }
            let usual = if scheme == "https" { 443 } else { 80 };
            port_at_start(rest).or((rest.is_empty() || rest.starts_with('/')).then_some(usual))?
        }
        _ => return None,
    };
    Some(((machine, port), &ready.subject.span))
}

fn port_at_start(text: &str) -> Option<u16> {
    let rest = text.strip_prefix(':')?;
    let end = rest.find(|it: char| !it.is_ascii_alphanumeric()).unwrap_or(rest.len());
    rest[..end].parse().ok()
}

fn texts(value: &Value, pointer: &str, visit: &mut dyn FnMut(&str, &str)) {
    match value.exposed() {
        Value::String(text) => visit(pointer, text),
        Value::List(items) => {
            for (index, item) in items.iter().enumerate() {
                texts(item, &format!("{pointer}/{index}"), visit);
            }
        }
        Value::Map(entries) => {
            entries.iter().for_each(|(key, it)| texts(it, &child_pointer(pointer, key), visit));
        }
        _ => {}
    }
}
