//! Copying a store out, and back in.
//!
//! A backup is the database alone. It stays encrypted, and its key travels another way.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use mortise_model::store::{StoreError, StoreResult};
use rusqlite::ErrorCode;

use super::database::DATABASE;
use super::fault::Fault;
use super::locks::Gate;
use super::schema;
use crate::disk::{self, cannot};
use crate::key::{KEY, Key};
use crate::seal::Sealer;

pub(super) fn back_up(home: &Path, destination: &Path) -> StoreResult<()> {
    let shown = destination.display();
    if destination.symlink_metadata().is_ok() {
        return Err(StoreError::Other(format!("{shown} exists already: name a new file")));
    }
    let copy = || {
        let draft = disk::draft(destination)?;
        let database = home.join(DATABASE);
        // One read transaction, so writers go on and cannot make it start again.
        let name = draft.path().as_os_str().as_bytes();
        schema::connect(&database)
            .and_then(|db| db.execute("VACUUM INTO CAST(? AS TEXT)", [name]))
            .map_err(|error| Fault::from(error).explain(&database))?;
        disk::publish(draft, destination)
    };
    copy().map_err(|error| match error {
        StoreError::Full => StoreError::Other(format!("there is no room on the disk for {shown}")),
        other => other,
    })
}

pub(super) fn restore(
    home: &Path,
    backup: &Path,
    key_file: Option<&Path>,
) -> StoreResult<Option<PathBuf>> {
    let (database, own_key) = (home.join(DATABASE), home.join(KEY));
    let mut source = File::open(backup).map_err(cannot("read", backup))?;
    let key_file = key_file.unwrap_or(&own_key);
    let key = Key::read(key_file)?.ok_or_else(|| wrong_key(backup, key_file, "is missing"))?;

    disk::make_private_folder(home)?;
    let mut draft = disk::draft(&database)?;
    io::copy(&mut source, draft.as_file_mut()).map_err(cannot("copy", backup))?;
    if !verify(draft.path(), backup, &key).map_err(|fault| unusable(fault, backup))? {
        return Err(wrong_key(backup, key_file, "is not its key"));
    }

    let gate = Gate::enter(home)?;
    gate.require_closed(&database)?;
    let replaced = set_aside(home, &key)?;
    disk::publish(draft, &database)?;
    Ok(replaced)
}

/// Whether `key` opens the copy, which must be a whole store.
fn verify(copy: &Path, backup: &Path, key: &Key) -> Result<bool, Fault> {
    let db = schema::connect(copy)?;
    let verdict: String = db.query_row("PRAGMA integrity_check(1)", [], |row| row.get(0))?;
    if schema::version(&db, backup)? == 0 || verdict != "ok" {
        return Err(not_a_backup(backup).into());
    }
    Ok(Sealer::new(key).fits(&schema::key_check(&db)?))
}

/// Moves the present store and its key into a new folder, and leaves `key` in the home.
fn set_aside(home: &Path, key: &Key) -> StoreResult<Option<PathBuf>> {
    // The new key is on disk before anything moves, so a full disk changes nothing.
    let aside = tempfile::Builder::new().prefix("replaced-").tempdir_in(home);
    let mut aside = aside.map_err(cannot("write in", home))?;
    let new_key = aside.path().join("new-key");
    key.write(&new_key)?;
    aside.disable_cleanup(true);

    let mut moved = false;
    for name in [DATABASE, &format!("{DATABASE}-wal"), &format!("{DATABASE}-shm"), KEY] {
        let path = home.join(name);
        match fs::rename(&path, aside.path().join(name)) {
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            outcome => moved |= outcome.map(|()| true).map_err(cannot("move", &path))?,
        }
    }
    fs::rename(&new_key, home.join(KEY)).map_err(cannot("move", &new_key))?;
    disk::sync_folder(aside.path())?;
    aside.disable_cleanup(moved);
    Ok(moved.then(|| aside.path().to_owned()))
}

fn unusable(fault: Fault, backup: &Path) -> StoreError {
    let damaged = [ErrorCode::DatabaseCorrupt, ErrorCode::NotADatabase].map(Some);
    match fault {
        Fault::Sql(error) if damaged.contains(&error.sqlite_error_code()) => not_a_backup(backup),
        other => other.explain(backup),
    }
}

fn not_a_backup(backup: &Path) -> StoreError {
    StoreError::Other(format!(
        "{} is damaged, or is not a file that `mortise backup` wrote",
        backup.display()
    ))
}

fn wrong_key(backup: &Path, key_file: &Path, why: &str) -> StoreError {
    StoreError::Other(format!(
        "{} is encrypted, and {} {why}: give the key of the store that it came from with `--key FILE`",
        backup.display(),
        key_file.display()
    ))
}
