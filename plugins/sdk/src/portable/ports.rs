//! Holds the connections that a blueprint implies against the firewalls of their instances.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::firewall::Port;
use crate::review::{Resource, Review, Traffic, TrafficKind};
use crate::{Finding, Severity};

const CODE: &str = "port-closed";

/// Whether a provider's firewalls stop anything.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Firewalls {
    Enforced,
    /// What would fail on a cloud is then only a warning.
    Recorded,
}

/// What a rule lets in over TCP. A part that is unknown counts as letting in all.
struct Opening<'a> {
    ports: (i32, i32),
    /// The only firewall whose instances it lets in.
    peer: Option<&'a str>,
}

type Resources<'a> = BTreeMap<&'a str, &'a Resource>;

/// For the `review` of `instance`. It says nothing of one with a firewall that it cannot see into.
pub fn review(review: &Review, firewalls: Firewalls) -> Vec<Finding> {
    let resources = review.by_name();
    let judge = |(index, traffic): (usize, &Traffic)| {
        let mut to = *resources.get(traffic.to.as_str())?;
        if to.type_name == "address" {
            to = resources.get(to.link("/instance")?)?;
        }
        let guards = guards(to, &resources).filter(|_| to.type_name == "instance")?;
        let mut finding = match guards[..] {
            [] if firewalls == Firewalls::Enforced => unguarded(traffic)?,
            [] => return None,
            _ => closed(traffic, to, &guards, &resources)?,
        };
        if firewalls == Firewalls::Recorded || !to.certain {
            finding.severity = Severity::Warning;
        }
        Some(finding.about_traffic(index))
    };
    review.traffic.iter().enumerate().filter_map(judge).collect()
}

/// None if any is made elsewhere, or may get more rules from another resource.
fn guards<'a>(instance: &'a Resource, resources: &Resources<'a>) -> Option<Vec<&'a Resource>> {
    let mut extras = instance.config.as_object()?.values();
    if extras.any(|it| it.get("interfaces").is_some())
        || instance.unknown.contains(&"/firewalls".into())
    {
        return None;
    }
    let guard = |index| {
        let firewall = *resources.get(instance.link(&format!("/firewalls/{index}"))?)?;
        let spread = firewall.spread.as_ref()?;
        let only_names_it = |name: &String| {
            resources
                .get(name.as_str())
                .is_some_and(|it| matches!(&*it.type_name, "instance" | "firewall"))
        };
        let is_all_there =
            !spread.elsewhere && spread.users.is_empty() && spread.own.iter().all(only_names_it);
        (is_all_there && !firewall.unknown.contains(&"/ingress".into())).then_some(firewall)
    };
    (0..instance.at("/firewalls").as_array().map_or(0, Vec::len)).map(guard).collect()
}

fn openings(firewall: &Resource) -> impl Iterator<Item = Opening<'_>> {
    let rules = firewall.at("/ingress").as_array().into_iter().flatten().enumerate();
    rules.filter_map(|(index, rule)| {
        let ports = match rule["protocol"].as_str() {
            None | Some("tcp") => {
                Port::deserialize(&rule["port"]).ok().and_then(|it| it.range().ok())
            }
            Some("all") => None,
            Some(_) => return None,
        };
        let peer = firewall.link(&format!("/ingress/{index}/firewall"));
        Some(Opening { ports: ports.unwrap_or((0, u16::MAX.into())), peer })
    })
}

fn unguarded(traffic: &Traffic) -> Option<Finding> {
    let Traffic { to, port, kind, .. } = traffic;
    let message = format!(
        "`{to}` has no firewall, and the cloud's default one does not open port {port} for SSH \
         unless someone has changed it"
    );
    let help = format!("give it a `firewall` with `ingress: [{{ port: {port} }}]`");
    (*kind == TrafficKind::Login).then(|| Finding::warning(CODE, message).help(help))
}

fn closed(
    traffic: &Traffic,
    to: &Resource,
    guards: &[&Resource],
    resources: &Resources,
) -> Option<Finding> {
    let from = traffic.from.as_deref().and_then(|name| resources.get(name));
    let own = from.and_then(|from| self::guards(from, resources));
    let lets_in = |opening: &Opening| match (opening.peer, &own) {
        (Some(peer), Some(own)) => own.iter().any(|it| it.name == peer),
        _ => true,
    };
    let open = guards.iter().flat_map(|it| openings(it)).filter(lets_in);
    let mut open: Vec<_> = open.map(|it| it.ports).collect();
    let Traffic { by, port, .. } = traffic;
    if open.iter().any(|(first, last)| (*first..=*last).contains(&(*port).into())) {
        return None;
    }
    open.sort_unstable();
    open.dedup();
    let (to, names) = (&to.name, guards.iter().map(|it| format!("`{}`", it.name)));
    let names = names.collect::<Vec<_>>().join(" and ");
    let spelt = |(first, last): &(i32, i32)| {
        if first == last { first.to_string() } else { format!("{first}-{last}") }
    };
    let seen = match open.iter().map(spelt).collect::<Vec<_>>().join(", ") {
        ports if ports.is_empty() => format!("no port is open to it in {names}"),
        ports => format!("only {ports} is open to it in {names}"),
    };
    let peer = own.iter().flatten().next().map(|it| format!(" from `{}`", it.name));
    let help = format!("add an ingress rule for {port}{}", peer.unwrap_or_default());
    let finding = match traffic.kind {
        TrafficKind::Login => Finding::error(
            CODE,
            format!(
                "Mortise must log in to `{to}` for `{by}`, and nothing lets it reach port {port}: {seen}"
            ),
        ),
        TrafficKind::Link => {
            let message = format!("nothing lets `{by}` reach port {port} on `{to}`: {seen}");
            // With another port open to it, that may be the one that it uses.
            let is_cut_off = open.iter().all(|ports| *ports == (22, 22));
            if is_cut_off { Finding::error(CODE, message) } else { Finding::warning(CODE, message) }
        }
        TrafficKind::Service | TrafficKind::Output => Finding::warning(
            CODE,
            format!(
                "`{by}` counts on port {port} of `{to}`, which no other machine can reach: {seen}"
            ),
        ),
        TrafficKind::Other => return None,
    };
    Some(finding.help(help))
}
