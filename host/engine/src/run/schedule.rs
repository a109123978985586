//! Starting each task the moment that all it waits for is done.

use std::collections::{BTreeSet, VecDeque};
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use futures::FutureExt;
use mortise_model::{Address, Diagnostic};
use mortise_service::{Action, EventKind};
use tokio::task::JoinSet;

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
    let Tasks { tasks, needs } = tasks;
    let mut waiting: Vec<_> = needs.iter().map(Vec::len).collect();
    let mut dependents = vec![Vec::new(); tasks.len()];
    for (task, needs) in needs.iter().enumerate() {
        needs.iter().for_each(|need| dependents[*need].push(task));
    }
    let mut free: VecDeque<_> = (0..tasks.len()).filter(|task| waiting[*task] == 0).collect();
    let (mut running, mut report, mut blocked) =
        (JoinSet::new(), Report::default(), BTreeSet::new());
    loop {
        for index in free.drain(..) {
            let (execution, task) = (execution.clone(), tasks[index].clone());
            running.spawn(async move { (index, execution.guarded(task).await) });
        }
        let Some(joined) = running.join_next().await else { return report };
        match joined {
            Ok((index, Ok(()))) => {
                for dependent in &dependents[index] {
                    waiting[*dependent] -= 1;
                    free.extend((waiting[*dependent] == 0).then_some(*dependent));
                }
            }
            Ok((index, Err(Halt::Failed(fault)))) => {
                let cause = fault.resource.clone();
                report.failures.push(execution.record_failure(*fault));
                let mut open = vec![index];
                while let Some(task) = open.pop() {
                    for dependent in dependents[task].iter().filter(|it| blocked.insert(**it)) {
                        execution.record_blocked(&tasks[*dependent], &cause);
                        open.push(*dependent);
                    }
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
            Task::Gate => None,
            Task::Node(id) => Some(self.graph[*id].address.clone()),
            Task::Detach(id) | Task::Delete(id) => self.object(id).map(|it| it.address().clone()),
        }
    }

    fn record_failure(&self, fault: Fault) -> Diagnostic {
        let Fault { resource, step, error, .. } = fault;
        let mut found = vec![error];
        self.cx.present(&mut found, &self.files);
        let error = Box::new(found.remove(0));
        self.journal.write_and_announce(
            Entry::ResourceFailed(resource.clone(), error.clone()),
            EventKind::ResourceFailed {
                resource,
                step: step.map(str::to_owned),
                error: error.clone(),
            },
        );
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
