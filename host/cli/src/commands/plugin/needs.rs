//! The plugins that a blueprint and its modules need.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;
use mortise_formats::{Formats, Lock};
use mortise_model::blueprint::{Blueprint, Kind, Reader};
use mortise_model::files::{self, Files};
use mortise_model::{Diagnostic, Failure, Limits, Span};
use mortise_registry::Source;
use mortise_service::Error;
use semver::{Version, VersionReq};

use crate::problem::Result;

pub struct Need {
    /// What every blueprint that names it accepts.
    pub range: VersionReq,
    /// The nearest to the top. A file's path is from the top blueprint's folder.
    pub source: Option<Source>,
    pub span: Span,
}

impl Need {
    pub fn accepts(&self, version: &Version) -> bool {
        self.range == VersionReq::STAR || self.range.matches(version)
    }
}

pub fn read(entry: &str, files: &dyn Files, limits: &Limits) -> Result<BTreeMap<String, Need>> {
    let (top, mut found) = Formats::new(limits.clone()).read(entry, &Unlocked(files), None);
    let mut needs = BTreeMap::new();
    let (mut queue, mut seen) = (vec![&top], HashSet::new());
    while let Some(blueprint) = queue.pop() {
        found.extend(add(blueprint, &mut needs));
        for resource in blueprint.resources.values() {
            if let Kind::Module(module) = &resource.kind
                && seen.insert(Arc::as_ptr(module))
            {
                queue.insert(0, module);
            }
        }
    }
    if found.iter().any(Diagnostic::is_error) {
        return Err(Error::invalid(found).into());
    }
    Ok(needs)
}

fn add(blueprint: &Blueprint, needs: &mut BTreeMap<String, Need>) -> Vec<Diagnostic> {
    let mut mistakes = Vec::new();
    for (name, written) in &blueprint.plugins {
        let first = || Need { range: VersionReq::STAR, source: None, span: written.span.clone() };
        let need = needs.entry(name.clone()).or_insert_with(first);
        // The reader has reported a range that is not one.
        let range = written.version.as_ref().and_then(|it| VersionReq::parse(&it.value).ok());
        need.range.comparators.extend(range.unwrap_or_default().comparators);
        match written.source.as_deref().map(str::parse) {
            Some(Ok(source)) => {
                need.source
                    .get_or_insert_with(|| from_folder(Path::new(&blueprint.folder), source));
            }
            Some(Err(Failure { message, hint, .. })) => {
                let mistake = Diagnostic::error("plugin-source", message).at(&written.span);
                mistakes.push(Diagnostic { help: hint, ..mistake });
            }
            None => {}
        }
    }
    mistakes
}

pub fn from_folder(folder: &Path, source: Source) -> Source {
    match source {
        Source::File(path) => Source::File(folder.join(path)),
        remote => remote,
    }
}

/// Hides the lock file, since one that no longer fits the blueprint is about to be mended.
struct Unlocked<'a>(&'a dyn Files);

impl Files for Unlocked<'_> {
    fn read(&self, path: &str) -> std::result::Result<Bytes, Failure> {
        if path == Lock::FILE_NAME { Err(files::missing(path, [])) } else { self.0.read(path) }
    }

    fn walk(&self, folder: &str) -> std::result::Result<Vec<String>, Failure> {
        self.0.walk(folder)
    }
}
