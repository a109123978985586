//! The portable configs with what only EC2 has, and their offline checks.

use mortise_sdk::portable::{Tags, address, firewall, instance};
use mortise_sdk::{Failure, Finding, Request, Result};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::settings::Settings;
use crate::state::State;
use crate::tags;

/// In bytes, before base64.
const MOST_USER_DATA: usize = 16_384;

/// An EC2 instance, which other resources can be `on`.
#[derive(Deserialize, JsonSchema)]
pub struct Instance {
    #[serde(flatten)]
    pub portable: instance::Config,
    /// Settings that only the `aws` provider reads.
    #[serde(default)]
    #[schemars(extend("x-effect" = "replace", "default" = {}))]
    pub aws: InstanceExtras,
}

#[derive(Default, Deserialize, JsonSchema)]
pub struct InstanceExtras {
    /// The ID of its subnet. By default, one in the default VPC.
    pub subnet: Option<String>,
    /// The name of its IAM instance profile.
    pub instance_profile: Option<String>,
}

/// An EC2 security group.
#[derive(Deserialize, JsonSchema)]
pub struct Firewall {
    #[serde(flatten)]
    pub portable: firewall::Config,
    /// Settings that only the `aws` provider reads.
    #[serde(default)]
    #[schemars(extend("x-effect" = "replace", "default" = {}))]
    pub aws: FirewallExtras,
}

#[derive(Default, Deserialize, JsonSchema)]
pub struct FirewallExtras {
    /// The ID of its VPC. By default, the default VPC.
    pub vpc: Option<String>,
}

/// An elastic IP address.
#[derive(Deserialize, JsonSchema)]
pub struct Address {
    #[serde(flatten)]
    pub portable: address::Config,
    /// Settings that only the `aws` provider reads. There are none for this type.
    #[serde(default, rename = "aws")]
    #[schemars(extend("x-effect" = "none", "additionalProperties" = false))]
    _aws: AddressExtras,
}

#[derive(Default, Deserialize, JsonSchema)]
struct AddressExtras {}

pub fn validate_instance(request: &Request<Instance, State>) -> Result<Vec<Finding>> {
    let config = &request.config.portable;
    let settings: Settings = request.target.settings()?;
    let faults = [
        ("unknown-image", settings.image(&config.image).err()),
        ("unknown-size", settings.instance_type(&config.size).err()),
        ("user-data-too-large", config.user_data.as_deref().and_then(too_large)),
    ];
    let groups = config.firewalls.iter().enumerate();
    Ok(faults
        .into_iter()
        .filter_map(|(code, failure)| Some(Finding::of(code, failure?)))
        .chain(
            groups.filter_map(|(n, id)| bad_id(id, "firewall", "sg-", format!("/firewalls/{n}"))),
        )
        .chain(bad_tags(&config.tags))
        .collect())
}

pub fn validate_firewall(request: &Request<Firewall, State>) -> Result<Vec<Finding>> {
    let config = &request.config.portable;
    let mut findings = config.findings(|property| request.is_known(property));
    let egress = config.egress.as_deref().unwrap_or_default();
    for (list, rules) in [("ingress", &config.ingress[..]), ("egress", egress)] {
        findings.extend(rules.iter().enumerate().filter_map(|(n, rule)| {
            bad_id(rule.firewall.as_ref()?, "firewall", "sg-", format!("/{list}/{n}/firewall"))
        }));
    }
    findings.extend(bad_tags(&config.tags));
    Ok(findings)
}

pub fn validate_address(request: &Request<Address, State>) -> Result<Vec<Finding>> {
    let config = &request.config.portable;
    let instance = config.instance.iter();
    let bad = instance.filter_map(|id| bad_id(id, "instance", "i-", "/instance".into()));
    Ok(bad.chain(bad_tags(&config.tags)).collect())
}

fn too_large(user_data: &str) -> Option<Failure> {
    let size = user_data.len();
    (size > MOST_USER_DATA).then(|| {
        Failure::invalid(format!("the user data has {size} bytes, and EC2 takes {MOST_USER_DATA}"))
            .hint("move the rest into a `script` that is `on` this instance")
            .at("/user_data")
    })
}

fn bad_id(id: &str, of: &str, prefix: &str, property: String) -> Option<Finding> {
    (!id.starts_with(prefix)).then(|| {
        Finding::error("bad-id", format!("`{id}` is not an EC2 ID that starts with `{prefix}`"))
            .help(format!("use the {of}'s output `id`, as in `${{{{ NAME.id }}}}`"))
            .at(property)
    })
}

fn bad_tags(own: &Tags) -> impl Iterator<Item = Finding> {
    tags::faults(own).map(|failure| Finding::of("bad-tag", failure).whatever_the_value())
}

#[cfg(test)]
mod tests {
    use mortise_sdk::fake::Host;
    use mortise_sdk::{Json, ResourceType, gone, json};

    use super::*;

    const INSTANCE: ResourceType<Instance, (), State> =
        ResourceType::new("instance", |_| gone()).validate(validate_instance);

    mortise_sdk::export! { name: "aws", types: [INSTANCE] }

    fn codes(config: Json) -> Vec<&'static str> {
        let findings = Host::new(PLUGIN).object("instance", config).validate().unwrap();
        findings.iter().map(|finding| finding.code).collect()
    }

    #[test]
    fn user_data_is_measured_in_bytes_before_base64() {
        let fits = "é".repeat(8192);
        assert!(codes(json!({ "image": "debian-12", "user_data": fits })).is_empty());
        let config = json!({ "image": "debian-12", "user_data": fits + "x" });
        assert_eq!(codes(config), ["user-data-too-large"]);
    }

    #[test]
    fn one_mistake_hides_no_other() {
        let config = json!({
            "image": "debian12",
            "size": "tiny",
            "firewalls": ["web_firewall"],
            "tags": { "aws:x": "" },
        });
        assert_eq!(codes(config), ["unknown-image", "unknown-size", "bad-id", "bad-tag"]);
    }
}
