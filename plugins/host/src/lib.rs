//! The type `host`. It only says where a machine is: the host does the logging in.

use std::net::Ipv6Addr;
use std::num::NonZeroU16;

use mortise_sdk::portable::instance::{Login, Transport};
use mortise_sdk::{Condition, Finding, Json, Outcome, Request, ResourceType, Result, done, json};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Map;

/// A machine that exists already. It is never created or deleted, and others can be `on` it.
#[derive(Deserialize, JsonSchema)]
struct Config {
    /// Its name or IP address.
    #[schemars(length(min = 1), extend("x-address" = true, "x-effect" = "update"))]
    address: String,
    /// What it should call itself. An online check warns if it does not.
    #[schemars(extend("x-effect" = "none"))]
    name: Option<String>,
    /// Its SSH port. By default the target's, or 22.
    #[schemars(extend("x-effect" = "update", "x-alters" = ["login"]))]
    port: Option<NonZeroU16>,
    /// Who logs in. By default the target's user, or yours. What is on it lives in that home.
    #[schemars(extend("x-effect" = "replace"))]
    user: Option<String>,
    /// `local` is the machine that Mortise runs on, with no SSH.
    #[serde(default)]
    #[schemars(extend("x-effect" = "replace"))]
    connection: Connection,
    /// The groups that `mortise inventory` lists it in.
    #[serde(default)]
    #[schemars(extend("x-effect" = "update", "x-alters" = ["groups"]))]
    groups: Vec<String>,
    /// Its variables, for expressions and for `mortise inventory`.
    #[serde(default)]
    #[schemars(extend("x-effect" = "update", "x-alters" = ["vars"]))]
    vars: Map<String, Json>,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Connection {
    #[default]
    Ssh,
    Local,
}

#[derive(Serialize, JsonSchema)]
struct Outputs {
    address: String,
    /// The same as `address`, or 127.0.0.1 for a local one, so that it can stand in for an instance.
    private_ip: String,
    groups: Vec<String>,
    vars: Map<String, Json>,
    login: Login,
}

// The old and the new are the same machine, where deleting last would undo what was just done.
const HOST: ResourceType<Config, Outputs> = ResourceType::new("host", describe)
    .update(describe)
    .validate(validate)
    .examples(examples)
    .machine()
    .delete_first();

fn examples() -> Vec<Json> {
    vec![
        json!({ "address": "db.example.com", "user": "admin" }),
        json!({ "address": "192.0.2.7", "user": "admin", "port": 2222, "groups": ["db"] }),
    ]
}

fn validate(request: &Request<Config>) -> Result<Vec<Finding>> {
    let Config { address, name, port, user, connection, .. } = &request.config;
    let mut findings = Vec::from_iter(name.clone().map(|name| {
        Finding::warning("host-name", format!("this host is listed as `{name}`"))
            .help("make the two the same: a certificate, such as Puppet's, goes by the host's own name")
            .at("/name")
            .provided(Condition::OtherName { name })
    }));
    let plain = address.chars().all(|it| it.is_ascii_alphanumeric() || "-._".contains(it));
    if !plain && address.parse::<Ipv6Addr>().is_err() {
        let finding = Finding::error("invalid-value", format!("{address:?} is no name or address"));
        findings.push(finding.help("give a user as `user`, and a port as `port`").at("/address"));
    }
    if *connection == Connection::Local {
        if request.target.provider != "local" {
            let message = format!("target `{}` cannot use the local machine", request.target.name);
            let finding = Finding::error("forbidden-host", message).at("/connection");
            findings.push(finding.help("use the target `local`, or connect by SSH"));
        }
        for name in [port.map(|_| "port"), user.as_ref().map(|_| "user")].into_iter().flatten() {
            let message = format!("`{name}` means nothing to a local connection");
            let finding = Finding::warning("ignored-property", message).help("remove it");
            findings.push(finding.at(format!("/{name}")).whatever_the_value());
        }
    }
    Ok(findings)
}

fn describe(request: &Request<Config>) -> Outcome<Outputs> {
    let Config { address, port, user, connection, groups, vars, .. } = &request.config;
    let (transport, private_ip) = match connection {
        Connection::Ssh => (Transport::Ssh, address.clone()),
        Connection::Local => (Transport::Local, "127.0.0.1".to_owned()),
    };
    let login = Login {
        transport,
        private_address: private_ip.clone(),
        public_address: None,
        user: user.clone(),
        port: port.map(u16::from),
        off: false,
    };
    let (address, groups, vars) = (address.clone(), groups.clone(), vars.clone());
    done((), Outputs { address, private_ip, groups, vars, login })
}

mortise_sdk::export! {
    name: "host",
    types: [HOST],
    capabilities: { ssh_machines: true, local_machines: true },
}

#[cfg(test)]
mod tests {
    use mortise_sdk::Effect;
    use mortise_sdk::fake::Host;

    use super::*;

    #[test]
    fn a_new_address_is_the_same_machine() {
        let mut host = Host::new(PLUGIN).object("host", json!({ "address": "a", "port": 23 }));
        host.up().unwrap();
        assert_eq!(host.change(json!({ "address": "b", "port": 23 })), Ok(Some(Effect::Update)));
        assert_eq!(host.outputs["login"]["private_address"], "b");
        assert_eq!(host.outputs["login"]["port"], 23);
    }
}
