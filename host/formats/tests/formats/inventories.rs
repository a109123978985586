//! A new case is a file or a folder under `inventories/`, and its snapshot. The end-to-end tests
//! hold each case in `good/` to what `ansible-inventory` makes of it.

use std::fs;
use std::path::{Path, PathBuf};

use mortise_formats::inventory::{listing, mask_secrets, read};
use mortise_model::inventory::Inventory;
use mortise_model::{Diagnostic, Json, Limits};
use proptest::prelude::*;
use serde_json::json;

use crate::seeded;

/// Writes the files, and reads the sources among them.
fn read_files(
    files: &[(&str, &[u8])],
    sources: &[&str],
    limits: &Limits,
) -> (Inventory, Vec<Diagnostic>) {
    let folder = tempfile::tempdir().unwrap();
    for (name, content) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }
    read(&Vec::from_iter(sources.iter().map(|name| folder.path().join(name))), limits)
}

fn read_one(content: impl AsRef<[u8]>, limits: &Limits) -> (Inventory, Vec<Diagnostic>) {
    read_files(&[("hosts", content.as_ref())], &["hosts"], limits)
}

fn variables(inventory: &Inventory, host: &str) -> Json {
    inventory.hosts[host].vars.clone().into()
}

fn outline(case: &Path, with_hosts: bool) -> (String, Vec<Diagnostic>) {
    let (inventory, found) = read(&[case.to_owned()], &Limits::default());
    let mut lines = Vec::new();
    for it in &found {
        let place = it.file.as_ref().map_or_else(String::new, |file| {
            format!("{file}:{}:{} ", it.line.unwrap(), it.column.unwrap())
        });
        lines.push(format!("{place}{:?} {}: {}", it.severity, it.code, it.message));
        lines.push(format!("    {}", it.help.as_ref().unwrap()));
    }
    for (name, group) in inventory.groups.iter().filter(|_| with_hosts) {
        lines.push(format!("group {name}: {:?} children {:?}", group.hosts, group.children));
    }
    for (name, host) in inventory.hosts.iter().filter(|_| with_hosts) {
        let place = host.place.as_ref().unwrap();
        lines.push(format!("host {name} at {}:{}:{}", place.file, place.line, place.column));
        lines.extend(host.vars.iter().map(|(name, value)| format!("    {name} = {value}")));
    }
    (lines.join("\n").replace(&format!("{}/", case.parent().unwrap().display()), ""), found)
}

#[test]
fn sound_inventories_are_read_in_full() {
    insta::glob!("inventories/good/*", |case| {
        let (outline, found) = outline(case, true);
        assert!(!found.iter().any(Diagnostic::is_error), "{outline}");
        insta::assert_snapshot!("good", outline);
    });
}

#[test]
fn every_mistake_has_a_place_and_a_fix_and_shows_no_password() {
    insta::glob!("inventories/bad/*", |case| {
        let (outline, found) = outline(case, false);
        assert!(found.iter().any(Diagnostic::is_error));
        assert!(!format!("{found:?}").contains("hunter2"), "{outline}");
        insta::assert_snapshot!("bad", outline);
    });
}

#[test]
fn a_file_reads_the_same_however_its_editor_saved_it() {
    for text in ["[web]\nweb1 city=Köln\n", "web:\n  hosts:\n    web1: { city: Köln }\n"] {
        let utf16 = "\u{feff}".encode_utf16().chain(text.encode_utf16()).flat_map(u16::to_le_bytes);
        let saved =
            [format!("\u{feff}{text}"), text.replace('\n', "\r\n"), text.replace('\n', "\r")];
        for content in saved.map(String::into_bytes).into_iter().chain([utf16.collect()]) {
            let (inventory, found) = read_one(content, &Limits::default());
            assert_eq!(found, []);
            assert_eq!(inventory.groups["web"].hosts, ["web1"]);
            assert_eq!(variables(&inventory, "web1"), json!({ "city": "Köln" }));
        }
    }
}

#[test]
fn an_extension_may_be_in_capitals() {
    let files: [(&str, &[u8]); 1] = [("HOSTS.YML", b"web: { hosts: web1 }")];
    let (inventory, _) = read_files(&files, &["HOSTS.YML"], &Limits::default());
    assert_eq!(inventory.groups["web"].hosts, ["web1"]);
}

