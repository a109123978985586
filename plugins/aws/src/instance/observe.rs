//! What an instance really is: its outputs, and how it differs from its config.

use std::collections::BTreeSet;

use aws_sdk_ec2::types::{
    self, HttpTokensState, InstanceAttributeName, InstanceStateName as Power,
};
use base64::prelude::{BASE64_STANDARD, Engine};
use mortise_sdk::attempt::State;
use mortise_sdk::portable::instance::{Outputs, Transport};
use mortise_sdk::{FailureKind, Json, Observed, Result};

use super::{Request, find, has_ended, id_of, power, type_of, zone_of};
use crate::config::instance::{Extras, Instance};
use crate::ec2::{call, client, images, lists, required, tagging};
use crate::settings::Settings;
use crate::{catalogue, config, volume};

/// The note of whom the image's name says logs in, since the image may be deregistered later.
const USER: &str = "user";

pub fn read(request: &Request) -> Result<Option<Observed<Outputs, State>>> {
    let Some(instance) = find(request)?.filter(|it| !has_ended(it)) else { return Ok(None) };
    let config = &request.config.portable;
    let settings: Settings = request.target.settings()?;
    let mut state = State::of(id_of(&instance)?);
    state.notes = request.state.as_ref().map(|it| it.notes.clone()).unwrap_or_default();
    let outputs = outputs(request, &mut state, &instance)?;
    let mut observed = Observed::new(state, outputs);

    if type_of(&instance) != Some(settings.instance_type(&config.size)?) {
        observed.differs("size", type_of(&instance));
    }
    let running = matches!(power(&instance), Some(Power::Pending | Power::Running));
    if running != config.running {
        observed.differs("running", running);
    }
    if !has_wanted_groups(request, &instance) {
        observed.differs("firewalls", groups_of(&instance).into_iter().collect::<Json>());
    }
    if let Some(tags) = tagging::drift(request, &config.tags, instance.tags())? {
        observed.differs("tags", tags);
    }
    let mut aws = request.config.aws.clone();
    if let Some(metadata) = instance.metadata_options() {
        let v1 = metadata.http_tokens() == Some(&HttpTokensState::Optional);
        let hops = metadata.http_put_response_hop_limit().and_then(|it| it.try_into().ok());
        (aws.imds_v1, aws.imds_hops) = (aws.imds_v1.and(Some(v1)), aws.imds_hops.and(hops));
    }
    if request.import.is_some() {
        compare_launch(request, &settings, &instance, &mut observed, &mut aws)?;
    }
    if let Some(actual) = config::drift(&request.config.aws, &aws) {
        observed.differs("aws", actual);
    }
    Ok(Some(observed))
}

pub fn outputs(
    request: &Request,
    state: &mut State,
    instance: &types::Instance,
) -> Result<Outputs> {
    let user = match request.config.user(&request.target.settings()?) {
        None => user_by_image(state, instance)?,
        user => user,
    };
    let mut outputs = Outputs::new(
        id_of(instance)?.into(),
        required(instance.private_ip_address(), "private address")?.into(),
        instance.public_ip_address.clone().filter(|address| !address.is_empty()),
        Transport::Ssh,
        user,
    );
    outputs.zone = zone_of(instance).ok().map(Into::into);
    outputs.login.off = matches!(power(instance), Some(Power::Stopping | Power::Stopped));
    Ok(outputs)
}

pub fn root_volume(instance: &types::Instance) -> Result<Option<types::Volume>> {
    let mut disks = instance.block_device_mappings().iter();
    let root = disks.find(|disk| disk.device_name == instance.root_device_name);
    let Some(id) = root.and_then(|disk| disk.ebs()?.volume_id()) else { return Ok(None) };
    Ok(lists::volumes(lists::filter("volume-id", id))?.pop())
}

pub fn has_wanted_groups(request: &Request, instance: &types::Instance) -> bool {
    !request.config.has_own_interface()
        || super::groups::are_on(instance, &request.config.portable.firewalls)
}

fn groups_of(instance: &types::Instance) -> BTreeSet<&str> {
    instance.security_groups().iter().filter_map(|group| group.group_id()).collect()
}

fn user_by_image(state: &mut State, instance: &types::Instance) -> Result<Option<String>> {
    if !state.notes.contains_key(USER) {
        let image = match images::by_id(required(instance.image_id(), "image")?) {
            Err(failure) if failure.kind == FailureKind::Denied => None,
            image => image?,
        };
        let user = image.and_then(|image| catalogue::user_of(image.name()?));
        state.notes.insert(USER.into(), user.unwrap_or_default().into());
    }
    Ok(state.notes.get(USER).cloned().filter(|user| !user.is_empty()))
}

/// What is fixed at launch, and so can differ only in an import. A difference here replaces the
/// instance, so nothing counts on which the blueprint is silent.
fn compare_launch(
    request: &Request,
    settings: &Settings,
    instance: &types::Instance,
    observed: &mut Observed<Outputs, State>,
    actual: &mut Extras,
) -> Result<()> {
    let Instance { portable: config, aws } = &request.config;
    let image = required(instance.image_id(), "image")?;
    let architecture = catalogue::architecture(type_of(instance).unwrap_or_default());
    if !images::includes(&request.config.image(settings, architecture)?, image)? {
        observed.differs("image", image);
    }
    for (property, stated, actual) in [
        ("key", &config.key, instance.key_name()),
        ("subnet", &config.subnet, instance.subnet_id()),
        ("zone", &config.zone, Some(zone_of(instance)?)),
    ] {
        if stated.is_some() && stated.as_deref() != actual {
            observed.differs(property, actual);
        }
    }
    if let Some(public) = has_own_address(instance).filter(|it| config.public == Some(!it)) {
        observed.differs("public", public);
    }
    let arn = instance.iam_instance_profile().and_then(|profile| profile.arn());
    let name = arn.and_then(|arn| arn.rsplit('/').next());
    if aws.instance_profile.as_deref().is_some_and(|it| ![arn, name].contains(&Some(it))) {
        actual.instance_profile = name.map(Into::into);
    }
    if (config.disk_gb.is_some() || aws.root.is_some())
        && let Some(root) = root_volume(instance)?
    {
        actual.root = aws.root.as_ref().map(|disk| volume::as_it_is(disk, &root));
        if config.disk_gb.is_some() && config.disk_gb != volume::size_of(&root) {
            observed.differs("disk_gb", root.size());
        }
    }
    if config.user_data.is_some() {
        let actual = user_data(id_of(instance)?)?;
        if config.user_data != actual {
            // It may hold secrets that nothing has marked as such.
            observed.differs("user_data", actual.map(|it| format!("({} other bytes)", it.len())));
        }
    }
    Ok(())
}

/// It cannot be told while the instance is stopped, or has an elastic address in its place.
fn has_own_address(instance: &types::Instance) -> Option<bool> {
    let mut interfaces = instance.network_interfaces().iter();
    match interfaces.find_map(|interface| interface.association()?.ip_owner_id()) {
        Some(owner) => (owner == "amazon").then_some(true),
        None => (power(instance) == Some(&Power::Running)).then_some(false),
    }
}

fn user_data(id: &str) -> Result<Option<String>> {
    let describe = client().describe_instance_attribute().instance_id(id);
    let describe = describe.attribute(InstanceAttributeName::UserData);
    let answer = call("DescribeInstanceAttribute", describe.send())?;
    let encoded = answer.user_data().and_then(|attribute| attribute.value());
    let bytes = encoded.map(|text| BASE64_STANDARD.decode(text)).transpose()?;
    Ok(bytes.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()))
}
