//! Puts the parts together.

use std::sync::Arc;

use mortise_api::{Client, Connection, StoredInbox, StoredTokens, TokenAdmin};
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
use crate::problem::{Problem, Result};

/// The plugin directory, in the home.
const PLUGINS: &str = "plugins";

/// Where the processes of one home note the addresses at which they receive signals.
const LISTENERS: &str = "listeners";

/// As a constant, the components would be in the binary once for each use.
pub static BUILTINS: &[Builtin] = include!(concat!(env!("OUT_DIR"), "/builtins.rs"));

/// All that a command sees of the engine, wherever that runs.
pub struct Backend {
    pub service: Arc<dyn Service>,
    pub plugins: Arc<dyn PluginAdmin>,
    pub tokens: Arc<dyn TokenAdmin>,
    /// The engine and its inbox, if they are in this process.
    host: Option<(Arc<dyn Host>, StoredInbox)>,
}

impl Backend {
    pub fn open(context: &Context) -> Result<Self> {
        if let Some(url) = &context.globals.server {
            return Self::connect(context, url);
        }
        // On demand, so that `check` and `plugin list` need no store.
        let store: Arc<dyn Store> = Arc::new(SqliteStore::on_demand(&context.home()?.folder));
        let tokens = Arc::new(StoredTokens::new(&store, &context.caller.name));
        let Embedded { engine, plugins, inbox, .. } = Embedded::open(context, store, true)?;
        Ok(Self { service: engine.clone(), plugins, tokens, host: Some((engine, inbox)) })
    }

    fn connect(context: &Context, url: &str) -> Result<Self> {
        let read = |file| std::fs::read(file).map_err(Problem::cannot("read", file));
        let client = Arc::new(Client::new(Connection {
            url: url.to_owned(),
            token: std::env::var("MORTISE_TOKEN").ok(),
            authority: context.globals.server_ca.as_deref().map(read).transpose()?,
            limits: context.config()?.limits.clone(),
        })?);
        Ok(Self { service: client.clone(), plugins: client.clone(), tokens: client, host: None })
    }

    pub async fn close(self) {
        if let Some((host, inbox)) = self.host {
            host.drain().await;
            inbox.close().await;
        }
    }
}

/// An engine in this process. It must be drained before the process exits.
pub struct Embedded {
    pub engine: Arc<Engine>,
    pub plugins: Arc<dyn PluginAdmin>,
    pub inbox: StoredInbox,
    /// The targets that it was not given.
    pub withheld_targets: Vec<String>,
}

impl Embedded {
    /// Without `allow_local`, it has no target whose machines are this one.
    pub fn open(context: &Context, store: Arc<dyn Store>, allow_local: bool) -> Result<Self> {
        let (home, config) = (context.home()?, context.config()?);
        let accounts = Arc::new(Credentials::new());
        let directory = directory_with(context, accounts.clone())?;
        let (targets, withheld): (Vec<_>, Vec<_>) =
            (config.targets.iter().cloned()).partition(|target| allow_local || !target.is_the_host);
        let inbox = StoredInbox::new(&store, home.folder.join(LISTENERS), &config.signals);
        let engine = Engine::new(Parts {
            machines: Arc::new(Pool::new(home.folder.join("machines"), store.clone())),
            inbox: Arc::new(inbox.clone()),
            store,
            plugins: directory.clone(),
            reader: Arc::new(Formats::new(config.limits.clone())),
            accounts,
            targets,
            default_target: DEFAULT_TARGET.to_owned(),
            limits: config.limits.clone(),
        });
        Ok(Self {
            engine: Arc::new(engine),
            plugins: Arc::new(DirectoryAdmin::new(
                directory,
                home.folder.join(PLUGINS),
                config.plugins.trusted_keys.clone(),
            )),
            inbox,
            withheld_targets: withheld.into_iter().map(|target| target.name).collect(),
        })
    }
}

/// The plugins of this machine.
pub fn directory(context: &Context) -> Result<Arc<Directory>> {
    directory_with(context, Arc::new(Credentials::new()))
}

fn directory_with(context: &Context, signer: Arc<Credentials>) -> Result<Arc<Directory>> {
    let (home, config) = (context.home()?, context.config()?);
    Ok(Directory::open(Settings {
        plugin_dir: home.folder.join(PLUGINS),
        grants_file: home.folder.join("grants.toml"),
        cache_dir: home.cache.clone(),
        limits: config.limits.clone(),
        builtins: config.plugins.builtins(),
        signer,
    })?)
}
