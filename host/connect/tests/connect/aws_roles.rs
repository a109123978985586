//! AWS credentials that a service issues. Every endpoint is a mock on loopback.

use std::fs;

use axum::response::{IntoResponse, Response};
use http::StatusCode;
use mortise_connect::Credentials;
use mortise_model::FailureKind;
use mortise_model::target::{Accounts, Target};
use serde_json::json;

use crate::aws::{KEY, REGION, SECRET, assert_signed, aws, configure, sign};
use crate::rig::{home, is_rerun, with_variables};
use crate::web::{Asked, Web};

const ROLE: &str = "arn:aws:iam::123456789012:role/deployer";
const LATER: &str = "2200-01-01T00:00:00Z";

/// STS, the SSO portal and its token service, and a container's agent.
fn amazon(Asked { path, headers, body }: &Asked, _: usize) -> Response {
    let header = |name| headers.get(name).map_or("", |value| value.to_str().unwrap());
    let assumed = |action: &str, key: &str| {
        format!(
            "<{action}Response><{action}Result><Credentials><AccessKeyId>{key}</AccessKeyId>\
             <SecretAccessKey>dummy</SecretAccessKey><SessionToken>token</SessionToken>\
             <Expiration>{LATER}</Expiration></Credentials></{action}Result></{action}Response>"
        )
    };
    let reply = if path.starts_with("/federation/credentials?")
        && path.contains("role_name=Deployer")
        && header("x-amz-sso_bearer_token") == "live"
    {
        let credentials = json!({
            "accessKeyId": "FROMSSO", "secretAccessKey": "dummy", "sessionToken": "token",
            "expiration": 7_258_118_400_000_u64,
        });
        json!({ "roleCredentials": credentials }).to_string()
    } else if path == "/token" && body.contains("refresh-me") {
        json!({ "accessToken": "live", "expiresIn": 3600 }).to_string()
    } else if path == "/container" && header("authorization") == "pod-token" {
        json!({
            "AccessKeyId": "FROMCONTAINER", "SecretAccessKey": "dummy", "Token": "token",
            "Expiration": LATER,
        })
        .to_string()
    } else if body.contains("WebIdentityToken=signed.web.token") {
        assumed("AssumeRoleWithWebIdentity", "FROMWEB")
    } else if body.contains("Action=AssumeRole&") && header("authorization").contains("=BASE/") {
        assumed("AssumeRole", "FROMROLE")
    } else if body.contains("GetCallerIdentity") && header("authorization").contains("=FROMROLE/") {
        format!(
            "<Result><Arn>{ROLE}</Arn><UserId>A:b</UserId><Account>123456789012</Account></Result>"
        )
    } else {
        let quoted = header("x-amz-security-token");
        let error = format!("<Error><Code>AccessDenied</Code><Message>{quoted}</Message></Error>");
        return (StatusCode::FORBIDDEN, format!("<ErrorResponse>{error}</ErrorResponse>"))
            .into_response();
    };
    reply.into_response()
}

/// As `with_variables`. In a value, `MOCK` stands for the mock's address.
async fn with_amazon(variables: &[(&str, &str)]) -> bool {
    if is_rerun() {
        return true;
    }
    let mock = Web::start(amazon).await;
    let all = [variables, &[REGION, ("AWS_ENDPOINT_URL", "MOCK")]].concat();
    let values: Vec<_> = all.iter().map(|(_, value)| value.replace("MOCK", &mock.url)).collect();
    with_variables(&Vec::from_iter(all.iter().zip(&values).map(|(it, value)| (it.0, &**value))))
        .await
}

/// As `aws sso login` leaves it, in a file named for the SHA-1 of the session's name or start URL.
fn cache_sso_token(name: &str, token: serde_json::Value) {
    use sha1::{Digest, Sha1};
    let file: String = Sha1::digest(name).iter().map(|byte| format!("{byte:02x}")).collect();
    fs::create_dir_all(home().join(".aws/sso/cache")).unwrap();
    fs::write(home().join(format!(".aws/sso/cache/{file}.json")), token.to_string()).unwrap();
}

#[tokio::test]
async fn a_profile_may_assume_a_role_and_sts_names_it() {
    if !with_amazon(&[]).await {
        return;
    }
    configure(&format!(
        "[default]\nrole_arn = {ROLE}\nsource_profile = base\n\
         [profile base]\naws_access_key_id = BASE\naws_secret_access_key = dummy\n"
    ));
    assert_signed(&sign(&aws()).await.unwrap(), "FROMROLE", "eu-west-1");
    let fips = Target { endpoint: Some("https://ec2-fips.eu-west-1.invalid".into()), ..aws() };
    let identity = Credentials::new().identify(&fips).await.unwrap().unwrap();
    assert_eq!((&*identity.user, &*identity.account), (ROLE, "123456789012"));
}

