//! Encrypting a whole store anew, under another key.
//!
//! The new key is on disk, beside the old one, before the store's one transaction commits. So
//! wherever a rotation is cut off, one of the two files opens the store, and doing it again ends it.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use mortise_model::Digest;
use mortise_model::store::{StoreError, StoreResult};

use crate::disk::{self, cannot};
use crate::key::Key;
use crate::seal::{Place, Sealer};

pub(crate) struct Rotation {
    home: PathBuf,
    pub old: Sealer,
    pub new: Sealer,
}

impl Rotation {
    pub fn begin(home: &Path) -> StoreResult<Self> {
        let (present, next) = (Key::file(home), Key::next_file(home));
        let missing = || StoreError::Other(format!("there is no key at {}", present.display()));
        let old = Key::read(&present)?.ok_or_else(missing)?;
        let new = Key::read_or_make(&next)?;
        Ok(Self { home: home.to_owned(), old: Sealer::new(&old), new: Sealer::new(&new) })
    }

    /// Whether the store has yet to be encrypted anew, going by its key check.
    pub fn is_due(&self, key_check: &[u8]) -> StoreResult<bool> {
        match [&self.old, &self.new].map(|sealer| sealer.fits(key_check)) {
            [true, _] => Ok(true),
            [_, true] => Ok(false),
            _ => Err(StoreError::Other(format!(
                "{} is not the store's key: put back the key that the store was made with",
                Key::file(&self.home).display()
            ))),
        }
    }

    pub fn value(&self, place: Place, sealed: &[u8]) -> StoreResult<Vec<u8>> {
        Ok(self.new.seal(place, &self.open(place, sealed)?))
    }

    /// With its new name.
    pub fn blob(&self, name: &[u8], sealed: &[u8]) -> StoreResult<([u8; 32], Vec<u8>)> {
        let content = self.open(Place::Blob(name), sealed)?;
        let name = self.new.blob_name(&Digest::of(&content));
        Ok((name, self.new.seal(Place::Blob(&name), &content)))
    }

    fn open(&self, place: Place, sealed: &[u8]) -> StoreResult<Vec<u8>> {
        self.old.open(place, sealed).ok_or_else(|| {
            StoreError::Other(format!(
                "{} is damaged, so the key stays as it was: bring back a backup",
                place.describe()
            ))
        })
    }

    /// Gives the file that now holds the old key, which earlier backups need.
    pub fn finish(self) -> StoreResult<PathBuf> {
        let (present, next) = (Key::file(&self.home), Key::next_file(&self.home));
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis();
        let kept = present.with_extension(format!("until-{now}"));
        fs::hard_link(&present, &kept).map_err(cannot("write", &kept))?;
        fs::rename(&next, &present).map_err(cannot("move", &next))?;
        disk::sync_folder(&self.home).map(|()| kept)
    }
}
