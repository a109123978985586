//! Security groups and their rules.

use mortise_model::expr::{Expr, ExprKind};
use mortise_model::{Diagnostic, Value};

use super::{CREDENTIALS, CloudType, EXTERNAL, ID, IF_MISSING, NAMED, first_set, table};
use crate::cloudify::functions::{Translator, null};
use crate::cloudify::instances::Instance;
use crate::foreign::properties::Use::{self, As, Own, Unapplied};
use crate::foreign::properties::{Mapped, Table, is_null};
use crate::foreign::unsupported;

const DESCRIPTION: (&str, Use) =
    ("description", Unapplied("the provider describes the group itself"));

pub(super) const EC2_GROUP: CloudType = CloudType {
    ours: "firewall",
    table: table(
        "cloudify.aws.nodes.SecurityGroup",
        &[
            ("rules", Own),
            ("tags", As("tags")),
            ("resource_id", NAMED),
            ("aws_config", CREDENTIALS),
            DESCRIPTION,
            EXTERNAL,
        ],
        "",
    ),
    arguments: None,
    attributes: ID,
    finish: |translator, _, mapped| group(translator, &EC2_RULE, mapped),
};

pub(super) const NEUTRON_GROUP: CloudType = CloudType {
    ours: "firewall",
    table: table("cloudify.openstack.nodes.SecurityGroup", OPENSTACK, ""),
    arguments: Some(table("security_group", &[("name", NAMED), DESCRIPTION], "tenant_id")),
    attributes: ID,
    finish: |translator, _, mapped| group(translator, &NEUTRON_RULE, mapped),
};

pub(super) const NOVA_GROUP: CloudType = CloudType {
    table: table("cloudify.openstack.nova_net.nodes.SecurityGroup", OPENSTACK, ""),
    finish: |translator, _, mapped| group(translator, &NOVA_RULE, mapped),
    ..NEUTRON_GROUP
};

const OPENSTACK: &[(&str, Use)] = &[
    ("rules", Own),
    ("disable_default_egress_rules", Own),
    ("resource_id", NAMED),
    ("openstack_config", CREDENTIALS),
    DESCRIPTION,
    EXTERNAL,
    IF_MISSING,
];

const EC2_RULE: Table = Table {
    name: "rules",
    uses: &[
        ("ip_protocol", Own),
        ("from_port", Own),
        ("to_port", Own),
        ("cidr_ip", Own),
        ("src_group_id", Own),
    ],
    required: &["ip_protocol"],
    unsupported: "egress src_group",
};

const NEUTRON_RULE: Table = table(
    "rules",
    &[
        ("direction", Own),
        ("ethertype", Use::Only(&["IPv4", "IPv6"])),
        ("protocol", Own),
        ("port", Own),
        ("port_range_min", Own),
        ("port_range_max", Own),
        ("remote_ip_prefix", Own),
        ("remote_group_id", Own),
        ("remote_group_node", Own),
        ("remote_group_name", Own),
        ("description", Unapplied("a rule has no description here")),
    ],
    "",
);

const NOVA_RULE: Table = table(
    "rules",
    &[
        ("ip_protocol", Own),
        ("port", Own),
        ("from_port", Own),
        ("to_port", Own),
        ("cidr", Own),
        ("group_id", Own),
    ],
    "",
);

fn group(translator: &mut Translator, table: &Table, mapped: &mut Mapped) {
    let (mut ingress, mut egress) = (Vec::new(), Vec::new());
    if let Some(list) = mapped.take("rules") {
        let ExprKind::List(rules) = &list.kind else {
            // This says what is wrong with it.
            translator.mapper().items("rules", &list, &|_, it| it.clone());
            return mapped.set("ingress", Expr::unknown(&list.span));
        };
        for written in rules {
            let (rule, goes_out) = rule(translator, table, written);
            if goes_out { &mut egress } else { &mut ingress }.push(rule);
        }
        mapped.set("ingress", Expr::list(ingress, &list.span));
    }
    // While the default rules let everything out, no other rule adds to them.
    if let Some(closed) = mapped
        .take("disable_default_egress_rules")
        .filter(|it| it.constant() != Some(Value::Bool(false)))
    {
        let holes = [("closed", &closed), ("rules", &Expr::list(egress, &closed.span))];
        mapped.set("egress", Expr::formula("bool(closed) ? rules : null", &holes, &closed.span));
    }
}

