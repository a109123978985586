//! The blueprint's own files, read-only. Paths are relative to the blueprint, with `/`.

use crate::{Result, host};

pub fn read(path: &str) -> Result<Vec<u8>> {
    host::read(path)
}

/// The paths of all files under a folder, at any depth, in order.
pub fn walk(folder: &str) -> Result<Vec<String>> {
    host::walk(folder)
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