#[test]
fn a_list_of_hosts_takes_ports_and_no_ranges() {
    let list = |text: &str| read(&[PathBuf::from(text)], &Limits::default());
    let (inventory, found) = list("web1, web2:2222,[::1]:22,");
    assert_eq!(found, []);
    assert_eq!(listing(&inventory)["ungrouped"], json!({ "hosts": ["web1", "web2", "::1"] }));
    assert_eq!(variables(&inventory, "web2"), json!({ "ansible_port": 2222 }));
    assert_eq!(list("web[1:2],").1[0].code, "bad-range");
    assert!(list("web1").1[0].help.as_ref().unwrap().contains("ends in a comma"));
}

#[test]
fn what_json_cannot_hold_stays_text() {
    let (inventory, _) = read_one("a big=18446744073709551616 set={1} i=1j", &Limits::default());
    let expected = json!({ "big": "18446744073709551616", "set": "{1}", "i": "1j" });
    assert_eq!(variables(&inventory, "a"), expected);
    let (inventory, _) = read_one("all: { hosts: { a: { most: .inf } } }", &Limits::default());
    assert_eq!(variables(&inventory, "a"), json!({ "most": ".inf" }));
}

#[test]
fn a_name_cannot_lead_out_of_the_folder_of_variables() {
    let files: [(&str, &[u8]); 3] =
        [("hosts", b"../outside\n..\n"), ("host_vars/other", b""), ("outside", b"read: yes")];
    let (inventory, found) = read_files(&files, &["hosts"], &Limits::default());
    assert_eq!(found, []);
    assert_eq!(listing(&inventory)["_meta"], json!({ "hostvars": {} }));
}

#[test]
fn a_folder_that_links_to_itself_is_reported_and_the_rest_is_read() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("hosts"), "web1").unwrap();
    std::os::unix::fs::symlink(".", folder.path().join("again")).unwrap();
    let (inventory, found) = read(&[folder.path().to_owned()], &Limits::default());
    assert_eq!((found.len(), &*found[0].code, inventory.hosts.len()), (1, "unreadable-file", 1));
}

#[test]
fn each_limit_refuses_what_is_past_it_and_names_its_setting() {
    let limits = Limits {
        resources: 100,
        alias_nodes: 300,
        nesting: 8,
        file_bytes: 100_000,
        bundle_bytes: 200_000,
        ..Limits::default()
    };
    let link = |at: usize| format!("[g{at}:children]\ng{}\n", at - 1);
    let chain = |n| format!("[g0]\n{}", String::from_iter((1..n).map(link)));
    let brackets = |n| format!("a v={}{}", "[".repeat(n), "]".repeat(n));
    let shared = |n| format!("a[1:100] v={}", "x".repeat(n));
    for (setting, within, past) in [
        ("resources", "a[1:10][0:9]".to_owned(), "a[0:100]".to_owned()),
        ("resources", "a[1:99]\nb".to_owned(), "a[1:99]\nb\nc".to_owned()),
        ("alias_nodes", "a[1:100]\n".repeat(3), "a[1:100]\n".repeat(4)),
        ("nesting", chain(8), chain(9)),
        ("nesting", chain(8), chain(3000)),
        ("nesting", brackets(8), brackets(40_000)),
        ("bundle_bytes", shared(1000), shared(3000)),
        ("file_bytes", "#".repeat(100_000), "#".repeat(100_001)),
    ] {
        assert_eq!(read_one(within, &limits).1, [], "{setting}");
        let (_, found) = read_one(past, &limits);
        assert!(found[0].help.as_ref().unwrap().contains(&format!("`limits.{setting}`")));
    }
}

#[test]
fn secrets_are_masked_by_name_at_any_depth() {
    let mut given = json!({
        "ansible_ssh_pass": 1234,
        "ansible_become_password": "x",
        "providers": [{ "bindPassword": "x", "url": "ldap://a" }],
        "ansible_private_key_file": "id",
        "passenger": "kept",
    });
    mask_secrets(given.as_object_mut().unwrap());
    let expected = json!({
        "ansible_ssh_pass": "(secret)",
        "ansible_become_password": "(secret)",
        "providers": [{ "bindPassword": "(secret)", "url": "ldap://a" }],
        "ansible_private_key_file": "id",
        "passenger": "kept",
    });
    assert_eq!(given, expected);
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn any_text_is_read_or_refused_with_a_place(
        text in r#"([\[\]:='"\\#,({ \n.a0é]|\[a:vars\]\n|\[a:children\]\n|\[0:2\]|a=|\\x|\n){0,40}"#
    ) {
        for found in read_one(&text, &Limits::default()).1 {
            prop_assert!(found.line.is_some() && found.help.is_some(), "{found:?}");
        }
    }
}
