//! The portable configs with what only EC2 has, and their offline checks.

pub mod instance;
pub mod interfaces;
pub mod network;
#[cfg(test)]
mod tests;
pub mod volume;

use mortise_sdk::attempt::State;
use mortise_sdk::portable::{Tags, address, firewall, keypair};
use mortise_sdk::{Finding, Json, Request, Result, Target, json};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::tags;

/// An EC2 security group.
#[derive(Deserialize, JsonSchema)]
pub struct Firewall {
    #[serde(flatten)]
    pub portable: firewall::Config,
    #[serde(flatten)]
    _aws: NoExtras,
}

/// An elastic IP address.
#[derive(Deserialize, JsonSchema)]
pub struct Address {
    #[serde(flatten)]
    pub portable: address::Config,
    /// Settings that only the `aws` provider reads.
    #[serde(default)]
    #[schemars(extend("x-effect" = "update", "x-alters" = [], "default" = {}))]
    pub aws: AddressExtras,
}

#[derive(Default, Deserialize, JsonSchema)]
pub struct AddressExtras {
    /// With no `instance`, whether something else may hold it, as a NAT gateway does.
    #[serde(default)]
    pub lent: bool,
}

/// An EC2 key pair, of which EC2 has only the public half.
#[derive(Deserialize, JsonSchema)]
pub struct KeyPair {
    #[serde(flatten)]
    pub portable: keypair::Config,
    /// Settings that only the `aws` provider reads.
    #[serde(default)]
    #[schemars(extend("x-effect" = "update", "x-alters" = [], "default" = {}))]
    pub aws: KeyPairExtras,
}

#[derive(Default, Deserialize, JsonSchema)]
pub struct KeyPairExtras {
    /// Labels, by name.
    #[serde(default)]
    #[schemars(extend("x-public" = true))]
    pub tags: Tags,
}

#[derive(Deserialize, JsonSchema)]
struct NoExtras {
    /// Settings that only the `aws` provider reads. There are none for this type.
    #[serde(default, rename = "aws")]
    #[schemars(extend("x-effect" = "none", "additionalProperties" = false))]
    _aws: Nothing,
}

#[derive(Default, Deserialize, JsonSchema)]
struct Nothing {}

pub fn validate_firewall(request: &Request<Firewall, State>) -> Result<Vec<Finding>> {
    let config = &request.config.portable;
    let mut findings = config.findings(|property| request.is_known(property));
    let egress = config.egress.as_deref().unwrap_or_default();
    for (list, rules) in [("ingress", &config.ingress[..]), ("egress", egress)] {
        findings.extend(rules.iter().enumerate().filter_map(|(n, rule)| {
            bad_id(rule.firewall.as_ref(), "firewall", "sg-", &format!("/{list}/{n}/firewall"))
        }));
    }
    findings.extend(bad_id(config.network.as_ref(), "network", "vpc-", "/network"));
    findings.extend(bad_tags(&request.target, &config.tags, "/tags")?);
    Ok(findings)
}

pub fn validate_address(request: &Request<Address, State>) -> Result<Vec<Finding>> {
    let config = &request.config.portable;
    let mut findings = bad_tags(&request.target, &config.tags, "/tags")?;
    findings.extend(bad_id(config.instance.as_ref(), "instance", "i-", "/instance"));
    Ok(findings)
}

pub fn validate_key_pair(request: &Request<KeyPair, State>) -> Result<Vec<Finding>> {
    let KeyPair { portable: config, aws } = &request.config;
    let mut findings = config.findings();
    if let Some(Ok(key)) = config.public_key.as_deref().map(keypair::bare)
        && let Some((algorithm, _)) = key.split_once(' ')
        && !matches!(algorithm, "ssh-rsa" | "ssh-ed25519")
    {
        findings.push(
            Finding::error("bad-key", format!("EC2 takes no `{algorithm}` key"))
                .help("use an Ed25519 or an RSA key")
                .at("/public_key"),
        );
    }
    findings.extend(bad_tags(&request.target, &aws.tags, "/aws/tags")?);
    Ok(findings)
}

pub(crate) fn bad_id(
    id: Option<&String>,
    of: &str,
    prefix: &str,
    property: &str,
) -> Option<Finding> {
    id.filter(|id| !id.starts_with(prefix)).map(|id| {
        Finding::error("bad-id", format!("`{id}` is not an EC2 ID that starts with `{prefix}`"))
            .help(format!("use the {of}'s output `id`, as in `${{{{ NAME.id }}}}`"))
            .at(property)
    })
}

pub(crate) fn bad_tags(target: &Target, own: &Tags, place: &str) -> Result<Vec<Finding>> {
    let faults = tags::faults(own, &tags::defaults(target)?, place).into_iter();
    Ok(faults.map(|failure| Finding::of("bad-tag", failure).whatever_the_value()).collect())
}

/// What `with.aws` really is, if that is not what the config says. What is not stated stays out,
/// so that it does not count as changed.
pub fn drift<T: Serialize + PartialEq>(wanted: &T, actual: &T) -> Option<Json> {
    (wanted != actual).then(|| without_nulls(json!(actual)))
}

fn without_nulls(mut settings: Json) -> Json {
    if let Some(entries) = settings.as_object_mut() {
        entries.retain(|_, value| !value.is_null());
        entries.values_mut().for_each(|value| *value = without_nulls(value.take()));
    }
    settings
}
