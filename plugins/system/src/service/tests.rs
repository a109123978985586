//! systemd, by stand-ins. The end-to-end tests have real init scripts.

use mortise_sdk::{Effect, FailureKind, json};

use crate::rig::Rig;

/// It knows the unit `app`, which dies at once while the file `broken` has content.
const SYSTEMCTL: &str = r#"
case $1 in
is-system-running) echo degraded; exit 1 ;;
show) if [ "$4" = app ]; then echo LoadState=loaded; else echo LoadState=not-found; fi ;;
is-active) [ -s active ] ;;
is-enabled) cat boot ;;
start | restart) [ -s broken ] || echo yes >active ;;
stop) : >active ;;
enable | disable) echo "${1}d" >boot ;;
esac"#;

const CHANGES: [&str; 5] = [
    "systemctl start",
    "systemctl restart",
    "systemctl stop",
    "systemctl enable",
    "systemctl disable",
];

fn rig(active: &str, boot: &str) -> Rig {
    let journal = ("journalctl", "echo 'bad option on line 3'");
    let rig = Rig::new(&[("systemctl", SYSTEMCTL), journal, ("sleep", "")]);
    rig.set("active", active);
    rig.set("boot", boot);
    rig
}

#[test]
fn delete_undoes_the_start_and_the_enabling() {
    let rig = rig("", "disabled");
    let mut service = rig.host.object("service", json!({ "name": "app" }));
    service.up().unwrap();
    assert_eq!(rig.take_calls(&CHANGES), ["systemctl enable app", "systemctl start app"]);
    service.down().unwrap();
    assert_eq!(rig.take_calls(&CHANGES), ["systemctl stop app", "systemctl disable app"]);
    assert_eq!(service.read(), Ok(None));
}

#[test]
fn a_service_that_already_ran_is_never_touched() {
    let rig = rig("yes", "enabled");
    let mut service = rig.host.object("service", json!({ "name": "app" }));
    service.up().and_then(|()| service.down()).unwrap();
    assert_eq!(rig.take_calls(&CHANGES), [""; 0]);
}

#[test]
fn only_a_change_of_restart_on_restarts_it_and_units_are_reloaded_first() {
    let rig = rig("yes", "enabled");
    let mut service = rig.host.object("service", json!({ "name": "app", "restart_on": ["a"] }));
    service.up().unwrap();
    assert_eq!(rig.take_calls(&CHANGES), ["systemctl restart app"]);

    let effect = service.change(json!({ "name": "app", "restart_on": ["b"] }));
    assert_eq!(effect, Ok(Some(Effect::Restart)));
    let calls = rig.take_calls(&["systemctl restart", "systemctl daemon-reload"]);
    assert_eq!(calls, ["systemctl daemon-reload", "systemctl restart app"]);

    service.change(json!({ "name": "app", "restart_on": ["b"], "enabled": false })).unwrap();
    assert_eq!(rig.take_calls(&CHANGES), ["systemctl disable app"]);
}

#[test]
fn drift_is_seen_but_not_in_a_unit_that_cannot_be_enabled() {
    let rig = rig("", "static");
    let mut service = rig.host.object("service", json!({ "name": "app" }));
    service.up().unwrap();
    assert_eq!(rig.take_calls(&CHANGES), ["systemctl start app"]);
    assert_eq!(service.read().unwrap().unwrap()["config"], json!({}));
    rig.set("active", "");
    rig.set("boot", "disabled");
    let seen = service.read().unwrap().unwrap();
    assert_eq!(seen["config"], json!({ "running": false, "enabled": false }));
}

#[test]
fn a_daemon_that_dies_after_a_good_start_fails_with_its_journal() {
    let rig = rig("", "enabled");
    rig.set("broken", "yes");
    let failure = rig.host.object("service", json!({ "name": "app" })).up().unwrap_err();
    assert_eq!(failure.message, "the service `app` did not start, or did not stay up");
    assert_eq!(failure.detail.as_deref(), Some("bad option on line 3"));
}

#[test]
fn an_unknown_unit_is_final_and_a_pattern_is_no_name() {
    let rig = rig("", "disabled");
    let mut service = rig.host.object("service", json!({ "name": "other" }));
    assert_eq!(service.up().unwrap_err().kind, FailureKind::NotFound);
    assert_eq!(service.down(), Ok(()));
    let findings = rig.host.object("service", json!({ "name": "app*" })).validate().unwrap();
    assert_eq!(findings[0].code, "bad-service");
}
