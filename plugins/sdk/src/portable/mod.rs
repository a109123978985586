//! The portable types, which any provider may implement.
//!
//! A provider with settings of its own flattens the portable config into a struct that also has a
//! field of the provider's name.

pub mod address;
mod cidr;
pub mod firewall;
pub mod instance;
pub mod keypair;
pub mod network;
pub mod ports;
pub mod subnet;
pub mod volume;

use std::collections::BTreeMap;

use schemars::JsonSchema;

use crate::{Json, json, schema};

/// Labels for an object, by name.
pub type Tags = BTreeMap<String, String>;

/// The keys of `with` that hold settings for one provider alone.
const PROVIDERS: [&str; 3] = ["aws", "local", "openstack"];

fn yes() -> bool {
    true
}

/// Lets a config hold settings for other providers, which change nothing here.
pub(crate) fn admit_other_providers(config_schema: &mut Json) {
    for provider in PROVIDERS {
        let property = &mut config_schema["properties"][provider];
        if property.is_null() {
            *property = json!({
                "description": format!("Settings that only the `{provider}` provider reads."),
                "type": "object",
                "x-effect": "none",
            });
        }
    }
}

/// The schemas of each portable type's config and outputs, by the type's name.
pub fn schemas() -> [(&'static str, Json); 7] {
    fn of<C: JsonSchema, O: JsonSchema>() -> Json {
        let mut config = schema::of_config::<C>();
        admit_other_providers(&mut config);
        for provider in PROVIDERS {
            // What a change to its own settings takes is for each provider to say.
            config["properties"][provider].as_object_mut().map(|it| it.shift_remove("x-effect"));
        }
        json!({ "config": config, "outputs": schema::of_outputs::<O>() })
    }
    [
        ("address", of::<address::Config, address::Outputs>()),
        ("firewall", of::<firewall::Config, firewall::Outputs>()),
        ("instance", of::<instance::Config, instance::Outputs>()),
        ("keypair", of::<keypair::Config, keypair::Outputs>()),
        ("network", of::<network::Config, network::Outputs>()),
        ("subnet", of::<subnet::Config, subnet::Outputs>()),
        ("volume", of::<volume::Config, volume::Outputs>()),
    ]
}
