use mortise_sdk::fake::Object;
use mortise_sdk::{Effect, Json, json};

use super::cloud::*;
use super::launch::{launching, own_floating_ip};

pub fn server(status: &str, changes: Json) -> Json {
    let usual = json!({
        "id": SERVER, "status": status, "flavor": { "id": "m1.small" }, "image": "",
        "metadata": { "mortise:id": OBJECT, "mortise:deployment": "test" },
    });
    json!({ "server": with(usual, changes) })
}

/// An instance whose server Nova shows in each of these ways in turn.
fn showing(answers: impl IntoIterator<Item = Answer>) -> (Cloud, Object) {
    let cloud = launching();
    cloud
        .in_turn(&format!("GET /servers/{SERVER}"), answers)
        .on(&format!("POST /servers/{SERVER}/action"), json!({}))
        .on(&format!("DELETE /servers/{SERVER}"), json!({}))
        .on("GET /servers/detail", json!({ "servers": [] }))
        .on("DELETE /floatingips/own", json!({}))
        .on("DELETE /ports/port", json!({}))
        .on(&format!("DELETE /os-keypairs/mortise-instance-{OBJECT}"), json!({}));
    let instance = cloud.existing("instance", SERVER, sized("small"));
    (cloud, instance)
}

fn sized(size: &str) -> Json {
    json!({ "image": "debian-12", "size": size })
}

fn is(status: &str) -> Answer {
    ok(server(status, json!({})))
}

fn actions(cloud: &Cloud) -> Vec<String> {
    let changes = cloud.changes();
    changes.iter().filter_map(|it| Some(it.split_once("/action ")?.1.into())).collect()
}

#[test]
fn a_resize_is_confirmed_and_a_second_confirmation_may_be_refused() {
    let medium = |status| ok(server(status, json!({ "flavor": { "id": "m1.medium" } })));
    let moving = ok(server("RESIZE", json!({ "OS-EXT-STS:task_state": "resize_prep" })));
    let verify = medium("VERIFY_RESIZE");
    let (cloud, mut instance) =
        showing([is("ACTIVE"), moving, verify.clone(), verify, medium("ACTIVE")]);
    let answers = [ok(json!({})), refusal(400, "Instance has not been resized.")];
    cloud.in_turn(&format!("POST /servers/{SERVER}/action confirmResize"), answers);
    assert_eq!(instance.change(sized("medium")), Ok(Some(Effect::Restart)));
    assert_eq!(actions(&cloud), ["resize", "confirmResize", "confirmResize"]);
}

#[test]
fn a_resize_that_nova_quietly_undoes_is_reported_and_not_asked_for_again() {
    let (cloud, mut instance) = showing([is("ACTIVE")]);
    let failure = instance.change(sized("medium")).unwrap_err();
    assert_eq!(failure.property.as_deref(), Some("/size"));
    assert_eq!(actions(&cloud), ["resize"]);
}

#[test]
fn each_way_of_being_off_is_drift_and_has_its_own_way_back() {
    for (status, action) in [
        ("SHUTOFF", "os-start"),
        ("PAUSED", "unpause"),
        ("SUSPENDED", "resume"),
        ("SHELVED_OFFLOADED", "unshelve"),
    ] {
        let (cloud, mut instance) = showing([is(status), is(status), is("ACTIVE")]);
        assert_eq!(instance.read().unwrap().unwrap()["config"], json!({ "running": false }));
        instance.request.config["running"] = false.into();
        instance.change(sized("small")).unwrap();
        assert_eq!(actions(&cloud), [action]);
    }
}

#[test]
fn a_flavour_that_the_cloud_adds_or_retires_is_no_drift() {
    let (cloud, mut instance) = showing([is("ACTIVE")]);
    instance.request.state = Some(instance.read().unwrap().unwrap()["state"].take());
    cloud.flavours(&[("cheaper", 2000, 20)]);
    assert_eq!(instance.read().unwrap().unwrap()["config"], json!({}));
}

