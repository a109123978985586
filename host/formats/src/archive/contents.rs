//! The rules for an archive's entries, whatever kind of archive they come from.

use std::collections::BTreeMap;
use std::io::Read;

use bytes::Bytes;
use mortise_model::files::{Bundle, join};
use mortise_model::{Failure, FailureKind, Limits};

use crate::tally::Tally;

const MAX_PATH_BYTES: usize = 4096;
/// How many links may lead one to another.
const MAX_HOPS: usize = 16;
const REPACK: &str = "make the archive again from inside the blueprint's folder";

pub(super) struct Contents {
    tally: Tally,
    files: BTreeMap<String, Bytes>,
    /// From each link to what it names.
    links: BTreeMap<String, String>,
}

impl Contents {
    pub fn new(limits: &Limits) -> Self {
        Self { tally: Tally::new(limits), files: BTreeMap::new(), links: BTreeMap::new() }
    }

    pub fn folder(&mut self, name: &str) -> Result<(), Failure> {
        clean(name)?;
        self.tally.folder()
    }

    /// Checks the stated size before reading, and reads no further than it.
    pub fn file(&mut self, name: &str, size: u64, reader: impl Read) -> Result<(), Failure> {
        let path = self.new_path(name)?;
        self.tally.file(&path, size)?;
        let mut content = Vec::with_capacity(size as usize);
        reader.take(size + 1).read_to_end(&mut content).map_err(damaged)?;
        if content.len() as u64 != size {
            return Err(damaged(format!("`{path}` is not the size that it states")));
        }
        self.files.insert(path, content.into());
        Ok(())
    }

    /// A symbolic link's target is relative to its own folder, and a hard link's to the top.
    pub fn link(&mut self, name: &str, target: &str, symbolic: bool) -> Result<(), Failure> {
        let path = self.new_path(name)?;
        self.tally.folder()?;
        let folder = path.rsplit_once('/').filter(|_| symbolic).map_or("", |(folder, _)| folder);
        let target = join(folder, target).map_err(|_| {
            refuse(&path, "is a link that leads out of it").hint("put a copy of the file there")
        })?;
        self.links.insert(path, target);
        Ok(())
    }

    fn new_path(&self, name: &str) -> Result<String, Failure> {
        match clean(name)? {
            path if path.is_empty() => Err(refuse(name, "has no name").hint(REPACK)),
            path if self.files.contains_key(&path) || self.links.contains_key(&path) => {
                Err(refuse(&path, "is there twice").hint(REPACK))
            }
            path => Ok(path),
        }
    }

    pub fn finish(mut self) -> Result<Bundle, Failure> {
        for (path, target) in &self.links {
            let hops = std::iter::successors(Some(target), |hop| self.links.get(*hop));
            let content = hops.take(MAX_HOPS).find_map(|hop| self.files.get(hop)).cloned();
            let content = content.ok_or_else(|| {
                refuse(path, "is a link to no file in it")
                    .hint("put a copy of what it leads to there, as `tar --dereference` does")
            })?;
            self.tally.file(path, content.len() as u64)?;
            self.files.insert(path.clone(), content);
        }
        let mut files = self.files;
        let is_folder = |path: &&String| {
            let inside = format!("{path}/");
            files.range(inside.clone()..).next().is_some_and(|(it, _)| it.starts_with(&inside))
        };
        if let Some(path) = files.keys().find(is_folder) {
            return Err(refuse(path, "is both a file and a folder").hint(REPACK));
        }
        // macOS puts these beside the top folder.
        files.retain(|path, _| !path.starts_with("__MACOSX/") && !path.starts_with("._"));
        let top = files.keys().next().and_then(|first| first.split_inclusive('/').next());
        let top =
            top.filter(|top| top.ends_with('/') && files.keys().all(|it| it.starts_with(top)));
        let dropped = top.map_or(0, str::len);
        Ok(files.into_iter().map(|(path, content)| (path[dropped..].to_owned(), content)).collect())
    }
}

fn clean(name: &str) -> Result<String, Failure> {
    let has_drive =
        matches!(name.as_bytes(), [letter, b':', b'/' | b'\\', ..] if letter.is_ascii_alphabetic());
    let fault = if name.len() > MAX_PATH_BYTES {
        "has too long a path"
    } else if name.starts_with('/') || has_drive {
        "has an absolute path"
    } else if name.split('/').any(|part| part == "..") {
        "has `..` in its path"
    } else {
        return join("", name);
    };
    Err(refuse(name, fault).hint(REPACK))
}

pub(super) fn refuse(name: &str, why: &str) -> Failure {
    let name = name.chars().take(200).flat_map(char::escape_debug).collect::<String>();
    Failure::new(FailureKind::Invalid, format!("the archive's entry `{name}` {why}"))
}

pub(super) fn damaged(cause: impl ToString) -> Failure {
    let cause = cause.to_string().chars().take(200).collect::<String>();
    Failure::new(FailureKind::Invalid, format!("cannot read the archive: {cause}"))
        .hint("it may be cut short: make it again, and send it as binary data")
}
