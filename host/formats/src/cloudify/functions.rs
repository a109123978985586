//! Turns values, and the intrinsic functions in them, into expressions.

use mortise_model::blueprint::Blueprint;
use mortise_model::expr::{self, Expr};
use mortise_model::{Diagnostic, Limits, Span, Value};

use super::inputs;
use super::instances::Instance;
use super::stages::Plan;
use super::topology::{NodeId, Topology};
use super::types::Properties;
use crate::document::{Content, Entry, Node, past_limit, yaml11};
use crate::fields::Report;
use crate::foreign::{scalars, unsupported};

const FUNCTIONS: [&str; 5] = ["get_input", "get_property", "get_attribute", "get_secret", "concat"];
/// Those of later releases, which must not be taken for data.
const LATER: &str = "get_attributes_list get_attributes_dict get_capability get_consumers \
    get_environment_capability get_group_capability get_label get_sys merge string_find \
    string_lower string_replace string_split string_upper";

/// The function that this node is a call of, with its arguments.
pub(super) fn call(node: &Node) -> Option<&Entry> {
    let [only] = node.entries()? else { return None };
    FUNCTIONS.into_iter().chain(LATER.split_whitespace()).any(|it| *it == *only.key).then_some(only)
}

/// Where a value stands. The default is an output's place.
#[derive(Clone, Default)]
pub(super) struct Scope {
    /// `SELF`, or `SOURCE` if there is a `target`.
    pub this: Option<Instance>,
    pub target: Option<NodeId>,
    /// The nodes whose attributes the machine reads for itself, when a script runs.
    pub at_hand: Vec<NodeId>,
}

impl Scope {
    pub fn of(this: &Instance) -> Self {
        Self { this: Some(this.clone()), ..Self::default() }
    }

    pub fn before_all(node: NodeId) -> Self {
        Self::of(&Instance { node, index: None })
    }
}

pub(super) struct Translator<'a> {
    pub topology: &'a Topology,
    pub plan: &'a Plan<'a>,
    pub blueprint: &'a mut Blueprint,
    pub report: &'a mut Report,
    /// How many loops have been made, which gives each a variable of its own.
    pub loops: usize,
    /// How many calls have been left to the machine.
    deferred: usize,
    /// The calls in hand, outermost first.
    trail: Vec<Span>,
    nesting: usize,
    /// How many more values may be made. Properties that read others can double at each step.
    room: usize,
}

impl<'a> Translator<'a> {
    pub fn new(
        topology: &'a Topology,
        plan: &'a Plan<'a>,
        blueprint: &'a mut Blueprint,
        limits: &Limits,
        report: &'a mut Report,
    ) -> Self {
        let (nesting, room) = (limits.nesting, limits.alias_nodes);
        Self {
            topology,
            plan,
            blueprint,
            report,
            loops: 0,
            deferred: 0,
            trail: Vec::new(),
            nesting,
            room,
        }
    }

    pub fn value(&mut self, node: &Node, scope: &Scope) -> Expr {
        let span = &node.span;
        if self.room == 1 {
            let what = "the properties are too large, once those that read others are written out";
            self.report.0.push(past_limit(what, "repeat less", "alias_nodes").at(span));
        }
        self.room = self.room.saturating_sub(1);
        match (&node.content, call(node)) {
            _ if self.room == 0 => Expr::unknown(span),
            (_, Some(call)) => self.call(call, scope).unwrap_or(Expr::unknown(span)),
            (Content::Scalar(it), _) => {
                Expr::literal(scalars::scalar(it, node, self.report).into(), span)
            }
            (Content::List(items), _) => {
                Expr::list(items.iter().map(|it| self.value(it, scope)), span)
            }
            (Content::Map(entries), _) => self.entries(entries.iter(), scope, span),
        }
    }

    pub fn properties(&mut self, properties: &Properties, scope: &Scope, span: &Span) -> Expr {
        self.entries(properties.values(), scope, span)
    }

