//! A volume: an EBS volume, and its attachment.

mod attachment;

use aws_sdk_ec2::operation::create_volume::builders::CreateVolumeFluentBuilder;
use aws_sdk_ec2::types::{self, ResourceType as Kind, VolumeModificationState, VolumeState};
use mortise_sdk::attempt::{Attempt, State, Turn};
use mortise_sdk::portable::volume::{Outputs, examples};
use mortise_sdk::{Failure, Finding, Observed, ResourceType, Result};

use crate::config;
use crate::config::volume::{Disk, USUAL_TYPE, Volume, validate};
use crate::ec2::{call, call_if_found, client, dry_run, lists, required, tagging};
use crate::{errors, instance};

type Request = mortise_sdk::Request<Volume, State>;

/// How often `delete` looks at a volume that does not detach before it uses force: about 15 s.
const POLLS_BEFORE_FORCE: u32 = 16;

pub const VOLUME: ResourceType<Volume, Outputs, State> =
    ResourceType::new("volume", |request| Attempt::run(request, |it| create(request, it)))
        .update(|request| Attempt::run(request, |it| update(request, it)))
        .delete(|request| Attempt::run(request, |it| delete(request, it)))
        .validate(validate)
        .preflight(preflight)
        .read(read)
        .examples(examples)
        .portable();

fn preflight(request: &Request) -> Result<Vec<Finding>> {
    let config = &request.config.portable;
    let stated = config.zone.as_deref().filter(|_| request.is_known("/zone"));
    let instance = config.instance.as_deref().filter(|_| request.is_known("/instance"));
    let zone = match zone(stated, instance) {
        Ok(zone) => zone,
        Err(failure) => return errors::as_finding("bad-placement", failure),
    };
    if !request.is_known("/aws") || !request.is_known("/size_gb") {
        return Ok(Vec::new());
    }
    let create = creation(request, zone)?.client_token("dry-run").dry_run(true);
    Ok(Vec::from_iter(dry_run("CreateVolume", request.unknown.is_empty(), create.send())?))
}

fn create(request: &Request, attempt: &mut Attempt) -> Result<Turn<Outputs>> {
    if attempt.state.id.is_some() || attempt.state.in_doubt {
        match find(request)? {
            Some(volume) => return converge(request, attempt, &volume),
            // EC2 checks the key only later, and then removes the volume without a word.
            None if attempt.state.id.is_some() && request.config.aws.encryption().is_some() => {
                let hint = "check that the KMS key exists, and that the identity may use it";
                return attempt.not_listed_yet().map_err(|failure| failure.hint(hint));
            }
            None if attempt.state.id.is_some() => return attempt.not_listed_yet(),
            // There is no need to wait out the lag: the client token finds what the tag did not.
            None => {}
        }
    }
    let config = &request.config.portable;
    let zone = zone(config.zone.as_deref(), config.instance.as_deref())?;
    let answer = call("CreateVolume", creation(request, zone)?.client_token(&request.key).send());
    let id = attempt.created(answer.and_then(|it| Ok(required(it.volume_id(), "ID")?.into())))?;
    Ok(Turn::Wait(format!("{id} to be available")))
}

fn update(request: &Request, attempt: &mut Attempt) -> Result<Turn<Outputs>> {
    let volume = find(request)?.ok_or_else(|| attempt.vanished())?;
    converge(request, attempt, &volume)
}

fn delete(request: &Request, attempt: &mut Attempt) -> Result<Turn<Outputs>> {
    let Some(volume) = find(request)? else { return Ok(attempt.gone_unless_new()) };
    let id = id_of(&volume)?;
    attempt.saw(id);
    if volume.state() == Some(&VolumeState::Creating) {
        return Ok(Turn::Wait(format!("{id} to be available")));
    }
    if let Some(held) = attachment::of(&volume) {
        // Force can lose unwritten data, and all the data is about to go.
        return attachment::end(id, held, attempt.state.polls >= POLLS_BEFORE_FORCE);
    }
    call_if_found("DeleteVolume", client().delete_volume().volume_id(id).send())?;
    Ok(Turn::Gone)
}

fn read(request: &Request) -> Result<Option<Observed<Outputs, State>>> {
    let Some(volume) = find(request)? else { return Ok(None) };
    let Volume { portable: config, aws } = &request.config;
    let outputs = outputs(&volume)?;
    let mut observed = Observed::new(State::of(&outputs.id), outputs);
    if size_of(&volume) != Some(config.size_gb) {
        observed.differs("size_gb", volume.size());
    }
    let holder = attachment::of(&volume).and_then(|held| held.instance_id());
    if holder != config.instance.as_deref() {
        observed.differs("instance", holder);
    }
    if config.zone.is_some() && config.zone != volume.availability_zone {
        observed.differs("zone", volume.availability_zone());
    }
    if let Some(tags) = tagging::drift(request, &config.tags, volume.tags())? {
        observed.differs("tags", tags);
    }
    if let Some(actual) = config::drift(aws, &as_it_is(aws, &volume)) {
        observed.differs("aws", actual);
    }
    Ok(Some(observed))
}

