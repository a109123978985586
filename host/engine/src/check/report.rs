//! The answer to `check`.

use std::sync::Arc;

use indexmap::IndexSet;
use mortise_model::blueprint::{Blueprint, Kind, Resource};
use mortise_model::{Diagnostic, Json};
use mortise_service::{Action, CheckReport, DeclaredInput, DeclaredOutput, DeclaredResource};

use super::Checked;
use crate::callbacks;
use crate::context::Context;
use crate::online::Prospect;

pub async fn report(cx: &Arc<Context>, checked: Checked, online: bool) -> CheckReport {
    let Checked { blueprint, graph, values, source, mut diagnostics, .. } = checked;
    if online && !diagnostics.iter().any(Diagnostic::is_error) {
        let (actions, silent) = (&vec![Action::Create; values.len()], &Default::default());
        let prospect =
            Prospect { cx, graph: &graph, values: &values, actions, record: None, silent };
        prospect.check(&mut diagnostics).await;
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
