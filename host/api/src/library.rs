//! Uploaded blueprints. A version never changes, so what was reviewed is what is deployed.

use std::sync::Arc;

use bytes::Bytes;
use futures::future::try_join_all;
use mortise_model::Digest;
use mortise_model::files::Bundle;
use mortise_model::store::Store;
use mortise_service::{Error, ErrorKind, Result, Time};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::name::Name;
use crate::paging::{Page, Paging};
use crate::records::Records;
use crate::turns::Turns;

/// One upload of a blueprint.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct BlueprintVersion {
    pub name: Name,
    /// Rises by one from 1.
    pub version: u32,
    /// The path of the top blueprint among its files.
    pub entry: String,
    /// Of the entry and of every file's path and content.
    pub digest: Digest,
    pub uploaded: Time,
    pub uploaded_by: String,
}

/// A version, with the list of its files.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct BlueprintContents {
    #[serde(flatten)]
    pub about: BlueprintVersion,
    pub files: Vec<BlueprintFile>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct BlueprintFile {
    pub path: String,
    pub bytes: usize,
    pub digest: Digest,
}

pub struct Library {
    store: Arc<dyn Store>,
    latest: Records<BlueprintVersion>,
    versions: Records<BlueprintContents>,
    turns: Turns,
}

impl Library {
    pub fn new(store: &Arc<dyn Store>) -> Self {
        Self {
            store: store.clone(),
            latest: Records::new(store, "blueprints"),
            versions: Records::new(store, "blueprint-versions"),
            turns: Turns::new(store, "blueprint"),
        }
    }

    /// Gives the latest version again if it holds the same.
    pub async fn add(
        &self,
        name: Name,
        who: &str,
        entry: String,
        bundle: Bundle,
    ) -> Result<BlueprintContents> {
        let (mut files, mut blobs) = (Vec::new(), Vec::new());
        for (path, content) in bundle.0 {
            let digest = Digest::of(&content);
            files.push(BlueprintFile { path, bytes: content.len(), digest: digest.clone() });
            blobs.push((digest, content));
        }
        let digest = Digest::of(serde_json::json!([entry, files]).to_string().as_bytes());

        let _turn = self.turns.take(name.as_str()).await?;
        let version = match self.latest.get(name.as_str()).await? {
            Some(latest) if latest.digest == digest => {
                return self.get(&name, latest.version).await;
            }
            Some(latest) => latest.version + 1,
            None => 1,
        };
        self.store.keep_blobs(&owner(&name), blobs).await?;
        let (uploaded, uploaded_by) = (Time::now(), who.to_owned());
        let about = BlueprintVersion { name, version, entry, digest, uploaded, uploaded_by };
        let mut contents = BlueprintContents { about, files };
        // A crash may have left a version that `latest` never heard of.
        while !self
            .versions
            .put_new(&key(&contents.about.name, contents.about.version), &contents)
            .await?
        {
            contents.about.version += 1;
        }
        self.latest.put(contents.about.name.as_str(), &contents.about).await?;
        Ok(contents)
    }

    pub async fn get(&self, name: &Name, version: u32) -> Result<BlueprintContents> {
        if let Some(contents) = self.versions.get(&key(name, version)).await? {
            return Ok(contents);
        }
        let latest = self.latest(name).await?.version;
        let message = format!("the blueprint `{name}` has no version {version}");
        Err(Error::new(ErrorKind::NotFound, message).help(format!("its latest is {latest}")))
    }

    pub async fn bundle(&self, contents: &BlueprintContents) -> Result<Bundle> {
        let read = try_join_all(contents.files.iter().map(|file| self.read(file))).await?;
        Ok(contents.files.iter().map(|file| file.path.clone()).zip(read).collect())
    }

    pub async fn read(&self, file: &BlueprintFile) -> Result<Bytes> {
        self.store.blob(&file.digest).await?.ok_or_else(|| {
            Error::new(
                ErrorKind::NotFound,
                format!("`{}` was deleted with its blueprint", file.path),
            )
        })
    }

    /// The latest version of each blueprint.
    pub async fn page(
        &self,
        paging: &Paging,
        keep: impl Fn(&BlueprintVersion) -> bool,
    ) -> Result<Page<BlueprintVersion>> {
        self.latest.page("", paging, keep).await
    }

    pub async fn versions(&self, name: &Name, paging: &Paging) -> Result<Page<BlueprintVersion>> {
        self.latest(name).await?;
        let page = self.versions.page(&format!("{name}/"), paging, |_| true).await?;
        Ok(page.map(|contents| contents.about))
    }

    /// The name goes last, so that a removal that was cut off can be asked for again.
    pub async fn remove(&self, name: &Name) -> Result<()> {
        let _turn = self.turns.take(name.as_str()).await?;
        self.latest(name).await?;
        for (key, _) in self.versions.all(&format!("{name}/")).await? {
            self.versions.delete(&key).await?;
        }
        self.store.drop_blobs(&owner(name)).await?;
        self.latest.delete(name.as_str()).await
    }

    async fn latest(&self, name: &Name) -> Result<BlueprintVersion> {
        self.latest.get(name.as_str()).await?.ok_or_else(|| {
            Error::new(ErrorKind::NotFound, format!("there is no blueprint `{name}`"))
                .help(format!("upload it to /v1/blueprints/{name}/versions"))
        })
    }
}

/// Sorts a blueprint's newest version first.
fn key(name: &Name, version: u32) -> String {
    format!("{name}/{:08x}", u32::MAX - version)
}

fn owner(name: &Name) -> String {
    format!("blueprint:{name}")
}