/// The settings, with the volume's own value for each that they state. EC2 reports a key by its
/// ARN, so the key is taken on trust.
pub fn as_it_is(disk: &Disk, volume: &types::Volume) -> Disk {
    let encrypted = volume.encrypted() == Some(true);
    Disk {
        kind: disk.kind.as_ref().and(volume.volume_type()).map(|it| it.as_str().into()),
        iops: disk.iops.and(volume.iops()).map(i32::unsigned_abs),
        encrypted: disk.encrypted.map(|wanted| wanted && encrypted),
        kms_key: disk.kms_key.clone().filter(|_| encrypted),
        device: disk.device.clone(),
    }
}

pub fn size_of(volume: &types::Volume) -> Option<u32> {
    volume.size().map(i32::unsigned_abs)
}

fn zone(stated: Option<&str>, instance: Option<&str>) -> Result<String> {
    let Some(id) = instance else { return lists::zone(stated) };
    let instance = instance::live(id)?;
    let zone = stated.map_or_else(|| instance::zone_of(&instance), Ok)?;
    attachment::check_zone(zone, &instance).map(|()| zone.into())
}

fn creation(request: &Request, zone: String) -> Result<CreateVolumeFluentBuilder> {
    let Volume { portable: config, aws } = &request.config;
    Ok(client()
        .create_volume()
        .availability_zone(zone)
        .size(config.size_gb.try_into()?)
        .volume_type(aws.kind.as_deref().unwrap_or(USUAL_TYPE).into())
        .set_iops(aws.iops.map(i32::try_from).transpose()?)
        .set_encrypted(aws.encryption())
        .set_kms_key_id(aws.kms_key.clone())
        .tag_specifications(tagging::tagged(Kind::Volume, request, &config.tags)?))
}

/// One that is being deleted stays listed for minutes, and nothing can bring it back.
fn find(request: &Request) -> Result<Option<types::Volume>> {
    let mut volumes = lists::volumes(lists::selector(request, "volume-id"))?.into_iter();
    Ok(volumes.find(|it| !matches!(it.state(), Some(VolumeState::Deleting | VolumeState::Deleted))))
}

fn converge(
    request: &Request,
    attempt: &mut Attempt,
    volume: &types::Volume,
) -> Result<Turn<Outputs>> {
    let (config, id) = (&request.config.portable, id_of(volume)?);
    attempt.saw(id);
    match volume.state() {
        Some(VolumeState::Creating) => return Ok(Turn::Wait(format!("{id} to be available"))),
        Some(VolumeState::Error) => {
            return Err(Failure::fatal(format!("EC2 reports that {id} has failed"))
                .hint("it cannot be mended: rename the resource, so that it is made anew"));
        }
        _ => {}
    }
    tagging::retag(request, &config.tags, id, volume.tags())?;
    // This comes first, so that a wait so far was for it.
    if modify(request, volume, attempt.state.polls > 0)? {
        return Ok(Turn::Wait(format!("{id} to be modified")));
    }
    let unfinished = attachment::converge(
        volume,
        config.instance.as_deref(),
        request.config.aws.device.clone(),
    )?;
    unfinished.map_or_else(|| outputs(volume).map(Turn::Done), Ok)
}

/// Whether its size, type or IOPS are still to change. EC2 allows few changes a day, so they go in
/// one call, which is not sent again while the list is behind.
fn modify(request: &Request, volume: &types::Volume, has_waited: bool) -> Result<bool> {
    use VolumeModificationState::{Completed, Failed};
    let Volume { portable: config, aws } = &request.config;
    let (id, actual) = (id_of(volume)?, as_it_is(aws, volume));
    let size = (size_of(volume) != Some(config.size_gb)).then_some(config.size_gb.try_into()?);
    let kind = aws.kind.as_deref().filter(|_| actual.kind != aws.kind).map(Into::into);
    // A new type would otherwise start from its own default.
    let iops = aws.iops.filter(|_| actual.iops != aws.iops || kind.is_some());
    let iops = iops.map(i32::try_from).transpose()?;
    if size.is_none() && kind.is_none() && iops.is_none() {
        return Ok(false);
    }
    let changes = lists::pages(|token| {
        let describe = client().describe_volumes_modifications().set_next_token(token);
        let describe = describe.filters(lists::filter("volume-id", id));
        let page = call("DescribeVolumesModifications", describe.send())?;
        Ok((page.volumes_modifications, page.next_token))
    })?;
    if let Some(last) = changes.iter().max_by_key(|it| it.start_time) {
        let is_this_one = size.is_none_or(|it| last.target_size == Some(it))
            && iops.is_none_or(|it| last.target_iops == Some(it))
            && (kind.is_none() || last.target_volume_type == kind);
        match last.modification_state() {
            Some(Failed) if has_waited => {
                let reason = last.status_message().unwrap_or("it gives no reason");
                return Err(Failure::fatal(format!("EC2 could not modify {id}: {reason}"))
                    .hint("`resume` tries again"));
            }
            Some(Failed) => {}
            Some(Completed) if !is_this_one => {}
            _ => return Ok(true),
        }
    }
    let modify = client().modify_volume().volume_id(id).set_size(size).set_iops(iops);
    call("ModifyVolume", modify.set_volume_type(kind).send()).map(|_| true)
}

fn id_of(volume: &types::Volume) -> Result<&str> {
    required(volume.volume_id(), "ID")
}

fn outputs(volume: &types::Volume) -> Result<Outputs> {
    Ok(Outputs {
        id: id_of(volume)?.into(),
        device: attachment::of(volume).and_then(|held| held.device.clone()),
        zone: required(volume.availability_zone(), "zone")?.into(),
    })
}
