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

#[test]
fn a_volume_grows_and_refuses_to_shrink() {
    let mut volume = Host::new(PLUGIN).object("volume", json!({ "size_gb": 9 }));
    volume.up().unwrap();
    assert_eq!(volume.change(json!({ "size_gb": 10 })), Ok(Some(Effect::Update)));
    let failure = volume.diff(json!({ "size_gb": 9 })).unwrap_err();
    assert_eq!(failure.message, "`size_gb` is 10 now, and cannot go down to 9");
    assert_eq!(failure.property.as_deref(), Some("/size_gb"));
}

#[test]
fn a_range_loses_its_host_bits_and_must_be_ipv4() {
    let host = Host::new(PLUGIN);
    let mut network = host.object("network", json!({ "cidr": "10.1.2.3/16" }));
    network.up().unwrap();
    assert_eq!(network.outputs["cidr"], "10.1.0.0/16");
    for cidr in ["10.1.0.0", "fd00::/64", "ten"] {
        let subnet = host.object("subnet", json!({ "network": "n", "cidr": cidr }));
        assert_eq!(subnet.validate().unwrap()[0].code, "bad-range", "{cidr}");
    }
}

#[test]
fn a_key_pair_has_the_deployments_key_unless_it_is_given_one() {
    let host = Host::new(PLUGIN);
    for (config, key) in [
        (json!({}), "ssh-ed25519 AAAAofTheDeployment"),
        (json!({ "public_key": "ssh-rsa AAAAown me@home\r\n" }), "ssh-rsa AAAAown"),
    ] {
        let mut pair = host.object("keypair", config);
        pair.up().unwrap();
        assert_eq!(pair.outputs["public_key"], key);
    }
}

#[test]
fn a_private_key_or_a_path_is_refused_and_not_quoted() {
    for line in ["-----BEGIN OPENSSH PRIVATE KEY-----\nhidden", "~/.ssh/hidden.pub"] {
        let pair = Host::new(PLUGIN).object("keypair", json!({ "public_key": line }));
        let finding = pair.validate().unwrap().remove(0);
        assert_eq!(finding.code, "bad-key");
        assert!(!finding.message.contains("hidden"));
    }
}
