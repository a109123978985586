use std::time::Duration;

use mortise_sdk::exec::{Command, Exit, Job};
use mortise_sdk::fake::Host;
use mortise_sdk::{Effect, Json, Step, Wake, json};

use crate::PLUGIN;

fn ended(status: i32, reply: &Json) -> Job {
    Job::Exited(Exit { status, outputs: reply.to_string().into(), ..Exit::default() })
}

fn host() -> Host {
    let host = Host::new(PLUGIN);
    for name in ["create", "link", "start", "stop"] {
        host.file(&format!("{name}.sh"), "true\n");
    }
    host.machine(|_| Ok(ended(0, &json!({}))));
    host
}

fn config() -> Json {
    let run = |name: &str| json!({ "name": name, "script": format!("{name}.sh") });
    let instance = |id| json!({ "id": id, "name": "db" });
    json!({
        "node": { "id": "web_0", "name": "web", "properties": { "port": 80 } },
        "relationships": [{ "targets": [instance("db_0"), instance("db_1")] }],
        "create": [run("create")],
        "start": [run("start"), { "name": "establish", "script": "link.sh", "relationship": 0 }],
        "stop": [run("stop")],
    })
}

fn order(command: &Command) -> Json {
    let upload = command.uploads.iter().find(|it| it.path.ends_with("order.json")).unwrap();
    serde_json::from_slice(&upload.content).unwrap()
}

fn ran(host: &Host) -> Vec<String> {
    let text = |it: &Json| it.as_str().unwrap_or_default().to_owned();
    let line = |it: Json| text(&it["operation"]["name"]) + &text(&it["target"]);
    host.commands().iter().map(order).map(line).collect()
}

#[test]
fn a_step_goes_on_from_the_script_that_failed() {
    let host = host();
    host.machine(|it| Ok(ended((order(it)["target"] == "db_1").into(), &json!({}))));
    let mut node = host.object("node", config());
    let failure = node.up().unwrap_err();
    assert_eq!(failure.message, "the establish script `link.sh` for `db_1` exited with status 1");
    assert_eq!(failure.property.as_deref(), Some("/start/1/script"));

    host.machine(|_| Ok(ended(0, &json!({}))));
    node.run(Step::Start).unwrap();
    assert_eq!(ran(&host), ["create", "start", "establishdb_0", "establishdb_1", "establishdb_1"]);
}

#[test]
fn a_script_that_asks_for_another_try_gets_as_many_as_max_retries() {
    let host = host();
    host.machine(|_| Ok(ended(0, &json!({ "retry": { "message": "not yet", "after": 2 } }))));
    let mut config = config();
    config["create"][0]["max_retries"] = 2.into();
    let mut node = host.object("node", config);
    node.call(Step::Create).unwrap();
    assert_eq!(node.call(Step::Create), Ok(Some(Wake::Delay(Duration::from_secs(2)))));
    assert!(node.run(Step::Create).unwrap_err().message.ends_with("not yet"));
    assert_eq!(ran(&host), ["create"; 3]);
}

#[test]
fn the_higher_version_of_a_runtime_property_wins() {
    let copy = |version, value| json!({ "web": { "pid": { "version": version, "value": value } } });
    let host = host();
    host.machine(move |_| Ok(ended(0, &json!({ "properties": copy(1, "stale") }))));
    let mut config = config();
    config["node"]["ledgers"] = json!([{ "life": "web", "properties": copy(2, "fresh") }]);
    let mut node = host.object("node", config);
    node.up().unwrap();
    assert_eq!(node.outputs["runtime_properties"]["web_0"], json!({ "pid": "fresh" }));
}

#[test]
fn only_the_files_that_are_mentioned_go_to_the_machine() {
    let host = host();
    host.file(
        "create.sh",
        "ctx download-resource \"conf/$name\"; . $(ctx download-resource lib.sh)",
    );
    host.file("lib.sh", "ctx download_resource 'web/a page.html'");
    for path in ["conf/a", "config/b", "web/a page.html", "web/b.html", "inputs.yaml"] {
        host.file(path, "");
    }
    host.object("node", config()).run(Step::Create).unwrap();
    let uploads = host.commands().remove(0).uploads;
    let sent: Vec<_> =
        uploads.iter().filter_map(|it| it.path.strip_prefix(".cloudify/blueprint/")).collect();
    assert_eq!(sent, ["conf/a", "create.sh", "lib.sh", "web/a page.html"]);
}

#[test]
fn a_changed_file_has_the_effect_of_the_step_that_runs_it() {
    for (file, effect) in [
        ("create.sh", Effect::Replace),
        ("link.sh", Effect::Restart),
        ("site.tar", Effect::Replace),
        ("conf/a", Effect::Restart),
        ("stop.sh", Effect::Update),
    ] {
        let host = host();
        host.file("create.sh", "ctx download-resource site.tar").file("site.tar", "");
        let mut node = host.object("node", config());
        node.request.changed_files = vec![file.into()];
        assert_eq!(node.diff(config()).unwrap().effect(), Some(effect), "{file}");
    }
}
