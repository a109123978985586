//! Deleting whatever a check made, however it ended.

use std::sync::MutexGuard;

use mortise_model::manifest::Step;
use mortise_model::plugin::Request;
use mortise_model::{Json, ObjectId, locked};

use crate::cut::Cut;
use crate::object::Object;
use crate::report::{Fault, LeftBehind};
use crate::subject::Subject;

/// How many objects under one `id` are deleted without their states.
const MOST_TWINS: usize = 32;

/// The ways that there are to find one object, and any twins of it.
#[derive(Clone)]
pub struct Trace {
    id: ObjectId,
    config: Json,
    last: Json,
    /// Each state that `create` gave, in answers that were thrown away too.
    created: Vec<Json>,
}

impl Subject<'_> {
    fn traces(&self) -> MutexGuard<'_, Vec<Trace>> {
        locked(&self.traces)
    }

    /// Notes a call before it is made, and again with the state that it gave.
    pub fn trace(&self, step: Step, request: &Request, state: Option<&Json>) {
        let mut traces = self.traces();
        let index = traces.iter().position(|trace| trace.id == request.id).unwrap_or_else(|| {
            let (id, config, last) = (request.id.clone(), Json::Null, Json::Null);
            traces.push(Trace { id, config, last, created: Vec::new() });
            traces.len() - 1
        });
        let trace = &mut traces[index];
        trace.config = request.config.clone();
        if let Some(state) = state.filter(|state| step != Step::Delete && !state.is_null()) {
            trace.last = state.clone();
            if step == Step::Create && !trace.created.contains(state) {
                trace.created.push(state.clone());
            }
        }
    }

    /// A check that `passed` has deleted its own objects, which leaves only the machine.
    pub async fn sweep(&self, passed: bool) -> Vec<LeftBehind> {
        let (traces, mut left) = (self.traces().clone(), Vec::new());
        for trace in traces.iter().filter(|_| !passed) {
            if let Err(fault) = self.remove(trace).await {
                left.push(LeftBehind { id: trace.id.clone(), cause: fault.message });
            }
        }
        self.traces().clear();
        if self.spec.needs_machine
            && !traces.is_empty()
            && let Err(failure) = self.kit.machines.forget(&self.machine).await
        {
            left.push(LeftBehind { id: self.machine.clone(), cause: failure.message });
        }
        left
    }

    async fn remove(&self, trace: &Trace) -> Result<(), Fault> {
        let mut object = Object {
            id: trace.id.clone(),
            state: trace.last.clone(),
            ..Object::new(self, &trace.config, Cut::Never)
        };
        if let Some(workplace) = self.reach(&trace.id).workplace {
            // A job that cannot be ended now goes with the machine.
            workplace.kill_jobs().await.ok();
        }
        // It may never have started, and is to be deleted either way.
        object.steps(&[Step::Stop]).await.ok();

        // Every way is tried, since the plugin is known to be at fault somewhere.
        let earlier = trace.created.iter().filter(|state| **state != trace.last);
        let mut results = Vec::new();
        for state in [&trace.last].into_iter().chain(earlier) {
            object.state = state.clone();
            results.push(object.steps(&[Step::Delete]).await);
        }
        if !object.can_read() {
            return results.into_iter().collect();
        }
        for _ in 0..MOST_TWINS {
            object.state = Json::Null;
            if !object.finds(&Json::Null).await || object.steps(&[Step::Delete]).await.is_err() {
                break;
            }
        }
        match object.read(&trace.last).await {
            Ok(None) if !object.finds_a_twin().await => Ok(()),
            Ok(_) => results.into_iter().collect::<Result<(), _>>().and(Err(Fault {
                message: "`read` still finds it after `delete`".to_owned(),
                help: None,
            })),
            Err(_) => results.into_iter().collect(),
        }
    }
}

impl Object<'_> {
    /// Whether `read` finds anything by the `id` alone, or by a state that `create` gave.
    pub async fn finds_a_twin(&self) -> bool {
        let trace = self.subject.traces().iter().find(|trace| trace.id == self.id).cloned();
        for state in trace.into_iter().flat_map(|trace| trace.created).chain([Json::Null]) {
            if self.finds(&state).await {
                return true;
            }
        }
        false
    }

    /// The contract does not oblige `read` to work from an unfinished state or from none.
    async fn finds(&self, state: &Json) -> bool {
        matches!(self.read(state).await, Ok(Some(_)))
    }
}
