//! A firewall, which checks and records its rules and enforces none.

use mortise_sdk::portable::firewall::{Config, Outputs, examples};
use mortise_sdk::{Finding, Outcome, Request, ResourceType, Result, done};

pub const FIREWALL: ResourceType<Config, Outputs> = ResourceType::new("firewall", record)
    .update(record)
    .validate(validate)
    .examples(examples)
    .portable();

fn validate(request: &Request<Config>) -> Result<Vec<Finding>> {
    Ok(request.config.findings(|property| request.is_known(property)))
}

fn record(request: &Request<Config>) -> Outcome<Outputs> {
    // A rule that was unknown to `validate` fails here, as it would on a cloud.
    request.config.ingress()?;
    request.config.egress()?;
    done((), Outputs { id: format!("local-firewall-{}", request.id) })
}
