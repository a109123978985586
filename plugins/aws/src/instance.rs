//! An instance.
//!
//! It has no `stop` or `start`: `update` does both around a resize, and a delete is spared the
//! wait for a stop.

use std::collections::BTreeSet;

use aws_sdk_ec2::types::{
    self, AttributeValue, HttpTokensState, IamInstanceProfileSpecification, InstanceAttributeName,
    InstanceMetadataOptionsRequest, InstanceStateName as Power, ResourceType as Kind,
};
use base64::prelude::{BASE64_STANDARD, Engine};
use mortise_sdk::portable::instance::{Outputs, Transport, examples};
use mortise_sdk::{Failure, Finding, Json, Observed, ResourceType, Result, json};

use crate::config::{Instance, validate_instance};
use crate::ec2::{self, call, call_if_found, client, images, required};
use crate::settings::{Image, Settings};
use crate::state::{Attempt, State, Turn};
use crate::tags;

type Request = mortise_sdk::Request<Instance, State>;

pub const INSTANCE: ResourceType<Instance, Outputs, State> =
    ResourceType::new("instance", |request| Attempt::run(request, |it| create(request, it)))
        .update(|request| Attempt::run(request, |it| update(request, it)))
        .delete(|request| Attempt::run(request, |it| delete(request, it)))
        .validate(validate_instance)
        .preflight(preflight)
        .read(read)
        .examples(examples)
        .portable()
        .machine();

/// Being a signed call, it also shows credentials that are missing or wrong before a run begins.
fn preflight(request: &Request) -> Result<Vec<Finding>> {
    let settings: Settings = request.target.settings()?;
    // An identity that launches by ID need not be allowed to list images.
    let Ok(image @ Image::Search { .. }) = settings.image(&request.config.portable.image) else {
        return Ok(Vec::new());
    };
    images::newest(&image).map(|_| Vec::new())
}

