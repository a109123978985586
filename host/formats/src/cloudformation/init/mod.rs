//! What `cfn-init` and `cfn-signal` need of a stack. See `docs/cfn-init.md`.
//!
//! It adds resources beside the declared ones, each named after the one that it serves.

mod order;
mod policy;
mod text;

use std::sync::Arc;

use indexmap::IndexMap;
use mortise_model::blueprint::{Blueprint, Kind, Resource};
use mortise_model::expr::{Entry, Expr, ExprKind};
use mortise_model::{Diagnostic, Spanned, Value};

use self::policy::Policy;
use self::text::GuestText;
use super::Template;
use super::declarations::{Declaration, Role};
use super::functions::{Place, Translator};
use super::types::names::{ACCESS_KEY, INSTANCE, WAIT};
use crate::document;
use crate::fields::Report;
use crate::foreign::resources::reference;
use crate::foreign::unsupported;

const INIT: &str = "AWS::CloudFormation::Init";

/// What a template's machines read and signal, by resource.
pub(super) struct Guests<'a> {
    template: &'a Template<'a>,
    /// The instances that run the tools, each with the resources that it names to them.
    machines: IndexMap<&'a str, Vec<&'a str>>,
    metadata: IndexMap<&'a str, Expr>,
    policies: IndexMap<&'a str, Policy>,
}

impl<'a> Declaration<'a> {
    pub fn init(&self) -> Option<&'a document::Entry> {
        self.fields.get("Metadata")?.entries()?.iter().find(|entry| *entry.key == *INIT)
    }
}

impl<'a> Guests<'a> {
    pub fn read(translator: &mut Translator<'a>) -> Self {
        let template = translator.template;
        let (machines, metadata, policies) = Default::default();
        let mut this = Self { template, machines, metadata, policies };
        for it in template.resources.values() {
            this.policies.extend(Policy::read(it, translator).map(|policy| (it.name, policy)));
        }
        for it in template.resources.values().filter(|it| it.is(INSTANCE)) {
            this.read_machine(it, translator.report);
        }
        for it in template.resources.values() {
            let is_named = this.machines.values().any(|names| names.contains(&it.name));
            if !is_named {
                this.refuse_unread(it, translator.report);
            }
            let Some(node) = it.fields.get("Metadata") else { continue };
            let place = if is_named { Place::Resource } else { Place::Fold };
            // AWS gives a machine every number and boolean as text, and Heat does not.
            let read =
                if is_named && !template.is_heat { Translator::text } else { Translator::value };
            this.metadata.insert(it.name, translator.within(place, |inner| read(inner, node)));
        }
        this
    }

    fn read_machine(&mut self, it: &Declaration<'a>, report: &mut Report) {
        let text = GuestText::of(it);
        let mut names = vec![it.name];
        names.extend(
            text.resources().filter_map(|name| Some(self.template.resources.get(name)?.name)),
        );
        names.extend(self.policies.keys().filter(|name| self.is_wait(name) && text.has_word(name)));
        let needs_stack =
            it.init().is_some() || self.policies.contains_key(it.name) || names.len() > 1;
        if needs_stack && text.is_for_windows() {
            let help = "Windows has no cloud-init: do the work in `UserData`, and signal a handle";
            report.0.push(unsupported(
                "`cfn-init` or `cfn-signal --stack` on Windows",
                it.span,
                help,
            ));
        }
        if let Some(init) = it.init().filter(|_| text.has_word("cfn-hup")) {
            let warning =
                Diagnostic::warning("not-applied", "`cfn-hup` will see no change in this");
            let help = "it travels in the user data, so a change replaces the instance";
            report.0.push(warning.at(&init.key_span).help(help));
        }
        if needs_stack || text.is_a_script_with_tools() {
            self.machines.insert(it.name, names);
        }
    }

    fn refuse_unread(&self, it: &Declaration, report: &mut Report) {
        let help = format!("name it in an instance's `UserData`, with `--resource {}`", it.name);
        if let Some(init) = it.init() {
            report.0.push(unsupported(
                &format!("`{INIT}` that no instance reads"),
                &init.key_span,
                &help,
            ));
        }
        if let Some(policy) = self.policies.get(it.name) {
            let message = format!("no instance names `{}`, so nothing can signal it", it.name);
            report.error("unsignalled-wait", message, &policy.span, help);
        }
    }

    fn is_wait(&self, name: &str) -> bool {
        self.template.resources[name].is(WAIT)
    }

