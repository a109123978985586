//! The call that launches an instance, and the checks that can be made before it.

use aws_sdk_ec2::operation::run_instances::builders::RunInstancesFluentBuilder;
use aws_sdk_ec2::types::{
    self, CreditSpecificationRequest, HttpTokensState, IamInstanceProfileSpecification,
    InstanceMetadataOptionsRequest, InstanceNetworkInterfaceSpecification, Placement,
    ResourceType as Kind, RunInstancesMonitoringEnabled,
};
use base64::prelude::{BASE64_STANDARD, Engine};
use mortise_sdk::portable::instance::{Config, needs_key};
use mortise_sdk::{FailureKind, Finding, Result};

use super::{Request, disks, groups, interfaces, own_key};
use crate::catalogue::architecture;
use crate::config::instance::{Extras, Instance};
use crate::config::interfaces::PLACE as INTERFACES;
use crate::ec2::{call, client, dry_run, images, lists, required, tagging};
use crate::settings::Settings;
use crate::{errors, keypair, quota};

/// Gives the instance's ID.
pub fn launch(request: &Request, settings: &Settings) -> Result<String> {
    let run = launching(request, settings, &request.config.portable)?;
    let key = match request.config.key(settings) {
        Some(key) => key.to_owned(),
        None => own_key::register(request)?,
    };
    let answer = call("RunInstances", run.client_token(&request.key).key_name(key).send())?;
    Ok(required(answer.instances().first().and_then(|it| it.instance_id()), "ID")?.into())
}

/// EC2 promises no more of a dry run than that it checks permissions, so the rest is looked up.
pub fn preflight(request: &Request) -> Result<Vec<Finding>> {
    let settings: Settings = request.target.settings()?;
    let config = known_part(request);
    let exact = request.unknown.iter().all(|place| place == "/user_data");
    let key = request.config.key(&settings).filter(|_| request.is_known("/key"));
    let mut findings = Vec::from_iter(match key {
        Some(key) => check_key(&request.config.portable, key)?,
        None if request.is_known("/key") => own_key::rehearse(request)?,
        None => None,
    });
    findings.extend(quota::instances()?);
    if request.config.portable.subnet.is_none() && request.config.has_own_interface() {
        findings.extend(missing_default_vpc()?);
    }
    let can_wait =
        |place: &str| [errors::PROFILE, INTERFACES].iter().any(|it| place.starts_with(it));
    let lacks_setting = request.unknown.iter().any(|it| it.starts_with("/aws") && !can_wait(it));
    if lacks_setting || !request.is_known("/image") || !request.is_known("/size") {
        return Ok(findings);
    }
    match launching(request, &settings, &config) {
        Err(failure) if failure.kind == FailureKind::Invalid => {
            let is_group =
                failure.property.as_deref().is_some_and(|it| it.starts_with("/firewalls"));
            findings.push(Finding::of(if is_group { "no-group" } else { "unfit-image" }, failure));
        }
        run => {
            let run = run?.client_token("dry-run").set_key_name(key.map(Into::into));
            let found = dry_run("RunInstances", exact, run.dry_run(true).send())?;
            let is_new = |it: &Finding| {
                it.property.is_none()
                    || findings
                        .iter()
                        .all(|old| old.property != it.property || old.provided.is_some())
            };
            let found = found.filter(is_new);
            findings.extend(found);
        }
    }
    Ok(findings)
}

pub fn tokens(aws: &Extras) -> HttpTokensState {
    if aws.imds_v1 == Some(true) { HttpTokensState::Optional } else { HttpTokensState::Required }
}

/// Without the stand-ins for unknown values, and the firewalls that suit only an unknown subnet.
fn known_part(request: &Request) -> Config {
    let mut config = request.config.portable.clone();
    if !request.is_known("/firewalls") || !request.is_known("/subnet") {
        config.firewalls.clear();
    }
    config.subnet.take_if(|_| !request.is_known("/subnet"));
    config.zone.take_if(|_| !request.is_known("/zone"));
    config.disk_gb.take_if(|_| !request.is_known("/disk_gb"));
    // It may hold secrets, and a plan has no need to send them.
    config.user_data = None;
    config
}

fn check_key(config: &Config, name: &str) -> Result<Option<Finding>> {
    let pair = keypair::named(name);
    if let Ok(Some(pair)) = &pair {
        return Ok(pair.public_key().map(|key| needs_key(config, name, key)));
    }
    Ok(is_missing(pair.map(|key| key.is_none()))?.then(|| {
        Finding::error("no-key-pair", format!("this region has no key pair `{name}`"))
            .help("mend `key` or the target's `key_name`; with neither, Mortise makes a key")
            .at("/key")
    }))
}

