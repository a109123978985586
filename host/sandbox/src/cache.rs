//! Work that need not be done twice: compiled code, manifests and digests.
//!
//! Any entry may vanish or be damaged at any time, and is then made again.

use std::fs::{self, DirBuilder};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use crate::atomic;

pub(crate) struct Cache {
    folder: PathBuf,
}

impl Cache {
    pub fn open(cache_dir: &Path) -> Self {
        Self { folder: cache_dir.join("plugins") }
    }

    /// The entry, if it is whole and nobody else could have written it.
    pub fn get(&self, key: &str) -> Option<Vec<u8>> {
        if !self.is_private() {
            return None;
        }
        let mut entry = fs::read(self.folder.join(key)).ok()?;
        let (content, check) = entry.split_last_chunk()?;
        if *check != checksum(key, content) {
            tracing::debug!("the cache entry {key} is damaged");
            return None;
        }
        entry.truncate(content.len());
        Some(entry)
    }

    pub fn has(&self, key: &str) -> bool {
        self.folder.join(key).is_file()
    }

    /// Says whether the entry was kept. A cache that cannot be written only costs time.
    pub fn put(&self, key: &str, content: &[u8]) -> bool {
        let path = self.folder.join(key);
        self.prepare()
            .and_then(|()| atomic::replace(&path, &[content, &checksum(key, content)]))
            .inspect_err(|error| tracing::warn!("cannot write {}: {error}", path.display()))
            .is_ok()
    }

    /// Compiled code runs outside the sandbox's checks, so whoever can write it is the host.
    fn is_private(&self) -> bool {
        fs::metadata(&self.folder).is_ok_and(|folder| {
            folder.uid() == rustix::process::geteuid().as_raw() && folder.mode() & 0o022 == 0
        })
    }

    fn prepare(&self) -> io::Result<()> {
        let create = || DirBuilder::new().recursive(true).mode(0o700).create(&self.folder);
        create()?;
        if self.is_private() {
            return Ok(());
        }
        if fs::metadata(&self.folder)?.uid() != rustix::process::geteuid().as_raw() {
            return Err(io::Error::other("the folder belongs to another user"));
        }
        // What is in a folder that others could write must not become trusted with it.
        fs::remove_dir_all(&self.folder)?;
        create()
    }
}

/// Covers the key too, so that an entry is no good under another name.
fn checksum(key: &str, content: &[u8]) -> [u8; 12] {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(key.as_bytes());
    hasher.update(content);
    let mut check = [0; 12];
    check[..4].copy_from_slice(&hasher.finalize().to_le_bytes());
    check[4..].copy_from_slice(&(content.len() as u64).to_le_bytes());
    check
}
