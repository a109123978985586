//! Asks Keystone whose a token is, and gives its holder the rights of a limited Mortise token.
//!
//! Keystone lets a token check itself, so the server needs no account there.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard};
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use mortise_model::{Digest, locked};
use mortise_service::Time;
use reqwest::StatusCode;
use reqwest::redirect::Policy;
use serde::Deserialize;

use super::settings::{KeystoneSettings, Project};
use crate::access::scope::{Role, Token};
use crate::cause::root_cause;
use crate::name::Name;
use crate::problem::{Code, Problem, Result};

const PATIENCE: Duration = Duration::from_secs(15);
const REMEMBERED: usize = 10_000;

/// Someone whom Keystone knows, in a project that the settings list.
#[derive(Clone)]
pub struct Member {
    pub token: Token,
    pub user: String,
    pub project: Project,
}

#[derive(Deserialize)]
struct Answer {
    token: Grant,
}

#[derive(Deserialize)]
struct Grant {
    user: Named,
    project: Option<Named>,
    #[serde(default)]
    roles: Vec<Named>,
    expires_at: Timestamp,
}

#[derive(Deserialize)]
struct Named {
    id: String,
    name: String,
}

pub struct Keystone {
    settings: KeystoneSettings,
    client: Result<reqwest::Client, String>,
    /// By the token's hash. Each is believed until its `token` expires.
    members: Mutex<HashMap<Digest, Member>>,
}

impl Keystone {
    pub fn new(settings: KeystoneSettings) -> Self {
        // A token may go nowhere but to the address that the administrator chose.
        let client = reqwest::Client::builder().redirect(Policy::none()).no_proxy();
        let client = client.timeout(PATIENCE).build().map_err(|error| root_cause(&error));
        Self { settings, client, members: Mutex::default() }
    }

    pub fn project(&self, id: &str) -> Option<&Project> {
        self.settings.projects.iter().find(|project| project.id == id)
    }

    pub fn remembered(&self, secret: &str) -> Option<Member> {
        let member = self.members().get(&Digest::of(secret.as_bytes())).cloned();
        member.filter(|member| member.token.expires > Time::now())
    }

    pub async fn recognise(&self, secret: &str) -> Result<Member> {
        let grant = self.ask(secret).await.map_err(|cause| {
            tracing::error!(url = %self.settings.tokens, cause, "cannot check a token");
            Problem::new(Code::Unavailable, "Keystone could not be asked about the token")
                .help("try again; the server's log has the cause")
        })?;
        let Some(grant) = grant.filter(|grant| grant.expires_at > Timestamp::now()) else {
            let unknown =
                Problem::new(Code::Unauthenticated, "Keystone does not accept that token");
            return Err(unknown.help("get a new one"));
        };
        let member = self.admit(grant)?;
        let mut members = self.members();
        if members.len() >= REMEMBERED {
            members.clear();
        }
        members.insert(Digest::of(secret.as_bytes()), member.clone());
        Ok(member)
    }

    fn members(&self) -> MutexGuard<'_, HashMap<Digest, Member>> {
        locked(&self.members)
    }

    /// None if the token is no good.
    async fn ask(&self, secret: &str) -> Result<Option<Grant>, String> {
        let request = self.client.clone()?.get(self.settings.tokens.clone());
        let request = request.header("x-auth-token", secret).header("x-subject-token", secret);
        let cause = |error: reqwest::Error| root_cause(&error);
        let answer = request.query(&[("nocatalog", "1")]).send().await.map_err(cause)?;
        match answer.status() {
            StatusCode::OK => Ok(Some(answer.json::<Answer>().await.map_err(cause)?.token)),
            StatusCode::UNAUTHORIZED | StatusCode::NOT_FOUND => Ok(None),
            status => Err(format!("it answered {status}")),
        }
    }

    fn admit(&self, Grant { user, project, roles, expires_at }: Grant) -> Result<Member> {
        let refuse = |why: String, help: &str| Problem::new(Code::Forbidden, why).help(help);
        let scope = project.ok_or_else(|| {
            refuse("the token is for no project".to_owned(), "set OS_PROJECT_NAME, and get another")
        })?;
        let project = self.project(&scope.id).cloned().ok_or_else(|| {
            let why =
                format!("the project `{}` ({}) may not use this server", scope.name, scope.id);
            refuse(why, "an administrator can add it to [server.keystone.projects] in config.toml")
        })?;
        let has = |wanted: &[String]| {
            roles.iter().any(|role| wanted.iter().any(|it| it.eq_ignore_ascii_case(&role.name)))
        };
        let role = if has(&self.settings.deployer_roles) {
            Role::Deployer
        } else if has(&self.settings.viewer_roles) {
            Role::Viewer
        } else {
            let why = format!("no role of `{}` in `{}` may use this server", user.name, scope.name);
            return Err(refuse(why, "ask for one that [server.keystone] in config.toml lists"));
        };
        let created = Time::now();
        let believed = created.0 + SignedDuration::from_secs(self.settings.cache_seconds.into());
        let names =
            format!("{}*", project.prefix).parse().expect("the settings checked the prefix");
        let token = Token {
            name: audit_name(&user.id),
            role,
            targets: Some(vec![project.target.clone()]),
            deployments: Some(vec![names]),
            created,
            created_by: "keystone".to_owned(),
            expires: Time(expires_at.min(believed)),
            revoked: None,
        };
        Ok(Member { token, user: user.name, project })
    }
}

/// Those of a directory's users have 64 digits, which is more than a name has room for.
fn audit_name(user_id: &str) -> Name {
    let safe = |it: char| if it.is_ascii_alphanumeric() { it } else { '_' };
    let id: String = user_id.chars().take(55).map(safe).collect();
    format!("keystone.{id}").parse().expect("it has only what a name may")
}
