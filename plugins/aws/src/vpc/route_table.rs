//! A route table. Its routes and its subnets are resources of their own.

use aws_sdk_ec2::operation::create_route_table::builders::CreateRouteTableFluentBuilder;
use aws_sdk_ec2::types::{Filter, ResourceType as Kind, RouteTable};
use mortise_sdk::attempt::State;
use mortise_sdk::portable::Tags;
use mortise_sdk::{Finding, ResourceType, Result, json};
use schemars::JsonSchema;
use serde::Deserialize;

use super::object::{self, Object, Phase, Sight};
use super::{Differences, Id, Request, differing, nothing};
use crate::config::bad_id;
use crate::ec2::{call, call_if_found, client, dry_run, lists, tagging};

/// A route table, which at first leads only within its network.
#[derive(Deserialize, JsonSchema)]
pub struct Config {
    /// The `id` of its network.
    #[schemars(extend("x-effect" = "replace"))]
    network: String,
    /// Labels, by name.
    #[serde(default)]
    #[schemars(extend("x-effect" = "update", "x-alters" = [], "x-public" = true))]
    tags: Tags,
}

pub const TYPE: ResourceType<Config, Id, State> =
    object::resource_type("route-table").examples(|| {
        let network = "${{ network.id }}";
        vec![json!({ "network": network }), json!({ "network": network, "tags": { "tier": "db" } })]
    });

impl Object for Config {
    type Listed = RouteTable;
    type Outputs = Id;
    const ID_FILTER: &'static str = "route-table-id";

    fn tags(&self) -> &Tags {
        &self.tags
    }

    fn findings(&self) -> Vec<Finding> {
        Vec::from_iter(bad_id(Some(&self.network), "network", "vpc-", "/network"))
    }

    fn list(selector: Filter) -> Result<Vec<RouteTable>> {
        lists::route_tables(&[selector])
    }

    fn sight(table: &RouteTable) -> Sight<'_> {
        Sight { id: table.route_table_id(), tags: table.tags(), phase: Phase::Ready }
    }

    fn outputs(id: String, _: &RouteTable) -> Id {
        Id { id }
    }

    fn differences(&self, table: &RouteTable) -> Differences {
        differing([("network", table.vpc_id() != Some(&self.network), table.vpc_id().into())])
    }

    fn rehearse(request: &Request<Self>) -> Result<Option<Finding>> {
        let create = creation(request)?.vpc_id(nothing("vpc")).client_token("dry-run");
        dry_run("CreateRouteTable", false, create.dry_run(true).send())
    }

    fn make(request: &Request<Self>) -> Result<Option<String>> {
        let answer = call("CreateRouteTable", creation(request)?.send())?;
        Ok(answer.route_table.and_then(|it| it.route_table_id))
    }

    fn remove(id: &str) -> Result<()> {
        let delete = client().delete_route_table().route_table_id(id);
        call_if_found("DeleteRouteTable", delete.send()).map(drop)
    }
}

fn creation(request: &Request<Config>) -> Result<CreateRouteTableFluentBuilder> {
    Ok(client()
        .create_route_table()
        .client_token(&request.key)
        .vpc_id(&request.config.network)
        .tag_specifications(tagging::tagged(Kind::RouteTable, request, &request.config.tags)?))
}
