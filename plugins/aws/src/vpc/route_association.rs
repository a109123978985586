//! What makes a subnet use a route table.

use aws_sdk_ec2::types::RouteTableAssociationStateCode as Code;
use mortise_sdk::attempt::State;
use mortise_sdk::{Finding, ResourceType, Result, json};
use schemars::JsonSchema;
use serde::Deserialize;

use super::link::{self, Found, Link};
use super::{Id, differing, nothing};
use crate::config::bad_id;
use crate::ec2::{call, call_if_found, client, dry_run, lists, required};

/// Makes a subnet use a route table in place of its network's main one.
#[derive(Deserialize, JsonSchema)]
pub struct Config {
    /// The `id` of the subnet.
    #[schemars(extend("x-effect" = "replace"))]
    subnet: String,
    /// The `id` of the table.
    #[schemars(extend("x-effect" = "update", "x-alters" = ["id"]))]
    table: String,
}

pub const TYPE: ResourceType<Config, Id, State> = link::resource_type("route-association")
    .examples(|| vec![json!({ "subnet": "${{ subnet.id }}", "table": "${{ route-table.id }}" })]);

impl Link for Config {
    fn findings(&self) -> Vec<Finding> {
        let subnet = bad_id(Some(&self.subnet), "subnet", "subnet-", "/subnet");
        let table = bad_id(Some(&self.table), "route table", "rtb-", "/table");
        subnet.into_iter().chain(table).collect()
    }

    fn taken(&self) -> (&'static str, String) {
        ("/subnet", format!("{} is already associated with a route table", self.subnet))
    }

    fn find(&self) -> Result<Option<Found>> {
        let tables = lists::route_tables(&[lists::exactly("association.subnet-id", &self.subnet)])?;
        let all = tables.iter().flat_map(|table| table.associations());
        for association in all.filter(|it| it.subnet_id() == Some(&self.subnet)) {
            let state = association.association_state().and_then(|it| it.state());
            if matches!(state, Some(Code::Disassociated | Code::Failed)) {
                continue;
            }
            let table = association.route_table_id();
            return Ok(Some(Found {
                id: required(association.route_table_association_id(), "ID")?.into(),
                is_changing: matches!(state, Some(Code::Associating | Code::Disassociating)),
                differences: differing([("table", table != Some(&self.table), table.into())]),
            }));
        }
        Ok(None)
    }

    fn rehearse(&self) -> Result<Option<Finding>> {
        let associate = client().associate_route_table().route_table_id(nothing("rtb"));
        let associate = associate.subnet_id(nothing("subnet")).dry_run(true);
        dry_run("AssociateRouteTable", false, associate.send())
    }

    fn make(&self) -> Result<()> {
        let associate = client().associate_route_table().route_table_id(&self.table);
        call("AssociateRouteTable", associate.subnet_id(&self.subnet).send()).map(drop)
    }

    /// In one call, so that the subnet never falls back to the main table.
    fn redirect(&self, found: &Found) -> Result<()> {
        let replace = client().replace_route_table_association().association_id(&found.id);
        call("ReplaceRouteTableAssociation", replace.route_table_id(&self.table).send()).map(drop)
    }

    fn remove(&self, found: &Found) -> Result<()> {
        let disassociate = client().disassociate_route_table().association_id(&found.id);
        call_if_found("DisassociateRouteTable", disassociate.send()).map(drop)
    }
}
