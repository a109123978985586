//! HTTPS, and the variables of the host that bear on it.

use axum_server::tls_rustls::RustlsConfig;
use mortise_model::FailureKind::Transient;
use mortise_model::{Failure, Json};
use serde_json::json;
use tokio::process::Command;

use crate::home::{Home, KEEP_CACHE, fails};
use crate::mock::Server;

/// Set for the second half of the test, which needs an environment of its own.
const TRUSTED_SERVER: &str = "MORTISE_TEST_TRUSTED_SERVER";

async fn fetch(address: &str) -> Result<Json, Failure> {
    let home = Home::new();
    let plugin = home.hostile(json!({ "hosts": [address] })).await;
    home.act(&plugin, json!({ "do": "fetch", "url": format!("https://{address}/") })).await
}

#[tokio::test]
async fn https_needs_a_trusted_certificate_and_ignores_proxies() {
    if let Ok(address) = std::env::var(TRUSTED_SERVER) {
        assert_eq!(fetch(&address).await.unwrap()["body"], "hello");
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let arguments = "req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=test -keyout key -out cert \
        -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE";
    let made = Command::new("openssl").args(arguments.split(' ')).current_dir(&folder).output();
    assert!(made.await.expect("install openssl").status.success());
    let (cert, key) = (folder.path().join("cert"), folder.path().join("key"));

    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap().to_string();
    let tls = RustlsConfig::from_pem_file(&cert, key).await.unwrap();
    let server = axum_server::from_tcp_rustls(listener.into_std().unwrap(), tls).unwrap();
    tokio::spawn(server.serve(axum::Router::new().fallback(async || "hello").into_make_service()));

    let failure = fails(fetch(&address).await, Transient, "TlsCertificateError");
    assert!(failure.detail.unwrap().contains("certificate"));

    let proxy = Server::start().await;
    let trusting = Command::new(std::env::current_exe().unwrap())
        .args(["--exact", "tls::https_needs_a_trusted_certificate_and_ignores_proxies"])
        .envs([(KEEP_CACHE, "1"), (TRUSTED_SERVER, &address), ("HTTPS_PROXY", &proxy.url(""))])
        .env_remove("NO_PROXY")
        .env_remove("no_proxy")
        .env("SSL_CERT_FILE", cert)
        .output();
    let trusting = trusting.await.unwrap();
    assert!(String::from_utf8_lossy(&trusting.stdout).contains("1 passed"), "{trusting:?}");
    assert!(proxy.received().is_empty());
}
