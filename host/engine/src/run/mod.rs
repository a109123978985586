//! Carrying out a plan.

mod attempt;
mod board;
mod converge;
mod destroy;
mod machine;
mod schedule;
mod step;
mod tasks;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, PoisonError, RwLock};

use mortise_model::{Address, Diagnostic, ObjectId, Value, locked};
use mortise_service::{Action, GoalKind, Outline, RunStatus};
use tokio::sync::{OwnedMutexGuard, Semaphore};
use tokio_util::sync::CancellationToken;

use self::tasks::Tasks;
use crate::context::Context;
use crate::graph::{Graph, NodeId};
use crate::journal::Journal;
use crate::plan::Proposal;
use crate::record::{Ending, Object};
use crate::sources::FileSet;

/// One run.
pub struct Execution {
    pub cx: Arc<Context>,
    journal: Arc<Journal>,
    goal: GoalKind,
    graph: Graph,
    files: FileSet,
    /// The most that may be done to each node.
    actions: Vec<Action>,
    /// Each node's value, once its task is done.
    values: RwLock<Vec<Value>>,
    /// The objects that are to go, or may have to.
    doomed: BTreeSet<ObjectId>,
    cancel: CancellationToken,
    /// An object is worked on by one task at a time.
    claims: Mutex<BTreeMap<ObjectId, Arc<tokio::sync::Mutex<()>>>>,
    /// The steps that each machine still has room for.
    seats: Mutex<BTreeMap<ObjectId, Arc<Semaphore>>>,
    /// The machines that this run has given up on.
    silent: Mutex<BTreeSet<ObjectId>>,
    /// The machines that have answered in this run.
    heard: Mutex<BTreeSet<ObjectId>>,
}

/// Why a task ended early.
enum Halt {
    Failed(Box<Fault>),
    /// The run was cancelled or drained, or its store failed.
    Stopped,
}

struct Fault {
    resource: Address,
    step: Option<&'static str>,
    error: Diagnostic,
    /// It was the machine that did not answer.
    unreachable: bool,
}

type Outcome<T = ()> = Result<T, Halt>;

impl Halt {
    fn failed(resource: &Address, step: Option<&'static str>, error: Diagnostic) -> Self {
        Self::Failed(Box::new(Fault {
            resource: resource.clone(),
            step,
            error,
            unreachable: false,
        }))
    }
}

/// What the run will work on, for those who follow it.
pub fn outline(proposal: &Proposal) -> Vec<Outline> {
    let Proposal { graph, actions, record, unwanted, .. } = proposal;
    let changing = graph.members().filter(|(id, _)| actions[id.0] != Action::Keep);
    let made = changing.map(|(id, member)| Outline {
        name: graph[id].address.clone(),
        type_name: member.bound().kind.name.clone(),
        action: actions[id.0],
        depends_on: member.depends_on.iter().map(|need| graph[*need].address.clone()).collect(),
        on: member.machine.map(|machine| graph[machine].address.clone()),
        phase: member.phase.clone(),
    });
    let address_of = |id: &ObjectId| record.objects.get(id).map(|it| it.address().clone());
    let going = record.in_order().into_iter().rev().filter(|it| unwanted.contains(&it.id));
    let existing = |object: &Object, action| Outline {
        name: object.address().clone(),
        type_name: object.type_name.clone(),
        action,
        depends_on: object.placement.depends_on.iter().filter_map(address_of).collect(),
        on: object.machine.as_ref().and_then(address_of),
        phase: None,
    };
    let removed =
        |it: &Object| existing(it, if it.is_retained() { Action::Forget } else { Action::Delete });
    let acted_on = record.errand.iter().filter_map(|it| record.objects.get(&it.object));
    made.chain(going.map(removed)).chain(acted_on.map(|it| existing(it, Action::Act))).collect()
}

