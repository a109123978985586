//! Ports. An instance has one of its own, so a port is a part of its server, and has its ID.

use mortise_model::expr::{Expr, ExprKind};

use super::Reads::{By, Property};
use super::names::{FLOATING_IP, NET, PORT, SERVER, SUBNET};
use super::{
    Building, ENABLED, NAME, Subject, TAGS, Type, each_branch, field, first_set, network,
    own_if_named,
};
use crate::foreign::properties::Use::{Only, Own};
use crate::foreign::properties::{Table, is_null, may_be_null, uncompacted};
use crate::foreign::resources::reference;
use crate::foreign::unsupported;
use crate::hot::declarations::Declaration;
use crate::hot::translator::{Context, Translator};
use crate::hot::{Template, null};

const NETWORK: &[&str] = &["network", "network_id"];

pub(super) static PORT_TYPE: Type = Type {
    ours: "value",
    table: Table {
        name: PORT,
        uses: &[
            ("network", Own),
            ("network_id", Own),
            ("fixed_ips", Own),
            ("security_groups", Own),
            ("name", NAME),
            ("tags", TAGS),
            ("admin_state_up", ENABLED),
            ("port_security_enabled", ENABLED),
            ("replacement_policy", Only(&["AUTO"])),
            ("binding:vnic_type", Only(&["normal"])),
            ("no_fixed_ips", Only(&["false"])),
        ],
        required: &[],
        unsupported: "allowed_address_pairs device_id device_owner dns_name mac_address \
            propagate_uplink_status qos_policy value_specs",
    },
    id: By(id),
    attributes: &[
        ("device_id", By(id)),
        ("fixed_ips", By(fixed_ips)),
        ("name", Property(&["name"])),
        ("network_id", Property(NETWORK)),
        ("security_groups", Property(&["security_groups"])),
    ],
    lacking: "admin_state_up allowed_address_pairs device_owner dns_assignment mac_address network \
        port_security_enabled propagate_uplink_status qos_policy_id status subnets tenant_id",
    finish: port,
};

const FIXED_IP: Table = Table {
    name: "fixed_ips",
    uses: &[("subnet", Own), ("subnet_id", Own)],
    required: &[],
    unsupported: "ip_address",
};

const LISTED: Table = Table {
    name: "networks",
    uses: &[
        ("network", Own),
        ("uuid", Own),
        ("subnet", Own),
        ("port", Own),
        ("floating_ip", Own),
        ("allocate_network", Only(&["auto"])),
    ],
    required: &[],
    unsupported: "fixed_ip port_extra_properties tag",
};

pub(super) fn server_of<'t>(port: &Declaration, template: &'t Template) -> Option<&'t Declaration> {
    match template.users(port, SERVER, &["networks"])[..] {
        [server] if port.group.is_none() => Some(server),
        _ => None,
    }
}

fn port(building: &mut Building, translator: &mut Translator) {
    let it = building.it;
    building.need(NETWORK, translator);
    match server_of(it, translator.template) {
        Some(server) => building.mapped.set("value", Expr::string(&server.name, &it.span)),
        None => {
            let help = "list it in the `networks` of one server of this template";
            building
                .refuse(unsupported("a port that is not one server's", &it.span, help), translator);
        }
    }
}

/// That it has no server is reported where it is declared.
fn id(subject: &mut Subject, translator: &mut Translator) -> Option<Expr> {
    if translator.context == Context::Networks {
        return Some(subject.it.clone());
    }
    let server = server_of(subject.of, translator.template)?;
    Some(translator.if_made(server, reference(&server.name, &["id"], &subject.it.span)))
}

fn fixed_ips(subject: &mut Subject, translator: &mut Translator) -> Option<Expr> {
    let (server, at) = (server_of(subject.of, translator.template)?, &subject.it.span);
    let subnet = field(&of_port(subject.of, translator), "subnet");
    let address = reference(&server.name, &["private_ip"], at);
    Some(Expr::list([Expr::map([("ip_address", address), ("subnet_id", subnet)], at)], at))
}

