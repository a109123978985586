//! Puts the parts together.

use std::sync::Arc;

use mortise_connect::{Credentials, Pool};
use mortise_engine::{Engine, Parts};
use mortise_formats::Formats;
use mortise_model::store::Store;
use mortise_sandbox::{Builtin, Directory, Settings};
use mortise_service::{Host, PluginAdmin, Service};
use mortise_store::SqliteStore;

use crate::config::DEFAULT_TARGET;
use crate::context::Context;
use crate::plugin_admin::DirectoryAdmin;
use crate::problem::Result;

/// All that a command sees of the engine, wherever that runs.
pub struct Backend {
    pub service: Arc<dyn Service>,
    pub plugins: Arc<dyn PluginAdmin>,
    /// The engine, if it is in this process.
    host: Option<Arc<dyn Host>>,
}

impl Backend {
    pub fn open(context: &Context) -> Result<Self> {
        // On demand, so that `check` and `plugin list` need no store.
        let store = Arc::new(SqliteStore::on_demand(&context.home()?.folder));
        let Embedded { engine, plugins } = Embedded::open(context, store)?;
        Ok(Self { service: engine.clone(), plugins, host: Some(engine) })
    }

    pub async fn close(self) {
        if let Some(host) = self.host {
            host.drain().await;
        }
    }
}

/// An engine in this process. It must be drained before the process exits.
pub struct Embedded {
    pub engine: Arc<Engine>,
    pub plugins: Arc<dyn PluginAdmin>,
}

impl Embedded {
    pub fn open(context: &Context, store: Arc<dyn Store>) -> Result<Self> {
        let (home, config) = (context.home()?, context.config()?);
        let directory = Directory::open(Settings {
            plugin_dir: home.folder.join("plugins"),
            grants_file: home.folder.join("grants.toml"),
            cache_dir: home.cache.clone(),
            limits: config.limits.clone(),
            builtins: include!(concat!(env!("OUT_DIR"), "/builtins.rs")),
            signer: Arc::new(Credentials::new()),
        })?;
        let engine = Engine::new(Parts {
            machines: Arc::new(Pool::new(home.folder.join("machines"), store.clone())),
            store,
            plugins: directory.clone(),
            reader: Arc::new(Formats::new(config.limits.clone())),
            targets: config.targets.clone(),
            default_target: DEFAULT_TARGET.to_owned(),
            limits: config.limits.clone(),
        });
        Ok(Self { engine: Arc::new(engine), plugins: Arc::new(DirectoryAdmin(directory)) })
    }
}
