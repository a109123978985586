//! Plans that are kept to be applied later.
//!
//! What is kept is the goal and the plan's fingerprint. Applying plans again, and goes on only if
//! the fingerprint is the same, so a plan can go stale in no way that is not noticed.

use std::sync::Arc;

use indexmap::IndexMap;
use mortise_model::blueprint::Given;
use mortise_model::files::{Bundle, Files};
use mortise_model::ids::PlanId;
use mortise_model::inventory::Inventory;
use mortise_model::store::{Record, StoreError, StoreResult};
use mortise_service::{
    ActOptions, Error, ErrorKind, Goal, HealOptions, Plan, Resize, Result, Submission, Time,
    UpOptions,
};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::plan::Proposal;
use crate::sources::FileSet;
use crate::{Engine, to_json};

const COLLECTION: &str = "plans";
const KEPT_DAYS: i64 = 7;

#[derive(Serialize, Deserialize)]
pub struct Saved {
    pub plan: Plan,
    goal: SavedGoal,
    files: FileSet,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[expect(clippy::large_enum_variant, reason = "there is one at a time")]
enum SavedGoal {
    Up {
        entry: String,
        inputs: IndexMap<String, Given>,
        inventory: Option<Inventory>,
        target: Option<String>,
        origin: Option<String>,
        #[serde(flatten)]
        options: UpOptions,
    },
    Down,
    Resume,
    Rollback(Option<u32>),
    Heal(HealOptions),
    Scale(Resize),
    Act(ActOptions),
}

pub fn decode<T: DeserializeOwned>(stored: impl AsRef<[u8]>) -> StoreResult<T> {
    serde_json::from_slice(stored.as_ref())
        .map_err(|why| StoreError::Other(format!("the store holds something unreadable: {why}")))
}

/// IDs start with the time, so the oldest plans come first in a scan.
fn id_prefix(days_ago: i64) -> String {
    format!("{:010x}", Time::now().0.as_second() - days_ago * 86_400)
}

fn owner(id: &str) -> String {
    format!("plan:{id}")
}

pub async fn save(engine: &Engine, goal: Goal, proposal: Proposal) -> Result<Plan> {
    let goal = match goal {
        Goal::Up(submission, options) => {
            let Submission { entry, inputs, inventory, target, origin, .. } = *submission;
            SavedGoal::Up { entry, inputs, inventory, target, origin, options }
        }
        Goal::Down => SavedGoal::Down,
        Goal::Resume { .. } => SavedGoal::Resume,
        Goal::Rollback { revision } => SavedGoal::Rollback(revision),
        Goal::Heal(options) => SavedGoal::Heal(options),
        Goal::Scale(resize) => SavedGoal::Scale(resize),
        Goal::Act(options) => SavedGoal::Act(options),
    };
    let Proposal { cx, mut plan, files, .. } = proposal;
    let key = id_prefix(0) + &engine.fresh_id()[..22];
    plan.id = Some(PlanId::new(key.as_str()));
    let blobs = files.values().filter_map(|it| Some((it.clone(), cx.remembered(it)?))).collect();
    engine.store.keep_blobs(&owner(&key), blobs).await?;
    let saved = Saved { plan, goal, files };
    engine.store.put(COLLECTION, Record { key, value: to_json(&saved).into_bytes() }).await?;

    let oldest = engine.store.scan(COLLECTION, "", "", 2).await?;
    for expired in oldest.iter().filter(|record| record.key < id_prefix(KEPT_DAYS)) {
        engine.store.drop_blobs(&owner(&expired.key)).await?;
        engine.store.delete(COLLECTION, &expired.key).await?;
    }
    Ok(saved.plan)
}

pub async fn load(engine: &Engine, id: &PlanId) -> Result<Saved> {
    let stored = engine.store.get(COLLECTION, id.as_str()).await?;
    let stored = stored.filter(|_| *id.as_str() >= *id_prefix(KEPT_DAYS)).ok_or_else(|| {
        Error::new(ErrorKind::NotFound, format!("there is no plan `{id}`")).help(format!(
            "a plan is kept for {KEPT_DAYS} days, in the store that made it; plan again"
        ))
    })?;
    Ok(decode(stored)?)
}

impl Saved {
    pub async fn goal(self, engine: &Engine) -> Result<Goal> {
        let mut bundle = Bundle::default();
        for (path, digest) in self.files {
            bundle.0.extend(engine.store.blob(&digest).await?.map(|content| (path, content)));
        }
        let files: Arc<dyn Files> = Arc::new(bundle);
        Ok(match self.goal {
            SavedGoal::Up { entry, inputs, inventory, target, origin, options } => Goal::Up(
                Box::new(Submission { entry, files, inputs, inventory, target, origin }),
                options,
            ),
            SavedGoal::Down => Goal::Down,
            SavedGoal::Resume => Goal::Resume { mended: Some(files) },
            SavedGoal::Rollback(revision) => Goal::Rollback { revision },
            SavedGoal::Heal(options) => Goal::Heal(options),
            SavedGoal::Scale(resize) => Goal::Scale(resize),
            SavedGoal::Act(options) => Goal::Act(options),
        })
    }
}
