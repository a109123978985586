//! Finding, replacing, installing and removing plugins.

use std::fs;

use mortise_model::FailureKind::{Invalid, NotFound};
use mortise_model::Limits;
use mortise_model::plugin::Plugins;
use mortise_sandbox::{Directory, Origin, componentize};
use serde_json::json;

use crate::home::{Home, built, fails, hostile_v2, patched};

async fn versions(directory: &Directory) -> Vec<String> {
    let (plugins, _) = directory.all().await;
    plugins.iter().map(|p| format!("{} {}", p.manifest().name, p.manifest().version)).collect()
}

#[tokio::test]
async fn a_file_is_named_by_its_manifest() {
    let home = Home::new();
    home.drop_in("anything.wasm", &built("greeter.wasm"));
    home.drop_in("notes.txt", b"not a plugin");
    let directory = home.open();
    assert!(directory.named("anything").await.is_none());
    home.greet(&directory.named("greeter").await.unwrap()).await;
    assert_eq!(directory.all().await.1, []);
}

#[tokio::test]
async fn adding_replacing_and_removing_need_no_restart() {
    let home = Home::new();
    let directory = home.open();
    assert!(versions(&directory).await.is_empty());
    home.drop_in("p.wasm", &built("hostile.wasm"));
    assert_eq!(versions(&directory).await, ["hostile 1.0.0"]);
    home.drop_in("p.wasm", &hostile_v2());
    assert_eq!(versions(&directory).await, ["hostile 2.0.0"]);
    fs::remove_file(home.path("plugins/p.wasm")).unwrap();
    assert!(directory.named("hostile").await.is_none());
    assert!(home.open().named("hostile").await.is_none());
}

#[tokio::test]
async fn a_plugin_that_was_handed_out_outlives_its_file() {
    let home = Home::new();
    home.drop_in("p.wasm", &built("greeter.wasm"));
    home.open().all().await;
    let never_called = home.open().named("greeter").await.unwrap();
    home.drop_in("p.wasm", &built("hostile.wasm"));
    home.greet(&never_called).await;
    assert_eq!(never_called.bytes().await.unwrap(), built("greeter.wasm"));
}

#[tokio::test]
async fn a_file_overrides_a_builtin_until_it_is_removed() {
    let home = Home { builtins: vec![("hostile", built("hostile.wasm"))], ..Home::new() };
    let directory = home.open();
    let installed = directory.install(hostile_v2()).await.unwrap();
    assert_eq!(installed.origin, Origin::File(home.path("plugins/hostile.wasm")));
    assert_eq!(versions(&directory).await, ["hostile 2.0.0"]);
    assert!(directory.named("hostile").await.unwrap().grant().is_inert());

    directory.remove("hostile").await.unwrap();
    assert_eq!(directory.info("hostile").await.unwrap().origin, Origin::Builtin);
    fails(directory.remove("hostile").await, Invalid, "built in");
    let failure = fails(directory.remove("hostil").await, NotFound, "no plugin `hostil`");
    assert_eq!(failure.hint.unwrap(), "did you mean `hostile`?");
}

#[tokio::test]
async fn each_unusable_file_gets_its_own_warning_and_harms_nothing() {
    let home = Home { limits: Limits { plugin_cpu_ms: 500, ..Limits::default() }, ..Home::new() };
    let hostile = built("hostile.wasm");
    let describing =
        |what: &str| patched(&hostile, "does: nothing    ", &format!("does: {what:11}"));
    let files = [
        ("a-empty", bytes::Bytes::new(), "it is empty"),
        ("b-text", "<html>".into(), "not WebAssembly"),
        ("c-half", hostile.slice(..hostile.len() / 2), "cut short"),
        ("d-module", built("greeter.module"), "core WebAssembly module"),
        ("e-bare", b"\0asm\x0d\0\x01\0"[..].into(), "no plugin"),
        (
            "f-future",
            patched(&hostile, "@1.0.0", "@2.0.0"),
            "contract 2.0.0, and this Mortise has 1.0.0",
        ),
        (
            "g-name",
            patched(&hostile, r#""name": "hostile""#, r#""name": "../evil""#),
            "the name `../evil`",
        ),
        ("h-loop", describing("loop"), "`plugin_cpu_ms`"),
        ("i-curious", describing("read-file"), "not allowed during `describe`"),
    ];
    for (name, content, _) in &files {
        home.drop_in(&format!("{name}.wasm"), content);
    }
    home.drop_in("good.wasm", &built("greeter.wasm"));
    fs::create_dir(home.path("plugins/z-folder.wasm")).unwrap();

    let (plugins, warnings) = home.open().all().await;
    home.greet(&plugins[0]).await;
    assert_eq!((plugins.len(), warnings.len()), (1, files.len() + 1), "{warnings:#?}");
    for ((name, _, words), warning) in files.iter().zip(&warnings) {
        assert!(warning.message.contains(name) && warning.message.contains(words), "{warning:?}");
        assert!(!warning.is_error() && warning.help.is_some() && warning.file.is_some());
    }
    assert_eq!(home.open().all().await.1, warnings);
}

#[tokio::test]
async fn a_half_copied_file_works_once_it_is_whole() {
    let (home, greeter) = (Home::new(), built("greeter.wasm"));
    let directory = home.open();
    home.drop_in("p.wasm", &greeter[..1000]);
    assert!(directory.named("greeter").await.is_none());
    home.drop_in("p.wasm", &greeter);
    home.greet(&directory.named("greeter").await.unwrap()).await;
}

#[tokio::test]
async fn of_two_files_with_one_name_the_newer_is_used_and_install_leaves_one() {
    let home = Home::new();
    home.drop_in("a.wasm", &built("hostile.wasm"));
    home.drop_in("b.wasm", &hostile_v2());
    let directory = home.open();
    assert_eq!(versions(&directory).await, ["hostile 2.0.0"]);
    let message = directory.all().await.1.remove(0).message;
    assert!(message.starts_with("`b.wasm` and `a.wasm` are both plugin `hostile`"), "{message}");

    directory.install(built("hostile.wasm")).await.unwrap();
    assert_eq!(versions(&directory).await, ["hostile 1.0.0"]);
    assert_eq!(fs::read_dir(home.path("plugins")).unwrap().count(), 1);
}

#[tokio::test]
async fn install_never_overwrites_another_plugin_or_keeps_a_bad_one() {
    let home = Home::new();
    home.drop_in("greeter.wasm", &built("hostile.wasm"));
    let directory = home.open();
    directory.install(built("greeter.wasm")).await.unwrap();
    fails(directory.install("junk".into()).await, Invalid, "not WebAssembly");
    assert_eq!(versions(&directory).await, ["greeter 1.0.0", "hostile 1.0.0"]);
    assert_eq!(directory.all().await.1, []);
}

#[tokio::test]
async fn inspecting_installs_nothing() {
    let home = Home::new();
    let directory = home.open();
    assert!(directory.inspect(built("hostile.wasm")).await.unwrap().capabilities.exec);
    assert!(versions(&directory).await.is_empty());
}

#[tokio::test]
async fn a_core_module_can_be_made_into_a_plugin() {
    let home = Home::new();
    let component = componentize(&built("hostile.module")).unwrap();
    let plugin = home.open().load(component.into()).await.unwrap();
    assert_eq!(home.act(&plugin, json!({ "do": "count-calls" })).await, Ok(json!(1)));
    fails(componentize(&built("hostile.module")[..500]), Invalid, "cannot make a component");
}
