//! Keeps the plugin directory and the grants the same on every server of a store.
//!
//! The store holds the files, and each home has a copy with a note of how it last found them. A
//! file that has changed here since then is published, and one that has changed there is fetched.
//! So a component that is dropped into one server's folder reaches them all.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use mortise_model::Digest;
use mortise_model::peers::{Hold, Peers, Topic};
use mortise_model::store::{Record, Store};
use mortise_service::{Error, ErrorKind, Result};
use mortise_store::PostgresStore;
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;
use tokio::sync::Mutex;

use crate::home::{GRANTS, PLUGINS};

const COLLECTION: &str = "plugin-files";
const KEY: &str = "listing";
/// In the plugin directory, so that a home that has lost that is taken for a new one.
const NOTE: &str = ".shared";

/// By path in the home.
type Files = BTreeMap<String, Digest>;
/// Each file's digest, and the inode, size and time of change that it was computed at.
type Digests = HashMap<String, ([i64; 4], Digest)>;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Listing {
    /// A note that was made for another store must not pass for files that were removed.
    store: u64,
    files: Files,
}

pub struct Mirror {
    store: Arc<PostgresStore>,
    home: PathBuf,
    digests: Mutex<Digests>,
}

impl Mirror {
    pub fn new(store: Arc<PostgresStore>, home: &Path) -> Self {
        Self { store, home: home.to_owned(), digests: Mutex::default() }
    }

    /// A command that needs no store, as `check` needs none, goes by the copy as it is.
    pub async fn sync_if_open(&self) -> Result<()> {
        if self.store.is_open() { self.sync().await } else { Ok(()) }
    }

    pub async fn sync(&self) -> Result<()> {
        let shared = self.shared().await?;
        let mut digests = self.digests.lock().await;
        let local = self.local(&mut digests)?;
        if shared.as_ref().is_some_and(|it| it.files == local) && shared == self.note() {
            return Ok(());
        }
        let _hold = self.hold().await?;
        self.merge(&mut digests).await
    }

    /// No other server changes anything meanwhile, and once it returns they all see the change.
    pub async fn change<T>(&self, change: impl Future<Output = Result<T>>) -> Result<T> {
        let mut digests = self.digests.lock().await;
        let _hold = self.hold().await?;
        self.merge(&mut digests).await?;
        let outcome = change.await;
        self.merge(&mut digests).await.and(outcome)
    }

    /// For a server, so that a grant that is revoked elsewhere stops its runs too.
    pub async fn follow(self: Arc<Self>) {
        loop {
            let news = self.store.news(Topic::Records(COLLECTION, KEY));
            if let Err(error) = self.sync().await {
                tracing::error!(%error, "cannot fetch the plugins and their grants");
            }
            news.await;
        }
    }

    async fn hold(&self) -> Result<Arc<dyn Hold>> {
        loop {
            match self.store.hold(COLLECTION).await? {
                Some(hold) => return Ok(hold),
                None => tokio::time::sleep(Duration::from_millis(20)).await,
            }
        }
    }

    async fn merge(&self, digests: &mut Digests) -> Result<()> {
        let found = self.shared().await?;
        let before =
            found.clone().unwrap_or(Listing { store: rand::random(), files: Files::new() });
        let noted = self.note().filter(|note| note.store == before.store).map(|note| note.files);
        let (local, mut after) = (self.local(digests)?, before.clone());
        let mut outdated = Vec::new();
        for path in BTreeSet::from_iter(local.keys().chain(before.files.keys())) {
            let (here, there) = (local.get(path), before.files.get(path));
            let last = noted.as_ref().and_then(|noted| noted.get(path));
            if here == there {
            } else if there != last {
                if here.is_some() && here != last {
                    self.set_aside(path)?;
                }
                self.fetch(path, there).await?;
            } else {
                self.publish(path, here.is_some(), &mut after.files).await?;
                outdated.extend(
                    there.filter(|it| after.files.get(path) != Some(it)).map(|it| owner(path, it)),
                );
            }
        }
        let value = serde_json::to_vec(&after).expect("a listing is plain data");
        if found.as_ref() != Some(&after) {
            self.store
                .put(COLLECTION, Record { key: KEY.to_owned(), value: value.clone() })
                .await?;
        }
        for owner in outdated {
            self.store.drop_blobs(&owner).await?;
        }
        let note = self.home.join(PLUGINS).join(NOTE);
        replace(&note, Some(&value)).map_err(cannot(&note))
    }

