//! The patterns by which a grant names hosts and actions.

use std::fmt;
use std::net::IpAddr;
use std::str::FromStr;

use url::{Host, Url};

use super::Route;

/// Whether an action is in a list, in which `Describe*` stands for all that start so.
pub(crate) fn names_action(list: &[String], action: &str) -> bool {
    let route = Route::parse(action);
    list.iter().any(|entry| match (&route, entry.strip_suffix('*')) {
        (_, Some("")) => true,
        (Some(route), _) => Route::parse(entry).is_some_and(|own| own.covers(route)),
        (None, Some(start)) => action.starts_with(start),
        (None, None) => entry == action,
    })
}

/// Where a request goes, taken from the very URL that is sent.
#[derive(Clone, Debug)]
pub(crate) struct Destination {
    pub host: Host,
    pub port: u16,
    /// The port is the one that the scheme implies.
    usual_port: bool,
}

impl Destination {
    pub fn of(url: &Url) -> Option<Self> {
        let host = url.host()?.to_owned();
        Some(Self { host, port: url.port_or_known_default()?, usual_port: url.port().is_none() })
    }

    pub fn address(&self) -> Option<IpAddr> {
        address(&self.host)
    }
}

impl fmt::Display for Destination {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { host, port, usual_port } = self;
        if *usual_port { write!(f, "{host}") } else { write!(f, "{host}:{port}") }
    }
}

fn address(host: &Host) -> Option<IpAddr> {
    match *host {
        Host::Domain(_) => None,
        Host::Ipv4(address) => Some(address.into()),
        Host::Ipv6(address) => Some(address.into()),
    }
}

/// `api.example.com`, `*.example.com`, `*`, `10.0.0.7` or `[::1]`, then optionally `:8080` or `:*`.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct HostPattern {
    hosts: Hosts,
    ports: Ports,
}

#[derive(Clone, Debug, PartialEq)]
enum Hosts {
    One(Host),
    /// Every name with this ending, which starts with a dot.
    Under(String),
    Any,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Ports {
    /// 443 for HTTPS and 80 for HTTP.
    Usual,
    One(u16),
    Any,
}

impl HostPattern {
    pub fn matches(&self, to: &Destination) -> bool {
        self.has_host(&to.host) && self.has_port(to)
    }

    pub fn has_port(&self, to: &Destination) -> bool {
        match self.ports {
            Ports::Usual => to.usual_port,
            Ports::One(port) => port == to.port,
            Ports::Any => true,
        }
    }

    fn has_host(&self, host: &Host) -> bool {
        match (&self.hosts, host) {
            (Hosts::Any, _) => true,
            (Hosts::One(own), _) => own == host,
            (Hosts::Under(ending), Host::Domain(name)) => name.ends_with(ending),
            (Hosts::Under(_), _) => false,
        }
    }

    /// Whether this allows all that `other` does.
    pub fn covers(&self, other: &Self) -> bool {
        let hosts = match (&self.hosts, &other.hosts) {
            // Naming an address allows it even if it is private, which no wildcard does.
            _ if other.address().is_some() || other.is_localhost() => self.hosts == other.hosts,
            (_, Hosts::One(host)) => self.has_host(host),
            (Hosts::Under(ending), Hosts::Under(longer)) => longer.ends_with(ending),
            (own, _) => *own == Hosts::Any,
        };
        hosts && (self.ports == Ports::Any || self.ports == other.ports)
    }

    pub fn is_one_host(&self) -> bool {
        matches!(self.hosts, Hosts::One(_))
    }

    pub fn is_localhost(&self) -> bool {
        matches!(&self.hosts, Hosts::One(Host::Domain(name)) if name == "localhost")
    }

    pub fn address(&self) -> Option<IpAddr> {
        if let Hosts::One(host) = &self.hosts { address(host) } else { None }
    }
}

impl FromStr for HostPattern {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        parse(text).ok_or_else(|| {
            format!(
                "`{text}` is not a host such as `api.example.com`, `*.example.com` or `127.0.0.1:8080`"
            )
        })
    }
}

fn parse(text: &str) -> Option<HostPattern> {
    let (name, ports) = match text.rsplit_once(':').filter(|_| !text.ends_with(']')) {
        None => (text, Ports::Usual),
        Some((name, "*")) => (name, Ports::Any),
        Some((name, port)) => (name, Ports::One(port.parse().ok()?)),
    };
    // What the operator reads must be what is meant: no `0x7f.1`, and no look-alike letters.
    let plain = |name: &str| {
        let host = Host::parse(name).ok().filter(|_| !name.contains('*'))?;
        host.to_string().eq_ignore_ascii_case(name).then_some(host)
    };
    let hosts = match name.strip_prefix("*.") {
        _ if name == "*" => Hosts::Any,
        None => Hosts::One(plain(name)?),
        Some(rest) => match plain(rest)? {
            Host::Domain(domain) => Hosts::Under(format!(".{domain}")),
            _ => return None,
        },
    };
    Some(HostPattern { hosts, ports })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn allows(pattern: &str, url: &str) -> bool {
        let to = Destination::of(&url.parse().unwrap()).unwrap();
        pattern.parse::<HostPattern>().unwrap().matches(&to)
    }

    #[test]
    fn a_name_matches_itself_on_the_usual_port_alone() {
        assert!(allows("api.example.com", "https://API.example.com/x"));
        assert!(allows("api.example.com", "http://api.example.com:80/"));
        assert!(!allows("api.example.com", "https://api.example.com:8443/"));
        assert!(!allows("api.example.com", "https://api.example.com.evil.example/"));
        assert!(!allows("api.example.com", "https://api.example.com@evil.example/"));
    }

    #[test]
    fn a_wildcard_matches_whole_labels_under_its_domain() {
        assert!(allows("*.example.com", "https://a.b.example.com/"));
        assert!(!allows("*.example.com", "https://example.com/"));
        assert!(!allows("*.example.com", "https://badexample.com/"));
    }

    #[test]
    fn a_port_must_be_the_granted_one() {
        assert!(allows("127.0.0.1:8080", "http://127.0.0.1:8080/"));
        assert!(!allows("127.0.0.1:8080", "http://127.0.0.1:8081/"));
        assert!(allows("[::1]:*", "http://[::1]:9/"));
    }

    #[test]
    fn a_pattern_that_could_mislead_its_reader_is_refused() {
        for text in [
            "",
            "https://a.example",
            "a.example/x",
            "a*.example",
            "0x7f.1",
            "аpi.example",
            "a:b",
            "*.1.2.3.4",
        ] {
            assert!(text.parse::<HostPattern>().is_err(), "{text}");
        }
    }

    #[test]
    fn a_wildcard_does_not_cover_a_named_address() {
        let covers =
            |a: &str, b: &str| a.parse::<HostPattern>().unwrap().covers(&b.parse().unwrap());
        assert!(covers("*.example.com", "*.eu.example.com"));
        assert!(covers("*", "a.example"));
        assert!(!covers("*.eu.example.com", "*.example.com"));
        assert!(!covers("*", "10.0.0.1"));
        assert!(!covers("*:*", "localhost"));
    }
}
