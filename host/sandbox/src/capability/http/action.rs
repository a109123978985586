//! Finds the one action that a cloud request asks for.
//!
//! The danger is a request that the host reads one way and the cloud another. So this accepts
//! only the plain forms that SDKs write, and refuses the rest rather than guess.

use http::{HeaderMap, Method, header};
use mortise_model::Json;
use mortise_model::target::CloudRequest;
use url::{Url, form_urlencoded};

use super::overrides_method;
use crate::grant::Route;
use crate::manifest::is_name;

/// Why a request cannot be signed.
type Doubt = &'static str;

const TARGET: &str = "x-amz-target";

/// All that AWS gets of a plugin's headers.
const AWS_HEADERS: [&str; 8] = [
    "accept",
    "amz-sdk-invocation-id",
    "amz-sdk-request",
    "content-type",
    "user-agent",
    TARGET,
    "x-amz-user-agent",
    "x-amzn-query-mode",
];

/// Words in the names of headers that say who is asking.
const IDENTITY_WORDS: [&str; 5] = ["auth", "token", "cookie", "signature", "forwarded"];

pub(super) struct Action {
    /// As a grant names it.
    pub name: String,
    /// It only asks whether it would be allowed.
    pub dry_run: bool,
}

/// Also drops the headers by which the request could claim another identity.
pub(super) fn identify(
    cloud: &str,
    service: &str,
    url: &Url,
    request: &mut CloudRequest,
) -> Result<Action, Doubt> {
    if overrides_method(request.headers(), url) {
        return Err("it overrides its own method");
    }
    if request.headers().contains_key(header::CONTENT_ENCODING) {
        return Err("its body is encoded");
    }
    if cloud == "aws" {
        let name = aws(url, request)?;
        // Other services pass over a parameter that they do not know, and would act.
        let dry_run = service == "ec2" && is_dry_run(url, request);
        keep(request.headers_mut(), |name| AWS_HEADERS.contains(&name));
        return Ok(Action { name, dry_run });
    }
    let name = rest(url, request)?;
    keep(request.headers_mut(), |name| !IDENTITY_WORDS.iter().any(|word| name.contains(word)));
    Ok(Action { name, dry_run: false })
}

fn rest(url: &Url, request: &CloudRequest) -> Result<String, Doubt> {
    let path = url.path();
    // A server decodes the path before it routes, and may drop an ending such as `.json`.
    let hides = |escape: &str| {
        let byte = escape.get(..2).and_then(|hex| u8::from_str_radix(hex, 16).ok());
        byte.is_none_or(|it| it.is_ascii_alphanumeric() || it < b' ' || b"/\\.%;".contains(&it))
    };
    if path.split('%').skip(1).any(hides) || path.contains(';') || path.contains("/action.") {
        return Err("its path could be read in more than one way");
    }
    let name = format!("{} {path}", request.method());
    let route =
        Route::parse(&name).ok_or("its method is unusual, or its path has an empty part")?;
    if !route.takes_operation() {
        return Ok(name);
    }
    let media = only(request.headers(), "content-type")?.and_then(|it| it.split(';').next());
    let operations: Vec<_> = match (media, serde_json::from_slice(request.body())) {
        (Some("application/json"), Ok(Json::Object(body))) => body.keys().cloned().collect(),
        _ => Vec::new(),
    };
    match &operations[..] {
        [operation] if is_name(operation, "-_") => Ok(format!("{name} {operation}")),
        _ => Err("its body is not JSON with one key, so its action cannot be told"),
    }
}

/// For a request whose form is known to be plain.
fn is_dry_run(url: &Url, request: &CloudRequest) -> bool {
    let parameters = url.query_pairs().chain(form_urlencoded::parse(request.body()));
    let said: Vec<_> =
        parameters.filter(|(key, _)| key.to_ascii_lowercase().starts_with("dryrun")).collect();
    // EC2 takes the parameters of a POST from its body.
    let in_one_place = request.method() == Method::GET || url.query().is_none();
    in_one_place
        && !request.headers().contains_key(TARGET)
        && said == [("DryRun".into(), "true".into())]
}