#[tokio::test]
async fn a_refusal_by_sts_does_not_quote_the_session_token() {
    if !with_amazon(&[KEY, SECRET, ("AWS_SESSION_TOKEN", "hush")]).await {
        return;
    }
    let failure = Credentials::new().identify(&aws()).await.unwrap_err();
    assert_eq!(failure.kind, FailureKind::Denied);
    assert!(failure.message.contains("AccessDenied") && !format!("{failure:?}").contains("hush"));
}

#[tokio::test]
async fn an_sso_session_is_refreshed_and_one_that_has_ended_says_how_to_log_in() {
    if !with_amazon(&[]).await {
        return;
    }
    let (role, start) =
        ("sso_account_id = 1\nsso_role_name = Deployer", "https://sso.invalid/start");
    let portal = format!("sso_start_url = {start}\nsso_region = us-east-1");
    configure(&format!(
        "[default]\nsso_session = work\n{role}\n[sso-session work]\n{portal}\n\
         [profile legacy]\n{role}\n{portal}\n"
    ));
    let live = json!({ "accessToken": "live", "expiresAt": LATER });
    let ended = json!({ "accessToken": "stale", "expiresAt": "2001-01-01T00:00:00Z" });
    let refreshable = json!({
        "accessToken": "stale", "expiresAt": "2001-01-01T00:00:00Z", "refreshToken": "refresh-me",
        "clientId": "client", "clientSecret": "dummy", "registrationExpiresAt": LATER,
    });
    let legacy = Target { profile: Some("legacy".into()), ..aws() };
    for (target, name, token) in
        [(&aws(), "work", &live), (&aws(), "work", &refreshable), (&legacy, start, &live)]
    {
        cache_sso_token(name, token.clone());
        assert_signed(&sign(target).await.unwrap(), "FROMSSO", "eu-west-1");
    }
    for (target, name) in [(aws(), "work"), (legacy, start)] {
        cache_sso_token(name, ended.clone());
        let failure = sign(&target).await.unwrap_err();
        assert_eq!(failure.kind, FailureKind::Denied);
        assert!(failure.hint.unwrap().contains("aws sso login"));
    }
}

#[tokio::test]
async fn a_web_identity_is_exchanged_even_if_the_profile_holds_settings() {
    if !with_amazon(&[("AWS_WEB_IDENTITY_TOKEN_FILE", "~/jwt"), ("AWS_ROLE_ARN", ROLE)]).await {
        return;
    }
    configure(&format!(
        "[default]\noutput = json\n[profile ci]\nrole_arn = {ROLE}\nweb_identity_token_file = {}\n",
        home().join("jwt").display()
    ));
    fs::write(home().join("jwt"), "signed.web.token").unwrap();
    for target in [aws(), Target { profile: Some("ci".into()), ..aws() }] {
        assert_signed(&sign(&target).await.unwrap(), "FROMWEB", "eu-west-1");
    }
    let source = Credentials::new().source(&aws()).await.unwrap().unwrap();
    assert_eq!(source.from, ["web identity (AWS_WEB_IDENTITY_TOKEN_FILE)"]);

    fs::write(home().join("jwt"), "forged").unwrap();
    let failure = sign(&aws()).await.unwrap_err();
    assert!(failure.kind == FailureKind::Denied && failure.message.contains("web identity"));
    assert!(failure.detail.unwrap().contains("AccessDenied"));
    assert!(failure.hint.unwrap().contains("AWS_ROLE_ARN"));
}

#[tokio::test]
async fn a_containers_role_is_fetched_with_its_token() {
    let agent = ("AWS_CONTAINER_CREDENTIALS_FULL_URI", "MOCK/container");
    if !with_amazon(&[agent, ("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE", "~/pod")]).await {
        return;
    }
    fs::write(home().join("pod"), "pod-token").unwrap();
    assert_signed(&sign(&aws()).await.unwrap(), "FROMCONTAINER", "eu-west-1");
    fs::write(home().join("pod"), "another").unwrap();
    assert!(sign(&aws()).await.unwrap_err().message.contains("the container's role"));
}

#[tokio::test]
async fn a_misspelt_aws_profile_does_not_fall_back_on_another_account() {
    let agent = ("AWS_CONTAINER_CREDENTIALS_FULL_URI", "MOCK/container");
    let token = ("AWS_CONTAINER_AUTHORIZATION_TOKEN", "pod-token");
    if !with_amazon(&[agent, token, ("AWS_PROFILE", "stagign")]).await {
        return;
    }
    let failure = sign(&aws()).await.unwrap_err();
    assert!(failure.message.contains("`stagign`"), "{failure:?}");
}
