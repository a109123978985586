//! Makes one resource of each declaration, with the keys that every type has.

use indexmap::IndexMap;
use mortise_model::blueprint::{Blueprint, Kind, Repeat, Resource};
use mortise_model::expr::{Expr, ExprKind};
use mortise_model::{Json, Spanned};

use super::declarations::{Declaration, Role};
use super::translator::Translator;
use super::types::{self, Building};
use crate::foreign::properties::{may_be_null, uncompacted};
use crate::foreign::resources::reference;
use crate::foreign::unsupported;

pub(super) fn read(it: &Declaration, translator: &mut Translator) -> Resource {
    let span = &it.span;
    let properties = translator.within(it.context(), |translator| properties(it, translator));
    let typed = |ours: &str| {
        Kind::Type(Spanned { value: ours.to_owned(), span: it.written_type.span.clone() })
    };
    let mut resource = Resource::new(Kind::Broken, properties.clone(), span.clone());
    match &it.role {
        Role::Mapped(kind) => {
            resource.kind = typed(kind.ours);
            resource.with = Building::configure(kind, it, &properties, &mut resource, translator);
        }
        Role::Borrowed(kind) => {
            resource.kind = typed(kind.ours());
            (resource.with, resource.timeout_seconds) =
                kind.config(&properties, span, &mut translator.mapper());
        }
        Role::Nested(module) => {
            resource.kind = Kind::Module(module.clone());
            resource.with = parameters(properties, module, translator);
        }
        Role::Other(name) => {
            resource.kind = Kind::Type(name.clone());
            resource.near_type = types::near(&name.value);
        }
        Role::Broken => {}
    }
    resource.after.extend(order(it, translator));
    let mut seen = std::collections::HashSet::new();
    resource.after.retain(|after| seen.insert(after.bare_name().map(str::to_owned)));
    if let Some(group) = &it.group {
        let one = Expr::literal(Json::from(1).into(), span);
        let count = group.count.as_ref().map_or(one, |count| translator.value(count));
        resource.repeat = Some(Repeat::Count(whole_number(&count)));
        resource.batch = group.batch;
    }
    Resource {
        source_type: Some(it.written_type.value.clone()),
        when: it.condition.as_ref().map(|condition| translator.condition(condition)),
        retain: it.is_retained,
        ..resource
    }
}

/// Heat takes `"3"` for a number.
pub(super) fn whole_number(it: &Expr) -> Expr {
    Expr::formula("int(it)", &[("it", it)], &it.span).simplified()
}

fn properties(it: &Declaration, translator: &mut Translator) -> Expr {
    let Some(node) = &it.properties else { return Expr::from_entries(IndexMap::new(), &it.span) };
    let mut properties = uncompacted(&translator.value(node)).clone();
    if matches!(properties.kind, ExprKind::Map(_)) {
        properties.span = it.span.clone();
    }
    properties
}

/// A nested template's inputs. One that is null has its default.
fn parameters(mut given: Expr, module: &Blueprint, translator: &mut Translator) -> Expr {
    let ExprKind::Map(entries) = &mut given.kind else {
        let help = "write a map, and use functions for the values in it";
        translator.report.0.push(unsupported(
            "computing the whole of `properties`",
            &given.span,
            help,
        ));
        let unknown = module.inputs.keys().map(|name| (name, Expr::unknown(&given.span)));
        return Expr::map(unknown, &given.span);
    };
    for (name, entry) in entries.iter_mut().filter(|(_, entry)| may_be_null(&entry.value)) {
        let Some(default) = module.inputs.get(name).and_then(|it| it.default.as_ref()) else {
            continue;
        };
        entry.value = types::either(
            entry.value.clone(),
            &Expr::literal(default.value.clone(), &entry.key_span),
        );
    }
    given
}

/// What it waits for and does not read: `depends_on`, and what its metadata and properties name.
fn order(it: &Declaration, translator: &mut Translator) -> Vec<Expr> {
    let template = translator.template;
    let mut after = depends_on(it, translator);
    let named = template.mentioned(it.properties.as_ref()).into_iter();
    let implied = named.flat_map(|named| types::implied_by(named, it, template));
    let others = implied
        .chain(template.mentioned(it.metadata.as_ref()))
        .filter(|other| other.name != it.name);
    after.extend(others.map(|other| reference(&other.name, &[], &it.span)));
    after
}

pub(super) fn depends_on(it: &Declaration, translator: &mut Translator) -> Vec<Expr> {
    let one = |node| Some(reference(&translator.resource(node)?.name, &[], &node.span));
    it.depends_on.iter().filter_map(one).collect()
}
