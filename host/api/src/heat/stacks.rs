//! What is kept of a stack beside its deployment.
//!
//! All of it is written before the run starts, and the run's `origin` names it. The engine
//! stores that with the run, so after a crash or a rollback the two still agree.

use std::sync::Arc;
use std::time::Duration;

use indexmap::IndexMap;
use mortise_model::store::Store;
use mortise_model::{DeploymentName, Json};
use mortise_service::{ErrorKind, GoalKind, Host, Result, Status, Time};
use serde::{Deserialize, Serialize};

use super::course::{Course, State};
use super::source::Source;
use crate::records::Records;
use crate::turns::{Turn, Turns};

/// One life of a deployment, from its creation to its deletion.
#[derive(Clone, Serialize, Deserialize)]
pub struct Stack {
    pub id: String,
    pub name: String,
    pub project: String,
    pub owner: String,
    pub created: Time,
    pub deployment: DeploymentName,
    /// The runs and events before these are those of an earlier life.
    pub first_run: u32,
    pub first_event: u64,
    /// It has been deleted, and its definitions dropped.
    pub is_cleared: bool,
}

impl Stack {
    pub fn new_id() -> String {
        // The bits that make it a UUID of version 4.
        let bits = rand::random::<u128>() & !(0xf << 76 | 0x3 << 62) | (0x4 << 76 | 0x2 << 62);
        let hex = format!("{bits:032x}");
        [&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]].join("-")
    }

    pub fn origin(&self, run: u32) -> String {
        format!("heat:{}:{run}", self.id)
    }

    fn key(&self, run: u32) -> String {
        format!("{}/{run:010}", self.deployment)
    }
}

/// What one create or update asked for, as it is shown. It holds no secret.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Definition {
    /// The run that it was sent for.
    pub run: u32,
    pub description: Option<String>,
    pub parameters: IndexMap<String, String>,
    pub hidden: Vec<String>,
    /// Each one's type as it was written, or none if the reader added the resource.
    pub resources: IndexMap<String, Option<String>>,
    /// Each one's description.
    pub outputs: IndexMap<String, Option<String>>,
    pub warnings: Vec<String>,
    pub tags: Vec<String>,
    pub rollback: bool,
    pub timeout_mins: Option<u32>,
}

impl Definition {
    /// The declared resource that an address is, or is a member of.
    pub fn root_of<'a>(&self, address: &'a str) -> &'a str {
        let parents = address.rmatch_indices(['.', '[']).map(|(at, _)| &address[..at]);
        let mut names = [address].into_iter().chain(parents);
        names.find(|name| self.resources.contains_key(*name)).unwrap_or(address)
    }

    pub fn is_added(&self, address: &str) -> bool {
        matches!(self.resources.get(self.root_of(address)), Some(None))
    }

    /// As the template wrote it, if it declares just this address.
    pub fn type_of<'a>(&'a self, address: &str, ours: &'a str) -> &'a str {
        self.resources.get(address).and_then(Option::as_deref).unwrap_or(ours)
    }
}

/// A stack as it is now.
pub struct Known {
    pub stack: Stack,
    pub definition: Definition,
    pub status: Status,
    pub course: Course,
    /// When its last action began, which may be some restarts before its last run did.
    pub began: Time,
    pub ended: Option<Time>,
}

impl Known {
    pub fn is_deleted(&self) -> bool {
        self.course.state() == State::DELETED
    }

    /// Whether `timeout_mins` had passed by then.
    pub fn is_overdue(&self, at: Time) -> bool {
        let allowed =
            self.definition.timeout_mins.map(|it| Duration::from_secs(u64::from(it) * 60));
        allowed.is_some_and(|allowed| at.0.duration_since(self.began.0).unsigned_abs() >= allowed)
    }

    pub fn output(&self, key: &str) -> Json {
        self.status.outputs.get(key).cloned().unwrap_or_default()
    }
}

pub struct Stacks {
    /// By deployment, so a new stack takes the place of a deleted one of its name.
    stacks: Records<Stack>,
    definitions: Records<Definition>,
    sources: Records<Source>,
    turns: Turns,
}

impl Stacks {
    pub fn new(store: &Arc<dyn Store>) -> Self {
        Self {
            stacks: Records::new(store, "heat-stacks"),
            definitions: Records::new(store, "heat-definitions"),
            sources: Records::new(store, "heat-sources"),
            turns: Turns::new(store, "stack"),
        }
    }

