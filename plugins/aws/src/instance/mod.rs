//! An instance.
//!
//! It has no `stop` or `start`: `update` does both around a resize, and a delete is spared the
//! wait for a stop.

mod disks;
pub mod groups;
mod interfaces;
mod launch;
mod observe;
mod own_key;

use aws_sdk_ec2::types::{self, AttributeBooleanValue, AttributeValue, InstanceStateName as Power};
use base64::prelude::{BASE64_STANDARD, Engine};
use mortise_sdk::attempt::{Attempt, State, Turn};
use mortise_sdk::portable::instance::{ACTIONS, Outputs, examples};
use mortise_sdk::portable::ports::{self, Firewalls};
use mortise_sdk::{Failure, FailureKind, ResourceType, Result};

use crate::config::instance::{Instance, check_resize, refine, validate};
use crate::ec2::lists;
use crate::ec2::{call, call_if_found, client, required, tagging};
use crate::errors;
use crate::settings::Settings;

type Request = mortise_sdk::Request<Instance, State>;

pub const INSTANCE: ResourceType<Instance, Outputs, State> =
    ResourceType::new("instance", |request| Attempt::run(request, |it| create(request, it)))
        .update(|request| Attempt::run(request, |it| update(request, it)))
        .delete(|request| Attempt::run(request, |it| delete(request, it)))
        .actions(ACTIONS, |request, action, _| Attempt::run(request, |it| act(request, it, action)))
        .validate(validate)
        .review(|review| ports::review(review, Firewalls::Enforced))
        .refine(refine)
        .preflight(launch::preflight)
        .read(observe::read)
        .console(console)
        .examples(examples)
        .portable()
        .machine();

fn create(request: &Request, attempt: &mut Attempt) -> Result<Turn<Outputs>> {
    if attempt.state.id.is_some() || attempt.state.in_doubt {
        match find(request)? {
            Some(instance) if !has_ended(&instance) => {
                attempt.saw(id_of(&instance)?);
                relabel(request, &instance)?;
                return settle(request, attempt, &instance);
            }
            Some(instance) if attempt.state.id.is_some() => {
                attempt.state = State::default();
                let reason = instance.state_reason().and_then(|reason| reason.message());
                let (id, reason) = (id_of(&instance)?, reason.unwrap_or("EC2 gives no reason"));
                return Err(Failure::fatal(format!("{id} was terminated as it started: {reason}"))
                    .hint("`resume` launches another"));
            }
            None if attempt.state.id.is_some() => return attempt.not_listed_yet(),
            // There is no need to wait out the lag: the client token finds what the tag did not.
            Some(_) | None => {}
        }
    }
    match attempt.created(launch::launch(request, &request.target.settings()?)) {
        // IAM takes far longer to tell EC2 of a new profile than EC2 takes to list its own objects.
        Err(mut failure)
            if failure.kind == FailureKind::NotFound
                && failure.property.as_deref() == Some(errors::PROFILE) =>
        {
            failure.kind = FailureKind::Invalid;
            attempt.not_listed_yet().map_err(|_| failure)
        }
        id => Ok(Turn::Wait(format!("{} to run", id?))),
    }
}

fn update(request: &Request, attempt: &mut Attempt) -> Result<Turn<Outputs>> {
    let instance = find(request)?.filter(|it| !has_ended(it)).ok_or_else(|| attempt.vanished())?;
    relabel(request, &instance)?;
    set_metadata_options(request, &instance)?;
    if request.config.portable.restarts_from(&request.previous) {
        settle(request, attempt, &instance)
    } else {
        Ok(Turn::Unchanged)
    }
}

/// EC2 shows no sign of a reboot, so one whose answer is lost is asked for again.
fn act(request: &Request, attempt: &mut Attempt, action: &str) -> Result<Turn<Outputs>> {
    let instance = find(request)?.filter(|it| !has_ended(it)).ok_or_else(|| attempt.vanished())?;
    if action != "reboot" {
        return switch(request, attempt, &instance, action == "start");
    }
    let reboot = client().reboot_instances().instance_ids(id_of(&instance)?);
    call("RebootInstances", reboot.send()).map(|_| Turn::Unchanged)
}

