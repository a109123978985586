//! Private files that appear whole or not at all, and what to say when they cannot.

use std::fs::{DirBuilder, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;

use mortise_model::store::{StoreError, StoreResult};
use tempfile::NamedTempFile;

/// For `map_err`: says what could not be done to which file.
pub(crate) fn cannot<'a>(verb: &'a str, path: &'a Path) -> impl Fn(io::Error) -> StoreError + 'a {
    move |error| match error.kind() {
        ErrorKind::StorageFull | ErrorKind::QuotaExceeded => StoreError::Full,
        _ => StoreError::Other(format!("cannot {verb} {}: {error}", path.display())),
    }
}

pub(crate) fn make_private_folder(path: &Path) -> StoreResult<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path).map_err(cannot("create", path))
}

/// A file of mode 0600 beside `path`, which is removed unless it is published.
pub(crate) fn draft(path: &Path) -> StoreResult<NamedTempFile> {
    let folder = folder_of(path);
    // Asking first gives an error that names the folder, and not a random file in it.
    folder.metadata().map_err(cannot("write in", folder))?;
    NamedTempFile::with_prefix_in(".draft-", folder).map_err(cannot("write in", folder))
}

/// Gives a draft its name, unless that is taken. Once it returns, the file survives a power cut.
pub(crate) fn publish(draft: NamedTempFile, path: &Path) -> StoreResult<()> {
    let failed = cannot("write", path);
    draft.as_file().sync_all().map_err(&failed)?;
    draft.persist_noclobber(path).map_err(|refusal| failed(refusal.error))?;
    sync_folder(folder_of(path))
}

pub(crate) fn sync_folder(path: &Path) -> StoreResult<()> {
    File::open(path).and_then(|folder| folder.sync_all()).map_err(cannot("write in", path))
}

/// Whether the file system that holds `path` has next to no space left.
pub(crate) fn is_full(path: &Path) -> bool {
    const NEXT_TO_NOTHING: u64 = 64 * 1024;
    rustix::fs::statvfs(folder_of(path))
        .is_ok_and(|disk| disk.f_bavail.saturating_mul(disk.f_frsize) < NEXT_TO_NOTHING)
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
