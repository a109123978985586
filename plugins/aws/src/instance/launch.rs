//! The call that launches an instance, and the checks that can be made before it.

use aws_sdk_ec2::operation::run_instances::builders::RunInstancesFluentBuilder;
use aws_sdk_ec2::types::{
    self, BlockDeviceMapping, EbsBlockDevice, HttpTokensState, IamInstanceProfileSpecification,
    InstanceMetadataOptionsRequest, InstanceNetworkInterfaceSpecification, Placement,
    ResourceType as Kind,
};
use base64::prelude::{BASE64_STANDARD, Engine};
use mortise_sdk::portable::instance::Config;
use mortise_sdk::{Failure, FailureKind, Finding, Result};

use super::{Request, own_key};
use crate::catalogue::architecture;
use crate::config::instance::{Extras, Instance};
use crate::config::volume::Disk;
use crate::ec2::{call, client, dry_run, images, lists, required, tagging};
use crate::settings::Settings;
use crate::{errors, keypair};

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
        Some(key) => missing_key(key)?,
        None if request.is_known("/key") => own_key::rehearse(request)?,
        None => None,
    });
    if request.config.portable.subnet.is_none() {
        findings.extend(missing_default_vpc()?);
    }
    if !["/image", "/size", "/aws"].iter().all(|place| request.is_known(place)) {
        return Ok(findings);
    }
    match launching(request, &settings, &config) {
        Err(failure) if failure.kind == FailureKind::Invalid => {
            findings.push(Finding::of("unfit-image", failure));
        }
        run => {
            let run = run?.client_token("dry-run").set_key_name(key.map(Into::into));
            let found = dry_run("RunInstances", exact, run.dry_run(true).send())?;
            let is_new = |it: &Finding| {
                it.property.is_none() || findings.iter().all(|old| old.property != it.property)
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

fn missing_key(name: &str) -> Result<Option<Finding>> {
    Ok(is_missing(keypair::named(name).map(|key| key.is_none()))?.then(|| {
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
    let metadata = InstanceMetadataOptionsRequest::builder()
        .http_tokens(tokens(aws))
        .set_http_put_response_hop_limit(aws.imds_hops.map(Into::into));
    let zone = config.zone.as_ref().map(|it| Placement::builder().availability_zone(it).build());
    let root = root(&image, config.disk_gb, &aws.root.clone().unwrap_or_default())?;
    let run = client()
        .run_instances()
        .min_count(1)
        .max_count(1)
        .instance_type(instance_type.into())
        .image_id(required(image.image_id(), "image")?)
        .set_block_device_mappings(root.map(|it| vec![it]))
        .set_user_data(config.user_data.as_ref().map(|text| BASE64_STANDARD.encode(text)))
        .set_placement(zone)
        .set_iam_instance_profile(aws.instance_profile.as_deref().map(profile))
        .metadata_options(metadata.build())
        .tag_specifications(tagging::tagged(Kind::Instance, request, &config.tags)?)
        .tag_specifications(tagging::tagged(Kind::Volume, request, &config.tags)?);

    let groups = Some(config.firewalls.clone()).filter(|ids| !ids.is_empty());
    if config.subnet.is_none() && config.public.is_none() {
        return Ok(run.set_security_group_ids(groups));
    }
    // Only an interface can ask for a public address, and then it must have the groups too.
    let interface = InstanceNetworkInterfaceSpecification::builder()
        .device_index(0)
        .delete_on_termination(true)
        .associate_public_ip_address(config.public.unwrap_or(true))
        .set_subnet_id(config.subnet.clone())
        .set_groups(groups);
    Ok(run.network_interfaces(interface.build()))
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

/// Under any name but the image's own root device, EC2 would add a second disk. An image may ask
/// for its root volume to outlive the instance, and nothing would then know of it.
fn root(
    image: &types::Image,
    size: Option<u32>,
    disk: &Disk,
) -> Result<Option<BlockDeviceMapping>> {
    let mut disks = image.block_device_mappings().iter();
    let own = disks.find(|it| it.device_name == image.root_device_name).and_then(|it| it.ebs());
    let Some(own) = own else {
        if size.is_none() && *disk == Disk::default() {
            return Ok(None);
        }
        return Err(Failure::invalid("the image's root volume is not known, so it cannot be set")
            .hint("allow `ec2:DescribeImages`, and use an image whose root is on EBS")
            .at(if size.is_some() { "/disk_gb" } else { "/aws/root" }));
    };
    let size = size.map(i32::try_from).transpose()?;
    if let Some((size, least)) = size.zip(own.volume_size).filter(|(size, least)| size < least) {
        return Err(Failure::invalid(format!(
            "the image needs {least} GiB, and the disk has {size}"
        ))
        .hint(format!("write {least} or more"))
        .at("/disk_gb"));
    }
    let ebs = EbsBlockDevice::builder()
        .delete_on_termination(true)
        .set_volume_size(size.or(own.volume_size))
        .set_volume_type(disk.kind.as_deref().map(Into::into))
        .set_iops(disk.iops.map(i32::try_from).transpose()?)
        .set_encrypted(disk.encryption())
        .set_kms_key_id(disk.kms_key.clone());
    let mapping = BlockDeviceMapping::builder().set_device_name(image.root_device_name.clone());
    Ok(Some(mapping.ebs(ebs.build()).build()))
}

fn profile(name: &str) -> IamInstanceProfileSpecification {
    let profile = IamInstanceProfileSpecification::builder();
    if name.starts_with("arn:") { profile.arn(name) } else { profile.name(name) }.build()
}
