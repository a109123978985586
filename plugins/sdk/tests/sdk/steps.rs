use mortise_sdk::fake::Host;
use mortise_sdk::http::Response;
use mortise_sdk::{FailureKind, Step, Wake, json};

use crate::widget::{PLUGIN, plain, widget};

#[test]
fn a_step_calls_a_server_and_remembers_its_state() {
    let host = Host::new(PLUGIN);
    host.server(|_| Ok(Response::new(201, r#"{ "id": 7, "url": "there" }"#)));
    let mut widget = host.object("widget", plain());
    widget.up().unwrap();
    assert_eq!(host.requests()[0].method, "POST");
    assert_eq!(widget.outputs, json!({ "id": 7, "url": "there" }));
    assert_eq!(widget.read().unwrap().unwrap()["config"], json!({ "power": 9 }));
    widget.down().unwrap();
    assert_eq!(widget.request.state, None);
}

#[test]
fn a_servers_status_decides_the_kind_of_failure() {
    use FailureKind::{Conflict, Denied, Fatal, Throttled, Transient};
    for (status, kind) in
        [(403, Denied), (409, Conflict), (429, Throttled), (501, Fatal), (503, Transient)]
    {
        let host = Host::new(PLUGIN);
        host.server(move |_| Ok(Response::new(status, "why")));
        let failure = host.object("widget", plain()).up().unwrap_err();
        assert_eq!((failure.kind, failure.detail.as_deref()), (kind, Some("why")));
    }
}

#[test]
fn a_config_that_does_not_parse_fails_at_its_property() {
    let parts = json!({ "a": [{ "colour": "Red", "count": 0 }] });
    let failure = widget(json!({ "name": "a", "parts": parts })).up().unwrap_err();
    assert_eq!(failure.kind, FailureKind::Invalid);
    assert_eq!(failure.property.as_deref(), Some("/parts/a/0/count"));
}

#[test]
fn an_old_state_can_be_read_once_it_is_migrated() {
    let mut widget = widget(plain());
    widget.request.state = Some(json!({ "id": 7 }));
    assert!(widget.read().unwrap_err().hint.unwrap().contains("migrate"));
    widget.migrate("0.0.1").unwrap();
    assert_eq!(widget.read().unwrap().unwrap()["state"], 7);
}

#[test]
fn a_step_waits_for_a_signal() {
    let host = Host::new(PLUGIN);
    let mut bell = host.object("bell", json!({}));
    let Ok(Some(Wake::Signal(url))) = bell.call(Step::Create) else { panic!("it did not wait") };
    host.signal(&url, &json!({ "rung": true }));
    assert_eq!(bell.call(Step::Create), Ok(None));
    assert_eq!(bell.outputs, json!({ "rung": true }));
}

#[test]
fn delays_start_small_and_stop_growing() {
    let delays = [0, 1, 11, u32::MAX].map(|polls| Wake::backoff_delay(polls).as_millis());
    assert_eq!(delays, [25, 37, 2000, 2000]);
}
