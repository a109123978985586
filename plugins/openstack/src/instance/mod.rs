//! An instance: a port that carries its firewalls, a server on that port, and perhaps a floating
//! IP and a key pair of its own.
//!
//! It has no `stop` or `start`: Nova does both around a resize, and a delete is spared the wait.

mod config;
mod flavours;
mod images;
mod launch;
mod placement;
mod read;
pub mod server;

use mortise_sdk::attempt::{Attempt, State, Turn};
use mortise_sdk::portable::instance::{ACTIONS, Outputs, examples};
use mortise_sdk::portable::ports::{self, Firewalls};
use mortise_sdk::{Failure, ResourceType, Result, json};

pub use self::launch::LAUNCH_VERSION;

use self::config::{Config, Request};
use self::launch::OWN_KEY;
use self::server::Server;
use crate::api::Service::Nova;
use crate::keypair;
use crate::marks::{self, Store::NovaMetadata};
use crate::neutron::{self, FloatingIp, Item, Port, floating};
use crate::settings::Settings;
use crate::steps::{self, FAILED};
use crate::volume::cinder;

/// The notes of what a server that is being deleted had, which only it could tell.
const VOLUMES: &str = "volumes";
const KEY: &str = "key";

pub const INSTANCE: ResourceType<Config, Outputs, State> =
    ResourceType::new("instance", |request| steps::run(request, create))
        .update(|request| steps::run(request, update))
        .delete(|request| steps::run(request, delete))
        .actions(ACTIONS, |request, action, _| {
            steps::run(request, |request, it| act(request, it, action))
        })
        .validate(config::validate)
        .review(|review| ports::review(review, Firewalls::Enforced))
        .preflight(launch::preflight)
        .read(read::read)
        .console(console)
        .examples(examples)
        .portable()
        .machine();

fn create(request: &Request, attempt: &mut Attempt) -> Result<Turn<Outputs>> {
    let settings: Settings = request.target.settings()?;
    NovaMetadata.admit(&request.config.portable.tags)?;
    let server = match if steps::is_first(request) { None } else { find(request)? } {
        Some(server) if steps::is_failed(attempt, &server.id) => return remove(attempt, &server),
        Some(server) => server,
        None if attempt.state.id.is_some() => {
            return remove_volumes(attempt)?.map_or_else(|| steps::not_listed(attempt), Ok);
        }
        None => {
            return Ok(Turn::Wait(format!(
                "{} to start",
                launch::launch(request, attempt, &settings)?
            )));
        }
    };
    attempt.saw(&server.id);
    if let Some(fault) = server.fault() {
        attempt.state.notes.insert(FAILED.into(), server.id);
        return Err(fault.hint("`resume` deletes it and tries another, and `down` deletes it"));
    }
    if let Some(turn) = settle(request, attempt, &settings, &server)? {
        return Ok(turn);
    }
    let port = relabel(request, &server)?;
    read::note_origins(request, &mut attempt.state, &settings, Some(&port))?;
    read::outputs(request, &mut attempt.state, &settings, &server, Some(&port)).map(Turn::Done)
}

fn update(request: &Request, attempt: &mut Attempt) -> Result<Turn<Outputs>> {
    let (settings, config) = (request.target.settings()?, &request.config.portable);
    NovaMetadata.admit(&config.tags)?;
    let server = find(request)?.filter(|it| !it.is_going()).ok_or_else(|| attempt.vanished())?;
    if let Some(fault) = server.fault() {
        let reboot = format!("`openstack server reboot --hard {}`", server.id);
        return Err(fault.hint(format!("try {reboot}, or delete it so that `up` makes another")));
    }
    let restarts = config.restarts_from(&request.previous);
    if restarts && let Some(turn) = settle(request, attempt, &settings, &server)? {
        return Ok(turn);
    }
    let port = relabel(request, &server)?;
    let had_trouble = !request.previous["trouble"].is_null();
    if let Some(external) = attempt.state.notes.get(read::EXTERNAL).filter(|_| had_trouble)
        && floating::leading_to(&port)?.is_none()
    {
        launch::give_floating_ip(request, attempt, &port, external)?;
    }
    if !restarts && !had_trouble {
        return Ok(Turn::Unchanged);
    }
    read::outputs(request, &mut attempt.state, &settings, &server, Some(&port)).map(Turn::Done)
}

