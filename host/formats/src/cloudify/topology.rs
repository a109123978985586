//! The node templates, with what their types give them, and the relationships between them.

use std::collections::HashSet;

use indexmap::IndexMap;
use mortise_model::{Diagnostic, Limits, Span, Spanned};

use super::cloud::{self, CloudType};
use super::imports::Definitions;
use super::operations::{self, Operations};
use super::types::{Properties, Types};
use crate::document::{Entry, Node};
use crate::fields::{Fields, Report, Shape};
use crate::foreign::unsupported;

const TEMPLATE: Shape = Shape::new(
    "a node template",
    &[
        "type",
        "properties",
        "interfaces",
        "relationships",
        "instances",
        "capabilities",
        "description",
    ],
);
const RELATIONSHIP: Shape = Shape::new(
    "a relationship",
    &["type", "target", "properties", "source_interfaces", "target_interfaces"],
);
const INSTANCES: Shape = Shape::new("`instances`", &["deploy"]);
const CONTAINED_IN: &str = "cloudify.relationships.contained_in";

/// A position in [`Topology::nodes`].
pub(super) type NodeId = usize;

pub(super) struct Topology {
    pub nodes: IndexMap<String, Template>,
}

pub(super) struct Template {
    pub name: String,
    pub span: Span,
    pub written: Spanned<String>,
    /// Its type comes last.
    pub hierarchy: Vec<String>,
    pub role: Role,
    pub properties: Properties,
    pub operations: Operations,
    pub relationships: Vec<Relationship>,
    /// How many there are in each instance of its container, unless that is 1.
    pub instances: Option<Node>,
    pub container: Option<NodeId>,
}

pub(super) enum Role {
    /// It is no more than its operations.
    Software,
    /// A machine that exists already.
    Host,
    Cloud(&'static CloudType),
    /// It is of this type, or derived from it, and only a plugin can know what that is.
    Foreign(Spanned<String>),
    /// It has no type, which has been reported.
    Broken,
}

pub(super) struct Relationship {
    pub span: Span,
    pub hierarchy: Vec<String>,
    pub target: NodeId,
    pub reach: Reach,
    /// The source's, then the target's.
    pub operations: [Operations; 2],
}

/// Which of the target's instances one of the source's is related to.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Reach {
    Container,
    All,
    One,
}

impl Template {
    pub fn property(&self, name: &str) -> Option<&Node> {
        self.properties.get(name).map(|entry| &entry.value)
    }

    /// Whether it becomes a resource of this portable type.
    pub fn is(&self, ours: &str) -> bool {
        matches!(self.role, Role::Cloud(kind) if kind.ours == ours)
    }
}

impl std::ops::Index<NodeId> for Topology {
    type Output = Template;

    fn index(&self, id: NodeId) -> &Template {
        &self.nodes[id]
    }
}

impl Topology {
    pub fn read(definitions: &Definitions, limits: &Limits, report: &mut Report) -> Self {
        let mut types = Types::new(definitions, limits, report);
        let entries: IndexMap<_, _> =
            definitions.section("node_templates").map(|it| (&*it.key, it)).collect();
        let read = |entry: &&Entry| (entry.key.to_string(), template(entry, &entries, &mut types));
        let mut topology = Self { nodes: entries.values().map(read).collect() };
        for id in topology.ids() {
            if topology.containers(id).nth(limits.nesting).is_some() {
                let node = &mut topology.nodes[id];
                let message =
                    format!("`{}` is contained in itself, or in too many nodes", node.name);
                report.error("cycle", message, &node.span, "remove one `contained_in`");
                node.relationships.retain(|it| it.reach != Reach::Container);
                node.container = None;
            }
        }
        topology
    }

    pub fn ids(&self) -> std::ops::Range<NodeId> {
        0..self.nodes.len()
    }

    /// The node itself, and then each that holds it.
    pub fn containers(&self, id: NodeId) -> impl Iterator<Item = NodeId> {
        std::iter::successors(Some(id), |id| self[*id].container)
    }

    /// The machine that it is, or is on. A plugin's type is taken for one if no other is near.
    pub fn host(&self, id: NodeId) -> Option<NodeId> {
        let is_machine =
            |id: &NodeId| matches!(self[*id].role, Role::Host) || self[*id].is("instance");
        let may_be_one = |id: &NodeId| matches!(self[*id].role, Role::Foreign(_));
        self.containers(id).find(is_machine).or_else(|| self.containers(id).find(may_be_one))
    }

    /// Whether it may have other than one instance.
    pub fn is_repeated(&self, id: NodeId) -> bool {
        self.containers(id).any(|id| self[id].instances.is_some())
    }

    /// Whether `id` is `other`, or is installed after it.
    pub fn follows(&self, id: NodeId, other: NodeId) -> bool {
        let (mut open, mut seen) = (vec![id], HashSet::from([id]));
        while let Some(next) = open.pop() {
            let targets = self[next].relationships.iter().map(|it| it.target);
            open.extend(targets.filter(|it| seen.insert(*it)));
        }
        seen.contains(&other)
    }
}

