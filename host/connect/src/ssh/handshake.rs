//! One attempt to connect, and what each way of failing means.

use std::io::{self, ErrorKind};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use futures::future::BoxFuture;
use mortise_model::{Failure, FailureKind};
use russh::ChannelMsg;
use russh::client::{self, Config};
use russh::keys::{Algorithm, PublicKey, PublicKeyOrCertificate};
use tokio::net::TcpStream;
use tokio::time::timeout;

use super::endpoint::Endpoint;
use super::host_keys::Pin;
use super::identities::Identities;
use super::login::{self, Verdict};
use super::{Ssh, tunnel};
use crate::describe;
use crate::transport::{Dialled, Stream, Transport};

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

/// Boxed, since a connection through a jump host begins with one to the jump host.
pub(super) fn open(ssh: &Ssh) -> BoxFuture<'_, Result<Handle, Failure>> {
    Box::pin(attempt(ssh))
}

async fn attempt(ssh: &Ssh) -> Result<Handle, Failure> {
    let Ssh { client, pinned_to, endpoint: at, target, .. } = ssh;
    let (handle, pin, verdict) = log_in_as(ssh, &at.user).await?;
    match verdict {
        Verdict::Accepted => {
            client.host_keys.note_login(pinned_to, at, pin).await?;
            Ok(handle)
        }
        Verdict::Rejected(rejection) => {
            drop(handle);
            let may_be_booting = at.role.may_be_new() && pin.may_be_booting();
            let wrong_user = try_image_user(ssh, may_be_booting).await;
            Err(wrong_user.unwrap_or_else(|| rejection.explain(at, target, may_be_booting)))
        }
        Verdict::HungUp => Err(hung_up(at)),
    }
}

async fn log_in_as(ssh: &Ssh, user: &str) -> Result<(Handle, Pin, Verdict), Failure> {
    let Ssh { client, pinned_to, endpoint: at, target, via, .. } = ssh;
    // First, since no wait for the machine can mend a missing key.
    let identities = Identities::gather(at, target, &client.key_ring).await?;
    let expected = client.host_keys.expected(pinned_to, at).await?;
    let stream = match via {
        Some(jump) => dial_through(jump, at).await?,
        None => dial(at).await?,
    };

    let (seen, config) = (Arc::new(OnceLock::new()), config(&expected.algorithms()));
    let greeting = client::connect_stream(config, stream, Witness(seen.clone()));
    let mut handle = timeout(GREETING_LIMIT, greeting)
        .await
        .map_err(|_| silent(at, "accepted the connection but did not speak SSH"))?
        .map_err(|error| no_agreement(at, &error))?;
    let key = seen.get().ok_or_else(|| hung_up(at))?;
    let pin = client.host_keys.check(pinned_to, at, expected, key).await?;

    let verdict = timeout(LOGIN_LIMIT, login::log_in(&mut handle, user, identities))
        .await
        .map_err(|_| silent(at, "did not finish the login"))?;
    Ok((handle, pin, verdict))
}

/// SSH answers an unknown user and a wrong key alike. If the image's own user gets in, the key is
/// right, and that login can tell whether cloud-init may still make the other user.
async fn try_image_user(ssh: &Ssh, may_be_booting: bool) -> Option<Failure> {
    let at = &ssh.endpoint;
    let usual = at.image_user.as_ref().filter(|user| **user != at.user)?;
    let (handle, _, Verdict::Accepted) = log_in_as(ssh, usual).await.ok()? else { return None };
    let booted = timeout(GREETING_LIMIT, has_booted(&handle)).await.ok().flatten();
    let kind = match booted {
        None | Some(false) if may_be_booting => FailureKind::Transient,
        _ => FailureKind::Denied,
    };
    let message = format!("{at} rejected user `{}`, and lets `{usual}` in with that key", at.user);
    let hint =
        format!("remove `ssh.user` from target `{}`, or set it to `{usual}`", ssh.target.name);
    Some(Failure::new(kind, message).coded("ssh-wrong-user").hint(hint))
}

