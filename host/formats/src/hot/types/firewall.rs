//! Security groups, with their rules inline or apart.

use mortise_model::expr::{Expr, ExprKind};
use mortise_model::{Diagnostic, Span, Value};

use super::Reads::Name;
use super::names::{GROUP, NET, PORT, RULE, SERVER, SUBNET};
use super::{
    Building, DESCRIPTION, ENABLED, ID, NAME, Type, contribution, each_branch, either, field,
};
use crate::foreign::properties::Use::Own;
use crate::foreign::properties::{Table, is_null, uncompacted};
use crate::foreign::resources::reference;
use crate::foreign::unsupported;
use crate::hot::declarations::Declaration;
use crate::hot::translator::Translator;
use crate::hot::{Template, null};

pub(super) static GROUP_TYPE: Type = Type {
    ours: "firewall",
    table: Table {
        name: GROUP,
        uses: &[
            ("rules", Own),
            ("name", NAME),
            ("description", DESCRIPTION),
            ("stateful", ENABLED),
        ],
        required: &[],
        unsupported: "",
    },
    id: ID,
    attributes: &[],
    lacking: "",
    finish: group,
};

const INLINE: Table = Table {
    name: "rules",
    uses: &[
        ("direction", Own),
        ("ethertype", Own),
        ("protocol", Own),
        ("port_range_min", Own),
        ("port_range_max", Own),
        ("remote_ip_prefix", Own),
        ("remote_mode", Own),
        ("remote_group_id", Own),
        ("description", DESCRIPTION),
    ],
    required: &[],
    unsupported: "",
};

pub(super) static RULE_TYPE: Type = Type {
    ours: "value",
    table: Table {
        name: RULE,
        uses: &[
            ("security_group", Own),
            ("direction", Own),
            ("ethertype", Own),
            ("protocol", Own),
            ("port_range_min", Own),
            ("port_range_max", Own),
            ("remote_ip_prefix", Own),
            ("remote_group", Own),
            ("description", DESCRIPTION),
        ],
        required: &[],
        unsupported: "",
    },
    id: Name,
    attributes: &[],
    lacking: "",
    finish: |building, translator| building.fold_into(&["security_group"], GROUP, translator),
};

/// Stands for each rule of a computed list in turn. No resource can have this name.
const EACH: &str = "/rule";

fn group(building: &mut Building, translator: &mut Translator) {
    let (it, span) = (building.it, &building.it.span);
    let inline = building.take(&["rules"]).unwrap_or(Expr::list([], span));
    let own_id = match it.group {
        None => reference(&it.name, &["id"], span),
        Some(_) => reference(&it.name, &[], span)
            .select(vec![Expr::reference("index", &[], span), Expr::string("id", span)], span),
    };
    for direction in ["ingress", "egress"] {
        let inline =
            each_branch(&inline, &mut |list| inline_rules(list, direction, &own_id, translator));
        let parts = translator.template.parts(it, RULE, &["security_group"]);
        let apart: Vec<_> =
            parts.into_iter().map(|part| rule_apart(part, it, direction, translator)).collect();
        let all = match (&inline.kind, without_nulls(apart, span)) {
            (_, Expr { kind: ExprKind::List(none), .. }) if none.is_empty() => inline.clone(),
            (ExprKind::List(some), Expr { kind: ExprKind::List(more), .. }) => {
                Expr::list(some.iter().cloned().chain(more), span)
            }
            (_, apart) => Expr::formula(
                "flatten([inline, apart])",
                &[("inline", &inline), ("apart", &apart)],
                span,
            ),
        };
        // Only a rule of its own takes away the one that lets everything out.
        let rules = match &inline.kind {
            _ if direction == "ingress" => all,
            ExprKind::List(none) if none.is_empty() => null(span),
            ExprKind::List(_) => all,
            _ => Expr::formula(
                "inline == null || size(inline) == 0 ? null : all",
                &[("inline", &inline), ("all", &all)],
                span,
            ),
        };
        building.set(direction, Some(rules));
    }
    if let Some(net) = network_of(it, translator.template) {
        let id = translator.if_made(net, reference(&net.name, &["id"], span));
        building.mapped.set(
            "network",
            Expr::formula("deployment.provider == 'openstack' ? null : it", &[("it", &id)], span),
        );
    }
}

/// Other clouds tie a group to a network, so it goes where its servers are.
fn network_of<'t>(group: &Declaration, template: &'t Template) -> Option<&'t Declaration> {
    let mut open =
        [SERVER, PORT].map(|of_type| template.users(group, of_type, &["security_groups"])).concat();
    if open.is_empty() {
        let nets = template.all(NET);
        return nets.first().copied().filter(|_| nets.len() == 1);
    }
    for step in [SERVER, PORT, SUBNET] {
        let named = |it: &&Declaration| {
            let keys = ["networks", "network", "network_id", "fixed_ips"];
            keys.iter().flat_map(|key| template.mentioned(it.property(&[key]))).collect::<Vec<_>>()
        };
        let further: Vec<_> = open.iter().filter(|it| it.is(step)).flat_map(named).collect();
        open.extend(further);
    }
    open.into_iter().find(|it| it.is(NET))
}

