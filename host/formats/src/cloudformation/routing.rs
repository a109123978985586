//! Decides how much of a VPC's routing its `network` stands for.
//!
//! A `network` has one way out for all its subnets, or none. Where the template asks for just that,
//! all of its routing is folded, and it runs on any target. Otherwise the tables and routes are
//! resources that only AWS has. The gateway is still folded where it can be, so that a template
//! can gain a private subnet without losing the gateway that its machines depend on.

use std::collections::HashSet;

use indexmap::IndexMap;
use mortise_model::Span;
use mortise_model::expr::Expr;

use super::Template;
use super::calls::{Call, named};
use super::declarations::{Declaration, Role};
use super::functions::{Place, Translator};
use super::types::names::{
    GATEWAY, GATEWAY_ATTACHMENT, ROUTE, ROUTE_ASSOCIATION, ROUTE_TABLE, SUBNET, VPC,
};
use crate::document::{Entry, Node};
use crate::foreign::resources::reference;
use crate::foreign::unsupported;

const PARTS: [&str; 5] = [GATEWAY, GATEWAY_ATTACHMENT, ROUTE_TABLE, ROUTE, ROUTE_ASSOCIATION];

type Declared<'t, 'a> = &'t Declaration<'a>;

/// A VPC with its subnets, gateways and route tables, and what joins them.
struct Layout<'t, 'a> {
    template: &'t Template<'a>,
    network: Declared<'t, 'a>,
    parts: IndexMap<&'a str, Declared<'t, 'a>>,
}

/// The name of each part that is folded, with that of its network.
pub(super) fn folds<'a>(template: &Template<'a>, outputs: &[&Entry]) -> Vec<(&'a str, &'a str)> {
    let mut read = HashSet::new();
    let others = template.resources.values().filter(|it| !PARTS.iter().any(|part| it.is(part)));
    let bodies = others.flat_map(|it| ["Properties", "Metadata"].map(|key| it.fields.get(key)));
    for node in bodies.flatten().chain(outputs.iter().map(|output| &output.value)) {
        find_reads(node, &mut read);
    }
    let (layouts, strays) = layouts(template);
    strays
        .iter()
        .filter_map(|it| it.fields.get("Properties"))
        .for_each(|it| find_reads(it, &mut read));
    let mut folds = Vec::new();
    for layout in layouts.values() {
        let can_fold =
            |it: Declared| layout.can_fold(it) && (it.is(GATEWAY) || !read.contains(it.name));
        let parts = || layout.parts.values().copied().filter(|it| !it.is(SUBNET));
        let way_out: Vec<_> =
            parts().filter(|it| it.is(GATEWAY) || it.is(GATEWAY_ATTACHMENT)).collect();
        let folded = match way_out.len() {
            0 | 2 if parts().all(can_fold) && layout.is_uniform() => parts().collect(),
            2 if way_out.iter().all(|it| can_fold(it)) => way_out,
            _ => Vec::new(),
        };
        folds.extend(folded.iter().map(|it| (it.name, layout.network.name)));
    }
    folds
}

/// By the name of their network, and then the parts that belong to no VPC of the template.
fn layouts<'t, 'a>(
    template: &'t Template<'a>,
) -> (IndexMap<&'a str, Layout<'t, 'a>>, Vec<Declared<'t, 'a>>) {
    let (mut layouts, mut strays) = (IndexMap::new(), Vec::new());
    for it in template.resources.values() {
        let holder = match &*it.written_type.value {
            SUBNET | ROUTE_TABLE | GATEWAY_ATTACHMENT => Some(it),
            ROUTE | ROUTE_ASSOCIATION => template.follow(it, "RouteTableId", ROUTE_TABLE),
            _ => continue,
        };
        let Some(network) = holder.and_then(|holder| template.follow(holder, "VpcId", VPC)) else {
            strays.push(it);
            continue;
        };
        let empty = || Layout { template, network, parts: IndexMap::new() };
        let parts = [it].into_iter().chain(template.follow(it, "InternetGatewayId", GATEWAY));
        layouts
            .entry(network.name)
            .or_insert_with(empty)
            .parts
            .extend(parts.map(|it| (it.name, it)));
    }
    (layouts, strays)
}