async fn has_booted(handle: &Handle) -> Option<bool> {
    let mut session = handle.channel_open_session().await.ok()?;
    session.exec(false, "test -e /run/cloud-init/result.json").await.ok()?;
    loop {
        if let ChannelMsg::ExitStatus { exit_status } = session.wait().await? {
            return Some(exit_status == 0);
        }
    }
}

async fn dial(at: &Endpoint) -> Result<Stream, Failure> {
    let stream = timeout(CONNECT_LIMIT, TcpStream::connect((at.host.as_str(), at.port)))
        .await
        .unwrap_or_else(|_| Err(ErrorKind::TimedOut.into()))
        .map_err(|error| unreachable(at, &error))?;
    stream.set_nodelay(true).map_err(|_| hung_up(at))?;
    Ok(Box::new(stream))
}

async fn dial_through(jump: &Ssh, at: &Endpoint) -> Result<Stream, Failure> {
    // Logging in there has its own limits and its own words.
    jump.connect().await?;
    let dialled = timeout(CONNECT_LIMIT, jump.dial(&at.host, at.port))
        .await
        .map_err(|_| unreachable(at, &ErrorKind::TimedOut.into()))?;
    let (jump, address) = (&jump.endpoint, at.address());
    match dialled? {
        Dialled::Open(channel) => Ok(tunnel::with_slack(channel)),
        Dialled::Closed(seen) => {
            let message = format!("{jump} cannot reach {address} for SSH: {seen}");
            Err(not_there(at, message, "it is off, or no sshd listens on that address and port"))
        }
        Dialled::Forbidden => {
            let message = format!("{jump} does not forward connections to {address}");
            Err(Failure::new(FailureKind::Denied, message).hint(
                "see `AllowTcpForwarding` and `PermitOpen` in its sshd_config, and the key's \
                 options in its authorized_keys",
            ))
        }
    }
}

fn config(known_algorithms: &[String]) -> Arc<Config> {
    let mut config = Config {
        keepalive_interval: Some(KEEPALIVE),
        keepalive_max: KEEPALIVES_MISSED,
        ..Config::default()
    };
    // A machine that has gained a key of another type has not changed its key.
    config.preferred.key.to_mut().sort_by_key(|algorithm| {
        let name = match algorithm {
            Algorithm::Rsa { .. } => "ssh-rsa",
            other => other.as_str(),
        };
        !known_algorithms.iter().any(|known| known == name)
    });
    Arc::new(config)
}

fn unreachable(at: &Endpoint, error: &io::Error) -> Failure {
    let (port, from) = (at.port, if at.via.is_some() { "the jump host" } else { "this host" });
    let (message, cause) = match error.kind() {
        ErrorKind::ConnectionRefused => (
            format!("{at} refused the SSH connection"),
            format!("sshd does not listen on port {port}"),
        ),
        ErrorKind::TimedOut => (
            format!("no answer from {at} to an SSH connection"),
            format!("it is off, or its firewall does not open port {port} to {from}"),
        ),
        ErrorKind::ConnectionReset => return hung_up(at),
        _ => (
            format!("cannot reach {at} for SSH: {}", describe(error)),
            "this host has no route to it, as to a machine in another network that has no \
             public address or jump host"
                .to_owned(),
        ),
    };
    let failure = not_there(at, message, &cause);
    if error.kind() == ErrorKind::ConnectionRefused {
        failure.coded("ssh-refused")
    } else {
        failure
    }
}

fn hung_up(at: &Endpoint) -> Failure {
    let message = format!("{at} closed the SSH connection before the login");
    not_there(at, message, "sshd has too many new connections, or shuts this host out")
        .coded("ssh-refused")
}

fn silent(at: &Endpoint, what: &str) -> Failure {
    let cause = "it is overloaded, or the port belongs to another service";
    not_there(at, format!("{at} {what}"), cause)
}

/// A failure that may pass. Only of a machine that may be new is a boot the likely cause.
fn not_there(at: &Endpoint, message: String, cause: &str) -> Failure {
    let booting = if at.role.may_be_new() { "unless it is still booting, " } else { "" };
    Failure::new(FailureKind::Transient, message)
        .coded("ssh-no-answer")
        .hint(format!("{booting}{cause}; see {}", at.role.source()))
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
