use mortise_sdk::FailureKind::*;
use mortise_sdk::{Failure, Json, json};

use super::cloud::*;
use crate::api::Service::{self, Cinder, Glance, Neutron, Nova};

fn failure(service: Service, answer: Answer) -> Failure {
    let path = match service {
        Nova => "servers",
        Neutron => "ports",
        Cinder => "volumes",
        Glance => unreachable!("the plugin changes nothing in Glance"),
    };
    Cloud::new().in_turn(&format!("POST /{path}"), [answer]);
    service.post(&[path], json!({})).send().unwrap_err()
}

#[test]
fn a_quota_is_never_retried_whichever_status_it_has() {
    for (service, answer) in [
        (Neutron, neutron_refusal(409, "OverQuota")),
        (Nova, refusal(403, "Quota exceeded for cores: Requested 2, but already used 20 of 20")),
        (Nova, refusal(403, "Maximum number of ports exceeded")),
        (Cinder, refusal(413, "VolumeLimitExceeded: Maximum number of volumes allowed (10)")),
    ] {
        let failure = failure(service, answer);
        assert_eq!((failure.kind, failure.hint.as_deref()), (Fatal, Some(crate::quota::HINT)));
    }
}

#[test]
fn each_refusal_has_the_kind_that_decides_its_retry() {
    for (service, answer, kind) in [
        (Neutron, neutron_refusal(409, "SecurityGroupInUse"), Conflict),
        (Neutron, neutron_refusal(409, "IpAddressGenerationFailure"), Fatal),
        (Neutron, neutron_refusal(409, "RouterExternalGatewayInUseByFloatingIp"), Fatal),
        (Neutron, neutron_refusal(409, "SecurityGroupRuleExists"), Transient),
        (Neutron, neutron_refusal(404, "ExternalGatewayForFloatingIPNotFound"), Invalid),
        (Neutron, neutron_refusal(404, "SecurityGroupNotFound"), NotFound),
        (Neutron, neutron_refusal(503, "NoNetworkAvailable"), Fatal),
        (
            Nova,
            refusal(409, "Cannot 'stop' instance 1 while it is in task_state resize_prep"),
            Conflict,
        ),
        (Nova, refusal(409, "Instance 1 is locked"), Denied),
        (Nova, refusal(403, "Policy doesn't allow os_compute_api:servers:create"), Denied),
        (Nova, refusal(400, "Invalid volume: volume 1 already attached"), Conflict),
        (Nova, refusal(400, "Invalid key_name provided."), Invalid),
        (Nova, (429, "slow down".into()), Throttled),
        (Cinder, (503, "".into()), Transient),
    ] {
        assert_eq!(failure(service, answer.clone()).kind, kind, "{answer:?}");
    }
}

#[test]
fn a_refusal_points_at_the_property() {
    let no_key = failure(Nova, refusal(400, "Invalid key_name provided."));
    assert_eq!(no_key.property.as_deref(), Some("/key"));
    assert_eq!(no_key.message, "Nova refused POST /servers: Invalid key_name provided. (400)");
}

#[test]
fn a_404_from_something_on_the_way_does_not_mean_that_the_object_is_gone() {
    let cloud = Cloud::new();
    cloud.in_turn("GET /security-groups/group", [(404, "<h1>Not\nFound</h1><hr>nginx".into())]);
    let failure = cloud.existing("firewall", "group", json!({})).read().unwrap_err();
    assert!(failure.message.ends_with(": Not Found nginx (404)"), "{failure}");
}

#[test]
fn a_cloud_that_is_too_old_is_told_which_version_is_needed() {
    let cloud = Cloud::new();
    cloud.in_turn("GET /limits", [refusal(406, "Minimum is 2.1 and maximum is 2.42.")]);
    let failure =
        cloud.object("instance", json!({ "image": "debian-12" })).preflight().unwrap_err();
    assert_eq!(failure.message, "this cloud's Nova is older than API version 2.52");
    assert!(failure.hint.unwrap().contains("maximum is 2.42"));
}

