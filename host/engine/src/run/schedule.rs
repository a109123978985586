//! Starting each task the moment that all it waits for is done.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use futures::FutureExt;
use mortise_model::{Address, Diagnostic};
use mortise_service::{Action, EventKind, GoalKind};
use tokio::task::JoinSet;

use super::board::Board;
use super::tasks::{Task, Tasks};
use super::{Execution, Fault, Halt, Outcome};
use crate::graph::Role;
use crate::record::Entry;

#[derive(Default)]
pub struct Report {
    /// In the order in which they happened, so the first is the first cause.
    pub failures: Vec<Diagnostic>,
    /// Something was left undone because the run was told to stop.
    pub stopped: bool,
}

/// A failure holds up only what waits for it. Everything else runs to its end.
pub async fn run(execution: &Arc<Execution>, tasks: Tasks) -> Report {
    let mut board = Board::new(&execution.graph, &tasks);
    let (tasks, mut running, mut report) = (tasks.tasks, JoinSet::new(), Report::default());
    loop {
        for index in board.take_free() {
            let (execution, task) = (execution.clone(), tasks[index].clone());
            running.spawn(async move { (index, execution.guarded(task).await) });
        }
        let Some(joined) = running.join_next().await else { return report };
        match joined {
            Ok((index, Ok(()))) => board.done(index),
            Ok((index, Err(Halt::Failed(fault)))) => {
                let cause = fault.resource.clone();
                report.failures.push(execution.record_failure(*fault));
                for blocked in board.failed(index) {
                    execution.record_blocked(&tasks[blocked], &cause);
                }
            }
            Ok((_, Err(Halt::Stopped))) | Err(_) => report.stopped = true,
        }
    }
}

impl Execution {
    async fn guarded(self: &Arc<Self>, task: Task) -> Outcome {
        if self.is_stopping() {
            return Err(Halt::Stopped);
        }
        // Boxed, so that a task takes its memory when it starts and not while it queues.
        let done = AssertUnwindSafe(Box::pin(self.perform(&task))).catch_unwind().await;
        done.unwrap_or_else(|_| {
            let address = self.address_of(&task).unwrap_or_default();
            let found =
                Diagnostic::error("internal", format!("Mortise itself failed at `{address}`"));
            Err(Halt::failed(&address, None, found.help("please report it; `resume` is safe")))
        })
    }

    async fn perform(self: &Arc<Self>, task: &Task) -> Outcome {
        match task {
            Task::Gate => Ok(()),
            Task::Act => self.act().await,
            Task::Detach(id) => self.detach(id).await,
            Task::Delete(id) => self.delete_if_unwanted(id).await,
            Task::Node(id) => match &self.graph[*id].role {
                Role::Resource(member) => self.converge(*id, member, false).await,
                Role::Early(whole) => match self.graph.member(*whole) {
                    Some(member) => self.converge(*whole, member, true).await,
                    None => Ok(()),
                },
                Role::Variable(variable) => {
                    let value = self.computed(*id, |values, errors| {
                        self.graph.compute(*id, variable, values, errors)
                    })?;
                    self.publish(*id, value);
                    Ok(())
                }
            },
        }
    }

    fn address_of(&self, task: &Task) -> Option<Address> {
        match task {
            Task::Gate | Task::Act => None,
            Task::Node(id) => Some(self.graph[*id].address.clone()),
            Task::Detach(id) | Task::Delete(id) => self.object(id).map(|it| it.address().clone()),
        }
    }

    fn record_failure(&self, fault: Fault) -> Diagnostic {
        let Fault { resource, step, mut error, unreachable } = fault;
        let member = self.graph.by_address.get(&resource).and_then(|id| self.graph.member(*id));
        if let Some(phase) = member.and_then(|member| member.phase.as_ref()) {
            error.message = format!("in phase `{phase}`, {}", error.message);
        }
        let mut found = vec![error];
        self.cx.present(&mut found, &self.files);
        let error = Box::new(found.remove(0));
        self.journal.write_all(|pending| {
            // A backup that fails leaves its database as ready as it was.
            if self.goal != GoalKind::Action {
                pending.entry(Entry::ResourceFailed(resource.clone(), error.clone()));
            }
            let (step, error) = (step.map(str::to_owned), error.clone());
            pending.event(EventKind::ResourceFailed { resource, step, error, unreachable });
        });
        *error
    }

    fn record_blocked(&self, task: &Task, by: &Address) {
        if matches!(task, Task::Node(id) if self.actions[id.0] == Action::Keep) {
            return;
        }
        let Some(resource) = self.address_of(task).filter(|resource| resource != by) else {
            return;
        };
        self.journal.write_all(|pending| {
            let progress = &pending.record().progress;
            let told =
                progress.blocked.contains_key(&resource) || progress.failed.contains_key(&resource);
            if !told && progress.remaining.contains_key(&resource) {
                pending
                    .entry(Entry::ResourceBlocked { resource: resource.clone(), by: by.clone() });
                pending.event(EventKind::ResourceBlocked { resource, by: by.clone() });
            }
        });
    }
}
