//! A volume, and its attachment.

pub mod cinder;

use mortise_sdk::attempt::{Attempt, State, Turn};
use mortise_sdk::portable::volume::{self, Outputs, examples};
use mortise_sdk::{Failure, Finding, Observed, ResourceType, Result, json};
use schemars::JsonSchema;
use serde::Deserialize;

use self::cinder::Volume;
use crate::api::Service::Cinder;
use crate::checks::{Findings, bad_id};
use crate::instance::server;
use crate::marks::{self, Store::CinderMetadata};
use crate::steps::{self, FAILED, at};
use crate::{names, quota, zones};

/// A Cinder volume.
#[derive(Deserialize, JsonSchema)]
pub struct Config {
    #[serde(flatten)]
    portable: volume::Config,
    /// Settings that only the `openstack` provider reads.
    #[serde(default)]
    #[schemars(extend("x-effect" = "replace", "default" = {}))]
    openstack: Extras,
}

#[derive(Default, Deserialize, JsonSchema)]
struct Extras {
    /// The name or ID of its type. By default, the cloud's.
    volume_type: Option<String>,
}

type Request = steps::Request<Config>;

pub const VOLUME: ResourceType<Config, Outputs, State> =
    ResourceType::new("volume", |request| steps::run(request, create))
        .update(|request| steps::run(request, update))
        .delete(|request| steps::run(request, delete))
        .validate(validate)
        .preflight(preflight)
        .read(read)
        .examples(examples)
        .portable();

fn validate(request: &Request) -> Result<Vec<Finding>> {
    let config = &request.config.portable;
    let bad = config.instance.iter().filter_map(|id| bad_id(id, "instance", "/instance"));
    Ok(bad.chain(CinderMetadata.findings(&config.tags)).collect())
}

fn preflight(request: &Request) -> Result<Vec<Finding>> {
    let config = &request.config.portable;
    let mut findings = Findings(quota::volumes(config.size_gb.into())?);
    findings.check("unknown-zone", zones::expect(Cinder, config.zone.as_deref()))?;
    findings.check("bad-volume-type", volume_type(request))?;
    Ok(findings.0)
}

fn create(request: &Request, attempt: &mut Attempt) -> Result<Turn<Outputs>> {
    let config = &request.config.portable;
    CinderMetadata.admit(&config.tags)?;
    match if steps::is_first(request) { None } else { find(request)? } {
        Some(volume) if steps::is_failed(attempt, &volume.id) => return volume.remove(attempt),
        Some(volume) => {
            attempt.saw(&volume.id);
            // In any other state of error, it may already hold data.
            if volume.status == "error" && volume.attachments.is_empty() {
                attempt.state.notes.insert(FAILED.into(), volume.id.clone());
            }
            return settle(request, attempt, &volume);
        }
        None if attempt.state.id.is_some() => return steps::not_listed(attempt),
        None => steps::rule_out_a_twin(attempt)?,
    }
    let fields = json!({
        "name": names::for_object(request),
        "size": config.size_gb,
        "availability_zone": zone(config)?,
        "volume_type": volume_type(request)?.map(|it| it.id),
        "metadata": marks::metadata(request, &config.tags),
    });
    let made = Cinder.post(&["volumes"], json!({ "volume": fields })).one::<Volume>("volume");
    Ok(Turn::Wait(format!("{} to be ready", attempt.created(made.map(|it| it.id))?)))
}

fn update(request: &Request, attempt: &mut Attempt) -> Result<Turn<Outputs>> {
    CinderMetadata.admit(&request.config.portable.tags)?;
    let volume = find(request)?.ok_or_else(|| attempt.vanished())?;
    settle(request, attempt, &volume)
}

fn delete(request: &Request, attempt: &mut Attempt) -> Result<Turn<Outputs>> {
    let recorded = attempt.state.id.as_deref().map_or(Ok(None), cinder::get)?;
    let volume = match recorded {
        None => cinder::marked(&request.id)?.pop(),
        recorded => recorded,
    };
    let Some(volume) = volume else { return Ok(attempt.gone_unless_new()) };
    attempt.saw(&volume.id);
    volume.remove(attempt)
}

