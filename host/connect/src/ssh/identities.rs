//! Finds the keys and the password to log in with: a machine's own, or else its target's and its
//! deployment's.

use std::collections::HashMap;
use std::fmt::Display;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use mortise_model::machine::{Access, DeploymentKey, Offer, exposed_key};
use mortise_model::target::Target;
use mortise_model::{Digest, Failure, FailureKind};
use russh::keys::agent::AgentIdentity;
use russh::keys::agent::client::AgentClient;
use russh::keys::ssh_key::private::Ed25519Keypair;
use russh::keys::{self, PrivateKey, PublicKey};
use tokio::net::UnixStream;
use tokio::sync::Mutex;

use super::endpoint::Endpoint;
use crate::{describe, variable};

const DEFAULT_KEYS: [&str; 3] = ["~/.ssh/id_ed25519", "~/.ssh/id_ecdsa", "~/.ssh/id_rsa"];
const AGENT_LIMIT: Duration = Duration::from_secs(3);

pub(super) type Agent = AgentClient<UnixStream>;

/// In the order in which they are tried.
#[derive(Default)]
pub(super) struct Identities {
    pub keys: Vec<Key>,
    pub agent: Option<(Agent, Vec<AgentIdentity>)>,
    pub default_keys: Vec<Key>,
    pub password: Option<String>,
}

pub(super) struct Key {
    /// Where it comes from.
    pub name: String,
    pub key: Arc<PrivateKey>,
}

impl Identities {
    /// Fails if something that is named is unusable, or if there is nothing to try.
    pub async fn gather(at: &Endpoint, target: &Target, ring: &KeyRing) -> Result<Self, Failure> {
        if at.has_own_credentials() {
            return Self::own(at, at.private_key.as_deref(), &at.password);
        }
        let (found, looked) = Self::of_target(target, at.deployment_key.as_ref(), ring).await?;
        let has_keys = !found.keys.is_empty() || !found.default_keys.is_empty();
        if !has_keys && found.agent.is_none() && found.password.is_none() {
            let message = format!("target `{}` has no SSH key or password for {at}", target.name);
            return Err(denied(message)
                .hint("set its `ssh.key_file` in config.toml, or add a key with `ssh-add`")
                .detail(looked.join("\n")));
        }
        Ok(found)
    }

    fn own(
        machine: &dyn Display,
        private_key: Option<&str>,
        password: &Option<String>,
    ) -> Result<Self, Failure> {
        let key = private_key.map(|text| own_key(machine, text)).transpose()?;
        Ok(Self { keys: Vec::from_iter(key), password: password.clone(), ..Self::default() })
    }

    /// With the places where it looked in vain.
    async fn of_target(
        target: &Target,
        deployment_key: Option<&DeploymentKey>,
        ring: &KeyRing,
    ) -> Result<(Self, Vec<String>), Failure> {
        let settings = &target.ssh;
        let secret = |setting: &str, name: &Option<String>| match name {
            None => Ok(None),
            Some(name) => variable(name).map(Some).ok_or_else(|| {
                let target = &target.name;
                denied(format!("`{name}`, the `ssh.{setting}` of target `{target}`, is not set"))
                    .hint(format!("export {name} before Mortise starts"))
            }),
        };
        let passphrase = secret("passphrase_env", &settings.passphrase_env)?;
        let password = secret("password_env", &settings.password_env)?;
        let by_default = settings.key_file.is_none() && password.is_none();

        let mut found = Self { password, ..Self::default() };
        let mut looked = Vec::new();
        if let Some(path) = &settings.key_file {
            found.keys.push(ring.load(path, passphrase.clone()).await?);
        }
        if let Some(seed) = deployment_key {
            found.keys.push(Key { name: "of the deployment".into(), key: Arc::new(grow(seed)) });
        }
        if settings.agent.unwrap_or(by_default) {
            match ask_agent().await {
                Ok(agent) => found.agent = Some(agent),
                Err(why) => looked.push(format!("the SSH agent: {why}")),
            }
        }
        if by_default && settings.agent != Some(true) {
            for path in DEFAULT_KEYS {
                match ring.load(Path::new(path), passphrase.clone()).await {
                    Ok(key) => found.default_keys.push(key),
                    Err(failure) => looked.push(failure.message),
                }
            }
        }
        Ok((found, looked))
    }
}

