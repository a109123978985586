//! Files, the environment, sockets, other calls, machines and signals.

use std::sync::Arc;

use mortise_model::FailureKind::{Denied, Transient};
use serde_json::json;

use crate::home::{Home, fails};
use crate::mock::{FakeMachine, FakeSignals};

#[tokio::test]
async fn a_plugin_reads_its_blueprint_and_no_other_file() {
    let home = Home::new();
    let plugin = home.hostile(json!({})).await;
    let read = |path: &str| {
        home.act(&plugin, json!({ "do": "read-file", "during": "validate", "text": path }))
    };
    assert_eq!(read("web/install.sh").await, Ok(json!("echo hello")));
    fails(read("web/../../grants.toml").await, Transient, "leads out");
    fails(read(home.path("grants.toml").to_str().unwrap()).await, Transient, "is absolute");
    let audit = home.heard.audit();
    assert_eq!(audit[0], "allowed files read web/install.sh: 10 bytes");
    assert!(audit[1].starts_with("refused files read web/../../grants.toml"), "{audit:?}");
}

#[tokio::test]
async fn a_plugin_sees_no_environment_arguments_folders_or_input() {
    let home = Home::new();
    let plugin = home.hostile(json!({})).await;
    let mut seen = home.act(&plugin, json!({ "do": "look-around" })).await.unwrap();
    let target = seen.as_object_mut().unwrap().remove("request").unwrap()["target"].take();
    assert_eq!(
        seen,
        json!({ "environment": [], "arguments": [], "folder": null, "folders": [], "input": [] })
    );
    assert_eq!(
        Vec::from_iter(target.as_object().unwrap().keys()),
        ["name", "provider", "settings"]
    );
}

#[tokio::test]
async fn a_plugin_opens_no_socket_even_to_a_granted_host() {
    let home = Home::new();
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    let plugin = home.hostile(json!({ "hosts": [address] })).await;
    let seen = home.act(&plugin, json!({ "do": "open-socket", "port": address.port() })).await;
    assert_eq!(seen, Ok(json!({ "tcp": false, "udp": false, "lookup": false })));
    listener.set_nonblocking(true).unwrap();
    assert!(listener.accept().is_err());
}

#[tokio::test]
async fn nothing_of_one_call_is_left_for_the_next() {
    let home = Home::new();
    let plugin = home.hostile(json!({})).await;
    for _ in 0..3 {
        assert_eq!(home.act(&plugin, json!({ "do": "count-calls" })).await, Ok(json!(1)));
    }
}

fn with_machine() -> (Home, Arc<FakeMachine>) {
    let (mut home, machine) = (Home::new(), Arc::new(FakeMachine::default()));
    home.reach.workplace = Some(machine.clone());
    (home, machine)
}

#[tokio::test]
async fn a_command_runs_only_on_the_machine_that_on_names() {
    let (mut home, machine) = with_machine();
    let plugin = home.hostile(json!({ "exec": true })).await;
    assert_eq!(home.act(&plugin, json!({ "do": "run", "text": "true" })).await, Ok(json!(3)));
    home.act(&plugin, json!({ "do": "spawn" })).await.unwrap();
    assert_eq!(
        home.heard.audit(),
        ["allowed exec run db_host: exit 3", "allowed exec spawn db_host: running"]
    );

    home.reach.workplace = None;
    fails(home.act(&plugin, json!({ "do": "run" })).await, Transient, "no machine");
    assert_eq!(*machine.0.lock().unwrap(), [["sh", "-c", "true"], ["sh", "-c", ""]]);
}

#[tokio::test]
async fn a_command_needs_a_grant() {
    let (home, machine) = with_machine();
    let plugin = home.hostile(json!({})).await;
    for mischief in ["run", "spawn"] {
        fails(home.act(&plugin, json!({ "do": mischief })).await, Denied, "may not run commands");
    }
    assert!(machine.0.lock().unwrap().is_empty());
}

#[tokio::test]
async fn a_command_during_a_plan_needs_a_grant_of_its_own() {
    let (home, machine) = with_machine();
    let run = |during: &str| json!({ "do": "run", "during": during });
    let plugin = home.hostile(json!({ "exec": true })).await;
    for during in ["read", "preflight"] {
        fails(home.act(&plugin, run(during)).await, Denied, "not allowed during");
    }
    let plugin = home.hostile(json!({ "exec": true, "exec_while_planning": true })).await;
    for during in ["validate", "diff", "migrate"] {
        fails(home.act(&plugin, run(during)).await, Denied, "not allowed during");
    }
    assert!(machine.0.lock().unwrap().is_empty());
    assert_eq!(home.act(&plugin, run("read")).await, Ok(json!(3)));
}

#[tokio::test]
async fn signals_need_a_grant_and_only_a_step_issues_them() {
    let mut home = Home::new();
    home.reach.signals = Some(Arc::new(FakeSignals));
    let plugin = home.hostile(json!({})).await;
    fails(home.act(&plugin, json!({ "do": "issue" })).await, Denied, "not granted");

    let plugin = home.hostile(json!({ "signals": true })).await;
    assert_eq!(home.act(&plugin, json!({ "do": "issue" })).await, Ok(json!("callback for 60 s")));
    fails(
        home.act(&plugin, json!({ "do": "issue", "during": "read" })).await,
        Denied,
        "during `read`",
    );
    let received =
        home.act(&plugin, json!({ "do": "received", "during": "read", "text": "u" })).await;
    assert_eq!(received, Ok(json!(["\"u\""])));
}
