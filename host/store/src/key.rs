//! The key that a store is encrypted with. Its file holds 64 hex digits, so that a password
//! manager can keep it as text.

use std::fs;
use std::io::{ErrorKind, Write};
use std::path::Path;

use mortise_model::store::{StoreError, StoreResult};

use crate::disk::{self, cannot};

pub(crate) struct Key([u8; 32]);

impl Key {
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
