//! Gets a component and its signature from any source.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::time::Duration;

use bytes::Bytes;
use mortise_model::manifest::Manifest;
use mortise_model::{Failure, FailureKind};
use semver::Version;

use crate::oci::Session;
use crate::source::{Repository, Source, Wanted};
use crate::{download, invalid};

pub(crate) const SIGNATURE_BYTES: u64 = 16 << 10;
pub(crate) const CONNECT_TIME: Duration = Duration::from_secs(15);
/// How long a server may stay silent.
pub(crate) const READ_TIME: Duration = Duration::from_secs(120);
pub(crate) const USER_AGENT: &str = concat!("mortise/", env!("CARGO_PKG_VERSION"));

/// The rules for moving components.
#[derive(Clone, Copy)]
pub struct Transport {
    /// Allows it for every host. Loopback never needs this.
    pub plain_http: bool,
    pub max_bytes: u64,
}

pub struct Fetched {
    pub component: Bytes,
    pub signature: Option<String>,
    /// What a registry said that it is.
    listed_as: Option<(Repository, Version)>,
}

impl Fetched {
    pub(crate) fn unlisted(component: Bytes, signature: Option<Bytes>) -> Self {
        let signature = signature.map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        Self { component, signature, listed_as: None }
    }

    /// Refuses a component that is not what its repository and tag say.
    pub fn check(&self, Manifest { name, version, .. }: &Manifest) -> Result<(), Failure> {
        match &self.listed_as {
            Some((repository, tag)) if repository.plugin() != name || tag.to_string() != *version => {
                Err(invalid(format!("{repository}:{tag} holds plugin `{name}` {version}"))
                    .hint("a tag must be its component's version, in a repository of its name; tell whoever published it"))
            }
            _ => Ok(()),
        }
    }
}

impl Transport {
    pub async fn fetch(self, source: &Source) -> Result<Fetched, Failure> {
        match source {
            Source::File(path) => read_file(path, self.max_bytes),
            Source::Url(url) => download::fetch(url, self).await,
            Source::Registry(repository, wanted) => {
                let session = Session::open(repository, self).await?;
                let version = match wanted {
                    Wanted::Exactly(version) => version.clone(),
                    Wanted::Newest(range) => session.newest(range).await?,
                };
                let (component, signature) = session.pull(&version).await?;
                Ok(Fetched { component, signature, listed_as: Some((repository.clone(), version)) })
            }
        }
    }
}

/// With the signature in `FILE.sig`, if there is one.
pub fn read_file(path: &Path, max_bytes: u64) -> Result<Fetched, Failure> {
    let component = read(path, max_bytes)?.ok_or_else(|| {
        Failure::new(FailureKind::NotFound, format!("there is no file {}", path.display()))
            .hint("a repository starts with its registry's host, as registry.example/dns does")
    })?;
    Ok(Fetched::unlisted(component, read(&path.with_added_extension("sig"), SIGNATURE_BYTES)?))
}

fn read(path: &Path, limit: u64) -> Result<Option<Bytes>, Failure> {
    let mut content = Vec::new();
    match File::open(path).and_then(|it| it.take(limit.saturating_add(1)).read_to_end(&mut content))
    {
        Ok(size) if size as u64 > limit => Err(too_large(path.display(), limit)),
        Ok(_) => Ok(Some(content.into())),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(invalid(format!("cannot read {}: {error}", path.display()))),
    }
}

pub(crate) fn too_large(what: impl std::fmt::Display, limit: u64) -> Failure {
    invalid(format!("{what} is larger than {limit} bytes"))
        .hint("the limit for a component is `limits.bundle_bytes` in config.toml")
}
