//! The types of Cloudify's AWS and OpenStack plugins, as portable types.

mod access;
mod firewall;
mod machine;

use mortise_model::blueprint::Resource;
use mortise_model::expr::{Expr, ExprKind};
use mortise_model::{Span, Value};

use super::functions::{Scope, Translator, null};
use super::instances::{Instance, field};
use super::not_applied;
use super::operations::{Implementation, Operation};
use super::stages::LIFECYCLE;
use super::topology::{NodeId, Relationship, Role, Template, Topology};
use crate::document::yaml11;
use crate::fields::Report;
use crate::foreign::properties::Use::{self, Only, Own, Unapplied};
use crate::foreign::properties::{Mapped, Mapper, Table};
use crate::foreign::resources::{declared, folded};
use crate::foreign::unsupported;

pub(super) struct CloudType {
    pub ours: &'static str,
    table: Table,
    /// The property that is passed to the cloud as it is, and that `args` of `create` adds to.
    arguments: Option<Table>,
    /// Runtime properties, each with the output that it is.
    attributes: &'static [(&'static str, &'static str)],
    finish: fn(&mut Translator, &Instance, &mut Mapped),
}

const EXTERNAL: (&str, Use) = ("use_external_resource", Only(&["false"]));
const IF_MISSING: (&str, Use) = ("create_if_missing", Only(&["false"]));
const NAMED: Use = Unapplied("the provider names it after the deployment and the node");
const CREDENTIALS: Use = Unapplied("the target says where the cloud is, and who logs in to it");
const ID: &[(&str, &str)] = &[("aws_resource_id", "id"), ("external_id", "id")];
const ADDRESS: &[(&str, &str)] = &[
    ("floating_ip_address", "address"),
    ("aws_resource_id", "address"),
    ("allocation_id", "id"),
    ("external_id", "id"),
];

const fn table(
    name: &'static str,
    uses: &'static [(&'static str, Use)],
    unsupported: &'static str,
) -> Table {
    Table { name, uses, required: &[], unsupported }
}

const fn floating_ip(name: &'static str) -> CloudType {
    const USES: &[(&str, Use)] =
        &[EXTERNAL, IF_MISSING, ("resource_id", NAMED), ("openstack_config", CREDENTIALS)];
    const ARGUMENTS: &[(&str, Use)] =
        &[("floating_network_name", Own), ("floating_network_id", Own), ("pool", Own)];
    CloudType {
        ours: "address",
        table: table(name, USES, ""),
        arguments: Some(table(
            "floatingip",
            ARGUMENTS,
            "ip floating_ip_address port_id fixed_ip_address subnet_id",
        )),
        attributes: ADDRESS,
        finish: address,
    }
}

const fn key_pair(name: &'static str) -> CloudType {
    const USES: &[(&str, Use)] = &[
        EXTERNAL,
        IF_MISSING,
        ("resource_id", NAMED),
        (
            "private_key_path",
            Unapplied("it is the deployment's own key, whose private half is not given out"),
        ),
        ("aws_config", CREDENTIALS),
        ("openstack_config", CREDENTIALS),
    ];
    CloudType {
        ours: "keypair",
        table: table(name, USES, ""),
        arguments: Some(table(
            "keypair",
            &[("name", NAMED), ("public_key", Use::As("public_key"))],
            "",
        )),
        attributes: &[
            ("aws_resource_id", "name"),
            ("external_id", "name"),
            ("external_name", "name"),
        ],
        finish: |_, _, _| {},
    }
}

static TYPES: [CloudType; 10] = [
    machine::EC2_INSTANCE,
    machine::SERVER,
    firewall::EC2_GROUP,
    firewall::NEUTRON_GROUP,
    firewall::NOVA_GROUP,
    CloudType {
        ours: "address",
        table: table(
            "cloudify.aws.nodes.ElasticIP",
            &[
                EXTERNAL,
                ("resource_id", NAMED),
                ("domain", Only(&["vpc", "standard"])),
                ("aws_config", CREDENTIALS),
            ],
            "",
        ),
        arguments: None,
        attributes: ADDRESS,
        finish: address,
    },
    floating_ip("cloudify.openstack.nodes.FloatingIP"),
    floating_ip("cloudify.openstack.nova_net.nodes.FloatingIP"),
    key_pair("cloudify.aws.nodes.KeyPair"),
    key_pair("cloudify.openstack.nodes.KeyPair"),
];

pub(super) fn find(hierarchy: &[String]) -> Option<&'static CloudType> {
    TYPES.iter().find(|kind| hierarchy.iter().any(|it| it == kind.table.name))
}

/// Whether the operation makes or removes the object, so that no script can take its place.
pub(super) fn is_providers(operation: &str) -> bool {
    matches!(operation.strip_prefix(LIFECYCLE), Some(".create" | ".delete"))
}

/// Whether the operation is that of the cloud's plugin, whose work the provider does.
pub(super) fn takes_over(name: &str, operation: &Operation, report: &mut Report) -> bool {
    match &operation.implementation {
        Implementation::Inherited => {}
        Implementation::Task(plugin, _) if plugin == "aws" || plugin == "openstack" => {}
        _ => return false,
    }
    let is_create = name.strip_prefix(LIFECYCLE) == Some(".create");
    for (key, input) in operation.inputs.iter().filter(|(key, _)| !(is_create && *key == "args")) {
        if input.value.text() != Some("") && input.value.entries().is_none_or(|it| !it.is_empty()) {
            let help = "the provider does this operation's work in its own way";
            not_applied(&format!("the input `{key}`"), &input.key_span, help, report);
        }
    }
    true
}

