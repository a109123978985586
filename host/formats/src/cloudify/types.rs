//! Inheritance among types, and a template's properties fitted to what its type declares.

use indexmap::IndexMap;
use mortise_model::{Diagnostic, Limits, Span, Spanned};

use super::functions::call;
use super::imports::Definitions;
use crate::document::{Content, Entry, Node, past_limit, yaml11};
use crate::fields::{Report, Shape};
use crate::foreign::scalars;

const SHAPES: [(&str, &Shape); 3] = [
    (
        "node_types",
        &Shape::new("a node type", &["derived_from", "properties", "interfaces", "description"]),
    ),
    (
        "data_types",
        &Shape::new("a data type", &["derived_from", "properties", "version", "description"]),
    ),
    (
        "relationships",
        &Shape::new(
            "a relationship type",
            &[
                "derived_from",
                "properties",
                "source_interfaces",
                "target_interfaces",
                "description",
            ],
        ),
    ),
];
const PROPERTY: Shape = Shape::new("a property", &["type", "default", "description", "required"]);
const PRIMITIVES: [&str; 8] =
    ["string", "integer", "float", "boolean", "list", "dict", "regex", "textarea"];

pub(super) type Properties = IndexMap<String, Entry>;

/// A type and its ancestors, the furthest first.
#[derive(Default)]
pub(super) struct Lineage<'a> {
    pub names: Vec<String>,
    pub definitions: Vec<&'a Node>,
    /// The furthest, if nothing defines it.
    pub undefined: Option<Spanned<String>>,
}

impl Lineage<'_> {
    pub fn has(&self, name: &str) -> bool {
        self.names.iter().any(|it| it == name)
    }

    /// Each type's entries under `key`, in the same order.
    pub fn declared<'a>(&'a self, key: &'a str) -> impl Iterator<Item = &'a Node> {
        self.definitions.iter().filter_map(move |it| it.get(key))
    }
}

pub(super) struct Types<'a, 'r> {
    pub definitions: &'a Definitions,
    pub report: &'r mut Report,
    nesting: usize,
    /// How many more properties may be filled in. Defaults of data types can double at each level.
    room: usize,
}

impl<'a, 'r> Types<'a, 'r> {
    /// Checks the keys of every type, whether or not it is used.
    pub fn new(definitions: &'a Definitions, limits: &Limits, report: &'r mut Report) -> Self {
        for (section, shape) in SHAPES {
            for entry in definitions.section(section) {
                report.fields(&entry.key, &entry.value, shape);
            }
        }
        Self { definitions, report, nesting: limits.nesting, room: limits.alias_nodes }
    }