    pub fn entries<'e>(
        &mut self,
        entries: impl Iterator<Item = &'e Entry>,
        scope: &Scope,
        span: &Span,
    ) -> Expr {
        let entry = |it: &Entry| {
            let value = self.value(&it.value, scope);
            (yaml11::key(it), expr::Entry { key_span: it.key_span.clone(), value })
        };
        Expr::from_entries(entries.map(entry).collect(), span)
    }

    fn call(&mut self, call: &Entry, scope: &Scope) -> Option<Expr> {
        let Entry { key, key_span, value: argument } = call;
        if self.trail.len() > self.nesting {
            let message = "these functions read each other in a circle, or too many in a row";
            self.report.error("cycle", message, &self.trail[0], "write one of the values out");
            self.room = 0;
            return None;
        }
        self.trail.push(key_span.clone());
        let result = match &**key {
            "get_input" => self.input(argument, scope),
            "get_secret" => self.secret(argument),
            "concat" => self.concat(argument, scope),
            "get_property" => self
                .path(key, argument, scope)
                .and_then(|(node, path)| self.get_property(node, path, scope)),
            "get_attribute" => self
                .path(key, argument, scope)
                .and_then(|(node, path)| self.get_attribute(node, path, scope, &argument.span)),
            _ => {
                let help = format!("use `{}`", FUNCTIONS.join("`, `"));
                self.report.0.push(unsupported(&format!("`{key}`"), key_span, help));
                None
            }
        };
        self.trail.pop();
        result
    }

    fn input(&mut self, argument: &Node, scope: &Scope) -> Option<Expr> {
        let (name, path) = argument.items().and_then(<[_]>::split_first).unwrap_or((argument, &[]));
        let input = Expr::reference("inputs", &[self.report.prose("get_input", name)?], &name.span);
        Some(input.select(self.keys(path, scope), &name.span))
    }

    fn secret(&mut self, argument: &Node) -> Option<Expr> {
        let mut name = self.report.prose("get_secret", argument)?.to_owned();
        while self.blueprint.inputs.get(&name).is_some_and(|it| !it.secret) {
            name += "_secret";
        }
        self.blueprint.inputs.entry(name.clone()).or_insert_with(|| inputs::secret(&argument.span));
        Some(Expr::reference("inputs", &[&name], &argument.span))
    }

    fn concat(&mut self, argument: &Node, scope: &Scope) -> Option<Expr> {
        let (span, before) = (&argument.span, self.deferred);
        let help = "write `concat: [a, b]`";
        let items = argument
            .items()
            .or_else(|| self.report.mismatch("concat", argument, "a list", help))?;
        let parts: Vec<_> = items.iter().map(|it| self.value(it, scope)).collect();
        if self.deferred > before {
            return Some(Expr::map([("concat", Expr::list(parts, span))], span));
        }
        let text =
            |part: Expr| Expr::formula("pythonText(it)", &[("it", &part)], &part.span).simplified();
        Some(Expr::template(parts.into_iter().map(text), span).simplified())
    }

    /// The node that a function's arguments start with, and the rest of them.
    fn path<'n>(
        &mut self,
        function: &str,
        argument: &'n Node,
        scope: &Scope,
    ) -> Option<(NodeId, &'n [Node])> {
        let Some([first, path @ ..]) = argument.items().filter(|items| items.len() > 1) else {
            let (message, help) =
                (format!("`{function}` takes a node and a name"), "write `[SELF, port]`");
            self.report.error("bad-argument", message, &argument.span, help);
            return None;
        };
        let (name, this) =
            (self.report.prose(function, first)?, scope.this.as_ref().map(|it| it.node));
        let (node, help) = match name {
            "SELF" => {
                (this.filter(|_| scope.target.is_none()), "in a node's properties and operations")
            }
            "SOURCE" => (this.filter(|_| scope.target.is_some()), "in a relationship's operations"),
            "TARGET" => (scope.target, "in a relationship's operations"),
            _ => (self.topology.nodes.get_index_of(name), ""),
        };
        if node.is_none() {
            let error =
                Diagnostic::error("unknown-reference", format!("there is no node `{name}` here"))
                    .at(&first.span);
            self.report.0.push(match help {
                "" => error.suggest(name, self.topology.nodes.keys().map(String::as_str)),
                _ => error.help(format!("name the node: `{name}` has a meaning only {help}")),
            });
        }
        Some((node?, path))
    }

    fn get_property(&mut self, node: NodeId, path: &[Node], scope: &Scope) -> Option<Expr> {
        let template = &self.topology[node];
        let name = self.report.prose("get_property", &path[0])?;
        let (mut found, mut taken) = (template.property(name), 1);
        // Only the part that is asked for is read, since another may read this very value.
        while let (Some(whole), Some(key)) = (found, path.get(taken).and_then(Node::text))
            && call(whole).is_none()
        {
            found = whole.get(key).or_else(|| whole.items()?.get(key.parse::<usize>().ok()?));
            taken += 1;
        }
        let at = &path[taken - 1];
        let Some(found) = found else {
            let key = at.text().unwrap_or_default();
            let error = Diagnostic::error(
                "unknown-reference",
                format!("`{}` has no property `{key}` here", template.name),
            )
            .at(&at.span);
            self.report.0.push(match taken {
                1 => error.suggest(key, template.properties.keys().map(String::as_str)),
                _ => error.help("end the path before it, or add it to the property"),
            });
            return None;
        };
        let value = self.property_value(node, found, scope);
        Some(value.select(self.keys(&path[taken..], scope), &at.span))
    }

    /// A property of `node`, in which `SELF` is that node.
    pub fn property_value(&mut self, node: NodeId, value: &Node, scope: &Scope) -> Expr {
        let this =
            scope.this.clone().filter(|it| it.node == node).unwrap_or_else(|| self.first(node));
        self.value(value, &Scope { at_hand: scope.at_hand.clone(), ..Scope::of(&this) })
    }

    fn get_attribute(
        &mut self,
        node: NodeId,
        path: &[Node],
        scope: &Scope,
        span: &Span,
    ) -> Option<Expr> {
        let name = self.report.prose("get_attribute", &path[0])?;
        let keys = self.keys(path, scope);
        if scope.at_hand.contains(&node) {
            self.deferred += 1;
            let arguments = [Expr::string(&self.topology[node].name, span)].into_iter().chain(keys);
            return Some(Expr::map([("get_attribute", Expr::list(arguments, span))], span));
        }
        let value = self.attribute(node, name, scope, span)?;
        let rest = Expr::list(keys.into_iter().skip(1), span);
        let holes = [("it", &value), ("path", &rest)];
        Some(if path.len() == 1 {
            value.clone()
        } else {
            Expr::formula("dig(it, path, null)", &holes, span)
        })
    }

    fn keys(&mut self, path: &[Node], scope: &Scope) -> Vec<Expr> {
        path.iter().map(|key| self.value(key, scope)).collect()
    }
}

pub(super) fn null(span: &Span) -> Expr {
    Expr::literal(Value::Null, span)
}