fn create(request: &Request, attempt: &mut Attempt) -> Result<Turn<Outputs>> {
    if attempt.state.id.is_some() || attempt.state.in_doubt {
        match find(request)? {
            Some(instance) if !has_ended(&instance) => {
                attempt.saw(id_of(&instance)?);
                relabel(request, &instance)?;
                return settle(request, &attempt.settings, &instance);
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
    let launched = launch(request, &attempt.settings);
    Ok(Turn::Wait(format!("{} to run", attempt.created(launched)?)))
}

fn update(request: &Request, attempt: &mut Attempt) -> Result<Turn<Outputs>> {
    let instance = find(request)?.filter(|it| !has_ended(it)).ok_or_else(|| attempt.vanished())?;
    relabel(request, &instance)?;
    if request.config.portable.restarts_from(&request.previous) {
        settle(request, &attempt.settings, &instance)
    } else {
        Ok(Turn::Unchanged)
    }
}

fn delete(request: &Request, attempt: &mut Attempt) -> Result<Turn<Outputs>> {
    let id = match attempt.state.id.clone() {
        Some(id) if attempt.state.polls == 0 => id,
        _ => {
            let Some(instance) = find(request)? else { return Ok(attempt.gone_unless_new()) };
            let id = id_of(&instance)?.to_owned();
            attempt.saw(&id);
            match power(&instance) {
                Some(Power::Terminated) => return Ok(Turn::Gone),
                Some(Power::ShuttingDown) => return Ok(Turn::Wait(format!("{id} to terminate"))),
                _ => id,
            }
        }
    };
    let terminate = client().terminate_instances().instance_ids(&id);
    if call_if_found("TerminateInstances", terminate.send())?.is_none() {
        return Ok(attempt.gone_unless_new());
    }
    attempt.saw(&id);
    Ok(Turn::Wait(format!("{id} to terminate")))
}

fn read(request: &Request) -> Result<Option<Observed<Outputs, State>>> {
    let Some(instance) = find(request)?.filter(|it| !has_ended(it)) else { return Ok(None) };
    let config = &request.config.portable;
    let settings: Settings = request.target.settings()?;
    let outputs = outputs(request, &settings, &instance)?;
    let mut observed = Observed::new(State::of(&outputs.id), outputs);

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
    if let Some(tags) = tags::drift(&request.id, &config.tags, &ec2::tag_map(instance.tags())) {
        observed.differs("tags", tags);
    }
    if request.import.is_some() {
        compare_launch(request, &settings, &instance, &mut observed)?;
    }
    Ok(Some(observed))
}

fn launch(request: &Request, settings: &Settings) -> Result<String> {
    let Instance { portable: config, aws } = &request.config;
    let tags = tags::wanted(request, &config.tags)?;
    let profile = aws.instance_profile.as_ref();
    let imds_v2 = InstanceMetadataOptionsRequest::builder().http_tokens(HttpTokensState::Required);
    let run = client()
        .run_instances()
        .client_token(&request.key)
        .min_count(1)
        .max_count(1)
        .instance_type(settings.instance_type(&config.size)?.into())
        .image_id(images::newest(&settings.image(&config.image)?)?)
        .set_key_name(config.key.clone().or_else(|| settings.key_name.clone()))
        .set_user_data(config.user_data.as_ref().map(|text| BASE64_STANDARD.encode(text)))
        .set_security_group_ids(Some(config.firewalls.clone()).filter(|ids| !ids.is_empty()))
        .set_subnet_id(aws.subnet.clone())
        .set_iam_instance_profile(
            profile.map(|name| IamInstanceProfileSpecification::builder().name(name).build()),
        )
        .metadata_options(imds_v2.build())
        .tag_specifications(ec2::tagged(Kind::Instance, &tags));
    let answer = call("RunInstances", run.send())?;
    Ok(required(answer.instances().first().and_then(|it| it.instance_id()), "ID")?.into())
}

/// Changes what can change while it runs.
fn relabel(request: &Request, instance: &types::Instance) -> Result<()> {
    let (id, config) = (id_of(instance)?, &request.config.portable);
    ec2::retag(id, instance.tags(), &tags::wanted(request, &config.tags)?)?;
    if has_wanted_groups(request, instance) {
        return Ok(());
    }
    let mut groups = config.firewalls.clone();
    if groups.is_empty() {
        // An instance must have a group, and this is the one that it would be launched with.
        let vpc = ec2::filter("vpc-id", required(instance.vpc_id(), "VPC")?);
        let default = ec2::groups(&[vpc, ec2::filter("group-name", "default")])?;
        groups.extend(default.into_iter().filter_map(|group| group.group_id));
    }
    let modify = client().modify_instance_attribute().instance_id(id).set_groups(Some(groups));
    call("ModifyInstanceAttribute", modify.send()).map(drop)
}

/// Takes the next step towards the wanted type and power, going only by what EC2 reports.
fn settle(
    request: &Request,
    settings: &Settings,
    instance: &types::Instance,
) -> Result<Turn<Outputs>> {
    let (id, config) = (id_of(instance)?, &request.config.portable);
    let wanted_type = settings.instance_type(&config.size)?;
    let resize = type_of(instance) != Some(wanted_type);
    let goal = match power(instance) {
        Some(Power::Running) if resize || !config.running => {
            call("StopInstances", client().stop_instances().instance_ids(id).send())?;
            "stop"
        }
        Some(Power::Stopped) if resize => {
            let value = AttributeValue::builder().value(wanted_type).build();
            let modify = client().modify_instance_attribute().instance_id(id).instance_type(value);
            call("ModifyInstanceAttribute", modify.send())?;
            "change size"
        }
        Some(Power::Stopped) if config.running => {
            call("StartInstances", client().start_instances().instance_ids(id).send())?;
            "run"
        }
        Some(Power::Running | Power::Stopped) => {
            return Ok(Turn::Done(outputs(request, settings, instance)?));
        }
        Some(Power::Stopping) => "stop",
        _ => "run",
    };
    Ok(Turn::Wait(format!("{id} to {goal}")))
}

/// What is fixed at launch, and so can differ only in an import. A difference here replaces the
/// instance, so nothing counts on which the blueprint is silent.
fn compare_launch(
    request: &Request,
    settings: &Settings,
    instance: &types::Instance,
    observed: &mut Observed<Outputs, State>,
) -> Result<()> {
    let Instance { portable: config, aws } = &request.config;
    let image = required(instance.image_id(), "image")?;
    if !images::includes(&settings.image(&config.image)?, image)? {
        observed.differs("image", image);
    }
    let contradicts = |stated: &Option<String>, actual: Option<&str>| {
        stated.is_some() && stated.as_deref() != actual
    };
    if contradicts(&config.key, instance.key_name()) {
        observed.differs("key", instance.key_name());
    }
    let profile = instance.iam_instance_profile().and_then(|it| it.arn()?.rsplit('/').next());
    if contradicts(&aws.subnet, instance.subnet_id()) || contradicts(&aws.instance_profile, profile)
    {
        observed
            .differs("aws", json!({ "subnet": instance.subnet_id, "instance_profile": profile }));
    }
    if config.user_data.is_some() {
        let actual = user_data(id_of(instance)?)?;
        if contradicts(&config.user_data, actual.as_deref()) {
            // It may hold secrets that nothing has marked as such.
            observed.differs("user_data", actual.map(|it| format!("({} other bytes)", it.len())));
        }
    }
    Ok(())
}

fn user_data(id: &str) -> Result<Option<String>> {
    let describe = client().describe_instance_attribute().instance_id(id);
    let describe = describe.attribute(InstanceAttributeName::UserData);
    let answer = call("DescribeInstanceAttribute", describe.send())?;
    let encoded = answer.user_data().and_then(|attribute| attribute.value());
    let bytes = encoded.map(|text| BASE64_STANDARD.decode(text)).transpose()?;
    Ok(bytes.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()))
}

/// The tag may also be on an earlier launch that ended at once, so a live one comes first.
fn find(request: &Request) -> Result<Option<types::Instance>> {
    Ok(ec2::instances(ec2::selector(request, "instance-id"))?.into_iter().min_by_key(has_ended))
}

fn outputs(request: &Request, settings: &Settings, instance: &types::Instance) -> Result<Outputs> {
    let mut outputs = Outputs::new(
        id_of(instance)?.into(),
        required(instance.private_ip_address(), "private address")?.into(),
        instance.public_ip_address.clone().filter(|address| !address.is_empty()),
        Transport::Ssh,
        settings.user(&request.config.portable.image),
    );
    outputs.login.off = matches!(power(instance), Some(Power::Stopping | Power::Stopped));
    Ok(outputs)
}

fn has_wanted_groups(request: &Request, instance: &types::Instance) -> bool {
    match &request.config.portable.firewalls[..] {
        [] => instance.security_groups().iter().all(|it| it.group_name() == Some("default")),
        wanted => groups_of(instance) == wanted.iter().map(String::as_str).collect(),
    }
}

fn groups_of(instance: &types::Instance) -> BTreeSet<&str> {
    instance.security_groups().iter().filter_map(|group| group.group_id()).collect()
}

pub fn has_ended(instance: &types::Instance) -> bool {
    matches!(power(instance), Some(Power::ShuttingDown | Power::Terminated))
}

fn id_of(instance: &types::Instance) -> Result<&str> {
    required(instance.instance_id(), "ID")
}

fn power(instance: &types::Instance) -> Option<&Power> {
    instance.state()?.name()
}

fn type_of(instance: &types::Instance) -> Option<&str> {
    instance.instance_type().map(|it| it.as_str())
}
