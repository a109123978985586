//! Availability zones, of which Nova and Cinder each have their own.

use mortise_sdk::Result;
use serde::Deserialize;

use crate::api::Service;
use crate::names;

#[derive(Deserialize)]
struct Zone {
    #[serde(rename = "zoneName")]
    name: String,
    #[serde(rename = "zoneState")]
    state: ZoneState,
}

#[derive(Deserialize)]
struct ZoneState {
    available: bool,
}

pub fn of(service: Service) -> Result<Vec<String>> {
    let zones: Vec<Zone> = service.get(&["os-availability-zone"]).one("availabilityZoneInfo")?;
    Ok(zones.into_iter().filter(|zone| zone.state.available).map(|zone| zone.name).collect())
}

/// Passes if no zone is named.
pub fn expect(service: Service, wanted: Option<&str>) -> Result<()> {
    let Some(wanted) = wanted else { return Ok(()) };
    let zones = of(service)?;
    if zones.iter().any(|zone| zone == wanted) {
        return Ok(());
    }
    let noun = format!("zone of {}'s", service.name());
    Err(names::unknown(&noun, wanted, zones.into_iter()).at("/zone"))
}
