//! Who is calling, in which project, and which stack the path names.

use std::collections::HashMap;
use std::net::{IpAddr, SocketAddr};

use axum::extract::{ConnectInfo, FromRequestParts, Request, State};
use axum::http::request::Parts;
use axum::http::{StatusCode, header};
use axum::middleware::Next;
use axum::response::Response;
use mortise_model::{DeploymentName, Json};
use serde_json::json;

use super::ROOT;
use super::fault::{Fault, Result, with_help};
use super::keystone::Member;
use super::settings::Project;
use super::stacks::{Known, Stack};
use crate::access::scope::Token;
use crate::access::tokens::PREFIX;
use crate::app::{App, Shared};
use crate::http::extract::Path;
use crate::http::guard::{Guard, count, identify};
use crate::problem::{self, Code, Problem};

/// Only finding the caller is Heat's own. Roles, rates and the audit are those of every route.
pub async fn guard(
    State(guard): State<Guard>,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    mut request: Request,
    next: Next,
) -> problem::Result<Response> {
    let (app, peer) = (&guard.app, peer.ip());
    let sent = request.headers().get("x-auth-token").and_then(|it| it.to_str().ok());
    let sent = sent.filter(|secret| !secret.is_empty()).map(str::to_owned);
    let token = match (sent.as_deref(), &app.heat.keystone) {
        // One of our own never goes to Keystone, even if it is not known here.
        (Some(secret), Some(keystone)) if !secret.starts_with(PREFIX) => {
            let member = match keystone.remembered(secret) {
                Some(member) => member,
                None => {
                    count(app, None, peer)?;
                    keystone.recognise(secret).await?
                }
            };
            count(app, Some(&member.token), peer)?;
            request.extensions_mut().insert(member.clone());
            member.token
        }
        (Some(secret), _) => identify(app, Some(secret), peer).await?,
        (None, _) => {
            count(app, None, peer)?;
            return Err(Problem::new(Code::Unauthenticated, "this server needs a token")
                .help("send it as `X-Auth-Token`"));
        }
    };
    guard.admit(token, peer, request, next).await
}

/// A caller in a project that is open to them.
pub struct Visit {
    pub app: Shared,
    pub token: Token,
    pub from: IpAddr,
    /// Their name in Keystone, or their token's.
    pub user: String,
    pub project: Project,
    /// The project's URL, as they reach it.
    base: String,
    path: HashMap<String, String>,
}

impl FromRequestParts<Shared> for Visit {
    type Rejection = Fault;

    async fn from_request_parts(parts: &mut Parts, app: &Shared) -> Result<Self> {
        let token = Token::from_request_parts(parts, app).await?;
        let Path(path) = Path::<HashMap<String, String>>::from_request_parts(parts, app).await?;
        let asked = &path["project"];
        let (user, project) = match parts.extensions.remove::<Member>() {
            Some(Member { user, project, .. }) if project.id == *asked => (user, project),
            Some(Member { project, .. }) => {
                let message = format!("the token is for the project {}, not {asked}", project.id);
                return Err(Fault::new(StatusCode::FORBIDDEN, "Forbidden", message));
            }
            None => (token.name.to_string(), project_named(app, &token, asked).await?),
        };
        let peer = parts.extensions.get::<ConnectInfo<SocketAddr>>();
        let from = peer.expect("the server gives each request its peer").0.ip();
        let base = format!("{}/{}", versioned_root(app, parts), encoded(&project.id));
        Ok(Self { app: app.clone(), token, from, user, project, base, path })
    }
}

