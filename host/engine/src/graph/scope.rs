//! What the names in an expression mean.

use std::cell::RefCell;
use std::sync::Arc;

use mortise_model::blueprint::{Blueprint, Kind, RESERVED_NAMES, Repeat, Resource};
use mortise_model::expr::{Key, Scope, select};
use mortise_model::{Diagnostic, Span, Value};
use serde_json::json;

use super::inputs::unknown_input;
use super::{Frame, Graph, Group, NodeId, Part, total_order};
use crate::Found;

/// Which member of its group a node is.
#[derive(Clone, Default)]
pub enum Each {
    #[default]
    Single,
    Index(usize),
    Entry(Box<(String, Value)>),
    Unknown,
}

pub fn unknown_reference(root: &str, blueprint: &Blueprint, span: &Span) -> Diagnostic {
    let found = Diagnostic::error("unknown-reference", format!("nothing is called `{root}`"));
    if blueprint.inputs.contains_key(root) {
        return found.help(format!("did you mean `inputs.{root}`?")).at(span);
    }
    if blueprint.inventory.as_ref().is_some_and(|groups| groups.field(root).is_some()) {
        return found.help(format!("did you mean `inventory.{root}`?")).at(span);
    }
    let names = blueprint.resources.keys().map(String::as_str);
    let found = found.suggest(root, names.chain(RESERVED_NAMES)).at(span);
    let is_on = |it: &Arc<Resource>| it.on.as_ref().is_some_and(|on| on.span == *span);
    match (&found.help, &blueprint.inventory) {
        (Some(help), None) if blueprint.resources.values().any(is_on) => {
            let help = format!("{help}\nif it is a group of hosts, give `--inventory FILE`");
            found.help(help)
        }
        _ => found,
    }
}

/// The names that need no resource. `input` gives the value of one that exists.
fn reserved(
    (graph, frame, each): (&Graph, &Frame, &Each),
    (root, path, span): (&str, &[Key], &Span),
    input: impl Fn(&str) -> Value,
) -> Option<Found<Value>> {
    let needs = |key: &str| {
        let message = format!("`{root}` has no meaning here");
        let help = format!("use it in a resource that has `{key}`");
        Some(Err(Diagnostic::error("unknown-reference", message).help(help).at(span).into()))
    };
    let value = match (root, path, each) {
        ("inputs", [Key::Name(name), rest @ ..], _) => {
            return Some(if frame.inputs.contains_key(name) {
                select(&input(name), rest, &format!("inputs.{name}"), span)
            } else {
                Err(unknown_input(name, &frame.blueprint, Some(span)).into())
            });
        }
        ("inputs", ..) => {
            Value::Map(frame.inputs.keys().map(|it| (it.clone(), input(it))).collect())
        }
        ("inventory", ..) if !std::ptr::eq(frame, &graph.frames[0]) => {
            let found = Diagnostic::error("unknown-reference", "a module cannot see the inventory");
            let help = "put the module `on` the hosts, and pass it what it needs as inputs";
            return Some(Err(found.help(help).at(span).into()));
        }
        ("inventory", ..) => {
            let inventory = frame.blueprint.inventory.as_ref().unwrap_or(&Value::Unknown);
            return Some(select(inventory, path, root, span));
        }
        ("deployment", ..) => return Some(graph.deployment.select(path, span)),
        ("index" | "each", _, Each::Unknown) => Value::Unknown,
        ("index", _, Each::Index(index)) => json!(index).into(),
        ("index", ..) => return needs("count"),
        ("each", _, Each::Entry(entry)) => {
            let (key, value) = (Value::String(entry.0.clone()), entry.1.clone());
            Value::Map([("key".to_owned(), key), ("value".to_owned(), value)].into())
        }
        ("each", ..) => return needs("for_each"),
        _ => return None,
    };
    Some(select(&value, path, root, span))
}

/// The scope of `count`, `for_each`, `when` and `target`, in which no resource exists yet.
pub struct Before<'a> {
    pub graph: &'a Graph,
    pub frame: &'a Frame,
    pub each: &'a Each,
    /// The first output that was asked for.
    pub waits_for: RefCell<Option<String>>,
}

impl Scope for Before<'_> {
    fn lookup(&self, root: &str, path: &[Key], span: &Span) -> Found<Value> {
        let input = |name: &str| {
            let slot = &self.frame.inputs[name];
            if let Some(output) = &slot.waits_for {
                self.waits_for.borrow_mut().get_or_insert_with(|| output.clone());
            }
            slot.value.clone()
        };
        let place = (self.graph, self.frame, self.each);
        reserved(place, (root, path, span), input).unwrap_or_else(|| {
            let root = Resource::named_by(root).unwrap_or(root);
            if !self.frame.blueprint.resources.contains_key(root) {
                return Err(unknown_reference(root, &self.frame.blueprint, span).into());
            }
            let group = self.frame.groups.get(root).filter(|_| path.is_empty());
            if !matches!(group, Some(Group::Open(_))) {
                self.waits_for.borrow_mut().get_or_insert_with(|| spelt(root, path));
            }
            Ok(group.map_or(Value::Unknown, outline))
        })
    }
}

/// Which members a group has is known before any of them is.
fn outline(group: &Group) -> Value {
    match group {
        Group::List(parts) => Value::List(parts.iter().flatten().map(|_| Value::Unknown).collect()),
        Group::Map(parts) => {
            let present = parts.iter().filter(|(_, part)| part.is_some());
            Value::Map(present.map(|(key, _)| (key.clone(), Value::Unknown)).collect())
        }
        Group::One(_) | Group::Open(_) => Value::Unknown,
    }
}

