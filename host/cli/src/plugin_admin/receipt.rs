//! What is known of an installed plugin besides its bytes.

use std::fs;
use std::io;
use std::path::PathBuf;

use mortise_model::Digest;
use mortise_service::{Error, ErrorKind, Result};
use serde::{Deserialize, Serialize};

use super::additions::Additions;
use super::mirror::replace;

#[derive(Default, Serialize, Deserialize)]
pub struct Receipt {
    /// A file that was swapped by hand has another, and so no source and no signer.
    pub digest: Digest,
    pub source: Option<String>,
    pub signer: Option<String>,
    /// An earlier version's, which come back once this one is granted.
    pub waiting: Additions,
}

/// A file for each name, in the plugin directory.
pub struct Receipts(pub PathBuf);

impl Receipts {
    pub fn of(&self, name: &str, digest: &Digest) -> Receipt {
        let kept = fs::read(self.path(name)).ok();
        let kept = kept.and_then(|bytes| serde_json::from_slice::<Receipt>(&bytes).ok());
        kept.filter(|receipt| receipt.digest == *digest).unwrap_or_default()
    }

    pub fn keep(&self, name: &str, receipt: &Receipt) -> Result<()> {
        let write = || replace(&self.path(name), Some(&serde_json::to_vec_pretty(receipt)?));
        write().map_err(|error| self.cannot(name, &error))
    }

    pub fn stop_waiting(&self, name: &str, digest: &Digest) -> Result<()> {
        let receipt = self.of(name, digest);
        if receipt.waiting == Additions::default() {
            return Ok(());
        }
        self.keep(name, &Receipt { waiting: Additions::default(), ..receipt })
    }

    pub fn discard(&self, name: &str) -> Result<()> {
        match fs::remove_file(self.path(name)) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => Err(self.cannot(name, &error)),
            _ => Ok(()),
        }
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.join(format!("{name}.receipt"))
    }

    fn cannot(&self, name: &str, error: &io::Error) -> Error {
        let message = format!("cannot change {}: {error}", self.path(name).display());
        Error::new(ErrorKind::Unavailable, message)
    }
}
