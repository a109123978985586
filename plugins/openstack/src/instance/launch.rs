//! Making an instance's parts, and finding out beforehand whether that can work.

use base64::prelude::{BASE64_STANDARD, Engine};
use mortise_sdk::attempt::Attempt;
use mortise_sdk::portable::instance::needs_key;
use mortise_sdk::{Failure, Finding, Result, json};

use super::config::{Config, Request, admit_user_data};
use super::flavours::{self, Flavour};
use super::images::{self, Image};
use super::placement::Placement;
use super::read;
use super::server::{self, Server};
use crate::api::Service::Nova;
use crate::checks::Findings;
use crate::names::{self, Named};
use crate::neutron::{self, FloatingIp, Group, Item, Port, floating};
use crate::settings::Settings;
use crate::steps::{self, at, from_setting};
use crate::volume::cinder;
use crate::{keypair, marks, quota, zones};

/// The first that tags a server as it makes it.
pub const LAUNCH_VERSION: &str = "2.52";
/// The first that takes the type of a root volume.
const VOLUME_TYPE_VERSION: &str = "2.67";
/// In GiB, for a flavour with no disk, unless the image needs more.
const USUAL_ROOT_VOLUME: u64 = 10;
/// Starts the name of a key pair that goes with its instance.
pub const OWN_KEY: &str = "mortise-instance-";

pub fn preflight(request: &Request) -> Result<Vec<Finding>> {
    let (settings, config) = (request.target.settings()?, &request.config.portable);
    let known = |properties: &[&str]| properties.iter().all(|it| request.is_known(it));
    let mut findings = Findings::default();

    let image = findings.check("bad-image", images::resolve(&settings, &config.image))?;
    let flavour = findings.check("bad-size", flavours::resolve(&settings, &config.size))?;
    let (cores, memory) = flavour.as_ref().map_or((0, 0), |it| (it.vcpus, it.ram));
    findings.0.extend(quota::servers(cores, memory)?);
    if let (Some(image), Some(flavour), true) = (&image, &flavour, known(&["/disk_gb"])) {
        let root =
            findings.check("image-does-not-fit", root_volume(&request.config, image, flavour))?;
        findings.0.extend(root.flatten().map_or(Ok(Vec::new()), quota::volumes)?);
    }
    findings.check("bad-volume-type", volume_type(&request.config))?;

    let key = match (&config.key, &settings.key_name) {
        (Some(key), _) if known(&["/key"]) => {
            keypair::expect(key).map(|it| Some((key, it))).map_err(at("/key"))
        }
        (None, Some(key)) => {
            keypair::expect(key).map(|it| Some((key, it))).map_err(from_setting("key_name"))
        }
        _ => Ok(None),
    };
    if let Some((name, public_key)) = findings.check("no-key-pair", key)?.flatten() {
        findings.0.push(needs_key(config, name, &public_key));
    }
    findings.check("unknown-zone", zones::expect(Nova, config.zone.as_deref()))?;
    for (index, id) in config.firewalls.iter().enumerate() {
        let property = format!("/firewalls/{index}");
        if known(&[&property]) {
            let found = read::group_id(id).and_then(|id| neutron::resolve::<Group>(&id));
            findings.check("unknown-firewall", found.map_err(at(&property)))?;
        }
    }

    let mut floating_ips = 0;
    if known(&["/subnet", "/public", "/openstack"]) {
        let placement =
            findings.check("bad-network", Placement::find(&request.config, &settings))?;
        floating_ips = placement.flatten().and_then(|it| it.external).map_or(0, |_| 1);
    }
    findings.0.extend(quota::neutron(&[("port", 1), ("floatingip", floating_ips)])?);
    Ok(findings.0)
}

