//! Starts runs so that no crash lets one `Idempotency-Key` start two.
//!
//! The engine records a run, and the answer is recorded after it, so a crash can fall between.
//! An intent is therefore written first, naming the number that the run would have. One
//! deployment's starts take turns, and intents left by a crash are settled before any other start,
//! so a run with that number and that caller can only be the intent's own.

use std::sync::Arc;

use mortise_model::DeploymentName;
use mortise_model::store::Store;
use mortise_service::{Caller, ErrorKind, Host, Order, Plan, Run};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::idempotency::{Answers, Claim};
use crate::problem::Result;
use crate::records::Records;
use crate::turns::{Turn, Turns};

/// A run that has begun, and what it will do.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Launched {
    pub run: Run,
    /// Null only when a request is sent again because the server died before answering it.
    pub plan: Option<Plan>,
}

#[derive(Serialize, Deserialize)]
struct Intent {
    claim: Claim,
    deployment: DeploymentName,
    run: u32,
    who: String,
}

pub struct Launcher {
    host: Arc<dyn Host>,
    answers: Arc<Answers>,
    intents: Records<Intent>,
    turns: Turns,
}

impl Launcher {
    pub fn new(host: Arc<dyn Host>, store: &Arc<dyn Store>, answers: Arc<Answers>) -> Self {
        Self {
            host,
            answers,
            intents: Records::new(store, "run-intents"),
            turns: Turns::new(store, "start"),
        }
    }

    /// `order` is awaited only if the request is new.
    pub async fn launch(
        &self,
        caller: &Caller,
        claim: Option<&Claim>,
        order: impl Future<Output = Result<(DeploymentName, Order)>>,
    ) -> Result<Launched> {
        let start = async {
            let (name, order) = order.await?;
            let turn = self.turns.take(name.as_str()).await?;
            // One is left if the store failed just after an earlier start.
            if let Some(left) = self.intents.get(name.as_str()).await?
                && let Some(launched) = self.settle(&left).await?
                && claim.is_some_and(|claim| *claim == left.claim)
            {
                return Ok(launched);
            }
            match claim {
                Some(claim) => self.start_claimed(caller, name, order, claim, &turn).await,
                None => self.start(caller, &name, order).await,
            }
        };
        self.answers.once(claim, start).await
    }

    /// Answers the requests that a crash cut off. Call it before any run resumes.
    pub async fn settle_all(&self) -> Result<()> {
        for (name, _) in self.intents.all("").await? {
            if let Some(_turn) = self.turns.if_free(&name).await?
                && let Some(intent) = self.intents.get(&name).await?
            {
                self.settle(&intent).await?;
            }
        }
        Ok(())
    }

    async fn start(
        &self,
        caller: &Caller,
        name: &DeploymentName,
        order: Order,
    ) -> Result<Launched> {
        let started = self.host.start(caller, name, order).await?;
        Ok(Launched { run: started.run, plan: Some(started.plan) })
    }

    async fn start_claimed(
        &self,
        caller: &Caller,
        deployment: DeploymentName,
        order: Order,
        claim: &Claim,
        turn: &Turn,
    ) -> Result<Launched> {
        let run = match self.host.status(&deployment).await {
            Ok(status) => status.last_run.number + 1,
            Err(error) if error.kind == ErrorKind::NotFound => 1,
            Err(error) => return Err(error.into()),
        };
        let intent = Intent { claim: claim.clone(), deployment, run, who: caller.name.clone() };
        let key = intent.deployment.as_str();
        // Otherwise another server may have answered this very request by now.
        turn.confirm()?;
        self.intents.put(key, &intent).await?;
        turn.confirm()?;
        let outcome = self.start(caller, &intent.deployment, order).await;
        if let Ok(launched) = &outcome {
            self.answers.remember(claim, launched).await?;
        }
        self.intents.delete(key).await?;
        outcome
    }

    async fn settle(&self, intent: &Intent) -> Result<Option<Launched>> {
        let runs = match self.host.history(&intent.deployment).await {
            Ok(history) => history.runs,
            Err(error) if error.kind == ErrorKind::NotFound => Vec::new(),
            Err(error) => return Err(error.into()),
        };
        // The engine itself starts the run that undoes a failed one, in the same caller's name.
        let undoes = runs.iter().any(|run| run.undone_by == Some(intent.run));
        let own = runs.into_iter().find(|run| run.number == intent.run && run.who == intent.who);
        let launched = own.filter(|_| !undoes).map(|run| Launched { run, plan: None });
        if let Some(launched) = &launched {
            self.answers.remember(&intent.claim, launched).await?;
        }
        self.intents.delete(intent.deployment.as_str()).await?;
        Ok(launched)
    }
}
