//! A new case is a file or a folder under `blueprints/`, and its snapshot.

use std::path::Path;
use std::sync::Arc;

use mortise_formats::{Folder, Formats, Lock, LockedPlugin, find_entry, read_inputs};
use mortise_model::blueprint::{Blueprint, Kind, Reader};
use mortise_model::files::Bundle;
use mortise_model::{Diagnostic, Digest, Limits};
use proptest::prelude::*;
use serde_json::json;

use crate::{outline, seeded};

const EVERY_KEY: &str = include_str!("blueprints/good/every-key.yaml");

fn read(files: &Bundle, limits: Limits) -> (Blueprint, Vec<Diagnostic>) {
    Formats::new(limits).read("0.yaml", files, None)
}

fn read_one(text: &str) -> (Blueprint, Vec<Diagnostic>) {
    read(&Bundle::from_iter([("0.yaml", text.to_owned())]), Limits::default())
}

fn read_case(path: &Path) -> (Blueprint, String) {
    let root = if path.is_dir() { path } else { path.parent().unwrap() };
    let folder = Folder::open(root, &Limits::default()).unwrap();
    let entry = match path.is_dir() {
        true => find_entry(&folder).unwrap(),
        false => path.file_name().unwrap().to_str().unwrap().to_owned(),
    };
    let (blueprint, found) = Formats::new(Limits::default()).read(&entry, &folder, None);
    (blueprint, outline::diagnostics(&found, &folder))
}

#[test]
fn sound_blueprints_are_read_in_full() {
    insta::glob!("blueprints/good/*", |path| {
        let (blueprint, diagnostics) = read_case(path);
        assert_eq!(diagnostics, "");
        insta::assert_snapshot!("good", outline::blueprint(&blueprint).join("\n"));
    });
}

#[test]
fn every_mistake_has_a_place_and_a_fix() {
    insta::glob!("blueprints/bad/*", |path| insta::assert_snapshot!("bad", read_case(path).1));
}

/// Files `0.yaml` to `DEPTH.yaml`, each of which uses the next twice.
fn ladder(depth: usize) -> Bundle {
    let rung = |at: usize| {
        let uses = format!("{{blueprint: {}.yaml}}", at + 1);
        let resources =
            if at < depth { format!("{{a: {uses}, b: {uses}}}") } else { String::new() };
        (format!("{at}.yaml"), format!("mortise: 1\nresources: {resources}"))
    };
    (0..=depth).map(rung).collect()
}

#[test]
fn a_module_that_is_used_twice_is_read_once() {
    let (blueprint, found) = read(&ladder(128), Limits::default());
    assert_eq!(found, []);
    let kinds = (&blueprint.resources["a"].kind, &blueprint.resources["b"].kind);
    assert!(matches!(kinds, (Kind::Module(a), Kind::Module(b)) if Arc::ptr_eq(a, b)));
}

#[test]
fn modules_too_deep_are_refused_even_when_read_from_the_bottom_up() {
    let limits = Limits { nesting: 4, ..Limits::default() };
    let mut files = ladder(5);
    assert_eq!(read(&files, limits.clone()).1[0].code, "limit-exceeded");
    let top = "mortise: 1\nresources: {a: {blueprint: 3.yaml}, b: {blueprint: 1.yaml}}";
    files.0.insert("0.yaml".into(), top.into());
    assert_eq!(read(&files, limits).1[0].code, "limit-exceeded");
}

#[test]
fn too_many_resources_are_refused() {
    let found = read(&ladder(1), Limits { resources: 1, ..Limits::default() }).1;
    assert_eq!(found[0].message, "there are more than 1 resources");
}

#[test]
fn a_resource_with_mistakes_is_still_there_to_refer_to() {
    let (blueprint, found) = read_one("mortise: 1\nresources: {a: 3, b: {tpye: value}}");
    assert_eq!(found.len(), 2);
    assert!(["a", "b"].iter().all(|name| matches!(blueprint.resources[*name].kind, Kind::Broken)));
}

#[test]
fn inputs_files_keep_spellings_and_places() {
    let content = b"account: 012345670123\nzones: [a, 2]\nraw: ${{ x }}";
    let given = read_inputs("in.yaml", content, &Limits::default()).unwrap();
    let values: Vec<_> = given.values().map(|it| it.value.clone()).collect();
    assert_eq!(values, [json!("012345670123"), json!(["a", 2]), json!("${{ x }}")]);
    assert_eq!(given["zones"].span.as_ref().unwrap().line, 2);
}

#[test]
fn a_mistake_in_an_inputs_file_does_not_show_the_value() {
    for content in ["key: !hunter2", "key: *hunter2", "key: \"hunter2", "key=hunter2"] {
        let found = read_inputs("in.yaml", content.as_bytes(), &Limits::default()).err().unwrap();
        assert!(!format!("{found:?}").contains("hunter2"), "{found:?}");
    }
}

#[test]
fn a_lock_reads_back_as_it_was_written() {
    let plugin = |source: Option<&str>| LockedPlugin {
        version: "1.10.0-rc.1".parse().unwrap(),
        digest: Digest::of(b"component"),
        source: source.map(Into::into),
    };
    let plugins = [("null".into(), plugin(None)), ("dns".into(), plugin(Some("a: #\"b\"")))];
    for lock in [Lock::default(), Lock { plugins: plugins.into() }] {
        assert_eq!(Lock::parse(lock.to_yaml().as_bytes(), &Limits::default()), Ok(lock));
    }
}

#[test]
fn the_manuals_blueprints_have_no_mistakes() {
    let blocks = include_str!("../../../../docs/blueprint.md").split("```yaml\n").skip(1);
    let blocks = blocks.map(|block| block.split("```").next().unwrap());
    let examples: Vec<_> = blocks.filter(|block| !block.starts_with("version:")).collect();
    assert!(examples.len() > 5);
    for example in examples {
        let version = if example.starts_with("mortise:") { "" } else { "mortise: 1\n" };
        let files = [("0.yaml", [version, example].concat()), ("tier", "mortise: 1".into())];
        assert_eq!(read(&Bundle::from_iter(files), Limits::default()).1, [], "{example}");
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_damaged_blueprint_gives_only_errors_with_a_place_and_a_fix(
        edits in prop::collection::vec(
            (0..EVERY_KEY.len() - 400, 0..8_usize, r##"([-:&*!|>'"#\[\]{}?,\\ \t\né0]|\$\{\{|<<){0,3}"##),
            1..4,
        ),
    ) {
        let mut text: Vec<char> = EVERY_KEY.chars().collect();
        for (at, removed, added) in edits {
            text.splice(at..at + removed, added.chars());
        }
        for found in read_one(&text.into_iter().collect::<String>()).1 {
            prop_assert!(found.line > Some(0) && found.help.is_some(), "{:?}", found);
        }
    }
}
