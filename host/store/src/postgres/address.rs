//! A `postgres://` URL, and the TLS that it asks for.
//!
//! A certificate is always verified, name and all. TLS is left out only on this machine, or where
//! the URL says `sslmode=disable`.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use mortise_model::store::{StoreError, StoreResult};
use percent_encoding::percent_decode_str;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ClientConfig, RootCertStore};
use tokio_postgres::Config;
use tokio_postgres::config::{Host, SslMode};
use tokio_postgres_rustls::MakeRustlsConnect;

/// Those that the driver does not know, or knows in part.
const TLS_PARAMETERS: [&str; 4] = ["sslmode", "sslrootcert", "sslcert", "sslkey"];
/// How long a network may stay silent before a connection counts as broken.
const SILENCE: Duration = Duration::from_secs(5);

#[derive(Clone)]
pub(super) struct Address {
    pub config: Config,
    pub tls: MakeRustlsConnect,
    /// For messages. It has no password.
    pub shown: String,
}

fn wrong(why: impl std::fmt::Display) -> StoreError {
    StoreError::Other(format!("the store's URL cannot be used: {why}"))
}

impl Address {
    pub fn parse(url: &str) -> StoreResult<Self> {
        if !url.starts_with("postgres://") && !url.starts_with("postgresql://") {
            return Err(wrong("write it as `postgres://USER@HOST/DATABASE`"));
        }
        let (base, query) = url.split_once('?').unwrap_or((url, ""));
        let is_for_tls = |it: &&str| TLS_PARAMETERS.contains(&it.split('=').next().unwrap_or(it));
        let (own, others): (Vec<_>, Vec<_>) = query.split('&').partition(is_for_tls);
        let own = own.into_iter().filter_map(|parameter| parameter.split_once('='));
        let own: HashMap<_, _> = own
            .map(|(name, value)| (name, percent_decode_str(value).decode_utf8_lossy().into_owned()))
            .collect();

        let config = format!("{base}?{}", others.join("&")).parse::<Config>();
        let mut config = config.map_err(|error| wrong(super::fault::cause(&error)))?;
        let Some(host) = config.get_hosts().first() else { return Err(wrong("it names no host")) };
        let place = match host {
            Host::Tcp(name) => format!("{name}:{}", config.get_ports().first().unwrap_or(&5432)),
            Host::Unix(folder) => folder.display().to_string(),
        };
        let database = config.get_dbname().or(config.get_user()).unwrap_or_default();
        let shown = format!("the database `{database}` at {place}");

        let secure = match own.get("sslmode").map(String::as_str) {
            None => !own.is_empty() || !config.get_hosts().iter().all(is_on_this_machine),
            Some("require" | "verify-ca" | "verify-full") => true,
            Some("disable") => false,
            Some(other) => {
                return Err(wrong(format!(
                    "`sslmode` is `{other}`; write `verify-full` or `disable`"
                )));
            }
        };
        if let (None, Ok(password)) = (config.get_password(), std::env::var("PGPASSWORD")) {
            config.password(password);
        }
        let options =
            format!("{} -c search_path=mortise", config.get_options().unwrap_or_default());
        config
            .ssl_mode(if secure { SslMode::Require } else { SslMode::Disable })
            .options(options)
            .application_name("mortise")
            .connect_timeout(SILENCE)
            .tcp_user_timeout(SILENCE)
            .keepalives_idle(SILENCE)
            .keepalives_interval(Duration::from_secs(1));
        Ok(Self { config, tls: MakeRustlsConnect::new(tls(&own, secure)?), shown })
    }
}

fn is_on_this_machine(host: &Host) -> bool {
    match host {
        Host::Tcp(name) => {
            name == "localhost" || name.parse().is_ok_and(|it: IpAddr| it.is_loopback())
        }
        Host::Unix(_) => true,
    }
}

fn tls(parameters: &HashMap<&str, String>, secure: bool) -> StoreResult<ClientConfig> {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(match parameters.get("sslrootcert").map(String::as_str) {
        _ if !secure => Vec::new(),
        None | Some("system") => rustls_native_certs::load_native_certs().certs,
        Some(file) => certificates(file)?,
    });
    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let builder =
        ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
    let builder = builder.map_err(wrong)?.with_root_certificates(roots);
    match (parameters.get("sslcert"), parameters.get("sslkey")) {
        (None, None) => Ok(builder.with_no_client_auth()),
        (Some(chain), Some(file)) => {
            let key = PrivateKeyDer::from_pem_file(file).map_err(|error| {
                wrong(format!("{file} is not an unencrypted PEM key ({error})"))
            })?;
            builder.with_client_auth_cert(certificates(chain)?, key).map_err(wrong)
        }
        _ => Err(wrong("give both `sslcert` and `sslkey`")),
    }
}

fn certificates(file: &str) -> StoreResult<Vec<CertificateDer<'static>>> {
    match CertificateDer::pem_file_iter(file).and_then(Iterator::collect::<Result<Vec<_>, _>>) {
        Ok(found) if found.is_empty() => Err(wrong(format!("{file} holds no PEM certificate"))),
        found => found.map_err(|error| wrong(format!("cannot read {file}: {error}"))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tls_is_left_out_only_on_this_machine_or_when_the_url_says_so() {
        for (url, mode) in [
            ("postgres://m@db.example/m", SslMode::Require),
            ("postgres://m@localhost,db.example/m", SslMode::Require),
            ("postgres://m@127.0.0.1/m?sslmode=verify-full", SslMode::Require),
            ("postgres://m@db.example/m?connect_timeout=9&sslmode=disable", SslMode::Disable),
            ("postgres://m@127.0.0.1/m", SslMode::Disable),
            ("postgres:///m?host=/run/postgresql", SslMode::Disable),
        ] {
            assert_eq!(Address::parse(url).unwrap().config.get_ssl_mode(), mode, "{url}");
        }
    }

    #[test]
    fn a_mistake_is_named_and_the_password_is_not() {
        for (url, words) in [
            ("mysql://m:hunter2@h/m", "postgres://USER"),
            ("postgres://m:hunter2@h/m?sslmode=prefer", "`verify-full` or `disable`"),
            ("postgres://m:hunter2@h/m?sslrootcert=/nowhere", "cannot read /nowhere"),
            ("postgres://m:hunter2@h/m?sslkey=k", "both"),
            ("postgres://m:hunter2@h/m?colour=red", "colour"),
            ("postgres:///m", "no host"),
        ] {
            let message = Address::parse(url).err().unwrap().to_string();
            assert!(message.contains(words) && !message.contains("hunter2"), "{message}");
        }
    }
}
