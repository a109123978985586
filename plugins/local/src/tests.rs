use std::collections::BTreeSet;

use mortise_sdk::fake::{Host, Object};
use mortise_sdk::{Effect, Severity, json};

use crate::{PLUGIN, loopback};

fn instance(host: &Host) -> Object {
    let mut instance = host.object("instance", json!({ "image": "debian-12" }));
    instance.up().unwrap();
    instance
}

#[test]
fn addresses_are_spread_out_and_clear_of_the_systems_own() {
    let addresses: BTreeSet<_> =
        (0..500).map(|n| loopback::address_of(&format!("{n:032x}")).octets()).collect();
    assert_eq!(addresses.len(), 500);
    for [first, rest @ ..] in addresses {
        assert!(first == 127 && rest.iter().all(|octet| (1..255).contains(octet)));
    }
}

#[test]
fn a_new_size_restarts_and_a_new_image_replaces() {
    let mut instance = instance(&Host::new(PLUGIN));
    let before = instance.outputs.clone();
    assert_eq!(before["login"]["transport"], "local");

    let larger = json!({ "image": "debian-12", "size": "large" });
    assert_eq!(instance.change(larger), Ok(Some(Effect::Restart)));
    assert_eq!(instance.outputs, before);

    assert_eq!(instance.change(json!({ "image": "ubuntu-24.04" })), Ok(Some(Effect::Replace)));
    assert_ne!(instance.outputs["private_ip"], before["private_ip"]);
}

#[test]
fn another_providers_settings_change_nothing() {
    let config = json!({ "image": "debian-12", "aws": { "subnet": "subnet-1" } });
    assert_eq!(instance(&Host::new(PLUGIN)).change(config), Ok(None));
}

#[test]
fn user_data_gets_a_warning() {
    let config = json!({ "image": "debian-12", "user_data": "#cloud-config" });
    let findings = Host::new(PLUGIN).object("instance", config).validate().unwrap();
    assert_eq!(findings[0].severity, Severity::Warning);
    assert_eq!(findings[0].property.as_deref(), Some("/user_data"));
}

#[test]
fn an_address_follows_its_instance_and_the_diff_says_so() {
    let host = Host::new(PLUGIN);
    let instance = instance(&host);
    let mut address = host.object("address", json!({}));
    address.up().unwrap();
    assert_ne!(address.outputs["address"], instance.outputs["public_ip"]);

    let config = json!({ "instance": instance.outputs["id"] });
    assert_eq!(address.diff(config.clone()).unwrap().unknown_outputs, ["address"]);
    address.change(config).unwrap();
    assert_eq!(address.outputs["address"], instance.outputs["public_ip"]);
}

#[test]
fn an_address_refuses_what_is_not_an_instances_id() {
    let address = Host::new(PLUGIN).object("address", json!({ "instance": "web_host" }));
    assert_eq!(address.validate().unwrap()[0].code, "unknown-instance");
}

#[test]
fn a_firewall_refuses_a_rule_that_a_cloud_would() {
    let config = json!({ "ingress": [{ "port": "9-1" }] });
    let mut firewall = Host::new(PLUGIN).object("firewall", config);
    assert_eq!(firewall.validate().unwrap()[0].code, "bad-rule");
    assert_eq!(firewall.up().unwrap_err().property.as_deref(), Some("/ingress/0/port"));
}
