//! Writes files so that a reader sees the old content or the new, never a part.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use tempfile::NamedTempFile;

/// For what can be made again: a power cut may leave it damaged.
pub(crate) fn replace(path: &Path, parts: &[&[u8]]) -> io::Result<()> {
    stage(path, parts)?.persist(path)?;
    Ok(())
}

/// Survives a power cut once it returns.
pub(crate) fn replace_durably(path: &Path, content: &[u8]) -> io::Result<()> {
    fs::create_dir_all(folder(path))?;
    let file = stage(path, &[content])?;
    file.as_file().sync_all()?;
    file.persist(path)?;
    File::open(folder(path))?.sync_all()
}

/// The file is readable by its owner alone.
fn stage(path: &Path, parts: &[&[u8]]) -> io::Result<NamedTempFile> {
    let mut file = NamedTempFile::new_in(folder(path))?;
    parts.iter().try_for_each(|part| file.write_all(part))?;
    Ok(file)
}

pub(crate) fn folder(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
