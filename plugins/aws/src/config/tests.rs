use mortise_sdk::fake::Host;
use mortise_sdk::{Effect, Outcome, ResourceType, gone};

use super::*;

fn nothing<C>(_: &Request<C, State>) -> Outcome<(), State> {
    gone()
}

const fn offline<C>(name: &'static str) -> ResourceType<C, (), State> {
    ResourceType::new(name, nothing).update(nothing)
}

mortise_sdk::export! {
    name: "aws",
    types: [
        const { offline("instance").validate(instance::validate).refine(instance::refine) },
        const { offline("volume").validate(volume::validate) },
        const { offline("network").validate(network::validate_network) },
        const { offline("subnet").validate(network::validate_subnet).refine(network::refine_subnet) },
        const { offline("keypair").validate(validate_key_pair) },
    ],
}

fn codes(kind: &str, config: Json) -> Vec<&'static str> {
    let findings = Host::new(PLUGIN).object(kind, config).validate().unwrap();
    findings.iter().map(|finding| finding.code).collect()
}

fn effect(kind: &str, old: Json, new: Json) -> Result<Option<Effect>> {
    Host::new(PLUGIN).object(kind, old).diff(new).map(|diff| diff.effect())
}

#[test]
fn user_data_is_measured_in_bytes_before_base64() {
    let fits = "é".repeat(8192);
    assert!(codes("instance", json!({ "image": "debian-12", "user_data": fits })).is_empty());
    let config = json!({ "image": "debian-12", "user_data": fits + "x" });
    assert_eq!(codes("instance", config), ["user-data-too-large"]);
}

#[test]
fn one_mistake_hides_no_other() {
    let config = json!({
        "image": "debian12",
        "size": "tiny",
        "firewalls": ["web_firewall"],
        "tags": { "aws:x": "" },
        "aws": { "root": { "type": "st1" } },
    });
    let expected = ["unknown-image", "unknown-size", "group-by-name", "bad-tag", "bad-volume"];
    assert_eq!(codes("instance", config), expected);
}

#[test]
fn an_image_to_look_for_needs_no_name_that_the_target_knows() {
    let aws = json!({ "image": { "owner": "self", "name": "base-*" } });
    assert!(codes("instance", json!({ "image": "base", "aws": aws })).is_empty());
}

#[test]
fn a_volume_is_held_to_the_limits_of_its_type() {
    for (size, aws, faults) in [
        (100, json!({ "iops": 3000 }), 0),
        (100, json!({ "iops": 100 }), 1),
        (100, json!({ "type": "io2" }), 1),
        (100, json!({ "type": "st1", "iops": 3000 }), 2),
        (70_000, json!({}), 1),
        (70_000, json!({ "type": "gp9", "iops": 1 }), 0),
    ] {
        assert_eq!(codes("volume", json!({ "size_gb": size, "aws": aws })).len(), faults, "{aws}");
    }
}

#[test]
fn a_range_is_held_to_the_sizes_that_ec2_takes() {
    assert_eq!(codes("network", json!({ "cidr": "10.0.0.0/8" })), ["bad-range"]);
    assert_eq!(
        codes("subnet", json!({ "network": "vpc-1", "cidr": "10.0.0.0/29" })),
        ["bad-range"]
    );
}

#[test]
fn an_ecdsa_key_is_refused() {
    assert_eq!(codes("keypair", json!({ "public_key": "ecdsa-sha2-nistp256 AAAA" })), ["bad-key"]);
}

#[test]
fn only_encryption_replaces_a_volume() {
    let to = |aws| effect("volume", json!({ "size_gb": 4 }), json!({ "size_gb": 4, "aws": aws }));
    assert_eq!(to(json!({ "type": "io2", "iops": 100 })), Ok(Some(Effect::Update)));
    assert_eq!(to(json!({ "encrypted": true, "iops": 4000 })), Ok(Some(Effect::Replace)));
}

#[test]
fn a_setting_that_is_unknown_counts_as_changed() {
    let config = json!({ "size_gb": 4, "aws": { "iops": null, "kms_key": null } });
    for (place, expected) in [("/aws/iops", Effect::Update), ("/aws/kms_key", Effect::Replace)] {
        let mut volume = Host::new(PLUGIN).object("volume", json!({ "size_gb": 4 }));
        volume.request.unknown = vec![place.into()];
        assert_eq!(volume.diff(config.clone()).unwrap().effect(), Some(expected), "{place}");
    }
}

#[test]
fn an_instance_changes_its_architecture_only_by_being_replaced() {
    let from = json!({ "image": "debian-12" });
    let to =
        |image| effect("instance", from.clone(), json!({ "image": image, "size": "t4g.small" }));
    assert_eq!(to("debian-12").unwrap_err().property.as_deref(), Some("/size"));
    assert_eq!(to("ubuntu-24.04"), Ok(Some(Effect::Replace)));
}

#[test]
fn a_subnet_that_changes_its_zone_must_change_its_range() {
    let subnet = |cidr, zone| json!({ "network": "vpc-1", "cidr": cidr, "zone": zone });
    let to = |cidr| effect("subnet", subnet("10.0.1.0/24", "a"), subnet(cidr, "b"));
    assert!(to("10.0.1.0/24").is_err());
    assert_eq!(to("10.0.2.0/24"), Ok(Some(Effect::Replace)));
}
