use mortise_sdk::exec::{Exit, Job};
use mortise_sdk::fake::Host;
use mortise_sdk::{Effect, Json, json};

use crate::PLUGIN;
use crate::classes::Classes;

fn host() -> Host {
    let host = Host::new(PLUGIN);
    host.file("site.pp", "include app\n").file("modules/app/manifests/init.pp", "class app {}\n");
    host.file("modules/app/facts.d/size", "#!/bin/sh\n").obliging_machine();
    host
}

/// Makes every run end with this report, in the folder `/run`.
fn reporting(host: &Host, status: i32, errors: Json, resources: Json) {
    let report = json!({ "status": status, "errors": errors, "resources": resources });
    let outputs = format!("root=/run\nreport={report}\n").into_bytes();
    let exit = Exit { status: if status == 2 { 0 } else { status }, outputs, ..Exit::default() };
    host.machine(move |_| Ok(Job::Exited(exit.clone())));
}

fn resource(name: &str, file: &str, cause: Option<&str>) -> Json {
    let (location, failed) = (format!("(file: {file}, line: 7)"), cause.is_some());
    json!({ "name": name, "location": location, "failed": failed, "cause": cause, "properties": ["mode"] })
}

fn mistakes(type_name: &str, config: Json) -> Vec<String> {
    let findings = host().object(type_name, config).validate().unwrap();
    findings.into_iter().map(|it| it.property.unwrap_or(it.code.into())).collect()
}

#[test]
fn secrets_travel_only_in_files_that_others_cannot_read() {
    let host = host();
    let config = json!({
        "modules": [{ "git": "https://ci:hunter2@git.test/app.git", "tag": "v1", "name": "app" }],
        "classes": { "app": { "password": "hunter2" } },
        "facts": { "token": "hunter2" },
        "hiera": { "app::key": "hunter2" },
    });
    host.object("puppet", config).up().unwrap();
    let [command] = &host.commands()[..] else { panic!("it takes one job") };
    assert!(command.arguments.contains(&"https://git.test/app.git".into()));
    assert!(!format!("{:?}{:?}", command.arguments, command.environment).contains("hunter2"));
    let holders =
        command.uploads.iter().filter(|it| it.content.windows(7).any(|it| it == b"hunter2"));
    assert_eq!(holders.map(|it| it.mode).collect::<Vec<_>>(), [0o600; 4]);
}

#[test]
fn a_modules_programs_are_executable() {
    let host = host();
    host.object("puppet", json!({ "manifest": "site.pp", "modules": ["./modules/"] }))
        .up()
        .unwrap();
    let uploads = &host.commands()[0].uploads;
    let mode = |end| uploads.iter().find(|it| it.path.ends_with(end)).map(|it| it.mode);
    assert_eq!(mode("/0.modules/app/facts.d/size"), Some(0o755));
    assert_eq!(mode("/0.modules/app/manifests/init.pp"), Some(0o644));
}

#[test]
fn a_failure_names_the_first_resource_by_its_path_in_the_repository() {
    let host = host();
    let failed = json!([
        resource("File[/a]", "/run/manifest", None),
        resource("Exec[b]", "/run/1.modules/db/manifests/init.pp", Some("it returned 1")),
        resource("Exec[c]", "/run/0.modules/app/manifests/init.pp", Some("so did this")),
    ]);
    reporting(&host, 6, json!([]), failed);
    let modules = json!(["modules", { "git": "git://git.test/db", "tag": "v2", "name": "db" }]);
    let mut puppet = host.object("puppet", json!({ "manifest": "site.pp", "modules": modules }));
    let failure = puppet.up().unwrap_err();
    assert_eq!(
        failure.message,
        "Puppet failed at Exec[b] (file: manifests/init.pp, line: 7) and 1 more: it returned 1"
    );
    assert_eq!(failure.property.as_deref(), Some("/modules/1"));
    assert_eq!(failure.hint.as_deref(), Some("the file is in git://git.test/db at tag `v2`"));
}

