//! From declarations to nodes: `count`, `for_each`, `when` and modules.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use indexmap::IndexMap;
use mortise_model::blueprint::{Blueprint, Kind, Repeat, Resource};
use mortise_model::expr::{Expr, ExprKind};
use mortise_model::target::Target;
use mortise_model::{Address, Diagnostic, Value};

use super::inputs::unknown_input;
use super::scope::{Before, Each, expansion_order};
use super::{
    Allowance, Facts, Frame, Graph, Group, InputRule, Member, Node, NodeId, Part, Role, Rollout,
    Slot, Variable,
};
use crate::context::{Binding, Context};

/// What a module hands down to the resources in it.
#[derive(Clone)]
struct Heritage {
    prefix: String,
    former_prefixes: Vec<String>,
    target: Option<Arc<Target>>,
    protect: bool,
    retain: bool,
    phase: Option<String>,
    certain: bool,
}

struct Expansion<'a> {
    cx: &'a Context,
    graph: Graph,
    errors: &'a mut Vec<Diagnostic>,
    /// How many more members the limit allows. None once it has been passed.
    room: Option<usize>,
    /// The members that have yet to be given their types.
    unbound: Vec<(NodeId, Arc<Target>)>,
}

/// Builds as much of the graph as can be built, and adds every mistake to `errors`.
pub async fn expand(
    cx: &Context,
    blueprint: Arc<Blueprint>,
    inputs: IndexMap<String, Value>,
    target: Option<Arc<Target>>,
    errors: &mut Vec<Diagnostic>,
) -> Graph {
    let deployment = Facts::gather(cx, &blueprint, target.as_deref()).await;
    let graph = Graph { deployment, ..Graph::default() };
    let room = Some(cx.engine.limits.resources);
    let mut expansion = Expansion { cx, graph, errors, room, unbound: Vec::new() };
    let slot = |(name, value)| (name, Slot { value, node: None, waits_for: None });
    let frame = expansion.frame(blueprint, inputs.into_iter().map(slot).collect());
    let heritage = Heritage {
        prefix: String::new(),
        former_prefixes: Vec::new(),
        target,
        protect: false,
        retain: false,
        phase: None,
        certain: true,
    };
    expansion.fill(frame, &heritage);
    if expansion.room.is_none() {
        return Graph::default();
    }
    expansion.bind().await;
    let mut graph = expansion.graph;
    graph.link(errors);
    graph
}

