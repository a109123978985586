//! Networks and subnets. A `network` comes with a router, so Neutron's routers are parts of it.

use mortise_model::Value;
use mortise_model::expr::Expr;

use super::Reads::{By, Formula, Name, Property};
use super::names::{GATEWAY, INTERFACE, NET, ROUTER, SUBNET};
use super::{Building, ENABLED, ID, NAME, TAGS, Type, each_branch, field, first_set, own_if_named};
use crate::foreign::properties::Table;
use crate::foreign::properties::Use::{As, Only, Own, Unapplied};
use crate::foreign::resources::reference;
use crate::foreign::unsupported;
use crate::hot::declarations::Declaration;
use crate::hot::translator::Translator;
use crate::hot::{Template, not_applied};

const ITS_NETWORK: &[&str] = &["network", "network_id"];
const ITS_SUBNET: &[&str] = &["subnet", "subnet_id"];
const ITS_ROUTER: &[&str] = &["router", "router_id"];

pub(super) static NET_TYPE: Type = Type {
    ours: "network",
    table: Table {
        name: NET,
        uses: &[
            ("name", NAME),
            ("tags", TAGS),
            ("admin_state_up", ENABLED),
            ("port_security_enabled", ENABLED),
            ("shared", Only(&["false"])),
        ],
        required: &[],
        unsupported: "availability_zone_hints dhcp_agent_ids dns_domain qos_policy tenant_id value_specs",
    },
    id: ID,
    attributes: &[
        // What reads the name wants to find the network by it.
        ("name", ID),
        (
            "subnets",
            By(|subject, translator| {
                let (own, at) = (subnets(subject.of, translator.template), &subject.it.span);
                let ids = own
                    .into_iter()
                    .map(|it| translator.if_made(it, reference(&it.name, &["id"], at)));
                Some(Expr::formula("compact(it)", &[("it", &Expr::list(ids, at))], at))
            }),
        ),
    ],
    lacking: "admin_state_up l2_adjacency mtu port_security_enabled qos_policy_id segments status tenant_id",
    finish: net,
};

pub(super) static SUBNET_TYPE: Type = Type {
    ours: "subnet",
    table: Table {
        name: SUBNET,
        uses: &[
            ("network", Own),
            ("network_id", Own),
            ("cidr", As("cidr")),
            ("dns_nameservers", As("openstack.dns_servers")),
            ("name", NAME),
            ("tags", TAGS),
            ("gateway_ip", Unapplied("the gateway has the range's first address")),
            ("allocation_pools", Unapplied("addresses are taken from all of the range")),
            ("enable_dhcp", ENABLED),
            ("ip_version", Only(&["4"])),
        ],
        required: &["cidr"],
        unsupported: "host_routes ipv6_address_mode ipv6_ra_mode prefixlen segment subnetpool tenant_id value_specs",
    },
    id: ID,
    attributes: &[
        ("name", ID),
        ("cidr", Formula("it.cidr")),
        ("ip_version", Formula("4")),
        ("enable_dhcp", Formula("true")),
        ("gateway_ip", Formula("subnets(it.cidr, 2, 0)[1].split('/')[0]")),
        ("network_id", Property(ITS_NETWORK)),
        ("dns_nameservers", Property(&["dns_nameservers"])),
    ],
    lacking: "allocation_pools host_routes tenant_id",
    finish: |building, translator| {
        let network = building.need(ITS_NETWORK, translator);
        building.set("network", network.map(|it| own_if_named(&it, NET, "id", translator)));
    },
};

pub(super) static ROUTER_TYPE: Type = Type {
    ours: "value",
    table: Table {
        name: ROUTER,
        uses: &[
            ("external_gateway_info", Own),
            ("name", NAME),
            ("tags", TAGS),
            ("admin_state_up", ENABLED),
        ],
        required: &[],
        unsupported: "availability_zone_hints distributed ha l3_agent_id l3_agent_ids tenant_id \
            value_specs",
    },
    id: Name,
    attributes: &[("name", Property(&["name"]))],
    lacking: "admin_state_up external_gateway_info status tenant_id",
    finish: router,
};

const GATEWAY_INFO: Table = Table {
    name: "external_gateway_info",
    uses: &[("network", Own), ("enable_snat", ENABLED)],
    required: &["network"],
    unsupported: "external_fixed_ips",
};

pub(super) static GATEWAY_TYPE: Type = Type {
    ours: "value",
    table: Table {
        name: GATEWAY,
        uses: &[("router_id", Own), ("network", Own), ("network_id", Own)],
        required: &[],
        unsupported: "",
    },
    id: Name,
    attributes: &[],
    lacking: "",
    finish: |building, translator| {
        building.need(ITS_NETWORK, translator);
        building.fold_into(&["router_id"], ROUTER, translator);
    },
};

pub(super) static INTERFACE_TYPE: Type = Type {
    ours: "value",
    table: Table {
        name: INTERFACE,
        uses: &[("router", Own), ("router_id", Own), ("subnet", Own), ("subnet_id", Own)],
        required: &[],
        unsupported: "port port_id",
    },
    id: Name,
    attributes: &[],
    lacking: "",
    finish: interface,
};

