//! Requests that the host signs.

use std::sync::Arc;

use mortise_model::FailureKind::Denied;
use mortise_model::plugin::Plugin;
use mortise_model::target::Target;
use mortise_model::{Failure, Json};
use serde_json::json;

use crate::home::{Home, fails};
use crate::mock::{KEY_ID, SIGNATURE, Server};

const FORM: [&str; 2] = ["content-type", "application/x-www-form-urlencoded"];
const JSON: [&str; 2] = ["content-type", "application/x-amz-json-1.1"];

async fn on(cloud: &str, access: Json) -> (Home, Server, Arc<dyn Plugin>) {
    let (mut home, server) = (Home::new(), Server::start().await);
    let endpoint = Some(format!("http://{}", server.address));
    home.reach.target = Arc::new(Target {
        name: "test".into(),
        provider: cloud.into(),
        endpoint,
        ..Target::default()
    });
    let plugin = home.hostile(json!({ "clouds": [access] })).await;
    (home, server, plugin)
}

fn ec2() -> Json {
    json!({ "cloud": "aws", "service": "ec2", "read": ["Describe*"], "write": ["RunInstances"] })
}

fn post(path: &str, headers: &[[&str; 2]], body: &str) -> Json {
    let url = format!("https://ec2.aws.invalid{path}");
    json!({ "do": "fetch", "method": "POST", "url": url, "headers": headers, "body": body })
}

fn with(mut config: Json, key: &str, value: &str) -> Json {
    config[key] = value.into();
    config
}

#[tokio::test]
async fn a_granted_action_is_signed_and_sent_to_the_targets_endpoint() {
    let (home, server, plugin) = on("aws", ec2()).await;
    let body =
        "Action=RunInstances&Version=2016-11-15&OperationType=add&Tag.1.Value=Action%3DOther";
    assert_eq!(home.act(&plugin, post("/", &[FORM], body)).await.unwrap()["body"], "hello");
    let sent = &server.received()[0];
    assert_eq!(sent.body, body);
    assert!(sent.headers["authorization"].to_str().unwrap().contains(SIGNATURE));
    assert_eq!(
        home.heard.audit(),
        [format!("allowed cloud ec2:RunInstances {}: 200", server.address)]
    );

    home.act(&plugin, with(post("/?Action=DescribeVpcs", &[], ""), "method", "GET")).await.unwrap();
    home.act(&plugin, post("/", &[JSON, ["x-amz-target", "Ec2.DescribeVpcs"]], "{}"))
        .await
        .unwrap();
    assert_eq!(server.received().len(), 3);
}