#[test]
fn a_server_in_error_gives_novas_fault_and_the_next_try_deletes_it_first() {
    let failed =
        ok(server("ERROR", json!({ "fault": { "message": "No valid host was found. " } })));
    let (cloud, mut instance) = showing([failed.clone(), failed, not_found(), is("ACTIVE")]);
    let failure = instance.up().unwrap_err();
    assert!(failure.message.ends_with("is in ERROR: No valid host was found."), "{failure}");
    assert!(cloud.changes().is_empty());
    instance.up().unwrap();
    assert_eq!(cloud.changes(), [&format!("DELETE /servers/{SERVER}"), "POST /servers"]);
}

#[test]
fn a_server_that_the_cloud_would_keep_for_a_time_is_deleted_for_good_before_its_port() {
    let (cloud, mut instance) = showing([is("ACTIVE"), is("SOFT_DELETED"), not_found()]);
    instance.down().unwrap();
    let expected = [
        format!("DELETE /servers/{SERVER}"),
        format!("POST /servers/{SERVER}/action forceDelete"),
        "DELETE /floatingips/own".into(),
        "DELETE /ports/port".into(),
        format!("DELETE /os-keypairs/mortise-instance-{OBJECT}"),
    ];
    assert_eq!(cloud.changes(), expected);
}

#[test]
fn a_root_volume_that_nova_leaves_is_deleted_and_no_other() {
    let volumes = json!([{ "id": "root", "delete_on_termination": true }, { "id": "data" }]);
    let attached = ok(server("ACTIVE", json!({ "os-extended-volumes:volumes_attached": volumes })));
    let (cloud, mut instance) = showing([attached, not_found()]);
    let left = json!({ "volume": { "id": "root", "status": "available", "size": 1 } });
    cloud
        .in_turn("GET /volumes/root", [ok(left), not_found()])
        .on("DELETE /volumes/root", json!({}));
    instance.down().unwrap();
    assert_eq!(cloud.changes()[1], "DELETE /volumes/root");
}

#[test]
fn a_lost_floating_ip_is_drift_that_an_update_mends() {
    let (cloud, mut instance) = showing([is("ACTIVE")]);
    instance.request.state = Some(instance.read().unwrap().unwrap()["state"].take());
    cloud.on("GET /floatingips", json!({ "floatingips": [] }));
    let drift = instance.read().unwrap().unwrap()["config"].take();
    instance.request.config = with(sized("small"), drift);
    assert_eq!(instance.change(sized("small")), Ok(Some(Effect::Update)));
    assert_eq!(cloud.changes(), ["POST /floatingips"]);
}

#[test]
fn an_address_that_is_refused_leaves_the_instance_its_own() {
    let cloud = launching();
    let address = with(own_floating_ip(), json!({ "id": "address", "port_id": null }));
    let refused = neutron_refusal(404, "ExternalGatewayForFloatingIPNotFound");
    cloud
        .on("GET /floatingips/address", json!({ "floatingip": address }))
        .on("PUT /floatingips/own", json!({ "floatingip": own_floating_ip() }))
        .in_turn("PUT /floatingips/address", [refused]);
    let mut address = cloud.existing("address", "address", json!({}));
    let failure = address.change(json!({ "instance": SERVER })).unwrap_err();
    assert_eq!(failure.property.as_deref(), Some("/instance"));
    let ports = cloud.bodies("PUT /floatingips/own").into_iter();
    let ports: Json = ports.map(|mut it| it["floatingip"]["port_id"].take()).collect();
    assert_eq!(ports, json!([null, "port"]));
}

#[test]
fn an_address_whose_delete_was_cut_off_still_puts_the_instances_own_back() {
    let cloud = launching();
    let idle = with(own_floating_ip(), json!({ "port_id": null }));
    cloud
        .on("GET /floatingips", json!({ "floatingips": [idle] }))
        .in_turn("GET /floatingips/address", [not_found()])
        .on("PUT /floatingips/own", json!({ "floatingip": own_floating_ip() }));
    let mut address = cloud.existing("address", "address", json!({ "instance": SERVER }));
    address.request.id = "another".into();
    address.down().unwrap();
    assert_eq!(cloud.changes(), ["PUT /floatingips/own"]);
}
