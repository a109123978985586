//! A plugin that goes too far fails its own call, and nothing else.

use std::pin::pin;

use mortise_model::FailureKind::{Fatal, Transient};
use mortise_model::plugin::Plugins;
use mortise_model::{Failure, Json, Limits};
use serde_json::json;

use crate::home::{Home, built, eventually, fails};
use crate::mock::Server;

/// Also shows that the plugin works again afterwards.
async fn stopped(limits: Limits, config: Json, words: &str) -> Failure {
    let home = Home { limits, ..Home::new() };
    let plugin = home.hostile(json!({ "hosts": ["127.0.0.1:*"] })).await;
    let failure = fails(home.act(&plugin, config).await, Fatal, words);
    assert!(failure.message.starts_with("plugin `hostile` "), "{failure:?}");
    assert_eq!(home.act(&plugin, json!({ "do": "count-calls" })).await, Ok(json!(1)));
    failure
}

fn small_output() -> Limits {
    Limits { plugin_output_bytes: 64 << 10, ..Limits::default() }
}

#[tokio::test]
async fn a_loop_fails_the_step() {
    let limits = Limits { plugin_cpu_ms: 200, ..Limits::default() };
    stopped(limits, json!({ "do": "loop" }), "computed for more than 200 ms (`plugin_cpu_ms`)")
        .await;
}

#[tokio::test]
async fn waiting_is_not_counted_as_computing() {
    let home = Home { limits: Limits { plugin_cpu_ms: 200, ..Limits::default() }, ..Home::new() };
    let plugin = home.hostile(json!({})).await;
    assert_eq!(home.act(&plugin, json!({ "do": "sleep", "size": 500 })).await, Ok(json!("rested")));
}

#[tokio::test]
async fn a_loop_leaves_its_one_thread_to_others_and_stops_when_dropped() {
    let home = Home::new();
    let hostile = home.hostile(json!({})).await;
    let greeter = home.open().load(built("greeter.wasm")).await.unwrap();
    home.act(&hostile, json!({ "do": "nothing" })).await.unwrap();
    let mut looping = pin!(home.act(&hostile, json!({ "do": "loop" })));
    assert!(futures::poll!(&mut looping).is_pending());
    tokio::select! {
        biased;
        ended = looping => panic!("the loop ended first: {ended:?}"),
        () = home.greet(&greeter) => {}
    }
}

#[tokio::test]
async fn sleeping_ends_at_the_wall_clock() {
    let limits = Limits { plugin_wall_ms: 1000, ..Limits::default() };
    stopped(limits, json!({ "do": "sleep" }), "took more than 1000 ms (`plugin_wall_ms`)").await;
}

#[tokio::test]
async fn eating_memory_fails_the_step() {
    let words = "more than 256 MiB of memory (`plugin_memory_bytes`)";
    stopped(Limits::default(), json!({ "do": "eat-memory" }), words).await;
}

#[tokio::test]
async fn a_trap_an_exit_and_endless_recursion_each_fail_the_step() {
    for mischief in ["trap", "exit", "recurse"] {
        stopped(Limits::default(), json!({ "do": mischief }), "crashed in `create`").await;
    }
}

#[tokio::test]
async fn a_panic_shows_its_message() {
    let config = json!({ "do": "panic", "text": "the shelf is empty" });
    let failure = stopped(Limits::default(), config, "crashed in `create`").await;
    assert!(failure.detail.unwrap().contains("the shelf is empty"));
}

#[tokio::test]
async fn too_much_output_of_any_kind_fails_the_step() {
    for (mischief, verb) in
        [("huge-answer", "returned"), ("flood-log", "logged"), ("flood-stdout", "logged")]
    {
        let words = format!("{verb} more than 64 KiB (`plugin_output_bytes`)");
        stopped(small_output(), json!({ "do": mischief, "size": 70_000 }), &words).await;
    }
}

#[tokio::test]
async fn lines_handles_and_uses_are_counted() {
    let limits = || Limits { bundle_files: 1, ..Limits::default() };
    stopped(limits(), json!({ "do": "flood-log" }), "more than 10000 lines").await;
    stopped(limits(), json!({ "do": "hoard-handles" }), "more than 512 handles").await;
    stopped(limits(), json!({ "do": "flood-files" }), "more than 10001 times").await;
}

#[tokio::test]
async fn an_endless_reply_and_a_huge_request_fail_the_step() {
    let server = Server::start().await;
    let words = "request or reply of more than 64 KiB";
    let huge = json!({ "do": "fetch", "method": "POST", "url": server.url(""), "body": "x".repeat(70_000) });
    stopped(small_output(), huge, words).await;
    assert!(server.received().is_empty());
    stopped(small_output(), json!({ "do": "fetch", "url": server.url("reply=endless") }), words)
        .await;
}

#[tokio::test]
async fn headers_without_a_body_end_at_the_wall_clock_and_may_be_retried() {
    let home = Home { limits: Limits { plugin_wall_ms: 2000, ..Limits::default() }, ..Home::new() };
    let server = Server::start().await;
    let plugin = home.hostile(json!({ "hosts": [server.address] })).await;
    let result =
        home.act(&plugin, json!({ "do": "fetch", "url": server.url("reply=stall") })).await;
    let failure = fails(result, Transient, "`plugin_wall_ms`");
    assert!(failure.message.ends_with(&format!("waited for {}", server.address)), "{failure:?}");
}

#[tokio::test]
async fn dropping_a_call_cuts_off_its_request_and_records_it() {
    let home = Home::new();
    let server = Server::start().await;
    let plugin = home.hostile(json!({ "hosts": [server.address] })).await;
    tokio::select! {
        ended = home.act(&plugin, json!({ "do": "fetch", "url": server.url("reply=stall") })) => panic!("{ended:?}"),
        () = eventually(|| !server.received().is_empty()) => {}
    }
    eventually(|| !home.heard.audit().is_empty()).await;
    assert_eq!(home.heard.audit(), [format!("allowed http GET {}: cut off", server.address)]);
}
