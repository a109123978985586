//! etcd's settings, in whichever syntax: a cloud-config's keys, flags, or environment variables.

use std::net::IpAddr;

use mortise_sdk::{Condition, Finding, HOLE, json};

use crate::{Fault, shifted};

pub fn faults(text: &str) -> Vec<Fault> {
    let settings = settings(text);
    let of_setting = |(name, start, value): (&str, usize, &str)| {
        shifted(Vec::from_iter(of_setting(name, value, text)), start)
    };
    settings.into_iter().flat_map(of_setting).collect()
}

/// Each name that a URL or an address follows, with that value and where it starts.
fn settings(text: &str) -> Vec<(&str, usize, &str)> {
    let is_quote = |it| matches!(it, '"' | '\'' | '\\');
    let mut found = Vec::new();
    let mut start = 0;
    for line in text.split_inclusive('\n') {
        let mut at = 0;
        while !line.trim_start().starts_with('#') && at < line.len() {
            let is_name = |it: char| it.is_ascii_alphanumeric() || matches!(it, '-' | '_');
            let Some(first) = line[at..].find(is_name).map(|it| at + it) else { break };
            at = line[first..].find(|it| !is_name(it)).map_or(line.len(), |it| first + it);
            let rest =
                line[at..].trim_start_matches(|it| is_quote(it) || matches!(it, ':' | '=' | ' '));
            if role(&line[first..at]).is_some() {
                let end =
                    rest.find(|it: char| is_quote(it) || it.is_whitespace()).unwrap_or(rest.len());
                found.push((&line[first..at], start + line.len() - rest.len(), &rest[..end]));
            }
        }
        start += line.len();
    }
    found
}

#[derive(PartialEq)]
enum Role {
    Discovery,
    Advertised,
    Cluster,
    Proxy,
}

fn role(name: &str) -> Option<Role> {
    let name = name.trim_start_matches('-').to_ascii_lowercase().replace('_', "-");
    Some(match name.strip_prefix("etcd-").unwrap_or(&name) {
        "discovery" => Role::Discovery,
        "initial-advertise-peer-urls" | "peer-addr" => Role::Advertised,
        "initial-cluster" => Role::Cluster,
        "proxy" => Role::Proxy,
        _ => return None,
    })
}

/// `whole` is the text that the setting is in, if it is in one.
pub fn of_setting(name: &str, value: &str, whole: &str) -> Option<Fault> {
    let other = |wanted: Role| {
        let mut all = settings(whole).into_iter();
        all.find(|(name, ..)| role(name).is_some_and(|it| it == wanted)).map(|(.., value)| value)
    };
    let finding = match role(name)? {
        Role::Discovery => discovery(value, other(Role::Proxy).is_some_and(|it| it != "off"))?,
        Role::Advertised => {
            let host = value.split(',').map(host).find(|it| is_own(it))?;
            let is_local =
                |member: &str| is_own(self::host(member.split_once('=').map_or(member, |it| it.1)));
            if other(Role::Cluster).is_some_and(|members| members.split(',').all(is_local)) {
                return None;
            }
            let message = format!(
                "etcd advertises {host} to its peers, and other members cannot reach {host}"
            );
            Finding::warning("loopback-peer", message)
                .help("advertise the machine's private address")
        }
        Role::Cluster | Role::Proxy => return None,
    };
    Some((0..value.len(), finding))
}

fn discovery(url: &str, is_proxy: bool) -> Option<Finding> {
    let path =
        url.strip_prefix("https://").or(url.strip_prefix("http://")).or(url.strip_prefix(HOLE))?;
    if path.split('?').next()?.trim_end_matches('/').ends_with("/new") {
        let message = "this discovery URL makes tokens and is not one, so no cluster can form";
        let help = "fetch it once, and give every member the URL that it answers with; \
                    an `etcd-discovery` resource does that";
        return Some(Finding::error("discovery-generator", message).help(help));
    }
    // A proxy is meant to find the cluster complete.
    (!is_proxy && !url.contains([HOLE, '$', '{', '<', '%'])).then(|| {
        let asked =
            Condition::RefusedBy { type_name: "etcd-discovery", config: json!({ "token": url }) };
        Finding::warning("unchecked", "it is not known whether this discovery token is used up")
            .help("open its URL, and count the members")
            .provided(asked)
    })
}

fn host(url: &str) -> &str {
    let rest = url.split_once("://").map_or(url, |(_, rest)| rest);
    match rest.strip_prefix('[') {
        Some(rest) => rest.split(']').next(),
        None => rest.split([':', '/']).next(),
    }
    .unwrap_or_default()
}

/// Whether each machine takes it to mean itself.
fn is_own(host: &str) -> bool {
    host == "localhost"
        || host.parse::<IpAddr>().is_ok_and(|it| it.is_loopback() || it.is_unspecified())
}
