//! Views of a blueprint's files: remembering what was read, and showing a plugin only its part.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use mortise_model::files::{Files, join, relative};
use mortise_model::{Diagnostic, Digest, Failure, FailureKind, locked};

/// Files by content, with paths from the top blueprint's folder.
pub type FileSet = BTreeMap<String, Digest>;

/// Reads each file once, so that what is checked is what is stored, whatever an editor does.
pub struct Recorder {
    inner: Arc<dyn Files>,
    read: Mutex<BTreeMap<String, (Digest, Bytes)>>,
}

impl Recorder {
    pub fn new(inner: Arc<dyn Files>) -> Arc<Self> {
        Arc::new(Self { inner, read: Mutex::default() })
    }

    fn fetch(&self, path: &str) -> Result<(Digest, Bytes), Failure> {
        if let Some(known) = locked(&self.read).get(path) {
            return Ok(known.clone());
        }
        let content = self.inner.read(path)?;
        let entry = (Digest::of(&content), content);
        Ok(locked(&self.read).entry(path.to_owned()).or_insert(entry).clone())
    }

    pub fn files(&self) -> FileSet {
        locked(&self.read).iter().map(|(path, (it, _))| (path.clone(), it.clone())).collect()
    }

    pub fn recorded(&self, path: &str) -> Option<Bytes> {
        locked(&self.read).get(path).map(|(_, content)| content.clone())
    }

    pub fn all_recorded(&self) -> Vec<(String, Bytes)> {
        locked(&self.read).iter().map(|(path, (_, it))| (path.clone(), it.clone())).collect()
    }

    pub fn contents(&self) -> Vec<(Digest, Bytes)> {
        locked(&self.read).values().cloned().collect()
    }
}

impl Files for Recorder {
    fn read(&self, path: &str) -> Result<Bytes, Failure> {
        self.fetch(&join("", path)?).map(|(_, content)| content)
    }

    fn walk(&self, folder: &str) -> Result<Vec<String>, Failure> {
        self.inner.walk(folder)
    }
}

/// Learns which of a recorder's files one resource uses.
pub struct Usage {
    pub recorder: Arc<Recorder>,
    pub used: Mutex<FileSet>,
}

impl Files for Usage {
    fn read(&self, path: &str) -> Result<Bytes, Failure> {
        let (digest, content) = self.recorder.fetch(path)?;
        locked(&self.used).insert(path.to_owned(), digest);
        Ok(content)
    }

    fn walk(&self, folder: &str) -> Result<Vec<String>, Failure> {
        self.recorder.walk(folder)
    }
}

/// The files as a module in `folder` names them.
pub struct Within {
    pub folder: String,
    pub inner: Arc<dyn Files>,
}

impl Files for Within {
    fn read(&self, path: &str) -> Result<Bytes, Failure> {
        self.inner.read(&join(&self.folder, path)?)
    }

    fn walk(&self, folder: &str) -> Result<Vec<String>, Failure> {
        let paths = self.inner.walk(&join(&self.folder, folder)?)?;
        Ok(paths.iter().map(|path| relative(&self.folder, path)).collect())
    }
}

/// Mended files, and the stored ones where those are missing.
pub struct Overlay {
    pub mended: Arc<dyn Files>,
    pub stored: Arc<dyn Files>,
}

impl Files for Overlay {
    fn read(&self, path: &str) -> Result<Bytes, Failure> {
        match self.mended.read(path) {
            Err(failure) if failure.kind == FailureKind::NotFound => self.stored.read(path),
            answer => answer,
        }
    }

    fn walk(&self, folder: &str) -> Result<Vec<String>, Failure> {
        match self.mended.walk(folder) {
            Ok(paths) if !paths.is_empty() => Ok(paths),
            _ => self.stored.walk(folder),
        }
    }
}

/// The lines of files, each of which is split once.
pub struct Lines<F> {
    content: F,
    split: BTreeMap<String, Vec<Bytes>>,
}

impl<F: Fn(&str) -> Option<Bytes>> Lines<F> {
    pub fn new(content: F) -> Self {
        Self { content, split: BTreeMap::new() }
    }

    /// None if it is empty, very long, or not text.
    pub fn get(&mut self, file: &str, number: u32) -> Option<String> {
        const LONGEST: usize = 4096;
        let lines = self.split.entry(file.to_owned()).or_insert_with(|| {
            let content = (self.content)(file).unwrap_or_default();
            content.split(|byte| *byte == b'\n').map(|line| content.slice_ref(line)).collect()
        });
        lines
            .get(number.checked_sub(1)? as usize)
            .filter(|line| !line.is_empty() && line.len() <= LONGEST && !line.contains(&0))
            .map(|line| String::from_utf8_lossy(line).trim_matches(['\r', '\u{feff}']).to_owned())
    }
}

/// Gives each diagnostic the text of its line, if `content` has its file.
pub fn quote(found: &mut [Diagnostic], content: impl Fn(&str) -> Option<Bytes>) {
    let mut lines = Lines::new(content);
    for found in found.iter_mut().filter(|found| found.source_line.is_none()) {
        if let (Some(file), Some(number)) = (&found.file, found.line) {
            found.source_line = lines.get(file, number);
        }
    }
}
