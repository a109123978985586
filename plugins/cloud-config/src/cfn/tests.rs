use mortise_sdk::fake::Host;
use mortise_sdk::{Json, json};

use super::init::KEY;
use crate::PLUGIN;
use crate::tests::{findings, noise, user_data};

fn with_metadata(metadata: &Json) -> Json {
    json!({ "resource": "Web", "user_data": "#!/bin/sh\ncfn-init\n", "metadata": { "Web": metadata } })
}

#[test]
fn the_metadata_is_the_part_that_heat_sends() {
    let config = with_metadata(&json!({ "a": "b" }));
    let text = user_data(Host::new(PLUGIN).object("cfn-user-data", config));
    let section =
        |name: &str| text.split("--mortise-user-data").find(|it| it.contains(name)).unwrap();
    let (data, script) = (section("filename=\"cfn-init-data\""), section("\"cfn-userdata\""));
    assert!(data.contains("text/x-cfninitdata") && data.ends_with("\n\n{\"a\":\"b\"}\n"));
    assert!(script.contains("text/x-shellscript") && script.ends_with("cfn-init\n\n"));
}

#[test]
fn large_metadata_is_compressed_and_then_refused() {
    let host = Host::new(PLUGIN);
    let object = |size| host.object("cfn-user-data", with_metadata(&json!({ "a": noise(size) })));
    assert!(user_data(object(12_000)).contains("application/x-gzip"));
    assert_eq!(findings(&object(30_000)), ["user-data-too-large /metadata 0"]);
}

#[test]
fn a_misspelt_section_and_a_missing_config_are_found() {
    let init = json!({ "configSets": { "all": ["db", "web"] }, "db": { "command": {} } });
    let object = Host::new(PLUGIN).object("cfn-user-data", with_metadata(&json!({ KEY: init })));
    let at = |rest| format!("bad-init /metadata/Web/{KEY}/{rest} 0");
    assert_eq!(findings(&object), [at("db/command"), at("configSets/all")]);
}
