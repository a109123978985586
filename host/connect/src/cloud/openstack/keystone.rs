//! Asks Keystone for a token.

use std::time::{Duration, SystemTime};

use http::{HeaderValue, StatusCode};
use jiff::Timestamp;
use mortise_model::value::MASK;
use mortise_model::{Failure, FailureKind, Json};
use serde::Deserialize;

use super::catalogue::Catalogue;
use super::login::Login;
use crate::cloud::call;

/// Not `Debug`, since it holds the token.
pub(super) struct Session {
    pub login: Login,
    pub token: HeaderValue,
    /// By this machine's clock, which may differ from Keystone's.
    pub issued: SystemTime,
    pub lifetime: Duration,
    pub user: Entity,
    pub project: Entity,
    pub roles: Vec<Entity>,
    pub catalogue: Catalogue,
}

#[derive(Deserialize)]
pub(super) struct Entity {
    #[serde(default)]
    pub id: String,
    pub name: String,
}

#[derive(Deserialize)]
struct Reply {
    token: Token,
}

#[derive(Deserialize)]
struct Token {
    issued_at: Option<Timestamp>,
    expires_at: Timestamp,
    user: Entity,
    project: Option<Entity>,
    #[serde(default)]
    roles: Vec<Entity>,
    #[serde(default)]
    catalog: Catalogue,
}

pub(super) async fn log_in(login: &Login) -> Result<Session, Failure> {
    let Login { options, url, who, .. } = login;
    let mut request = http::Request::post(format!("{url}/auth/tokens"))
        .header("content-type", "application/json")
        .header("accept", "application/json")
        .body(login.request.to_string().into())
        .map_err(|_| options.wrong("auth_url", "is not a URL"))?;
    if let Some(authorities) = &login.authorities {
        request.extensions_mut().insert(authorities.clone());
    }
    let issued = SystemTime::now();
    let reply = call::send("Keystone", request).await.map_err(|failure| match failure.kind {
        FailureKind::Invalid => {
            failure.hint(format!("for a private CA, {} to its file", options.how_to_set("cacert")))
        }
        _ => failure.hint(format!("check the address, from {}", options.place("auth_url"))),
    })?;
    if !reply.status().is_success() {
        return Err(refusal(login, reply.status(), reply.body()));
    }
    let (Some(mut token), Ok(Reply { token: about })) =
        (reply.headers().get("x-subject-token").cloned(), serde_json::from_slice(reply.body()))
    else {
        return Err(not_keystone(login, "no token"));
    };
    token.set_sensitive(true);
    let Token { issued_at, expires_at, user, project, roles, catalog } = about;
    let project = project.ok_or_else(|| {
        Failure::new(FailureKind::Denied, format!("{who} has logged in, but to no project"))
            .hint(options.how_to_set("project_name"))
    })?;
    // An application credential is tied to its project, whichever the options name.
    if let Some(id) = options.get("project_id")?.filter(|id| *id != project.id) {
        let message = format!("{who} is for project `{}`, and not for `{id}`", project.name);
        return Err(Failure::new(FailureKind::Denied, message)
            .hint(format!("remove the project from {}", options.place("project_id"))));
    }
    let lifetime = expires_at.duration_since(issued_at.unwrap_or_else(Timestamp::now));
    let (login, lifetime) = (login.clone(), lifetime.try_into().unwrap_or_default());
    Ok(Session { login, token, issued, lifetime, user, project, roles, catalogue: catalog })
}

fn refusal(login: &Login, status: StatusCode, body: &[u8]) -> Failure {
    let Login { options, url, who, secret, project, .. } = login;
    let answered = format!("Keystone at {url} answered {status}");
    let failure = match status.as_u16() {
        400 | 401 | 403 => {
            let on = project.as_ref().map(|it| format!(" for {it}")).unwrap_or_default();
            let role =
                if on.is_empty() { "it has not expired" } else { "the user has a role there" };
            Failure::new(FailureKind::Denied, format!("Keystone at {url} refused {who}{on}")).hint(
                format!(
                    "check the names, the secret in {}, and that {role}",
                    options.place(secret)
                ),
            )
        }
        // Keystone has this answer for an application credential that it does not know.
        404 if said(login, body).is_some_and(|it| it.to_lowercase().contains("credential")) => {
            Failure::new(FailureKind::Denied, format!("Keystone at {url} does not know {who}"))
                .hint(format!("make a new one, and put it in {}", options.source))
        }
        429 => Failure::new(FailureKind::Throttled, answered),
        408 | 500.. => Failure::new(FailureKind::Transient, answered),
        _ => not_keystone(login, &status.to_string()),
    };
    Failure { detail: said(login, body), ..failure }
}

/// Keystone's own words. It can quote a value that it dislikes, so they stop before any quote.
fn said(login: &Login, body: &[u8]) -> Option<String> {
    let reply: Json = serde_json::from_slice(body).ok()?;
    let secret = login.options.get(login.secret).ok()??;
    let message = reply["error"]["message"].as_str()?.replace(secret, MASK);
    let words = message.chars().take_while(|c| !c.is_control() && !"'\"{".contains(*c));
    Some(words.take(300).collect())
}

fn not_keystone(login: &Login, answer: &str) -> Failure {
    let message = format!("{} answered a login with {answer}, unlike Keystone v3", login.url);
    Failure::new(FailureKind::Invalid, message).hint(format!(
        "put Keystone's own address in {}; a login follows no redirect",
        login.options.place("auth_url")
    ))
}
