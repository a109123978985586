//! The resources that a node becomes: one with its name, and one for each further stage.

use std::sync::Arc;

use mortise_model::blueprint::{Kind, Repeat, Resource};
use mortise_model::expr::Expr;
use mortise_model::{Diagnostic, Span, Spanned, Value};

use super::attributes::names;
use super::cloud;
use super::functions::{Scope, Translator};
use super::instances::{Instance, arithmetic};
use super::operations::Implementation;
use super::stages::{self, Place, Stage, Task};
use super::topology::{NodeId, Role};
use crate::foreign::resources::{declared, folded, reference};

const STEPS: [&str; 5] = ["create", "configure", "start", "stop", "delete"];

pub(super) fn add(translator: &mut Translator) {
    let (topology, plan) = (translator.topology, translator.plan);
    for id in topology.ids() {
        let (node, stages) = (&topology[id], &plan.stages[id]);
        translator.refuse_unrun(id);
        if stages.iter().all(|stage| stage.name != node.name) {
            let resource = translator.node(id);
            translator.insert(&node.name, resource);
        }
        for (at, stage) in stages.iter().enumerate() {
            let resource = translator.stage(id, at);
            translator.insert(&stage.name, resource);
        }
    }
}

/// One that the reader adds.
pub(super) fn added(ours: &str, with: Expr, span: &Span) -> Resource {
    Resource::new(
        Kind::Type(Spanned { value: ours.into(), span: span.clone() }),
        with,
        span.clone(),
    )
}

