//! The key that a store is encrypted with. Its file holds 64 hex digits, so that a password
//! manager can keep it as text.

use std::fs;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use mortise_model::store::{StoreError, StoreResult};

use crate::disk::{self, cannot};

pub(crate) const KEY: &str = "key";

pub(crate) struct Key([u8; 32]);

impl Key {
    pub fn file(home: &Path) -> PathBuf {
        home.join(KEY)
    }

    /// Where the new key is while a rotation lasts.
    pub fn next_file(home: &Path) -> PathBuf {
        Self::file(home).with_extension("new")
    }

    /// Ends the advice for a key that does not fit.
    pub fn cut_off_rotation(home: &Path) -> &'static str {
        match Self::next_file(home).exists() {
            true => ", or finish what `mortise store rotate-key` began by running it again",
            false => "",
        }
    }

    pub fn read_or_make(path: &Path) -> StoreResult<Self> {
        if let Some(key) = Self::read(path)? {
            return Ok(key);
        }
        let key = Self::random();
        key.write(path).map(|()| key)
    }

    pub fn random() -> Self {
        Self(rand::random())
    }

    /// None if there is no such file.
    pub fn read(path: &Path) -> StoreResult<Option<Self>> {
        let text = match fs::read(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            text => text.map_err(cannot("read", path))?,
        };
        let mut key = [0; 32];
        hex::decode_to_slice(text.trim_ascii(), &mut key).map_err(|_| {
            StoreError::Other(format!(
                "{} is not a key, which has 64 hex digits: put back your copy of the key",
                path.display()
            ))
        })?;
        Ok(Some(Self(key)))
    }

    /// Never takes the place of a file that is there.
    pub fn write(&self, path: &Path) -> StoreResult<()> {
        let mut draft = disk::draft(path)?;
        writeln!(draft, "{}", hex::encode(self.0)).map_err(cannot("write", path))?;
        disk::publish(draft, path)
    }

    pub fn bytes(&self) -> &[u8] {
        &self.0
    }
}
