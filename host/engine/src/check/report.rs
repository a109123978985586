//! The answer to `check`.

use std::sync::Arc;

use futures::future::join_all;
use indexmap::IndexSet;
use mortise_model::blueprint::{Blueprint, Kind, Resource};
use mortise_model::manifest::Hook;
use mortise_model::{Diagnostic, Json};
use mortise_service::{CheckReport, DeclaredInput, DeclaredResource};

use super::{Checked, configure, report_findings};
use crate::callbacks;
use crate::context::Context;
use crate::graph::{Graph, NodeId};
use crate::record::Spec;
use crate::retry::patiently;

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
    }
}

fn declared(blueprint: &Blueprint, name: &str, resource: &Resource) -> DeclaredResource {
    let mut depends_on = IndexSet::new();
    for expr in resource.expressions() {
        expr.references(&mut |root, _, _| {
            if root != name && blueprint.resources.contains_key(root) {
                depends_on.insert(root.to_owned());
            }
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

/// Asks the plugins, all at once, whether the target could make these.
pub async fn preflight(
    cx: &Arc<Context>,
    graph: &Graph,
    wanted: Vec<(NodeId, Spec)>,
    found: &mut Vec<Diagnostic>,
) {
    let asks = wanted.iter().filter_map(|(id, spec)| {
        let binding = graph.member(*id)?.binding.as_ref()?;
        binding.kind.has_hook(Hook::Preflight).then_some(async move {
            let files = cx.bundle(&spec.files).await.ok()?;
            let call = cx.call(binding, &graph[*id].address, spec, files, None);
            let ask = || async {
                let _turn = cx.turn(binding).await;
                binding.kind.plugin.preflight(&call.request, &call.reach).await
            };
            Some((*id, patiently(&cx.engine, ask).await))
        })
    });
    let mut told = Vec::new();
    for (id, findings) in join_all(asks.collect::<Vec<_>>()).await.into_iter().flatten() {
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
