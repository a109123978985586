use mortise_sdk::fake::Host;
use mortise_sdk::{Finding, Json, json};

use crate::PLUGIN;

fn host() -> Host {
    let host = Host::new(PLUGIN);
    host.obliging_machine();
    host
}

fn written(host: &Host, config: Json) -> Vec<u8> {
    host.object("file", config).up().unwrap();
    host.commands().pop().unwrap().uploads.remove(0).content
}

fn check_template(source: &str, vars: Json, unknown: &[&str]) -> Vec<Finding> {
    let host = host();
    host.file("app.j2", source);
    let mut file = host.object("file", json!({ "path": "/a", "template": "app.j2", "vars": vars }));
    file.request.unknown = unknown.iter().map(|place| format!("/vars{place}")).collect();
    file.validate().unwrap()
}

#[test]
fn a_template_keeps_its_last_newline_and_escapes_nothing() {
    let host = host();
    host.file(
        "a.html",
        "{% for k, v in map | items %}\r\n{{ k }}={{ v }}\r\n{% endfor %}\r\nend\r\n",
    );
    let vars = json!({ "map": { "z": "<&>", "a": 1 } });
    let config = json!({ "path": "/a", "template": "a.html", "vars": vars });
    assert_eq!(written(&host, config), b"z=<&>\na=1\nend\n");
}

#[test]
fn a_source_is_copied_byte_for_byte() {
    let host = host();
    host.file("blob", b"\xef\xbb\xbf\r\n\0\xff".to_vec());
    assert_eq!(
        written(&host, json!({ "path": "/a", "source": "blob" })),
        b"\xef\xbb\xbf\r\n\0\xff"
    );
}

#[test]
fn a_mistake_in_a_template_is_found_with_its_line() {
    for (source, cause) in [
        ("ok\n{{ port }\n", "syntax error"),
        ("ok\n{{ prot }}\n", "`prot`"),
        ("ok\n{{ port | nonesuch }}\n", "unknown filter"),
        ("ok\n{% include 'other' %}\n", "include"),
    ] {
        for unknown in [&[][..], &["/port"]] {
            let findings = check_template(source, json!({ "port": 1 }), unknown);
            let [finding] = &findings[..] else { panic!("{source:?}: {findings:?}") };
            assert!(finding.message.contains(cause), "{}", finding.message);
            assert_eq!((finding.file.as_deref(), finding.line), (Some("app.j2"), Some(2)));
        }
    }
}

#[test]
fn a_missing_variable_is_found_inside_a_loop_over_an_unknown_list() {
    let source = "{% for peer in peers %}\n{{ peer.ip }}:{{ prot }}\n{% endfor %}";
    let findings = check_template(source, json!({ "peers": null }), &["/peers"]);
    assert!(findings[0].message.contains("`prot`"), "{findings:?}");
}

#[test]
fn what_is_done_with_an_unknown_value_is_no_mistake() {
    for source in [
        "{{ it + 1 }}",
        "{{ it.a.b[3] | upper }} {{ other | default('') }}",
        "{% set one = it | selectattr('role', 'eq', 'x') | first %}{{ one.ip }}",
        "{% for key, value in it | items %}{{ key }}{% endfor %}",
    ] {
        assert_eq!(check_template(source, json!({ "it": null }), &["/it"]), [], "{source}");
    }
    assert_eq!(check_template("{{ anything }}", Json::Null, &[""]), []);
}

#[test]
fn a_mode_means_its_digits_whether_yaml_made_it_text_or_a_number() {
    for mode in [json!("0640"), json!(640), json!("0o640")] {
        let host = host();
        written(&host, json!({ "path": "/a", "content": "", "mode": mode }));
        assert!(host.commands()[0].arguments.contains(&"0640".to_owned()), "{mode}");
    }
}

#[test]
fn every_mistake_is_reported_at_its_property() {
    let host = host();
    let places = |config| -> Vec<_> {
        let findings = host.object("file", config).validate().unwrap();
        findings.into_iter().map(|it| it.property.unwrap_or_default()).collect()
    };
    let config =
        json!({ "path": "~/a", "mode": 493, "owner": "a:b", "source": "no", "vars": { "a": 1 } });
    assert_eq!(places(config), ["/path", "/mode", "/owner", "/source", "/vars"]);
    assert_eq!(places(json!({ "path": "/etc/", "mode": "u+x" })), ["/path", "/mode", ""]);
    assert_eq!(places(json!({ "path": "../a", "content": "", "source": "b" })), ["/path", ""]);
}

#[test]
fn the_stamp_follows_the_content_without_being_made_from_it() {
    let host = host();
    let config = json!({ "path": "/a", "content": "secret" });
    let (mut file, mut twin) = (host.object("file", config.clone()), host.object("file", config));
    file.up().and_then(|()| twin.up()).unwrap();
    let first = file.outputs["stamp"].clone();
    assert_ne!(first, twin.outputs["stamp"]);

    file.change(json!({ "path": "/a", "content": "secret", "mode": 600 })).unwrap();
    assert_eq!(file.outputs["stamp"], first);
    file.change(json!({ "path": "/a", "content": "other" })).unwrap();
    assert_ne!(file.outputs["stamp"], first);
}
