//! Ordinary calls, and answers that break the contract.

use futures::future::join_all;
use mortise_model::FailureKind::Fatal;
use mortise_model::manifest::Step;
use mortise_model::plugin::{Effect, Outcome, Plugins, Request};
use serde_json::json;

use crate::home::{Home, built, fails, request};

#[tokio::test]
async fn a_plugin_made_with_the_sdk_answers_each_call() {
    let home = Home::new();
    let plugin = home.open().load(built("greeter.wasm")).await.unwrap();
    home.greet(&plugin).await;
    let request =
        Request { previous: json!({ "name": "a" }), ..request("greeting", json!({ "name": "b" })) };
    assert!(plugin.validate(&request, &home.reach).await.unwrap().is_empty());
    let diff = plugin.diff(&request, &home.reach).await.unwrap();
    assert_eq!((&*diff.changes[0].property, diff.changes[0].effect), ("name", Effect::Update));
    assert_eq!(plugin.bytes().await.unwrap(), built("greeter.wasm"));
}

#[tokio::test]
async fn optional_exports_are_called_if_present_and_skipped_if_not() {
    let home = Home::new();
    let config = json!({ "do": "count-calls", "during": "preflight" });
    let request = Request { state: json!("old"), ..request("mischief", config) };

    let with = home.hostile(json!({})).await;
    assert_eq!(with.preflight(&request, &home.reach).await.unwrap().len(), 1);
    assert_eq!(with.migrate(&request, "0.9.0", &home.reach).await.unwrap()["from"], "0.9.0");

    let renamed =
        crate::home::patched(&built("hostile.wasm"), "plugin/preflight@", "plugin/preflighx@");
    let renamed = crate::home::patched(&renamed, "plugin/migration@", "plugin/migratiox@");
    let without = home.open().load(renamed).await.unwrap();
    assert!(without.preflight(&request, &home.reach).await.unwrap().is_empty());
    assert_eq!(without.migrate(&request, "0.9.0", &home.reach).await.unwrap(), "old");
}

#[tokio::test]
async fn a_malformed_answer_names_the_plugin_and_keeps_the_state() {
    let home = Home::new();
    let plugin = home.hostile(json!({})).await;
    let request = request("mischief", json!({ "do": "bad-json" }));
    let Outcome::Failed { state, failure } = plugin.step(Step::Create, &request, &home.reach).await
    else {
        panic!("it passed");
    };
    assert_eq!(state, Some(json!("made")));
    fails::<()>(Err(failure), Fatal, "plugin `hostile` gave a malformed answer to `create`");
}

#[tokio::test]
async fn a_log_line_cannot_steer_the_terminal() {
    let home = Home::new();
    let plugin = home.hostile(json!({})).await;
    home.act(&plugin, json!({ "do": "log", "text": "a\u{1b}[2Jb" })).await.unwrap();
    assert_eq!(*home.heard.lines.lock().unwrap(), ["a\u{fffd}[2Jb"]);
}

#[tokio::test]
async fn more_calls_than_the_pool_holds_all_finish() {
    let home = Home::new();
    let plugin = home.hostile(json!({})).await;
    let calls = (0..700).map(|_| home.act(&plugin, json!({ "do": "sleep", "size": 300 })));
    assert!(join_all(calls).await.into_iter().all(|seen| seen.unwrap() == "rested"));
}

#[test]
fn the_pool_gives_way_to_a_cap_on_address_space() {
    let tests = [
        "calls::more_calls_than_the_pool_holds_all_finish",
        "limits::eating_memory_fails_the_step",
    ];
    let run = std::process::Command::new("sh")
        .args(["-c", r#"ulimit -v 1048576 && exec "$0" --exact --test-threads=1 "$@""#])
        .arg(std::env::current_exe().unwrap())
        .args(tests)
        .env(crate::home::KEEP_CACHE, "1")
        // Compiling threads, and glibc's arena for each, would fill the cap on a large machine.
        .env("RAYON_NUM_THREADS", "2")
        .output()
        .unwrap();
    assert!(String::from_utf8_lossy(&run.stdout).contains("2 passed"), "{run:?}");
}
