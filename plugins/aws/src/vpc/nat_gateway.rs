//! A NAT gateway.

use aws_sdk_ec2::operation::create_nat_gateway::builders::CreateNatGatewayFluentBuilder;
use aws_sdk_ec2::types::{
    ConnectivityType, Filter, NatGateway, NatGatewayAddress, NatGatewayState, ResourceType as Kind,
};
use mortise_sdk::attempt::State;
use mortise_sdk::portable::Tags;
use mortise_sdk::{Finding, ResourceType, Result, json};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::object::{self, Object, Phase, Sight};
use super::{Differences, Request, bad_address, differing, nothing};
use crate::config::bad_id;
use crate::ec2::{call, call_if_found, client, dry_run, lists, tagging};

/// A NAT gateway, by which instances with no public address reach out.
#[derive(Deserialize, JsonSchema)]
pub struct Config {
    /// The `id` of the subnet that it stands in.
    #[schemars(extend("x-effect" = "replace"))]
    subnet: String,
    /// The `id` of an address that has `aws.lent`. With none, it reaches only private networks.
    #[schemars(extend("x-effect" = "replace"))]
    address: Option<String>,
    /// Its address in the subnet. By default, EC2's choice.
    #[schemars(extend("x-effect" = "replace"))]
    private_ip: Option<String>,
    /// Labels, by name.
    #[serde(default)]
    #[schemars(extend("x-effect" = "update", "x-alters" = [], "x-public" = true))]
    tags: Tags,
}

#[derive(Serialize, JsonSchema)]
pub struct Outputs {
    /// EC2's name for it, for a route's `via`.
    id: String,
    /// The ID of the interface that EC2 made for it.
    interface: Option<String>,
}

/// The old one holds the address that its replacement needs.
pub const TYPE: ResourceType<Config, Outputs, State> =
    object::resource_type("nat-gateway").delete_first().examples(|| {
        let subnet = "${{ subnet.id }}";
        vec![json!({ "subnet": subnet }), json!({ "subnet": subnet, "tags": { "tier": "web" } })]
    });

impl Object for Config {
    type Listed = NatGateway;
    type Outputs = Outputs;
    const ID_FILTER: &'static str = "nat-gateway-id";

    fn tags(&self) -> &Tags {
        &self.tags
    }

    fn findings(&self) -> Vec<Finding> {
        let findings = [
            bad_id(Some(&self.subnet), "subnet", "subnet-", "/subnet"),
            bad_id(self.address.as_ref(), "address", "eipalloc-", "/address"),
            bad_address(self.private_ip.as_ref(), "/private_ip"),
        ];
        findings.into_iter().flatten().collect()
    }

    fn list(selector: Filter) -> Result<Vec<NatGateway>> {
        let mut gateways = lists::pages(|token| {
            let describe = client().describe_nat_gateways().filter(selector.clone());
            let page = call("DescribeNatGateways", describe.set_next_token(token).send())?;
            Ok((page.nat_gateways, page.next_token))
        })?;
        // moto passes over this filter, and a delete would then take every gateway for its own.
        if let Some(key) = selector.name().and_then(|name| name.strip_prefix("tag:")) {
            let mark = (Some(key), selector.values().first().map(String::as_str));
            gateways.retain(|it| it.tags().iter().any(|tag| (tag.key(), tag.value()) == mark));
        }
        Ok(gateways)
    }

    fn sight(gateway: &NatGateway) -> Sight<'_> {
        let phase = match gateway.state() {
            Some(NatGatewayState::Available) => Phase::Ready,
            Some(NatGatewayState::Deleting) => Phase::Leaving,
            Some(NatGatewayState::Deleted | NatGatewayState::Failed) => {
                Phase::Ended(gateway.failure_message())
            }
            _ => Phase::Pending,
        };
        Sight { id: gateway.nat_gateway_id(), tags: gateway.tags(), phase }
    }

    fn outputs(id: String, gateway: &NatGateway) -> Outputs {
        Outputs { id, interface: primary(gateway).and_then(|it| it.network_interface_id.clone()) }
    }

    fn differences(&self, gateway: &NatGateway) -> Differences {
        let address = primary(gateway).and_then(NatGatewayAddress::allocation_id);
        let private_ip = primary(gateway).and_then(NatGatewayAddress::private_ip);
        let has_other_ip = self.private_ip.as_deref().is_some_and(|it| Some(it) != private_ip);
        differing([
            ("subnet", gateway.subnet_id() != Some(&self.subnet), gateway.subnet_id().into()),
            ("address", address != self.address.as_deref(), address.into()),
            ("private_ip", has_other_ip, private_ip.into()),
        ])
    }

    fn rehearse(request: &Request<Self>) -> Result<Option<Finding>> {
        let create = creation(request)?
            .subnet_id(nothing("subnet"))
            .set_allocation_id(request.config.address.as_ref().map(|_| nothing("eipalloc")))
            .set_private_ip_address(None)
            .client_token("dry-run");
        dry_run("CreateNatGateway", false, create.dry_run(true).send())
    }

    fn make(request: &Request<Self>) -> Result<Option<String>> {
        let answer = call("CreateNatGateway", creation(request)?.send())?;
        Ok(answer.nat_gateway.and_then(|it| it.nat_gateway_id))
    }

    fn remove(id: &str) -> Result<()> {
        let delete = client().delete_nat_gateway().nat_gateway_id(id);
        call_if_found("DeleteNatGateway", delete.send()).map(drop)
    }
}

fn creation(request: &Request<Config>) -> Result<CreateNatGatewayFluentBuilder> {
    let config = &request.config;
    let is_public = config.address.is_some();
    let reach = if is_public { ConnectivityType::Public } else { ConnectivityType::Private };
    Ok(client()
        .create_nat_gateway()
        .client_token(&request.key)
        .subnet_id(&config.subnet)
        .connectivity_type(reach)
        .set_allocation_id(config.address.clone())
        .set_private_ip_address(config.private_ip.clone())
        .tag_specifications(tagging::tagged(Kind::Natgateway, request, &config.tags)?))
}

fn primary(gateway: &NatGateway) -> Option<&NatGatewayAddress> {
    gateway.nat_gateway_addresses().iter().find(|it| it.is_primary() != Some(false))
}
