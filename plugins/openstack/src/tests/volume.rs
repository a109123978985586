use mortise_sdk::fake::Object;
use mortise_sdk::{FailureKind, Json, json};

use super::cloud::*;

fn is(status: &str, size: u32) -> Answer {
    let attachments =
        (status == "in-use").then(|| json!({ "server_id": SERVER, "device": "/dev/vdb" }));
    let metadata =
        json!({ "mortise:id": OBJECT, "mortise:deployment": "test", "attached_mode": "rw" });
    ok(json!({ "volume": {
        "id": "disk", "status": status, "size": size, "metadata": metadata,
        "attachments": attachments.as_slice(),
    }}))
}

/// A volume that Cinder shows in each of these ways in turn.
fn showing(config: Json, answers: impl IntoIterator<Item = Answer>) -> (Cloud, Object) {
    let cloud = Cloud::new();
    cloud
        .in_turn("GET /volumes/disk", answers)
        .on("GET /volumes/detail", json!({ "volumes": [] }))
        .on("POST /volumes/disk/action", json!({}))
        .on("DELETE /volumes/disk", json!({}))
        .on(&format!("POST /servers/{SERVER}/os-volume_attachments"), json!({}))
        .on(&format!("DELETE /servers/{SERVER}/os-volume_attachments/disk"), json!({}));
    let volume = cloud.existing("volume", "disk", config);
    (cloud, volume)
}

fn attached(size: u32) -> Json {
    json!({ "size_gb": size, "instance": SERVER })
}

#[test]
fn only_growing_while_attached_needs_a_later_version() {
    for (status, instance, version) in
        [("available", None, None), ("in-use", Some(SERVER), Some("volume 3.42"))]
    {
        let config = |size: u32| json!({ "size_gb": size, "instance": instance });
        let (cloud, mut volume) =
            showing(config(1), [is(status, 1), is("extending", 1), is(status, 2)]);
        volume.change(config(2)).unwrap();
        let [extend] = &cloud.calls("POST /volumes/disk/action")[..] else {
            panic!("not one call")
        };
        let header = extend.headers.iter().find(|(name, _)| name == "openstack-api-version");
        assert_eq!(header.map(|(_, value)| value.as_str()), version);
    }
}

#[test]
fn metadata_that_cinder_adds_is_no_drift() {
    let (_, volume) = showing(attached(1), [is("in-use", 1)]);
    assert_eq!(volume.read().unwrap().unwrap()["config"], json!({}));
}

#[test]
fn an_attachment_that_nova_quietly_undoes_is_reported_and_not_asked_for_again() {
    let answers = [is("available", 1), is("reserved", 1), is("available", 1)];
    let (cloud, mut volume) = showing(json!({ "size_gb": 1 }), answers);
    assert_eq!(volume.change(attached(1)).unwrap_err().property.as_deref(), Some("/instance"));
    assert_eq!(cloud.changes().len(), 1);
}

#[test]
fn a_volume_is_detached_before_it_is_deleted_and_waited_for_until_it_is_gone() {
    let answers = ["in-use", "detaching", "available", "deleting"].map(|status| is(status, 1));
    let (cloud, mut volume) = showing(attached(1), answers.into_iter().chain([not_found()]));
    volume.down().unwrap();
    let detach = format!("DELETE /servers/{SERVER}/os-volume_attachments/disk");
    assert_eq!(cloud.changes(), [&detach, "DELETE /volumes/disk"]);
    assert_eq!(cloud.calls("GET /volumes/disk").len(), 5);
}

#[test]
fn snapshots_are_named_as_what_keeps_a_volume_and_are_not_waited_for() {
    let (cloud, mut volume) = showing(json!({ "size_gb": 1 }), [is("available", 1)]);
    cloud
        .in_turn(
            "DELETE /volumes/disk",
            [refusal(400, "Invalid volume: Volume status must be available")],
        )
        .on("GET /snapshots", json!({ "snapshots": [{ "volume_id": "disk" }] }));
    let failure = volume.down().unwrap_err();
    assert_eq!(
        (failure.kind, &*failure.message),
        (FailureKind::Fatal, "the volume disk has snapshots")
    );
}

#[test]
fn a_volume_that_cinder_failed_to_make_is_deleted_by_the_next_try() {
    let answers = [is("error", 1), is("error", 1), not_found(), is("available", 1)];
    let (cloud, mut volume) = showing(json!({ "size_gb": 1 }), answers);
    cloud.in_turn("POST /volumes", [is("creating", 1)]);
    assert!(volume.up().unwrap_err().message.contains("`error`"));
    volume.up().unwrap();
    assert_eq!(cloud.changes(), ["DELETE /volumes/disk", "POST /volumes"]);
}