fn inline_rules(list: &Expr, direction: &str, own_id: &Expr, translator: &mut Translator) -> Expr {
    let span = &list.span;
    let one = |written: &Expr| {
        let (id, at) = (field(written, "remote_group_id"), &written.span);
        let id = if matches!(&id.kind, ExprKind::Reference(it) if it.root != "inputs") {
            id
        } else {
            either(id, own_id)
        };
        let by_group =
            Expr::formula("it == 'remote_group_id'", &[("it", &field(written, "remote_mode"))], at);
        rule(&mut |key| field(written, key), only_if(by_group.simplified(), id), direction, at)
    };
    if let ExprKind::List(items) = &uncompacted(list).kind {
        let mut checked = |item: &Expr| {
            if matches!(uncompacted(item).kind, ExprKind::Map(_) | ExprKind::Literal(_)) {
                translator.mapper().apply(&INLINE, item);
            }
            one(item)
        };
        return without_nulls(
            items.iter().map(|item| each_branch(item, &mut checked)).collect(),
            span,
        );
    }
    // A misspelt key must not leave a rule wider than it was meant to be.
    let item = Expr::reference(EACH, &[], span);
    let known = Expr::list(INLINE.uses.iter().map(|(key, _)| Expr::string(*key, span)), span);
    let error =
        Diagnostic::error("unknown-property", "one of these rules has a key that no rule has");
    let keys: Vec<_> = INLINE.uses.iter().map(|(key, _)| *key).collect();
    let refusal =
        Expr::refusal(error.at(span).help(format!("choose from `{}`", keys.join("`, `"))), span);
    let holes = [("it", &item), ("known", &known), ("rule", &one(&item)), ("refusal", &refusal)];
    let body = Expr::formula("it.all(key, key in known) ? rule : refusal", &holes, span);
    let list = Expr::formula("flatten([it])", &[("it", list)], span);
    Expr::formula("compact(it)", &[("it", &Expr::for_each(list, EACH, &body, span))], span)
}

fn rule_apart(
    part: &Declaration,
    host: &Declaration,
    direction: &str,
    translator: &mut Translator,
) -> Expr {
    let mut property = |key: &str| {
        let unset =
            if key == "protocol" { Expr::string("tcp", &part.span) } else { null(&part.span) };
        translator.property(part, &[key]).unwrap_or(unset)
    };
    let group = property("remote_group");
    let rule = rule(&mut property, group, direction, &part.span);
    if is_null(&rule) { rule } else { contribution(part, host, rule, translator) }
}

/// Null if it is for the other direction.
fn rule(property: &mut dyn FnMut(&str) -> Expr, group: Expr, direction: &str, span: &Span) -> Expr {
    let refusal =
        |what, help, at: &Expr| Expr::refusal(unsupported(what, &at.span, help), &at.span);
    let written = property("protocol");
    let code = "it == null ? 'all' : [dig({'tcp': 'tcp', '6': 'tcp', 'udp': 'udp', '17': 'udp', 'icmp': 'icmp', \
                '1': 'icmp', 'any': 'all', '0': 'all'}, [lower(string(it))], null)].map(name, name == null ? refusal : name)[0]";
    let other =
        refusal("this protocol", "use `tcp`, `udp` or `icmp`, or leave it out for all", &written);
    let protocol =
        Expr::formula(code, &[("it", &written), ("refusal", &other)], &written.span).simplified();

    let [min, max, prefix, family, way] =
        ["port_range_min", "port_range_max", "remote_ip_prefix", "ethertype", "direction"]
            .map(property);
    let other = refusal("this direction", "use `ingress` or `egress`", &way);
    let wanted = Expr::string(direction, span);
    let holes = [
        ("protocol", &protocol),
        ("min", &min),
        ("max", &max),
        ("prefix", &prefix),
        ("family", &family),
        ("group", &group),
        ("way", &way),
        ("wanted", &wanted),
        ("refusal", &other),
    ];
    let compute = |code, at: &Expr| Expr::formula(code, &holes, &at.span).simplified();
    let port = "!(protocol in ['tcp', 'udp']) ? null : min == null && max == null ? '1-65535' \
                : max == null || string(min) == string(max) ? string(min) : string(min) + '-' + string(max)";
    let cidr = match is_null(&group) {
        true => compute("prefix == null && family == 'IPv6' ? '::/0' : prefix", &prefix),
        false if matches!(group.kind, ExprKind::Reference(_)) => null(span),
        false => compute(
            "group != null ? null : prefix == null && family == 'IPv6' ? '::/0' : prefix",
            &prefix,
        ),
    };
    let entries = [
        ("port", compute(port, &min)),
        (
            "icmp_type",
            if is_null(&min) {
                null(span)
            } else {
                compute("protocol == 'icmp' ? min : null", &min)
            },
        ),
        (
            "icmp_code",
            if is_null(&max) {
                null(span)
            } else {
                compute("protocol == 'icmp' ? max : null", &max)
            },
        ),
        ("cidr", cidr),
        ("firewall", group.clone()),
    ];
    let rule = Expr::map(
        [("protocol", protocol.clone())].into_iter().chain(entries).filter(|(_, it)| !is_null(it)),
        span,
    );
    let applies = compute(
        "way == null ? wanted == 'ingress' : way in ['ingress', 'egress'] ? way == wanted : refusal",
        &way,
    );
    only_if(applies, rule)
}

fn only_if(test: Expr, value: Expr) -> Expr {
    let span = value.span.clone();
    match test.constant() {
        Some(Value::Bool(true)) => value,
        Some(_) => null(&span),
        None => Expr::conditional(test, value, null(&span), &span),
    }
}

fn without_nulls(mut rules: Vec<Expr>, span: &Span) -> Expr {
    rules.retain(|it| !is_null(it));
    let has_gaps = rules.iter().any(|it| !matches!(it.kind, ExprKind::Map(_)));
    let list = Expr::list(rules, span);
    if has_gaps { Expr::formula("compact(it)", &[("it", &list)], span) } else { list }
}