fn missing_default_vpc() -> Result<Option<Finding>> {
    let default = lists::vpcs(lists::filter("is-default", "true"));
    Ok(is_missing(default.map(|vpcs| vpcs.is_empty()))?.then(|| {
        Finding::error("no-default-vpc", "it has no `subnet`, and this region has no default VPC")
            .help(errors::NO_DEFAULT_VPC_HINT)
            .at("/subnet")
    }))
}

/// A launch needs no permission to list these, so a refusal leaves the matter to the dry run.
fn is_missing(answer: Result<bool>) -> Result<bool> {
    answer.or_else(|why| if why.kind == FailureKind::Denied { Ok(false) } else { Err(why) })
}

fn launching(
    request: &Request,
    settings: &Settings,
    config: &Config,
) -> Result<RunInstancesFluentBuilder> {
    let aws = &request.config.aws;
    let instance_type = settings.instance_type(&config.size)?;
    let image = image(&request.config, settings, architecture(instance_type))?;
    let inherits = aws.imds_v1.is_none() && aws.imds_inherit == Some(true);
    let metadata = InstanceMetadataOptionsRequest::builder()
        .set_http_tokens((!inherits).then(|| tokens(aws)))
        .set_http_put_response_hop_limit(aws.imds_hops.map(Into::into));
    let placement = Placement::builder()
        .set_availability_zone(config.zone.clone())
        .set_group_name(aws.placement_group.clone())
        .set_tenancy(aws.tenancy.as_deref().map(Into::into));
    let monitoring = |on| RunInstancesMonitoringEnabled::builder().enabled(on).build();
    let credits = |kind| CreditSpecificationRequest::builder().cpu_credits(kind).build();
    let role = aws.instance_profile.as_deref().filter(|_| request.is_known(errors::PROFILE));
    let run = client()
        .run_instances()
        .min_count(1)
        .max_count(1)
        .instance_type(instance_type.into())
        .image_id(required(image.image_id(), "image")?)
        .set_block_device_mappings(disks::mappings(&image, config.disk_gb, aws)?)
        .set_user_data(config.user_data.as_ref().map(|text| BASE64_STANDARD.encode(text)))
        .placement(placement.build())
        .set_monitoring(aws.monitoring.map(monitoring))
        .set_credit_specification(aws.cpu_credits.clone().map(credits))
        .set_ebs_optimized(aws.ebs_optimized)
        .set_iam_instance_profile(role.map(profile))
        .metadata_options(metadata.build())
        .tag_specifications(tagging::tagged(Kind::Instance, request, &config.tags)?)
        .tag_specifications(tagging::tagged(Kind::Volume, request, &config.tags)?);

    let groups = groups::for_launch(&config.firewalls, config.subnet.as_deref())?;
    let groups = Some(groups).filter(|ids| !ids.is_empty());
    let private_ip = aws.private_ip.clone().filter(|_| request.is_known("/subnet"));
    let stated = if request.is_known(INTERFACES) { request.config.interfaces() } else { &[] };
    if config.subnet.is_none() && config.public.is_none() && stated.is_empty() {
        return Ok(run.set_security_group_ids(groups).set_private_ip_address(private_ip));
    }
    // Only an interface can ask for a public address, and then it must have the groups too.
    let interface = InstanceNetworkInterfaceSpecification::builder()
        .device_index(0)
        .delete_on_termination(true)
        .associate_public_ip_address(config.public.unwrap_or(true))
        .set_subnet_id(config.subnet.clone())
        .set_private_ip_address(private_ip)
        .set_groups(groups);
    Ok(run.set_network_interfaces(Some(interfaces::with_own(interface, stated))))
}

fn image(config: &Instance, settings: &Settings, architecture: &str) -> Result<types::Image> {
    images::resolve(&config.image(settings, architecture)?, architecture).map_err(|failure| {
        if failure.kind == FailureKind::Invalid {
            failure.at(config.image_property())
        } else {
            failure
        }
    })
}

fn profile(name: &str) -> IamInstanceProfileSpecification {
    let profile = IamInstanceProfileSpecification::builder();
    if name.starts_with("arn:") { profile.arn(name) } else { profile.name(name) }.build()
}
