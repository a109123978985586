//! How many instances a node has, and which member of which resource each one is.
//!
//! Instances are numbered through all containers: with 3 in each of 2 hosts, 0 to 2 are in the first.

use mortise_model::expr::Expr;
use mortise_model::{Span, Value};

use super::functions::{Scope, Translator};
use super::stages::{Place, Stage};
use super::topology::{NodeId, Reach, Relationship};
use crate::foreign::resources::reference;

/// One instance of a node.
#[derive(Clone)]
pub(super) struct Instance {
    pub node: NodeId,
    /// None if the node has just the one.
    pub index: Option<Expr>,
}

impl Instance {
    /// Its member of the resource `name`, which has one for each instance.
    pub fn member(&self, name: &str, span: &Span) -> Expr {
        reference(name, &[], span).select(self.index.iter().cloned().collect(), span)
    }
}

pub(super) fn field(of: Expr, name: &str) -> Expr {
    let span = of.span.clone();
    of.select(vec![Expr::string(name, &span)], &span)
}

pub(super) fn arithmetic(code: &'static str, a: &Expr, b: &Expr) -> Expr {
    Expr::formula(code, &[("a", a), ("b", b)], &a.span).simplified()
}

impl Translator<'_> {
    /// The instance that a resource's own `index` means.
    pub fn current(&self, node: NodeId) -> Instance {
        let index = Expr::reference("index", &[], &self.topology[node].span);
        Instance { node, index: self.topology.is_repeated(node).then_some(index) }
    }

    pub fn first(&self, node: NodeId) -> Instance {
        let zero = Expr::literal(Value::Number(0.into()), &self.topology[node].span);
        Instance { node, index: self.topology.is_repeated(node).then_some(zero) }
    }

    pub fn id(&self, instance: &Instance) -> Expr {
        let node = &self.topology[instance.node];
        let index = instance.index.clone().unwrap_or(Expr::string("0", &node.span));
        Expr::template([Expr::string(format!("{}_", node.name), &node.span), index], &node.span)
            .simplified()
    }

    /// That of the resource which has the node's name.
    pub fn resource(&self, instance: &Instance, span: &Span) -> Expr {
        instance.member(&self.topology[instance.node].name, span)
    }

    /// In all of its containers together. None if it has just one.
    pub fn count(&mut self, node: NodeId) -> Option<Expr> {
        let topology = self.topology;
        let each = topology.containers(node).filter_map(|id| self.count_in_one(id));
        each.reduce(|a, b| arithmetic("a * b", &a, &b))
    }

    fn count_in_one(&mut self, node: NodeId) -> Option<Expr> {
        let written = self.topology[node].instances.as_ref()?;
        let count = self.value(written, &Scope::before_all(node));
        Some(Expr::formula("int(it)", &[("it", &count)], &written.span).simplified())
    }

    /// The instance of `container` that holds this one, or is it.
    pub fn within(&mut self, instance: &Instance, container: NodeId) -> Instance {
        let topology = self.topology;
        let index =
            instance.index.clone().filter(|_| topology.is_repeated(container)).map(|index| {
                let between = topology.containers(instance.node).take_while(|id| *id != container);
                between
                    .filter_map(|id| self.count_in_one(id))
                    .fold(index, |a, b| arithmetic("a / b", &a, &b))
            });
        Instance { node: container, index }
    }

    pub fn host(&mut self, instance: &Instance) -> Option<Instance> {
        let host = self.topology.host(instance.node)?;
        Some(self.within(instance, host))
    }

    /// The target of `source` in a relationship. None if it may have several.
    pub fn only_target(
        &mut self,
        source: &Instance,
        relationship: &Relationship,
    ) -> Option<Instance> {
        let target = relationship.target;
        match relationship.reach {
            Reach::Container if self.topology[source.node].container == Some(target) => {
                Some(self.within(source, target))
            }
            Reach::All if self.topology.is_repeated(target) => None,
            _ => Some(self.first(target)),
        }
    }

    /// A list with an item for each instance of the node.
    pub fn each(
        &mut self,
        node: NodeId,
        span: &Span,
        item: impl FnOnce(&mut Self, &Instance) -> Expr,
    ) -> Expr {
        let Some(count) = self.count(node) else {
            return Expr::list([item(self, &Instance { node, index: None })], span);
        };
        self.counted(&count, |this, index| item(this, &Instance { node, index: Some(index) }))
    }

    fn counted(&mut self, count: &Expr, item: impl FnOnce(&mut Self, Expr) -> Expr) -> Expr {
        // No node can have this name, and no loop around this one has it.
        self.loops += 1;
        let (variable, span) = (format!("\0{}", self.loops), &count.span);
        let body = item(self, Expr::reference(&variable, &[], span));
        Expr::for_each(Expr::formula("range(it)", &[("it", count)], span), &variable, &body, span)
    }

    /// How many members a stage has for each instance of its node, unless that is 1.
    pub fn width(&mut self, node: NodeId, stage: &Stage) -> Option<Expr> {
        let Place::Target(at) = stage.place else { return None };
        let relationship = &self.topology[node].relationships[at];
        self.count(relationship.target).filter(|_| relationship.reach == Reach::All)
    }

    /// A list of one output of each resource with which `stages` end, for this instance. A stage
    /// that visits several targets may find none, so the one before it counts too.
    pub fn outputs(
        &mut self,
        instance: &Instance,
        stages: &[Stage],
        output: &dyn Fn(Expr) -> Expr,
        span: &Span,
    ) -> Expr {
        let Some((last, earlier)) = stages.split_last() else { return Expr::list([], span) };
        let Some(width) = self.width(instance.node, last) else {
            return Expr::list([output(instance.member(&last.name, span))], span);
        };
        let members = self.counted(&width, |_, offset| {
            let first = instance.index.as_ref().map(|index| arithmetic("a * b", index, &width));
            let index = first.map_or(offset.clone(), |first| arithmetic("a + b", &first, &offset));
            output(reference(&last.name, &[], span).select(vec![index], span))
        });
        let lists = Expr::list([self.outputs(instance, earlier, output, span), members], span);
        Expr::formula("flatten(it)", &[("it", &lists)], span)
    }
}
