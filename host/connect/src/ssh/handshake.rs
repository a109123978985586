//! One attempt to connect, and what each way of failing means.

use std::io::{self, ErrorKind};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use mortise_model::target::Target;
use mortise_model::{Failure, FailureKind};
use russh::client::{self, Config};
use russh::keys::{Algorithm, PublicKey, PublicKeyOrCertificate};
use tokio::net::TcpStream;
use tokio::time::timeout;

use super::host_keys::Pin;
use super::identities::Identities;
use super::login::{self, Verdict};
use super::{Endpoint, Link};
use crate::describe;

/// Long enough for a lost SYN to be sent again twice.
const CONNECT_LIMIT: Duration = Duration::from_secs(4);
const GREETING_LIMIT: Duration = Duration::from_secs(10);
/// An agent may wait for a touch, and PAM delays a refusal.
const LOGIN_LIMIT: Duration = Duration::from_secs(30);
const KEEPALIVE: Duration = Duration::from_secs(2);
const KEEPALIVES_MISSED: usize = 4;

pub(super) type Handle = client::Handle<Witness>;

/// Notes the host key. It is checked against the pin before any credential is offered.
pub(super) struct Witness(Arc<OnceLock<PublicKey>>);

impl client::Handler for Witness {
    type Error = russh::Error;

    async fn check_server_key(
        &mut self,
        key: &PublicKeyOrCertificate,
    ) -> Result<bool, Self::Error> {
        let key = match key {
            PublicKeyOrCertificate::PublicKey { key, .. } => key.key_data(),
            PublicKeyOrCertificate::Certificate(certificate) => certificate.public_key(),
        };
        Ok(self.0.get_or_init(|| key.clone().into()).key_data() == key)
    }
}

pub(super) async fn open(link: &Link, at: &Endpoint, target: &Target) -> Result<Handle, Failure> {
    // First, since no wait for the machine can mend a missing key.
    let identities = Identities::gather(target, &link.key_ring).await?;
    let pin = link.host_keys.get(&link.machine).await?;

    let stream = timeout(CONNECT_LIMIT, TcpStream::connect((at.host.as_str(), at.port)))
        .await
        .unwrap_or_else(|_| Err(ErrorKind::TimedOut.into()))
        .map_err(|error| unreachable(at, &error))?;
    stream.set_nodelay(true).map_err(|_| hung_up(at))?;

    let seen = Arc::new(OnceLock::new());
    let greeting = client::connect_stream(config(pin.as_ref()), stream, Witness(seen.clone()));
    let mut handle = timeout(GREETING_LIMIT, greeting)
        .await
        .map_err(|_| silent(at, "accepted the connection but did not speak SSH"))?
        .map_err(|error| no_agreement(at, &error))?;
    let key = seen.get().ok_or_else(|| hung_up(at))?;
    let pin = link.host_keys.check(&link.machine, at, pin, key).await?;

    let verdict = timeout(LOGIN_LIMIT, login::log_in(&mut handle, &at.user, identities))
        .await
        .map_err(|_| silent(at, "did not finish the login"))?;
    match verdict {
        Verdict::Accepted => {
            link.host_keys.note_login(&link.machine, pin).await?;
            Ok(handle)
        }
        Verdict::Rejected(rejection) => Err(rejection.explain(at, target, pin.may_be_booting())),
        Verdict::HungUp => Err(hung_up(at)),
    }
}

fn config(pin: Option<&Pin>) -> Arc<Config> {
    let mut config = Config {
        keepalive_interval: Some(KEEPALIVE),
        keepalive_max: KEEPALIVES_MISSED,
        ..Config::default()
    };
    // A machine that has gained a key of another type has not changed its key.
    if let Some(pin) = pin {
        config.preferred.key.to_mut().sort_by_key(|algorithm| match algorithm {
            Algorithm::Rsa { .. } => pin.algorithm != "ssh-rsa",
            other => pin.algorithm != other.as_str(),
        });
    }
    Arc::new(config)
}

fn unreachable(at: &Endpoint, error: &io::Error) -> Failure {
    let port = at.port;
    let (message, hint) = match error.kind() {
        ErrorKind::ConnectionRefused => (
            format!("{at} refused the SSH connection"),
            format!("sshd has not started yet, or does not listen on port {port}; see `ssh.port`"),
        ),
        ErrorKind::TimedOut => (
            format!("no answer from {at} to an SSH connection"),
            format!("it is still booting, or its firewall does not open port {port} to this host"),
        ),
        ErrorKind::ConnectionReset => return hung_up(at),
        _ => (
            format!("cannot reach {at} for SSH: {}", describe(error)),
            "it is still booting, or this host has no route to that address; a machine in \
             another network needs a public address"
                .to_owned(),
        ),
    };
    Failure::new(FailureKind::Transient, message).hint(hint)
}

fn hung_up(at: &Endpoint) -> Failure {
    Failure::new(FailureKind::Transient, format!("{at} closed the SSH connection before the login"))
        .hint("sshd does this while the machine boots, and when it has too many new connections")
}

fn silent(at: &Endpoint, what: &str) -> Failure {
    Failure::new(FailureKind::Transient, format!("{at} {what}"))
        .hint("the machine is booting or overloaded, or the port belongs to another service")
}

fn no_agreement(at: &Endpoint, error: &russh::Error) -> Failure {
    match error {
        russh::Error::NoCommonAlgo { theirs, .. } => {
            let message = format!("{at} offers no SSH algorithm that Mortise accepts");
            Failure::new(FailureKind::Denied, message)
                .hint("enable current algorithms in its sshd_config, or upgrade its SSH server")
                .detail(format!("it offers {}", theirs.join(", ")))
        }
        russh::Error::Version => silent(at, "answered with something other than SSH"),
        other => hung_up(at).detail(other.to_string()),
    }
}