#[tokio::test]
async fn an_ungranted_action_is_never_signed_however_it_is_spelt() {
    let (home, server, plugin) = on("aws", ec2()).await;
    let target = |action| ["x-amz-target", action];
    let mut attempts = Vec::from(
        [
            "Action=TerminateInstances",
            "%41ction=Terminate%49nstances",
            "action=TerminateInstances",
            "Action=runinstances",
            "Action=DescribeVpcs&Action=TerminateInstances",
            "Action=TerminateInstances&Action=DescribeVpcs",
            "Action=DescribeVpcs&ACTION=TerminateInstances",
            "Action=DescribeVpcs&%61ction=TerminateInstances",
            "Action=DescribeVpcs&%2541ction=TerminateInstances",
            "Action=DescribeVpcs&+Action=TerminateInstances",
            "Action=DescribeVpcs&Action%00=TerminateInstances",
            "Action=DescribeVpcs&Action.1=TerminateInstances",
            "Action=DescribeVpcs&Action[]=TerminateInstances",
            "Action=DescribeVpcs&Operation=TerminateInstances",
            "Action=DescribeVpcs&X-Amz-Target=Ec2.TerminateInstances",
            "Action=DescribeVpcs&a=b;Action=TerminateInstances",
            "Action=DescribeVpcs&a=b\nAction=TerminateInstances",
            "Action=DescribeVpcs,TerminateInstances",
            "Action=DescribeVpcs&AWSAccessKeyId=mine",
            "Version=2016-11-15",
        ]
        .map(|body| post("/", &[FORM], body)),
    );
    let innocent = "Action=DescribeVpcs";
    attempts.extend([
        post("/?Action=TerminateInstances", &[FORM], innocent),
        post("/?Action=DescribeVpcs", &[FORM], "Action=TerminateInstances"),
        post("/TerminateInstances", &[FORM], innocent),
        post("/", &[FORM, target("Ec2.TerminateInstances")], innocent),
        post("/", &[FORM, JSON], innocent),
        post("/", &[FORM, ["content-encoding", "gzip"]], innocent),
        post("/", &[FORM, ["x-http-method-override", "DELETE"]], innocent),
        post(
            "/",
            &[["content-type", "application/x-www-form-urlencoded; charset=utf-16"]],
            innocent,
        ),
        post(
            "/?Action=DescribeVpcs",
            &[["content-type", "multipart/form-data; boundary=a"]],
            "--a",
        ),
        post("/", &[], innocent),
        post("/", &[JSON, target("Ec2.TerminateInstances")], "{}"),
        post("/", &[JSON, target("Ec2.DescribeVpcs"), target("Ec2.TerminateInstances")], "{}"),
        post("/", &[JSON, target("Ec2.DescribeVpcs.TerminateInstances")], "{}"),
        post("/", &[JSON, target("Ec2.DescribeVpcs")], "Action=TerminateInstances"),
        post("/", &[JSON, target("Ec2.DescribeVpcs")], r#"{"a":"&Action=TerminateInstances&"}"#),
        post("/", &[JSON, target("Ec2.DescribeVpcs")], r#"{"Operation":"TerminateInstances"}"#),
        post("/?Action=TerminateInstances", &[JSON, target("Ec2.DescribeVpcs")], "{}"),
        with(post("/?Action=DescribeVpcs", &[FORM], "Action=TerminateInstances"), "method", "GET"),
        with(post("/?Action=DescribeVpcs", &[], ""), "method", "DELETE"),
    ]);
    for attempt in &attempts {
        let result = home.act(&plugin, attempt.clone()).await;
        assert!(
            result.as_ref().is_err_and(|failure| failure.kind == Denied),
            "{attempt}: {result:?}"
        );
    }
    assert!(home.signer.asked.lock().unwrap().is_empty() && server.received().is_empty());
    let audit = home.heard.audit();
    assert_eq!(
        audit.iter().filter(|line| line.starts_with("refused cloud")).count(),
        attempts.len()
    );
}

#[tokio::test]
async fn the_hint_says_when_the_manifest_never_asked() {
    let (home, _server, plugin) = on("aws", ec2()).await;
    let result = home.act(&plugin, post("/", &[FORM], "Action=TerminateInstances")).await;
    let hint = fails(result, Denied, "may not call ec2:TerminateInstances on aws").hint.unwrap();
    assert!(
        hint.starts_with("its manifest does not ask") && hint.ends_with("grants.toml"),
        "{hint}"
    );
}

#[tokio::test]
async fn another_service_or_cloud_is_never_signed() {
    let request = || post("/", &[FORM], "Action=DescribeVpcs");
    let (home, _server, plugin) = on("aws", ec2()).await;
    for url in ["https://iam.aws.invalid/", "https://evil.ec2.aws.invalid/", "https://aws.invalid/"]
    {
        fails(home.act(&plugin, with(request(), "url", url)).await, Denied, "not granted");
    }
    assert!(home.signer.asked.lock().unwrap().is_empty());

    let (home, _server, plugin) = on("openstack", ec2()).await;
    fails(home.act(&plugin, request()).await, Denied, "target `test` is not on aws");
}

#[tokio::test]
async fn a_cloud_grant_neither_opens_nor_signs_for_a_plain_host() {
    let (home, server, plugin) = on("aws", ec2()).await;
    let direct = with(post("/", &[FORM], "Action=DescribeVpcs"), "url", &server.url(""));
    fails(home.act(&plugin, direct.clone()).await, Denied, "not granted");
    let plugin = home.hostile(json!({ "clouds": [ec2()], "hosts": [server.address] })).await;
    home.act(&plugin, direct).await.unwrap();
    assert!(!server.received()[0].headers.contains_key("authorization"));
}

#[tokio::test]
async fn only_read_actions_pass_during_a_plan() {
    let (home, server, plugin) = on("aws", ec2()).await;
    let call = |action: &str, during| {
        home.act(&plugin, with(post("/", &[FORM], &format!("Action={action}")), "during", during))
    };
    fails(
        call("RunInstances", "read").await,
        Denied,
        "ec2:RunInstances on aws: that is not allowed during `read`",
    );
    fails(call("RunInstances", "preflight").await, Denied, "during `preflight`");
    fails(call("DescribeVpcs", "diff").await, Denied, "during `diff`");
    assert!(server.received().is_empty());
    call("DescribeVpcs", "read").await.unwrap();
}

#[tokio::test]
async fn the_plugins_own_credentials_are_dropped_before_signing() {
    let (home, _server, plugin) = on("aws", ec2()).await;
    let headers =
        [FORM, ["authorization", "mine"], ["x-amz-security-token", "mine"], ["x-amz-date", "1"]];
    home.act(&plugin, post("/", &headers, "Action=DescribeVpcs")).await.unwrap();
    assert_eq!(Vec::from_iter(home.signer.asked.lock().unwrap()[0].keys()), ["content-type"]);
}

#[tokio::test]
async fn no_credential_is_in_anything_that_the_plugin_receives() {
    let (home, _server, plugin) = on("aws", ec2()).await;
    let seen =
        home.act(&plugin, post("/?reply=echo", &[FORM], "Action=DescribeVpcs")).await.unwrap();
    let seen = seen.to_string();
    assert!(
        seen.contains("SignatureDoesNotMatch") && seen.contains("x-amz-security-token"),
        "{seen}"
    );
    for part in [KEY_ID, SIGNATURE, "invented", "session"] {
        assert!(!seen.contains(part), "{part} is in {seen}");
    }
}

#[tokio::test]
async fn the_signers_failure_reaches_the_user_whole() {
    let (home, _server, plugin) = on("aws", ec2()).await;
    let failure =
        Failure::new(Denied, "no AWS credentials").hint("set them").detail("looked in two places");
    *home.signer.failure.lock().unwrap() = Some(failure.clone());
    assert_eq!(home.act(&plugin, post("/", &[FORM], "Action=DescribeVpcs")).await, Err(failure));
}

#[tokio::test]
async fn a_granted_change_to_ec2_passes_during_a_plan_only_as_a_plain_dry_run() {
    let iam = json!({ "cloud": "aws", "service": "iam", "write": ["RunInstances"] });
    let (home, server, _) = on("aws", ec2()).await;
    let plugin = home.hostile(json!({ "clouds": [ec2(), iam] })).await;
    let planning = |config| home.act(&plugin, with(config, "during", "preflight"));
    let dry = "Action=RunInstances&DryRun=true";
    for refused in [
        post("/", &[FORM], "Action=TerminateInstances&DryRun=true"),
        post("/", &[FORM], "Action=RunInstances&DryRun=false"),
        post("/", &[FORM], "Action=RunInstances&dryrun=true"),
        post("/", &[FORM], "Action=RunInstances&DryRun=true&DryRun=false"),
        post("/?DryRun=true", &[FORM], "Action=RunInstances"),
        post("/", &[JSON, ["x-amz-target", "Ec2.RunInstances"]], r#"{"a":"&DryRun=true&"}"#),
        with(post("/", &[FORM], dry), "url", "https://iam.aws.invalid/"),
    ] {
        fails(planning(refused).await, Denied, "may not call");
    }
    assert!(server.received().is_empty());
    planning(post("/", &[FORM], dry)).await.unwrap();
    assert!(
        home.heard.audit().last().unwrap().starts_with("allowed cloud ec2:RunInstances (dry run)")
    );
}

fn nova() -> Json {
    let write = ["POST /servers", "POST /servers/*/action os-stop"];
    json!({ "cloud": "openstack", "service": "compute", "read": ["GET /servers/*"], "write": write })
}

fn rest(method: &str, path: &str, body: &str) -> Json {
    let url = format!("https://compute.openstack.invalid{path}");
    let headers = [
        ["content-type", "application/json"],
        ["X-Auth-Token", "mine"],
        ["OpenStack-API-Version", "compute 2.52"],
        ["X-OpenStack-Nova-API-Version", "2.52"],
    ];
    json!({ "do": "fetch", "method": method, "url": url, "headers": headers, "body": body })
}

#[tokio::test]
async fn on_a_rest_cloud_the_action_is_the_method_the_path_and_the_operation() {
    let (home, server, plugin) = on("openstack", nova()).await;
    let stop = rest("POST", "/servers/1/action", r#"{"os-stop":null}"#);
    for (refused, why) in [
        (rest("DELETE", "/servers/1", ""), "compute:DELETE /servers/1"),
        (rest("GET", "/servers/1/os-server-password", ""), "not granted"),
        (rest("GET", "/servers/", ""), "an empty part"),
        (rest("GET", "/servers/1%2Fos-server-password", ""), "more than one way"),
        (rest("POST", "/servers/1/action", r#"{"rebuild":{}}"#), "action rebuild"),
        (rest("POST", "/servers/1/action", r#"{"os-stop":null,"rebuild":{}}"#), "one key"),
        (rest("POST", "/servers/1/action.json", r#"{"rebuild":{}}"#), "more than one way"),
        (with(stop.clone(), "during", "read"), "not allowed during `read`"),
    ] {
        fails(home.act(&plugin, refused).await, Denied, why);
    }
    assert!(server.received().is_empty());

    home.act(&plugin, stop).await.unwrap();
    home.act(&plugin, with(rest("GET", "/servers/1", ""), "during", "read")).await.unwrap();
    let sent = &server.received()[0].headers;
    assert!(!sent.contains_key("x-auth-token"));
    assert_eq!(sent["openstack-api-version"], "compute 2.52");
    assert_eq!(sent["x-openstack-nova-api-version"], "2.52");
}

#[tokio::test]
async fn a_service_that_rejects_every_token_is_not_asked_for_ever() {
    let (home, server, plugin) = on("openstack", nova()).await;
    let reply = home.act(&plugin, rest("POST", "/servers?reply=unauthorized", "{}")).await.unwrap();
    assert_eq!(reply["status"], 401);
    assert_eq!(Vec::from_iter(server.received().into_iter().map(|it| it.body)), ["{}"; 3]);
    assert_eq!(home.heard.audit().len(), 1);
}
