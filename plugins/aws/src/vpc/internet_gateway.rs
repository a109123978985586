//! An internet gateway apart from any network.

use aws_sdk_ec2::operation::create_internet_gateway::builders::CreateInternetGatewayFluentBuilder;
use aws_sdk_ec2::types::{Filter, InternetGateway, ResourceType as Kind};
use mortise_sdk::attempt::State;
use mortise_sdk::portable::Tags;
use mortise_sdk::{Finding, ResourceType, Result, json};
use schemars::JsonSchema;
use serde::Deserialize;

use super::object::{self, Object, Phase, Sight};
use super::{Differences, Id, Request};
use crate::ec2::{call, call_if_found, client, dry_run, lists, tagging};

/// An internet gateway, for a `gateway-attachment`. A `network` usually makes its own.
#[derive(Deserialize, JsonSchema)]
pub struct Config {
    /// Labels, by name.
    #[serde(default)]
    #[schemars(extend("x-effect" = "update", "x-alters" = [], "x-public" = true))]
    tags: Tags,
}

pub const TYPE: ResourceType<Config, Id, State> = object::resource_type("internet-gateway")
    .examples(|| vec![json!({}), json!({ "tags": { "tier": "web" } })]);

impl Object for Config {
    type Listed = InternetGateway;
    type Outputs = Id;
    const ID_FILTER: &'static str = "internet-gateway-id";

    fn tags(&self) -> &Tags {
        &self.tags
    }

    fn findings(&self) -> Vec<Finding> {
        Vec::new()
    }

    fn list(selector: Filter) -> Result<Vec<InternetGateway>> {
        lists::gateways(selector)
    }

    fn sight(gateway: &InternetGateway) -> Sight<'_> {
        Sight { id: gateway.internet_gateway_id(), tags: gateway.tags(), phase: Phase::Ready }
    }

    fn outputs(id: String, _: &InternetGateway) -> Id {
        Id { id }
    }

    fn differences(&self, _: &InternetGateway) -> Differences {
        Vec::new()
    }

    fn rehearse(request: &Request<Self>) -> Result<Option<Finding>> {
        let create = creation(request)?.dry_run(true);
        dry_run("CreateInternetGateway", request.unknown.is_empty(), create.send())
    }

    fn make(request: &Request<Self>) -> Result<Option<String>> {
        let answer = call("CreateInternetGateway", creation(request)?.send())?;
        Ok(answer.internet_gateway.and_then(|it| it.internet_gateway_id))
    }

    fn remove(id: &str) -> Result<()> {
        let delete = client().delete_internet_gateway().internet_gateway_id(id);
        call_if_found("DeleteInternetGateway", delete.send()).map(drop)
    }
}

fn creation(request: &Request<Config>) -> Result<CreateInternetGatewayFluentBuilder> {
    let tags = tagging::tagged(Kind::InternetGateway, request, &request.config.tags)?;
    Ok(client().create_internet_gateway().tag_specifications(tags))
}
