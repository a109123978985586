//! Work that need not be done twice: compiled code, manifests and digests.
//!
//! Any entry may vanish or be damaged at any time, and is then made again.

use std::fs::{self, DirBuilder, File};
use std::io::{self, BufRead, BufReader, Read};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use crate::atomic;

const CHECK_BYTES: usize = 12;

pub(crate) struct Cache {
    folder: PathBuf,
}

impl Cache {
    pub fn open(cache_dir: &Path) -> Self {
        Self { folder: cache_dir.join("plugins") }
    }

    /// The entry, if it is whole and nobody else could have written it.
    pub fn get(&self, key: &str) -> Option<Vec<u8>> {
        let mut entry = Vec::new();
        self.read(key, |part| entry.extend_from_slice(part))?;
        Some(entry)
    }

    /// As `get`, for an entry that is mapped and not copied. A checksum follows it in the file.
    /// Mortise only ever replaces such a file, and never writes to it.
    pub fn file(&self, key: &str) -> Option<PathBuf> {
        self.read(key, |_| {}).map(|()| self.folder.join(key))
    }

    fn read(&self, key: &str, mut take: impl FnMut(&[u8])) -> Option<()> {
        let file = File::open(self.folder.join(key)).ok().filter(|_| self.is_private())?;
        let length = file.metadata().ok()?.len().checked_sub(CHECK_BYTES as u64)?;
        let mut content = BufReader::with_capacity(64 << 10, (&file).take(length));
        let mut sum = Checksum::of(key);
        while let part @ [_, ..] = content.fill_buf().ok()? {
            sum.add(part);
            take(part);
            let taken = part.len();
            content.consume(taken);
        }
        let mut check = [0; CHECK_BYTES];
        (&file).read_exact(&mut check).ok()?;
        if check != sum.finish() {
            tracing::debug!("the cache entry {key} is damaged");
            return None;
        }
        Some(())
    }

    pub fn has(&self, key: &str) -> bool {
        self.folder.join(key).is_file()
    }

    /// Says whether the entry was kept. A cache that cannot be written only costs time.
    pub fn put(&self, key: &str, content: &[u8]) -> bool {
        let path = self.folder.join(key);
        let mut sum = Checksum::of(key);
        sum.add(content);
        self.prepare()
            .and_then(|()| atomic::replace(&path, &[content, &sum.finish()]))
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

struct Checksum {
    hasher: crc32fast::Hasher,
    length: u64,
}

impl Checksum {
    /// It covers the key too, so that an entry is no good under another name.
    fn of(key: &str) -> Self {
        let mut hasher = crc32fast::Hasher::new();
        hasher.update(key.as_bytes());
        Self { hasher, length: 0 }
    }

    fn add(&mut self, content: &[u8]) {
        self.hasher.update(content);
        self.length += content.len() as u64;
    }

    fn finish(self) -> [u8; CHECK_BYTES] {
        let mut check = [0; CHECK_BYTES];
        check[..4].copy_from_slice(&self.hasher.finalize().to_le_bytes());
        check[4..].copy_from_slice(&self.length.to_le_bytes());
        check
    }
}
