use std::io::Read;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use mortise_sdk::fake::{Host, Object};
use mortise_sdk::{Json, json};

use crate::PLUGIN;

fn object(host: &Host, parts: Json) -> Object {
    host.object("cloud-config", json!({ "parts": parts }))
}

pub fn user_data(mut object: Object) -> String {
    object.up().unwrap();
    object.outputs["user_data"].as_str().unwrap().to_owned()
}

/// The headers and the decoded body of each part.
fn sections(user_data: &str) -> Vec<(&str, Vec<u8>)> {
    let sections = user_data.split("--mortise-user-data").skip(1);
    let sections = sections.filter_map(|section| section.split_once("\n\n"));
    sections
        .map(|(head, body)| (head, BASE64_STANDARD.decode(body.replace('\n', "")).unwrap()))
        .collect()
}

/// Each finding as `code property line`.
pub fn findings(object: &Object) -> Vec<String> {
    let show = |it: mortise_sdk::Finding| {
        format!("{} {} {}", it.code, it.property.unwrap(), it.line.unwrap_or(0))
    };
    object.validate().unwrap().into_iter().map(show).collect()
}

fn note(content: impl Into<String>) -> Json {
    json!({ "file": { "path": "/note", "content": content.into() } })
}

/// Text that compresses to about half its length.
pub fn noise(length: usize) -> String {
    let numbers =
        std::iter::successors(Some(1_u64), |n| Some(n.wrapping_mul(6364136223846793005) | 1));
    numbers
        .flat_map(|n| format!("{:08x}", n >> 32).into_bytes())
        .take(length)
        .map(char::from)
        .collect()
}

#[test]
fn each_part_has_its_type_and_a_name_that_sorts_in_order() {
    let host = Host::new(PLUGIN);
    host.file("web/set up.sh", "\u{feff}#!/bin/sh\r\nid\r\n").file("base.yaml", "a: yes\r\n");
    let parts = json!([{ "script": "web/set up.sh" }, { "cloud_config": "base.yaml" }]);
    let text = user_data(object(&host, parts.clone()));
    let [(script, script_body), (config, config_body)] = &sections(&text)[..] else { panic!() };
    assert!(script.contains("text/x-shellscript") && script.contains("part-000-setup.sh"));
    assert!(config.contains("text/cloud-config") && config.contains("Merge-Type: list(append)"));
    assert_eq!(script_body, b"#!/bin/sh\nid\n");
    assert_eq!(config_body, b"#cloud-config\na: yes\n");
    assert_eq!(user_data(object(&host, parts)), text);
}

#[test]
fn it_is_compressed_only_near_the_limit_of_its_provider() {
    let host = Host::new(PLUGIN);
    assert!(!user_data(object(&host, json!([note(noise(10_000))]))).contains("gzip"));

    let mut large = object(&host, json!([note(noise(11_000))]));
    let (text, mut unpacked) =
        (user_data(object(&host, json!([note(noise(11_000))]))), String::new());
    flate2::read::GzDecoder::new(&sections(&text)[0].1[..]).read_to_string(&mut unpacked).unwrap();
    assert!(unpacked.starts_with("#cloud-config-archive\n") && unpacked.contains(&noise(11_000)));

    large.request.target.provider = "openstack".into();
    assert!(!user_data(large).contains("gzip"));
}

#[test]
fn too_much_is_found_even_while_some_is_unknown_and_blames_the_largest_part() {
    let parts = json!([{ "script": { "inline": null } }, note(noise(30_000)), note("small")]);
    let mut large = object(&Host::new(PLUGIN), parts);
    large.request.unknown = vec!["/parts/0/script/inline".into()];
    assert_eq!(findings(&large), ["user-data-too-large /parts/1 0"]);

    let mut large = object(&Host::new(PLUGIN), json!([note(noise(30_000))]));
    assert!(large.up().unwrap_err().message.contains("the limit is 16384"));
    large.request.config["limit"] = 32_000.into();
    assert!(user_data(large).len() <= 32_000);
}

#[test]
fn a_broken_cloud_config_is_found_with_its_line() {
    for (text, line) in [
        ("#cloud-config\nruncmd:\n  - a\n b: c\n", 4),
        ("runcmd: [a]\nusers:\n  - {name: x}\nruncmd: [b]\n", 4),
        ("a: 1\n---\nb: 2\n", 2),
        ("a: 1\nb: !Ref c\n", 2),
        ("a: 1\nb: {{ name }}\n", 2),
        ("#!/bin/sh\necho\n", 2),
        ("#cloud-config\n", 1),
    ] {
        let host = Host::new(PLUGIN);
        let broken = object(host.file("c.yaml", text), json!([{ "cloud_config": "c.yaml" }]));
        assert_eq!(findings(&broken), [format!("bad-cloud-config /parts/0/cloud_config {line}")]);
    }
}

