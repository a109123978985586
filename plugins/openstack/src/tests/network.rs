use mortise_sdk::{FailureKind, Json, json};

use super::cloud::*;

fn with_subnet(port_owner: &str) -> Cloud {
    let subnet =
        json!({ "id": "sub", "network_id": "net", "cidr": "10.0.0.0/24", "description": MARK });
    let port = json!({
        "id": "port", "device_id": "router", "device_owner": port_owner,
        "fixed_ips": [{ "subnet_id": "sub", "ip_address": "10.0.0.1" }],
    });
    let cloud = Cloud::new();
    cloud
        .on("GET /subnets", json!({ "subnets": [subnet] }))
        .on("GET /ports?network_id=net", json!({ "ports": [port] }))
        .on("PUT /routers/router/remove_router_interface", json!({}))
        .on("DELETE /subnets/sub", json!({}));
    cloud
}

fn subnet() -> Json {
    json!({ "network": "private", "cidr": "10.0.0.0/24" })
}

#[test]
fn a_subnet_leaves_a_router_of_any_kind_before_it_goes() {
    for owner in crate::neutron::Port::INTERFACE_OWNERS {
        let cloud = with_subnet(owner);
        cloud.existing("subnet", "sub", subnet()).down().unwrap();
        let expected = ["PUT /routers/router/remove_router_interface", "DELETE /subnets/sub"];
        assert_eq!(cloud.changes(), expected);
    }
}

#[test]
fn a_subnet_that_is_in_use_keeps_its_router() {
    let cloud = with_subnet("compute:nova");
    let failure = cloud.existing("subnet", "sub", subnet()).down().unwrap_err();
    assert_eq!((failure.kind, cloud.changes()), (FailureKind::Conflict, vec![]));
}

#[test]
fn a_subnet_must_lie_within_its_networks_range_as_on_any_cloud() {
    let cloud = Cloud::new();
    let network = json!({ "id": "net", "name": "private", "tags": ["mortise:cidr=10.1.0.0/16"] });
    cloud.on("GET /networks?name=private", json!({ "networks": [network] }));
    let failure = cloud.object("subnet", subnet()).up().unwrap_err();
    assert_eq!(failure.property.as_deref(), Some("/cidr"));
}

#[test]
fn the_gateway_of_anothers_router_is_left_alone() {
    let cloud = Cloud::new();
    let network = json!({ "id": "net", "description": MARK, "tags": ["mortise:cidr=10.0.0.0/16"] });
    cloud
        .on("GET /networks/net", json!({ "network": network }))
        .on("GET /routers", json!({ "routers": [] }));
    let mut network = cloud.existing("network", "net", json!({}));
    let failure = network.change(json!({ "internet": false })).unwrap_err();
    assert_eq!((failure.property.as_deref(), cloud.changes()), (Some("/internet"), vec![]));
}

#[test]
fn among_several_external_networks_only_a_default_is_chosen_unasked() {
    let external = |id, default| json!({ "id": id, "name": id, "router:external": true, "is_default": default });
    for (networks, message) in [
        (json!([]), Some("this cloud has no external network")),
        (json!([external("a", false), external("b", true)]), None),
        (
            json!([external("a", false), external("b", false)]),
            Some("this cloud has several external networks: `a` (a), `b` (b)"),
        ),
    ] {
        let cloud = Cloud::new();
        cloud.on("GET /networks?router:external", json!({ "networks": networks }));
        for type_name in ["network", "address"] {
            let findings = cloud.object(type_name, json!({})).preflight().unwrap();
            assert_eq!(findings.first().map(|it| it.message.as_str()), message);
        }
    }
}