/// A blueprint's resources, each after the groups whose members its own expansion may count.
pub fn expansion_order(blueprint: &Blueprint) -> Vec<usize> {
    let needs = |resource: &Arc<Resource>| {
        let repeat = resource.repeat.iter().map(|(Repeat::Count(it) | Repeat::ForEach(it))| it);
        let inputs = matches!(resource.kind, Kind::Module(_)).then_some(&resource.with);
        let mut needs = Vec::new();
        for expr in repeat.chain(&resource.when).chain(inputs) {
            expr.references(&mut |root, path, _| {
                let group =
                    Resource::named_by(root).and_then(|it| blueprint.resources.get_full(it));
                let group = group.filter(|it| it.2.repeat.is_some());
                needs.extend(group.filter(|_| path.is_empty()).map(|it| it.0));
            });
        }
        needs
    };
    total_order(&blueprint.resources.values().map(needs).collect::<Vec<_>>())
}

fn spelt(root: &str, path: &[Key]) -> String {
    path.iter().fold(root.to_owned(), |text, key| match key {
        Key::Name(name) => format!("{text}.{name}"),
        Key::Index(index) => format!("{text}[{index}]"),
    })
}

/// The scope of one node, which notes the other nodes that it reads.
pub struct View<'a> {
    graph: &'a Graph,
    node: NodeId,
    values: &'a [Value],
    pub used: RefCell<Vec<NodeId>>,
}

impl<'a> View<'a> {
    pub fn new(graph: &'a Graph, node: NodeId, values: &'a [Value]) -> Self {
        Self { graph, node, values, used: RefCell::default() }
    }

    fn value(&self, id: NodeId) -> &Value {
        self.used.borrow_mut().push(id);
        &self.values[id.0]
    }

    fn group(&self, group: &Group, root: &str, path: &[Key], span: &Span) -> Found<Value> {
        let whole = |part: &Option<Part>| self.part(*part, root, &[], span);
        let refuse = |message: String, help: String| {
            Err(Diagnostic::error("unknown-reference", message).help(help).at(span).into())
        };
        let member = |part, rest| self.part(part, &spelt(root, &path[..1]), rest, span);
        match (group, path) {
            (Group::One(part), _) => self.part(*part, root, path, span),
            (Group::Open(part), []) => whole(part).map(|_| Value::Unknown),
            (Group::Open(part), [_, rest @ ..]) => self.part(*part, root, rest, span),
            (Group::List(parts), []) => {
                let present = parts.iter().filter(|part| part.is_some());
                present.map(whole).collect::<Found<_>>().map(Value::List)
            }
            (Group::List(parts), [Key::Index(index), rest @ ..]) => match parts.get(*index) {
                Some(part) => member(*part, rest),
                None => refuse(
                    format!("there is no `{root}[{index}]`: its `count` is {}", parts.len()),
                    "members are numbered from 0".into(),
                ),
            },
            (Group::List(_), [Key::Name(name), ..]) => refuse(
                format!("`{root}` has `count`, so it is a list"),
                format!(
                    "pick a member, as in `{root}[0].{name}`, or use `{root}.map(it, it.{name})`"
                ),
            ),
            (Group::Map(parts), []) => {
                let present = parts.iter().filter(|(_, part)| part.is_some());
                let entries = present.map(|(key, part)| Ok((key.clone(), whole(part)?)));
                entries.collect::<Found<_>>().map(Value::Map)
            }
            (Group::Map(parts), [key, rest @ ..]) => {
                let key = match key {
                    Key::Name(name) => name.clone(),
                    Key::Index(index) => index.to_string(),
                };
                let Some(part) = parts.get(&key) else {
                    let message = format!("the `for_each` of `{root}` has no key `{key}`");
                    let found = Diagnostic::error("unknown-reference", message).at(span);
                    return Err(found.suggest(&key, parts.keys().map(String::as_str)).into());
                };
                member(*part, rest)
            }
        }
    }

    fn part(&self, part: Option<Part>, what: &str, path: &[Key], span: &Span) -> Found<Value> {
        match (part, path) {
            (None, []) => Ok(Value::Null),
            (None, _) => {
                let message = format!("`{what}` does not exist, since its `when` is false");
                let help = "give this the same `when`, or choose with `CONDITION ? A : B`";
                Err(Diagnostic::error("absent-resource", message).help(help).at(span).into())
            }
            (Some(Part::Node(id)), _) => select(self.value(id), path, what, span),
            (Some(Part::Frame(frame)), _) => {
                let frame = &self.graph.frames[frame];
                if let [Key::Name(name), rest @ ..] = path
                    && let Some(id) = frame.outputs.get(name)
                {
                    return select(self.value(*id), rest, &format!("{what}.{name}"), span);
                }
                if path.is_empty() {
                    self.used.borrow_mut().extend(frame.nodes.clone().map(NodeId));
                }
                let outputs = frame.outputs.iter();
                let outputs = outputs.map(|(name, id)| (name.clone(), self.values[id.0].clone()));
                select(&Value::Map(outputs.collect()), path, what, span)
            }
        }
    }
}

impl Scope for View<'_> {
    fn lookup(&self, root: &str, path: &[Key], span: &Span) -> Found<Value> {
        let node = &self.graph[self.node];
        let frame = &self.graph.frames[node.frame];
        let input = |name: &str| {
            let slot = &frame.inputs[name];
            slot.node.map_or(&slot.value, |id| self.value(id)).clone()
        };
        reserved((self.graph, frame, &node.each), (root, path, span), input).unwrap_or_else(|| {
            let root = Resource::named_by(root).unwrap_or(root);
            match frame.groups.get(root) {
                Some(group) => self.group(group, root, path, span),
                None => Err(unknown_reference(root, &frame.blueprint, span).into()),
            }
        })
    }
}
