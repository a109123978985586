//! The portable type `subnet`.

use ipnet::IpNet;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Tags, cidr, network};
use crate::review::{Resource, Review};
use crate::{Finding, Json, Result, json};

/// A part of a network, from which instances get their private addresses.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct Config {
    /// The `id` of its network.
    #[schemars(extend("x-effect" = "replace"))]
    pub network: String,
    /// Its IPv4 range, within the network's.
    #[schemars(example = &"10.0.1.0/24", extend("x-effect" = "replace"))]
    pub cidr: String,
    /// The availability zone of its instances, where the cloud ties a subnet to one.
    #[schemars(extend("x-effect" = "replace"))]
    pub zone: Option<String>,
    /// Labels, by name.
    #[serde(default)]
    #[schemars(extend("x-effect" = "update", "x-alters" = [], "x-public" = true))]
    pub tags: Tags,
}

impl Config {
    /// `cidr`, as a cloud spells it.
    pub fn range(&self) -> Result<String> {
        cidr::range(&self.cidr)
    }

    pub fn findings(&self) -> Vec<Finding> {
        self.range().err().map(|failure| Finding::of("bad-range", failure)).into_iter().collect()
    }
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Outputs {
    /// The provider's name for it, for an instance's `subnet`.
    pub id: String,
    /// Its range.
    pub cidr: String,
}

/// For the `review` of `subnet`: ranges that overlap, or that lie outside their network's.
pub fn review(review: &Review) -> Vec<Finding> {
    let resources = review.by_name();
    let range = |it: &Resource| cidr::parse(it.at("/cidr").as_str()?).ok();
    let placed = review.of_type("subnet").filter_map(|subnet| {
        let network = subnet.link("/network").or(subnet.at("/network").as_str())?;
        Some((network, range(subnet)?, subnet))
    });
    let mut placed: Vec<_> = placed.collect();
    // Two ranges are apart or one holds the other, so in this order the wider comes first.
    placed.sort_by_key(|(network, range, _)| (*network, range.addr(), range.prefix_len()));
    let (mut findings, mut widest) = (Vec::new(), None::<(&str, IpNet, &Resource)>);
    for (network, own, subnet) in placed {
        let whole =
            resources.get(network).filter(|it| it.type_name == "network" && it.is_known("/cidr"));
        let whole = whole.and_then(|it| range(it).or(network::USUAL_RANGE.parse().ok()));
        if let Some(whole) = whole.filter(|whole| !whole.contains(&own)) {
            let message = format!("{own} is not within {whole}, the range of `{network}`");
            let finding = if subnet.certain { Finding::error } else { Finding::warning };
            let help = "choose a range within the network's, or widen that";
            findings.push(finding("bad-range", message).help(help).about(&subnet.name).at("/cidr"));
        }
        match widest.filter(|(other, wide, _)| *other == network && wide.contains(&own)) {
            // Conditions that are not decided yet may keep two apart.
            Some((_, wide, other)) if subnet.certain || other.certain => {
                let message =
                    format!("{own} of `{}` overlaps {wide} of `{}`", subnet.name, other.name);
                let finding =
                    if subnet.certain && other.certain { Finding::error } else { Finding::warning };
                let help = "give each subnet of a network a range of its own";
                findings.push(
                    finding("overlapping-subnets", message)
                        .help(help)
                        .about(&subnet.name)
                        .at("/cidr"),
                );
            }
            Some(_) => {}
            None => widest = Some((network, own, subnet)),
        }
    }
    findings
}

pub fn examples() -> Vec<Json> {
    vec![
        json!({ "network": "${{ network.id }}", "cidr": "10.0.1.0/24" }),
        json!({ "network": "${{ network.id }}", "cidr": "10.0.1.0/24", "tags": { "tier": "web" } }),
    ]
}
