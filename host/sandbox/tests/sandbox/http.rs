//! Requests to plain hosts.

use std::sync::Arc;

use mortise_model::FailureKind::{Denied, Fatal, Transient};
use mortise_model::Json;
use mortise_model::plugin::Plugin;
use mortise_sandbox::{SecretHeader, SecretSource};
use serde_json::json;

use crate::home::{Home, fails};
use crate::mock::Server;

const SECRET: &str = "open/sesame+42";

fn get(url: String) -> Json {
    json!({ "do": "fetch", "url": url })
}

async fn granted_one() -> (Home, Server, Arc<dyn Plugin>) {
    let (home, server) = (Home::new(), Server::start().await);
    let plugin = home.hostile(json!({ "hosts": [server.address] })).await;
    (home, server, plugin)
}

#[tokio::test]
async fn a_granted_host_is_reached_and_the_record_has_no_query() {
    let (home, server, plugin) = granted_one().await;
    let body = "x".repeat(300_000);
    let post = json!({ "do": "fetch", "method": "POST", "url": server.url("key=k"), "body": body });
    assert_eq!(home.act(&plugin, post).await.unwrap()["body"], "hello");
    assert_eq!(server.received()[0].body, body);
    assert_eq!(home.heard.audit(), [format!("allowed http POST {}: 200", server.address)]);
}

#[tokio::test]
async fn calls_share_a_connection() {
    let (home, server, plugin) = granted_one().await;
    for _ in 0..5 {
        home.act(&plugin, get(server.url(""))).await.unwrap();
    }
    assert!(server.received().windows(2).any(|pair| pair[0].peer == pair[1].peer));
}

#[tokio::test]
async fn an_ungranted_host_is_denied_with_the_command_that_grants_it() {
    let (home, _server, plugin) = granted_one().await;
    let other = Server::start().await;
    let words = format!("plugin `hostile` may not send GET to {}", other.address);
    let failure = fails(home.act(&plugin, get(other.url(""))).await, Denied, &words);
    assert!(failure.hint.unwrap().ends_with("run `mortise plugin grant hostile`"));
    assert_eq!(
        home.heard.audit(),
        [format!("refused http GET {}: that was not granted", other.address)]
    );
    assert!(other.received().is_empty());
}

#[tokio::test]
async fn a_redirect_does_not_reach_an_ungranted_host() {
    let (home, server, plugin) = granted_one().await;
    let other = Server::start().await;
    let mut config = get(server.url(&format!("reply=redirect&to={}", other.url(""))));
    assert_eq!(home.act(&plugin, config.clone()).await.unwrap()["status"], 307);
    config["follow"] = json!(true);
    fails(home.act(&plugin, config).await, Denied, &other.address.to_string());
    assert!(other.received().is_empty());
}

#[tokio::test]
async fn the_host_header_cannot_be_spoofed() {
    let (home, server, plugin) = granted_one().await;
    let config =
        json!({ "do": "fetch", "url": server.url(""), "headers": [["Host", "other.test"]] });
    home.act(&plugin, config).await.unwrap();
    let hosts = Vec::from_iter(server.received()[0].headers.get_all("host").iter().cloned());
    assert_eq!(hosts, [server.address.to_string()]);
}

#[tokio::test]
async fn tunnels_traces_and_user_names_are_refused() {
    let (home, server, plugin) = granted_one().await;
    for method in ["CONNECT", "trace"] {
        let config = json!({ "do": "fetch", "method": method, "url": server.url("") });
        fails(home.act(&plugin, config).await, Denied, "never sends that method");
    }
    assert!(home.act(&plugin, get(format!("http://me@{}/", server.address))).await.is_err());
    assert!(server.received().is_empty());
}

