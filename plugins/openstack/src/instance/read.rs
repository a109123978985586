//! What an instance is now: its outputs, and how it differs from its config.

use std::collections::BTreeSet;

use mortise_sdk::attempt::State;
use mortise_sdk::portable::instance::{Outputs, Transport};
use mortise_sdk::{Json, Observed, Result, json};

use super::config::{Config, Request};
use super::server::Server;
use super::{find, flavours, images};
use crate::api::PROJECT;
use crate::neutron::{self, Group, Item, Network, Port, Subnet, floating};
use crate::settings::Settings;
use crate::volume::cinder;
use crate::{marks, names};

/// The note of the external network that its own floating IP is from.
pub const EXTERNAL: &str = "external_network";
/// The note that it is on an external network, where its one address is public.
const DIRECT: &str = "direct";
/// The note of the user that its image names.
const USER: &str = "user";

pub fn read(request: &Request) -> Result<Option<Observed<Outputs, State>>> {
    let Some(server) = find(request)?.filter(|it| !it.is_going()) else { return Ok(None) };
    let (settings, config) = (request.target.settings()?, &request.config.portable);
    let mut state = State::of(&server.id);
    state.notes = request.state.as_ref().map(|it| it.notes.clone()).unwrap_or_default();
    let port = floating::port_of(&server.id)?;
    if request.import.is_some() {
        note_origins(request, &mut state, &settings, port.as_ref())?;
    }
    let outputs = outputs(request, &mut state, &settings, &server, port.as_ref())?;

    let mut differences: Vec<(&str, Json)> = Vec::new();
    if config.size != server.flavour()
        && flavours::pinned(&mut state, &settings, &config.size)? != server.flavour()
    {
        let actual = flavours::all()?.into_iter().find(|it| it.id == server.flavour());
        // By its ID where its name would read as no change.
        let name = actual.map(|it| it.name).filter(|name| *name != config.size);
        differences.push(("size", name.unwrap_or(server.flavour().into()).into()));
    }
    if server.fault().is_none() && server.is_off() == config.running {
        differences.push(("running", (!config.running).into()));
    }
    let tags = marks::drift(&marks::metadata(request, &config.tags), &server.metadata);
    differences.extend(tags.map(|tags| ("tags", tags)));
    match &port {
        None => differences.push(("subnet", "(it has no port)".into())),
        Some(port) if wanted_groups(request, port)?.is_some() => {
            differences.push(("firewalls", json!(port.security_groups)));
        }
        Some(_) => {}
    }
    let lost = state.notes.contains_key(EXTERNAL) && outputs.public_ip.is_none();
    let trouble = server.fault().map(|fault| fault.message);
    let trouble = trouble.or(lost.then(|| "it has lost its floating IP".into()));
    if trouble != request.config.trouble {
        differences.push(("trouble", trouble.into()));
    }
    if let (Some(_), Some(port)) = (&request.import, &port) {
        differences.extend(compare_launch(&request.config, &settings, &server, port, &outputs)?);
    }

    let mut observed = Observed::new(state, outputs);
    differences.into_iter().for_each(|(property, actual)| observed.differs(property, actual));
    Ok(Some(observed))
}

/// Notes what never changes, so that no later read has to ask.
pub fn note_origins(
    request: &Request,
    state: &mut State,
    settings: &Settings,
    port: Option<&Item<Port>>,
) -> Result<()> {
    let image = &request.config.portable.image;
    if images::stated_user(settings, image).is_none() {
        state.notes.extend(images::own_user(settings, image)?.map(|user| (USER.into(), user)));
    }
    if let Some(port) = port
        && neutron::get::<Network>(&port.network_id)?.is_some_and(|it| it.external)
    {
        state.notes.insert(DIRECT.into(), true.to_string());
    }
    Ok(())
}

