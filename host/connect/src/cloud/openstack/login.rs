//! What a cloud's options mean: who logs in, where, and to which project.

use std::path::PathBuf;

use bytes::Bytes;
use mortise_model::target::Authorities;
use mortise_model::{Failure, Json};
use serde_json::json;
use url::Url;

use super::catalogue::{version_in, web_address};
use super::options::Options;
use crate::describe;

const PROJECT_ONLY: &str = "Mortise works in one project, so set `project_name` instead";

/// Options that would change who is asking, or how, if they were passed over.
const UNSUPPORTED: [(&str, &str); 4] = [
    ("system_scope", PROJECT_ONLY),
    ("trust_id", PROJECT_ONLY),
    ("passcode", "use an application credential, which needs no second factor"),
    ("cert", "Mortise shows no client certificate, so use an endpoint that asks for none"),
];

/// Not `Debug`, since it holds the password.
#[derive(Clone, PartialEq)]
pub(super) struct Login {
    pub options: Options,
    /// Keystone's address, which ends in `/v3`.
    pub url: String,
    pub authorities: Option<Authorities>,
    /// The body of the request for a token.
    pub request: Json,
    /// The option that holds the secret.
    pub secret: &'static str,
    /// Such as "user `demo` of domain `Default`".
    pub who: String,
    /// The project that is asked for. An application credential brings its own.
    pub project: Option<String>,
}

/// A user or a project, as Keystone wants it and as people say it.
struct Named {
    json: Json,
    words: String,
}

impl Login {
    pub fn of(options: Options) -> Result<Self, Failure> {
        refuse_unsupported(&options)?;
        let by_credential = by_credential(&options)?;
        let url = keystone(&options)?;
        let user =
            || named(&options, "user", "username")?.ok_or_else(|| options.missing("username"));
        let (method, secret, mut who, project) = if by_credential {
            let who = match options.get("application_credential_name")? {
                Some(name) if !options.has("application_credential_id") => {
                    let Named { json, words } = user()?;
                    let words = format!("application credential `{name}` of {words}");
                    Named { json: json!({ "name": name, "user": json }), words }
                }
                _ => {
                    let id = options.need("application_credential_id")?;
                    let words = format!("application credential `{id}`");
                    Named { json: json!({ "id": id }), words }
                }
            };
            ("application_credential", "application_credential_secret", who, None)
        } else {
            ("password", "password", user()?, named(&options, "project", "project_name")?)
        };
        who.json[if by_credential { "secret" } else { "password" }] = options.need(secret)?.into();
        let proof = if by_credential { who.json } else { json!({ "user": who.json }) };
        let mut request = json!({ "auth": { "identity": { "methods": [method], method: proof } } });
        if let Some(project) = &project {
            request["auth"]["scope"] = json!({ "project": project.json });
        }
        let (authorities, project) = (authorities(&options)?, project.map(|it| it.words));
        Ok(Self { options, url, authorities, request, secret, who: who.words, project })
    }
}

fn refuse_unsupported(options: &Options) -> Result<(), Failure> {
    if let Some((key, fix)) = UNSUPPORTED.iter().find(|(key, _)| options.has(key)) {
        return Err(options.wrong(key, "is not supported").hint(*fix));
    }
    for (key, unchecked) in [("verify", false), ("insecure", true)] {
        if options.flag(key)? == Some(unchecked) {
            return Err(options
                .wrong(
                    key,
                    "turns off the check of the cloud's certificate, which is not supported",
                )
                .hint(format!(
                    "remove it, and {} to the CA's file",
                    options.how_to_set("cacert")
                )));
        }
    }
    Ok(())
}

fn by_credential(options: &Options) -> Result<bool, Failure> {
    let has_credential =
        options.has("application_credential_id") || options.has("application_credential_name");
    let unsupported = |key: &str, what: &str| {
        let fix = "use `password` or `v3applicationcredential`; make such a credential with \
            `openstack application credential create`";
        Err(options.wrong(key, what).hint(fix))
    };
    match options.get("auth_type")? {
        Some("password" | "v3password") => Ok(false),
        Some("v3applicationcredential") => Ok(true),
        Some(other) => unsupported("auth_type", &format!("is `{other}`, which is not supported")),
        None if options.has("password") => Ok(false),
        None if options.has("token") && !has_credential => {
            unsupported("token", "is not supported, since Mortise could not renew it")
        }
        None => Ok(has_credential),
    }
}

fn keystone(options: &Options) -> Result<String, Failure> {
    let region = options.get("region_name")?.unwrap_or_default();
    let written = options.need("auth_url")?.replace("{region_name}", region);
    let url: Url = web_address(&written).ok_or_else(|| {
        (options.wrong("auth_url", "is not a plain URL"))
            .hint("write it like https://cloud.example:5000/v3, with no user name or query")
    })?;
    let base = url.as_str().trim_end_matches('/');
    let base = base.strip_suffix("/auth/tokens").unwrap_or(base);
    match base.rsplit_once('/').filter(|_| url.path() != "/") {
        Some((_, "v3")) => Ok(base.to_owned()),
        Some((_, last)) if version_in(last) => Err(options
            .wrong("auth_url", &format!("is for Keystone {last}, which is not supported"))
            .hint("end it with /v3")),
        _ => Ok(format!("{base}/v3")),
    }
}

/// An ID needs no domain. A name is in its own domain, or else the shared or the default one.
fn named(options: &Options, kind: &str, name_key: &str) -> Result<Option<Named>, Failure> {
    if let Some(id) = options.get(&format!("{kind}_id"))? {
        return Ok(Some(Named { json: json!({ "id": id }), words: format!("{kind} `{id}`") }));
    }
    let Some(name) = options.get(name_key)? else { return Ok(None) };
    let (own_id, own_name) = (format!("{kind}_domain_id"), format!("{kind}_domain_name"));
    let keys = [
        ("id", &*own_id),
        ("name", &*own_name),
        ("id", "domain_id"),
        ("name", "domain_name"),
        ("id", "default_domain_id"),
        ("name", "default_domain_name"),
        ("id", "default_domain"),
    ];
    let (by, domain) = match keys.into_iter().find(|(_, key)| options.has(key)) {
        Some((by, key)) => (by, options.need(key)?),
        None => ("id", "default"),
    };
    Ok(Some(Named {
        json: json!({ "name": name, "domain": { by: domain } }),
        words: format!("{kind} `{name}` of domain `{domain}`"),
    }))
}

fn authorities(options: &Options) -> Result<Option<Authorities>, Failure> {
    let Some(written) = options.get("cacert")? else { return Ok(None) };
    let path = match (written.strip_prefix("~/"), std::env::home_dir()) {
        (Some(rest), Some(home)) => home.join(rest),
        _ => PathBuf::from(written),
    };
    let wrong = |why: String| {
        (options.wrong("cacert", &format!("names {}, {why}", path.display())))
            .hint("give the full path of the CA's certificate, in PEM form")
    };
    let pem = std::fs::read(&path)
        .map_err(|error| wrong(format!("which cannot be read: {}", describe(&error))))?;
    if !reqwest::Certificate::from_pem_bundle(&pem).is_ok_and(|found| !found.is_empty()) {
        return Err(wrong("which holds no certificate".into()));
    }
    Ok(Some(Authorities(Bytes::from(pem))))
}