fn delete(request: &Request, attempt: &mut Attempt) -> Result<Turn<Outputs>> {
    let id = match attempt.state.id.clone() {
        Some(id) if attempt.state.polls == 0 => id,
        _ => {
            let Some(instance) = find(request)? else { return not_there(request, attempt) };
            let id = id_of(&instance)?.to_owned();
            attempt.saw(&id);
            match power(&instance) {
                Some(Power::Terminated) => {
                    return own_key::remove(request, Some(&instance)).map(|()| Turn::Gone);
                }
                Some(Power::ShuttingDown) => return Ok(Turn::Wait(format!("{id} to terminate"))),
                _ => id,
            }
        }
    };
    let terminate = client().terminate_instances().instance_ids(&id);
    if call_if_found("TerminateInstances", terminate.send())?.is_none() {
        return not_there(request, attempt);
    }
    attempt.saw(&id);
    Ok(Turn::Wait(format!("{id} to terminate")))
}

fn not_there(request: &Request, attempt: &Attempt) -> Result<Turn<Outputs>> {
    let turn = attempt.gone_unless_new();
    if matches!(turn, Turn::Gone) {
        own_key::remove(request, None)?;
    }
    Ok(turn)
}

/// Changes what can change while it runs.
fn relabel(request: &Request, instance: &types::Instance) -> Result<()> {
    let (id, config) = (id_of(instance)?, &request.config.portable);
    // Its own tags change last, since they are what shows that the others are still to do.
    if !tagging::are_right(request, &config.tags, instance.tags())? {
        own_key::retag(request, instance)?;
        if let Some(root) = observe::root_volume(instance)? {
            tagging::retag(request, &config.tags, required(root.volume_id(), "ID")?, root.tags())?;
        }
        tagging::retag(request, &config.tags, id, instance.tags())?;
    }
    if request.config.aws.forwards == Some(true) && instance.source_dest_check() != Some(false) {
        let off = AttributeBooleanValue::builder().value(false).build();
        let modify = client().modify_instance_attribute().instance_id(id).source_dest_check(off);
        call("ModifyInstanceAttribute", modify.send())?;
    }
    if observe::has_wanted_groups(request, instance) {
        return Ok(());
    }
    let groups = groups::or_default(&config.firewalls, required(instance.vpc_id(), "VPC")?)?;
    // With several interfaces, EC2 wants to be told which.
    if let all @ [_, _, ..] = instance.network_interfaces() {
        let first = all.iter().find(|it| it.attachment().and_then(|it| it.device_index) == Some(0));
        let first = required(first.and_then(|it| it.network_interface_id()), "first interface")?;
        let modify = client().modify_network_interface_attribute().network_interface_id(first);
        let modify = modify.set_groups(Some(groups));
        return call("ModifyNetworkInterfaceAttribute", modify.send()).map(drop);
    }
    let modify = client().modify_instance_attribute().instance_id(id).set_groups(Some(groups));
    call("ModifyInstanceAttribute", modify.send()).map(drop)
}

/// Only when the blueprint changes them, so that an imported instance keeps what it relies on.
fn set_metadata_options(request: &Request, instance: &types::Instance) -> Result<()> {
    let (aws, before) = (&request.config.aws, &request.previous["aws"]);
    let tokens = (before["imds_v1"].as_bool() != aws.imds_v1).then(|| launch::tokens(aws));
    let hops = aws.imds_hops.map(i32::from);
    let actual = instance.metadata_options();
    let tokens = tokens.filter(|wanted| actual.and_then(|it| it.http_tokens()) != Some(wanted));
    if tokens.is_none()
        && (hops.is_none() || actual.and_then(|it| it.http_put_response_hop_limit) == hops)
    {
        return Ok(());
    }
    let modify = client()
        .modify_instance_metadata_options()
        .instance_id(id_of(instance)?)
        .set_http_tokens(tokens.or_else(|| actual?.http_tokens.clone()))
        .set_http_put_response_hop_limit(hops);
    call("ModifyInstanceMetadataOptions", modify.send()).map(drop)
}

