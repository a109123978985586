use mortise_sdk::json;

use crate::widget::PLUGIN;

#[test]
fn a_type_lists_just_the_calls_that_it_has() {
    let manifest = PLUGIN.manifest();
    assert_eq!(manifest["types"]["widget"]["steps"], json!(["create", "update", "delete"]));
    assert_eq!(manifest["types"]["widget"]["hooks"], json!(["validate", "read"]));
    assert_eq!(manifest["types"]["bell"]["steps"], json!(["create"]));
    assert_eq!(manifest["capabilities"]["hosts"], json!(["widgets.invalid"]));
    assert_eq!(manifest["capabilities"]["exec"], false);
}

#[test]
fn docs_come_from_the_structs() {
    let widget = &PLUGIN.manifest()["types"]["widget"];
    assert_eq!(widget["description"], "A thing on a server.");
    assert_eq!(widget["config"]["properties"]["name"]["description"], "What it is called.");
}

#[test]
fn unknown_properties_are_refused_at_every_depth() {
    let config = &PLUGIN.manifest()["types"]["widget"]["config"];
    assert_eq!(config["additionalProperties"], false);
    let part = &config["properties"]["parts"]["additionalProperties"]["items"];
    assert_eq!(part["additionalProperties"], false);
}
