//! A token of etcd's v2 discovery protocol: a folder of keys, with the cluster's size in it.

use mortise_sdk::{
    Failure, FailureKind, Finding, Json, Outcome, Request, ResourceType, Result, done, gone, json,
    log,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::checks;
use crate::send::send;

const PUBLIC_SERVICE: &str = "https://discovery.etcd.io";

/// A fresh discovery token, by which the members of one new etcd cluster find each other.
#[derive(Deserialize, JsonSchema)]
pub struct Config {
    /// How many members the cluster starts with. It is needed unless `token` is given.
    #[schemars(range(min = 1))]
    size: Option<u32>,
    /// The URL of a token that was made elsewhere, to use in place of a fresh one. An online check
    /// says if it is used up.
    token: Option<String>,
    /// The URL of a discovery service. By default the public one, unless `etcd` is given.
    service: Option<String>,
    /// The client URL of an existing etcd that serves the v2 API, to keep the token in.
    etcd: Option<String>,
    /// Any value, such as the IDs of the members' machines. A change makes a new token.
    #[serde(default, rename = "renew_on")]
    _renew_on: Json,
}

#[derive(Serialize, JsonSchema)]
pub struct Outputs {
    /// What each member is given as `--discovery`.
    url: String,
}

pub const TOKEN: ResourceType<Config, Outputs> = ResourceType::new("etcd-discovery", create)
    .delete(delete)
    .validate(validate)
    .review(checks::review)
    .preflight(preflight)
    .examples(examples);

fn validate(request: &Request<Config>) -> Result<Vec<Finding>> {
    let Config { size, service, etcd, token, .. } = &request.config;
    let bases = [("/service", service), ("/etcd", etcd), ("/token", token)].into_iter();
    let mistakes = bases.filter_map(|(property, url)| base(url.as_ref()?, property).err());
    let mut findings: Vec<_> = mistakes.map(|failure| Finding::of("bad-url", failure)).collect();
    if service.is_some() && etcd.is_some() {
        let finding = Finding::error("two-sources", "both `service` and `etcd` are given");
        findings.push(finding.help("keep one").at("/etcd").whatever_the_value());
    }
    if token.is_some() && (size.is_some() || service.is_some() || etcd.is_some()) {
        let finding =
            Finding::error("two-sources", "a `token` has its size and its service already");
        findings
            .push(finding.help("remove `token`, or all else").at("/token").whatever_the_value());
    } else if token.is_none() && size.is_none() {
        let finding = Finding::error("missing-property", "this `etcd-discovery` needs `size`");
        findings.push(finding.help("add `size`"));
    }
    if let Some(size) = size.filter(|size| size % 2 == 0) {
        let message = format!("{size} members survive no more failures than {}", size - 1);
        findings.push(Finding::warning("even-size", message).help("use an odd number").at("/size"));
    }
    Ok(findings)
}

fn preflight(request: &Request<Config>) -> Result<Vec<Finding>> {
    let token = request.config.token.as_ref().filter(|_| request.is_known("/token"));
    let Some(token) = token else { return Ok(Vec::new()) };
    let finding = checks::spent(base(token, "/token")?).unwrap_or_else(|failure| {
        // The members may reach a service that the host cannot.
        let message = format!("it is not known whether this discovery token is used up: {failure}");
        let help = failure.hint.unwrap_or("open its URL, and count the members".into());
        Some(Finding::warning("unchecked", message).help(help))
    });
    Ok(Vec::from_iter(finding.map(|it| it.at("/token"))))
}

fn create(request: &Request<Config>) -> Outcome<Outputs> {
    let Config { size, service, etcd, token, .. } = &request.config;
    let size = size.unwrap_or_default();
    let url = match (token, etcd) {
        (Some(token), _) => base(token, "/token")?.to_owned(),
        (_, Some(etcd)) => {
            register(folder(etcd, &request.id)?, size).map_err(|it| it.at("/etcd"))?
        }
        _ => ask(service.as_deref().unwrap_or(PUBLIC_SERVICE), size)
            .map_err(|failure| if service.is_some() { failure.at("/service") } else { failure })?,
    };
    done((), Outputs { url })
}

/// The token is the object's ID, so a replay sets the same key to the same value.
fn register(folder: String, size: u32) -> Result<String> {
    let answer = send("PUT", &format!("{folder}/_config/size"), Some(&format!("value={size}")))?;
    match answer.success() {
        Ok(answer) if answer.json::<Json>().is_ok_and(|it| it["node"].is_object()) => Ok(folder),
        Err(failure) if failure.kind != FailureKind::NotFound => Err(failure),
        _ => Err(Failure::fatal("this server does not offer etcd's v2 API")
            .hint("give etcd's client URL, and start it with `--enable-v2`")),
    }
}

/// A replay gets another token. Nobody has seen the first, since its answer was never recorded.
fn ask(service: &str, size: u32) -> Result<String> {
    let service = base(service, "/service")?;
    let answer = send("GET", &format!("{service}/new?size={size}"), None)?.success()?;
    let text = String::from_utf8_lossy(&answer.body);
    base(text.trim(), "/service").map(str::to_owned).map_err(|_| {
        Failure::fatal(format!("`{service}` did not answer with a token's URL"))
            .hint("give the URL of a discovery service, without `/new`")
            .detail(text.chars().take(500).collect::<String>())
    })
}

/// A discovery service has no way to delete a token. In an etcd, a few idle keys are no reason to
/// hold up a teardown, of which that etcd may well have been a part.
fn delete(request: &Request<Config>) -> Outcome<Outputs> {
    let Some(Ok(folder)) = request.config.etcd.as_ref().map(|etcd| folder(etcd, &request.id))
    else {
        return gone();
    };
    match send("DELETE", &format!("{folder}?recursive=true"), None).and_then(|it| it.success()) {
        Err(failure) if failure.kind != FailureKind::NotFound => {
            log(format!("{folder} could not be removed, and stays: {failure}"));
        }
        _ => {}
    }
    gone()
}

fn folder(etcd: &str, id: &str) -> Result<String> {
    Ok(format!("{}/v2/keys/_etcd/registry/{id}", base(etcd, "/etcd")?))
}

/// A URL that a path can be added to, and that is safe in a member's config or command line.
fn base<'a>(url: &'a str, property: &str) -> Result<&'a str> {
    let rest = url.strip_prefix("https://").or_else(|| url.strip_prefix("http://"));
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-._~:/%[]".contains(c);
    match rest {
        Some(rest) if !rest.is_empty() && !rest.starts_with('/') && rest.chars().all(is_plain) => {
            Ok(url.trim_end_matches('/'))
        }
        _ => Err(Failure::invalid("this is not a plain HTTP or HTTPS URL")
            .hint("write it as in `http://10.0.0.7:2379`, with no user name or query")
            .at(property)),
    }
}

fn examples() -> Vec<Json> {
    [3, 5].map(|size| json!({ "size": size, "etcd": "http://127.0.0.1:2379" })).into()
}