impl<'t, 'a> Layout<'t, 'a> {
    /// Whether the part lives and dies with the network, and says nothing that a network cannot.
    fn can_fold(&self, part: &Declaration) -> bool {
        let follow = |property, of_type| {
            self.template
                .follow(part, property, of_type)
                .filter(|it| self.parts.contains_key(it.name))
        };
        let subnet = follow("SubnetId", SUBNET);
        let alike =
            [None, self.network.text("Condition"), subnet.and_then(|it| it.text("Condition"))];
        let is_own = |name| name == self.network.name || self.parts.contains_key(name);
        let is_plain = match &*part.written_type.value {
            ROUTE => {
                part.property("DestinationCidrBlock").and_then(Node::text) == Some("0.0.0.0/0")
                    && follow("GatewayId", GATEWAY).is_some()
            }
            GATEWAY_ATTACHMENT => follow("InternetGatewayId", GATEWAY).is_some(),
            ROUTE_ASSOCIATION => subnet.is_some(),
            _ => true,
        };
        is_plain
            && part.is_retained() == self.network.is_retained()
            && alike.contains(&part.text("Condition"))
            && part.depends_on().iter().filter_map(Node::text).all(is_own)
    }

    /// Whether every subnet has a route to the gateway, or there is none to have.
    fn is_uniform(&self) -> bool {
        let of_type = |wanted| self.parts.values().copied().filter(move |it| it.is(wanted));
        let table = |it| Some(self.template.follow(it, "RouteTableId", ROUTE_TABLE)?.name);
        let routed: HashSet<_> = of_type(ROUTE).filter_map(table).collect();
        // Heat has no routes: there, the gateway serves every table.
        let is_routed =
            |name| routed.contains(name) || (self.template.is_heat && routed.is_empty());
        let public: HashSet<_> = of_type(ROUTE_ASSOCIATION)
            .filter(|it| table(it).is_some_and(is_routed))
            .filter_map(|it| Some(self.template.follow(it, "SubnetId", SUBNET)?.name))
            .collect();
        of_type(GATEWAY).next().is_none()
            || (!public.is_empty() && of_type(SUBNET).all(|it| public.contains(it.name)))
    }
}

/// Collects the names that `Ref`, `Fn::GetAtt` and `Fn::Sub` read.
fn find_reads(node: &Node, read: &mut HashSet<String>) {
    read.extend(named(node));
    if let Some(Call { name: "Sub", argument, .. }) = Call::of(node) {
        let text = argument.items().map_or(Some(&argument), <[Node]>::first).and_then(Node::text);
        let holes = text.unwrap_or_default().split("${").skip(1);
        read.extend(holes.filter_map(|hole| hole.split(['.', '}']).next()).map(str::to_owned));
    }
    let values = node.entries().into_iter().flatten().map(|entry| &entry.value);
    node.items().into_iter().flatten().chain(values).for_each(|child| find_reads(child, read));
}

impl Translator<'_> {
    /// The ID of a gateway that is folded, which on AWS is an output of its network.
    pub fn folded_gateway(&self, name: &str, at: &Span) -> Option<Expr> {
        let gateway = self.template.resources.get(name).filter(|it| it.is(GATEWAY))?;
        let (Role::Folded { into }, Place::Resource | Place::Output) = (&gateway.role, self.place)
        else {
            return None;
        };
        let help = "only on AWS has a network's gateway an ID: use `--target aws`";
        let refusal = Expr::refusal(unsupported(&format!("reading `{name}` here"), at, help), at);
        let is_aws = Expr::formula("deployment.provider == 'aws'", &[], at);
        Some(Expr::conditional(is_aws, reference(into, &["gateway"], at), refusal, at))
    }
}