/// A reboot that is over leaves no sign, so one whose answer is lost may be asked for again.
fn act(request: &Request, attempt: &mut Attempt, action: &str) -> Result<Turn<Outputs>> {
    let server = find(request)?.filter(|it| !it.is_going()).ok_or_else(|| attempt.vanished())?;
    if action == "reboot" {
        return server.reboot().map(|()| Turn::Unchanged);
    }
    if let Some(turn) = server
        .fault()
        .map_or_else(|| server.settle(attempt, server.flavour(), action == "start"), Err)?
    {
        return Ok(turn);
    }
    let (settings, port) = (request.target.settings()?, floating::port_of(&server.id)?);
    read::outputs(request, &mut attempt.state, &settings, &server, port.as_ref()).map(Turn::Done)
}

fn delete(request: &Request, attempt: &mut Attempt) -> Result<Turn<Outputs>> {
    let server = match attempt.state.id.as_deref().map_or(Ok(None), server::get)? {
        None => server::marked(&request.id)?.pop(),
        recorded => recorded,
    };
    if let Some(server) = server {
        attempt.saw(&server.id);
        return remove(attempt, &server);
    }
    if let Some(turn) = remove_volumes(attempt)? {
        return Ok(turn);
    }
    neutron::delete_parts::<FloatingIp, _>(request)?;
    neutron::delete_parts::<Port, _>(request)?;
    let noted = attempt.state.notes.get(KEY).cloned();
    keypair::unregister(&noted.unwrap_or_else(|| format!("{OWN_KEY}{}", request.id)))?;
    Ok(attempt.gone_unless_new())
}

fn console(request: &Request) -> Result<Option<String>> {
    let Some(server) = find(request)? else { return Ok(None) };
    let asked = json!({ "os-getConsoleOutput": { "length": 100 } });
    Nova.post(&["servers", &server.id, "action"], asked).one("output")
}

fn find(request: &Request) -> Result<Option<Server>> {
    match (&request.import, request.state.as_ref().and_then(|state| state.id.as_ref())) {
        (Some(name), _) => server::look_up(name),
        (None, Some(id)) => server::get(id),
        (None, None) => Ok(server::marked(&request.id)?.pop()),
    }
}

fn settle(
    request: &Request,
    attempt: &mut Attempt,
    settings: &Settings,
    server: &Server,
) -> Result<Option<Turn<Outputs>>> {
    let config = &request.config.portable;
    let flavour = flavours::pinned(&mut attempt.state, settings, &config.size)?;
    server.settle(attempt, &flavour, config.running)
}

/// Changes what can change while it runs, and returns its port.
fn relabel(request: &Request, server: &Server) -> Result<Item<Port>> {
    let port = floating::port_of(&server.id)?.ok_or_else(|| {
        Failure::not_found(format!("the server {} has no port", server.id))
            .hint("something else deleted it; `drift` records that, and `up` makes another")
    })?;
    neutron::claim_parts::<FloatingIp, _>(request, port.mark())?;
    neutron::claim_parts::<Port, _>(request, port.mark())?;
    if let Some(groups) = read::wanted_groups(request, &port)? {
        port.change(json!({ "security_groups": groups }))?;
    }
    let metadata = marks::metadata(request, &request.config.portable.tags);
    if metadata != server.metadata {
        Nova.put(&["servers", &server.id, "metadata"], json!({ "metadata": metadata })).send()?;
    }
    Ok(port)
}

/// Takes the next step towards the server's being gone, and notes what must go after it.
fn remove(attempt: &mut Attempt, server: &Server) -> Result<Turn<Outputs>> {
    let notes = &mut attempt.state.notes;
    let volumes: Vec<_> = server.own_volumes().collect();
    if !volumes.is_empty() {
        notes.insert(VOLUMES.into(), volumes.join(" "));
    }
    // That of an imported instance is named for the object that it once was.
    let key = server.key_name.clone().filter(|name| name.starts_with(OWN_KEY));
    notes.extend(key.map(|name| (KEY.into(), name)));
    server.remove(attempt)
}

/// Nova only asks Cinder to delete a root volume, and forgets it if Cinder will not just then.
fn remove_volumes(attempt: &mut Attempt) -> Result<Option<Turn<Outputs>>> {
    let noted = attempt.state.notes.get(VOLUMES).cloned().unwrap_or_default();
    for id in noted.split_whitespace() {
        if let Some(volume) = cinder::get(id)? {
            return volume.remove(attempt).map(Some);
        }
    }
    Ok(None)
}
