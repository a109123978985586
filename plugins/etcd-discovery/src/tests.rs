use mortise_sdk::exec::{Exit, Job};
use mortise_sdk::fake::Host;
use mortise_sdk::http::Response;
use mortise_sdk::{Effect, Failure, FailureKind, json};

use crate::PLUGIN;

fn host_with_no_machine(status: u16, body: &'static str) -> Host {
    let host = Host::new(PLUGIN);
    host.machine(|_| Err(Failure::invalid("there is no machine to run commands on")));
    host.server(move |_| Ok(Response::new(status, body)));
    host
}

#[test]
fn the_public_service_is_the_default() {
    let host = host_with_no_machine(200, "https://discovery.etcd.io/abc\n");
    let mut token = host.object("etcd-discovery", json!({ "size": 5 }));
    token.up().unwrap();
    assert_eq!(host.requests()[0].url, "https://discovery.etcd.io/new?size=5");
    assert_eq!(token.outputs["url"], "https://discovery.etcd.io/abc");
}

#[test]
fn an_answer_that_is_not_a_plain_url_is_not_passed_on() {
    for body in ["<html>", "", "http://a/$(id)", "http://a/b\nETCD_NAME=c"] {
        let host = host_with_no_machine(200, body);
        let failure = host.object("etcd-discovery", json!({ "size": 3 })).up().unwrap_err();
        assert!(failure.message.contains("did not answer with a token"), "{body}");
    }
}

#[test]
fn a_machine_that_fails_is_not_replaced_by_the_host() {
    let host = host_with_no_machine(200, "http://a/b");
    let up = || host.object("etcd-discovery", json!({ "size": 3 })).up().unwrap_err().kind;
    host.machine(|_| Err(Failure::invalid("the key file cannot be read")));
    assert_eq!(up(), FailureKind::Invalid);
    host.machine(|_| Ok(Job::Exited(Exit { status: 7, ..Exit::default() })));
    assert_eq!(up(), FailureKind::Transient);
    assert_eq!(host.requests(), []);
}

#[test]
fn an_etcd_that_is_gone_does_not_hold_up_a_delete() {
    let host = host_with_no_machine(503, "");
    host.object("etcd-discovery", json!({ "size": 3, "etcd": "http://a" })).down().unwrap();
    assert!(host.log()[0].contains("could not be removed"));
}

#[test]
fn any_change_makes_a_new_token() {
    let token = Host::new(PLUGIN).object("etcd-discovery", json!({ "size": 3 }));
    for config in [json!({ "size": 5 }), json!({ "size": 3, "renew_on": ["i-1"] })] {
        assert_eq!(token.diff(config).unwrap().effect(), Some(Effect::Replace));
    }
}

#[test]
fn mistakes_are_found_before_any_request() {
    let config = json!({ "size": 4, "service": "discovery.example", "etcd": "http://me:pw@a" });
    let findings = Host::new(PLUGIN).object("etcd-discovery", config).validate().unwrap();
    let codes: Vec<_> = findings.iter().map(|finding| finding.code).collect();
    assert_eq!(codes, ["bad-url", "bad-url", "two-sources", "even-size"]);
}
