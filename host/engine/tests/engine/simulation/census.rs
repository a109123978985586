//! What a blueprint asks for and what the cloud holds, in the same words.
//!
//! Neither side asks the engine, so that it cannot be wrong in both.

use mortise_model::Json;

use super::design::{Design, Host, STEPS};
use crate::fakes::{Cloud, Kind};

/// The scripts that make a service what it is.
const BRINGING_UP: usize = 3;

pub fn wanted(design: &Design) -> Vec<String> {
    let instance = |label: String, host: &Host| {
        let walls = design.walls(&host.firewalls);
        format!("{label}: image {}, size {}, behind {walls:?}", host.image(), host.size)
    };
    let service = |label: String, machine: String, folder: &str, uses: Option<usize>| {
        let peer = uses.filter(|app| design.has("app", *app)).map_or("none".into(), |app| {
            let stamp = design.scripts.text(&format!("app{app}"), "start");
            format!("host{} {stamp}", design.apps[app].host)
        });
        let scripts = STEPS[..BRINGING_UP].iter().map(|step| design.scripts.text(folder, step));
        let (scripts, password) = (scripts.collect::<Vec<_>>(), design.password());
        format!("{label}: serving on {machine}, ran {scripts:?}, peer {peer}, password {password}")
    };
    let mut lines = Vec::new();
    for (index, wall) in design.firewalls.iter().enumerate().filter(|it| design.has("wall", it.0)) {
        let (network, port, allow) = (wall.network, wall.port, design.walls(&wall.allow));
        lines.push(format!("wall{index}: network {network}, port {port}, allows {allow:?}"));
    }
    for (index, host) in design.hosts.iter().enumerate().filter(|it| design.has("host", it.0)) {
        lines.push(instance(format!("host{index}"), host));
    }
    for (index, app) in design.apps.iter().enumerate().filter(|it| design.has("app", it.0)) {
        let label = format!("app{index}");
        lines.push(service(label.clone(), format!("host{}", app.host), &label, app.uses));
    }
    if design.present.contains("address") {
        let host = design.has("host", design.address).then(|| format!("host{}", design.address));
        lines.push(format!("address: leads to {host:?}"));
    }
    for index in 0..design.tier.count {
        lines.push(instance(format!("node{index}"), &design.tier.host));
        lines.push(service(
            format!("web{index}"),
            format!("node{index}"),
            "tier",
            design.tier.uses,
        ));
    }
    lines
}

pub fn found(cloud: &Cloud) -> Vec<String> {
    let label =
        |id: &str| cloud.live().find(|it| it.id == id).map_or(id, |it| it.label()).to_owned();
    let labels = |ids: &Json| -> Vec<_> {
        ids.as_array().into_iter().flatten().filter_map(Json::as_str).map(label).collect()
    };
    let things = cloud.live().map(|thing| {
        let (name, it) = (thing.label(), &thing.config);
        match thing.kind {
            Kind::Instance => {
                let (image, walls) = (it["image"].as_str().unwrap(), labels(&it["firewalls"]));
                format!("{name}: image {image}, size {}, behind {walls:?}", it["size"])
            }
            Kind::Firewall => {
                let (network, port, allow) = (&it["network"], &it["port"], labels(&it["allow"]));
                format!("{name}: network {network}, port {port}, allows {allow:?}")
            }
            Kind::Address => format!("{name}: leads to {:?}", it["instance"].as_str().map(label)),
        }
    });
    let services = cloud.services.values().filter(|it| it.is_present(cloud)).map(|service| {
        let (name, machine) = (&service.label, label(&service.machine));
        if !service.running {
            return format!("{name}: installed on {machine}, and not running");
        }
        let ran = STEPS[..BRINGING_UP].iter().filter_map(|step| service.ran.get(*step));
        let scripts: Vec<_> = ran.map(|script| &script.text).collect();
        let environment = &service.ran["start"].environment;
        let peer: Vec<_> = environment["PEER"].split(' ').map(label).collect();
        let (peer, password) = (peer.join(" "), &environment["PASSWORD"]);
        format!("{name}: serving on {machine}, ran {scripts:?}, peer {peer}, password {password}")
    });
    things.chain(services).collect()
}

/// Says how the cloud differs from what is wanted, if it does.
pub fn compare(mut wanted: Vec<String>, cloud: &Cloud) -> Option<String> {
    let mut extra = found(cloud);
    wanted
        .retain(|line| extra.iter().position(|it| it == line).map(|at| extra.remove(at)).is_none());
    (!wanted.is_empty() || !extra.is_empty())
        .then(|| format!("the cloud lacks {wanted:?}, and has the orphans {extra:?}"))
}
