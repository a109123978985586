//! What joins an internet gateway to a VPC.

use aws_sdk_ec2::types::AttachmentStatus::{Attaching, Detaching};
use mortise_sdk::attempt::State;
use mortise_sdk::{Finding, ResourceType, Result, json};
use schemars::JsonSchema;
use serde::Deserialize;

use super::link::{self, Found, Link};
use super::{Id, differing, nothing};
use crate::config::bad_id;
use crate::ec2::{call, call_if_found, client, dry_run, lists, required};

/// Attaches an internet gateway to a network.
#[derive(Deserialize, JsonSchema)]
pub struct Config {
    /// The `id` of a network that has `internet: false` and `aws.separate_routing`.
    #[schemars(extend("x-effect" = "replace"))]
    network: String,
    /// The `id` of the gateway.
    #[schemars(extend("x-effect" = "replace"))]
    gateway: String,
}

pub const TYPE: ResourceType<Config, Id, State> = link::resource_type("gateway-attachment")
    .examples(|| {
        vec![json!({ "network": "${{ network.id }}", "gateway": "${{ internet-gateway.id }}" })]
    });

impl Link for Config {
    fn findings(&self) -> Vec<Finding> {
        let network = bad_id(Some(&self.network), "network", "vpc-", "/network");
        let gateway = bad_id(Some(&self.gateway), "gateway", "igw-", "/gateway");
        network.into_iter().chain(gateway).collect()
    }

    fn taken(&self) -> (&'static str, String) {
        ("/network", format!("{} already has an internet gateway", self.network))
    }

    fn find(&self) -> Result<Option<Found>> {
        let attached = lists::gateways(lists::exactly("attachment.vpc-id", &self.network))?;
        let Some(gateway) = attached.first() else { return Ok(None) };
        let id = required(gateway.internet_gateway_id(), "ID")?;
        let mut states = gateway.attachments().iter().map(|it| it.state());
        Ok(Some(Found {
            id: id.into(),
            is_changing: states.any(|state| matches!(state, Some(Attaching | Detaching))),
            differences: differing([("gateway", id != self.gateway, id.into())]),
        }))
    }

    fn rehearse(&self) -> Result<Option<Finding>> {
        let attach = client().attach_internet_gateway().internet_gateway_id(nothing("igw"));
        dry_run("AttachInternetGateway", false, attach.vpc_id(nothing("vpc")).dry_run(true).send())
    }

    fn make(&self) -> Result<()> {
        let attach = client().attach_internet_gateway().internet_gateway_id(&self.gateway);
        call("AttachInternetGateway", attach.vpc_id(&self.network).send()).map(drop)
    }

    fn remove(&self, found: &Found) -> Result<()> {
        let detach = client().detach_internet_gateway().internet_gateway_id(&found.id);
        call_if_found("DetachInternetGateway", detach.vpc_id(&self.network).send()).map(drop)
    }
}