pub fn outputs(
    request: &Request,
    state: &mut State,
    settings: &Settings,
    server: &Server,
    port: Option<&Item<Port>>,
) -> Result<Outputs> {
    let fixed = port.and_then(|port| port.ipv4().or(port.fixed_ips.first()));
    let private_ip = fixed.map(|it| it.ip_address.clone()).unwrap_or_default();
    let mut public_ip = state.notes.contains_key(DIRECT).then(|| private_ip.clone());
    if let Some(port) = port
        && let Some(floating) = floating::leading_to(port)?
    {
        if floating.mark().is_some() && floating.mark() == port.mark() {
            state.notes.insert(EXTERNAL.into(), floating.floating_network_id.clone());
        }
        public_ip = Some(floating.floating_ip_address.clone());
    }
    let user = request.config.openstack.user.clone();
    let user = user.or_else(|| images::stated_user(settings, &request.config.portable.image));
    let user = user.or_else(|| state.notes.get(USER).cloned());
    let mut outputs = Outputs::new(server.id.clone(), private_ip, public_ip, Transport::Ssh, user);
    outputs.zone = server.zone.clone().filter(|zone| !zone.is_empty());
    outputs.login.off = server.is_off();
    Ok(outputs)
}

/// A name means the project's own group, though an administrator sees those of others too.
pub fn group_id(firewall: &str) -> Result<String> {
    if names::is_id(firewall) {
        return Ok(firewall.to_owned());
    }
    Ok(names::pick(neutron::list::<Group>(&[("project_id", PROJECT)])?, firewall)?.id)
}

pub fn group_ids(firewalls: &[String]) -> Result<Vec<String>> {
    firewalls.iter().map(|it| group_id(it)).collect()
}

/// The groups that the port should have, if it has others. With no `firewalls`, that is the one
/// that a new port gets.
pub fn wanted_groups(request: &Request, port: &Item<Port>) -> Result<Option<BTreeSet<String>>> {
    let mut wanted = BTreeSet::from_iter(group_ids(&request.config.portable.firewalls)?);
    if wanted.is_empty() && port.port_security_enabled != Some(false) {
        let default = neutron::list::<Group>(&[("name", "default"), ("project_id", PROJECT)])?;
        wanted.extend(default.into_iter().map(|group| group.id));
    }
    Ok(Some(wanted).filter(|it| *it != port.security_groups.iter().cloned().collect()))
}

/// What is fixed at launch, and so can differ only in an import. A difference here replaces the
/// instance, so nothing counts on which the blueprint is silent. Only an operator can see user data.
fn compare_launch(
    Config { portable: config, openstack, .. }: &Config,
    settings: &Settings,
    server: &Server,
    port: &Item<Port>,
    outputs: &Outputs,
) -> Result<Vec<(&'static str, Json)>> {
    let mut differences = Vec::new();
    if let Some(image) = server.image()
        && !images::could_be(settings, &config.image, image)?
    {
        differences.push(("image", image.into()));
    }
    for (property, stated, actual) in
        [("key", &config.key, &server.key_name), ("zone", &config.zone, &server.zone)]
    {
        if stated.is_some() && stated != actual {
            differences.push((property, json!(actual)));
        }
    }
    if config.public.is_some_and(|public| public != outputs.public_ip.is_some()) {
        differences.push(("public", outputs.public_ip.is_some().into()));
    }
    if let Some(subnet) = &config.subnet
        && neutron::look_up::<Subnet>(subnet)?.is_none_or(|it| !port.is_on(&it.id))
    {
        differences.push(("subnet", json!(port.fixed_ips.first().map(|it| &it.subnet_id))));
    }
    if let Some(network) = &openstack.network
        && neutron::look_up::<Network>(network)?.is_none_or(|it| it.id != port.network_id)
    {
        differences.push(("openstack", json!({ "network": port.network_id })));
    }
    if let Some(stated) = config.disk_gb {
        let actual = root_disk(server)?;
        if actual.is_some_and(|size| size != u64::from(stated)) {
            differences.push(("disk_gb", actual.into()));
        }
    }
    Ok(differences)
}

/// In GiB, where Nova's answer is enough to tell.
fn root_disk(server: &Server) -> Result<Option<u64>> {
    if server.image().is_some() {
        return Ok(flavours::all()?.iter().find(|it| it.id == server.flavour()).map(|it| it.disk));
    }
    let root = server.own_volumes().next().map_or(Ok(None), cinder::get)?;
    Ok(root.map(|volume| volume.size.into()))
}
