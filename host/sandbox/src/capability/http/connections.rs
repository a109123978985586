//! Connections, kept alive from one call to the next.

use std::collections::HashMap;
use std::net::SocketAddr;
use std::time::Duration;

use mortise_model::target::Authorities;
use mortise_model::{Failure, FailureKind};
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use reqwest::{Certificate, Client, redirect};
use tokio::sync::Mutex;

use super::address::Reachable;
use crate::host::off_thread;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// Shorter than servers wait, so that a request seldom meets a connection as it closes.
const IDLE_TIMEOUT: Duration = Duration::from_secs(4);

/// One pool for each rule about addresses and certificates, so that no plugin inherits a
/// connection which it could not have made.
#[derive(Default)]
pub(crate) struct Connections(Mutex<HashMap<Rules, Client>>);

type Rules = (Reachable, bool, Option<Authorities>);

impl Connections {
    pub(super) async fn client(
        &self,
        reachable: Reachable,
        secure: bool,
        authorities: Option<Authorities>,
    ) -> Result<Client, Failure> {
        let mut clients = self.0.lock().await;
        let key = (reachable, secure, authorities);
        if let Some(client) = clients.get(&key) {
            return Ok(client.clone());
        }
        let rules = key.clone();
        let client = off_thread(move || build(rules)).await.map_err(|error| {
            let cause = std::error::Error::source(&error).unwrap_or(&error);
            Failure::new(FailureKind::Fatal, format!("cannot set up HTTPS: {cause}"))
                .hint("install the system's CA certificates, or set SSL_CERT_FILE")
        })?;
        Ok(clients.entry(key).or_insert(client).clone())
    }
}

fn build((reachable, secure, authorities): Rules) -> reqwest::Result<Client> {
    let builder = Client::builder()
        .dns_resolver(reachable)
        .redirect(redirect::Policy::none())
        // A proxy would resolve names itself, out of reach of the rule about addresses.
        .no_proxy()
        .http1_only()
        .connect_timeout(CONNECT_TIMEOUT)
        .pool_idle_timeout(IDLE_TIMEOUT);
    match authorities {
        Some(Authorities(pem)) => {
            builder.tls_certs_only(Certificate::from_pem_bundle(&pem)?).build()
        }
        None if secure => builder.build(),
        // Reading the system's certificates is slow, and plain HTTP needs none.
        None => builder.tls_certs_only([]).build(),
    }
}

/// The client connects to just what this returns, so there is no second lookup to poison.
impl Resolve for Reachable {
    fn resolve(&self, name: Name) -> Resolving {
        let rule = self.clone();
        Box::pin(async move {
            let resolved = tokio::net::lookup_host((name.as_str(), 0)).await?;
            let allowed = rule.select(&resolved.map(|found| found.ip()).collect::<Vec<_>>())?;
            Ok(Box::new(allowed.into_iter().map(|address| SocketAddr::new(address, 0))) as Addrs)
        })
    }
}
