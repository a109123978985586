//! Shows each plugin all its resources at once, for the mistakes that lie between them.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use indexmap::IndexMap;
use mortise_model::files::Bundle;
use mortise_model::manifest::Hook;
use mortise_model::review::{Review, Reviewed, Spread, TrafficKind, User};
use mortise_model::{Diagnostic, Severity, Value};

use super::findings::{span_of, unplaced};
use super::sketches::Sketches;
use super::{configure, traffic};
use crate::context::{Binding, Context, diagnose};
use crate::graph::{Graph, NodeId, Role};
use crate::record::Spec;

/// One plugin's resources on one target.
#[derive(Default)]
struct Share<'a> {
    members: Vec<NodeId>,
    /// The first member of each type that lists `review`.
    reviewers: IndexMap<&'a str, (NodeId, &'a Binding)>,
}

pub async fn review(
    cx: &Arc<Context>,
    graph: &Graph,
    values: &[Value],
    found: &mut Vec<Diagnostic>,
) {
    let mut shares: IndexMap<_, Share> = IndexMap::new();
    for (id, member) in graph.members() {
        let Some(binding @ Binding { kind, target }) = &member.binding else { continue };
        let share = shares.entry((kind.plugin_name(), &target.name)).or_default();
        share.members.push(id);
        if kind.has_hook(Hook::Review) {
            share.reviewers.entry(&kind.name).or_insert((id, binding));
        }
    }
    shares.retain(|_, share| !share.reviewers.is_empty());
    if shares.is_empty() {
        return;
    }
    let sketches = Sketches::new(graph);
    let (traffic, flow) = (traffic::implied(&sketches), Flow::new(graph, values));
    // The members of a group share their lines, and one mistake is told once.
    let mut told = HashSet::new();
    for Share { members, reviewers } in shares.into_values() {
        let resources = members.iter().filter_map(|id| shown(*id, values, &sketches, &flow));
        let names: HashSet<_> = members.iter().map(|id| &graph[*id].address).collect();
        let mut own: Vec<_> = traffic.iter().filter(|(it, _)| names.contains(&it.to)).collect();
        // A link says more than the `ready` check on the same line.
        own.sort_by_key(|(it, _)| it.kind == TrafficKind::Service);
        let traffic = own.iter().map(|(it, _)| (*it).clone()).collect();
        let review = Review { resources: resources.collect(), traffic };
        for (first, binding) in reviewers.into_values() {
            let files = Arc::new(Bundle::default());
            let call = cx.call(binding, &graph[first].address, &Spec::default(), files, None);
            let findings = binding.kind.plugin.review(&call.request, &review, &call.reach).await;
            let findings = findings.unwrap_or_else(|failure| {
                let doing = format!("each `{}` was checked only by itself", binding.kind.name);
                let unchecked = *diagnose(&doing, failure, graph.span(first));
                found.push(Diagnostic {
                    severity: Severity::Warning,
                    code: "unchecked".into(),
                    ..unchecked
                });
                Vec::new()
            });
            for finding in findings {
                let about = finding.resource.as_ref().and_then(|it| graph.by_address.get(it));
                let span = match finding.traffic.and_then(|index| own.get(index)) {
                    Some((_, span)) => span,
                    None => span_of(graph, *about.unwrap_or(&first), finding.property.as_deref()),
                };
                if told.insert((finding.code.clone(), span.clone())) {
                    found.push(unplaced(&finding).at(span));
                }
            }
        }
    }
}

fn shown(id: NodeId, values: &[Value], sketches: &Sketches, flow: &Flow) -> Option<Reviewed> {
    let graph = sketches.graph;
    let member = graph.member(id)?;
    let kind = &member.binding.as_ref()?.kind;
    let mut config = configure(graph, id, values, &mut Vec::new()).config;
    for place in config.marked().secret {
        config.pointer_mut(&place).into_iter().for_each(|part| *part = Value::Unknown);
    }
    let mut unknown = config.marked().unknown;
    // A list that is computed from outputs is unknown as a whole, and its sketch has the items.
    let sketch = sketches.of(id, &member.declared.with);
    for place in &unknown {
        if let (Some(Value::List(items)), Some(part)) =
            (sketch.pointer(place), config.pointer_mut(place))
            && items.iter().all(|it| it.as_str().and_then(|it| sketches.link(it)).is_some())
        {
            *part = Value::List(vec![Value::Unknown; items.len()]);
        }
    }
    unknown = config.marked().unknown;
    let link = |(place, text): (String, String)| {
        Some((place, graph[sketches.link(&text)?].address.clone()))
    };
    Some(Reviewed {
        name: graph[id].address.clone(),
        type_name: kind.name.clone(),
        config: config.reveal(),
        links: sketches.at(id, &unknown).into_iter().filter_map(link).collect(),
        unknown,
        certain: member.certain,
        spread: (!kind.spec().machine).then(|| flow.spread(id, kind.plugin_name())),
    })
}

/// Which nodes are given each node's value. `after` and `on` give none.
struct Flow<'a> {
    graph: &'a Graph,
    readers: Vec<Vec<NodeId>>,
    outputs: BTreeSet<NodeId>,
}

impl<'a> Flow<'a> {
    fn new(graph: &'a Graph, values: &[Value]) -> Self {
        let mut readers = vec![Vec::new(); graph.nodes.len()];
        for id in &graph.order {
            let exprs = match &graph[*id].role {
                Role::Variable(variable) => [Some(&variable.expr), None],
                Role::Resource(member) => {
                    let ready = member.declared.ready.as_ref();
                    [Some(&member.declared.with), ready.map(|it| &it.subject)]
                }
                Role::Early(_) => continue,
            };
            for read in exprs.into_iter().flatten().flat_map(|it| graph.reads(*id, it, values)) {
                readers[graph.whole(read).0].push(*id);
            }
        }
        Self { graph, readers, outputs: graph.output_nodes().collect() }
    }

    fn spread(&self, from: NodeId, plugin: &str) -> Spread {
        let (mut spread, mut seen) = (Spread::default(), BTreeSet::from([from]));
        let mut open = self.readers[from.0].clone();
        while let Some(id) = open.pop() {
            if !seen.insert(id) {
                continue;
            }
            spread.output |= self.outputs.contains(&id);
            let name = self.graph[id].address.clone();
            if let Some(member) = self.graph.member(id) {
                let plugin_of = member.binding.as_ref().map(|it| it.kind.plugin.manifest());
                if plugin_of.is_some_and(|it| it.name == plugin) {
                    spread.own.push(name);
                    continue;
                }
                if let Some(machine) = traffic::machine_of(id, member) {
                    let machine = self.graph[machine].address.clone();
                    spread.users.push(User { name, machine, certain: member.certain });
                    continue;
                }
                if plugin_of.is_none_or(|it| !it.capabilities.is_inert()) {
                    spread.elsewhere = true;
                    continue;
                }
            }
            open.extend(&self.readers[id.0]);
        }
        spread
    }
}