/// To a Mortise token, each target is a project too.
async fn project_named(app: &App, token: &Token, id: &str) -> Result<Project> {
    if let Some(project) = app.heat.keystone.as_ref().and_then(|it| it.project(id)) {
        token.require_target(&project.target)?;
        return Ok(project.clone());
    }
    token.require_target(id)?;
    if app.host.targets().await?.iter().any(|target| target.name == id) {
        return Ok(Project { id: id.to_owned(), target: id.to_owned(), prefix: String::new() });
    }
    let unknown = Problem::new(Code::Forbidden, format!("there is no target `{id}`"))
        .help(format!("end the URL with a target's name, as in {ROOT}/v1/openstack"));
    let Problem { detail, help, .. } = app.withheld.explain(unknown);
    Err(Fault::new(StatusCode::FORBIDDEN, "InvalidTenant", with_help(&detail, help.as_deref())))
}

/// Clients need whole URLs. What a request says of its host goes only into its own answer.
pub fn versioned_root(app: &App, parts: &Parts) -> String {
    let text = |name: &str| parts.headers.get(name).and_then(|value| value.to_str().ok());
    let is_secure = app.settings.tls.is_some() || text("x-forwarded-proto") == Some("https");
    let host = text(header::HOST.as_str()).or(parts.uri.authority().map(|it| it.as_str()));
    let scheme = if is_secure { "https" } else { "http" };
    format!("{scheme}://{}{ROOT}/v1", host.unwrap_or(&app.settings.listen))
}

/// As one segment of a URL's path.
fn encoded(text: &str) -> String {
    let byte = |it: u8| match it.is_ascii_alphanumeric() || b"-._~".contains(&it) {
        true => char::from(it).to_string(),
        false => format!("%{it:02X}"),
    };
    text.bytes().map(byte).collect()
}

impl Visit {
    /// One of the path's parameters.
    pub fn part(&self, name: &str) -> Option<&str> {
        self.path.get(name).map(String::as_str)
    }

    pub fn deployment_for(&self, stack_name: &str) -> Option<DeploymentName> {
        format!("{}{stack_name}", self.project.prefix).parse().ok()
    }

    pub fn url(&self, stack: &Stack, parts: &[&str]) -> String {
        let rest: String = parts.iter().flat_map(|it| ["/".to_owned(), encoded(it)]).collect();
        format!("{}/stacks/{}/{}{rest}", self.base, stack.name, stack.id)
    }

    pub fn link(&self, relation: &str, stack: &Stack, parts: &[&str]) -> Json {
        json!({ "href": self.url(stack, parts), "rel": relation })
    }

    /// All that the caller may see here, deleted ones included, oldest first.
    pub async fn stacks(&self) -> Result<Vec<Known>> {
        let mut all = Vec::new();
        for stack in self.app.heat.stacks.all(&self.project.prefix).await? {
            all.extend(self.visible(stack).await?);
        }
        all.sort_by_key(|known| known.stack.created);
        Ok(all)
    }

    /// The one that the path names. Only its ID finds a deleted stack.
    pub async fn stack(&self) -> Result<Known> {
        let (stacks, name) = (&self.app.heat.stacks, self.part("stack").unwrap_or_default());
        let id = self.part("id");
        if let Some(deployment) = self.deployment_for(name)
            && let Some(stack) = stacks.get(&deployment).await?
            && let Some(known) = self.visible(stack).await?
            && id.map_or(!known.is_deleted(), |id| id == known.stack.id)
        {
            return Ok(known);
        }
        if id.is_none()
            && let Some(stack) = stacks.with_id(&self.project.prefix, name).await?
            && let Some(known) = self.visible(stack).await?
        {
            return Ok(known);
        }
        Err(Fault::not_found("Stack", name))
    }

    pub async fn live_stack(&self) -> Result<Known> {
        let known = self.stack().await?;
        if known.is_deleted() {
            Err(Fault::not_found("Stack", &known.stack.name))
        } else {
            Ok(known)
        }
    }

    async fn visible(&self, stack: Stack) -> Result<Option<Known>> {
        if stack.project != self.project.id || !self.token.covers_name(stack.deployment.as_str()) {
            return Ok(None);
        }
        let known = self.app.heat.stacks.know(self.app.host.as_ref(), stack).await?;
        Ok(known.filter(|known| self.token.covers_target(&known.status.target)))
    }
}
