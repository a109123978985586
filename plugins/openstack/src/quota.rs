//! Whether the project has room for more. The host adds up what all new resources need.

use mortise_sdk::{FailureKind, Finding, Json, Result};

use crate::api::Service::{Cinder, Neutron, Nova};
use crate::api::{Call, PROJECT};
use crate::instance::LAUNCH_VERSION;

pub const HINT: &str = "free some, or ask the cloud's operator to raise the project's quota";

/// It asks in the version that a launch needs, so that it also finds a Nova that is too old.
pub fn servers(cores: u64, ram_mb: u64) -> Result<Vec<Finding>> {
    let needs = [
        ("instances", "maxTotalInstances", "totalInstancesUsed", 1),
        ("cores", "maxTotalCores", "totalCoresUsed", cores),
        ("MB of memory", "maxTotalRAMSize", "totalRAMUsed", ram_mb),
    ];
    within_limits(&Nova.get(&["limits"]).version(LAUNCH_VERSION), &needs)
}

pub fn volumes(size_gb: u64) -> Result<Vec<Finding>> {
    let needs = [
        ("volumes", "maxTotalVolumes", "totalVolumesUsed", 1),
        ("GiB of volumes", "maxTotalVolumeGigabytes", "totalGigabytesUsed", size_gb),
    ];
    within_limits(&Cinder.get(&["limits"]), &needs)
}

/// Nova's limits do not say how many there are.
pub fn key_pairs(used: u64) -> Result<Vec<Finding>> {
    let limits: Json = Nova.get(&["limits"]).one("limits")?;
    Ok(need("key pairs", &limits["absolute"]["maxTotalKeypairs"], used, 1).into_iter().collect())
}

/// Each need is Neutron's name for a kind of object, and how many.
pub fn neutron(needs: &[(&str, u64)]) -> Result<Vec<Finding>> {
    let quota: Json = match Neutron.get(&["quotas", PROJECT, "details"]).one("quota") {
        // It is an extension, and a cloud may keep it to its operators.
        Err(failure) if matches!(failure.kind, FailureKind::NotFound | FailureKind::Denied) => {
            Json::Null
        }
        quota => quota?,
    };
    let findings = needs.iter().filter_map(|(kind, wanted)| {
        let used = quota[kind]["used"].as_u64()? + quota[kind]["reserved"].as_u64().unwrap_or(0);
        let what = format!("{}s", kind.replace('_', " ").replace("floatingip", "floating IP"));
        need(&what, &quota[kind]["limit"], used, *wanted)
    });
    Ok(findings.collect())
}

fn within_limits(call: &Call, needs: &[(&str, &str, &str, u64)]) -> Result<Vec<Finding>> {
    let limits = &call.one::<Json>("limits")?["absolute"];
    let findings = needs.iter().filter_map(|(what, limit, used, wanted)| {
        need(what, &limits[limit], limits[used].as_u64()?, *wanted)
    });
    Ok(findings.collect())
}

/// A limit of -1 is none.
fn need(what: &str, limit: &Json, used: u64, wanted: u64) -> Option<Finding> {
    let limit = limit.as_u64()?;
    (wanted > 0).then(|| Finding::needs_quota(what, limit, used, wanted).help(HINT))
}
