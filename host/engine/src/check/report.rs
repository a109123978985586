//! The answer to `check`.

use std::sync::Arc;

use futures::future::join_all;
use indexmap::{IndexMap, IndexSet};
use mortise_model::blueprint::{Blueprint, Kind, Resource};
use mortise_model::manifest::Hook;
use mortise_model::{Diagnostic, Json};
use mortise_service::{CheckReport, DeclaredInput, DeclaredOutput, DeclaredResource};

use super::{Checked, configure, report_findings};
use crate::context::{Binding, Context};
use crate::graph::{Graph, NodeId};
use crate::record::Spec;
use crate::retry::patiently;
use crate::{callbacks, to_json};

pub async fn report(cx: &Arc<Context>, checked: Checked, online: bool) -> CheckReport {
    let Checked { blueprint, graph, values, source, mut diagnostics } = checked;
    if online && !diagnostics.iter().any(Diagnostic::is_error) {
        let spec = |id| configure(&graph, id, &values, &mut Vec::new());
        let wanted = graph.members().map(|(id, _)| (id, spec(id))).collect();
        preflight(cx, &graph, wanted, &mut diagnostics).await;
        diagnostics.extend(callbacks::check(cx, graph.members().map(|(_, member)| member)));
        cx.present(&mut diagnostics, &source.files);
    }
    let input = |(name, input): (&String, &mortise_model::blueprint::Input)| DeclaredInput {
        name: name.clone(),
        description: input.description.clone(),
        schema: input.schema.clone(),
        required: input.default.is_none(),
        secret: input.secret,
        default: input
            .default
            .as_ref()
            .filter(|_| !input.secret)
            .map_or(Json::Null, |it| it.value.masked()),
    };
    CheckReport {
        ok: !diagnostics.iter().any(Diagnostic::is_error),
        format: blueprint.format.clone(),
        description: blueprint.description.clone(),
        diagnostics,
        resources: blueprint
            .resources
            .iter()
            .map(|(name, it)| declared(&blueprint, name, it))
            .collect(),
        inputs: blueprint.inputs.iter().map(input).collect(),
        outputs: (blueprint.outputs.iter())
            .map(|(name, it)| DeclaredOutput {
                name: name.clone(),
                description: it.description.clone(),
            })
            .collect(),
    }
}

fn declared(blueprint: &Blueprint, name: &str, resource: &Resource) -> DeclaredResource {
    let mut depends_on = IndexSet::new();
    for expr in resource.expressions() {
        expr.references(&mut |root, _, _| {
            let other = Resource::named_by(root).filter(|other| *other != name);
            depends_on.extend(
                other.filter(|it| blueprint.resources.contains_key(*it)).map(str::to_owned),
            );
        });
    }
    let type_name = match &resource.kind {
        Kind::Type(written) => written.value.clone(),
        Kind::Module(_) => "module".to_owned(),
        Kind::Broken => resource.source_type.clone().unwrap_or_default(),
    };
    DeclaredResource {
        name: name.to_owned(),
        type_name,
        source_type: resource.source_type.clone(),
        depends_on: depends_on.into_iter().collect(),
    }
}

/// Asks the plugins, all at once, whether the target could make these. Resources with equal configs
/// share one answer, so a thousand members of a group cost the cloud no more calls than one.
pub async fn preflight(
    cx: &Arc<Context>,
    graph: &Graph,
    wanted: Vec<(NodeId, Spec)>,
    found: &mut Vec<Diagnostic>,
) {
    let mut alike: IndexMap<_, (_, _, Vec<_>)> = IndexMap::new();
    for (id, spec) in &wanted {
        let binding = graph.member(*id).and_then(|member| member.binding.as_ref());
        if let Some(binding @ Binding { kind, target }) = binding
            && kind.has_hook(Hook::Preflight)
        {
            let question = (kind.plugin_name(), &kind.name, &target.name, to_json(spec));
            alike.entry(question).or_insert((binding, spec, Vec::new())).2.push(*id);
        }
    }
    let asks = alike.values().map(|(binding, spec, ids)| async move {
        let files = cx.bundle(&spec.files).await.ok()?;
        let call = cx.call(binding, &graph[ids[0]].address, spec, files, None);
        let ask = || async {
            let _turn = cx.turn(binding).await;
            binding.kind.plugin.preflight(&call.request, &call.reach).await
        };
        let findings = patiently(&cx.engine, ask).await;
        Some(ids.iter().map(|id| (*id, findings.clone())).collect::<Vec<_>>())
    });
    let mut told = Vec::new();
    for (id, findings) in join_all(asks.collect::<Vec<_>>()).await.into_iter().flatten().flatten() {
        // A fault of the target's, such as missing credentials, is the same for every resource.
        if let Err(failure) = &findings
            && failure.property.is_none()
        {
            if told.contains(failure) {
                continue;
            }
            told.push(failure.clone());
        }
        report_findings(graph, id, findings, found);
    }
}
