//! One host under two names, which would have everything done to it twice, and at once.

use std::collections::HashMap;
use std::net::IpAddr;

use mortise_model::Diagnostic;
use mortise_model::inventory::Inventory;

use super::shown;
use crate::fields::Report;
use crate::hosts::destination;

pub(super) fn report(inventory: &Inventory, report: &mut Report) {
    let remote = inventory.hosts.iter().filter_map(|(name, host)| {
        let (address, way) = destination(name, host)?;
        Some((name, host, spelling(&address), way))
    });
    let remote: Vec<_> = remote.collect();
    let (mut by_name, mut by_place) = (HashMap::new(), HashMap::new());
    for (name, _, address, way) in &remote {
        by_name.entry(spelling(name)).or_insert(*name);
        by_place.entry((address.as_str(), way)).or_insert(*name);
    }
    for (name, host, address, way) in &remote {
        let short = address.split_once('.');
        let short = short.filter(|it| !it.0.is_empty() && address.parse::<IpAddr>().is_err());
        let twins = [
            (by_name.get(&spelling(name)), "differs only in spelling from"),
            (by_place.get(&(address.as_str(), way)), "has the same address, port and user as"),
            (
                short.and_then(|(short, _)| by_place.get(&(short, way))),
                "looks like the full name of",
            ),
        ];
        let twin =
            twins.into_iter().find_map(|(twin, how)| Some((twin.filter(|it| *it != name)?, how)));
        let Some((twin, how)) = twin else { continue };
        let message = format!(
            "the host {} {how} {}, so one machine may count twice",
            shown(name),
            shown(twin)
        );
        let found = Diagnostic::warning("same-host", message).help("list it under one name");
        report.0.push(host.place.iter().fold(found, Diagnostic::at));
    }
}

/// The same for all that DNS, or the parser of addresses, takes for the same.
fn spelling(name: &str) -> String {
    let name = name.trim_end_matches('.').to_lowercase();
    name.parse::<IpAddr>().map_or(name, |address| address.to_string())
}
