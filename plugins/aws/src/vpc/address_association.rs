//! What leads an elastic IP to an interface, or to an instance if no `address` can.

use aws_sdk_ec2::types::Address;
use mortise_sdk::attempt::State;
use mortise_sdk::{Failure, FailureKind, Finding, ResourceType, Result, json};
use schemars::JsonSchema;
use serde::Deserialize;

use super::link::{self, Found, Link};
use super::{Id, bad_address, differing, nothing};
use crate::config::bad_id;
use crate::ec2::{call, call_if_found, client, dry_run, lists};
use crate::{address, instance};

/// Leads an elastic IP to a network interface or an instance.
#[derive(Deserialize, JsonSchema)]
pub struct Config {
    /// The `id` or the IP of an address that has `aws.lent`, or of one made elsewhere.
    #[schemars(extend("x-effect" = "replace"))]
    address: String,
    /// The `id` of the interface that it leads to.
    #[schemars(extend("x-effect" = "update", "x-alters" = ["id"]))]
    interface: Option<String>,
    /// The `id` of an instance that has one interface, in place of `interface`.
    #[schemars(extend("x-effect" = "update", "x-alters" = ["id"]))]
    instance: Option<String>,
    /// Which of the interface's addresses it leads to. By default, the first.
    #[schemars(extend("x-effect" = "replace"))]
    private_ip: Option<String>,
}

pub const TYPE: ResourceType<Config, Id, State> = link::resource_type("address-association")
    .examples(|| vec![json!({ "address": "${{ address.id }}", "instance": "${{ instance.id }}" })]);

impl Config {
    fn is_by_id(&self) -> bool {
        self.address.starts_with("eipalloc-")
    }

    fn listed(&self) -> Result<Option<Address>> {
        let filter = if self.is_by_id() { "allocation-id" } else { "public-ip" };
        Ok(address::describe(lists::exactly(filter, &self.address))?.pop())
    }

    /// In a VPC, an address is associated by its ID alone.
    fn allocation(&self) -> Result<String> {
        if self.is_by_id() {
            return Ok(self.address.clone());
        }
        self.listed()?.and_then(|it| it.allocation_id).ok_or_else(|| {
            Failure::not_found(format!("this region has no elastic IP {}", self.address))
                .hint("check the address and the target's region")
                .at("/address")
        })
    }
}

impl Link for Config {
    fn findings(&self) -> Vec<Finding> {
        let ends = (self.interface.is_some() == self.instance.is_some()).then(|| {
            Finding::error("bad-association", "it must lead to one interface or one instance")
                .help("name one of the two")
        });
        let neither = bad_address(Some(&self.address), "/address");
        let findings = [
            ends,
            neither.and(bad_id(Some(&self.address), "address", "eipalloc-", "/address")),
            bad_id(self.interface.as_ref(), "interface", "eni-", "/interface"),
            bad_id(self.instance.as_ref(), "instance", "i-", "/instance"),
            bad_address(self.private_ip.as_ref(), "/private_ip"),
        ];
        findings.into_iter().flatten().collect()
    }

    fn taken(&self) -> (&'static str, String) {
        ("/address", format!("{} already leads somewhere", self.address))
    }

    fn find(&self) -> Result<Option<Found>> {
        let Some(it) = self.listed()? else { return Ok(None) };
        let Some(id) = it.association_id().filter(|id| !id.is_empty()) else { return Ok(None) };
        let compare = |property, stated: &Option<String>, actual: Option<&str>| {
            let actual = actual.filter(|it| !it.is_empty());
            (property, stated.is_some() && stated.as_deref() != actual, json!(actual))
        };
        let differences = differing([
            compare("interface", &self.interface, it.network_interface_id()),
            compare("instance", &self.instance, it.instance_id()),
            compare("private_ip", &self.private_ip, it.private_ip_address()),
        ]);
        Ok(Some(Found { id: id.into(), is_changing: false, differences }))
    }

    fn rehearse(&self) -> Result<Option<Finding>> {
        let associate = client().associate_address().allocation_id(nothing("eipalloc"));
        let associate = associate.network_interface_id(nothing("eni")).dry_run(true);
        dry_run("AssociateAddress", false, associate.send())
    }

    fn make(&self) -> Result<()> {
        let associate = client()
            .associate_address()
            .allocation_id(self.allocation()?)
            .set_network_interface_id(self.interface.clone())
            .set_instance_id(self.instance.clone())
            .set_private_ip_address(self.private_ip.clone())
            .allow_reassociation(true);
        let associated = call("AssociateAddress", associate.send());
        // EC2 gives the same answer for an instance that is starting and one that never will.
        if let (Err(failure), Some(id)) = (&associated, &self.instance)
            && failure.kind == FailureKind::Conflict
        {
            instance::live(id)?;
        }
        associated.map(drop)
    }

    fn remove(&self, found: &Found) -> Result<()> {
        let disassociate = client().disassociate_address().association_id(&found.id);
        call_if_found("DisassociateAddress", disassociate.send()).map(drop)
    }
}
