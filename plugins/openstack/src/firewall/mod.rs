//! A firewall: a security group.

pub mod rules;

use mortise_sdk::attempt::{Attempt, State, Turn};
use mortise_sdk::portable::firewall::{self, Outputs, Permission, examples};
use mortise_sdk::{Finding, Json, Observed, ResourceType, Result, json};
use schemars::JsonSchema;
use serde::Deserialize;

use self::rules::Direction;
use crate::checks::{Findings, NoExtras, bad_id};
use crate::marks::Store::NeutronTags;
use crate::neutron::{self, Group, Item, Network};
use crate::quota;
use crate::steps::{self, at};

/// A Neutron security group, which serves in any of the project's networks.
#[derive(Deserialize, JsonSchema)]
pub struct Config {
    #[serde(flatten)]
    portable: firewall::Config,
    /// Settings that only the `openstack` provider reads. There are none for this type.
    #[serde(default, rename = "openstack")]
    #[schemars(extend("x-effect" = "none"))]
    _openstack: NoExtras,
}

type Request = steps::Request<Config>;

pub const FIREWALL: ResourceType<Config, Outputs, State> =
    ResourceType::new("firewall", |request| steps::run(request, create))
        .update(|request| steps::run(request, update))
        .delete(|request| steps::run(request, delete))
        .validate(validate)
        .preflight(preflight)
        .read(read)
        .examples(examples)
        .portable();

fn validate(request: &Request) -> Result<Vec<Finding>> {
    let config = &request.config.portable;
    let mut findings = config.findings(|property| request.is_known(property));
    let egress = config.egress.as_deref().unwrap_or_default();
    for (list, rules) in [("ingress", &config.ingress[..]), ("egress", egress)] {
        for (index, rule) in rules.iter().enumerate() {
            let peer = format!("/{list}/{index}/firewall");
            findings.extend(rule.firewall.as_ref().and_then(|id| bad_id(id, "firewall", &peer)));
            findings.extend(rule.port.as_ref().filter(|it| rules::is_only_zero(it)).map(|_| {
                Finding::error("bad-rule", "Neutron has no port 0")
                    .help("to open every port, write `0-65535`")
                    .at(format!("/{list}/{index}/port"))
            }));
        }
    }
    findings.extend(NeutronTags.findings(&config.tags));
    Ok(findings)
}

fn preflight(request: &Request) -> Result<Vec<Finding>> {
    let config = &request.config.portable;
    let rules = config.ingress.len() + config.egress.as_ref().map_or(2, Vec::len);
    let needs = [("security_group", 1), ("security_group_rule", rules as u64)];
    let mut findings = Findings(quota::neutron(&needs)?);
    if let Some(network) = config.network.as_ref().filter(|_| request.is_known("/network")) {
        findings
            .check("bad-network", neutron::resolve::<Network>(network).map_err(at("/network")))?;
    }
    Ok(findings.0)
}

fn create(request: &Request, attempt: &mut Attempt) -> Result<Turn<Outputs>> {
    admit(&request.config.portable)?;
    converge(request, &neutron::main_part(request, attempt, || Ok(json!({})))?)
}

fn update(request: &Request, attempt: &mut Attempt) -> Result<Turn<Outputs>> {
    admit(&request.config.portable)?;
    converge(request, &neutron::find(request)?.ok_or_else(|| attempt.vanished())?)
}

fn delete(request: &Request, attempt: &mut Attempt) -> Result<Turn<Outputs>> {
    neutron::delete::<Group, _, _>(request, attempt, |_| Ok(()))
}

fn read(request: &Request) -> Result<Option<Observed<Outputs, State>>> {
    let Some(group) = neutron::find::<Group, _>(request)? else { return Ok(None) };
    let config = &request.config.portable;
    let mut observed = group.observed(request, &config.tags, Outputs { id: group.id.clone() });
    for direction in Direction::BOTH {
        let actual = direction.actual(&group);
        if actual != direction.wanted(config)? {
            let rules = actual.iter().map(Permission::to_rule);
            observed.differs(direction.name(), rules.collect::<Json>());
        }
    }
    Ok(Some(observed))
}

/// Refuses a bad config before anything is made or changed.
fn admit(config: &firewall::Config) -> Result<()> {
    NeutronTags.admit(&config.tags)?;
    Direction::BOTH.iter().try_for_each(|direction| direction.wanted(config).map(drop))
}

fn converge(request: &Request, group: &Item<Group>) -> Result<Turn<Outputs>> {
    let config = &request.config.portable;
    for direction in Direction::BOTH {
        direction.converge(group, &direction.wanted(config)?)?;
    }
    group.label(request, &config.tags)?;
    Ok(Turn::Done(Outputs { id: group.id.clone() }))
}
