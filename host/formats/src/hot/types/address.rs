//! Floating IPs. A port has its server's ID here, so a `port_id` names an instance.

use super::Reads::{By, Formula, Name, Property};
use super::names::{ASSOCIATION, FLOATING_IP, PORT, SERVER};
use super::{Building, ID, Type, contribution, first_set};
use crate::foreign::properties::Table;
use crate::foreign::properties::Use::{Own, Unapplied};
use crate::foreign::resources::reference;
use crate::hot::Template;
use crate::hot::declarations::Declaration;
use crate::hot::translator::Translator;

const SOURCE: &[&str] = &["floating_network", "floating_network_id"];
const FIXED: (&str, crate::foreign::properties::Use) =
    ("fixed_ip_address", Unapplied("it leads to the one address that the server has"));

pub(super) static FLOATING_IP_TYPE: Type = Type {
    ours: "address",
    table: Table {
        name: FLOATING_IP,
        uses: &[("floating_network", Own), ("floating_network_id", Own), ("port_id", Own), FIXED],
        required: &[],
        unsupported: "dns_domain dns_name floating_ip_address floating_subnet value_specs",
    },
    id: ID,
    attributes: &[
        ("floating_ip_address", Formula("it.address")),
        ("floating_network_id", Property(SOURCE)),
        ("port_id", Property(&["port_id"])),
        (
            "fixed_ip_address",
            By(|subject, translator| {
                let (template, at) = (translator.template, &subject.it.span);
                let port = template.follow(subject.of, &["port_id"], PORT);
                match port.and_then(|port| super::port::server_of(port, template)) {
                    Some(server) => Some(reference(&server.name, &["private_ip"], at)),
                    None => translator.unreadable(
                        "`fixed_ip_address` of a floating IP that names no port of this template",
                        at,
                    ),
                }
            }),
        ),
    ],
    lacking: "router_id tenant_id",
    finish: floating_ip,
};

pub(super) static ASSOCIATION_TYPE: Type = Type {
    ours: "value",
    table: Table {
        name: ASSOCIATION,
        uses: &[("floatingip_id", Own), ("port_id", Own), FIXED],
        required: &["port_id"],
        unsupported: "",
    },
    id: Name,
    attributes: &[],
    lacking: "",
    finish: |building, translator| building.fold_into(&["floatingip_id"], FLOATING_IP, translator),
};

fn floating_ip(building: &mut Building, translator: &mut Translator) {
    let (it, template) = (building.it, translator.template);
    let source = building.need(SOURCE, translator);
    building.set("openstack.external_network", source);
    let mut servers = Vec::from_iter(building.take(&["port_id"]));
    for part in template.parts(it, ASSOCIATION, &["floatingip_id"]) {
        let port = translator.property(part, &["port_id"]);
        servers.extend(port.map(|port| contribution(part, it, port, translator)));
    }
    for server in template.users(it, SERVER, &["networks"]) {
        servers.push(translator.if_made(server, reference(&server.name, &["id"], &it.span)));
    }
    building.set("instance", first_set(servers));
}

/// The floating IP that is sure to lead to a server in the end.
pub(super) fn leading_to<'t>(
    server: &Declaration,
    template: &'t Template,
) -> Option<&'t Declaration> {
    let listed = template.mentioned(server.property(&["networks"]));
    let ends = || listed.iter().copied().filter(|it| it.is(PORT)).chain([server]);
    let direct = ends().flat_map(|end| template.users(end, FLOATING_IP, &["port_id"]));
    let associations = ends().flat_map(|end| template.users(end, ASSOCIATION, &["port_id"]));
    let associated = associations
        .filter(|it| it.condition.is_none())
        .filter_map(|it| template.follow(it, &["floatingip_id"], FLOATING_IP));
    let mut all = listed.iter().copied().chain(direct).chain(associated);
    all.find(|it| it.is(FLOATING_IP) && it.condition.is_none() && server.group.is_none())
}