    async fn publish(&self, path: &str, exists: bool, files: &mut Files) -> Result<()> {
        files.remove(path);
        if exists {
            let file = self.home.join(path);
            let content = fs::read(&file).map_err(cannot(&file))?;
            let digest = Digest::of(&content);
            self.store
                .keep_blobs(&owner(path, &digest), vec![(digest.clone(), content.into())])
                .await?;
            files.insert(path.to_owned(), digest);
        }
        Ok(())
    }

    async fn fetch(&self, path: &str, digest: Option<&Digest>) -> Result<()> {
        let lost = || Error::new(ErrorKind::Unavailable, format!("the store has lost `{path}`"));
        let content = match digest {
            Some(digest) => Some(self.store.blob(digest).await?.ok_or_else(lost)?),
            None => None,
        };
        let file = self.home.join(path);
        let write = || {
            // The sandbox edits the grants under this lock, and must not put back what is replaced.
            let lock = File::create(self.home.join(GRANTS).with_added_extension("lock"))?;
            lock.lock()?;
            replace(&file, content.as_deref())
        };
        write().map_err(cannot(&file))
    }

    /// It was changed here and there, and the store's wins.
    fn set_aside(&self, path: &str) -> Result<()> {
        let (file, aside) = (self.home.join(path), self.home.join(format!("{path}.replaced")));
        tracing::warn!(kept = %aside.display(), "another server's `{path}` takes the place of this one's");
        fs::copy(&file, &aside).map(drop).map_err(cannot(&aside))
    }

    async fn shared(&self) -> Result<Option<Listing>> {
        let stored = self.store.get(COLLECTION, KEY).await?;
        stored.map(|it| serde_json::from_slice(&it)).transpose().map_err(|why| {
            Error::new(
                ErrorKind::Unavailable,
                format!("the store's list of plugins cannot be read: {why}"),
            )
        })
    }

    fn note(&self) -> Option<Listing> {
        serde_json::from_slice(&fs::read(self.home.join(PLUGINS).join(NOTE)).ok()?).ok()
    }

    fn local(&self, digests: &mut Digests) -> Result<Files> {
        let entries = fs::read_dir(self.home.join(PLUGINS)).into_iter().flatten().flatten();
        let names = entries.filter_map(|entry| entry.file_name().into_string().ok());
        let names = names.filter(|it| {
            !it.starts_with('.') && (it.ends_with(".wasm") || it.ends_with(".receipt"))
        });
        let mut files = Files::new();
        for path in names.map(|name| format!("{PLUGINS}/{name}")).chain([GRANTS.to_owned()]) {
            let file = self.home.join(&path);
            let about = match file.metadata() {
                Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
                about => about.map_err(cannot(&file))?,
            };
            let stamp = [
                about.ino().cast_signed(),
                about.size().cast_signed(),
                about.ctime(),
                about.ctime_nsec(),
            ];
            if digests.get(&path).is_none_or(|(known, _)| *known != stamp) {
                let digest = Digest::of(&fs::read(&file).map_err(cannot(&file))?);
                digests.insert(path.clone(), (stamp, digest));
            }
            files.insert(path.clone(), digests[&path].1.clone());
        }
        Ok(files)
    }
}

fn owner(path: &str, digest: &Digest) -> String {
    format!("{COLLECTION}:{path}:{digest}")
}

/// At one stroke. With no content, it removes the file.
pub fn replace(path: &Path, content: Option<&[u8]>) -> io::Result<()> {
    let Some(content) = content else { return fs::remove_file(path) };
    let folder = path.with_file_name("");
    fs::create_dir_all(&folder)?;
    let mut draft = NamedTempFile::new_in(folder)?;
    draft.write_all(content)?;
    draft.as_file().sync_all()?;
    Ok(draft.persist(path).map(drop)?)
}

fn cannot(path: &Path) -> impl Fn(io::Error) -> Error {
    move |error| {
        Error::new(ErrorKind::Unavailable, format!("cannot share {}: {error}", path.display()))
    }
}