    /// Whoever writes must hold it.
    pub async fn turn(&self, deployment: &DeploymentName) -> Result<Turn> {
        self.turns.take(deployment.as_str()).await
    }

    pub async fn get(&self, deployment: &DeploymentName) -> Result<Option<Stack>> {
        self.stacks.get(deployment.as_str()).await
    }

    pub async fn all(&self, prefix: &str) -> Result<Vec<Stack>> {
        Ok(self.stacks.all(prefix).await?.into_iter().map(|(_, stack)| stack).collect())
    }

    pub async fn with_id(&self, prefix: &str, id: &str) -> Result<Option<Stack>> {
        Ok(self.all(prefix).await?.into_iter().find(|stack| stack.id == id))
    }

    pub async fn put(&self, stack: &Stack) -> Result<()> {
        self.stacks.put(stack.deployment.as_str(), stack).await
    }

    pub async fn define(&self, stack: &Stack, it: &Definition, source: &Source) -> Result<()> {
        // In this order, since `clear` finds sources by their definitions.
        self.definitions.put(&stack.key(it.run), it).await?;
        self.sources.put(&stack.key(it.run), source).await
    }

    /// Empty for a deleted stack.
    pub async fn source(&self, known: &Known) -> Result<Source> {
        Ok(self.sources.get(&known.stack.key(known.definition.run)).await?.unwrap_or_default())
    }

    /// Drops the templates and the parameters, secrets among them.
    pub async fn clear(&self, stack: Stack) -> Result<()> {
        for (key, _) in self.definitions_of(&stack).await? {
            self.sources.delete(&key).await?;
            self.definitions.delete(&key).await?;
        }
        self.put(&Stack { is_cleared: true, ..stack }).await
    }

    /// For a stack whose first run never began.
    pub async fn remove(&self, stack: &Stack) -> Result<()> {
        self.clear(stack.clone()).await?;
        self.stacks.delete(stack.deployment.as_str()).await
    }

    /// None if its first run never began, or its deployment has been given some other blueprint.
    pub async fn know(&self, host: &dyn Host, stack: Stack) -> Result<Option<Known>> {
        let Some(status) = status_of(host, &stack.deployment).await? else { return Ok(None) };
        let last = &status.last_run;
        let mut runs = Vec::new();
        if last.number > stack.first_run {
            runs = host.history(&stack.deployment).await?.runs;
            runs.retain(|run| run.number < last.number);
        }
        let (mut course, mut began, mut ended) = (None, stack.created, None);
        for run in runs.iter().chain([last]).filter(|run| run.number >= stack.first_run) {
            let next = Course::begin(run.goal, run.number == stack.first_run, course);
            began = if next.is_resumed { began } else { run.started };
            ended = run.ended;
            if course.insert(next.ended(run.status, run.undone_by)).state() == State::DELETED {
                break;
            }
        }
        let Some(course) = course else { return Ok(None) };
        let is_empty =
            last.goal == GoalKind::Down && status.origin.is_none() && status.resources.is_empty();
        let definition = if !is_empty {
            let run = status.origin.as_ref().and_then(|it| it.rsplit_once(':')?.1.parse().ok());
            match run.filter(|run| status.origin == Some(stack.origin(*run))) {
                Some(run) => self.definitions.get(&stack.key(run)).await?,
                None => return Ok(None),
            }
        } else if course.state() == State::DELETED {
            None
        } else {
            // Its creation was undone, after which the engine has no origin.
            let all = self.definitions_of(&stack).await?.into_iter().map(|(_, it)| it);
            all.take_while(|it| it.run < last.number).last()
        };
        let definition = definition.unwrap_or_default();
        Ok(Some(Known { stack, definition, status, course, began, ended }))
    }

    async fn definitions_of(&self, stack: &Stack) -> Result<Vec<(String, Definition)>> {
        self.definitions.all(&format!("{}/", stack.deployment)).await
    }
}

pub async fn status_of(host: &dyn Host, deployment: &DeploymentName) -> Result<Option<Status>> {
    match host.status(deployment).await {
        Err(error) if error.kind == ErrorKind::NotFound => Ok(None),
        status => status.map(Some),
    }
}