/// With whether it is for what goes out.
fn rule(translator: &mut Translator, table: &Table, written: &Expr) -> (Expr, bool) {
    let span = &written.span;
    let mut mapped = translator.mapper().apply(table, written);
    let direction = mapped.take("direction");
    let goes_out = match direction.as_ref().map(|it| (it.constant(), &it.span)) {
        None => false,
        Some((Some(Value::String(it)), _)) if it == "ingress" || it == "egress" => it == "egress",
        Some((_, at)) => {
            translator.report.0.push(unsupported(
                "this `direction`",
                at,
                "write `ingress` or `egress`",
            ));
            false
        }
    };
    let entry = |key: &str| match &written.kind {
        ExprKind::Map(entries) => entries.get(key).map(|it| &it.value),
        _ => None,
    };
    // No protocol means TCP, and a null one means all.
    let usual = if entry("protocol").is_some_and(is_null) { "all" } else { "tcp" };
    let protocol =
        mapped.take("protocol").or(mapped.take("ip_protocol")).unwrap_or(Expr::string(usual, span));
    traffic(&protocol, &mut mapped);

    let by_id =
        ["src_group_id", "remote_group_id", "group_id"].iter().find_map(|key| mapped.take(key));
    let by_name =
        ["remote_group_node", "remote_group_name"].iter().find_map(|key| mapped.take(key));
    let cidr = first_set(&mut mapped, &["cidr_ip", "remote_ip_prefix", "cidr"]);
    let own = by_name
        .iter()
        .chain(&by_id)
        .find_map(|name| Some((own_group(translator, name)?, &name.span)));
    match (
        own,
        &by_name,
        by_id.clone().filter(|it| it.constant() != Some(Value::String(String::new()))),
        cidr,
    ) {
        (Some((group, at)), ..) => mapped.set("firewall", translator.output(&group, "id", at)),
        (_, Some(name), ..) => {
            let help = "name a security group's node, or give an ID in `remote_group_id`";
            translator.report.0.push(unsupported(
                "finding a security group by its name",
                &name.span,
                help,
            ));
        }
        (_, _, Some(id), _) => mapped.set("firewall", id),
        (.., Some(cidr)) => mapped.set("cidr", cidr),
        // Mortise would take a rule with no other end to allow anyone, as only OpenStack's do.
        _ if !table.required.is_empty() && !mapped.is_broken => {
            let error =
                Diagnostic::error("bad-rule", "this rule names no network and no security group");
            translator.report.0.push(error.at(span).help("add `cidr_ip` or `src_group_id`"));
        }
        _ if entry("ethertype").and_then(Expr::constant) == Some(Value::String("IPv6".into())) => {
            mapped.set("cidr", Expr::string("::/0", span));
        }
        _ => {}
    }
    (mapped.into_config(span), goes_out)
}

fn traffic(written: &Expr, mapped: &mut Mapped) {
    let span = &written.span;
    let code =
        "dig({'6': 'tcp', '17': 'udp', '1': 'icmp', '-1': 'all'}, [string(it)], lower(string(it)))";
    let protocol = Expr::formula(code, &[("it", written)], span).simplified();
    let port = mapped.take("port");
    let [from, to] = [["from_port", "port_range_min"], ["to_port", "port_range_max"]].map(|keys| {
        port.clone().or(keys.iter().find_map(|key| mapped.take(key))).unwrap_or(null(span))
    });
    let holes = [("protocol", &protocol), ("from", &from), ("to", &to)];
    let ports = "protocol in ['icmp', 'all'] ? null : from != null && from == to ? string(from) \
                 : string(from == null ? 1 : from) + '-' + string(to == null ? 65535 : to)";
    let parts = [
        ("port", ports),
        ("icmp_type", "protocol == 'icmp' && from != null && int(from) >= 0 ? int(from) : null"),
        (
            "icmp_code",
            "protocol == 'icmp' && from != null && to != null && int(from) >= 0 && int(to) >= 0 ? int(to) : null",
        ),
    ];
    for (name, code) in parts {
        let value = Expr::formula(code, &holes, &from.span).simplified();
        let is_for_icmp = name != "port";
        let is_ruled_out =
            protocol.constant().is_some_and(|it| (it.as_str() == Some("icmp")) != is_for_icmp);
        if !is_ruled_out && !is_null(&value) {
            mapped.set(name, value);
        }
    }
    mapped.set("protocol", protocol);
}

/// The security group of this blueprint that has the name, as a node or in the cloud.
fn own_group(translator: &Translator, name: &Expr) -> Option<Instance> {
    let (topology, name) = (translator.topology, name.constant()?);
    let name = name.as_str().filter(|it| !it.is_empty())?;
    let found = topology.ids().filter(|id| topology[*id].is("firewall")).find(|id| {
        let node = &topology[*id];
        let names = [
            node.property("resource_id"),
            node.property("security_group").and_then(|it| it.get("name")),
        ];
        node.name == name || names.into_iter().flatten().any(|it| it.text() == Some(name))
    });
    found.map(|id| translator.first(id))
}
