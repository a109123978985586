//! Keystone's tokens and its catalogue, against a mock.

use std::fs;

use axum::response::{IntoResponse, Response};
use futures::future::join_all;
use http::StatusCode;
use mortise_connect::Credentials;
use mortise_model::target::{Accounts, CloudRequest, Signer, Target};
use mortise_model::{Failure, FailureKind};
use serde_json::json;

use crate::rig::{home, with_variables};
use crate::web::{Asked, Web};

pub fn openstack() -> Target {
    Target { name: "lab".into(), provider: "openstack".into(), ..Target::default() }
}

pub fn write(name: &str, text: &str) {
    fs::create_dir_all(home().join(".config/openstack")).unwrap();
    fs::write(home().join(".config/openstack").join(name), text).unwrap();
}

pub async fn sign(
    signer: &Credentials,
    target: &Target,
    url: &str,
) -> Result<CloudRequest, Failure> {
    let (service, path) = url.split_at(url.find('/').unwrap());
    let request = http::Request::get(format!("https://{service}.openstack.invalid{path}"));
    signer.sign(target, service, request.body("".into()).unwrap()).await
}

/// The mock's clock is years slow. No request is sent to the addresses in its catalogue.
fn token(number: usize, seconds: u32) -> Response {
    let at =
        |region, interface, url| json!({ "region_id": region, "interface": interface, "url": url });
    let only = |kind, url| json!({ "type": kind, "endpoints": [at("One", "public", url)] });
    let compute = [
        at("One", "public", "https://one.invalid/compute/v2.1/"),
        at("One", "internal", "http://inside.invalid:8774/v2.1/p1"),
        at("Two", "public", "https://two.invalid"),
    ];
    let token = json!({
        "issued_at": "2020-01-01T00:00:00.000000Z",
        "expires_at": format!("2020-01-01T00:{:02}:{:02}.000000Z", seconds / 60, seconds % 60),
        "user": { "id": "u1", "name": "demo" },
        "project": { "id": "p1", "name": "shop" },
        "roles": [{ "id": "r1", "name": "member" }],
        "catalog": [
            { "type": "compute", "endpoints": compute },
            only("network", "https://one.invalid:9696"),
            only("volume", "https://one.invalid/volume/v1/p1"),
            only("volumev3", "https://one.invalid/volume/v3/p1"),
            only("dns", "https://one.invalid/dns"),
            only("identity", "https://one.invalid/identity"),
        ],
    });
    let header = [("x-subject-token", format!("token-{number}"))];
    (StatusCode::CREATED, header, json!({ "token": token }).to_string()).into_response()
}

pub fn keystone(asked: &Asked, number: usize) -> Response {
    if asked.body.contains("wrong-secret") {
        let message =
            "Invalid input for field password: wrong-secret. The value is 'wrong\\-secret'";
        return (StatusCode::UNAUTHORIZED, json!({ "error": { "message": message } }).to_string())
            .into_response();
    }
    token(number, 3000)
}

fn configure(keystone: &Web, password: &str, more: &str) {
    let auth = format!("auth_url: '{}', username: demo, password: {password}", keystone.url);
    write("clouds.yaml", &format!("clouds:\n  lab: {{ auth: {{ {auth} }}, {more} }}"));
}

async fn tokens(signer: &Credentials) -> Vec<Result<CloudRequest, Failure>> {
    let target = openstack();
    join_all((0..20).map(|_| sign(signer, &target, "network/ports"))).await
}

#[tokio::test]
async fn calls_share_one_token_and_one_renewal_when_it_is_rejected() {
    if !with_variables(&[]).await {
        return;
    }
    let (mock, signer) = (Web::start(keystone).await, Credentials::new());
    configure(&mock, "right", "");
    for signed in tokens(&signer).await {
        let sent = signed.unwrap().headers().clone();
        assert_eq!(sent["x-auth-token"], "token-1");
        assert!(!format!("{sent:?}").contains("token-1"));
        assert!(signer.rejected(&openstack(), &sent).await);
        let again = sign(&signer, &openstack(), "network/ports").await.unwrap();
        assert_eq!(again.headers()["x-auth-token"], "token-2");
    }
}

