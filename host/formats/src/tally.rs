//! Counts a blueprint's files against the limits, as a folder or an archive gives them up.

use mortise_model::{Failure, FailureKind, Limits};

use crate::limit_help;

#[derive(Clone)]
pub(crate) struct Tally {
    limits: Limits,
    files: usize,
    folders: usize,
    bytes: u64,
}

impl Tally {
    pub fn new(limits: &Limits) -> Self {
        Self { limits: limits.clone(), files: 0, folders: 0, bytes: 0 }
    }

    pub fn file(&mut self, path: &str, size: u64) -> Result<(), Failure> {
        self.files += 1;
        self.bytes = self.bytes.saturating_add(size);
        if self.bytes > self.limits.bundle_bytes {
            let what = format!("{} bytes, counting `{path}`", self.limits.bundle_bytes);
            return Err(too_much(&what, "bundle_bytes"));
        }
        self.check_count(self.files, "files")
    }

    pub fn folder(&mut self) -> Result<(), Failure> {
        self.folders += 1;
        self.check_count(self.folders, "folders")
    }

    fn check_count(&self, count: usize, what: &str) -> Result<(), Failure> {
        match self.limits.bundle_files {
            limit if count > limit => Err(too_much(&format!("{limit} {what}"), "bundle_files")),
            _ => Ok(()),
        }
    }
}

pub(crate) fn too_much(amount: &str, setting: &str) -> Failure {
    Failure::new(FailureKind::Invalid, format!("the blueprint has more than {amount}"))
        .hint(limit_help("leave out what it does not need with .mortiseignore", setting))
}
