//! All that is outside the engine, and the link through which one process reaches it.

mod cloud;
mod machines;
mod plugins;
mod provider;
mod script;
mod store;
mod watch;

use std::ops::Range;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use mortise_engine::{Engine, Parts};
use mortise_formats::Formats;
use mortise_model::target::{Accounts, CredentialSource, Identity, Target};
use mortise_model::{DeploymentName, Failure, FailureKind, Limits};
use mortise_service::Caller;
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};
use tokio::sync::Notify;
use tokio::time::{Instant, sleep};

pub use self::cloud::{Cloud, Kind, LAG};
pub use self::store::Disk;
pub use self::watch::{SECRET, Watch};

/// Milliseconds since the world began.
pub type Moment = u64;

/// The world's one deployment.
pub fn name() -> DeploymentName {
    "shop".parse().unwrap()
}

pub fn caller() -> Caller {
    Caller { name: "tester".into(), targets: None }
}

/// What outlives a process.
#[derive(Clone)]
pub struct World {
    pub now: Moment,
    pub random: SmallRng,
    pub disk: Disk,
    pub cloud: Cloud,
    pub watch: Watch,
    /// The chance that a request is throttled, loses its reply or reads something stale.
    pub trouble: f64,
    pub mishap: Option<Mishap>,
    pub trace: Vec<String>,
    dead: bool,
}

/// What is to befall the process, once so many writes or requests have passed.
#[derive(Clone, Copy, Debug)]
pub enum Mishap {
    CrashBeforeWrite(u32),
    CrashAfterWrite(u32),
    /// The request takes effect, and nobody hears the reply.
    CrashDuringRequest(u32),
    DiskFull(u32),
    LeaseLost(u32),
}

impl World {
    pub fn new(seed: u64) -> Self {
        let (disk, cloud, watch, trace) = Default::default();
        let random = SmallRng::seed_from_u64(seed);
        Self { now: 0, random, disk, cloud, watch, trouble: 0.0, mishap: None, trace, dead: false }
    }

    pub fn note(&mut self, line: impl std::fmt::Display) {
        self.trace.push(format!("{:>7} {line}", self.now));
    }

    pub fn pass(&mut self, milliseconds: u64) {
        self.now += milliseconds;
        self.end_due_jobs();
    }

    pub fn crash(&mut self) {
        self.note("CRASH");
        self.dead = true;
    }

    fn unlucky(&mut self) -> bool {
        self.random.random_bool(self.trouble)
    }

    fn within(&mut self, milliseconds: Range<u64>) -> Moment {
        self.now + self.random.random_range(milliseconds)
    }

    /// Counts a write or a request, and gives the mishap whose turn it is.
    fn strike(&mut self, is_write: bool) -> Option<Mishap> {
        let left = match self.mishap.as_mut()? {
            Mishap::CrashDuringRequest(left) => Some(left).filter(|_| !is_write)?,
            Mishap::CrashBeforeWrite(left)
            | Mishap::CrashAfterWrite(left)
            | Mishap::DiskFull(left)
            | Mishap::LeaseLost(left) => Some(left).filter(|_| is_write)?,
        };
        if *left == 0 {
            return self.mishap.take();
        }
        *left -= 1;
        None
    }

    /// One process, from its start to its end. None if it crashed, which drops its whole runtime.
    pub fn live<T>(&mut self, work: impl AsyncFnOnce(&Link) -> T) -> Option<T> {
        let mut runtime = tokio::runtime::Builder::new_current_thread();
        let runtime = runtime.enable_time().start_paused(true).build().unwrap();
        let world = std::mem::replace(self, Self::new(0));
        let outcome = runtime.block_on(async {
            let born = (Instant::now(), world.now);
            let link = Link(Arc::new(Life { world: Mutex::new(world), born, news: Notify::new() }));
            let outcome = tokio::select! {
                biased;
                () = link.until(|world| world.dead) => None,
                outcome = work(&link) => Some(outcome),
            };
            link.with(|world| std::mem::swap(self, world));
            outcome
        });
        self.dead = false;
        self.disk.restart();
        outcome
    }
}

/// One process's view of the world. It is that process's store, plugins and machines.
#[derive(Clone)]
pub struct Link(Arc<Life>);

struct Life {
    world: Mutex<World>,
    born: (Instant, Moment),
    news: Notify,
}

struct NoAccounts;

#[async_trait::async_trait]
impl Accounts for NoAccounts {
    async fn source(&self, _: &Target) -> Result<Option<CredentialSource>, mortise_model::Failure> {
        Ok(None)
    }

    async fn identify(&self, _: &Target) -> Result<Option<Identity>, mortise_model::Failure> {
        Ok(None)
    }
}

impl Link {
    pub fn engine(&self) -> Engine {
        let target = Target { name: "sky".into(), provider: "cloud".into(), ..Target::default() };
        let parts = Parts {
            store: Arc::new(self.clone()),
            plugins: Arc::new(self.clone()),
            machines: Arc::new(self.clone()),
            inbox: Arc::new(machines::NoInbox),
            reader: Arc::new(Formats::new(Limits::default())),
            accounts: Arc::new(NoAccounts),
            default_target: target.name.clone(),
            targets: vec![target],
            limits: Limits::default(),
        };
        Engine::with_seed(parts, self.with(|world| world.random.random()))
    }

    pub fn with<T>(&self, act: impl FnOnce(&mut World) -> T) -> T {
        let world = &mut *self.0.world.lock().unwrap();
        let (instant, moment) = self.0.born;
        world.pass(moment + instant.elapsed().as_millis() as u64 - world.now);
        let was = (world.dead, world.disk.is_leased());
        let result = act(world);
        if was != (world.dead, world.disk.is_leased()) {
            self.0.news.notify_waiters();
        }
        result
    }

    /// Returns once no run has the lease.
    pub async fn idle(&self) {
        self.until(|world| !world.disk.is_leased()).await;
    }

    async fn until(&self, reached: impl Fn(&World) -> bool) {
        while !self.with(|world| reached(world)) {
            self.0.news.notified().await;
        }
    }

    /// A dead process does nothing more, and hears nothing more.
    async fn act<T>(&self, act: impl FnOnce(&mut World) -> T) -> T {
        match self.with(|world| (!world.dead).then(|| act(world)).filter(|_| !world.dead)) {
            Some(result) => result,
            None => std::future::pending().await,
        }
    }

    async fn delay(&self, milliseconds: Range<u64>) {
        let pause = self.with(|world| world.random.random_range(milliseconds));
        sleep(Duration::from_millis(pause)).await;
    }

    /// One exchange over the network, which may fail before it acts or after.
    async fn request<T>(
        &self,
        act: impl FnOnce(&mut World) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        self.delay(1..10).await;
        let reply = self.act(|world| {
            if world.unlucky() {
                return Err(Failure::new(FailureKind::Throttled, "too many requests"));
            }
            let reply = act(world);
            if world.strike(false).is_some() {
                world.crash();
            }
            match world.unlucky() {
                true => Err(Failure::new(FailureKind::Transient, "the reply was lost")),
                false => reply,
            }
        });
        let reply = reply.await;
        self.delay(1..10).await;
        reply
    }
}
