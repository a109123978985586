//! All that is known of a deployment, as a pure function of its journal.
//!
//! The JSON form of these types is the stored format. A new field needs a default, and nothing
//! may be renamed.

mod entry;
mod object;

use std::collections::{BTreeMap, HashMap};

use indexmap::IndexMap;
use mortise_model::inventory::Inventory;
use mortise_model::machine::DeploymentKey;
use mortise_model::plugin::Invocation;
use mortise_model::{Address, Diagnostic, Digest, ObjectId, Value};
use mortise_service::{GoalKind, Outline, Run, RunStatus, Time};
use serde::{Deserialize, Serialize};

pub use self::entry::{Ending, Entry, Impossible};
pub use self::object::{Intent, Object, Placement, Spec, Stage, Unsettled};
use crate::policy::{Memory, Policies};
use crate::sources::FileSet;

/// How many runs a deployment's history lists. Events are kept for all.
const RUNS_KEPT: usize = 200;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Record {
    /// Every object that may exist.
    pub objects: BTreeMap<ObjectId, Object>,
    /// The object at each address. The others have been replaced, and are yet to be deleted.
    pub current: BTreeMap<Address, ObjectId>,
    pub outputs: IndexMap<String, Value>,
    pub pins: BTreeMap<String, Pin>,
    /// The present revision's, which stays after `down`.
    pub target: String,
    pub revisions: Vec<Revision>,
    /// The revision that the last run aimed for.
    pub revision: u32,
    /// The last revision that a run reached.
    pub settled: Option<u32>,
    /// The latest runs, oldest first.
    pub runs: Vec<Run>,
    pub progress: Progress,
    pub last_event: u64,
    /// Made for the first run. It outlasts `down`, since a retained machine may be imported again.
    #[serde(default)]
    pub key: Option<DeploymentKey>,
    /// It has something for a server to look at.
    pub watched: bool,
    pub policies: Policies,
    pub memories: BTreeMap<String, Memory>,
    /// The action that the last run is for, until its result is known.
    pub errand: Option<Errand>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Errand {
    pub object: ObjectId,
    pub invocation: Invocation,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Pin {
    pub digest: Digest,
    pub version: String,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Revision {
    pub number: u32,
    pub created: Time,
    pub source: Source,
    pub origin: Option<String>,
    pub applied: bool,
}

/// All that a graph is built from.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Source {
    pub entry: String,
    pub files: FileSet,
    /// Those that were given, with the secret ones marked.
    pub inputs: BTreeMap<String, Value>,
    pub inventory: Option<Inventory>,
    pub target: String,
}

/// How far the last run came, and the terms on which it would be resumed.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Progress {
    /// The resources that it has yet to finish.
    pub remaining: BTreeMap<Address, Outline>,
    pub failed: BTreeMap<Address, Diagnostic>,
    pub blocked: BTreeMap<Address, Address>,
    pub targets: Option<Vec<String>>,
    pub rollback: bool,
}

impl Record {
    pub fn fold(journal: &[Vec<u8>]) -> Result<Self, Impossible> {
        let mut record = Self::default();
        for entry in journal {
            record.apply(serde_json::from_slice(entry)?)?;
        }
        Ok(record)
    }

    pub fn at(&self, address: &Address) -> Option<&Object> {
        self.objects.get(self.current.get(address)?)
    }

    pub fn is_current(&self, object: &Object) -> bool {
        self.current.get(object.address()) == Some(&object.id)
    }

    /// It is on a machine that no longer exists.
    pub fn has_lost_its_machine(&self, object: &Object) -> bool {
        let is_gone = |id| self.objects.get(id).is_none_or(|machine| machine.gone);
        object.machine.as_ref().is_some_and(is_gone)
    }

    pub fn revision(&self, number: u32) -> Option<&Revision> {
        self.revisions.iter().find(|revision| revision.number == number)
    }

    /// The last run, if nothing has recorded its end.
    pub fn open_run(&self) -> Option<&Run> {
        self.runs.last().filter(|run| run.status == RunStatus::Running)
    }

    /// The last run that was not for an action. It says how the deployment stands.
    pub fn last_change(&self) -> Option<&Run> {
        self.runs.iter().rfind(|run| run.goal != GoalKind::Action)
    }

    /// Those that stay listed beside the next.
    pub fn runs_to_keep(&self) -> Vec<Run> {
        let (older, latest) = self.runs.split_at(self.runs.len().saturating_sub(RUNS_KEPT - 1));
        let last_change = self
            .last_change()
            .filter(|it| older.last().is_some_and(|last| it.number <= last.number));
        last_change.into_iter().chain(latest).cloned().collect()
    }

    pub fn machine_of(&self, object: &Object) -> Option<&Object> {
        self.objects.get(object.machine.as_ref()?)
    }

    /// Applies an entry to a planner's own copy. It is about an object that was just looked up.
    pub fn revise(&mut self, entry: Entry) {
        self.apply(entry).expect("the object is in the record");
    }

    /// Every object, after those that it depends on and otherwise by address.
    pub fn in_order(&self) -> Vec<&Object> {
        let mut objects: Vec<_> = self.objects.values().collect();
        objects.sort_by_key(|object| object.address());
        let index: HashMap<_, _> =
            objects.iter().enumerate().map(|(at, it)| (&it.id, at)).collect();
        let needs = |it: &&Object| {
            it.placement.depends_on.iter().filter_map(|id| index.get(id).copied()).collect()
        };
        let order = crate::graph::total_order(&objects.iter().map(needs).collect::<Vec<_>>());
        order.into_iter().map(|at| objects[at]).collect()
    }
}