pub(super) async fn offer(
    access: &Access,
    target: &Target,
    ring: &KeyRing,
) -> Result<Offer, Failure> {
    let mut offer = Offer::default();
    let found = if access.password.is_some() || access.private_key.is_some() {
        Identities::own(&"the machine", access.private_key.as_deref(), &access.password)?
    } else {
        let (found, _) = Identities::of_target(target, None, ring).await?;
        offer.exposure = found.keys.first().and_then(|Key { name: file, .. }| {
            exposed_key(file, std::fs::metadata(file).ok()?.permissions().mode())
        });
        found
    };
    let bare = |key: &PublicKey| PublicKey::from(key.key_data().clone()).to_string();
    let keys = found.keys.iter().chain(&found.default_keys);
    offer.public_keys.extend(keys.map(|it| bare(it.key.public_key())));
    offer.has_more = found.password.is_some();
    for identity in found.agent.iter().flat_map(|(_, identities)| identities) {
        offer.public_keys.push(bare(&identity.public_key()));
        offer.has_more |= matches!(identity, AgentIdentity::Certificate { .. });
    }
    Ok(offer)
}

pub(crate) fn grow(seed: &DeploymentKey) -> PrivateKey {
    Ed25519Keypair::from_seed(&seed.0).into()
}

fn own_key(at: &dyn Display, text: &str) -> Result<Key, Failure> {
    let (fault, hint) = match keys::decode_secret_key(text.trim(), None) {
        Ok(key) => return Ok(Key { name: "`login.private_key`".into(), key: Arc::new(key) }),
        Err(error) if is_locked(text, &error) => (
            "is encrypted",
            "give it without a passphrase, or leave it out and use an agent or `ssh.key_file`",
        ),
        Err(_) => (
            "is not a private SSH key",
            "give the whole text of the private half, with its line breaks, and not its path",
        ),
    };
    Err(denied(format!("the `login.private_key` of {at} {fault}")).hint(hint))
}

async fn ask_agent() -> Result<(Agent, Vec<AgentIdentity>), String> {
    let socket = variable("SSH_AUTH_SOCK").ok_or("SSH_AUTH_SOCK is not set")?;
    let ask = async {
        let mut agent = Agent::connect_uds(&socket).await?;
        let identities = agent.request_identities().await?;
        Ok::<_, keys::Error>((agent, identities))
    };
    match tokio::time::timeout(AGENT_LIMIT, ask).await {
        Ok(Ok((_, identities))) if identities.is_empty() => Err("it holds no keys".to_owned()),
        Ok(Ok(found)) => Ok(found),
        Ok(Err(error)) => Err(format!("{socket}: {error}")),
        Err(_) => Err(format!("{socket} does not answer")),
    }
}

/// A key file's content, and the passphrase that opened it.
type Unlocking = (Digest, Option<String>);

/// Decoded keys by their files' content. Unlocking one is slow by design, so it is done once.
#[derive(Default)]
pub(super) struct KeyRing(Mutex<HashMap<Unlocking, Arc<PrivateKey>>>);

impl KeyRing {
    async fn load(&self, path: &Path, passphrase: Option<String>) -> Result<Key, Failure> {
        let path = match (path.strip_prefix("~"), std::env::home_dir()) {
            (Ok(rest), Some(home)) => home.join(rest),
            _ => path.to_owned(),
        };
        let content = tokio::fs::read(&path).await.map_err(|error| {
            denied(format!("cannot read SSH key {}: {}", path.display(), describe(&error)))
                .hint("`ssh.key_file` must name a private key that this user can read")
        })?;
        let mut known = self.0.lock().await;
        let (name, unlocking) =
            (path.display().to_string(), (Digest::of(&content), passphrase.clone()));
        if let Some(key) = known.get(&unlocking) {
            return Ok(Key { name, key: key.clone() });
        }
        let shown = name.clone();
        let decode = move || decode(&shown, &String::from_utf8_lossy(&content), passphrase);
        let key = tokio::task::spawn_blocking(decode).await;
        let key = Arc::new(key.map_err(|error| denied(error.to_string()))??);
        known.insert(unlocking, key.clone());
        Ok(Key { name, key })
    }
}

fn decode(path: &str, text: &str, passphrase: Option<String>) -> Result<PrivateKey, Failure> {
    let locked = match keys::decode_secret_key(text, None) {
        Ok(key) => return Ok(key),
        Err(error) => is_locked(text, &error),
    };
    match passphrase {
        _ if !locked => Err(denied(format!("{path} is not a private SSH key"))
            .hint("`ssh.key_file` must name the private half, which does not end in `.pub`")),
        None => Err(denied(format!("SSH key {path} needs a passphrase"))
            .hint("name a variable that holds it in `ssh.passphrase_env`, or use an agent")),
        Some(passphrase) => keys::decode_secret_key(text, Some(&passphrase)).map_err(|_| {
            denied(format!("the passphrase does not unlock SSH key {path}"))
                .hint("check the variable that `ssh.passphrase_env` names")
        }),
    }
}

fn is_locked(text: &str, error: &keys::Error) -> bool {
    matches!(error, keys::Error::KeyIsEncrypted) || text.contains("ENCRYPTED")
}

fn denied(message: String) -> Failure {
    Failure::new(FailureKind::Denied, message)
}
