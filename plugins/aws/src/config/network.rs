//! The configs of a network and a subnet.

use mortise_sdk::attempt::State;
use mortise_sdk::portable::{network, subnet};
use mortise_sdk::{Diff, Effect, Failure, Finding, Json, Request, Result};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{NoExtras, bad_id, bad_tags};

/// A VPC, with an internet gateway and a default route to it.
#[derive(Deserialize, JsonSchema)]
pub struct Network {
    #[serde(flatten)]
    pub portable: network::Config,
    /// Settings that only the `aws` provider reads.
    #[serde(default)]
    #[schemars(extend("x-effect" = "update", "x-alters" = [], "default" = {}))]
    pub aws: NetworkExtras,
}

#[derive(Default, Deserialize, JsonSchema)]
pub struct NetworkExtras {
    /// Whether its routes are resources of their own. It then writes no default route, and with
    /// `internet: false` it leaves alone a gateway that something else attaches.
    #[serde(default)]
    pub separate_routing: bool,
}

/// A subnet of a VPC, in one availability zone.
#[derive(Deserialize, JsonSchema)]
pub struct Subnet {
    #[serde(flatten)]
    pub portable: subnet::Config,
    #[serde(flatten)]
    _aws: NoExtras,
}

pub fn validate_network(request: &Request<Network, State>) -> Result<Vec<Finding>> {
    let config = &request.config.portable;
    let mut findings = config.findings();
    findings.extend(bad_length(config.range()));
    findings.extend(bad_tags(&request.target, &config.tags, "/tags")?);
    Ok(findings)
}

/// The portable schema knows nothing of the output `gateway`.
pub fn refine_network(_: &Request<Json, Json>, diff: &mut Diff) -> Result<()> {
    if diff.changes.iter().any(|it| it.property == "internet") {
        diff.unknown_outputs.push("gateway".into());
    }
    Ok(())
}

pub fn validate_subnet(request: &Request<Subnet, State>) -> Result<Vec<Finding>> {
    let config = &request.config.portable;
    let mut findings = config.findings();
    findings.extend(bad_length(config.range()));
    findings.extend(bad_id(Some(&config.network), "network", "vpc-", "/network"));
    findings.extend(bad_tags(&request.target, &config.tags, "/tags")?);
    Ok(findings)
}

/// The new subnet would be made beside the old one, and EC2 lets no two share a range.
pub fn refine_subnet(request: &Request<Json, Json>, diff: &mut Diff) -> Result<()> {
    let replacing = diff.changes.iter().filter(|it| it.effect == Effect::Replace);
    if replacing.map(|it| it.property.as_str()).eq(["zone"]) && request.is_known("/zone") {
        return Err(Failure::invalid("a subnet cannot keep its range and change its zone")
            .hint("change `cidr` too, since the new subnet is made before the old one goes")
            .at("/zone"));
    }
    Ok(())
}

fn bad_length(range: Result<String>) -> Option<Finding> {
    let range = range.ok()?;
    let length: u8 = range.split_once('/')?.1.parse().ok()?;
    (!(16..=28).contains(&length)).then(|| {
        Finding::error("bad-range", format!("EC2 takes no range of the size of `{range}`"))
            .help("use a prefix length from `/16` to `/28`")
            .at("/cidr")
    })
}