    /// The blueprint has the declared resources.
    pub fn add_to(&self, blueprint: &mut Blueprint) {
        // Metadata that no machine reads is for people, but what it refers to is made first too.
        for (name, metadata) in &self.metadata {
            metadata.references(&mut |root, _, span| {
                let other = Resource::named_by(root).map(|other| reference(other, &[], span));
                edit(blueprint, name)
                    .into_iter()
                    .zip(other)
                    .for_each(|(it, other)| it.after.push(other));
            });
        }
        let handles: IndexMap<_, _> = self
            .policies
            .iter()
            .map(|(name, it)| (*name, it.add_handle(name, blueprint)))
            .collect();
        let mut keys = self.template.resources.values();
        let key = keys.find(|it| it.is(ACCESS_KEY) && matches!(it.role, Role::Mapped(_)));
        if key.is_some() {
            self.publish(&handles, blueprint);
        }
        for (name, names) in &self.machines {
            self.pack(&self.template.resources[name], names, &handles, key, blueprint);
        }
        for (name, policy) in &self.policies {
            match self.is_wait(name) {
                true => policy.apply_to_wait(name, &handles[name], blueprint),
                false => {
                    let wait = policy.add_wait(name, &handles[name], blueprint);
                    order::hold_back(name, &wait, blueprint);
                }
            }
        }
    }

    /// Puts an instance's own user data inside that which its tools need.
    fn pack(
        &self,
        it: &Declaration,
        names: &[&str],
        handles: &IndexMap<&str, Expr>,
        key: Option<&Declaration>,
        blueprint: &mut Blueprint,
    ) {
        let at = it.init().map_or(it.span, |init| &init.key_span);
        let Some(ExprKind::Map(config)) = blueprint.resources.get(it.name).map(|it| &it.with.kind)
        else {
            return;
        };
        let metadata = self.metadata.iter().filter(|(name, _)| names.contains(name));
        let metadata = metadata.map(|(name, it)| (*name, if_made(name, it.clone(), blueprint)));
        let receivers = handles.iter().filter(|(name, _)| names.contains(name));
        let receivers = receivers.filter(|(name, _)| **name == it.name || self.is_wait(name));
        let signals = receivers.map(|(name, url)| {
            let receiver =
                [("url", url.clone()), ("as_instance", self.policies[name].is_for_one())];
            (*name, if_made(name, Expr::map(receiver, at), blueprint))
        });
        let mut with = vec![
            ("resource", Expr::string(it.name, at)),
            ("metadata", Expr::map(metadata, at)),
            ("signals", Expr::map(signals, at)),
        ];
        with.extend(config.get("user_data").map(|own| ("user_data", own.value.clone())));
        let endpoint = |key: &Declaration| {
            if_made(key.name, reference(key.name, &["endpoint"], at), blueprint)
        };
        with.extend(key.map(|key| ("endpoint", endpoint(key))));
        let packed =
            add(it.name, "user-data", beside("cfn-user-data", Expr::map(with, at)), blueprint);
        set(blueprint, it.name, "user_data", reference(&packed, &["user_data"], at));
    }

    /// Lets the stack's keys reach each resource that has metadata or takes signals.
    fn publish(&self, handles: &IndexMap<&str, Expr>, blueprint: &mut Blueprint) {
        for (name, it) in &self.template.resources {
            let known = [("metadata", self.metadata.get(name)), ("handle", handles.get(name))];
            let mut with: Vec<_> =
                known.into_iter().filter_map(|(key, it)| Some((key, it?.clone()))).collect();
            if with.is_empty() {
                continue;
            }
            with.push(("name", Expr::string(*name, it.span)));
            with.push(("type", Expr::string(&it.written_type.value, it.span)));
            let published = add(
                name,
                "metadata",
                beside("stack-resource", Expr::map(with, it.span)),
                blueprint,
            );
            if let Some(resource) = edit(blueprint, name) {
                resource.after.push(reference(&published, &[], it.span));
            }
        }
    }
}

fn beside(ours: &str, with: Expr) -> Resource {
    let span = with.span.clone();
    Resource::new(Kind::Type(Spanned { value: ours.to_owned(), span: span.clone() }), with, span)
}

/// Adds it under the condition of the resource that it serves, and gives its name.
fn add(served: &str, job: &str, mut resource: Resource, blueprint: &mut Blueprint) -> String {
    let mut name = format!("{served}-{job}");
    while blueprint.resources.contains_key(&name) {
        name.push('_');
    }
    resource.when = blueprint.resources.get(served).and_then(|it| it.when.clone());
    blueprint.resources.insert(name.clone(), Arc::new(resource));
    name
}

fn edit<'b>(blueprint: &'b mut Blueprint, name: &str) -> Option<&'b mut Resource> {
    blueprint.resources.get_mut(name).map(Arc::make_mut)
}

/// A config that could not be read stays as it is.
fn set(blueprint: &mut Blueprint, name: &str, property: &str, value: Expr) {
    if let Some(ExprKind::Map(config)) = edit(blueprint, name).map(|it| &mut it.with.kind) {
        config.insert(property.to_owned(), Entry { key_span: value.span.clone(), value });
    }
}

/// Null where a condition leaves that resource out.
fn if_made(name: &str, value: Expr, blueprint: &Blueprint) -> Expr {
    let span = value.span.clone();
    match blueprint.resources.get(name).and_then(|it| it.when.clone()) {
        Some(when) => Expr::conditional(when, value, Expr::literal(Value::Null, &span), &span),
        None => value,
    }
}
