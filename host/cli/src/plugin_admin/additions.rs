//! What an operator has put in a grant that no manifest asked for. It passes to the next version.

use mortise_model::manifest::Capabilities;
use mortise_sandbox::{Installed, SecretHeader, beyond};
use serde::{Deserialize, Serialize};

#[derive(Default, PartialEq, Serialize, Deserialize)]
pub struct Additions {
    hosts: Vec<String>,
    headers: Vec<SecretHeader>,
}

impl Additions {
    pub fn of(plugin: &Installed) -> Self {
        Self {
            hosts: beyond(&plugin.grant.capabilities, &plugin.manifest.capabilities).hosts,
            headers: plugin.grant.secret_headers.clone(),
        }
    }

    #[must_use]
    pub fn and(mut self, later: Self) -> Self {
        self.hosts.retain(|host| !later.hosts.contains(host));
        self.hosts.extend(later.hosts);
        add_headers(&mut self.headers, later.headers);
        self
    }

    /// The whole grant, without the headers for hosts that it no longer has.
    pub fn onto(mut self, asked: &Capabilities) -> (Capabilities, Vec<SecretHeader>) {
        let only = |hosts| Capabilities { hosts, ..Capabilities::default() };
        let mut whole = asked.clone();
        whole.hosts.extend(beyond(&only(self.hosts), asked).hosts);
        self.headers.retain(|it| beyond(&only(vec![it.host.clone()]), &whole).hosts.is_empty());
        (whole, self.headers)
    }
}

/// Each takes the place of one with the same host and name.
pub fn add_headers(headers: &mut Vec<SecretHeader>, later: Vec<SecretHeader>) {
    for new in later {
        headers.retain(|old| old.host != new.host || !old.header.eq_ignore_ascii_case(&new.header));
        headers.push(new);
    }
}