impl Expansion<'_> {
    fn frame(&mut self, blueprint: Arc<Blueprint>, inputs: IndexMap<String, Slot>) -> usize {
        let (groups, outputs, nodes, after) = Default::default();
        self.graph.frames.push(Frame {
            blueprint,
            inputs,
            groups,
            outputs,
            nodes,
            on: None,
            after,
        });
        self.graph.frames.len() - 1
    }

    fn fill(&mut self, frame: usize, heritage: &Heritage) {
        let blueprint = self.graph.frames[frame].blueprint.clone();
        let first = self.graph.nodes.len();
        for (number, rule) in blueprint.rules.iter().enumerate() {
            // One that reads a resource's output, through a module's input, is settled later.
            if self.early(frame, &Each::Single, rule).1.is_some() {
                let variable = Variable { expr: rule.clone(), rule: None, secret: false };
                let address = format!("{}rules[{number}]", heritage.prefix);
                self.variable(address, frame, &Each::Single, variable);
            }
        }
        let ordered = expansion_order(&blueprint).into_iter();
        for (name, resource) in ordered.filter_map(|at| blueprint.resources.get_index(at)) {
            let group = self.group(frame, name, resource, heritage);
            self.graph.frames[frame].groups.insert(name.clone(), group);
        }
        for (name, output) in &blueprint.outputs {
            let variable =
                Variable { expr: output.value.clone(), rule: None, secret: output.secret };
            let address = format!("{}outputs.{name}", heritage.prefix);
            let id = self.variable(address, frame, &Each::Single, variable);
            self.graph.frames[frame].outputs.insert(name.clone(), id);
        }
        self.graph.frames[frame].nodes = first..self.graph.nodes.len();
    }

    fn group(
        &mut self,
        frame: usize,
        name: &str,
        resource: &Arc<Resource>,
        up: &Heritage,
    ) -> Group {
        let repeats = resource.repeat.as_ref().map(|repeat| self.repeats(frame, repeat));
        let (first, mut spans) = (self.graph.nodes.len(), Vec::new());
        let mut part = |each: Each| {
            let first = self.graph.nodes.len();
            let part = self.part(frame, name, resource, each, up);
            spans.push(first..self.graph.nodes.len());
            part
        };
        let group = match repeats {
            None => Group::One(part(Each::Single)),
            Some(Repeats::Unknown) => Group::Open(part(Each::Unknown)),
            Some(Repeats::Count(count)) => {
                Group::List((0..count).map(Each::Index).map(part).collect())
            }
            Some(Repeats::Keys(entries)) => {
                let keyed =
                    |entry: (String, Value)| (entry.0.clone(), part(Each::Entry(entry.into())));
                Group::Map(entries.into_iter().map(keyed).collect())
            }
        };
        if let Some(tolerance) = resource.tolerate {
            let members = first..self.graph.nodes.len();
            self.graph
                .allowances
                .push(Allowance { failures: tolerance.of(members.len()), members });
        }
        if let Some(batch) = resource.batch {
            self.graph.rollouts.push(Rollout { batch, members: spans });
        }
        group
    }

    fn repeats(&mut self, frame: usize, repeat: &Repeat) -> Repeats {
        let (key, expr, wanted) = match repeat {
            Repeat::Count(expr) => ("count", expr, "a whole number, 0 or more"),
            Repeat::ForEach(expr) => ("for_each", expr, "a map, or a list of different strings"),
        };
        let Some(value) = self.settled(frame, &Each::Single, key, expr) else {
            return Repeats::Unknown;
        };
        match Repeats::read(repeat, &value) {
            Some(Repeats::Count(count)) if !self.has_room(count, expr) => Repeats::Unknown,
            Some(repeats) => repeats,
            None => {
                self.wrong(key, wanted, &value, expr);
                Repeats::Unknown
            }
        }
    }

    fn has_room(&mut self, members: usize, at: &Expr) -> bool {
        if self.room.is_some_and(|room| room < members) {
            self.room = None;
            let limit = self.cx.engine.limits.resources;
            let message = format!("the blueprint expands to more than {limit} resources");
            let help = "split it, or raise `resources` under `[limits]` in config.toml";
            self.errors.push(Diagnostic::error("limit-exceeded", message).help(help).at(&at.span));
        }
        self.room.is_some()
    }

    fn wrong(&mut self, key: &str, wanted: &str, value: &Value, expr: &Expr) {
        let message = format!("`{key}` must be {wanted}, and is {value:?}");
        let found = Diagnostic::error("wrong-type", message).help(format!("give it {wanted}"));
        self.errors.push(found.at(&expr.span));
    }

    /// Evaluates with nothing made yet, and gives the first output that it would have needed.
    fn early(&mut self, frame: usize, each: &Each, expr: &Expr) -> (Value, Option<String>) {
        let (graph, frame) = (&self.graph, &self.graph.frames[frame]);
        let scope = Before { graph, frame, each, waits_for: Default::default() };
        let value = expr.evaluate(&scope, self.errors);
        let waits_for = scope.waits_for.take().filter(|_| value.has_unknown());
        (value, waits_for)
    }

    /// The value of a key that decides which resources there are. None if it is not known.
    fn settled(&mut self, frame: usize, each: &Each, key: &str, expr: &Expr) -> Option<Value> {
        let (value, waits_for) = self.early(frame, each, expr);
        let found = match waits_for {
            Some(output) => Diagnostic::error(
                "unknown-until-apply",
                format!("`{key}` depends on `{output}`, which is not known until apply"),
            )
            .help("the plan must list every resource, so compute it from inputs alone"),
            None if value.has_unknown() => return None,
            None if shows_secret(&value) => {
                Diagnostic::error("secret-exposed", format!("`{key}` is made from a secret"))
                    .help("it shows in plans and addresses, so use a value that is not secret")
            }
            None => return Some(value),
        };
        self.errors.push(found.at(&expr.span));
        None
    }

    fn part(
        &mut self,
        frame: usize,
        name: &str,
        resource: &Arc<Resource>,
        each: Each,
        up: &Heritage,
    ) -> Option<Part> {
        if !self.has_room(1, &resource.with) {
            return None;
        }
        self.room = self.room.map(|room| room - 1);
        let mut certain = up.certain && !matches!(each, Each::Unknown);
        if let Some(when) = &resource.when {
            match self.settled(frame, &each, "when", when) {
                Some(Value::Bool(false)) => return None,
                Some(Value::Bool(true)) => {}
                None => certain = false,
                Some(other) => self.wrong("when", "true or false", &other, when),
            }
        }
        let address = format!("{}{name}{}", up.prefix, suffix(&each));
        let former = former_addresses(name, resource, &each, up);
        let heritage = Heritage {
            prefix: format!("{address}."),
            former_prefixes: former.iter().map(|address| format!("{address}.")).collect(),
            target: self.target(frame, &each, resource, up),
            protect: up.protect || resource.protect,
            retain: up.retain || resource.retain,
            phase: resource.phase.clone().or_else(|| up.phase.clone()),
            certain,
        };
        if let Kind::Module(blueprint) = &resource.kind {
            return Some(Part::Frame(self.module(frame, resource, blueprint, &each, &heritage)));
        }
        let member = Member {
            declared: self.timed(frame, &each, resource),
            binding: None,
            machine: None,
            depends_on: Vec::new(),
            late: Vec::new(),
            late_on: Vec::new(),
            former: former.into_iter().map(Address::new).collect(),
            protect: heritage.protect,
            retain: heritage.retain,
            phase: heritage.phase,
            files: Default::default(),
            validated: false,
            conditional: Vec::new(),
            certain,
        };
        let id = self.node(address, frame, &each, Role::Resource(Box::new(member)));
        self.graph.by_address.insert(self.graph[id].address.clone(), id);
        self.unbound.extend(heritage.target.map(|target| (id, target)));
        Some(Part::Node(id))
    }

    /// The resource, with its `timeout` computed.
    fn timed(&mut self, frame: usize, each: &Each, resource: &Arc<Resource>) -> Arc<Resource> {
        const YEAR: u64 = 366 * 24 * 60 * 60;
        let Some(expr) = &resource.timeout_seconds else { return resource.clone() };
        let Some(value) = self.settled(frame, each, "timeout", expr) else {
            return resource.clone();
        };
        let seconds = value.reveal().as_u64().filter(|it| (1..=YEAR).contains(it));
        if seconds.is_none() {
            self.wrong("timeout", "a whole number of seconds, up to a year", &value, expr);
        }
        Arc::new(Resource {
            timeout: seconds.map(Duration::from_secs),
            ..Resource::clone(resource)
        })
    }

    fn target(
        &mut self,
        frame: usize,
        each: &Each,
        resource: &Resource,
        up: &Heritage,
    ) -> Option<Arc<Target>> {
        let Some(expr) = &resource.target else { return up.target.clone() };
        match self.settled(frame, each, "target", expr) {
            None | Some(Value::Null) => return up.target.clone(),
            Some(Value::String(name)) => match self.cx.target(&name) {
                Ok(target) => return Some(target),
                Err(found) => self.errors.push(found.at(&expr.span)),
            },
            Some(other) => self.wrong("target", "a target's name", &other, expr),
        }
        None
    }

    fn module(
        &mut self,
        parent: usize,
        resource: &Resource,
        blueprint: &Arc<Blueprint>,
        each: &Each,
        heritage: &Heritage,
    ) -> usize {
        let inputs = self.module_inputs(parent, resource, blueprint, each, &heritage.prefix);
        let frame = self.frame(blueprint.clone(), inputs);
        let (mut on, mut after) = {
            let parent = &self.graph.frames[parent];
            (parent.on, parent.after.clone())
        };
        let mut hold = |key: &str, expr: &Expr| {
            let variable = Variable { expr: expr.clone(), rule: None, secret: false };
            self.variable(format!("{}{key}", heritage.prefix), parent, each, variable)
        };
        on = resource.on.as_ref().map(|expr| hold("on", expr)).or(on);
        after.extend(resource.after.iter().map(|expr| hold("after", expr)));
        (self.graph.frames[frame].on, self.graph.frames[frame].after) = (on, after);
        self.fill(frame, heritage);
        frame
    }

    fn module_inputs(
        &mut self,
        parent: usize,
        resource: &Resource,
        blueprint: &Blueprint,
        each: &Each,
        prefix: &str,
    ) -> IndexMap<String, Slot> {
        let none = IndexMap::new();
        let given = match &resource.with.kind {
            ExprKind::Map(entries) => entries,
            _ => {
                let found =
                    Diagnostic::error("wrong-type", "a module's `with` must be written as a map");
                self.errors.push(found.help("list each input by name").at(&resource.with.span));
                &none
            }
        };
        for (name, entry) in given.iter().filter(|(it, _)| !blueprint.inputs.contains_key(*it)) {
            self.errors.push(unknown_input(name, blueprint, Some(&entry.key_span)));
        }
        let mut slots = IndexMap::new();
        for (name, input) in &blueprint.inputs {
            let rule = Arc::new(InputRule::new(name, input, self.errors));
            let mut slot = Slot { value: rule.absent(), node: None, waits_for: None };
            if let Some(entry) = given.get(name) {
                let (value, waits_for) = self.early(parent, each, &entry.value);
                let value = rule.admit(value, Some(&entry.value.span), self.errors);
                let variable =
                    Variable { expr: entry.value.clone(), rule: Some(rule), secret: false };
                let node = self.variable(format!("{prefix}inputs.{name}"), parent, each, variable);
                slot = Slot { value, node: Some(node), waits_for };
            } else if input.default.is_none() {
                let message = format!("the module's input `{name}` has no value");
                let found = Diagnostic::error("missing-input", message);
                self.errors.push(found.help(format!("add `{name}` to `with`")).at(&resource.span));
            }
            self.cx.secrets.learn(&slot.value);
            slots.insert(name.clone(), slot);
        }
        slots
    }

    fn variable(&mut self, address: String, frame: usize, each: &Each, it: Variable) -> NodeId {
        self.node(address, frame, each, Role::Variable(Box::new(it)))
    }

    fn node(&mut self, address: String, frame: usize, each: &Each, role: Role) -> NodeId {
        let (address, each) = (Address::new(address), each.clone());
        self.graph.nodes.push(Node { address, frame, each, role, needs: Vec::new() });
        NodeId(self.graph.nodes.len() - 1)
    }

    async fn bind(&mut self) {
        let mut resolved = HashMap::new();
        for (id, target) in std::mem::take(&mut self.unbound) {
            let Some(member) = self.graph.member_mut(id) else { continue };
            let Kind::Type(written) = &member.declared.kind else { continue };
            let key = (written.value.clone(), target.name.clone());
            if !resolved.contains_key(&key) {
                let found = self.cx.catalogue.resolve(&key.0, member.declared.near_type, &target);
                resolved.insert(key.clone(), found.await);
            }
            match resolved[&key].clone() {
                Ok(kind) => member.binding = Some(Binding { kind, target }),
                Err(found) => self.errors.push(found.at(&written.span)),
            }
        }
    }
}