/// Those that the template gives the network, by `get_resource` or by the same `name`.
pub(super) fn subnets<'t>(net: &Declaration, template: &'t Template) -> Vec<&'t Declaration> {
    let own = template.parts(net, SUBNET, ITS_NETWORK);
    let Some(name) = net.property(&["name"]).filter(|_| own.is_empty()).map(|it| it.to_json())
    else {
        return own;
    };
    let names_it =
        |it: &&Declaration| it.property(ITS_NETWORK).is_some_and(|it| it.to_json() == name);
    template.all(SUBNET).into_iter().filter(names_it).collect()
}

fn interfaces<'t>(subnet: &Declaration, template: &'t Template) -> Vec<&'t Declaration> {
    template.parts(subnet, INTERFACE, ITS_SUBNET)
}

fn net(building: &mut Building, translator: &mut Translator) {
    let (template, span) = (translator.template, &building.it.span);
    let own = subnets(building.it, template);
    // Neutron's networks have no range, so there a new subnet must never replace one.
    let ranges = Expr::list(own.iter().filter_map(|it| translator.property(it, &["cidr"])), span);
    let code = "deployment.provider == 'openstack' ? '0.0.0.0/0' : supernet(compact(ranges), 16)";
    building.mapped.set("cidr", Expr::formula(code, &[("ranges", &ranges)], span));

    let mut exits = Vec::new();
    for interface in own.iter().flat_map(|subnet| interfaces(subnet, template)) {
        // Another's router is taken to lead out, by the target's usual way.
        let router = template.follow(interface, ITS_ROUTER, ROUTER);
        let exit = router.map_or(Some(Expr::string("", span)), |router| exit(router, translator));
        exits.extend(exit.map(|exit| translator.if_made(interface, exit)));
    }
    let exit = first_set(exits).unwrap_or(Expr::literal(Value::Null, span));
    let computed = |code| Some(Expr::formula(code, &[("it", &exit)], &exit.span).simplified());
    building.set("internet", computed("it != null"));
    building.set("openstack.external_network", computed("it == '' ? null : it"));

    let is_routed = |subnet: &&&Declaration| !interfaces(subnet, template).is_empty();
    if let Some(apart) =
        own.iter().find(|it| !is_routed(it)).filter(|_| own.iter().any(|it| is_routed(&it)))
    {
        let what = "a subnet with no router, in a network where another has one,";
        translator.report.0.push(unsupported(what, &apart.span, "give it a network of its own"));
    }
}

/// The external network that a router leads to.
fn exit(router: &Declaration, translator: &mut Translator) -> Option<Expr> {
    let mut exits = Vec::from_iter(
        translator.property(router, &["external_gateway_info"]).map(|it| field(&it, "network")),
    );
    for gateway in translator.template.parts(router, GATEWAY, &["router_id"]) {
        let network = translator.property(gateway, ITS_NETWORK);
        exits.extend(network.map(|it| translator.if_made(gateway, it)));
    }
    first_set(exits)
}

fn router(building: &mut Building, translator: &mut Translator) {
    let (it, template) = (building.it, translator.template);
    if let Some(info) = building.take(&["external_gateway_info"]) {
        each_branch(&info, &mut |info| {
            translator.mapper().apply(&GATEWAY_INFO, info).into_config(&info.span)
        });
    }
    let joined = template.parts(it, INTERFACE, ITS_ROUTER);
    let network = |interface: &Declaration| {
        Some(
            &template
                .follow(template.follow(interface, ITS_SUBNET, SUBNET)?, ITS_NETWORK, NET)?
                .name,
        )
    };
    if let Some(other) = joined.iter().find(|other| network(other) != network(joined[0])) {
        let help = "each network has a router of its own: put the subnets in one network";
        translator.report.0.push(unsupported("a router between two networks", &other.span, help));
    }
    if joined.is_empty() {
        let why = "each network has a router of its own, and no interface in this template ties this to one";
        translator.report.0.push(not_applied("this router", &it.span, why));
    }
    building.mapped.set("value", Expr::string(&it.name, &it.span));
}

fn interface(building: &mut Building, translator: &mut Translator) {
    let (it, template) = (building.it, translator.template);
    building.mapped.is_broken |= it.property(&["port", "port_id"]).is_some();
    let router = building.need(ITS_ROUTER, translator);
    building.fold_into(ITS_SUBNET, SUBNET, translator);
    let is_in_own_network = |subnet: &Declaration| {
        let mut nets = template.all(NET).into_iter();
        template.follow(subnet, ITS_NETWORK, NET).is_some()
            || nets.any(|net| subnets(net, template).iter().any(|it| it.name == subnet.name))
    };
    let why = match template.follow(it, ITS_SUBNET, SUBNET) {
        Some(subnet) if !is_in_own_network(subnet) => {
            "the subnet joins whichever router its network has"
        }
        _ if template.follow(it, ITS_ROUTER, ROUTER).is_none() => {
            "the network gets a router of its own, which leads to the external network and to no other"
        }
        _ => return,
    };
    translator
        .report
        .0
        .extend(router.map(|router| not_applied("the choice of router", &router.span, why)));
}
