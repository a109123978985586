//! An address: its instance's own, or a spare one while it has no instance.

use mortise_sdk::portable::Tags;
use mortise_sdk::portable::address::{Outputs, examples};
use mortise_sdk::{Failure, Finding, Outcome, Request, ResourceType, Result, done};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::loopback;

/// The address of a local instance. Unlike a cloud's, it changes when it moves to another.
#[derive(Deserialize, JsonSchema)]
pub struct Config {
    /// The `id` of the instance that it leads to. With none, it is only allocated.
    #[schemars(extend("x-effect" = "update", "x-alters" = ["address"], "x-late" = true))]
    instance: Option<String>,
    /// Labels, by name.
    #[serde(default, rename = "tags")]
    #[schemars(extend("x-effect" = "update", "x-alters" = []))]
    _tags: Tags,
}

pub const ADDRESS: ResourceType<Config, Outputs> = ResourceType::new("address", point)
    .update(point)
    .validate(validate)
    .examples(examples)
    .portable();

fn validate(request: &Request<Config>) -> Result<Vec<Finding>> {
    Ok(point(request).err().map(|why| Finding::of("unknown-instance", why)).into_iter().collect())
}

fn point(request: &Request<Config>) -> Outcome<Outputs> {
    let address = match &request.config.instance {
        None => loopback::address_of(&request.id),
        Some(id) => loopback::address_in(id).ok_or_else(|| {
            Failure::invalid(format!("`{id}` is not the ID of a local instance"))
                .hint("use the instance's output `id`, as in `${{ web_host.id }}`")
                .at("/instance")
        })?,
    };
    done((), Outputs { id: format!("local-address-{}", request.id), address: address.to_string() })
}