#[tokio::test]
async fn a_token_is_renewed_before_it_expires_and_kept_if_that_fails() {
    if !with_variables(&[]).await {
        return;
    }
    let answer = |_: &Asked, number| match number {
        1 => token(1, 0),
        2 => token(2, 6),
        _ => StatusCode::SERVICE_UNAVAILABLE.into_response(),
    };
    let (mock, signer) = (Web::start(answer).await, Credentials::new());
    configure(&mock, "right", "");
    let next = async || sign(&signer, &openstack(), "network/ports").await.unwrap();
    assert_eq!(next().await.headers()["x-auth-token"], "token-1");
    while mock.asked().len() < 3 {
        assert_eq!(next().await.headers()["x-auth-token"], "token-2");
        tokio::time::sleep(std::time::Duration::from_millis(20)).await;
    }
}

#[tokio::test]
async fn a_wrong_password_is_offered_once_and_never_shown_and_a_mended_one_works_at_once() {
    if !with_variables(&[]).await {
        return;
    }
    let (mock, signer) = (Web::start(keystone).await, Credentials::new());
    configure(&mock, "wrong-secret", "");
    for refused in tokens(&signer).await {
        let failure = refused.unwrap_err();
        assert!(failure.kind == FailureKind::Denied && failure.message.contains("user `demo`"));
        assert!(!format!("{failure:?}").contains("-secret"), "{failure:?}");
    }
    assert_eq!(mock.asked().len(), 1);
    configure(&mock, "right", "");
    let identity = sign(&signer, &openstack(), "network/ports").await;
    assert_eq!(identity.unwrap().headers()["x-auth-token"], "token-2");
}

#[tokio::test]
async fn a_login_follows_no_redirect() {
    if !with_variables(&[]).await {
        return;
    }
    let elsewhere = Web::start(keystone).await;
    let url = elsewhere.url.clone();
    let mock =
        Web::start(move |_, _| axum::response::Redirect::temporary(&url).into_response()).await;
    configure(&mock, "right", "");
    let failure = Credentials::new().identify(&openstack()).await.unwrap_err();
    assert!(failure.kind == FailureKind::Invalid && failure.message.contains("307"));
    assert!(elsewhere.asked().is_empty());
}

#[tokio::test]
async fn a_request_goes_where_the_catalogue_says_or_the_failure_lists_what_is_there() {
    if !with_variables(&[]).await {
        return;
    }
    let mock = Web::start(keystone).await;
    let own = format!("dns_endpoint_override: '{}'", mock.url);
    for (options, asked, expected) in [
        (
            "region_name: One",
            "compute/servers?a=b",
            Ok("https://one.invalid/compute/v2.1/servers?a=b"),
        ),
        ("region_name: Two", "compute/servers", Ok("https://two.invalid/v2.1/servers")),
        ("endpoint_type: internalURL", "compute/os", Ok("http://inside.invalid:8774/v2.1/p1/os")),
        (
            "interface: admin, compute_interface: internal",
            "compute/os",
            Ok("http://inside.invalid:8774/v2.1/p1/os"),
        ),
        ("", "block-storage/volumes", Ok("https://one.invalid/volume/v3/p1/volumes")),
        ("", "dns/v2/zones", Ok("https://one.invalid/dns/v2/zones")),
        (
            "",
            "network/~project/x?a=%7Eproject&b=~projects",
            Ok("https://one.invalid:9696/v2.0/p1/x?a=p1&b=~projects"),
        ),
        (
            "volume_endpoint_override: 'https://v.invalid/v3/%(project_id)s'",
            "block-storage/x",
            Ok("https://v.invalid/v3/p1/x"),
        ),
        ("", "compute/servers", Err("to one of: One, Two")),
        ("region_name: one", "compute/servers", Err("to one of: One, Two")),
        (
            "region_name: One, interface: admin",
            "compute/servers",
            Err("to one of: internal, public"),
        ),
        ("", "image/images", Err("it has: block-storage, compute, dns, identity, network")),
        ("", "identity/v3/users", Err("no grant allows this")),
        (&own, "dns/v3/users", Err("no grant allows this")),
    ] {
        configure(&mock, "right", options);
        match (sign(&Credentials::new(), &openstack(), asked).await, expected) {
            (Ok(signed), Ok(url)) => assert_eq!(signed.uri(), url),
            (Err(failure), Err(hint)) => assert!(failure.hint.unwrap().contains(hint), "{asked}"),
            (other, _) => panic!("{options} and {asked}: {other:?}"),
        }
    }
}
