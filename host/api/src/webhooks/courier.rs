//! Finds the runs that have ended, and delivers each one's messages at least once.
//!
//! It reads the store and not the engine's memory, so it misses no run that ended just before a
//! crash or in another process. A message is in the outbox before its run is marked as told.

use std::collections::HashMap;
use std::sync::LazyLock;
use std::time::Duration;

use jiff::SignedDuration;
use mortise_model::Digest;
use mortise_service::{DeploymentStatus, Result, Run, Summary, Time};
use reqwest::header::CONTENT_TYPE;
use reqwest::redirect::Policy;
use serde::{Deserialize, Serialize};
use tokio::task::JoinHandle;

use super::{Message, Registered, Webhook, WebhookAttempt};
use crate::app::Shared;
use crate::cause::root_cause;
use crate::name::Name;
use crate::records::Records;

const ROUND: Duration = Duration::from_millis(500);
const PATIENCE: Duration = Duration::from_secs(15);
/// So that a receiver that hangs holds up only its own messages.
const AT_ONCE_FOR_EACH: usize = 16;

#[derive(Clone, Serialize, Deserialize)]
struct Letter {
    webhook: Name,
    /// Tells the webhook from a later one of the same name.
    registered: Time,
    body: String,
    attempts: usize,
    due: Time,
}

pub struct Courier {
    app: Shared,
    outbox: Records<Letter>,
    /// The last run of each deployment whose messages are in the outbox.
    told: Records<u32>,
    /// What `told` is known to hold.
    cursors: HashMap<String, u32>,
    sending: HashMap<String, (Name, JoinHandle<()>)>,
}

impl Courier {
    pub fn new(app: Shared) -> Self {
        let outbox = Records::new(&app.store, "webhook-outbox");
        let told = Records::new(&app.store, "webhook-cursors");
        Self { app, outbox, told, cursors: HashMap::new(), sending: HashMap::new() }
    }

    pub async fn run(mut self) {
        loop {
            if let Err(error) = self.round().await {
                tracing::error!(%error, "cannot attend to webhooks");
            }
            tokio::time::sleep(ROUND).await;
        }
    }

    async fn round(&mut self) -> Result<()> {
        let registered = self.app.webhooks.registered.all("").await?;
        let webhooks: Vec<_> = registered.into_iter().map(|(_, it)| it.webhook).collect();
        self.send_due().await?;
        if !webhooks.is_empty() {
            for summary in self.app.all_deployments().await? {
                // One damaged deployment must not silence those that sort after it.
                if let Err(error) = self.collect(&summary, &webhooks).await {
                    tracing::error!(deployment = %summary.name, %error, "cannot tell of its runs");
                }
            }
        }
        Ok(())
    }

    async fn collect(&mut self, summary: &Summary, webhooks: &[Webhook]) -> Result<()> {
        let name = summary.name.as_str();
        let unfinished =
            matches!(summary.status, DeploymentStatus::Running | DeploymentStatus::Interrupted);
        let last_ended = summary.last_run.saturating_sub(unfinished.into());
        let told = match self.cursors.get(name) {
            Some(told) => *told,
            None => self.told.get(name).await?.unwrap_or(0),
        };
        if last_ended > told {
            let runs = self.app.host.history(&summary.name).await?.runs;
            for run in runs.iter().filter(|run| (told + 1..=last_ended).contains(&run.number)) {
                for webhook in webhooks.iter().filter(|webhook| webhook.wants(run)) {
                    self.post(webhook, run).await?;
                }
            }
            self.told.put(name, &last_ended).await?;
        }
        self.cursors.insert(name.to_owned(), told.max(last_ended));
        Ok(())
    }

    /// The ID follows from the webhook and the run, so a message posted twice has the same one.
    async fn post(&self, webhook: &Webhook, run: &Run) -> Result<()> {
        let identity =
            serde_json::json!([webhook.name, webhook.created, run.deployment, run.number]);
        let id = format!("msg_{}", &Digest::of(identity.to_string().as_bytes()).hex()[..32]);
        let timestamp = run.ended.unwrap_or(run.started);
        let message = Message { kind: "run.ended", timestamp, data: run.clone() };
        let letter = Letter {
            webhook: webhook.name.clone(),
            registered: webhook.created,
            body: serde_json::json!(message).to_string(),
            attempts: 0,
            due: Time::now(),
        };
        self.outbox.put_new(&id, &letter).await.map(drop)
    }

    async fn send_due(&mut self) -> Result<()> {
        // Before the outbox is read, so that no letter is read as it was before its last attempt.
        self.sending.retain(|_, (_, task)| !task.is_finished());
        for (id, letter) in self.outbox.all("").await? {
            let busy = self.sending.values().filter(|(name, _)| *name == letter.webhook).count();
            if letter.due > Time::now()
                || busy >= AT_ONCE_FOR_EACH
                || self.sending.contains_key(&id)
            {
                continue;
            }
            let (app, outbox, key) = (self.app.clone(), self.outbox.clone(), id.clone());
            let webhook = letter.webhook.clone();
            let task = tokio::spawn(async move {
                if let Err(error) = attempt(&app, &outbox, &id, letter).await {
                    tracing::error!(%error, id, "cannot record a webhook's attempt");
                }
            });
            self.sending.insert(key, (webhook, task));
        }
        Ok(())
    }
}

async fn attempt(
    app: &Shared,
    outbox: &Records<Letter>,
    id: &str,
    mut letter: Letter,
) -> Result<()> {
    let registered = app.webhooks.registered.get(letter.webhook.as_str()).await?;
    let Some(registered) = registered.filter(|it| it.webhook.created == letter.registered) else {
        return outbox.delete(id).await;
    };
    let failure = send(&registered, id, &letter.body).await.err();
    let pause = app.settings.webhook_retry_seconds.get(letter.attempts);
    let outcome = match (&failure, pause) {
        (Some(_), Some(seconds)) => {
            letter.attempts += 1;
            letter.due = Time(Time::now().0 + SignedDuration::from_secs((*seconds).into()));
            outbox.put(id, &letter).await.map(|()| "failed")?
        }
        (Some(_), None) => outbox.delete(id).await.map(|()| "abandoned")?,
        (None, _) => outbox.delete(id).await.map(|()| "delivered")?,
    };
    app.metrics.webhook_attempt(outcome);
    tracing::info!(webhook = %letter.webhook, id, outcome, failure, "webhook");
    let attempt = WebhookAttempt { message: id.to_owned(), at: Time::now(), failure };
    app.webhooks.note(&letter.webhook, attempt).await
}

/// A failure leaves the URL out, since it may hold a secret.
async fn send(to: &Registered, id: &str, body: &str) -> Result<(), String> {
    // It follows no redirect, since only the URL that an administrator chose may be called.
    static CLIENT: LazyLock<Result<reqwest::Client, String>> = LazyLock::new(|| {
        let client = reqwest::Client::builder().redirect(Policy::none()).timeout(PATIENCE);
        client.build().map_err(|error| root_cause(&error))
    });
    let timestamp = Time::now().0.as_second();
    let request = CLIENT
        .clone()?
        .post(&to.webhook.url)
        .header(CONTENT_TYPE, "application/json")
        .header("webhook-id", id)
        .header("webhook-timestamp", timestamp)
        .header("webhook-signature", to.key.sign(id, timestamp, body))
        .body(body.to_owned());
    let status = request.send().await.map_err(|error| root_cause(&error.without_url()))?.status();
    if status.is_success() { Ok(()) } else { Err(format!("the receiver answered {status}")) }
}
