//! Inventories in INI, YAML and JSON, and the machines that a blueprint makes of them.
#![no_main]

use mortise_formats::{Formats, inventory};
use mortise_fuzz::{ENTRY, expect_help, files, limits};
use mortise_model::blueprint::Reader;

const ON_ALL: &[u8] = b"{ mortise: 1, resources: { app: { type: script, on: inventory.all } } }";

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let file = tempfile::tempdir().expect("a folder can be made");
    let path = file.path().join(["hosts", "hosts.yaml"][data.len() % 2]);
    std::fs::write(&path, data).expect("a file can be written");
    let (hosts, found) = inventory::read(&[path], &limits());
    expect_help(&found);
    inventory::listing(&hosts);
    expect_help(&Formats::new(limits()).read(ENTRY, &files(ON_ALL), Some(&hosts)).1);
});
