//! A resource's `metadata`, which `cfn-init` reads on a machine, and `resource_facade` in a
//! nested template.

use mortise_model::blueprint::{Input, Kind, Resource};
use mortise_model::expr::{self, Expr, ExprKind};
use mortise_model::{Span, Spanned};
use serde_json::json;

use super::declarations::Declaration;
use super::translator::Translator;
use crate::document::Entry;
use crate::foreign::parameters::{self, Parameter};
use crate::foreign::unsupported;

const INIT: &str = "AWS::CloudFormation::Init";
/// The input by which a nested template learns of the resource that it stands for.
pub(super) const FACADE: &str = "OS::facade";

/// Passes the metadata to what reads it. For `cfn-init` that takes one more resource, with its name.
pub(super) fn deliver(
    it: &Declaration,
    resource: &mut Resource,
    translator: &mut Translator,
) -> Option<(String, Resource)> {
    let span = &it.span;
    let written =
        it.metadata.as_ref().map(|node| translator.within(it.context(), |this| this.value(node)));
    let metadata = written.unwrap_or(Expr::from_entries(Default::default(), span));
    let ExprKind::Map(config) = &mut resource.with.kind else { return None };
    let entry = |value| expr::Entry { key_span: span.clone(), value };
    if matches!(&resource.kind, Kind::Module(module) if module.inputs.contains_key(FACADE)) {
        let policy = Expr::string(if it.is_retained { "Retain" } else { "Delete" }, span);
        config.insert(
            FACADE.into(),
            entry(Expr::map([("metadata", metadata), ("deletion_policy", policy)], span)),
        );
        return None;
    }
    let at = &it.metadata.as_ref()?.entries()?.iter().find(|entry| *entry.key == *INIT)?.key_span;
    if it.group.is_some() || !matches!(&resource.kind, Kind::Type(ours) if ours.value == "instance")
    {
        let help =
            "put it on the server that runs `cfn-init`, and for a group, in a nested template";
        translator.report.0.push(unsupported(
            &format!("`{INIT}` on anything but one server"),
            at,
            help,
        ));
        return None;
    }
    let mut name = format!("{}-user-data", it.name);
    while translator.template.resources.contains_key(&name) {
        name.push('_');
    }
    let own = config.insert("user_data".into(), entry(Expr::reference(&name, &["user_data"], at)));
    let with = [
        ("resource", Expr::string(&it.name, at)),
        ("metadata", Expr::map([(&it.name, metadata)], at)),
    ];
    let with = Expr::map(with.into_iter().chain(own.map(|own| ("user_data", own.value))), at);
    let kind = Kind::Type(Spanned { value: "cfn-user-data".into(), span: at.clone() });
    Some((name, Resource { when: resource.when.clone(), ..Resource::new(kind, with, at.clone()) }))
}

pub(super) fn facade_input(at: &Span) -> Input {
    let value = json!({ "metadata": {}, "deletion_policy": "Delete" }).into();
    Input {
        default: Some(Spanned { value, span: at.clone() }),
        ..Parameter::new(parameters::Kind::Json, at).input
    }
}

impl Translator<'_> {
    pub fn resource_facade(&mut self, call: &Entry) -> Option<Expr> {
        let span = &call.key_span;
        let key = match call.value.text() {
            Some("metadata" | "Metadata") => "metadata",
            Some("deletion_policy" | "DeletionPolicy") => "deletion_policy",
            // Only a group may have one, and its members do not inherit it.
            Some("update_policy" | "UpdatePolicy") => {
                return Some(Expr::from_entries(Default::default(), span));
            }
            _ => return self.misused(call, "metadata"),
        };
        self.facade = Some(span.clone());
        Some(Expr::reference("inputs", &[FACADE, key], span))
    }
}
