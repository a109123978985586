//! Tells other systems when a run ends, as Standard Webhooks describes.

pub mod courier;
pub mod signature;

use std::sync::Arc;

use mortise_model::store::Store;
use mortise_service::{Error, ErrorKind, Result, Run, Time};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use self::signature::SigningKey;
use crate::access::scope::NamePattern;
use crate::name::Name;
use crate::paging::{Page, Paging};
use crate::records::Records;
use crate::turns::Turns;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct WebhookRequest {
    pub name: Name,
    /// An `http` or `https` URL.
    pub url: String,
    /// The only deployments to tell of.
    #[schemars(length(min = 1))]
    pub deployments: Option<Vec<NamePattern>>,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Webhook {
    pub name: Name,
    pub url: String,
    /// The only deployments that it is told of. Null for all.
    pub deployments: Option<Vec<NamePattern>>,
    /// It is told of the runs that end after this.
    pub created: Time,
    pub last_attempt: Option<WebhookAttempt>,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct WebhookAttempt {
    /// The message's `webhook-id`.
    pub message: String,
    pub at: Time,
    /// Null if the message was delivered.
    pub failure: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct NewWebhook {
    #[serde(flatten)]
    pub webhook: Webhook,
    /// What its messages are signed with. It cannot be shown again.
    pub secret: String,
}

/// What a webhook is sent.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "WebhookMessage")]
pub struct Message {
    /// `run.ended`.
    #[serde(rename = "type")]
    kind: &'static str,
    timestamp: Time,
    data: Run,
}

#[derive(Serialize, Deserialize)]
struct Registered {
    webhook: Webhook,
    key: SigningKey,
}

pub struct Webhooks {
    registered: Records<Registered>,
    turns: Turns,
}

impl Webhooks {
    pub fn new(store: &Arc<dyn Store>) -> Self {
        Self { registered: Records::new(store, "webhooks"), turns: Turns::new(store, "webhook") }
    }

    pub async fn add(&self, request: WebhookRequest) -> Result<NewWebhook> {
        let WebhookRequest { name, url, deployments } = request;
        if !reqwest::Url::parse(&url).is_ok_and(|url| matches!(url.scheme(), "http" | "https")) {
            return Err(Error::new(ErrorKind::Invalid, "`url` is not an http or https URL"));
        }
        let webhook = Webhook { name, url, deployments, created: Time::now(), last_attempt: None };
        let registered = Registered { webhook, key: SigningKey::random() };
        let name = &registered.webhook.name;
        if !self.registered.put_new(name.as_str(), &registered).await? {
            return Err(Error::new(
                ErrorKind::Conflict,
                format!("there is a webhook `{name}` already"),
            )
            .help("delete it first, or choose another name"));
        }
        Ok(NewWebhook { secret: registered.key.reveal(), webhook: registered.webhook })
    }

    pub async fn get(&self, name: &Name) -> Result<Webhook> {
        let registered = self.registered.get(name.as_str()).await?;
        let missing = || Error::new(ErrorKind::NotFound, format!("there is no webhook `{name}`"));
        registered.map(|registered| registered.webhook).ok_or_else(missing)
    }

    pub async fn page(&self, paging: &Paging) -> Result<Page<Webhook>> {
        Ok(self.registered.page("", paging, |_| true).await?.map(|it| it.webhook))
    }

    pub async fn remove(&self, name: &Name) -> Result<()> {
        let _turn = self.turns.take(name.as_str()).await?;
        self.get(name).await?;
        self.registered.delete(name.as_str()).await
    }

    async fn note(&self, name: &Name, attempt: WebhookAttempt) -> Result<()> {
        let _turn = self.turns.take(name.as_str()).await?;
        let Some(mut registered) = self.registered.get(name.as_str()).await? else { return Ok(()) };
        registered.webhook.last_attempt = Some(attempt);
        self.registered.put(name.as_str(), &registered).await
    }
}

impl Webhook {
    fn wants(&self, run: &Run) -> bool {
        let name = run.deployment.as_str();
        run.ended >= Some(self.created)
            && self.deployments.as_ref().is_none_or(|all| all.iter().any(|one| one.matches(name)))
    }
}