#[tokio::test]
async fn a_plan_can_look_but_change_nothing() {
    let (home, server, plugin) = granted_one().await;
    let send = |during: &str, method: &str, query: &str, headers: Json| {
        let url = server.url(query);
        home.act(&plugin, json!({ "do": "fetch", "during": during, "method": method, "url": url, "headers": headers }))
    };
    for during in ["validate", "diff", "migrate"] {
        fails(send(during, "GET", "", json!([])).await, Denied, during);
    }
    for during in ["read", "preflight"] {
        for method in ["POST", "PUT", "PATCH", "DELETE", "get"] {
            fails(send(during, method, "", json!([])).await, Denied, during);
        }
        fails(
            send(during, "GET", "", json!([["X-HTTP-Method-Override", "DELETE"]])).await,
            Denied,
            during,
        );
        fails(send(during, "GET", "_method=DELETE", json!([])).await, Denied, during);
    }
    assert!(server.received().is_empty());
    assert_eq!(send("read", "GET", "", json!([])).await.unwrap()["status"], 200);
    assert_eq!(send("preflight", "HEAD", "", json!([])).await.unwrap()["status"], 200);
}

#[tokio::test]
async fn a_network_failure_stays_the_plugins_and_gains_the_cause() {
    let home = Home::new();
    // Bound but not listening, so the port is this test's own and refuses connections.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let address = socket.local_addr().unwrap();
    let plugin = home.hostile(json!({ "hosts": [address] })).await;
    let result = home.act(&plugin, get(format!("http://{address}/?key=hidden"))).await;
    let detail = fails(result, Transient, "something went wrong").detail.unwrap();
    assert!(detail.contains("refused") && !detail.contains("hidden"), "{detail}");
}

/// Both servers are granted, and the first has the secret header.
async fn with_secret(
    source: impl FnOnce(&Home) -> SecretSource,
) -> (Home, [Server; 2], Arc<dyn Plugin>) {
    let (home, servers) = (Home::new(), [Server::start().await, Server::start().await]);
    let plugin = home.hostile(json!({ "hosts": [servers[0].address, servers[1].address] })).await;
    std::fs::write(home.path("token"), format!("{SECRET}\n")).unwrap();
    let (host, header) = (servers[0].address.to_string(), "Authorization".into());
    let secret = SecretHeader { host, header, prefix: "Bearer ".into(), source: source(&home) };
    home.open().grant("hostile", plugin.grant(), vec![secret]).await.unwrap();
    (home, servers, plugin)
}

fn token_file(home: &Home) -> SecretSource {
    SecretSource::File(home.path("token"))
}

#[tokio::test]
async fn a_secret_header_goes_to_its_host_alone() {
    let (home, [own, other], plugin) = with_secret(token_file).await;
    let url = own.url(&format!("reply=redirect&to={}", other.url("")));
    home.act(&plugin, json!({ "do": "fetch", "url": url, "follow": true })).await.unwrap();
    assert_eq!(own.received()[0].headers["authorization"], format!("Bearer {SECRET}"));
    assert!(!other.received()[0].headers.contains_key("authorization"));
    assert!(!std::fs::read_to_string(home.path("grants.toml")).unwrap().contains("sesame"));
}

#[tokio::test]
async fn a_secret_header_that_is_echoed_does_not_reach_the_plugin() {
    let (home, [own, _], plugin) = with_secret(token_file).await;
    let headers = json!([["Accept-Encoding", "gzip"], ["Range", "bytes=0-30"]]);
    let config = json!({ "do": "fetch", "url": own.url("reply=echo"), "headers": headers });
    let seen = home.act(&plugin, config).await.unwrap().to_string();
    assert!(seen.contains("Bearer (secret)") && !seen.contains("sesame"), "{seen}");
    assert_eq!(own.received()[0].headers["accept-encoding"], "identity");
    assert!(!own.received()[0].headers.contains_key("range"));
    fails(home.act(&plugin, get(own.url("reply=compressed"))).await, Fatal, "encoded reply");
}

#[tokio::test]
async fn a_secret_comes_from_the_environment_or_says_that_it_is_missing() {
    let (home, [own, _], plugin) = with_secret(|_| SecretSource::Env("PWD".into())).await;
    home.act(&plugin, get(own.url(""))).await.unwrap();
    assert_eq!(
        own.received()[0].headers["authorization"],
        format!("Bearer {}", std::env::var("PWD").unwrap())
    );

    let (home, [own, _], plugin) =
        with_secret(|_| SecretSource::Env("MORTISE_TEST_UNSET".into())).await;
    fails(home.act(&plugin, get(own.url(""))).await, Denied, "MORTISE_TEST_UNSET is missing");
    assert!(own.received().is_empty());
}
