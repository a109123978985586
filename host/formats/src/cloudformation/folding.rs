//! Decides which joining resources can be made as a part of another, with their meaning kept.

use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;
use mortise_model::Diagnostic;

use super::Template;
use super::calls::named;
use super::declarations::{Declaration, Role};
use super::types::names::*;
use crate::document::Node;
use crate::fields::Report;

/// Each joining type, with the properties that may name what it joins, and that one's type.
const JOINS: [(&str, &[&str], &str); 4] = [
    (INGRESS, &["GroupId", "GroupName"], GROUP),
    (EGRESS, &["GroupId"], GROUP),
    (EIP_ASSOCIATION, &["AllocationId", "EIP"], EIP),
    (VOLUME_ATTACHMENT, &["VolumeId"], VOLUME),
];

type Declared<'t, 'a> = &'t Declaration<'a>;

pub(super) fn decide(template: &mut Template, report: &mut Report) {
    let (mut folds, mut addresses) = (Vec::new(), HashMap::new());
    for it in template.resources.values() {
        if template.parameters.contains_key(it.name) {
            let message = format!("`{}` names both a parameter and a resource", it.name);
            report.error("duplicate-key", message, it.span, "rename one of them");
        }
        let host = JOINS.iter().find(|join| it.is(join.0)).and_then(|(_, properties, of_type)| {
            let host = properties.iter().find_map(|property| template.follow(it, property, of_type));
            host.ok_or(format!("it names no `{of_type}` of this template"))
                .and_then(|host| check_join(it, host).map(|()| host))
                .map_err(|why| report.0.push(not_folded(it, &why)))
                .ok()
        });
        folds.extend(host.map(|host| (it.name, host.name)));
        if let Some(address) = host.or(Some(it)).filter(|address| address.is(EIP))
            && it.text("Condition").is_none()
            && let Some(instance) = template.follow(it, "InstanceId", INSTANCE)
        {
            addresses.insert(instance.name, address.name);
        }
    }
    for (network, parts) in routing(template) {
        let network = &template.resources[network];
        match check_routing(template, network, &parts) {
            Ok(()) => folds.extend(parts.iter().filter(|it| !it.is(SUBNET)).map(|it| (it.name, network.name))),
            Err((part, why)) => report.0.push(not_folded(part, &why)),
        }
    }
    for (name, into) in folds {
        template.resources[name].role = Role::Folded { into };
    }
    template.addresses = addresses;
}

impl<'a> Template<'a> {
    /// The resource of that type which a property refers to.
    fn follow(&self, from: &Declaration, property: &str, of_type: &str) -> Option<Declared<'_, 'a>> {
        self.resources.get(&*named(from.property(property)?)?).filter(|it| it.is(of_type))
    }
}

fn not_folded(part: &Declaration, why: &str) -> Diagnostic {
    let message = format!("`{}` cannot be made as a part of another resource: {why}", part.name);
    let help = format!("so it needs a plugin that offers `{}`", part.written_type.value);
    Diagnostic::warning("not-folded", message).at(part.span).help(help)
}

fn check_join(part: &Declaration, host: &Declaration) -> Result<(), String> {
    if part.is_retained() != host.is_retained() {
        return Err(format!("its `DeletionPolicy` is not that of `{}`", host.name));
    }
    match part.property("NetworkInterfaceId") {
        Some(_) => Err("it names a network interface".into()),
        None => Ok(()),
    }
}

/// The subnets, gateways, route tables and what joins them, by the name of their network.
fn routing<'t, 'a>(template: &'t Template<'a>) -> IndexMap<&'a str, Vec<Declared<'t, 'a>>> {
    let mut networks: IndexMap<_, Vec<_>> = IndexMap::new();
    for it in template.resources.values() {
        let holder = match &*it.written_type.value {
            SUBNET | ROUTE_TABLE | GATEWAY_ATTACHMENT => Some(it),
            ROUTE | ROUTE_ASSOCIATION => template.follow(it, "RouteTableId", ROUTE_TABLE),
            _ => None,
        };
        if let Some(network) = holder.and_then(|holder| template.follow(holder, "VpcId", VPC)) {
            let gateway = template.follow(it, "InternetGatewayId", GATEWAY);
            networks.entry(network.name).or_default().extend([it].into_iter().chain(gateway));
        }
    }
    networks
}

/// A `network` has one way out for all its subnets, or none. Gives the first part that asks for more.
fn check_routing<'t, 'a>(
    template: &'t Template<'a>,
    network: &Declaration,
    parts: &[Declared<'t, 'a>],
) -> Result<(), (Declared<'t, 'a>, String)> {
    let of_type = |wanted| parts.iter().copied().filter(move |it| it.is(wanted));
    let own: HashSet<_> = parts.iter().map(|it| it.name).chain([network.name]).collect();
    let is_own = |it: Option<Declared>| it.is_some_and(|it| own.contains(it.name));
    for part in parts.iter().copied().filter(|it| !it.is(SUBNET)) {
        let refuse = |why: &str| Err((part, why.to_owned()));
        let subnet = template.follow(part, "SubnetId", SUBNET);
        let alike = [None, network.text("Condition"), subnet.and_then(|it| it.text("Condition"))];
        let is_default = part.property("DestinationCidrBlock").and_then(Node::text) == Some("0.0.0.0/0");
        check_join(part, network).or_else(|why| refuse(&why))?;
        match &*part.written_type.value {
            _ if !alike.contains(&part.text("Condition")) => return refuse("it has a condition of its own"),
            _ if !part.depends_on().iter().filter_map(Node::text).all(|it| own.contains(it)) => {
                return refuse("it depends on a resource outside the network");
            }
            ROUTE if !is_default || !is_own(template.follow(part, "GatewayId", GATEWAY)) => {
                return refuse("it is not a default route to the network's internet gateway");
            }
            GATEWAY_ATTACHMENT if !is_own(template.follow(part, "InternetGatewayId", GATEWAY)) => {
                return refuse("it names no internet gateway of this template");
            }
            ROUTE_ASSOCIATION if !is_own(subnet) => return refuse("it names no subnet of the network"),
            _ => {}
        }
    }
    let Some(attachment) = of_type(GATEWAY_ATTACHMENT).next() else { return Ok(()) };
    let table = |it| Some(template.follow(it, "RouteTableId", ROUTE_TABLE)?.name);
    let routed: HashSet<_> = of_type(ROUTE).filter_map(table).collect();
    let public = of_type(ROUTE_ASSOCIATION).filter(|it| table(it).is_some_and(|it| routed.contains(it)));
    let public: HashSet<_> = public.filter_map(|it| Some(template.follow(it, "SubnetId", SUBNET)?.name)).collect();
    match of_type(SUBNET).find(|subnet| !public.contains(subnet.name)) {
        Some(private) => Err((attachment, format!("`{}` has no route to the gateway, and would get one", private.name))),
        None if public.is_empty() => Err((attachment, "no subnet has a route to the gateway".into())),
        None => Ok(()),
    }
}