/// The addresses that lead to a machine.
pub(super) fn addresses(topology: &Topology, machine: NodeId) -> impl Iterator<Item = NodeId> {
    let attaches = move |it: &&Relationship| {
        topology[machine].is("instance")
            && topology[it.target].is("address")
            && (is_a(it, "instance_connected_to_elastic_ip")
                || is_a(it, "server_connected_to_floating_ip"))
    };
    topology[machine].relationships.iter().filter(attaches).map(|it| it.target)
}

fn is_a(relationship: &Relationship, kind: &str) -> bool {
    relationship.hierarchy.iter().any(|it| it.starts_with("cloudify.") && it.ends_with(kind))
}

/// A security group or a key pair that is there already needs no more than its name.
fn is_borrowed(node: &Template) -> bool {
    let external = node.property("use_external_resource").and_then(|it| yaml11::plain(it.text()?));
    (node.is("firewall") || node.is("keypair")) && external == Some(true.into())
}

impl Translator<'_> {
    pub fn cloud_resource(&mut self, kind: &CloudType, this: &Instance) -> Resource {
        let node = &self.topology[this.node];
        let (span, scope) = (&node.span, Scope::of(this));
        if let Some(id) = node.property("resource_id").filter(|_| is_borrowed(node)) {
            return declared("value", &node.written, folded(self.value(id, &scope)), span);
        }
        // The rest are a derived type's own, for its scripts.
        let is_listed = |key: &str| kind.table.uses.iter().any(|(name, _)| *name == key);
        let listed =
            self.entries(node.properties.values().filter(|it| is_listed(&it.key)), &scope, span);
        let mut mapped = self.mapper().apply(&kind.table, &without_blanks(listed));

        let create =
            node.operations.get(&format!("{LIFECYCLE}.create")).filter(|it| it.script().is_none());
        let more = create.and_then(|it| it.inputs.get("args")).map(|it| &it.value);
        let none = table("args", &[], "");
        let arguments = kind.arguments.as_ref().unwrap_or(&none);
        for written in node.property(arguments.name).into_iter().chain(more) {
            let written = without_blanks(self.value(written, &scope));
            let mut inner = self.mapper().apply(arguments, &written);
            mapped.is_broken |= inner.is_broken;
            mapped.own.extend(std::mem::take(&mut inner.own));
            mapped.absorb(inner);
        }
        (kind.finish)(self, this, &mut mapped);
        declared(kind.ours, &node.written, mapped.into_config(span), span)
    }

    pub fn cloud_facts(
        &mut self,
        kind: &CloudType,
        instance: &Instance,
        span: &Span,
    ) -> Vec<(&'static str, Expr)> {
        // A machine's own `public_ip` is out of date once an address leads to it.
        let address = addresses(self.topology, instance.node).next().map(|it| self.first(it));
        let fact = |&(name, output): &(&'static str, &str)| match &address {
            Some(address) if output == "public_ip" => (name, self.output(address, "address", span)),
            _ => (name, self.output(instance, output, span)),
        };
        kind.attributes.iter().map(fact).collect()
    }

    fn output(&self, instance: &Instance, name: &str, span: &Span) -> Expr {
        let name = if is_borrowed(&self.topology[instance.node]) { "value" } else { name };
        field(self.resource(instance, span), name)
    }

    fn mapper(&mut self) -> Mapper<'_> {
        Mapper::new(self.report, &mut self.blueprint.rules)
    }
}

fn address(translator: &mut Translator, this: &Instance, mapped: &mut Mapped) {
    let topology = translator.topology;
    if let Some(network) =
        first_set(mapped, &["floating_network_id", "floating_network_name", "pool"])
    {
        mapped.set("openstack.external_network", network);
    }
    let machines = topology.ids().filter(|id| addresses(topology, *id).any(|it| it == this.node));
    for (number, machine) in machines.enumerate() {
        let span = &topology[machine].span;
        let what = format!(
            "attaching `{}` where it or its machine is one of several",
            topology[this.node].name
        );
        let error = unsupported(&what, span, "give each machine a node of its own, and an address");
        for count in [machine, this.node].map(|it| translator.count(it)).into_iter().flatten() {
            translator
                .mapper()
                .require(Expr::formula("it == 1", &[("it", &count)], span), error.clone());
        }
        translator.report.0.extend((number > 0).then_some(error));
        mapped.set("instance", translator.output(&translator.first(machine), "id", span));
    }
}

/// Cloudify's types say "not set" with an empty text, list or map.
fn without_blanks(mut map: Expr) -> Expr {
    if let ExprKind::Map(entries) = &mut map.kind {
        entries.retain(|_, it| match it.value.constant() {
            Some(Value::String(text)) => !text.is_empty(),
            Some(Value::List(items)) => !items.is_empty(),
            Some(Value::Map(entries)) => !entries.is_empty(),
            _ => true,
        });
    }
    map
}

/// The first of these that is set, or null. An input may turn out to be empty too.
fn first_set(mapped: &mut Mapped, keys: &[&str]) -> Option<Expr> {
    first_of(keys.iter().filter_map(|key| mapped.take(key)).collect())
}

fn first_of(values: Vec<Expr>) -> Option<Expr> {
    values.into_iter().rev().fold(None, |otherwise, it| {
        let otherwise = otherwise.unwrap_or(null(&it.span));
        let holes = [("it", &it), ("otherwise", &otherwise)];
        Some(Expr::formula("it in [null, ''] ? otherwise : it", &holes, &it.span).simplified())
    })
}

fn is_openstack(node: &Template) -> bool {
    matches!(node.role, Role::Cloud(kind) if kind.table.name.contains(".openstack."))
}