/// A map with the server's `subnet` or `network`, and the `groups` of its port.
pub(super) fn placement(
    server: &Declaration,
    mut networks: Expr,
    translator: &mut Translator,
) -> Expr {
    if let Some(node) = server.property(&["networks"]).filter(|_| server.group.is_none()) {
        networks = translator.within(Context::Networks, |this| this.value(node));
    }
    each_branch(&only_item("networks", &networks, translator), &mut |item| {
        let mut listed = translator.mapper().apply(&LISTED, item);
        if let Some(address) = listed.take("floating_ip") {
            each_branch(&address, &mut |address| {
                if server.group.is_some()
                    || translator.template.source_of(address, FLOATING_IP).is_none()
                {
                    let help = "declare the server and its floating IP side by side";
                    translator.report.0.push(unsupported(
                        "this `floating_ip`",
                        &address.span,
                        help,
                    ));
                }
                address.clone()
            });
        }
        let network = first_set(["network", "uuid"].iter().filter_map(|key| listed.take(key)));
        let subnet = listed.take("subnet");
        let Some(port) = listed.take("port") else {
            return located(network, subnet, null(&item.span), translator);
        };
        each_branch(&port, &mut |port| match translator.template.source_of(port, PORT) {
            Some(port) => of_port(port, translator),
            None => {
                let help = "declare the port beside the server, or give `network` or `subnet` in its place";
                translator.report.0.push(unsupported("a port from elsewhere", &port.span, help));
                null(&port.span)
            }
        })
    })
}

fn of_port(port: &Declaration, translator: &mut Translator) -> Expr {
    let subnet = translator.property(port, &["fixed_ips"]).map(|list| {
        each_branch(&only_item("fixed_ips", &list, translator), &mut |item| {
            let mut fixed = translator.mapper().apply(&FIXED_IP, item);
            first_set(["subnet", "subnet_id"].iter().filter_map(|key| fixed.take(key)))
                .unwrap_or(null(&item.span))
        })
    });
    let groups = translator.property(port, &["security_groups"]).unwrap_or(null(&port.span));
    located(translator.property(port, NETWORK), subnet, groups, translator)
}

/// A network of the template's own stands for its first subnet, which every provider understands.
fn located(
    network: Option<Expr>,
    subnet: Option<Expr>,
    groups: Expr,
    translator: &mut Translator,
) -> Expr {
    let (template, span) = (translator.template, groups.span.clone());
    let network = own_if_named(&network.unwrap_or(null(&span)), NET, "id", translator);
    let first_subnet =
        |it: &Expr| network::subnets(template.source_of(it, NET)?, template).first().copied();
    let implied = each_branch(&network, &mut |it| {
        first_subnet(it).map_or(null(&span), |subnet| reference(&subnet.name, &["id"], &it.span))
    });
    let mut network =
        each_branch(&network, &mut |it| first_subnet(it).map_or(it.clone(), |_| null(&span)));
    let subnet =
        subnet.filter(|it| !is_null(it)).map(|it| own_if_named(&it, SUBNET, "id", translator));
    match &subnet {
        Some(subnet) if may_be_null(subnet) => {
            network = Expr::formula(
                "subnet == null ? it : null",
                &[("subnet", subnet), ("it", &network)],
                &network.span,
            );
        }
        Some(_) => network = null(&span),
        None => {}
    }
    let subnet = first_set(subnet.into_iter().chain([implied])).unwrap_or(null(&span));
    Expr::map([("subnet", subnet), ("network", network), ("groups", groups)], &span)
}

/// An instance has one port with one address, so these lists may have one item.
fn only_item(key: &str, list: &Expr, translator: &mut Translator) -> Expr {
    each_branch(list, &mut |list| {
        let (what, at) = match &uncompacted(list).kind {
            ExprKind::List(items) if items.len() < 2 => {
                return items.first().cloned().unwrap_or(null(&list.span));
            }
            ExprKind::List(items) => (format!("a second item in `{key}`"), &items[1].span),
            _ => (format!("computing the whole of `{key}`"), &list.span),
        };
        translator.report.0.push(unsupported(&what, at, "write out a list of one item"));
        null(&list.span)
    })
}
