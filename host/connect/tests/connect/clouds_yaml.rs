//! Where OpenStack credentials come from, and what they mean.

use mortise_connect::Credentials;
use mortise_model::target::{Accounts, Target};
use mortise_model::{Failure, Json};
use serde_json::json;

use crate::keystone::{keystone, openstack, sign, write};
use crate::rig::with_variables;
use crate::web::Web;

/// What Keystone is told, were the target's Keystone a mock.
async fn offered(target: Target) -> Json {
    let mock = Web::start(keystone).await;
    let target = Target { endpoint: Some(mock.url.clone()), ..target };
    sign(&Credentials::new(), &target, "network/ports").await.unwrap();
    let asked = mock.asked().remove(0);
    assert_eq!(asked.path, "/v3/auth/tokens");
    serde_json::from_str::<Json>(&asked.body).unwrap()["auth"].take()
}

async fn shown(target: &Target, key: &str) -> Result<String, Failure> {
    Ok(Credentials::new().source(target).await?.unwrap().details[key].clone())
}

fn profile(name: &str) -> Target {
    Target { profile: Some(name.into()), ..openstack() }
}

#[tokio::test]
async fn an_openrc_file_outranks_clouds_yaml_unless_the_target_names_a_profile() {
    let openrc = [
        ("OS_USERNAME", "demo"),
        ("OS_PASSWORD", "from-openrc"),
        ("OS_USER_DOMAIN_NAME", "People"),
        ("OS_TENANT_NAME", "old"),
        ("OS_PROJECT_NAME", "shop"),
        ("OS_PROJECT_DOMAIN_ID", ""),
    ];
    if !with_variables(&openrc).await {
        return;
    }
    write(
        "clouds.yaml",
        "clouds:\n  lab:\n    auth: { auth_url: 'http://k.invalid', user_id: u1 }",
    );
    let user = json!({ "name": "demo", "domain": { "name": "People" }, "password": "from-openrc" });
    let expected = json!({
        "identity": { "methods": ["password"], "password": { "user": user } },
        "scope": { "project": { "name": "shop", "domain": { "id": "default" } } },
    });
    assert_eq!(offered(openstack()).await, expected);
    let failure = shown(&profile("lab"), "login").await.unwrap_err();
    assert!(failure.message.ends_with("have no `password`"), "{failure:?}");
}

#[tokio::test]
async fn os_cloud_takes_a_missing_password_and_its_region_from_the_variables() {
    if !with_variables(&[("OS_CLOUD", "lab"), ("OS_PASSWORD", "p"), ("OS_REGION_NAME", "Two")])
        .await
    {
        return;
    }
    write(
        "clouds.yml",
        "clouds:\n  lab: { auth: { auth_url: 'http://k.invalid', user_id: u1 }, region_name: One }",
    );
    assert_eq!(shown(&openstack(), "secret_from").await.unwrap(), "OS_PASSWORD");
    assert_eq!(shown(&openstack(), "region").await.unwrap(), "Two");
}

