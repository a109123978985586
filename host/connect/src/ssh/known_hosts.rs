//! What the user's `~/.ssh/known_hosts` says of a host. Mortise never writes to it.

use hmac::{Hmac, KeyInit, Mac};
use russh::keys::PublicKey;
use russh::keys::ssh_key::known_hosts::{HostPatterns, KnownHosts, Marker};
use sha1::Sha1;

use super::endpoint::{Endpoint, Role};

#[derive(Default)]
pub(super) struct KnownKeys {
    pub trusted: Vec<PublicKey>,
    pub revoked: Vec<PublicKey>,
}

impl KnownKeys {
    /// Nothing for a machine that a provider made: an entry is for its address's last owner.
    pub async fn of(at: &Endpoint) -> Self {
        let mut known = Self::default();
        let Some(home) = std::env::home_dir().filter(|_| at.role != Role::Made) else {
            return known;
        };
        let file = tokio::fs::read(home.join(".ssh/known_hosts")).await.unwrap_or_default();
        let (file, name) = (String::from_utf8_lossy(&file), name(at));
        // As for OpenSSH, a line that cannot be read is no entry.
        let entries = KnownHosts::new(&file).flatten();
        for entry in entries.filter(|entry| names(entry.host_patterns(), &name)) {
            match entry.marker() {
                None => known.trusted.push(entry.public_key().clone()),
                Some(Marker::Revoked) => known.revoked.push(entry.public_key().clone()),
                Some(Marker::CertAuthority) => {}
            }
        }
        known
    }
}

/// What OpenSSH files a host under.
pub(super) fn name(at: &Endpoint) -> String {
    let host = at.host.to_lowercase();
    if at.port == 22 { host } else { format!("[{host}]:{}", at.port) }
}

fn names(patterns: &HostPatterns, name: &str) -> bool {
    match patterns {
        HostPatterns::HashedName { salt, hash } => Hmac::<Sha1>::new_from_slice(salt)
            .is_ok_and(|mac| mac.chain_update(name).verify_slice(hash).is_ok()),
        HostPatterns::Patterns(patterns) => {
            let fits = |pattern: &str| matches(pattern.to_lowercase().as_bytes(), name.as_bytes());
            let excluded = patterns.iter().filter_map(|it| it.strip_prefix('!')).any(fits);
            !excluded && patterns.iter().any(|pattern| fits(pattern))
        }
    }
}

fn matches(pattern: &[u8], name: &[u8]) -> bool {
    match (pattern, name) {
        ([b'*', rest @ ..], _) => (0..=name.len()).any(|skip| matches(rest, &name[skip..])),
        ([wanted, rest @ ..], [found, others @ ..]) => {
            (*wanted == b'?' || wanted == found) && matches(rest, others)
        }
        _ => pattern.is_empty() && name.is_empty(),
    }
}