/// Takes the next step towards the wanted type and power, going only by what EC2 reports.
fn settle(
    request: &Request,
    attempt: &mut Attempt,
    instance: &types::Instance,
) -> Result<Turn<Outputs>> {
    let (id, config) = (id_of(instance)?, &request.config.portable);
    let settings: Settings = request.target.settings()?;
    let wanted_type = settings.instance_type(&config.size)?;
    let resize = type_of(instance) != Some(wanted_type);
    check_resize(type_of(instance).unwrap_or(wanted_type), wanted_type)?;
    if !resize || power(instance) != Some(&Power::Stopped) {
        return switch(request, attempt, instance, config.running && !resize);
    }
    let value = AttributeValue::builder().value(wanted_type).build();
    let modify = client().modify_instance_attribute().instance_id(id).instance_type(value);
    call("ModifyInstanceAttribute", modify.send())?;
    Ok(Turn::Wait(format!("{id} to change size")))
}

/// Takes the next step towards its running, or its being stopped.
fn switch(
    request: &Request,
    attempt: &mut Attempt,
    instance: &types::Instance,
    running: bool,
) -> Result<Turn<Outputs>> {
    let id = id_of(instance)?;
    let goal = match power(instance) {
        Some(Power::Running) if !running => {
            call("StopInstances", client().stop_instances().instance_ids(id).send())?;
            "stop"
        }
        Some(Power::Stopped) if running => {
            call("StartInstances", client().start_instances().instance_ids(id).send())?;
            "run"
        }
        Some(Power::Running | Power::Stopped) => {
            return Ok(Turn::Done(observe::outputs(request, &mut attempt.state, instance)?));
        }
        Some(Power::Stopping) => "stop",
        _ => "run",
    };
    Ok(Turn::Wait(format!("{id} to {goal}")))
}

fn console(request: &Request) -> Result<Option<String>> {
    let Some(instance) = find(request)? else { return Ok(None) };
    let asked = client().get_console_output().instance_id(id_of(&instance)?);
    let output = call("GetConsoleOutput", asked.send())?.output;
    let bytes = output.and_then(|it| BASE64_STANDARD.decode(it).ok());
    Ok(bytes.map(|it| String::from_utf8_lossy(&it).into_owned()))
}

/// The tag may also be on an earlier launch that ended at once, so a live one comes first.
fn find(request: &Request) -> Result<Option<types::Instance>> {
    Ok(lists::instances(lists::selector(request, "instance-id"))?.into_iter().min_by_key(has_ended))
}

/// The instance that another resource's `instance` names.
pub fn live(id: &str) -> Result<types::Instance> {
    let failure = match lists::instances(lists::exactly("instance-id", id))?.pop() {
        Some(instance) if !has_ended(&instance) => return Ok(instance),
        Some(_) => Failure::fatal(format!("the instance {id} has been terminated"))
            .hint("`drift` records that, and `up` makes another"),
        None => Failure::not_found(format!("this region has no instance {id}"))
            .hint("check the ID and the target's region"),
    };
    Err(failure.at("/instance"))
}

pub fn zone_of(instance: &types::Instance) -> Result<&str> {
    required(instance.placement().and_then(|it| it.availability_zone()), "zone")
}

fn has_ended(instance: &types::Instance) -> bool {
    matches!(power(instance), Some(Power::ShuttingDown | Power::Terminated))
}

pub fn id_of(instance: &types::Instance) -> Result<&str> {
    required(instance.instance_id(), "ID")
}

pub fn power(instance: &types::Instance) -> Option<&Power> {
    instance.state()?.name()
}

fn type_of(instance: &types::Instance) -> Option<&str> {
    instance.instance_type().map(|it| it.as_str())
}
