//! Puts the parts together.

use std::sync::Arc;

use mortise_api::{Client, Connection, StoredInbox, StoredTokens, TokenAdmin};
use mortise_connect::{Credentials, Pool};
use mortise_engine::{Engine, Parts};
use mortise_formats::Formats;
use mortise_model::peers::Peers;
use mortise_model::plugin::Plugins;
use mortise_model::store::Store;
use mortise_sandbox::{Builtin, Directory, Settings};
use mortise_service::{Host, PluginAdmin, Service};
use mortise_store::{PostgresStore, SqliteStore};

use crate::config::DEFAULT_TARGET;
use crate::context::Context;
use crate::home::{GRANTS, PLUGINS};
use crate::plugin_admin::{DirectoryAdmin, Mirror, Shared};
use crate::problem::{Problem, Result};

/// Where the processes of one home note the addresses at which they receive signals.
const LISTENERS: &str = "listeners";

/// As a constant, the components would be in the binary once for each use.
pub static BUILTINS: &[Builtin] = include!(concat!(env!("OUT_DIR"), "/builtins.rs"));

/// All that a command sees of the engine, wherever that runs.
pub struct Backend {
    pub service: Arc<dyn Service>,
    pub plugins: Arc<dyn PluginAdmin>,
    pub tokens: Arc<dyn TokenAdmin>,
    embedded: Option<Embedded>,
}

impl Backend {
    pub fn open(context: &Context) -> Result<Self> {
        if let Some(url) = &context.globals.server {
            return Self::connect(context, url);
        }
        let embedded = Embedded::open(context, true)?;
        Ok(Self {
            service: embedded.host.clone(),
            plugins: embedded.plugins.clone(),
            tokens: Arc::new(StoredTokens::new(&embedded.store, &context.caller.name)),
            embedded: Some(embedded),
        })
    }

    fn connect(context: &Context, url: &str) -> Result<Self> {
        let read = |file| std::fs::read(file).map_err(Problem::cannot("read", file));
        let client = Arc::new(Client::new(Connection {
            url: url.to_owned(),
            token: std::env::var("MORTISE_TOKEN").ok(),
            authority: context.globals.server_ca.as_deref().map(read).transpose()?,
            limits: context.config()?.limits.clone(),
        })?);
        Ok(Self {
            service: client.clone(),
            plugins: client.clone(),
            tokens: client,
            embedded: None,
        })
    }

    pub async fn close(self) {
        if let Some(embedded) = self.embedded {
            embedded.close().await;
        }
    }
}

/// The store that the settings name. It is opened on first use, so that `check` needs none.
pub enum Keeping {
    Sqlite(Arc<SqliteStore>),
    Postgres(Arc<PostgresStore>),
}

impl Keeping {
    pub fn of(context: &Context) -> Result<Self> {
        let home = &context.home()?.folder;
        Ok(match context.store_url()? {
            Some(url) => Self::Postgres(PostgresStore::on_demand(url, home)?.into()),
            None => Self::Sqlite(SqliteStore::on_demand(home).into()),
        })
    }
}

/// An engine in this process. It must be closed before the process exits.
pub struct Embedded {
    pub host: Arc<dyn Host>,
    pub plugins: Arc<dyn PluginAdmin>,
    pub store: Arc<dyn Store>,
    pub inbox: StoredInbox,
    /// If other machines share the store.
    pub mirror: Option<Arc<Mirror>>,
    /// The targets that it was not given.
    pub withheld_targets: Vec<String>,
}

impl Embedded {
    /// Without `allow_local`, it has no target whose machines are this one.
    pub fn open(context: &Context, allow_local: bool) -> Result<Self> {
        let (home, config) = (context.home()?, context.config()?);
        let accounts = Arc::new(Credentials::new());
        let directory = directory_with(context, accounts.clone())?;
        let trusted = config.plugins.trusted_keys.clone();
        let admin = DirectoryAdmin::new(directory.clone(), home.folder.join(PLUGINS), trusted);
        let (mut plugins, mut admin): (Arc<dyn Plugins>, Arc<dyn PluginAdmin>) =
            (directory, Arc::new(admin));
        let (store, mirror): (Arc<dyn Store>, _) = match Keeping::of(context)? {
            Keeping::Sqlite(store) => (store, None),
            Keeping::Postgres(store) => {
                let mirror = Arc::new(Mirror::new(store.clone(), &home.folder));
                plugins = Arc::new(Shared(mirror.clone(), plugins));
                admin = Arc::new(Shared(mirror.clone(), admin));
                (store, Some(mirror))
            }
        };
        let (targets, withheld): (Vec<_>, Vec<_>) =
            (config.targets.iter().cloned()).partition(|target| allow_local || !target.is_the_host);
        let inbox = StoredInbox::new(&store, home.folder.join(LISTENERS), &config.signals);
        let host = Arc::new(Engine::new(Parts {
            machines: Arc::new(Pool::new(home.folder.join("machines"), store.clone())),
            inbox: Arc::new(inbox.clone()),
            store: store.clone(),
            plugins,
            reader: Arc::new(Formats::new(config.limits.clone())),
            accounts,
            targets,
            default_target: DEFAULT_TARGET.to_owned(),
            limits: config.limits.clone(),
        }));
        let withheld_targets = withheld.into_iter().map(|target| target.name).collect();
        Ok(Self { host, plugins: admin, store, inbox, mirror, withheld_targets })
    }

    pub async fn close(self) {
        self.host.drain().await;
        self.inbox.close().await;
        self.store.leave().await;
    }
}

/// Publishes this home's plugins and grants to a store that it does not use yet.
pub async fn share_plugins(context: &Context, store: PostgresStore) -> Result<()> {
    let store = Arc::new(store);
    let shared = Mirror::new(store.clone(), &context.home()?.folder).sync().await;
    store.leave().await;
    Ok(shared?)
}

/// The plugins of this machine.
pub fn directory(context: &Context) -> Result<Arc<Directory>> {
    directory_with(context, Arc::new(Credentials::new()))
}

fn directory_with(context: &Context, signer: Arc<Credentials>) -> Result<Arc<Directory>> {
    let (home, config) = (context.home()?, context.config()?);
    Ok(Directory::open(Settings {
        plugin_dir: home.folder.join(PLUGINS),
        grants_file: home.folder.join(GRANTS),
        cache_dir: home.cache.clone(),
        limits: config.limits.clone(),
        builtins: config.plugins.builtins(),
        signer,
    })?)
}