fn template(entry: &Entry, all: &IndexMap<&str, &Entry>, types: &mut Types) -> Template {
    let (node, span) = (&entry.value, &entry.key_span);
    let fields = types.report.fields(&entry.key, node, &TEMPLATE);
    let written = required(&fields, "type", span, types.report);
    let lineage = written.map(|it| types.lineage("node_types", it)).unwrap_or_default();
    let role = match (cloud::find(&lineage.names), &lineage.undefined) {
        _ if lineage.names.is_empty() => Role::Broken,
        (_, Some(undefined))
            if undefined.value == "cloudify.nodes.Root"
                || undefined.value == "cloudify.nodes.Compute" =>
        {
            let message = format!("nothing that is imported defines `{}`", undefined.value);
            let help = "add `cloudify/types/types.yaml` to `imports`";
            types.report.error("unknown-type", message, &undefined.span, help);
            Role::Broken
        }
        (_, Some(undefined)) => Role::Foreign(undefined.clone()),
        (Some(kind), _) => Role::Cloud(kind),
        _ if lineage.has("cloudify.nodes.Compute") => Role::Host,
        _ => Role::Software,
    };
    let properties = match role {
        Role::Broken => Properties::new(),
        _ => types.properties(&lineage, fields.get("properties"), span),
    };
    let items = fields.get("relationships").filter(|it| !it.is_null()).and_then(|list| {
        let help = "write each on lines of its own, the first starting with `- `";
        list.items().or_else(|| types.report.mismatch("relationships", list, "a list", help))
    });
    let relationships: Vec<_> =
        items.unwrap_or_default().iter().filter_map(|it| relationship(it, all, types)).collect();
    let mut containers = relationships.iter().filter(|it| it.reach == Reach::Container);
    let container = containers.next().map(|it| it.target);
    for second in containers {
        let message = format!("`{}` is contained in more than one node", entry.key);
        types.report.error(
            "conflicting-keys",
            message,
            &second.span,
            "make this one `connected_to`",
        );
    }
    Template {
        name: entry.key.to_string(),
        span: span.clone(),
        written: Spanned {
            value: lineage.names.last().cloned().unwrap_or_default(),
            span: written.map_or(span, |it| &it.span).clone(),
        },
        operations: operations::merged("interfaces", &lineage, node, types),
        instances: instances(&fields, types.report),
        hierarchy: lineage.names,
        role,
        properties,
        relationships,
        container,
    }
}

fn instances(fields: &Fields, report: &mut Report) -> Option<Node> {
    let deploy = fields
        .get("instances")
        .and_then(|it| report.fields("instances", it, &INSTANCES).get("deploy"));
    let mut scalable = None;
    for capability in
        fields.get("capabilities").map_or(&[][..], |it| report.entries("capabilities", it))
    {
        match &*capability.key {
            "scalable" => {
                scalable =
                    capability.value.get("properties").and_then(|it| it.get("default_instances"))
            }
            other => {
                let what = format!("the capability `{other}`");
                report.0.push(unsupported(&what, &capability.key_span, "only `scalable` is"));
            }
        }
    }
    if let (Some(deploy), Some(_)) = (deploy, scalable) {
        let message = "`instances` and `capabilities` both say how many there are";
        report.error("conflicting-keys", message, &deploy.span, "remove `instances`");
    }
    scalable.or(deploy).filter(|it| it.text() != Some("1")).cloned()
}

fn relationship(
    node: &Node,
    all: &IndexMap<&str, &Entry>,
    types: &mut Types,
) -> Option<Relationship> {
    let fields = types.report.fields("relationships", node, &RELATIONSHIP);
    let [written, target] =
        ["type", "target"].map(|key| required(&fields, key, &node.span, types.report));
    let (written, target) = (written?, target?);
    let name = types.report.prose("target", target)?;
    let lineage = types.lineage("relationships", written);
    if let Some(Spanned { value, span }) = &lineage.undefined {
        let known = types.definitions.section("relationships").map(|it| &*it.key);
        let message = format!("the relationship type `{value}` is not defined, or not supported");
        types
            .report
            .0
            .push(Diagnostic::error("unknown-type", message).at(span).suggest(value, known));
    }
    let Some(id) = all.get_index_of(name) else {
        let error = Diagnostic::error("unknown-reference", format!("there is no node `{name}`"));
        types.report.0.push(error.at(&target.span).suggest(name, all.keys().copied()));
        return None;
    };
    let properties = types.properties(&lineage, fields.get("properties"), &node.span);
    let connection = properties.get("connection_type").map(|it| &it.value);
    let reach = match connection.map(|it| (it.text(), &it.span)) {
        _ if lineage.has(CONTAINED_IN) => Reach::Container,
        None | Some((Some("all_to_all"), _)) => Reach::All,
        Some((Some("all_to_one"), _)) => Reach::One,
        Some((_, at)) => {
            let help = "write `all_to_all` or `all_to_one`";
            types.report.error("bad-value", "there is no such `connection_type`", at, help);
            Reach::All
        }
    };
    let operations = ["source_interfaces", "target_interfaces"]
        .map(|key| operations::merged(key, &lineage, node, types));
    Some(Relationship {
        span: target.span.clone(),
        hierarchy: lineage.names,
        target: id,
        reach,
        operations,
    })
}

fn required<'a>(
    fields: &Fields<'a>,
    key: &str,
    at: &Span,
    report: &mut Report,
) -> Option<&'a Node> {
    if fields.lacks(&[key]) {
        report.error("missing-key", format!("this has no `{key}`"), at, format!("add `{key}`"));
    }
    fields.get(key)
}