enum Repeats {
    Count(usize),
    Keys(IndexMap<String, Value>),
    Unknown,
}

impl Repeats {
    fn read(repeat: &Repeat, value: &Value) -> Option<Self> {
        match (repeat, value) {
            (Repeat::Count(_), Value::Number(count)) => {
                count.as_u64()?.try_into().ok().map(Self::Count)
            }
            (Repeat::ForEach(_), Value::Map(entries)) => Some(Self::Keys(entries.clone())),
            (Repeat::ForEach(_), Value::List(items)) => {
                let keyed = |item: &Value| match item {
                    Value::String(text) => Some((text.clone(), item.clone())),
                    Value::Number(number) => Some((number.to_string(), item.clone())),
                    _ => None,
                };
                let entries: IndexMap<_, _> = items.iter().map(keyed).collect::<Option<_>>()?;
                (entries.len() == items.len()).then_some(Self::Keys(entries))
            }
            _ => None,
        }
    }
}

/// A map's values may be secret, since only its keys become addresses.
fn shows_secret(value: &Value) -> bool {
    !matches!(value, Value::Map(_)) && value.has_secret()
}

fn suffix(each: &Each) -> String {
    match each {
        Each::Single | Each::Unknown => String::new(),
        Each::Index(index) => format!("[{index}]"),
        Each::Entry(entry) => format!("[{}]", serde_json::Value::from(entry.0.as_str())),
    }
}

/// Adding or removing `count` is a rename too, between `web` and `web[0]`.
fn former_addresses(name: &str, resource: &Resource, each: &Each, up: &Heritage) -> Vec<String> {
    let own = suffix(each);
    let twin = match each {
        Each::Single => Some("[0]"),
        Each::Index(0) => Some(""),
        _ => None,
    };
    let mut addresses = Vec::new();
    for prefix in [&up.prefix].into_iter().chain(&up.former_prefixes) {
        for name in [name].into_iter().chain(resource.was.iter().map(|was| was.value.as_str())) {
            let suffixes = [own.as_str()].into_iter().chain(twin);
            addresses.extend(suffixes.map(|suffix| format!("{prefix}{name}{suffix}")));
        }
    }
    addresses.split_off(1)
}