#[tokio::test]
async fn the_files_are_merged_and_every_secret_is_sent_as_it_was_written() {
    if !with_variables(&[]).await {
        return;
    }
    write(
        "clouds-public.yaml",
        "public-clouds:\n  acme:\n    auth: { auth_url: 'https://{region_name}.invalid/id/' }",
    );
    write(
        "clouds.yaml",
        "\u{feff}clouds:\r\n  lab: &lab\r\n    profile: acme\r\n    regions: [One, { name: b, values: { interface: internal } }]\r\n    \
         auth: { username: 007, password: old, project-name: shop, domain_name: D }\r\n  \
         by-name: { <<: *lab, auth_type: v3applicationcredential, application_credential_name: ci }\r\n  \
         by-id: { <<: *lab, auth: { application_credential_id: 1e3, application_credential_secret: 'no' } }\r\n",
    );
    write(
        "secure.yaml",
        "clouds:\n  lab: { auth: { password: 0123 } }\n  by-name: { auth: { application_credential_secret: 1.50 } }",
    );
    let named = |name: &str| json!({ "name": name, "domain": { "name": "D" } });
    let lab = offered(profile("lab")).await;
    assert_eq!(lab["identity"]["password"]["user"]["password"], "0123");
    assert_eq!(lab["scope"]["project"], named("shop"));
    for (cloud, proof) in [
        ("by-name", json!({ "name": "ci", "user": named("007"), "secret": "1.50" })),
        ("by-id", json!({ "id": "1e3", "secret": "no" })),
    ] {
        let identity =
            json!({ "methods": ["application_credential"], "application_credential": proof });
        assert_eq!(offered(profile(cloud)).await, json!({ "identity": identity }));
    }
    assert_eq!(shown(&profile("lab"), "keystone").await.unwrap(), "https://one.invalid/id/v3");
    let in_b = Target { region: Some("b".into()), ..profile("lab") };
    assert_eq!(shown(&in_b, "interface").await.unwrap(), "internal");

    let several = shown(&openstack(), "login").await.unwrap_err();
    assert!(several.message.ends_with(": by-id, by-name, lab"), "{several:?}");
    assert!(
        shown(&profile("lba"), "login")
            .await
            .unwrap_err()
            .detail
            .unwrap()
            .ends_with("by-name, lab")
    );
}

#[tokio::test]
async fn each_mistake_names_its_line_and_its_fix_and_never_the_password() {
    if !with_variables(&[]).await {
        return;
    }
    for (line, cause, fix) in [
        ("verify: False", "turns off the check", "`cacert`"),
        ("insecure: yes", "turns off the check", "`cacert`"),
        ("verify: /etc/ca.pem", "neither true nor false", "one of them"),
        ("auth_type: v3oidcpassword", "`v3oidcpassword`", "v3applicationcredential"),
        ("system_scope: all", "not supported", "project_name"),
        ("cert: client.pem", "not supported", "client certificate"),
        ("cacert: ~/absent.pem", "no such file", "PEM"),
        ("cacert: /dev/null", "holds no certificate", "PEM"),
        ("auth_url: https://k.invalid:5000/v2.0/", "Keystone v2.0", "/v3"),
        ("auth_url: k.invalid:5000", "not a plain URL", "https://"),
        ("auth_url: https://demo:hush@k.invalid", "not a plain URL", "no user name"),
        ("password: [hush]", "a list or a map", "quotes"),
        ("password: !hush", "starts with `!`", "quotes"),
        ("password: *hush", "not YAML", "quotes"),
        ("auth: hush", "written twice", "mend that line"),
        ("regions: One", "must be a list", "mend that line"),
    ] {
        let auth = "auth: { auth_url: 'http://k.invalid', username: demo, password: hush }";
        write("clouds.yaml", &format!("clouds:\n  lab:\n    {auth}\n    {line}\n"));
        let failure = shown(&openstack(), "login").await.expect_err(line);
        let Failure { message, hint, .. } = &failure;
        assert!(
            message.contains("clouds.yaml:4: ") && message.contains(cause),
            "{line}: {message}"
        );
        assert!(
            hint.as_ref().unwrap().contains(fix) && !format!("{failure:?}").contains("hush"),
            "{failure:?}"
        );
    }
}

#[tokio::test]
async fn a_file_that_a_variable_names_is_the_only_one_read() {
    let files =
        [("OS_CLIENT_CONFIG_FILE", "~/absent.yaml"), ("OS_CLIENT_SECURE_FILE", "/dev/null")];
    if !with_variables(&files).await {
        return;
    }
    write(
        "clouds.yaml",
        "clouds: { lab: { auth: { auth_url: 'http://k.invalid', user_id: u, password: p } } }",
    );
    let looked = shown(&openstack(), "login").await.unwrap_err().detail.unwrap();
    assert!(
        ["OS_CLOUD", "OS_AUTH_URL", "absent.yaml"].iter().all(|it| looked.contains(it)),
        "{looked}"
    );
}
