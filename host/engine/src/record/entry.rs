//! The journal's entries, and what each does to the record.

use indexmap::IndexMap;
use mortise_model::manifest::Step;
use mortise_model::{Address, Diagnostic, Json, ObjectId, Value};
use mortise_service::{GoalKind, Remedy, RunStatus, Time};
use serde::{Deserialize, Serialize};

use super::{Intent, Object, Placement, Record, Spec, Stage, Unsettled};
use crate::policy::{Duty, Memory};

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Entry {
    /// The whole record as a run begins. It takes the place of all earlier entries.
    RunBegan(Box<Record>),
    RunEnded(Ending),
    /// The number of the last event that was committed with this entry.
    Counted(u64),
    /// What a policy remembers after a decision.
    Decided(String, Memory),

    /// It becomes the object at its address.
    Added(Box<Object>),
    Placed(ObjectId, Box<Placement>),
    /// A change that takes no step.
    Amended {
        id: ObjectId,
        spec: Spec,
        outputs: Value,
    },
    Observed {
        id: ObjectId,
        state: Json,
        outputs: Value,
        config: Value,
    },
    Vanished(ObjectId),
    Condemned(ObjectId),
    Unsettled(ObjectId, Unsettled),
    Reached(ObjectId, Stage),
    /// It counts as stopped, though no step stopped it.
    Halted(ObjectId),
    Removed(ObjectId),

    StepBegan(ObjectId, Intent),
    StepPending {
        id: ObjectId,
        state: Json,
    },
    StepDone {
        id: ObjectId,
        state: Json,
        outputs: Option<Value>,
    },
    /// The step is known to be over. One that may still act keeps its intent.
    StepFailed(ObjectId),

    ResourceDone(Address),
    ResourceFailed(Address, Box<Diagnostic>),
    ResourceBlocked {
        resource: Address,
        by: Address,
    },
}

#[derive(Serialize, Deserialize)]
pub struct Ending {
    pub status: RunStatus,
    pub at: Time,
    pub diagnostics: Vec<Diagnostic>,
    /// None leaves them as they were.
    pub outputs: Option<IndexMap<String, Value>>,
    pub undone_by: Option<u32>,
}

impl Ending {
    pub fn new(status: RunStatus) -> Self {
        Self { status, at: Time::now(), diagnostics: Vec::new(), outputs: None, undone_by: None }
    }
}

/// An entry that cannot follow those before it.
#[derive(Debug, thiserror::Error)]
pub enum Impossible {
    #[error("an entry cannot be read: {0}")]
    Unreadable(#[from] serde_json::Error),
    #[error("an entry names object {0}, which does not exist")]
    NoObject(ObjectId),
    #[error("a step of object {0} ends without having begun")]
    NoIntent(ObjectId),
    #[error("a step of object {0} begins before the last one has ended")]
    TwoIntents(ObjectId),
    #[error("a run ends without having begun")]
    NoRun,
}

impl Record {
    pub fn apply(&mut self, entry: Entry) -> Result<(), Impossible> {
        match entry {
            Entry::RunBegan(record) => *self = *record,
            Entry::RunEnded(ending) => self.end_run(ending)?,
            Entry::Counted(last) => self.last_event = last,
            Entry::Decided(policy, memory) => drop(self.memories.insert(policy, memory)),

            Entry::Added(object) => {
                self.current.insert(object.address().clone(), object.id.clone());
                self.objects.insert(object.id.clone(), *object);
            }
            Entry::Placed(id, placement) => {
                self.vacate(&id)?;
                self.current.insert(placement.address.clone(), id.clone());
                let object = self.object(&id)?;
                let left = std::mem::replace(&mut object.placement, *placement).address;
                if left != *object.address() && !object.formerly.contains(&left) {
                    object.formerly.push(left);
                }
            }
            Entry::Amended { id, spec, outputs } => {
                let object = self.object(&id)?;
                (object.spec, object.outputs) = (spec, outputs);
            }
            Entry::Observed { id, state, outputs, config } => {
                let object = self.object(&id)?;
                (object.state, object.outputs, object.spec.config) = (state, outputs, config);
                object.gone = false;
            }
            Entry::Vanished(id) => self.object(&id)?.gone = true,
            Entry::Condemned(id) => self.object(&id)?.condemned = true,
            Entry::Unsettled(id, outputs) => self.object(&id)?.unsettled.add(&outputs),
            Entry::Reached(id, stage) => {
                let object = self.object(&id)?;
                object.stage = stage;
                if stage == Stage::Ready {
                    (object.unsettled, object.troubled) = (Unsettled::NONE, false);
                }
            }
            Entry::Halted(id) => self.object(&id)?.halt(),
            Entry::Removed(id) => {
                self.vacate(&id)?;
                self.objects.remove(&id);
            }

            Entry::StepBegan(id, intent) => {
                let object = self.object(&id)?;
                object.running |= intent.step == Step::Start;
                if object.intent.replace(intent).is_some() {
                    return Err(Impossible::TwoIntents(id));
                }
            }
            Entry::StepPending { id, state } => self.object(&id)?.state = state,
            Entry::StepDone { id, state, outputs } => self.finish_step(id, state, outputs)?,
            Entry::StepFailed(id) => {
                let intent = self.close_intent(&id)?;
                self.object(&id)?.troubled |= intent.action.is_none();
            }

            Entry::ResourceDone(address) => drop(self.progress.remaining.remove(&address)),
            Entry::ResourceFailed(address, error) => {
                self.progress.failed.insert(address, *error);
            }
            Entry::ResourceBlocked { resource, by } => {
                self.progress.blocked.insert(resource, by);
            }
        }
        Ok(())
    }