fn read(request: &Request) -> Result<Option<Observed<Outputs, State>>> {
    let Some(volume) = find(request)?.filter(|it| it.status != "deleting") else { return Ok(None) };
    let config = &request.config.portable;
    let mut observed = Observed::new(State::of(&volume.id), outputs(&volume));
    if volume.size != config.size_gb {
        observed.differs("size_gb", volume.size);
    }
    let servers: Vec<_> = volume.servers().collect();
    if servers != config.instance.as_slice() {
        observed.differs("instance", Some(servers.join(", ")).filter(|it| !it.is_empty()));
    }
    if let Some(tags) = marks::drift(&marks::metadata(request, &config.tags), &volume.metadata()) {
        observed.differs("tags", tags);
    }
    if request.import.is_some() {
        if config.zone.is_some() && config.zone != volume.availability_zone {
            observed.differs("zone", volume.availability_zone.clone());
        }
        if volume_type(request)?.is_some_and(|it| Some(it.name) != volume.volume_type) {
            observed.differs("openstack", json!({ "volume_type": volume.volume_type }));
        }
    }
    Ok(Some(observed))
}

fn find(request: &Request) -> Result<Option<Volume>> {
    match (&request.import, request.state.as_ref().and_then(|state| state.id.as_ref())) {
        (Some(name), _) => cinder::look_up(name),
        (None, Some(id)) => cinder::get(id),
        (None, None) => Ok(cinder::marked(&request.id)?.pop()),
    }
}

/// Takes the next step towards the config, going only by what Cinder reports. A volume that moves
/// grows in between, since not every back end can grow one that is attached.
fn settle(request: &Request, attempt: &mut Attempt, volume: &Volume) -> Result<Turn<Outputs>> {
    let config = &request.config.portable;
    if volume.has_failed() {
        return Err(volume.fault());
    }
    if !volume.is_idle() {
        return Ok(volume.busy());
    }
    if volume.size > config.size_gb {
        return Err(Failure::invalid(format!(
            "the volume has {} GiB, and cannot shrink",
            volume.size
        ))
        .hint("ask for at least that")
        .at("/size_gb"));
    }
    if let Some(server) = volume.servers().find(|it| Some(*it) != config.instance.as_deref()) {
        return volume.detach(attempt, server);
    }
    if volume.size < config.size_gb {
        return volume.grow(attempt, config.size_gb);
    }
    if let Some(server) = config.instance.as_ref().filter(|_| volume.attachments.is_empty()) {
        return volume.attach(attempt, server);
    }
    let metadata = marks::metadata(request, &config.tags);
    if metadata != volume.metadata() {
        Cinder.put(&["volumes", &volume.id, "metadata"], json!({ "metadata": metadata })).send()?;
    }
    Ok(Turn::Done(outputs(volume)))
}

/// Its instance's zone suits it only if Cinder has one of that name.
fn zone(config: &volume::Config) -> Result<Option<String>> {
    let (None, Some(instance)) = (&config.zone, &config.instance) else {
        return Ok(config.zone.clone());
    };
    let Some(zone) = server::get(instance)?.and_then(|it| it.zone) else { return Ok(None) };
    Ok(zones::of(Cinder)?.into_iter().find(|it| *it == zone))
}

fn volume_type(request: &Request) -> Result<Option<cinder::VolumeType>> {
    let stated = request.config.openstack.volume_type.as_deref();
    stated.map(cinder::volume_type).transpose().map_err(at("/openstack/volume_type"))
}

fn outputs(volume: &Volume) -> Outputs {
    Outputs {
        id: volume.id.clone(),
        device: volume.attachments.first().and_then(|it| it.device.clone()),
        zone: volume.availability_zone.clone().unwrap_or_default(),
    }
}
