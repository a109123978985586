//! Blueprints' folders on their way in and out.

use bytes::Bytes;
use mortise_model::files::{self, Bundle, Files};
use mortise_model::{Failure, Limits};
use mortise_service::{Error, ErrorKind};
use tokio::sync::Semaphore;

use crate::problem::{Problem, Result};

/// Each may expand to `bundle_bytes`, so this bounds the memory that uploads can take.
const AT_ONCE: usize = 2;

pub struct Unpacker {
    limits: Limits,
    room: Semaphore,
}

impl Unpacker {
    pub fn new(limits: Limits) -> Self {
        Self { limits, room: Semaphore::new(AT_ONCE) }
    }

    /// `name` is for an upload that is one file and no archive.
    pub async fn unpack(&self, upload: Bytes, name: Option<String>) -> Result<Bundle> {
        let _room = self.room.acquire().await;
        let limits = self.limits.clone();
        let name = name.unwrap_or_else(|| "blueprint.yaml".to_owned());
        let unpack = move || mortise_formats::unpack(&name, upload, &limits);
        let unpacked =
            tokio::task::spawn_blocking(unpack).await.map_err(|_| Problem::internal())?;
        Ok(unpacked.map_err(invalid)?)
    }
}

/// The top blueprint's path: the one that was given, if it is there, or else the obvious one.
pub fn entry(bundle: &Bundle, given: Option<String>) -> Result<String> {
    let entry = match given {
        Some(path) => bundle.read(&path).and_then(|_| files::join("", &path)),
        None => mortise_formats::find_entry(bundle),
    };
    Ok(entry.map_err(invalid)?)
}

pub fn pack(files: &dyn Files, limits: &Limits) -> Result<Bytes, Error> {
    mortise_formats::pack(files, limits).map_err(invalid)
}

fn invalid(failure: Failure) -> Error {
    Error { help: failure.hint, ..Error::new(ErrorKind::Invalid, failure.message) }
}