impl Translator<'_> {
    pub fn insert(&mut self, name: &str, resource: Resource) {
        self.blueprint.resources.entry(name.to_owned()).or_insert_with(|| Arc::new(resource));
    }

    /// Names each operation that is neither in a stage nor the provider's work.
    fn refuse_unrun(&mut self, id: NodeId) {
        let node = &self.topology[id];
        let links = node.relationships.iter().flat_map(|it| &it.operations).map(|it| (it, true));
        for (operations, of_relationship) in links.chain([(&node.operations, false)]) {
            for (name, operation) in operations {
                let is_run = stages::is_run(name, of_relationship);
                let is_settled = match (&operation.implementation, &node.role) {
                    (Implementation::Script(_), Role::Cloud(_)) => {
                        is_run && !cloud::is_providers(name)
                    }
                    (Implementation::Script(_), _) => is_run,
                    (_, Role::Cloud(_)) => cloud::takes_over(name, operation, self.report),
                    _ => false,
                };
                if !is_settled {
                    operation.refuse(name, is_run, self.report);
                }
            }
        }
    }

    /// The resource of a node that is more than its scripts, or has none on its own host.
    fn node(&mut self, id: NodeId) -> Resource {
        let (node, this) = (&self.topology[id], self.current(id));
        let span = &node.span;
        let mut resource = match &node.role {
            Role::Cloud(kind) => self.cloud_resource(kind, &this),
            Role::Host => self.existing_host(&this),
            Role::Software => {
                // Nothing uses them here, but their mistakes are found.
                self.properties(
                    &node.properties,
                    &Scope { at_hand: vec![id], ..Scope::of(&this) },
                    span,
                );
                declared("value", &node.written, folded(self.id(&this)), span)
            }
            Role::Foreign(kind) => {
                let with = self.properties(&node.properties, &Scope::of(&this), span);
                let host = self.host(&this).filter(|host| host.node != id);
                let on = host.map(|host| self.resource(&host, span));
                Resource {
                    kind: Kind::Type(kind.clone()),
                    on,
                    ..declared("", &node.written, with, span)
                }
            }
            Role::Broken => Resource {
                kind: Kind::Broken,
                ..declared("", &node.written, Expr::unknown(span), span)
            },
        };
        resource.after = self.awaited(&this);
        resource.repeat = self.count(id).map(Repeat::Count);
        resource
    }

    /// All that must be over before an instance begins: its targets, wholly installed.
    fn awaited(&mut self, source: &Instance) -> Vec<Expr> {
        let (topology, plan, mut after) = (self.topology, self.plan, Vec::new());
        for relationship in &topology[source.node].relationships {
            let (target, span) = (relationship.target, &relationship.span);
            // Here an address follows its machine.
            if cloud::addresses(topology, source.node).any(|it| it == target) {
                continue;
            }
            let only = self.only_target(source, relationship);
            let all = Instance { node: target, index: None };
            let last = plan.stages[target].last().filter(|last| last.name != topology[target].name);
            after.push(self.resource(only.as_ref().unwrap_or(&all), span));
            if let Some(last) = last {
                let single = only.as_ref().filter(|_| self.width(target, last).is_none());
                after.push(single.unwrap_or(&all).member(&last.name, span));
            }
            after.extend(
                cloud::addresses(topology, target)
                    .map(|it| reference(&topology[it].name, &[], span)),
            );
        }
        after
    }

    fn stage(&mut self, id: NodeId, at: usize) -> Resource {
        let (topology, stages) = (self.topology, &self.plan.stages[id]);
        let (node, stage) = (&topology[id], &stages[at]);
        let span =
            if stage.name == node.name { &node.span } else { &stage.tasks[0].operation.span };
        let (mut this, mut count, mut visited) = (self.current(id), self.count(id), None);
        if let Place::Target(position) = stage.place {
            let relationship = &node.relationships[position];
            visited = self.only_target(&this, relationship);
            // It has a member for each pair of a source and a target.
            if let Some(width) = self.width(id, stage) {
                let index = Expr::reference("index", &[], span);
                this.index = this.index.map(|_| arithmetic("a / b", &index, &width));
                visited = Some(Instance {
                    node: relationship.target,
                    index: Some(arithmetic("a % b", &index, &width)),
                });
                count =
                    Some(count.map_or(width.clone(), |count| arithmetic("a * b", &count, &width)));
            }
        }
        let with = self.stage_config(&this, at, visited.as_ref(), span);
        let mut resource = added("cloudify.node", with, span);
        resource.source_type = (stage.name == node.name).then(|| node.written.value.clone());
        resource.repeat = count.map(Repeat::Count);
        let host =
            self.host(visited.as_ref().unwrap_or(&this)).filter(|_| stage.place != Place::Manager);
        resource.on = Some(match host {
            Some(host) => self.resource(&host, span),
            None => self.manager(stage),
        });
        if at == 0 {
            resource.after = self.awaited(&this);
            if stages.iter().all(|it| it.name != node.name) {
                resource.after.push(self.resource(&this, span));
            }
        }
        resource
    }

    fn stage_config(
        &mut self,
        this: &Instance,
        at: usize,
        visited: Option<&Instance>,
        span: &Span,
    ) -> Expr {
        let (topology, plan) = (self.topology, self.plan);
        let stages = &plan.stages[this.node];
        let (stage, own) = (&stages[at], stages::own_place(topology, this.node));
        let mut relationships = Vec::new();
        for (position, relationship) in topology[this.node].relationships.iter().enumerate() {
            let all = &plan.stages[relationship.target];
            let visited = visited.filter(|_| stage.place == Place::Target(position)).cloned();
            let targets = match visited.or_else(|| self.only_target(this, relationship)) {
                Some(target) => Expr::list([self.described(&target, all)], span),
                None => {
                    self.each(relationship.target, span, |it, target| it.described(target, all))
                }
            };
            let entries =
                [("type_hierarchy", names(&relationship.hierarchy, span)), ("targets", targets)];
            relationships.push(Expr::map(entries, span));
        }
        let is_home = stages.iter().position(|it| it.place == own) == Some(at);
        let mut entries = vec![
            ("node", self.described(this, &stages[..at])),
            ("relationships", Expr::list(relationships, span)),
            ("home", Expr::literal(Value::Bool(is_home), span)),
        ];
        for step in STEPS {
            let tasks = stage.tasks.iter().filter(|task| task.step == step);
            let mut tasks: Vec<_> = tasks.map(|task| self.task(task, this)).collect();
            if matches!(step, "stop" | "delete") {
                tasks.reverse();
            }
            entries.extend((!tasks.is_empty()).then(|| (step, Expr::list(tasks, span))));
        }
        Expr::map(entries, span)
    }

    fn task(&mut self, task: &Task, this: &Instance) -> Expr {
        let (operation, span) = (task.operation, &task.operation.span);
        let target =
            task.relationship.map(|(at, _)| self.topology[this.node].relationships[at].target);
        let fixed = Scope { target, ..Scope::of(this) };
        let running =
            Scope { at_hand: target.into_iter().chain([this.node]).collect(), ..fixed.clone() };
        let mut entries = vec![("name", Expr::string(task.name, span))];
        entries.extend(operation.script().map(|path| ("script", self.value(path, &fixed))));
        if !operation.inputs.is_empty() {
            entries.push(("inputs", self.properties(&operation.inputs, &running, span)));
        }
        if let Some((at, of_target)) = task.relationship {
            entries.push(("relationship", Expr::literal(Value::Number(at.into()), span)));
            entries.push(("of_target", Expr::literal(Value::Bool(of_target), span)));
        }
        let retrying = operation.retrying.iter();
        entries.extend(retrying.map(|(key, it)| (*key, Expr::literal(it.clone().into(), span))));
        Expr::map(entries, span)
    }

    /// The machine that Mortise runs on, where `cfy local` too runs what has no host.
    fn manager(&mut self, stage: &Stage) -> Expr {
        for task in &stage.tasks {
            let warning = Diagnostic::warning(
                "runs-here",
                "this script runs on the machine that runs Mortise",
            );
            let help = "it has no host, or its `executor` is Cloudify's manager";
            self.report.0.push(warning.at(&task.operation.span).help(help));
        }
        let (name, span) = (&self.plan.manager, &stage.tasks[0].operation.span);
        let text = |text| Expr::string(text, span);
        let with = Expr::map([("address", text("localhost")), ("connection", text("local"))], span);
        self.insert(name, Resource { target: Some(text("local")), ..added("host", with, span) });
        reference(name, &[], span)
    }
}