    pub fn lineage(&mut self, section: &str, written: &Node) -> Lineage<'a> {
        let (mut lineage, mut next) = (Lineage::default(), Some(written));
        while let Some(node) = next.take() {
            let Some(name) = self.report.prose("type", node) else { break };
            if lineage.has(name) || lineage.names.len() > self.nesting {
                let message = format!("`{name}` is derived from itself, or from too many types");
                self.report.error("cycle", message, &node.span, "derive it from another type");
                break;
            }
            lineage.names.insert(0, name.to_owned());
            match self.definitions.get(section, name) {
                Some(definition) => {
                    lineage.definitions.insert(0, definition);
                    next = definition.get("derived_from");
                }
                None => {
                    lineage.undefined =
                        Some(Spanned { value: name.into(), span: node.span.clone() })
                }
            }
        }
        lineage
    }

    /// `given` over the defaults. What is missing is reported `at`.
    pub fn properties(&mut self, lineage: &Lineage, given: Option<&Node>, at: &Span) -> Properties {
        let layers = given.into_iter().collect::<Vec<_>>();
        self.fitted(lineage, &layers, at, 0)
    }

    /// The inputs of an operation, which unlike properties need not all be declared.
    pub fn inputs(&mut self, schema: Option<&Node>, given: Option<&Node>) -> Properties {
        let given = given.map_or(&[][..], |it| self.report.entries("inputs", it));
        let mut inputs = Properties::new();
        for entry in schema.map_or(&[][..], |it| self.report.entries("inputs", it)) {
            let fields = self.report.fields(&entry.key, &entry.value, &PROPERTY);
            if let Some(default) = fields.get("default") {
                inputs.insert(
                    entry.key.to_string(),
                    Entry { value: default.clone(), ..entry.clone() },
                );
            } else if fields.lacks(&["default"])
                && self.is_required(&entry.value)
                && !given.iter().any(|it| it.key == entry.key)
            {
                let message = format!("the operation's input `{}` has no value", entry.key);
                let help = "give it a `default`, or a value in the node template's `interfaces`";
                self.report.error("missing-property", message, &entry.key_span, help);
            }
        }
        inputs.extend(given.iter().map(|it| (it.key.to_string(), it.clone())));
        inputs
    }

    /// Later `layers` override earlier ones, except that values of a data type are merged.
    fn fitted(
        &mut self,
        lineage: &Lineage,
        layers: &[&Node],
        at: &Span,
        depth: usize,
    ) -> Properties {
        let mut schema: IndexMap<&str, (&Node, Vec<Entry>)> = IndexMap::new();
        for entry in lineage
            .declared("properties")
            .flat_map(|it| self.report.entries("properties", it))
            .collect::<Vec<_>>()
        {
            let default = self.report.fields(&entry.key, &entry.value, &PROPERTY).get("default");
            let (declared, values) = schema.entry(&entry.key).or_insert((&entry.value, Vec::new()));
            let [old, new] =
                [*declared, &entry.value].map(|it| it.get("type").and_then(Node::text));
            if old != new || new.is_none_or(|it| PRIMITIVES.contains(&it)) {
                values.clear();
            }
            *declared = &entry.value;
            values.extend(default.map(|it| Entry { value: it.clone(), ..entry.clone() }));
        }
        let name = lineage.names.last().map_or("", String::as_str);
        let mut properties = Properties::new();
        for entry in
            layers.iter().flat_map(|it| self.report.entries("properties", it)).collect::<Vec<_>>()
        {
            match schema.get_mut(&*entry.key) {
                Some((_, values)) => values.push(entry.clone()),
                None if lineage.undefined.is_some() => {
                    drop(properties.insert(entry.key.to_string(), entry.clone()))
                }
                None => {
                    let message = format!("`{name}` has no property `{}`", entry.key);
                    let error = Diagnostic::error("unknown-property", message).at(&entry.key_span);
                    self.report.0.push(error.suggest(&entry.key, schema.keys().copied()));
                }
            }
        }
        for (key, (declared, values)) in schema {
            if let Some(value) = self.value(declared, &values, at, depth) {
                let key_span = values.last().map_or(at, |it| &it.key_span).clone();
                properties.insert(key.to_owned(), Entry { key: key.into(), key_span, value });
            } else if self.is_required(declared) && self.room > 0 {
                self.report.error(
                    "missing-property",
                    format!("`{name}` needs `{key}`"),
                    at,
                    format!("add `{key}`"),
                );
            }
        }
        properties
    }

    fn value(
        &mut self,
        declared: &Node,
        values: &[Entry],
        at: &Span,
        depth: usize,
    ) -> Option<Node> {
        let last = values.last();
        let Some(kind) =
            declared.get("type").filter(|_| last.is_none_or(|it| call(&it.value).is_none()))
        else {
            return last.map(|it| it.value.clone());
        };
        if let Some(primitive) = kind.text().filter(|it| PRIMITIVES.contains(it)) {
            return last.inspect(|it| self.check(primitive, it)).map(|it| it.value.clone());
        }
        if last.is_none() && !self.is_required(declared) || !self.has_room(depth, at) {
            return None;
        }
        let lineage = self.lineage("data_types", kind);
        // A plugin that is not downloaded may define it.
        if let Some(Spanned { value, span }) =
            lineage.undefined.as_ref().filter(|it| !it.value.starts_with("cloudify."))
        {
            let known = self.definitions.section("data_types").map(|it| &*it.key).chain(PRIMITIVES);
            let error =
                Diagnostic::error("unknown-type", format!("there is no data type `{value}`"));
            self.report.0.push(error.at(span).suggest(value, known));
        }
        let layers: Vec<_> =
            values.iter().map(|it| &it.value).filter(|it| call(it).is_none()).collect();
        let span = last.map_or(at, |it| &it.value.span);
        let entries = self.fitted(&lineage, &layers, span, depth + 1).into_values().collect();
        Some(Node { span: span.clone(), tag: None, content: Content::Map(entries) })
    }

    fn has_room(&mut self, depth: usize, at: &Span) -> bool {
        if self.room == 1 || (self.room > 0 && depth > self.nesting) {
            let error =
                past_limit("the data types hold each other without end", "flatten them", "nesting");
            self.report.0.push(error.at(at));
            self.room = 0;
        }
        self.room = self.room.saturating_sub(1);
        self.room > 0
    }

    /// Cloudify lets a `string` be anything.
    fn check(&mut self, primitive: &str, Entry { key, value, .. }: &Entry) {
        let plain = value.scalar().filter(|it| it.style != crate::document::Style::Text);
        let scalar =
            plain.and_then(|it| yaml11::plain(&it.text).or(it.typed())).unwrap_or_default();
        let (fits, wanted) = match primitive {
            "integer" => (scalar.is_i64() || scalar.is_u64(), "a whole number"),
            "float" => (scalar.is_number(), "a number"),
            "boolean" => (scalar.is_boolean(), "a boolean"),
            "list" => (value.items().is_some(), "a list"),
            "dict" => (value.entries().is_some(), "a map"),
            _ => return,
        };
        if !fits && !value.is_null() {
            self.report.mismatch::<()>(
                key,
                value,
                wanted,
                &format!("write {wanted}, with no quotes"),
            );
        }
    }

    fn is_required(&mut self, declared: &Node) -> bool {
        declared.get("required").and_then(|it| scalars::flag("required", it, self.report))
            != Some(false)
    }
}
