use mortise_sdk::{Finding, Json, Step, json};

use super::cloud::*;
use super::launch::{launching, sent};

fn findings(cloud: &Cloud, config: Json) -> Vec<Finding> {
    cloud.object("instance", with(json!({ "image": "debian-12" }), config)).preflight().unwrap()
}

fn chosen_image(alias: &str, images: Json) -> Json {
    let cloud = launching();
    cloud.images(images);
    cloud.object("instance", json!({ "image": alias })).call(Step::Create).unwrap();
    sent(&cloud)["imageRef"].take()
}

#[test]
fn an_alias_finds_the_names_that_clouds_usually_give() {
    for (alias, name) in [
        ("debian-12", "Debian 12"),
        ("debian-12", "Debian GNU/Linux 12 (Bookworm)"),
        ("debian-12", "debian-12-genericcloud-amd64.qcow2"),
        ("ubuntu-24.04", "Ubuntu 24.04 LTS Noble Numbat"),
        ("ubuntu-24.04", "noble-server-cloudimg-amd64"),
        ("ubuntu-24.04", "ubuntu2404-x86_64"),
    ] {
        let images = json!([
            { "id": "wanted", "name": name },
            { "id": "a", "name": "Debian 12 - Docker", "os_distro": "debian", "os_version": "12" },
            { "id": "b", "name": "Ubuntu 24.04 arm64" },
            { "id": "c", "name": "Debian 11" },
            { "id": "d", "name": null },
        ]);
        assert_eq!(chosen_image(alias, images), "wanted", "{name}");
    }
}

#[test]
fn an_alias_goes_by_properties_and_passes_over_snapshots_and_other_architectures() {
    let debian = json!({ "name": "base", "os_distro": "Debian", "os_version": "12.5" });
    let images = json!([
        with(debian.clone(), json!({ "id": "snapshot", "image_type": "snapshot" })),
        with(debian.clone(), json!({ "id": "arm", "architecture": "aarch64" })),
        with(debian.clone(), json!({ "id": "later", "os_version": "120" })),
        with(debian, json!({ "id": "wanted" })),
    ]);
    assert_eq!(chosen_image("debian-12", images), "wanted");
}

#[test]
fn an_ambiguous_name_lists_the_matches_and_a_missing_one_what_there_is() {
    let cloud = Cloud::new();
    cloud.images(json!([{ "id": "1", "name": "base" }, { "id": "2", "name": "base" }]));
    let [image, size] = &findings(&cloud, json!({ "image": "base", "size": "huge" }))[..] else {
        panic!("one mistake hid the other");
    };
    assert_eq!(image.message, "`base` could be 2 images: `base` (1), `base` (2)");
    assert_eq!(size.help.as_deref(), Some("it has `m1.medium`, `m1.small`"));
    assert_eq!(size.property.as_deref(), Some("/size"));
}

#[test]
fn a_bad_name_in_the_settings_is_blamed_on_them() {
    let mut instance = Cloud::new().object("instance", json!({ "image": "debian-12" }));
    instance.request.target.settings.insert("sizes".into(), json!({ "small": "gone" }));
    let message = instance.preflight().unwrap().remove(0).message;
    assert!(message.ends_with("`gone` (from the target's setting `sizes.small`)"), "{message}");
}

#[test]
fn a_size_is_the_smallest_flavour_with_about_its_memory() {
    for (size, wanted) in [("small", "b"), ("medium", "d"), ("large", "d")] {
        let cloud = launching();
        cloud.flavours(&[
            ("a", 1024, 10),
            ("e", 2000, 0),
            ("c", 2000, 50),
            ("b", 2000, 25),
            ("d", 7000, 50),
        ]);
        cloud
            .object("instance", json!({ "image": "debian-12", "size": size }))
            .call(Step::Create)
            .unwrap();
        assert_eq!(sent(&cloud)["flavorRef"], wanted, "{size}");
    }
    let found = findings(Cloud::new().flavours(&[("vast", 65536, 10)]), json!({}));
    assert!(found[0].message.contains("no flavour with about 2048 MB"), "{found:?}");
}

#[test]
fn preflight_finds_an_image_that_does_not_fit() {
    for (image, config, property) in [
        (json!({ "min_ram": 4096 }), json!({}), "/size"),
        (json!({ "min_disk": 21 }), json!({}), "/size"),
        (json!({ "virtual_size": (3u64 << 30) + 1 }), json!({ "disk_gb": 3 }), "/disk_gb"),
    ] {
        let cloud = Cloud::new();
        cloud.images(json!([with(json!({ "id": "image", "name": "debian-12" }), image)]));
        let [found] = &findings(&cloud, config)[..] else { panic!("not one finding") };
        assert_eq!((found.code, found.property.as_deref()), ("image-does-not-fit", Some(property)));
    }
}

#[test]
fn preflight_finds_each_quota_that_is_used_up_and_takes_minus_one_for_none() {
    let cloud = Cloud::new();
    let limits = json!({
        "maxTotalInstances": -1, "totalInstancesUsed": 5, "maxTotalCores": 6, "totalCoresUsed": 5,
        "maxTotalRAMSize": 4096, "totalRAMUsed": 3000,
    });
    let quota = json!({ "floatingip": { "limit": 2, "used": 1, "reserved": 1 } });
    cloud.on("GET /limits", json!({ "limits": { "absolute": limits } }));
    cloud.on("GET /quotas/~project/details", json!({ "quota": quota }));
    let messages: Vec<_> = findings(&cloud, json!({})).into_iter().map(|it| it.message).collect();
    let expected = [
        "the quota is 4096 MB of memory, with 3000 in use",
        "the quota is 2 floating IPs, with 2 in use",
    ];
    assert_eq!(messages, expected);

    cloud.in_turn("GET /quotas/~project/details", [neutron_refusal(403, "AdminRequired")]);
    assert_eq!(findings(&cloud, json!({})).len(), 1);
}

#[test]
fn another_deployments_network_does_not_make_the_usual_one_ambiguous() {
    let cloud = Cloud::new();
    let network = |id, description| json!({ "id": id, "name": id, "subnets": ["sub"], "description": description });
    let bare = json!({ "id": "bare", "subnets": [] });
    cloud.on(
        "GET /networks?project_id",
        json!({ "networks": [network("net", ""), network("made", MARK), bare] }),
    );
    assert_eq!(findings(&cloud, json!({})), []);

    cloud.on(
        "GET /networks?project_id",
        json!({ "networks": [network("net", ""), network("two", "")] }),
    );
    let message = findings(&cloud, json!({})).remove(0).message;
    assert!(message.ends_with("several networks: `net` (net), `two` (two)"), "{message}");
}

#[test]
fn preflight_never_makes_the_call_that_allocates_a_network() {
    let cloud = Cloud::new();
    let public = json!({ "id": "ext", "router:external": true, "is_default": true });
    cloud
        .on("GET /networks?project_id", json!({ "networks": [] }))
        .on("GET /networks?shared", json!({ "networks": [] }))
        .on("GET /networks?router:external", json!({ "networks": [public] }))
        .in_turn(
            "GET /subnetpools",
            [ok(json!({ "subnetpools": [{ "id": "pool" }] })), ok(json!({ "subnetpools": [] }))],
        );
    assert_eq!(findings(&cloud, json!({})), []);
    assert!(findings(&cloud, json!({}))[0].message.contains("has no network"));
}
