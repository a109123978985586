//! Security groups, with their rules inline or apart.

use mortise_model::expr::{Expr, ExprKind};
use mortise_model::{Diagnostic, Span, Value};

use super::Attribute::Property;
use super::names::{EGRESS, GROUP, INGRESS};
use super::{Building, ID, Join, Template, Type, both, either};
use crate::foreign::properties::Use::{self, As, Own, Unapplied};
use crate::foreign::properties::{Mapped, Mapper, Table, may_be_null, reads_resource};
use crate::foreign::unsupported;

const DESCRIPTION: Use = Unapplied("a firewall keeps no descriptions, and works the same without");

pub(super) static GROUP_TYPE: Type = Type {
    ours: "firewall",
    table: Table {
        name: GROUP,
        uses: &[
            ("VpcId", As("network")),
            ("SecurityGroupIngress", Own),
            ("SecurityGroupEgress", Own),
            ("Tags", Own),
            ("GroupDescription", DESCRIPTION),
            (
                "GroupName",
                Unapplied("the provider names it, so that it can be replaced while in use"),
            ),
        ],
        required: &["GroupDescription"],
        unsupported: "",
    },
    reference: ID,
    attributes: &[("GroupId", ID), ("Id", ID), ("VpcId", Property("VpcId"))],
    finish: group,
};

/// One list serves both directions, as in Heat.
const RULE: &[(&str, Use)] = &[
    ("IpProtocol", Own),
    ("FromPort", Own),
    ("ToPort", Own),
    ("CidrIp", Own),
    ("CidrIpv6", Own),
    ("SourceSecurityGroupId", Own),
    ("SourceSecurityGroupName", Own),
    ("SourceSecurityGroupOwnerId", Own),
    ("DestinationSecurityGroupId", Own),
    ("Description", DESCRIPTION),
    ("GroupId", Own),
    ("GroupName", Own),
];

/// Only a rule that is a resource has the last two, which name its group.
pub(super) const fn rule_table(name: &'static str, is_resource: bool) -> Table {
    let uses = if is_resource { RULE } else { RULE.split_at(RULE.len() - 2).0 };
    Table {
        name,
        uses,
        required: &["IpProtocol"],
        unsupported: "SourcePrefixListId DestinationPrefixListId",
    }
}

fn group(mapped: &mut Mapped, building: &mut Building) {
    let template = building.template;
    for (key, property) in [("SecurityGroupIngress", "ingress"), ("SecurityGroupEgress", "egress")]
    {
        let table = rule_table(key, false);
        let table = if template.is_heat { Table { required: &[], ..table } } else { table };
        let convert = |mapper: &mut Mapper, it: &Expr| rule(&table, it, template, mapper);
        let inline = mapped.take(key).map(|list| building.mapper.items(key, &list, &convert));
        let Some(rules) = both(inline, apart(building.joined(property), building.it.span)) else {
            continue;
        };
        // With no rule of its own for what goes out, a group keeps the one that allows everything.
        let or_default = || {
            Expr::formula("it == null || size(it) == 0 ? null : it", &[("it", &rules)], &rules.span)
        };
        let is_sure = matches!(&rules.kind, ExprKind::List(items) if !items.is_empty());
        mapped.set(
            property,
            if property == "egress" && !is_sure { or_default() } else { rules.clone() },
        );
    }
}

fn apart(joins: Vec<Join>, span: &Span) -> Option<Expr> {
    let (is_empty, has_gaps) = (joins.is_empty(), joins.iter().any(|join| join.when.is_some()));
    let item = |Join { when, value, .. }| match when {
        Some(when) => Expr::conditional(when, value, Expr::literal(Value::Null, span), span),
        None => value,
    };
    let list = Expr::list(joins.into_iter().map(item), span);
    (!is_empty)
        .then(|| if has_gaps { Expr::formula("compact(it)", &[("it", &list)], span) } else { list })
}

pub(super) fn fold(properties: &Expr, building: &mut Building) -> (&'static str, Expr) {
    let (property, name) =
        if building.it.is(INGRESS) { ("ingress", INGRESS) } else { ("egress", EGRESS) };
    (property, rule(&rule_table(name, true), properties, building.template, &mut building.mapper))
}

fn rule(table: &Table, written: &Expr, template: &Template, mapper: &mut Mapper) -> Expr {
    convert(mapper.apply(table, written), &written.span, template, mapper)
}

pub(super) fn convert(
    mut mapped: Mapped,
    span: &Span,
    template: &Template,
    mapper: &mut Mapper,
) -> Expr {
    // Heat takes a rule with no protocol to allow all of them.
    let is_optional = template.is_heat && !mapped.is_broken;
    let usual = is_optional.then(|| Expr::literal(Value::String("-1".into()), span));
    if let Some(protocol) = mapped.take("IpProtocol").or(usual) {
        traffic(&protocol, template.is_heat, &mut mapped);
        peer(&mut mapped, span, template, mapper);
    }
    mapped.into_config(span)
}