#[test]
fn anchors_binary_values_and_templates_are_not_faults() {
    let host = Host::new(PLUGIN);
    host.file(
        "a.yaml",
        "a: &x {k: !!binary aGk=}\nb: {<<: *x, k: 2}\nc: [{k: 1}, {k: 2}]\nd: *x\n",
    );
    host.file("b.yaml", "## template: jinja\nhostname: {{ v1.instance_id }}\n");
    let sound = object(&host, json!([{ "cloud_config": "a.yaml" }, { "cloud_config": "b.yaml" }]));
    assert_eq!(findings(&sound), [""; 0]);
}

#[test]
fn every_wrong_part_is_reported_at_its_property() {
    let host = Host::new(PLUGIN);
    host.file("bare.sh", "echo\n").file("latin.sh", b"#!/bin/sh\n# caf\xe9\n".to_vec());
    let file = |name: &str, value| json!({ "file": { "path": "/a", "content": "", name: value } });
    let (parts, expected): (Vec<_>, Vec<_>) = [
        (json!({}), "bad-part /parts/0 0"),
        (json!({ "script": "bare.sh" }), "missing-shebang /parts/1/script 1"),
        (json!({ "script": "gone.sh" }), "missing-file /parts/2/script 0"),
        (json!({ "script": "latin.sh" }), "script-encoding /parts/3/script 0"),
        (json!({ "script": "bare.sh", "env": { "A-B": 1 } }), "bad-variable /parts/4/env/A-B 0"),
        (json!({ "cloud_config": {}, "env": { "A": 1 } }), "bad-part /parts/5/env 0"),
        (json!({ "cloud_config": "a: b\n" }), "bad-part /parts/6/cloud_config 0"),
        (file("path", "etc/motd"), "bad-file /parts/7/file/path 0"),
        (file("mode", "rw"), "bad-file /parts/8/file/mode 0"),
        (file("owner", "a:b:c"), "bad-file /parts/9/file/owner 0"),
        (file("source", "bare.sh"), "bad-part /parts/10/file 0"),
    ]
    .into_iter()
    .unzip();
    assert_eq!(findings(&object(&host, parts.into())), expected);
}

#[test]
fn what_is_unknown_is_not_wrong() {
    let file = json!({ "file": { "path": null, "source": null, "mode": null, "owner": null } });
    let parts = json!([null, { "script": null, "env": null }, { "cloud_config": null }, file]);
    let mut unknown = object(&Host::new(PLUGIN), parts);
    let places =
        "0 1/script 1/env 2/cloud_config 3/file/path 3/file/source 3/file/mode 3/file/owner";
    unknown.request.unknown = places.split(' ').map(|place| format!("/parts/{place}")).collect();
    assert_eq!(findings(&unknown), [""; 0]);
}

#[test]
fn only_a_value_that_cannot_be_merged_gets_a_warning() {
    let host = Host::new(PLUGIN);
    host.file("c.yaml", "runcmd: [a]\napt: {proxy: one, retries: 3}\n");
    let second = json!({ "runcmd": ["b"], "apt": { "proxy": "two", "retries": 3, "conf": "" } });
    let both = object(&host, json!([{ "cloud_config": "c.yaml" }, { "cloud_config": second }]));
    let [warning] = &both.validate().unwrap()[..] else { panic!() };
    assert!(warning.message.starts_with("`apt.proxy` has another value in `parts[0]`"));
}

#[test]
fn the_output_is_unsettled_only_by_an_edit_that_alters_it() {
    let host = Host::new(PLUGIN);
    let parts = json!([{ "script": "a.sh" }]);
    let mut made = object(host.file("a.sh", "#!/bin/sh\nid\n"), parts.clone());
    made.up().unwrap();
    let unsettled = |made: &Object, config| made.diff(config).unwrap().unknown_outputs.len();
    assert_eq!(unsettled(&made, json!({ "parts": parts, "limit": 9000 })), 0);
    assert_eq!(unsettled(&made, json!({ "parts": [note("new")] })), 1);

    made.request.changed_files = vec!["a.sh".into()];
    for (text, outputs) in [("#!/bin/sh\r\nid\r\n", 0), ("#!/bin/sh\npwd\n", 1)] {
        host.file("a.sh", text);
        assert_eq!(unsettled(&made, json!({ "parts": parts })), outputs);
    }
}
