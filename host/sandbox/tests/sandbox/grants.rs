//! Who has which capabilities, and for how long.

use std::fs;

use futures::future::join_all;
use mortise_model::FailureKind::{Denied, Invalid, NotFound};
use mortise_model::manifest::Capabilities;
use mortise_model::plugin::Plugins;
use mortise_model::{Digest, Json};
use mortise_sandbox::{SecretHeader, SecretSource, beyond, plain_words};
use serde_json::json;

use crate::home::{Home, built, fails, hostile_v2};
use crate::mock::Server;

fn capabilities(json: Json) -> Capabilities {
    serde_json::from_value(json).unwrap()
}

#[tokio::test]
async fn a_dropped_file_has_nothing_until_granted_and_nothing_once_revoked() {
    let (home, server) = (Home::new(), Server::start().await);
    home.drop_in("p.wasm", &built("hostile.wasm"));
    let plugin = home.open().named("hostile").await.unwrap();
    let fetch = || home.act(&plugin, json!({ "do": "fetch", "url": server.url("") }));
    fails(fetch().await, Denied, "not granted");
    home.open().grant("hostile", plugin.manifest().capabilities.clone(), vec![]).await.unwrap();
    fetch().await.unwrap();
    home.open().revoke("hostile").await.unwrap();
    fails(fetch().await, Denied, "not granted");
}

#[tokio::test]
async fn other_bytes_under_a_granted_name_inherit_nothing() {
    let home = Home::new();
    home.hostile(json!({ "exec": true })).await;
    home.drop_in("hostile.wasm", &hostile_v2());
    let directory = home.open();
    assert_eq!(directory.named("hostile").await.unwrap().grant(), Capabilities::default());

    let pinned = directory.load(built("hostile.wasm")).await.unwrap();
    assert!(pinned.grant().exec);
    directory.remove("hostile").await.unwrap();
    directory.revoke("hostile").await.unwrap();
    assert!(!pinned.grant().exec);
}

#[tokio::test]
async fn a_builtin_has_what_it_asks_for_after_an_upgrade_too() {
    let mut home = Home { builtins: vec![("hostile", built("hostile.wasm"))], ..Home::new() };
    let old = home.open().named("hostile").await.unwrap();
    assert_eq!(old.grant(), old.manifest().capabilities);

    home.builtins = vec![("hostile", hostile_v2())];
    let pinned = home.open().load(built("hostile.wasm")).await.unwrap();
    assert_eq!(pinned.grant(), old.manifest().capabilities);
}

#[tokio::test]
async fn a_revoked_builtin_stays_revoked() {
    let home = Home { builtins: vec![("hostile", built("hostile.wasm"))], ..Home::new() };
    home.open().revoke("hostile").await.unwrap();
    assert_eq!(home.open().named("hostile").await.unwrap().grant(), Capabilities::default());
}

#[tokio::test]
async fn a_component_can_be_granted_by_digest_before_it_is_installed() {
    let home = Home::new();
    let (directory, digest) = (home.open(), Digest::of(&built("hostile.wasm")));
    let asked = directory.inspect(built("hostile.wasm")).await.unwrap().capabilities;
    directory.grant(digest.as_str(), asked, vec![]).await.unwrap();
    let installed = directory.install(built("hostile.wasm")).await.unwrap();
    assert_eq!(installed.ungranted(), Capabilities::default());
    fails(directory.revoke(Digest::of(b"other").as_str()).await, NotFound, "no plugin has");
    fails(directory.revoke("sha256:../x").await, Invalid, "not a digest");
}

#[tokio::test]
async fn grants_made_at_once_are_all_kept() {
    let home = Home::new();
    let components = [built("hostile.wasm"), hostile_v2(), built("greeter.wasm")];
    let directory = home.open();
    let plugins = join_all(components.map(|component| directory.load(component))).await;
    let plugins: Vec<_> = plugins.into_iter().map(Result::unwrap).collect();
    join_all(plugins.iter().map(async |plugin| {
        let signals = capabilities(json!({ "signals": true }));
        home.open().grant(plugin.digest().as_str(), signals, vec![]).await.unwrap();
    }))
    .await;
    assert!(plugins.iter().all(|plugin| plugin.grant().signals));
}

#[tokio::test]
async fn a_damaged_grants_file_grants_nothing_and_is_not_overwritten() {
    let home = Home::new();
    let plugin = home.hostile(json!({ "exec": true })).await;
    let damaged = fs::read_to_string(home.path("grants.toml")).unwrap() + "[oops\n";
    fs::write(home.path("grants.toml"), &damaged).unwrap();
    assert!(!plugin.grant().exec);
    let warning = home.open().all().await.1.remove(0);
    assert!(warning.message.contains(&format!("line {}", damaged.lines().count())), "{warning:?}");
    fails(home.open().revoke("hostile").await, Invalid, "grants.toml");
    assert_eq!(fs::read_to_string(home.path("grants.toml")).unwrap(), damaged);
}

#[tokio::test]
async fn a_grant_that_makes_no_sense_is_refused() {
    let home = Home::new();
    home.hostile(json!({})).await;
    let directory = home.open();
    let grant = |granted: &str, host: &str| {
        let source = SecretSource::Env("TOKEN".into());
        let secret = SecretHeader {
            host: host.into(),
            header: "X-Key".into(),
            prefix: String::new(),
            source,
        };
        directory.grant("hostile", capabilities(json!({ "hosts": [granted] })), vec![secret])
    };
    fails(grant("https://a.example", "a.example").await, Invalid, "is not a host");
    fails(grant("a.example", "b.example").await, Invalid, "not a granted host");
    fails(grant("*.a.example", "*.a.example").await, Invalid, "names many");
    grant("*.a.example", "api.a.example").await.unwrap();
}

#[tokio::test]
async fn an_update_is_measured_against_the_old_grant() {
    let home = Home::new();
    let ec2 = json!({ "cloud": "aws", "service": "ec2", "read": ["Describe*"] });
    home.hostile(json!({ "hosts": ["127.0.0.1:*"], "clouds": [ec2], "exec": true })).await;
    let directory = home.open();
    let more = directory.asks_beyond_grant(&directory.inspect(hostile_v2()).await.unwrap()).await;
    assert_eq!(
        plain_words(&more),
        [
            "use your aws credentials for ec2, to make changes: RunInstances",
            "issue callback URLs and read what is sent to them",
        ]
    );
}

#[test]
fn moving_an_action_from_write_to_read_asks_for_more() {
    let access = |kind: &str| {
        capabilities(
            json!({ "clouds": [{ "cloud": "aws", "service": "ec2", kind: ["RunInstances"] }] }),
        )
    };
    assert_eq!(beyond(&access("read"), &access("write")), access("read"));
    assert_eq!(beyond(&access("write"), &access("read")), Capabilities::default());
}