fn traffic(written: &Expr, is_heat: bool, mapped: &mut Mapped) {
    let span = &written.span;
    let names = "{'tcp': 'tcp', '6': 'tcp', 'udp': 'udp', '17': 'udp', 'icmp': 'icmp', '1': 'icmp', \
                 '-1': 'all', 'all': 'all'}";
    let names = Expr::formula(names, &[], span).simplified();
    let refusal =
        Expr::refusal(unsupported("this protocol", span, "use `tcp`, `udp`, `icmp` or `-1`"), span);
    let code = "lower(string(it)) in names ? names[lower(string(it))] : refusal";
    let holes = [("it", written), ("names", &names), ("refusal", &refusal)];
    let protocol = Expr::formula(code, &holes, span).simplified();

    let [from, to] = ["FromPort", "ToPort"]
        .map(|key| mapped.take(key).unwrap_or(Expr::literal(Value::Null, span)));
    // Heat takes a rule with no ports to open all of them.
    let every = if is_heat { Value::String("0-65535".into()) } else { Value::Null };
    let every = Expr::literal(every, span);
    let code = "protocol in ['icmp', 'all'] ? null : from == null && to == null ? every \
                : from == null || to == null ? null \
                : string(from) == string(to) ? string(from) : string(from) + '-' + string(to)";
    let holes = [("protocol", &protocol), ("from", &from), ("to", &to), ("every", &every)];
    let port = Expr::formula(code, &holes, &from.span).simplified();
    let [icmp_type, icmp_code] = [&from, &to].map(|number| {
        let code = "protocol != 'icmp' || from == null || it == null || int(from) < 0 || int(it) < 0 \
                    ? null : int(it)";
        let holes = [("protocol", &protocol), ("from", &from), ("it", number)];
        Expr::formula(code, &holes, &number.span).simplified()
    });
    mapped.set("protocol", protocol);
    for (name, value) in [("port", port), ("icmp_type", icmp_type), ("icmp_code", icmp_code)] {
        if value.constant() != Some(Value::Null) {
            mapped.set(name, value);
        }
    }
}

/// Mortise would take a rule with no other end to allow anyone, so it is never given one.
fn peer(mapped: &mut Mapped, span: &Span, template: &Template, mapper: &mut Mapper) {
    let keys = [
        "CidrIp",
        "CidrIpv6",
        "SourceSecurityGroupId",
        "DestinationSecurityGroupId",
        "SourceSecurityGroupName",
    ];
    let ends = keys.map(|key| mapped.take(key));
    let sure = ends.iter().flatten().filter(|end| !may_be_null(end)).count();
    let [v4, v6, source, destination, name] = ends;
    // A borrowed group's template does not hold its neighbours, and Heat takes an ID for a name.
    let is_own = |group: &Expr| {
        template.source_of(group, GROUP).is_some() || (template.is_heat && reads_resource(group))
    };
    if let Some(name) = name.as_ref().filter(|name| !is_own(name)) {
        let help = "give its ID in `SourceSecurityGroupId`";
        mapper.refuse_if_set(
            name,
            &unsupported("finding a security group by its name", &name.span, help),
        );
    }
    let (mut cidr, group) = (either(v4, v6), either(either(source, destination), name));
    if let Some(owner) =
        mapped.take("SourceSecurityGroupOwnerId").filter(|_| !group.as_ref().is_some_and(is_own))
    {
        let help = "remove it, if the group is in the same account";
        mapper
            .refuse_if_set(&owner, &unsupported("`SourceSecurityGroupOwnerId`", &owner.span, help));
    }
    let error =
        Diagnostic::error("bad-rule", "this rule must name one network or one security group");
    let error = error.at(span).help("give it one of `CidrIp`, `CidrIpv6` and a group's ID");
    match sure {
        0 => {
            let [network, other] =
                [&cidr, &group].map(|it| it.clone().unwrap_or(Expr::literal(Value::Null, span)));
            let holes =
                [("cidr", &network), ("group", &other), ("refusal", &Expr::refusal(error, span))];
            cidr =
                Some(Expr::formula("cidr != null || group != null ? cidr : refusal", &holes, span));
        }
        1 => {}
        _ => {
            mapper.refuse(error, span);
            mapped.is_broken = true;
        }
    }
    cidr.into_iter().for_each(|cidr| mapped.set("cidr", cidr));
    group.into_iter().for_each(|group| mapped.set("firewall", group));
}