    fn object(&mut self, id: &ObjectId) -> Result<&mut Object, Impossible> {
        self.objects.get_mut(id).ok_or_else(|| Impossible::NoObject(id.clone()))
    }

    fn vacate(&mut self, id: &ObjectId) -> Result<(), Impossible> {
        let address = self.object(id)?.address().clone();
        if self.current.get(&address) == Some(id) {
            self.current.remove(&address);
        }
        Ok(())
    }

    fn close_intent(&mut self, id: &ObjectId) -> Result<Intent, Impossible> {
        let intent =
            self.object(id)?.intent.take().ok_or_else(|| Impossible::NoIntent(id.clone()))?;
        self.errand.take_if(|_| intent.action.is_some());
        Ok(intent)
    }

    fn finish_step(
        &mut self,
        id: ObjectId,
        state: Json,
        outputs: Option<Value>,
    ) -> Result<(), Impossible> {
        let intent = self.close_intent(&id)?;
        let object = self.object(&id)?;
        object.state = state;
        if let Some(outputs) = outputs {
            object.outputs = outputs;
        }
        if let Some(spec) = intent.update {
            object.spec = spec;
        }
        match intent.step {
            Step::Create => (object.stage, object.running) = (Stage::Created, true),
            Step::Configure => object.stage = Stage::Configured,
            Step::Start => object.stage = Stage::Started,
            Step::Stop => object.halt(),
            Step::Update => {}
            Step::Delete => return self.apply(Entry::Removed(id)),
        }
        Ok(())
    }

    fn end_run(&mut self, ending: Ending) -> Result<(), Impossible> {
        let run = self.runs.last_mut().ok_or(Impossible::NoRun)?;
        (run.status, run.ended) = (ending.status, Some(ending.at));
        (run.diagnostics, run.undone_by) = (ending.diagnostics, ending.undone_by);
        if let Some(outputs) = ending.outputs {
            self.outputs = outputs;
        }
        if ending.status != RunStatus::Succeeded || run.goal == GoalKind::Action {
            return Ok(());
        }
        for policy in self.policies.values_mut() {
            if let Duty::Scale(scaling) = &mut policy.duty {
                scaling.reached = scaling.size;
            }
        }
        self.progress.remaining.clear();
        self.pins.retain(|name, _| self.objects.values().any(|object| object.plugin == *name));
        if run.goal == GoalKind::Down {
            self.revisions.clear();
            self.settled = None;
        }
        if let Some(revision) = self.revisions.iter_mut().find(|it| it.number == self.revision) {
            revision.applied = true;
            self.settled = Some(revision.number);
        }
        Ok(())
    }
}

impl Object {
    fn halt(&mut self) {
        self.running = false;
        self.remedy.take_if(|remedy| *remedy != Remedy::Replace);
        if self.stage != Stage::New {
            self.stage = Stage::Created;
        }
    }
}
