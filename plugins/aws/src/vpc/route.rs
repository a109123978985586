//! One route of a route table.

use aws_sdk_ec2::types::RouteOrigin;
use ipnet::IpNet;
use mortise_sdk::attempt::State;
use mortise_sdk::{Failure, Finding, ResourceType, Result, json};
use schemars::JsonSchema;
use serde::Deserialize;

use super::link::{self, Found, Link};
use super::{Id, differing, nothing};
use crate::config::bad_id;
use crate::ec2::{call, call_if_found, client, dry_run, lists};

/// How the names of what a route can lead to start.
const HOPS: [&str; 12] = [
    "igw-", "nat-", "i-", "eni-", "pcx-", "tgw-", "vgw-", "vpce-", "eigw-", "lgw-", "cagw-", "arn:",
];

/// A route in a route table.
#[derive(Deserialize, JsonSchema)]
pub struct Config {
    /// The `id` of its table.
    #[schemars(extend("x-effect" = "replace"))]
    table: String,
    /// An IPv4 or IPv6 range, or the ID of a prefix list.
    #[schemars(example = &"0.0.0.0/0", extend("x-effect" = "replace"))]
    destination: String,
    /// The ID of a gateway of any kind, an instance, an interface, a peering connection or an
    /// endpoint, or the ARN of a core network.
    #[schemars(extend("x-effect" = "update", "x-alters" = []))]
    via: String,
}

pub const TYPE: ResourceType<Config, Id, State> = link::resource_type("route").examples(|| {
    let table = "${{ route-table.id }}";
    let route = |to, via| json!({ "table": table, "destination": to, "via": via });
    let (nat, router) = ("${{ nat-gateway.id }}", "${{ interface.id }}");
    vec![route("0.0.0.0/0", nat), route("0.0.0.0/0", router), route("10.1.0.0/16", router)]
});

/// EC2 has a parameter for each kind of destination, alike in three calls that share no trait.
macro_rules! place {
    ($call:expr, $route:expr) => {{
        let (call, destination) = ($call.route_table_id(&$route.table), $route.destination()?);
        match &destination {
            it if it.starts_with("pl-") => call.destination_prefix_list_id(it),
            it if it.contains(':') => call.destination_ipv6_cidr_block(it),
            it => call.destination_cidr_block(it),
        }
    }};
}

/// And one for each kind of next hop.
macro_rules! whole {
    ($call:expr, $route:expr) => {{
        let (call, via) = (place!($call, $route), &$route.via);
        match via.split(['-', ':']).next().unwrap_or_default() {
            "nat" => call.nat_gateway_id(via),
            "i" => call.instance_id(via),
            "eni" => call.network_interface_id(via),
            "pcx" => call.vpc_peering_connection_id(via),
            "tgw" => call.transit_gateway_id(via),
            "vpce" => call.vpc_endpoint_id(via),
            "eigw" => call.egress_only_internet_gateway_id(via),
            "lgw" => call.local_gateway_id(via),
            "cagw" => call.carrier_gateway_id(via),
            "arn" => call.core_network_arn(via),
            _ => call.gateway_id(via),
        }
    }};
}

impl Config {
    /// As EC2 spells it.
    fn destination(&self) -> Result<String> {
        match self.destination.parse::<IpNet>() {
            Ok(range) => Ok(range.trunc().to_string()),
            Err(_) if self.destination.starts_with("pl-") => Ok(self.destination.clone()),
            Err(_) => Err(Failure::invalid(format!("`{}` is not a range", self.destination))
                .hint("write one like `0.0.0.0/0` or `::/0`, or the ID of a prefix list")
                .at("/destination")),
        }
    }
}

impl Link for Config {
    fn findings(&self) -> Vec<Finding> {
        let via = HOPS.iter().all(|start| !self.via.starts_with(start)).then(|| {
            Finding::error("bad-id", format!("a route cannot lead to `{}`", self.via))
                .help(format!("use an ID that starts with one of `{}`", HOPS.join("`, `")))
                .at("/via")
        });
        let table = bad_id(Some(&self.table), "route table", "rtb-", "/table");
        let destination = self.destination().err().map(|why| Finding::of("bad-range", why));
        [table, destination, via].into_iter().flatten().collect()
    }

    fn taken(&self) -> (&'static str, String) {
        ("/destination", format!("{} already has a route to {}", self.table, self.destination))
    }

    fn find(&self) -> Result<Option<Found>> {
        let destination = self.destination()?;
        let tables = lists::route_tables(&[lists::exactly("route-table-id", &self.table)])?;
        let route = tables.iter().flat_map(|table| table.routes()).find(|it| {
            let range = it.destination_cidr_block().or(it.destination_ipv6_cidr_block());
            // One that a VPN propagates can share its destination with one that is written.
            range.or(it.destination_prefix_list_id()) == Some(&destination)
                && it.origin() != Some(&RouteOrigin::EnableVgwRoutePropagation)
        });
        let Some(route) = route else { return Ok(None) };
        // A route to an attached interface names its instance too, and the other way round.
        let hops = [
            route.gateway_id(),
            route.nat_gateway_id(),
            route.instance_id(),
            route.network_interface_id(),
            route.vpc_peering_connection_id(),
            route.transit_gateway_id(),
            route.egress_only_internet_gateway_id(),
            route.local_gateway_id(),
            route.carrier_gateway_id(),
            route.core_network_arn(),
        ];
        let actual = hops.into_iter().flatten().next();
        Ok(Some(Found {
            id: format!("{}|{destination}", self.table),
            is_changing: false,
            differences: differing([("via", !hops.contains(&Some(&self.via)), actual.into())]),
        }))
    }

    fn rehearse(&self) -> Result<Option<Finding>> {
        let any = Self { table: nothing("rtb"), destination: "::/0".into(), via: nothing("igw") };
        dry_run("CreateRoute", false, whole!(client().create_route(), any).dry_run(true).send())
    }

    fn make(&self) -> Result<()> {
        call("CreateRoute", whole!(client().create_route(), self).send()).map(drop)
    }

    fn redirect(&self, _: &Found) -> Result<()> {
        call("ReplaceRoute", whole!(client().replace_route(), self).send()).map(drop)
    }

    fn remove(&self, _: &Found) -> Result<()> {
        call_if_found("DeleteRoute", place!(client().delete_route(), self).send()).map(drop)
    }
}
