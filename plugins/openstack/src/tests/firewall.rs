use mortise_sdk::{Json, json};

use super::cloud::*;

/// A cloud whose one group has Neutron's two rules for egress, and these for ingress.
fn with_ingress(rules: Json) -> Cloud {
    let egress = |kind| json!({ "id": kind, "direction": "egress", "ethertype": kind });
    let usual = json!({ "id": "rule", "direction": "ingress", "ethertype": "IPv4" });
    let ingress = rules.as_array().unwrap().iter().map(|it| with(usual.clone(), it.clone()));
    let rules: Json = ingress.chain(["IPv4", "IPv6"].map(egress)).collect();
    let group = json!({ "id": "group", "description": MARK, "security_group_rules": rules });
    let cloud = Cloud::new();
    cloud
        .on("POST /security-groups", json!({ "security_group": group }))
        .on("GET /security-groups/group", json!({ "security_group": group }))
        .on("POST /security-group-rules", json!({}));
    for id in ["rule", "IPv4", "IPv6"] {
        cloud.on(&format!("DELETE /security-group-rules/{id}"), json!({}));
    }
    cloud
}

fn drift(actual: Json, stated: Json) -> Json {
    let firewall =
        with_ingress(json!([actual])).existing("firewall", "group", json!({ "ingress": [stated] }));
    firewall.read().unwrap().unwrap()["config"].take()
}

#[test]
fn neutrons_two_rules_are_the_default_egress_and_both_go_for_any_other() {
    let cloud = with_ingress(json!([]));
    let mut firewall = cloud.object("firewall", json!({}));
    firewall.up().unwrap();
    assert_eq!(cloud.changes(), ["POST /security-groups"]);
    firewall.change(json!({ "egress": [{ "port": 53 }] })).unwrap();
    let expected = [
        "POST /security-group-rules",
        "DELETE /security-group-rules/IPv4",
        "DELETE /security-group-rules/IPv6",
    ];
    assert_eq!(cloud.changes()[1..], expected);
}

#[test]
fn a_rule_that_the_cloud_puts_in_every_new_group_is_removed() {
    let cloud = with_ingress(json!([{ "protocol": "icmp" }]));
    cloud.object("firewall", json!({})).up().unwrap();
    assert_eq!(cloud.changes()[1..], ["DELETE /security-group-rules/rule"]);
}

#[test]
fn another_spelling_is_no_drift() {
    for (actual, stated) in [
        (
            json!({ "protocol": "6", "port_range_min": 22, "port_range_max": 22 }),
            json!({ "port": 22 }),
        ),
        (json!({ "protocol": "tcp" }), json!({ "port": "0-65535" })),
        (json!({ "protocol": "udp" }), json!({ "port": "1-65535", "protocol": "udp" })),
        (
            json!({ "protocol": "ipv6-icmp", "ethertype": "IPv6" }),
            json!({ "protocol": "icmp", "cidr": "::/0" }),
        ),
        (
            json!({ "remote_ip_prefix": "10.1.2.3/16" }),
            json!({ "protocol": "all", "cidr": "10.1.0.0/16" }),
        ),
    ] {
        assert_eq!(drift(actual, stated.clone()), json!({}), "{stated}");
    }
}

#[test]
fn a_narrower_rule_is_not_taken_for_the_stated_one() {
    for (actual, stated) in [
        (json!({ "protocol": "icmp", "port_range_min": 8 }), json!({ "protocol": "icmp" })),
        (json!({ "remote_address_group_id": "few" }), json!({ "protocol": "all" })),
        (
            json!({ "remote_group_id": "a", "ethertype": "IPv6" }),
            json!({ "protocol": "all", "firewall": "a" }),
        ),
    ] {
        assert!(drift(actual, stated.clone())["ingress"].is_array(), "{stated}");
    }
}

#[test]
fn port_zero_which_neutron_refuses_is_never_sent() {
    let cloud = with_ingress(json!([]));
    cloud.object("firewall", json!({ "ingress": [{ "port": "0-1023" }] })).up().unwrap();
    let rules = cloud.bodies("POST /security-group-rules").remove(0);
    assert_eq!(rules["security_group_rules"][0]["port_range_min"], 1);
    let findings = cloud.object("firewall", json!({ "ingress": [{ "port": 0 }] })).validate();
    assert_eq!(findings.unwrap()[0].property.as_deref(), Some("/ingress/0/port"));
}

#[test]
fn a_delete_takes_a_twin_too() {
    let cloud = with_ingress(json!([]));
    cloud
        .on(
            "GET /security-groups",
            json!({ "security_groups": [{ "id": "twin", "description": MARK }] }),
        )
        .on("DELETE /security-groups/twin", json!({}))
        .on("DELETE /security-groups/group", json!({}));
    cloud.existing("firewall", "group", json!({})).down().unwrap();
    assert_eq!(cloud.changes(), ["DELETE /security-groups/twin", "DELETE /security-groups/group"]);
}
