use mortise_sdk::fake::{Host, Object};
use mortise_sdk::{Effect, Json, Step, Wake, json};

use crate::PLUGIN;

struct Scene {
    host: Host,
    url: String,
    wait: Object,
}

impl Scene {
    fn new(mut config: Json) -> Self {
        let host = Host::new(PLUGIN);
        let mut handle = host.object("signal-handle", json!({}));
        handle.up().unwrap();
        config["handle"] = handle.outputs["url"].clone();
        let url = handle.outputs["url"].as_str().unwrap().to_owned();
        Self { wait: host.object("wait", config), host, url }
    }

    fn succeed(&self, id: &str, data: &str) {
        self.host.signal(&self.url, &json!({ "id": id, "status": "SUCCESS", "data": data }));
    }

    fn fail(&self, id: &str, reason: &str) {
        self.host.signal(&self.url, &json!({ "id": id, "status": "FAILURE", "reason": reason }));
    }

    fn waits(&mut self, step: Step) -> bool {
        self.wait.call(step).unwrap() == Some(Wake::Signal(self.url.clone()))
    }
}

#[test]
fn each_id_counts_once_with_its_first_data() {
    let mut scene = Scene::new(json!({ "count": 2 }));
    scene.succeed("a", "first");
    scene.succeed("a", "second");
    assert!(scene.waits(Step::Create));
    scene.succeed("b", "other");
    assert!(!scene.waits(Step::Create));
    assert_eq!(scene.wait.outputs, json!({ "data": { "a": "first", "b": "other" } }));
}

#[test]
fn what_comes_after_the_last_needed_success_changes_nothing() {
    let mut scene = Scene::new(json!({}));
    scene.succeed("a", "x");
    scene.fail("b", "late");
    scene.succeed("c", "y");
    scene.wait.up().unwrap();
    assert_eq!(scene.wait.outputs, json!({ "data": { "a": "x" } }));
}

#[test]
fn failures_are_reported_once_and_take_back_their_senders_success() {
    let mut scene = Scene::new(json!({ "count": 2 }));
    scene.succeed("a", "withdrawn");
    scene.fail("a", "no disk\nsee the log");
    scene.fail("b", "no network");
    let failure = scene.wait.call(Step::Create).unwrap_err();
    assert_eq!(failure.message, "`a` signalled FAILURE: no disk");
    assert_eq!(failure.detail.unwrap(), "see the log\n`b` signalled FAILURE too: no network");

    scene.succeed("b", "mended");
    assert!(scene.waits(Step::Create));
    scene.fail("a", "still no disk");
    assert!(scene.wait.call(Step::Create).unwrap_err().message.contains("still no disk"));
    scene.succeed("a", "mended");
    assert!(!scene.waits(Step::Create));
    assert_eq!(scene.wait.outputs, json!({ "data": { "a": "mended", "b": "mended" } }));
}

#[test]
fn a_new_sender_is_waited_for_and_the_others_stand() {
    let mut scene = Scene::new(json!({ "from": ["a", "old"] }));
    scene.fail("stranger", "not ours");
    scene.succeed("a", "kept");
    scene.succeed("old", "gone");
    scene.wait.up().unwrap();

    let config = json!({ "handle": scene.url, "from": ["a", "new"] });
    assert_eq!(scene.wait.diff(config.clone()).unwrap().effect(), Some(Effect::Update));
    scene.wait.request.config = config;
    assert!(scene.waits(Step::Update));
    scene.succeed("new", "fresh");
    assert!(!scene.waits(Step::Update));
    assert_eq!(scene.wait.outputs, json!({ "data": { "a": "kept", "new": "fresh" } }));
}

#[test]
fn renewing_a_handle_keeps_its_url_and_replacing_it_does_not() {
    let mut handle = Host::new(PLUGIN).object("signal-handle", json!({}));
    handle.up().unwrap();
    let first = handle.outputs.clone();
    assert_eq!(handle.change(json!({ "expires": "30d" })), Ok(Some(Effect::Update)));
    assert_eq!(handle.outputs, first);
    assert_eq!(handle.change(json!({ "replace_on": [2] })), Ok(Some(Effect::Replace)));
    assert_ne!(handle.outputs["url"], first["url"]);
}

#[test]
fn mistakes_are_found_before_anything_is_made() {
    let host = Host::new(PLUGIN);
    let places = |type_name, config| -> Vec<_> {
        let findings = host.object(type_name, config).validate().unwrap();
        findings.into_iter().filter_map(|finding| finding.property).collect()
    };
    for expires in ["", "0s", "90", "h", "1w", "1.5h", "5ms", "1é", "99999999d"] {
        assert_eq!(places("signal-handle", json!({ "expires": expires })), ["/expires"]);
    }
    assert!(places("signal-handle", json!({ "expires": "1d12h" })).is_empty());
    assert_eq!(places("wait", json!({ "handle": "db_signal" })), ["/handle"]);
    assert_eq!(places("wait", json!({ "handle": "http://h", "from": ["a", "a"] })), ["/from"]);
    let config = json!({ "handle": "http://h", "from": ["a"], "count": 2 });
    assert_eq!(places("wait", config), ["/count"]);
}