/// Makes the parts that are not there yet, and then the server, whose ID it returns.
pub fn launch(request: &Request, attempt: &mut Attempt, settings: &Settings) -> Result<String> {
    let Config { portable: config, openstack, .. } = &request.config;
    admit_user_data(config)?;
    let image = images::resolve(settings, &config.image)?;
    let flavour = flavours::resolve(settings, &config.size)?;
    let root = root_volume(&request.config, &image, &flavour)?;
    let volume_type = volume_type(&request.config)?;
    let placement = Placement::find_or_allocate(&request.config, settings)?;

    let key = match config.key.clone().or_else(|| settings.key_name.clone()) {
        Some(key) => key,
        None => {
            let name = format!("{OWN_KEY}{}", request.id);
            keypair::register(request, &name, &request.public_key)?;
            name
        }
    };
    let port = neutron::part::<Port, _>(request, attempt, || {
        Ok(json!({
            "network_id": placement.network,
            "fixed_ips": placement.subnet.as_ref().map(|id| [json!({ "subnet_id": id })]),
            // With none, it gets the project's `default`.
            "security_groups": Some(read::group_ids(&config.firewalls)?).filter(|it| !it.is_empty()),
        }))
    })?;
    if let Some(external) = &placement.external {
        give_floating_ip(request, attempt, &port, external)?;
    }

    let mut body = json!({ "server": {
        "name": names::for_object(request),
        "flavorRef": flavour.id,
        "networks": [{ "port": port.id }],
        "key_name": key,
        "availability_zone": placement.zone,
        "user_data": config.user_data.as_ref().map(|text| BASE64_STANDARD.encode(text)),
        "config_drive": openstack.config_drive,
        "metadata": marks::metadata(request, &config.tags),
        "tags": [server::tag(&request.id)],
    }});
    let mut version = LAUNCH_VERSION;
    if let Some(size) = root {
        let mut disk = json!({
            "boot_index": 0,
            "source_type": "image",
            "uuid": image.id,
            "destination_type": "volume",
            "volume_size": size,
            "delete_on_termination": true,
        });
        if let Some(volume_type) = volume_type {
            (disk["volume_type"], version) = (volume_type.into(), VOLUME_TYPE_VERSION);
        }
        body["server"]["block_device_mapping_v2"] = json!([disk]);
    } else {
        body["server"]["imageRef"] = image.id.into();
    }
    if let Some(group) = &openstack.server_group {
        body["os:scheduler_hints"] = json!({ "group": group });
    }
    steps::rule_out_a_twin(attempt)?;
    let made = Nova.post(&["servers"], body).version(version).one::<Server>("server");
    let id = attempt.created(made.map(|server| server.id))?;
    flavours::pin(&mut attempt.state, settings, &config.size, &flavour);
    Ok(id)
}

/// Leads the instance's own floating IP to its port, and first allocates it if there is none.
pub fn give_floating_ip(
    request: &Request,
    attempt: &Attempt,
    port: &Item<Port>,
    external: &str,
) -> Result<()> {
    let own = neutron::part::<FloatingIp, _>(request, attempt, || {
        let mut fields = floating::towards(port);
        fields["floating_network_id"] = external.into();
        Ok(fields)
    })?;
    if own.port_id.as_ref() != Some(&port.id) {
        own.change(floating::towards(port))?;
    }
    Ok(())
}

/// The size of the volume that it boots from, or none if it boots from its flavour's disk.
fn root_volume(config: &Config, image: &Image, flavour: &Flavour) -> Result<Option<u64>> {
    let misfit = |needs: String, has: String| {
        Failure::invalid(format!("the image `{}` needs {needs}, and {has}", image.name()))
    };
    let (least, name) = (image.disk_gb(), &flavour.name);
    if image.min_ram > flavour.ram {
        let has = format!("the flavour `{name}` has {}", flavour.ram);
        return Err(misfit(format!("{} MB of memory", image.min_ram), has)
            .hint("use a larger size")
            .at("/size"));
    }
    let needs = format!("a disk of {least} GiB");
    match config.portable.disk_gb.map(u64::from) {
        Some(size) if size < least => Err(misfit(needs, format!("`disk_gb` is {size}"))
            .hint("raise `disk_gb`")
            .at("/disk_gb")),
        Some(size) => Ok(Some(size)),
        None if flavour.disk == 0 || config.openstack.volume_type.is_some() => {
            Ok(Some(least.max(flavour.disk).max(USUAL_ROOT_VOLUME)))
        }
        None if flavour.disk < least => {
            Err(misfit(needs, format!("the flavour `{name}` has {}", flavour.disk))
                .hint("use a larger size, or boot from a volume with `disk_gb`")
                .at("/size"))
        }
        None => Ok(None),
    }
}

fn volume_type(config: &Config) -> Result<Option<String>> {
    let found = config.openstack.volume_type.as_deref().map(cinder::volume_type).transpose();
    Ok(found.map_err(at("/openstack/volume_type"))?.map(|it| it.id))
}
