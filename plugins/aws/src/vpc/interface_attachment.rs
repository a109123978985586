//! What joins a network interface to an instance that exists.

use aws_sdk_ec2::types::AttachmentStatus::{Attaching, Detached, Detaching};
use mortise_sdk::attempt::State;
use mortise_sdk::{FailureKind, Finding, ResourceType, Result, json};
use schemars::JsonSchema;
use serde::Deserialize;

use super::link::{self, Found, Link};
use super::{Id, differing, nothing};
use crate::config::bad_id;
use crate::ec2::{call, call_if_found, client, dry_run, lists, required};
use crate::instance;

/// Attaches a network interface to an instance in the same zone.
#[derive(Deserialize, JsonSchema)]
pub struct Config {
    /// The `id` of the interface.
    #[schemars(extend("x-effect" = "replace"))]
    interface: String,
    /// The `id` of the instance.
    #[schemars(extend("x-effect" = "replace"))]
    instance: String,
    /// Its place among the instance's interfaces, of which 0 is the one that it was launched with.
    #[schemars(range(min = 1), extend("x-effect" = "replace"))]
    index: u8,
}

pub const TYPE: ResourceType<Config, Id, State> = link::resource_type("interface-attachment")
    .examples(|| {
        let (interface, instance) = ("${{ interface.id }}", "${{ instance.id }}");
        vec![json!({ "interface": interface, "instance": instance, "index": 1 })]
    });

impl Link for Config {
    fn findings(&self) -> Vec<Finding> {
        let interface = bad_id(Some(&self.interface), "interface", "eni-", "/interface");
        let instance = bad_id(Some(&self.instance), "instance", "i-", "/instance");
        interface.into_iter().chain(instance).collect()
    }

    fn taken(&self) -> (&'static str, String) {
        ("/interface", format!("{} is already attached", self.interface))
    }

    fn find(&self) -> Result<Option<Found>> {
        let interface = lists::interfaces(lists::exactly("network-interface-id", &self.interface))?;
        let attachment = interface.first().and_then(|it| it.attachment());
        let Some(it) = attachment.filter(|it| it.status() != Some(&Detached)) else {
            return Ok(None);
        };
        Ok(Some(Found {
            id: required(it.attachment_id(), "ID")?.into(),
            is_changing: matches!(it.status(), Some(Attaching | Detaching)),
            differences: differing([
                ("instance", it.instance_id() != Some(&self.instance), it.instance_id().into()),
                ("index", it.device_index() != Some(self.index.into()), it.device_index().into()),
            ]),
        }))
    }

    fn rehearse(&self) -> Result<Option<Finding>> {
        let attach = client().attach_network_interface().network_interface_id(nothing("eni"));
        let attach = attach.instance_id(nothing("i")).device_index(1).dry_run(true);
        dry_run("AttachNetworkInterface", false, attach.send())
    }

    fn make(&self) -> Result<()> {
        let attach = client().attach_network_interface().network_interface_id(&self.interface);
        let attach = attach.instance_id(&self.instance).device_index(self.index.into());
        let attached = call("AttachNetworkInterface", attach.send());
        // EC2 gives the same answer for an instance that is starting and one that never will.
        if attached.as_ref().is_err_and(|failure| failure.kind == FailureKind::Conflict) {
            instance::live(&self.instance)?;
        }
        attached.map(drop)
    }

    fn remove(&self, found: &Found) -> Result<()> {
        let detach = client().detach_network_interface().attachment_id(&found.id);
        call_if_found("DetachNetworkInterface", detach.send()).map(drop)
    }
}
