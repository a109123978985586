//! The file that keeps grants by digest.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard};

use mortise_model::{Digest, Failure, FailureKind, locked};

use super::Grant;
use crate::atomic;
use crate::stamp::Stamp;

const HEADING: &str = "# What each plugin may do, by the digest of its component.\n\n";

pub(crate) struct Grants {
    pub path: PathBuf,
    seen: Mutex<Seen>,
}

#[derive(Default)]
struct Seen {
    stamp: Option<Stamp>,
    grants: BTreeMap<Digest, Arc<Grant>>,
    fault: Option<Failure>,
}

impl Grants {
    pub fn new(path: PathBuf) -> Self {
        Self { path, seen: Mutex::default() }
    }

    /// With a file that cannot be understood, every digest has an empty grant: the file may
    /// have revoked that of a built-in plugin.
    pub fn of(&self, digest: &Digest) -> Option<Arc<Grant>> {
        let seen = self.current();
        if seen.fault.is_some() { Some(Arc::default()) } else { seen.grants.get(digest).cloned() }
    }

    pub fn digests_of(&self, plugin: &str) -> Vec<Digest> {
        let seen = self.current();
        let named = seen.grants.iter().filter(|(_, grant)| grant.plugin == plugin);
        named.map(|(digest, _)| digest.clone()).collect()
    }

    pub fn fault(&self) -> Option<Failure> {
        self.current().fault.clone()
    }

    /// Loses no edit that another process makes at the same time, and never overwrites a file
    /// that it cannot understand.
    pub fn edit(&self, change: impl FnOnce(&mut BTreeMap<Digest, Grant>)) -> Result<(), Failure> {
        let cannot_write = |error: io::Error| {
            let message = format!("cannot write {}: {error}", self.path.display());
            Failure::new(FailureKind::Fatal, message)
        };
        let _lock = self.lock().map_err(cannot_write)?;
        let mut grants = self.read()?;
        change(&mut grants);
        let text = toml::to_string(&grants).map_err(io::Error::other).map_err(cannot_write)?;
        atomic::replace_durably(&self.path, [HEADING, &text].concat().as_bytes())
            .map_err(cannot_write)?;
        *locked(&self.seen) = Seen::default();
        Ok(())
    }

    fn lock(&self) -> io::Result<File> {
        fs::create_dir_all(atomic::folder(&self.path))?;
        let lock = File::create(self.path.with_added_extension("lock"))?;
        lock.lock().map(|()| lock)
    }

    fn current(&self) -> MutexGuard<'_, Seen> {
        let mut seen = locked(&self.seen);
        let stamp = fs::metadata(&self.path).ok().as_ref().map(Stamp::from);
        if stamp != seen.stamp {
            let read = self.read();
            let fault = read.as_ref().err().cloned();
            let grants =
                read.into_iter().flatten().map(|(digest, grant)| (digest, Arc::new(grant)));
            *seen = Seen { stamp, grants: grants.collect(), fault };
        }
        seen
    }

    fn read(&self) -> Result<BTreeMap<Digest, Grant>, Failure> {
        let parsed = match fs::read_to_string(&self.path) {
            Ok(text) => parse(&text),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(BTreeMap::new()),
            Err(error) => Err(error.to_string()),
        };
        parsed.map_err(|fault| {
            let message = format!("cannot use the grants in {}: {fault}", self.path.display());
            Failure::new(FailureKind::Invalid, message)
                .hint("mend or delete the file; until then no plugin has any capability")
        })
    }
}

fn parse(text: &str) -> Result<BTreeMap<Digest, Grant>, String> {
    let grants: BTreeMap<Digest, Grant> = toml::from_str(text).map_err(|error| {
        let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
        format!("line {}: {}", before.matches('\n').count() + 1, error.message())
    })?;
    for (digest, grant) in &grants {
        grant.check().map_err(|fault| format!("{digest}: {fault}"))?;
    }
    Ok(grants)
}
