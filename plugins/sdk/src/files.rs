//! The blueprint's own files, read-only. Paths are relative to the blueprint, with `/`.

use crate::{Result, host};

pub fn read(path: &str) -> Result<Vec<u8>> {
    host::read(path)
}

/// The paths of all files under a folder, at any depth, in order.
pub fn walk(folder: &str) -> Result<Vec<String>> {
    host::walk(folder)
}

/// The file at this path, or all those in the folder there, each with its path.
pub fn read_all(path: &str) -> Result<Vec<(String, Vec<u8>)>> {
    match read(path) {
        Ok(content) => Ok(vec![(clean(path), content)]),
        Err(failure) => match walk(path) {
            Ok(paths) if !paths.is_empty() => {
                paths.into_iter().map(|path| read(&path).map(|content| (path, content))).collect()
            }
            Ok(_) => Err(failure),
            Err(failure) => Err(failure),
        },
    }
}

/// A path as the host spells it, with no `.`, no empty part, and no `..` that can be resolved.
pub fn clean(path: &str) -> String {
    let mut parts = Vec::new();
    for part in path.split('/') {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|last| *last != "..") => drop(parts.pop()),
            name => parts.push(name),
        }
    }
    parts.join("/")
}
