//! Whether the account has room for more.
//!
//! These are warnings. EC2 enforces what Service Quotas has, which its own account attributes may
//! be behind, and for instances that counts vCPUs.

use aws_sdk_ec2::types::Filter;
use mortise_sdk::{FailureKind, Finding, Result, Severity};

use crate::address;
use crate::ec2::{call, client, lists};

pub fn addresses() -> Result<Option<Finding>> {
    let used = || Ok(address::describe(lists::filter("domain", "vpc"))?.len());
    room("vpc-max-elastic-ips", "elastic IP addresses", used)
}

pub fn instances() -> Result<Option<Finding>> {
    let live = Filter::builder().name("instance-state-name").values("pending").values("running");
    room("max-instances", "instances", || Ok(lists::instances(live.build())?.len()))
}

fn room(
    attribute: &str,
    what: &str,
    used: impl FnOnce() -> Result<usize>,
) -> Result<Option<Finding>> {
    let (limit, used) = match limit(attribute).and_then(|limit| Ok((limit, used()? as u64))) {
        Ok((Some(limit), used)) => (limit, used),
        // Making one needs no permission to look at these.
        Err(failure) if matches!(failure.kind, FailureKind::Throttled | FailureKind::Transient) => {
            return Err(failure);
        }
        _ => return Ok(None),
    };
    // An account that is past a limit is plainly not held to it.
    Ok((used <= limit).then(|| {
        let mut finding = Finding::needs_quota(what, limit, used, 1);
        finding.severity = Severity::Warning;
        finding.help("free some, or raise the limit in Service Quotas")
    }))
}

fn limit(attribute: &str) -> Result<Option<u64>> {
    let answer = call("DescribeAccountAttributes", client().describe_account_attributes().send())?;
    let found =
        answer.account_attributes().iter().find(|it| it.attribute_name() == Some(attribute));
    Ok(found.and_then(|it| it.attribute_values().first()?.attribute_value()?.parse().ok()))
}