#[test]
fn a_list_follows_the_marker_of_each_link_and_keeps_its_own_filters() {
    let cloud = Cloud::new();
    let links = json!([
        { "rel": "previous", "href": "https://real.example/v2.0/ports?marker=0&page_reverse=True" },
        { "rel": "next", "href": "https://real.example/v2.0/ports?limit=1&marker=1" },
    ]);
    cloud.on("GET /ports?name=a%20b", json!({ "ports": [1], "ports_links": links }));
    cloud.on("GET /ports?name=a%20b&marker=1&limit=1", json!({ "ports": [2] }));
    assert_eq!(Neutron.get(&["ports"]).filter("name", "a b").all("ports"), Ok(vec![1, 2]));

    cloud.on("GET /images", json!({ "images": [1], "next": "/v2/images?marker=1" }));
    cloud.on("GET /images?marker=1", json!({ "images": [2] }));
    assert_eq!(Glance.get(&["images"]).all("images"), Ok(vec![1, 2]));
}

#[test]
fn pages_that_go_in_a_circle_are_an_error() {
    Cloud::new().on("GET /images", json!({ "images": [1], "next": "/v2/images?marker=1" }));
    let failure = Glance.get(&["images"]).all::<Json>("images").unwrap_err();
    assert!(failure.message.contains("circle"), "{failure}");
}

#[test]
fn a_filter_that_the_cloud_ignores_gets_nothing_of_anothers_deleted() {
    let other = json!({ "id": "other", "status": "available", "size": 1, "description": "mine" });
    for (type_name, config) in [
        ("instance", json!({ "image": "debian-12" })),
        ("volume", json!({ "size_gb": 1 })),
        ("firewall", json!({})),
    ] {
        let cloud = Cloud::new();
        cloud
            .on("GET /servers/detail", json!({ "servers": [other] }))
            .on("GET /volumes/detail", json!({ "volumes": [other] }))
            .on("GET /security-groups", json!({ "security_groups": [other] }))
            .on("GET /ports", json!({ "ports": [other] }))
            .on("GET /floatingips", json!({ "floatingips": [] }))
            .in_turn(&format!("DELETE /os-keypairs/mortise-instance-{OBJECT}"), [not_found()]);
        cloud.object(type_name, config).down().unwrap();
        assert!(cloud.changes().iter().all(|it| !it.contains("other")), "{type_name}");
    }
}

#[test]
fn each_service_has_its_own_limits_on_tags() {
    let long = "x".repeat(200);
    let faults = |type_name, config: Json, tags: Json| {
        let object = Cloud::new().object(type_name, with(config, json!({ "tags": tags })));
        object.validate().unwrap().into_iter().map(|it| it.property.unwrap()).collect::<Vec<_>>()
    };
    let tags = json!({ "a/b": "", "a=b": "", "readonly": "", "mortise:id": "", &long: long });
    let nova = faults("instance", json!({ "image": "i" }), tags.clone());
    assert_eq!(nova, ["/tags/a~1b", "/tags/a=b", "/tags/mortise:id"]);
    let cinder = faults("volume", json!({ "size_gb": 1 }), tags.clone());
    assert_eq!(cinder, ["/tags/a=b", "/tags/mortise:id", "/tags/readonly"]);
    let neutron = faults("address", json!({}), tags);
    assert_eq!(neutron, ["/tags/a=b", "/tags/mortise:id", &format!("/tags/{long}")]);
    let many: Json = (0..50).map(|n| (n.to_string(), "")).collect();
    assert_eq!(faults("network", json!({}), many), ["/tags"]);
}

#[test]
fn no_tag_of_neutrons_is_lost_in_reading() {
    for tags in [["a=1", "a=2"], ["a=1", "a"], ["a=", "b=c=d"]] {
        let mut tags = tags.map(String::from).to_vec();
        let mut again = crate::marks::to_neutron(&crate::marks::from_neutron(&tags));
        tags.sort();
        again.sort();
        assert_eq!(again, tags);
    }
}
