//! What the handlers share.

use std::sync::Arc;

use mortise_model::Limits;
use mortise_model::store::Store;
use mortise_service::{Host, PluginAdmin, Result, Summary};
use tokio::runtime::Handle;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use crate::access::audit::Audit;
use crate::access::rate::RateLimit;
use crate::access::tokens::Tokens;
use crate::archive::Unpacker;
use crate::heat::Heat;
use crate::idempotency::Answers;
use crate::launcher::Launcher;
use crate::library::Library;
use crate::metrics::Metrics;
use crate::paging::MOST_PER_PAGE;
use crate::settings::Settings;
use crate::signals::StoredInbox;
use crate::webhooks::Webhooks;
use crate::withheld::Withheld;

/// What a server serves.
pub struct Backend {
    pub host: Arc<dyn Host>,
    pub plugins: Arc<dyn PluginAdmin>,
    pub store: Arc<dyn Store>,
    /// The one that the host was given.
    pub inbox: StoredInbox,
    pub limits: Limits,
    /// The targets that the host was not given because `allow_local` is off.
    pub withheld_targets: Vec<String>,
}

pub type Shared = Arc<App>;

pub struct App {
    pub settings: Settings,
    pub host: Arc<dyn Host>,
    pub plugins: Arc<dyn PluginAdmin>,
    pub store: Arc<dyn Store>,
    pub inbox: StoredInbox,
    pub withheld: Withheld,
    pub tokens: Tokens,
    pub audit: Audit,
    pub rate: RateLimit,
    pub answers: Arc<Answers>,
    pub launcher: Launcher,
    pub unpacker: Unpacker,
    pub library: Library,
    pub webhooks: Webhooks,
    pub heat: Heat,
    pub metrics: Metrics,
    /// A permit for each event stream that may still open.
    pub streams: Arc<Semaphore>,
    pub stages: Stages,
    /// The threads that the engine works on, which are not those that answer reads.
    pub workers: Handle,
}

/// The moments of a server's life, in order. Each token fires once, when its moment comes.
#[derive(Default)]
pub struct Stages {
    /// The runs that the last process left have been resumed.
    pub recovered: CancellationToken,
    /// No more runs may start.
    pub draining: CancellationToken,
    /// No run is under way, so streams have nothing more to tell.
    pub drained: CancellationToken,
}

impl App {
    pub fn new(backend: Backend, settings: Settings) -> Self {
        let Backend { host, plugins, store, inbox, limits, withheld_targets } = backend;
        let answers = Arc::new(Answers::new(&store, settings.idempotency_hours));
        Self {
            withheld: Withheld(withheld_targets),
            tokens: Tokens::new(&store),
            audit: Audit::new(&store),
            rate: RateLimit::new(settings.requests_per_second, settings.request_burst),
            launcher: Launcher::new(host.clone(), &store, answers.clone()),
            heat: Heat::new(&store, settings.keystone.clone(), limits.clone()),
            unpacker: Unpacker::new(limits),
            library: Library::new(&store),
            webhooks: Webhooks::new(&store),
            metrics: Metrics::default(),
            streams: Arc::new(Semaphore::new(settings.streams.into())),
            stages: Stages::default(),
            workers: Handle::current(),
            answers,
            settings,
            host,
            plugins,
            store,
            inbox,
        }
    }

    pub async fn all_deployments(&self) -> Result<Vec<Summary>> {
        let mut all: Vec<Summary> = Vec::new();
        loop {
            let after = all.last().map_or("", |last| last.name.as_str());
            let batch = self.host.list(after, MOST_PER_PAGE).await?;
            let exhausted = batch.len() < MOST_PER_PAGE;
            all.extend(batch);
            if exhausted {
                return Ok(all);
            }
        }
    }
}
