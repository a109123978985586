//! Check, plan, run and watch.
//!
//! The engine knows no resource type, cloud, file format, SQL or wasmtime. It sees the traits of
//! `mortise-model`, so a simulator can drive it as well as the real world can.

mod audit;
mod callbacks;
mod catalogue;
mod check;
mod context;
mod drift;
mod errand;
mod explain;
mod goal;
mod graph;
mod journal;
mod launch;
mod login;
mod online;
mod plan;
mod policy;
mod prune;
mod record;
mod recovery;
mod retry;
mod run;
mod saved;
mod schema;
mod secrets;
mod service;
mod sources;
mod target;
mod views;
mod watch;

use std::collections::{BTreeMap, HashMap};
use std::ops::Deref;
use std::sync::{Arc, Mutex};

use mortise_model::blueprint::Reader;
use mortise_model::machine::Machines;
use mortise_model::plugin::Plugins;
use mortise_model::signals::Inbox;
use mortise_model::store::Store;
use mortise_model::target::{Accounts, Target};
use mortise_model::{DeploymentName, Diagnostic, Limits, locked};
use mortise_service::Run;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use serde::Serialize;
use tokio::sync::Semaphore;
use tokio::sync::watch::{Receiver, Sender};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

pub use crate::sources::quote;

/// How many calls to one target may be under way at once, unless it says otherwise.
const TARGET_PARALLEL: usize = 32;

/// What an engine is made of.
pub struct Parts {
    pub store: Arc<dyn Store>,
    pub plugins: Arc<dyn Plugins>,
    pub machines: Arc<dyn Machines>,
    pub inbox: Arc<dyn Inbox>,
    pub reader: Arc<dyn Reader>,
    pub accounts: Arc<dyn Accounts>,
    pub targets: Vec<Target>,
    pub default_target: String,
    pub limits: Limits,
}

/// Implements `Service` and `Host`. Its clones are the same engine.
#[derive(Clone)]
pub struct Engine(Arc<Shared>);

#[doc(hidden)]
pub struct Shared {
    store: Arc<dyn Store>,
    plugins: Arc<dyn Plugins>,
    machines: Arc<dyn Machines>,
    inbox: Arc<dyn Inbox>,
    reader: Arc<dyn Reader>,
    accounts: Arc<dyn Accounts>,
    /// Each with its share of calls, which all deployments draw on.
    targets: BTreeMap<String, (Arc<Target>, Semaphore)>,
    default_target: String,
    limits: Limits,
    /// The source of every ID and all jitter.
    random: Mutex<StdRng>,
    /// How to cancel each run of this process.
    active: Mutex<HashMap<DeploymentName, CancellationToken>>,
    followers: Mutex<HashMap<DeploymentName, Sender<()>>>,
    /// Runs of this process whose end the store could not take.
    unrecorded: Mutex<HashMap<DeploymentName, Run>>,
    attempts: recovery::Attempts,
    observer: watch::Observer,
    draining: CancellationToken,
    tasks: TaskTracker,
}

impl Engine {
    pub fn new(parts: Parts) -> Self {
        Self::assemble(parts, rand::make_rng())
    }

    /// An engine whose IDs and jitter follow from the seed, so that a simulation can be replayed.
    pub fn with_seed(parts: Parts, seed: u64) -> Self {
        Self::assemble(parts, StdRng::seed_from_u64(seed))
    }

    fn assemble(parts: Parts, random: StdRng) -> Self {
        let Parts {
            store,
            plugins,
            machines,
            inbox,
            reader,
            accounts,
            targets,
            default_target,
            limits,
        } = parts;
        let with_share = |target: Target| {
            let share = target.parallel.unwrap_or(TARGET_PARALLEL).clamp(1, 1 << 16);
            (target.name.clone(), (Arc::new(target), Semaphore::new(share)))
        };
        Self(Arc::new(Shared {
            store,
            plugins,
            machines,
            inbox,
            reader,
            accounts,
            targets: targets.into_iter().map(with_share).collect(),
            default_target,
            limits,
            random: Mutex::new(random),
            active: Mutex::default(),
            followers: Mutex::default(),
            unrecorded: Mutex::default(),
            attempts: Default::default(),
            observer: Default::default(),
            draining: CancellationToken::new(),
            tasks: TaskTracker::new(),
        }))
    }

    fn fresh_id(&self) -> String {
        format!("{:032x}", locked(&self.random).random::<u128>())
    }

    fn follow(&self, name: &DeploymentName) -> Receiver<()> {
        let mut followers = locked(&self.followers);
        followers.retain(|_, news| news.receiver_count() > 0);
        followers.entry(name.clone()).or_default().subscribe()
    }

    fn wake_followers(&self, name: &DeploymentName) {
        if let Some(news) = locked(&self.followers).get(name) {
            news.send_replace(());
        }
    }
}

impl Deref for Engine {
    type Target = Shared;

    fn deref(&self) -> &Shared {
        &self.0
    }
}

/// A value, or the mistake that was found instead.
type Found<T> = Result<T, Box<Diagnostic>>;

fn host_name() -> String {
    hostname::get().unwrap_or_default().to_string_lossy().into_owned()
}

fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("the engine's types have string keys")
}
