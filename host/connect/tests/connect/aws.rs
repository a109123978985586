//! Where AWS credentials, regions and endpoints come from. Each test has its own environment,
//! with made-up keys and the metadata service switched off.

use std::fs;

use mortise_connect::Credentials;
use mortise_model::target::{CloudRequest, Signer, Target};
use mortise_model::{Failure, FailureKind};

use crate::rig::{home, with_variables};

pub const KEY: (&str, &str) = ("AWS_ACCESS_KEY_ID", "FROMENVIRONMENT");
pub const SECRET: (&str, &str) = ("AWS_SECRET_ACCESS_KEY", "dummy-secret");
pub const REGION: (&str, &str) = ("AWS_REGION", "eu-west-1");

pub fn aws() -> Target {
    Target { name: "lab".into(), provider: "aws".into(), ..Target::default() }
}

async fn sign_with(
    signer: &Credentials,
    target: &Target,
    service: &str,
) -> Result<CloudRequest, Failure> {
    let request = http::Request::post(format!("https://{service}.aws.invalid/?a=b"));
    signer.sign(target, service, request.body("Action=X".into()).unwrap()).await
}

pub async fn sign(target: &Target) -> Result<CloudRequest, Failure> {
    sign_with(&Credentials::new(), target, "ec2").await
}

#[track_caller]
pub fn assert_signed(request: &CloudRequest, key: &str, region: &str) {
    let header = request.headers()["authorization"].to_str().unwrap();
    assert!(header.contains(&format!("={key}/")) && header.contains(region), "{header}");
}

pub fn configure(config: &str) {
    fs::create_dir_all(home().join(".aws")).unwrap();
    fs::write(home().join(".aws/config"), config).unwrap();
}

#[tokio::test]
async fn keys_in_the_environment_sign_for_the_regions_partition() {
    if !with_variables(&[KEY, SECRET, REGION, ("AWS_SESSION_TOKEN", "token")]).await {
        return;
    }
    let request = sign(&aws()).await.unwrap();
    assert_signed(&request, "FROMENVIRONMENT", "/eu-west-1/ec2/");
    assert_eq!(request.uri(), "https://ec2.eu-west-1.amazonaws.com/?a=b");
    assert_eq!(request.headers()["x-amz-security-token"], "token");

    let china = sign(&Target { region: Some("cn-north-1".into()), ..aws() }).await.unwrap();
    assert_eq!(china.headers()["host"], "ec2.cn-north-1.amazonaws.com.cn");
    let odd = sign_with(&Credentials::new(), &aws(), "example.com/").await;
    assert_eq!(odd.unwrap_err().kind, FailureKind::Invalid);
}

#[tokio::test]
async fn iam_is_signed_for_at_one_address_in_each_partition() {
    if !with_variables(&[KEY, SECRET, REGION]).await {
        return;
    }
    let fips = "https://ec2-fips.us-west-2.amazonaws.com";
    for (region, endpoint, host, home) in [
        ("eu-west-1", None, "iam.amazonaws.com", "us-east-1"),
        ("cn-northwest-1", None, "iam.cn-north-1.amazonaws.com.cn", "cn-north-1"),
        ("us-gov-east-1", None, "iam.us-gov.amazonaws.com", "us-gov-west-1"),
        ("us-west-2", Some(fips), "iam.amazonaws.com", "us-east-1"),
        ("us-west-2", Some("http://127.0.0.1:5000"), "127.0.0.1:5000", "us-east-1"),
    ] {
        let (region, endpoint) = (Some(region.into()), endpoint.map(Into::into));
        let target = Target { region, endpoint, ..aws() };
        let request = sign_with(&Credentials::new(), &target, "iam").await.unwrap();
        assert_eq!(request.headers()["host"], host);
        assert_signed(&request, "FROMENVIRONMENT", &format!("/{home}/iam/"));
    }
}

#[tokio::test]
async fn the_most_particular_endpoint_wins() {
    let all = ("AWS_ENDPOINT_URL", "http://127.0.0.1:1");
    let ec2 = ("AWS_ENDPOINT_URL_EC2", "http://127.0.0.1:2/base/");
    if !with_variables(&[KEY, SECRET, REGION, all, ec2]).await {
        return;
    }
    let sts = sign_with(&Credentials::new(), &aws(), "sts").await.unwrap();
    assert_eq!(sts.uri(), "http://127.0.0.1:1/?a=b");
    assert_eq!(sign(&aws()).await.unwrap().uri(), "http://127.0.0.1:2/base/?a=b");
    let own = |endpoint: &str| Target { endpoint: Some(endpoint.into()), ..aws() };
    assert_eq!(sign(&own("http://127.0.0.1:3")).await.unwrap().headers()["host"], "127.0.0.1:3");
    assert_eq!(sign(&own("localhost:3")).await.unwrap_err().kind, FailureKind::Invalid);
}

#[tokio::test]
async fn a_targets_profile_wins_over_the_environment_and_never_falls_back_on_it() {
    if !with_variables(&[KEY, SECRET]).await {
        return;
    }
    configure(
        "[profile lab]\naws_access_key_id = FROMPROFILE\naws_secret_access_key = dummy\n\
         region = us-west-2\nendpoint_url = http://127.0.0.1:4\n",
    );
    let named = |profile: &str| Target { profile: Some(profile.into()), ..aws() };
    let request = sign(&named("lab")).await.unwrap();
    assert_signed(&request, "FROMPROFILE", "us-west-2");
    assert_eq!(request.headers()["host"], "127.0.0.1:4");
    assert_eq!(sign(&named("misspelt")).await.unwrap_err().kind, FailureKind::Denied);

    let failure = sign(&aws()).await.unwrap_err();
    assert!(failure.message.contains("region") && failure.detail.unwrap().contains("AWS_REGION"));
}

#[tokio::test]
async fn with_no_credentials_the_failure_lists_where_mortise_looked() {
    if !with_variables(&[]).await {
        return;
    }
    let failure = sign(&aws()).await.unwrap_err();
    assert_eq!(failure.kind, FailureKind::Denied);
    let looked = failure.detail.unwrap();
    for place in
        ["AWS_ACCESS_KEY_ID", "~/.aws/credentials", "web identity", "container", "disabled"]
    {
        assert!(looked.contains(place), "{looked}");
    }
}

#[tokio::test]
async fn credentials_are_kept_until_they_near_their_expiry() {
    if !with_variables(&[REGION]).await {
        return;
    }
    configure("[default]\ncredential_process = cat $HOME/issued\n");
    let issue = |key: &str, year: u32| {
        let issued = serde_json::json!({
            "Version": 1, "AccessKeyId": key, "SecretAccessKey": "dummy",
            "Expiration": format!("{year}-01-01T00:00:00Z"),
        });
        fs::write(home().join("issued"), issued.to_string()).unwrap();
    };
    let signer = Credentials::new();
    for (key, year, expected) in [("OLD", 2001, "OLD"), ("NEW", 2200, "NEW"), ("NEXT", 2200, "NEW")]
    {
        issue(key, year);
        assert_signed(&sign_with(&signer, &aws(), "ec2").await.unwrap(), expected, "eu-west-1");
    }
}

#[tokio::test]
async fn an_unknown_cloud_is_named() {
    let failure = sign(&Target { cloud: Some("nimbus".into()), ..aws() }).await.unwrap_err();
    assert!(failure.kind == FailureKind::Invalid && failure.message.contains("`nimbus`"));
}