fn keep(headers: &mut HeaderMap, wanted: impl Fn(&str) -> bool) {
    let unwanted: Vec<_> = headers.keys().filter(|name| !wanted(name.as_str())).cloned().collect();
    for name in unwanted {
        headers.remove(name);
    }
}

fn aws(url: &Url, request: &CloudRequest) -> Result<String, Doubt> {
    let (headers, body) = (request.headers(), request.body());
    if url.path() != "/" {
        return Err("its path is not `/`, so its action cannot be told");
    }
    let query = url.query().unwrap_or_default().as_bytes();
    let content_type =
        only(headers, "content-type")?.map(|text| text.to_ascii_lowercase().replace(' ', ""));
    let media =
        content_type.as_deref().map(|text| text.strip_suffix(";charset=utf-8").unwrap_or(text));
    match (request.method(), only(headers, TARGET)?, media) {
        (&Method::GET, None, _) if body.is_empty() => form_action(&[query]),
        (&Method::POST, None, Some("application/x-www-form-urlencoded")) => {
            form_action(&[query, body])
        }
        (
            &Method::POST,
            Some(target),
            Some("application/x-amz-json-1.0" | "application/x-amz-json-1.1"),
        ) => {
            if !query.is_empty() {
                return Err("it has both `X-Amz-Target` and a query");
            }
            json_action(target, body)
        }
        _ => Err("it is neither a plain form nor plain JSON with `X-Amz-Target`"),
    }
}

fn only<'a>(headers: &'a HeaderMap, name: &str) -> Result<Option<&'a str>, Doubt> {
    let mut values = headers.get_all(name).iter();
    match (values.next(), values.next()) {
        (value, None) => value.map(|v| v.to_str().map_err(|_| "a header is not ASCII")).transpose(),
        _ => Err("it repeats a header that says how to read it"),
    }
}

fn form_action(forms: &[&[u8]]) -> Result<String, Doubt> {
    let mut action = None;
    for form in forms {
        // Some servers also split on `;`, or on line ends.
        if form.iter().any(|byte| *byte == b';' || !byte.is_ascii_graphic()) {
            return Err("its parameters are not fully percent-encoded");
        }
        for (key, value) in form_urlencoded::parse(form) {
            if !key.starts_with(|c: char| c.is_ascii_alphabetic())
                || !key.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
            {
                return Err("a parameter has an odd name");
            }
            let lower = key.to_ascii_lowercase();
            if lower.starts_with("x-amz-")
                || ["awsaccesskeyid", "signature", "securitytoken"].contains(&lower.as_str())
            {
                return Err("it brings credentials or a target of its own");
            }
            if could_name_action(&key) && (key != "Action" || action.replace(value).is_some()) {
                return Err("it names its action twice, or in an unusual way");
            }
        }
    }
    checked(&action.ok_or("it names no action")?)
}

fn json_action(target: &str, body: &[u8]) -> Result<String, Doubt> {
    let Ok(Json::Object(fields)) = serde_json::from_slice(body) else {
        return Err("its body is not a JSON object");
    };
    // A server that ignores the content type would find a form inside a JSON string.
    let mut as_form = body.split(|byte| b"&;".contains(byte)).flat_map(form_urlencoded::parse);
    if as_form.any(|(key, _)| could_name_action(&key))
        || fields.keys().any(|key| key.eq_ignore_ascii_case("operation"))
    {
        return Err("it names its action twice, or in an unusual way");
    }
    match target.split_once('.') {
        Some((service, action)) if is_name(service, "_") => checked(action),
        _ => Err("its `X-Amz-Target` is not `Service.Action`"),
    }
}

fn could_name_action(key: &str) -> bool {
    let first = key.trim().split(|c: char| !c.is_ascii_alphanumeric()).next().unwrap_or_default();
    first.eq_ignore_ascii_case("action") || first.eq_ignore_ascii_case("operation")
}

fn checked(action: &str) -> Result<String, Doubt> {
    if is_name(action, "") { Ok(action.to_owned()) } else { Err("its action is not a plain name") }
}