#[test]
fn drift_hides_secrets_passes_over_notices_and_takes_an_update() {
    let host = host();
    let config = json!({ "manifest": "site.pp", "hiera": { "key": "hunter2" } });
    let mut puppet = host.object("puppet", config.clone());
    puppet.request.secret = vec!["/hiera/key".into()];
    let differing =
        ["Notify[hi]", "Exec[login hunter2]"].map(|it| resource(it, "/run/manifest", None));
    reporting(&host, 0, json!([]), json!(differing));
    let found = puppet.read().unwrap().unwrap()["config"]["drift"].take();
    assert_eq!(found, json!(["Exec[login (secret)] (file: site.pp, line: 7): mode"]));

    puppet.request.config["drift"] = found;
    assert_eq!(puppet.diff(config).unwrap().effect(), Some(Effect::Update));
    reporting(&host, 0, json!([]), json!([]));
    assert_eq!(puppet.read().unwrap().unwrap()["config"], json!({ "drift": null }));
}

#[test]
fn code_that_no_longer_compiles_is_drift_and_holds_up_no_plan() {
    let host = host();
    reporting(&host, 1, json!(["no fact\nat all (file: /run/manifest, line: 2)"]), json!([]));
    let seen = host.object("puppet", json!({ "manifest": "site.pp" })).read().unwrap().unwrap();
    assert_eq!(seen["config"]["drift"], json!(["Puppet failed: no fact (file: site.pp, line: 2)"]));
}

#[test]
fn with_drift_off_a_read_runs_nothing() {
    let host = host();
    host.object("puppet", json!({ "manifest": "site.pp", "drift": false })).read().unwrap();
    assert_eq!(host.commands(), []);
}

#[test]
fn every_mistake_in_what_to_apply_is_reported_at_its_property() {
    let git = json!({ "git": "", "tag": "v 1", "path": "a/../..", "name": "My-Module" });
    let config = json!({
        "manifest": "modules/app/facts.d",
        "modules": ["nowhere", "modules/app", git],
        "classes": { "App": null, "db": { "max-size": 1 } },
        "facts": { "Role": 1 },
    });
    let expected = "/classes/App /classes/db/max-size /facts/Role /manifest /modules/0 /modules/1 \
        /modules/2/git /modules/2/tag /modules/2/path /modules/2/name";
    assert_eq!(mistakes("puppet", config).join(" "), expected);
    assert_eq!(mistakes("puppet", json!({ "modules": ["modules"] })), ["nothing-to-apply"]);
}

#[test]
fn a_certname_that_puppet_would_refuse_is_a_mistake() {
    for certname in ["Web1", "../ca", "ca", "", &"a".repeat(65)] {
        assert_eq!(mistakes("puppet-node", json!({ "certname": certname })), ["/certname"]);
        let agent = json!({ "server": "puppet", "certname": certname });
        assert_eq!(mistakes("puppet-agent", agent), ["/certname"]);
    }
}

#[test]
fn a_certname_that_was_unknown_is_checked_before_it_is_used() {
    let host = host();
    let failure = host.object("puppet-node", json!({ "certname": "Web1" })).up().unwrap_err();
    assert_eq!(failure.property.as_deref(), Some("/certname"));
    assert_eq!(host.commands(), []);
}

#[test]
fn an_agent_has_either_an_enrolment_or_a_certname() {
    assert_eq!(mistakes("puppet-agent", json!({ "server": "puppet" })), ["bad-enrolment"]);
    let config = json!({ "server": "puppet", "enrolment": null, "environment": "test" });
    let mut agent = host().object("puppet-agent", config);
    agent.request.unknown = vec!["/enrolment".into()];
    let [finding] = &agent.validate().unwrap()[..] else { panic!("there is one mistake") };
    assert_eq!(finding.message, "`environment` cannot go with `enrolment`");
}

#[test]
fn a_parameter_cannot_break_out_of_the_servers_manifest() {
    let given = json!({ "base": null, "web": { "motd": "it's $x\\", "ports": [80, null] } });
    let classes: Classes = serde_json::from_value(given).unwrap();
    let manifest = classes.as_manifest_for("web1", "7");
    assert_eq!(
        manifest.lines().skip(1).collect::<Vec<_>>(),
        [
            "if $trusted['certname'] == 'web1' {",
            r"  class { 'web': * => { 'motd' => 'it\'s $x\\', 'ports' => [80, undef] } }",
            "  include 'base'",
            "}",
        ]
    );
}
