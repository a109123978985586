//! Where a target's machines call, and what answers there.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, UdpSocket};
use std::str::FromStr;

use mortise_model::target::Target;
use mortise_model::{Failure, FailureKind};
use reqwest::Url;

/// A target's `callback_url`. It has no character that would end a shell's or YAML's quotes.
#[derive(Debug, PartialEq)]
pub struct CallbackUrl(Url);

impl FromStr for CallbackUrl {
    /// What to do about it.
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or("write it as `http://HOST:PORT` or `https://HOST`")?;
        if !text.chars().all(|c| c.is_ascii_alphanumeric() || "-._:/[]".contains(c)) {
            return Err(
                "leave out any user, query or fragment, and keep a path to letters, digits, `-`, `.` and `_`",
            );
        }
        if url.port() == Some(0) {
            return Err("give it a fixed port, since URLs outlive the process");
        }
        Ok(Self(url))
    }
}

impl fmt::Display for CallbackUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0.as_str().trim_end_matches('/'))
    }
}

impl CallbackUrl {
    /// No name is looked up, since the machines may resolve it otherwise.
    fn ip(&self) -> Option<IpAddr> {
        let host = self.0.host_str()?.trim_end_matches('.');
        if host == "localhost" || host.ends_with(".localhost") {
            return Some(Ipv4Addr::LOCALHOST.into());
        }
        host.trim_matches(['[', ']']).parse().ok().map(|ip: IpAddr| ip.to_canonical())
    }

    fn means_the_caller(&self) -> bool {
        self.ip().is_some_and(|ip| ip.is_loopback() || ip.is_unspecified())
    }

    /// Its own address if this host has it. A name, or an address that is translated on the way,
    /// could lead to any of them.
    pub(super) fn socket(&self) -> SocketAddr {
        let ip = match self.ip() {
            Some(ip) if UdpSocket::bind((ip, 0)).is_ok() => ip,
            Some(IpAddr::V6(_)) => Ipv6Addr::UNSPECIFIED.into(),
            Some(IpAddr::V4(_)) | None => Ipv4Addr::UNSPECIFIED.into(),
        };
        (ip, self.0.port_or_known_default().expect("HTTP has a default port")).into()
    }
}

#[derive(Debug, PartialEq)]
pub enum Reception {
    /// A port that was chosen for the store.
    Loopback,
    /// A listener on the URL's own port.
    Port(CallbackUrl),
    /// A listener where the settings say.
    Listener(CallbackUrl, SocketAddr),
    /// The API's listener, or a proxy in front of it.
    Api(CallbackUrl),
}

pub fn reception(
    target: &Target,
    listen: Option<SocketAddr>,
    serving: bool,
) -> Result<Reception, Failure> {
    let name = &target.name;
    let refuse = |why: &str, hint: &str| {
        Failure::new(FailureKind::Invalid, format!("target `{name}` {why}")).hint(hint)
    };
    let set_one = format!(
        "under [targets.{name}] in config.toml, set `callback_url = \"http://HOST:7421\"`, \
         where HOST is this computer as its machines see it"
    );
    let url: CallbackUrl = match &target.callback_url {
        None if target.is_the_host => return Ok(Reception::Loopback),
        None => return Err(refuse("has no `callback_url` for its machines to call", &set_one)),
        Some(text) => text.parse().map_err(|fix| refuse("has a malformed `callback_url`", fix))?,
    };
    if url.means_the_caller() && !target.is_the_host {
        return Err(refuse(
            &format!("sends its machines to {url}, which to each is itself"),
            &set_one,
        ));
    }
    let is_https = url.0.scheme() == "https";
    match listen {
        Some(address) => Ok(Reception::Listener(url, address)),
        None if serving && (is_https || url.0.port().is_none()) => Ok(Reception::Api(url)),
        None if is_https => Err(refuse(
            &format!("sends its machines to {url}, which needs TLS, and a plain run has none"),
            "deploy with `--server`, or set `listen` under [signals] in config.toml to where a proxy sends them",
        )),
        None => Ok(Reception::Port(url)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cloud(url: Option<&str>) -> Target {
        Target { name: "lab".into(), callback_url: url.map(Into::into), ..Target::default() }
    }

    #[test]
    fn an_address_that_leads_a_machine_to_itself_is_refused_except_on_the_host() {
        let hosts = ["127.9.0.1", "LocalHost.", "[::1]", "[::ffff:127.0.0.1]", "0.0.0.0", "0x7f.1"];
        let urls = hosts.map(|host| format!("http://{host}:7421"));
        for url in urls.iter().map(|url| Some(url.as_str())).chain([None]) {
            let refusal = reception(&cloud(url), None, true).unwrap_err();
            assert!(refusal.hint.unwrap().contains("[targets.lab]"), "{url:?}");
            assert!(reception(&Target { is_the_host: true, ..cloud(url) }, None, true).is_ok());
        }
    }

    #[test]
    fn a_url_is_answered_on_its_own_port_unless_a_proxy_or_the_api_is_meant() {
        let of = |url, listen, serving| reception(&cloud(Some(url)), listen, serving);
        let behind = Some(SocketAddr::from(([127, 0, 0, 1], 9)));
        assert!(matches!(of("http://m.example:7421", None, true), Ok(Reception::Port(_))));
        assert!(matches!(of("http://m.example", None, false), Ok(Reception::Port(_))));
        assert!(matches!(of("http://m.example", None, true), Ok(Reception::Api(_))));
        assert!(matches!(of("https://m.example:7420", None, true), Ok(Reception::Api(_))));
        assert!(matches!(of("https://m.example", behind, false), Ok(Reception::Listener(..))));
        assert!(of("https://m.example", None, false).unwrap_err().message.contains("needs TLS"));
    }

    #[test]
    fn a_url_that_could_end_its_quotes_or_lose_its_token_is_malformed() {
        for text in ["m:7421", "ftp://m", "http://m/'", "http://m/$x", "http://m?a", "http://u@m"] {
            assert!(text.parse::<CallbackUrl>().is_err(), "{text}");
        }
        let url: CallbackUrl = "https://m.example/hooks/".parse().unwrap();
        assert_eq!(url.to_string(), "https://m.example/hooks");
    }
}