impl Execution {
    pub fn new(proposal: Proposal, journal: Arc<Journal>, cancel: CancellationToken) -> Arc<Self> {
        let Proposal { cx, plan, graph, actions, unwanted: mut doomed, files, .. } = proposal;
        cx.lease.get_or_init(|| journal.lease().clone());
        journal.read(|record| {
            let replaced = graph.members().filter(|(id, _)| actions[id.0] >= Action::Replace);
            doomed.extend(
                replaced.filter_map(|(id, _)| record.current.get(&graph[id].address).cloned()),
            );
        });
        let (values, goal) = (RwLock::new(graph.unknowns()), plan.goal);
        let (claims, seats, silent, heard) = Default::default();
        Arc::new(Self {
            cx,
            journal,
            goal,
            graph,
            files,
            actions,
            values,
            doomed,
            cancel,
            claims,
            seats,
            silent,
            heard,
        })
    }

    pub async fn to_the_end(self: &Arc<Self>) -> Ending {
        let tasks = self.journal.read(|record| Tasks::new(self, record));
        let report = schedule::run(self, tasks).await;
        let status = match (report.stopped, report.failures.is_empty()) {
            (false, true) => RunStatus::Succeeded,
            (false, false) => RunStatus::Failed,
            (true, _) if self.cancel.is_cancelled() => RunStatus::Cancelled,
            (true, _) => RunStatus::Interrupted,
        };
        let mut outputs = self.with_values(|values| self.graph.outputs(values));
        outputs.values_mut().for_each(|value| self.cx.secrets.mark(value, &Value::Null));
        // An output that this run did not reach keeps the value that it had.
        self.journal.read(|record| {
            outputs.retain(|name, value| {
                let kept = record.outputs.get(name).filter(|_| value.has_unknown());
                *value = kept.cloned().unwrap_or_else(|| std::mem::take(value));
                !value.has_unknown()
            });
        });
        let outputs = match self.goal {
            GoalKind::Action => None,
            GoalKind::Down if status != RunStatus::Succeeded => None,
            _ => Some(outputs),
        };
        Ending { diagnostics: report.failures, outputs, ..Ending::new(status) }
    }

    fn is_stopping(&self) -> bool {
        self.cancel.is_cancelled() || self.cx.engine.draining.is_cancelled()
    }

    async fn stopping(&self) {
        tokio::select! {
            biased;
            () = self.cancel.cancelled() => {}
            () = self.cx.engine.draining.cancelled() => {}
        }
    }

    fn with_values<T>(&self, look: impl FnOnce(&[Value]) -> T) -> T {
        look(&self.values.read().unwrap_or_else(PoisonError::into_inner))
    }

    fn publish(&self, id: NodeId, value: Value) {
        self.values.write().unwrap_or_else(PoisonError::into_inner)[id.0] = value;
    }

    fn object(&self, id: &ObjectId) -> Option<Object> {
        self.journal.read(|record| record.objects.get(id).cloned())
    }

    fn object_at(&self, node: NodeId) -> Option<Object> {
        self.journal.read(|record| record.at(&self.graph[node].address).cloned())
    }

    fn id_at(&self, node: NodeId) -> Option<ObjectId> {
        self.journal.read(|record| record.current.get(&self.graph[node].address).cloned())
    }

    /// The objects on a machine, dependents first.
    fn tenants(&self, machine: &ObjectId) -> Vec<ObjectId> {
        self.journal.read(|record| {
            let on_it = |object: &&Object| object.machine.as_ref() == Some(machine);
            if !record.objects.values().any(|object| on_it(&object)) {
                return Vec::new();
            }
            record.in_order().into_iter().rev().filter(on_it).map(|it| it.id.clone()).collect()
        })
    }

    /// Claims go from a machine to what is on it and never back, so they cannot deadlock.
    async fn claim(&self, id: &ObjectId) -> OwnedMutexGuard<()> {
        let claim = locked(&self.claims).entry(id.clone()).or_default().clone();
        claim.lock_owned().await
    }
}
