//! The parts of a VPC that no portable type stands for.
//!
//! Each is an [`object`], which carries tags, or a [`link`] between objects, which cannot.

pub mod address_association;
pub mod firewall_rule;
pub mod gateway_attachment;
pub mod interface;
pub mod interface_attachment;
pub mod internet_gateway;
mod link;
pub mod nat_gateway;
mod object;
pub mod route;
pub mod route_association;
pub mod route_table;

use std::net::Ipv4Addr;

use mortise_sdk::attempt::State;
use mortise_sdk::{Finding, Json, Result};
use schemars::JsonSchema;
use serde::Serialize;

type Request<C> = mortise_sdk::Request<C, State>;

/// What each property really is, for those that are not as the config says.
type Differences = Vec<(&'static str, Json)>;

#[derive(Serialize, JsonSchema)]
pub struct Id {
    /// EC2's name for it.
    id: String,
}

fn differing<const N: usize>(properties: [(&'static str, bool, Json); N]) -> Differences {
    properties.into_iter().filter(|it| it.1).map(|(name, _, actual)| (name, actual)).collect()
}

fn bad_address(address: Option<&String>, property: &str) -> Option<Finding> {
    address.filter(|it| it.parse::<Ipv4Addr>().is_err()).map(|address| {
        Finding::error("bad-address", format!("`{address}` is not an IPv4 address"))
            .help("write one like `10.0.1.5`, with no prefix length")
            .at(property)
    })
}

/// An ID of nothing, for a dry run. What the real call names is often still to be made.
fn nothing(prefix: &str) -> String {
    format!("{prefix}-00000000000000000")
}

/// A dry run with made-up IDs can tell only whether the action is allowed.
fn permission(found: Result<Option<Finding>>) -> Result<Vec<Finding>> {
    Ok(found?.into_iter().filter(|finding| finding.code == "not-allowed").collect())
}
