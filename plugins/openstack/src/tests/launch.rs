use mortise_sdk::{FailureKind, Json, Step, json};

use super::cloud::*;

pub fn port() -> Json {
    json!({
        "id": "port", "description": MARK, "network_id": "net", "device_id": SERVER,
        "fixed_ips": [
            { "subnet_id": "six", "ip_address": "fd00::5" },
            { "subnet_id": "sub", "ip_address": "10.0.0.5" },
        ],
        "security_groups": ["default"],
    })
}

pub fn own_floating_ip() -> Json {
    json!({
        "id": "own", "description": MARK, "port_id": "port",
        "floating_ip_address": "203.0.113.5", "floating_network_id": "ext",
    })
}

/// A cloud that makes each part, and then lists it.
pub fn launching() -> Cloud {
    let cloud = Cloud::new();
    cloud
        .on("POST /os-keypairs", json!({}))
        .on("POST /ports", json!({ "port": port() }))
        .on("POST /floatingips", json!({ "floatingip": own_floating_ip() }))
        .on("POST /servers", json!({ "server": { "id": SERVER } }))
        .on(
            &format!("GET /os-keypairs/mortise-instance-{OBJECT}"),
            json!({ "keypair": { "name": "", "public_key": "" } }),
        )
        .on("GET /ports", json!({ "ports": [port()] }))
        .on("GET /floatingips", json!({ "floatingips": [own_floating_ip()] }))
        .on("GET /security-groups", json!({ "security_groups": [{ "id": "default" }] }));
    cloud
}

/// The server that was last asked for.
pub fn sent(cloud: &Cloud) -> Json {
    cloud.bodies("POST /servers").pop().unwrap()["server"].take()
}

fn launch(cloud: &Cloud, config: Json) -> mortise_sdk::Result<()> {
    let config = with(json!({ "image": "debian-12" }), config);
    cloud.object("instance", config).call(Step::Create).map(drop)
}

fn version(cloud: &Cloud) -> String {
    let headers = cloud.calls("POST /servers").remove(0).headers;
    headers.into_iter().find(|(name, _)| name == "openstack-api-version").unwrap().1
}

#[test]
fn each_part_is_marked_in_the_call_that_makes_it_and_the_server_comes_last() {
    let cloud = launching();
    launch(&cloud, json!({})).unwrap();
    let order = ["POST /os-keypairs", "POST /ports", "POST /floatingips", "POST /servers"];
    assert_eq!(cloud.changes(), order);
    let port = json!({ "network_id": "net", "description": MARK, "name": "test-example" });
    assert_eq!(cloud.bodies("POST /ports"), [json!({ "port": port })]);
    assert_eq!(cloud.bodies("POST /floatingips")[0]["floatingip"]["fixed_ip_address"], "10.0.0.5");
    let expected = json!({
        "name": "test-example", "flavorRef": "m1.small", "imageRef": "image",
        "networks": [{ "port": "port" }], "key_name": format!("mortise-instance-{OBJECT}"),
        "metadata": { "mortise:id": OBJECT, "mortise:deployment": "test" },
        "tags": [format!("mortise:id={OBJECT}")],
    });
    assert_eq!((sent(&cloud), version(&cloud)), (expected, "compute 2.52".into()));
}

#[test]
fn a_flavour_with_no_disk_boots_from_a_volume_that_goes_with_the_server() {
    let cloud = launching();
    launch(cloud.flavours(&[("diskless", 2048, 0)]), json!({})).unwrap();
    let (server, disk) = (sent(&cloud), &sent(&cloud)["block_device_mapping_v2"][0]);
    assert_eq!((&disk["volume_size"], &disk["delete_on_termination"]), (&json!(10), &json!(true)));
    assert_eq!(server.get("imageRef"), None);
}

#[test]
fn only_the_type_of_a_root_volume_needs_a_later_version() {
    let cloud = launching();
    cloud.on("GET /types", json!({ "volume_types": [{ "id": "1", "name": "fast" }] }));
    launch(&cloud, json!({ "openstack": { "volume_type": "fast" } })).unwrap();
    assert_eq!(sent(&cloud)["block_device_mapping_v2"][0]["volume_type"], "1");
    assert_eq!(version(&cloud), "compute 2.67");
}

#[test]
fn a_network_with_no_way_out_gives_no_public_address_unless_one_is_demanded() {
    let cloud = launching();
    cloud.on(
        "GET /routers/router",
        json!({ "router": { "id": "router", "external_gateway_info": null } }),
    );
    launch(&cloud, json!({})).unwrap();
    assert_eq!(cloud.calls("POST /floatingips"), []);
    let failure = launch(&cloud, json!({ "public": true })).unwrap_err();
    assert_eq!(failure.property.as_deref(), Some("/public"));
}

#[test]
fn after_a_lost_answer_no_second_server_is_asked_for_while_the_first_may_be_on_its_way() {
    let cloud = launching();
    let server = super::instance::server("ACTIVE", json!({}))["server"].take();
    let none = std::iter::repeat_n(ok(json!({ "servers": [] })), 8);
    cloud
        .in_turn("POST /servers", [(0, Json::Null)])
        .in_turn("GET /servers/detail", none.chain([ok(json!({ "servers": [server] }))]));
    let mut instance = cloud.object("instance", json!({ "image": "debian-12" }));
    assert_eq!(instance.up().unwrap_err().kind, FailureKind::Transient);
    instance.up().unwrap();
    assert_eq!(cloud.changes().len(), 4);
    assert_eq!(instance.outputs["private_ip"], "10.0.0.5");
    assert_eq!(instance.outputs["login"]["user"], "debian");
}

#[test]
fn a_request_that_never_arrived_is_made_again_after_the_lag() {
    let cloud = launching();
    cloud
        .in_turn("POST /servers", [(0, Json::Null), ok(json!({ "server": { "id": SERVER } }))])
        .on("GET /servers/detail", json!({ "servers": [] }))
        .on(&format!("GET /servers/{SERVER}"), super::instance::server("ACTIVE", json!({})));
    let mut instance = cloud.object("instance", json!({ "image": "debian-12" }));
    instance.up().unwrap_err();
    instance.up().unwrap();
    assert_eq!(cloud.changes()[3..], ["POST /servers"; 2]);
}

#[test]
fn a_replay_does_not_ask_for_the_key_pair_again_which_a_full_quota_would_refuse() {
    let cloud = Cloud::new();
    let pair = json!({ "keypair": { "name": "", "public_key": "" } });
    cloud.on(&format!("GET /os-keypairs/mortise-{OBJECT}"), pair);
    let mut keypair = cloud.object("keypair", json!({}));
    keypair.request.replay = true;
    keypair.up().unwrap();
    assert!(cloud.changes().is_empty());
}

#[test]
fn user_data_is_measured_as_nova_measures_its_base64() {
    let codes = |size| {
        let config = json!({ "image": "debian-12", "user_data": "x".repeat(size) });
        let findings = Cloud::new().object("instance", config).validate().unwrap();
        findings.iter().map(|finding| finding.code).collect::<Vec<_>>()
    };
    assert!(codes(49_149).is_empty());
    assert_eq!(codes(49_150), ["user-data-too-large"]);
}
