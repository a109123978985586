//! What all plugins of one directory share.

use std::sync::{Arc, OnceLock};

use mortise_model::target::Signer;
use mortise_model::{Failure, Limits};

use crate::cache::Cache;
use crate::capability::http::{Batches, Connections};
use crate::directory::Settings;
use crate::grant::Grants;
use crate::runtime::Runtime;

pub(crate) struct Host {
    pub limits: Limits,
    pub signer: Arc<dyn Signer>,
    pub cache: Cache,
    pub grants: Grants,
    pub connections: Connections,
    pub batches: Batches,
    runtime: OnceLock<Result<Runtime, Failure>>,
}

impl Host {
    pub fn new(settings: &Settings) -> Self {
        Self {
            limits: settings.limits.clone(),
            signer: settings.signer.clone(),
            cache: Cache::open(&settings.cache_dir),
            grants: Grants::new(settings.grants_file.clone()),
            connections: Connections::default(),
            batches: Batches::default(),
            runtime: OnceLock::new(),
        }
    }

    /// Started on first use, so that a command which only reads manifests never pays for it.
    pub fn runtime(&self) -> Result<&Runtime, Failure> {
        self.runtime.get_or_init(|| Runtime::start(&self.limits)).as_ref().map_err(Clone::clone)
    }
}

/// Runs slow synchronous work off the async threads. It finishes even if the caller gives up.
pub(crate) async fn off_thread<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match tokio::task::spawn_blocking(work).await.map_err(|error| error.try_into_panic()) {
        Ok(value) => value,
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        // Only a runtime that is shutting down cancels it, and that drops the caller next.
        Err(Err(_)) => std::future::pending().await,
    }
}
