//! What an operator has allowed a component to do.

mod file;
mod pattern;
mod route;
mod words;

use std::path::PathBuf;

use http::HeaderName;
use mortise_model::manifest::{Capabilities, CloudAccess, Manifest};
use serde::{Deserialize, Serialize};

pub(crate) use self::file::Grants;
pub(crate) use self::pattern::{Destination, HostPattern, names_action};
pub(crate) use self::route::Route;
pub use self::words::plain_words;
use crate::manifest::is_name;

/// The default is nothing.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Grant {
    /// The component's name. It is for people: a grant goes by digest.
    pub plugin: String,
    pub capabilities: Capabilities,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub secret_headers: Vec<SecretHeader>,
}

/// A header that the host adds to requests for one host, and that the plugin never sees.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SecretHeader {
    /// One granted host, with no wildcard in its name.
    pub host: String,
    pub header: String,
    /// Goes before the value, such as `Bearer `.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub prefix: String,
    #[serde(flatten)]
    pub source: SecretSource,
}

/// Where the value is read from, anew for each request.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SecretSource {
    Env(String),
    File(PathBuf),
}

impl Grant {
    pub(crate) fn as_asked(manifest: &Manifest) -> Self {
        let (plugin, capabilities) = (manifest.name.clone(), manifest.capabilities.clone());
        Self { plugin, capabilities, secret_headers: Vec::new() }
    }

    pub(crate) fn hosts(&self) -> Vec<HostPattern> {
        patterns(&self.capabilities)
    }

    pub(crate) fn check(&self) -> Result<(), String> {
        check(&self.capabilities)?;
        for SecretHeader { host, header, source, .. } in &self.secret_headers {
            let pattern: HostPattern = host.parse()?;
            if !pattern.is_one_host() {
                return Err(format!("a secret header is for one host, and `{host}` names many"));
            }
            if !self.hosts().iter().any(|granted| granted.covers(&pattern)) {
                return Err(format!("`{host}` has a secret header but is not a granted host"));
            }
            HeaderName::try_from(header).map_err(|_| format!("`{header}` is no header name"))?;
            if matches!(source, SecretSource::File(path) if path.is_relative()) {
                return Err(format!("the file for `{header}` must have an absolute path"));
            }
        }
        Ok(())
    }
}

fn patterns(capabilities: &Capabilities) -> Vec<HostPattern> {
    capabilities.hosts.iter().filter_map(|host| host.parse().ok()).collect()
}

/// What passes is safe to show in a request for consent.
pub(crate) fn check(capabilities: &Capabilities) -> Result<(), String> {
    capabilities.hosts.iter().try_for_each(|host| host.parse::<HostPattern>().map(drop))?;
    for CloudAccess { cloud, service, read, write } in &capabilities.clouds {
        if let Some(bad) = [cloud, service].into_iter().find(|name| !is_name(name, "-")) {
            return Err(format!("`{bad}` cannot name a cloud or a service"));
        }
        if cloud == "openstack" {
            check_routes(service, read, write)?;
            continue;
        }
        let is_action =
            |text: &str| text == "*" || is_name(text.strip_suffix('*').unwrap_or(text), "");
        if let Some(bad) = read.iter().chain(write).find(|action| !is_action(action)) {
            return Err(format!("`{bad}` is not an action such as `RunInstances` or `Describe*`"));
        }
    }
    Ok(())
}

fn check_routes(service: &str, read: &[String], write: &[String]) -> Result<(), String> {
    if service.starts_with("identity") {
        return Err("no plugin may call `identity`, where it could make credentials".into());
    }
    let route = |text| Route::parse(text).filter(Route::is_pattern);
    if let Some(bad) = read.iter().chain(write).find(|it| *it != "*" && route(it).is_none()) {
        return Err(format!(
            "`{bad}` is not an action such as `GET /servers/*` or `POST /servers/*/action os-stop`"
        ));
    }
    match read.iter().find(|action| route(action).is_none_or(|route| !route.can_only_look())) {
        Some(bad) => Err(format!("`{bad}` is under `read`, where only GET may be")),
        None => Ok(()),
    }
}

/// The part of `asked` that `granted` does not cover.
pub fn beyond(asked: &Capabilities, granted: &Capabilities) -> Capabilities {
    let hosts = patterns(granted);
    let covered =
        |host: &str| host.parse().is_ok_and(|host| hosts.iter().any(|old| old.covers(&host)));
    let clouds = asked.clouds.iter().map(|access| {
        let same = |old: &&CloudAccess| old.cloud == access.cloud && old.service == access.service;
        let old = || granted.clouds.iter().filter(same);
        let reads = |action: &str| old().any(|old| names_action(&old.read, action));
        let writes = |action: &str| old().any(|old| names_action(&old.write, action));
        let mut new = access.clone();
        // An action that moves from `write` to `read` is new: it would pass during a plan.
        new.read.retain(|action| !reads(action));
        new.write.retain(|action| !reads(action) && !writes(action));
        new
    });
    Capabilities {
        hosts: asked.hosts.iter().filter(|host| !covered(host)).cloned().collect(),
        clouds: clouds.filter(|new| !new.read.is_empty() || !new.write.is_empty()).collect(),
        exec: asked.exec && !granted.exec,
        exec_while_planning: asked.exec_while_planning && !granted.exec_while_planning,
        ssh_machines: asked.ssh_machines && !granted.ssh_machines,
        local_machines: asked.local_machines && !granted.local_machines,
        signals: asked.signals && !granted.signals,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn openstack(service: &str, read: &[&str], write: &[&str]) -> Capabilities {
        let [read, write] = [read, write].map(|list| list.iter().map(|&it| it.into()).collect());
        let access =
            CloudAccess { cloud: "openstack".into(), service: service.into(), read, write };
        Capabilities { clouds: vec![access], ..Capabilities::default() }
    }

    #[test]
    fn no_grant_reaches_keystone_or_changes_openstack_during_a_plan() {
        for (asked, why) in [
            (openstack("identity", &["GET /users"], &[]), "no plugin may call `identity`"),
            (openstack("compute", &["DELETE /servers/*"], &[]), "only GET"),
            (openstack("compute", &["*"], &[]), "only GET"),
            (openstack("compute", &[], &["POST"]), "not an action"),
        ] {
            assert!(check(&asked).unwrap_err().contains(why), "{asked:?}");
        }
    }

    #[test]
    fn routes_are_summed_up_in_plain_words() {
        let write = ["POST /servers", "POST /os-keypairs", "POST /servers/*/action os-stop"];
        let asked = openstack("compute", &[], &write);
        assert_eq!(check(&asked), Ok(()));
        let words = plain_words(&asked).remove(0);
        assert!(
            words.contains(": create keypairs, servers; change servers (POST /servers, "),
            "{words}"
        );
    }
}
