//! A blueprint's folder, wherever it is kept.

use std::collections::BTreeMap;

use bytes::Bytes;

use crate::diagnostic::nearest;
use crate::{Failure, FailureKind};

/// Read-only files under one root. No path, link included, leads out of it.
pub trait Files: Send + Sync {
    fn read(&self, path: &str) -> Result<Bytes, Failure>;

    /// The paths of all files under `folder`, in order. The root is `""`.
    fn walk(&self, folder: &str) -> Result<Vec<String>, Failure>;
}

/// Joins `path` to `folder` and removes `.` and `..`, refusing whatever would leave the root.
pub fn join(folder: &str, path: &str) -> Result<String, Failure> {
    let refuse = |why: &str, hint: &str| {
        Err(Failure::new(FailureKind::Invalid, format!("the path `{path}` {why}")).hint(hint))
    };
    let move_it = "move the file into the blueprint's folder, and name it from there";
    if path.contains('\\') {
        return refuse("has a backslash", "write paths with `/`");
    }
    if path.contains('\0') {
        return refuse("has a NUL character", "remove it");
    }
    if path.starts_with('/') {
        return refuse("is absolute", move_it);
    }
    let mut parts = Vec::new();
    for part in folder.split('/').chain(path.split('/')) {
        match part {
            "" | "." => {}
            ".." if parts.pop().is_some() => {}
            ".." => return refuse("leads out of the blueprint's folder", move_it),
            name => parts.push(name),
        }
    }
    Ok(parts.join("/"))
}

/// How a blueprint in `folder` would write `path`.
pub fn relative(folder: &str, path: &str) -> String {
    let from: Vec<_> = folder.split('/').filter(|part| !part.is_empty()).collect();
    let to: Vec<_> = path.split('/').collect();
    let shared = from.iter().zip(&to).take_while(|(a, b)| a == b).count();
    "../".repeat(from.len() - shared) + &to[shared..].join("/")
}

/// The failure for a file that is not among `known`.
pub fn missing<'a>(path: &str, known: impl IntoIterator<Item = &'a str>) -> Failure {
    let hint = match nearest(path, known) {
        Some(near) => format!("did you mean `{near}`?"),
        None => "paths are relative to the blueprint's folder".to_owned(),
    };
    Failure::new(FailureKind::NotFound, format!("there is no file `{path}`")).hint(hint)
}

/// Files held in memory, by paths that [`join`] has cleaned.
#[derive(Clone, Debug, Default)]
pub struct Bundle(pub BTreeMap<String, Bytes>);

impl Files for Bundle {
    fn read(&self, path: &str) -> Result<Bytes, Failure> {
        let path = join("", path)?;
        self.0.get(&path).cloned().ok_or_else(|| missing(&path, self.0.keys().map(String::as_str)))
    }

    fn walk(&self, folder: &str) -> Result<Vec<String>, Failure> {
        let mut prefix = join("", folder)?;
        if !prefix.is_empty() {
            prefix.push('/');
        }
        Ok(self.0.keys().filter(|path| path.starts_with(&prefix)).cloned().collect())
    }
}

impl<P: Into<String>, C: Into<Bytes>> FromIterator<(P, C)> for Bundle {
    fn from_iter<I: IntoIterator<Item = (P, C)>>(files: I) -> Self {
        Self(files.into_iter().map(|(path, content)| (path.into(), content.into())).collect())
    }
}
