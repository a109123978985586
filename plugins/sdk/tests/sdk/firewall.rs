use mortise_sdk::portable::firewall::{Config, Permission};
use mortise_sdk::{Json, json};

fn ingress(rules: Json) -> Config {
    serde_json::from_value(json!({ "ingress": rules })).unwrap()
}

#[test]
fn rules_that_mean_the_same_are_one() {
    let config = ingress(json!([
        { "port": 22 },
        { "port": "22-22", "protocol": "tcp", "cidr": "0.0.0.0/0" },
        { "protocol": "all", "cidr": "10.1.2.3/16" },
        { "protocol": "all", "cidr": "10.1.0.0/16" },
        { "port": "1 - 9", "protocol": "udp", "cidr": "2001:DB8:0::/32" },
    ]));
    let rules: Json = config.ingress().unwrap().iter().map(Permission::to_rule).collect();
    let expected = json!([
        { "protocol": "all", "cidr": "10.1.0.0/16" },
        { "port": 22 },
        { "port": "1-9", "protocol": "udp", "cidr": "2001:db8::/32" },
    ]);
    assert_eq!(rules, expected);
    assert_eq!(ingress(rules).ingress(), config.ingress());
}

#[test]
fn egress_is_open_unless_it_is_given() {
    assert_eq!(ingress(json!([])).egress(), Ok([Permission::everything("0.0.0.0/0")].into()));
    let closed: Config = serde_json::from_value(json!({ "egress": [] })).unwrap();
    assert_eq!(closed.egress(), Ok([].into()));
}

#[test]
fn each_bad_rule_is_reported_with_its_place_and_a_fix() {
    let cases = [
        (json!({}), "", "0-65535"),
        (json!({ "port": "90-80" }), "/port", "`80-90`"),
        (json!({ "port": "1-70000" }), "/port", "65535"),
        (json!({ "port": 8, "protocol": "icmp" }), "/port", "remove"),
        (json!({ "port": 1, "cidr": "10.0.0.1" }), "/cidr", "`10.0.0.1/32`"),
        (json!({ "port": 1, "cidr": "10.0.0.0/8", "firewall": "x" }), "", "a rule for each"),
    ];
    let findings = ingress(cases.iter().map(|case| case.0.clone()).collect()).findings(|_| true);
    assert_eq!(findings.len(), cases.len());
    for (index, (finding, (_, place, fix))) in findings.iter().zip(cases).enumerate() {
        assert_eq!(finding.property, Some(format!("/ingress/{index}{place}")));
        assert!(finding.help.as_ref().unwrap().contains(fix), "{finding:?}");
    }
}
