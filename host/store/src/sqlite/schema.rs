//! The tables, and how a store from an earlier release is brought up to them.

use std::path::Path;
use std::time::Duration;

use mortise_model::store::StoreError;
use rusqlite::{Connection, OpenFlags, TransactionBehavior};

use super::fault::Fault;
use crate::seal::Sealer;

/// "Mort", which marks the file as ours.
const APPLICATION_ID: u32 = 0x4d6f_7274;

/// A store's version is the number of these that it has had. A released one never changes.
pub(super) const MIGRATIONS: &[&str] = &["
    CREATE TABLE key_check (sealed BLOB NOT NULL) STRICT;
    CREATE TABLE deployments (
        name TEXT PRIMARY KEY,
        epoch INTEGER NOT NULL,
        -- The journal is the rows after journal_start, up to journal_end.
        journal_start INTEGER NOT NULL DEFAULT 0,
        journal_end INTEGER NOT NULL DEFAULT 0,
        summary TEXT,
        unfinished INTEGER NOT NULL DEFAULT 0,
        watched INTEGER NOT NULL DEFAULT 0
    ) STRICT, WITHOUT ROWID;
    CREATE INDEX unfinished_deployments ON deployments (name) WHERE unfinished;
    CREATE INDEX watched_deployments ON deployments (name) WHERE watched;
    -- A row holds all the entries of one commit.
    CREATE TABLE journal (
        deployment TEXT NOT NULL,
        position INTEGER NOT NULL,
        sealed BLOB NOT NULL,
        PRIMARY KEY (deployment, position)
    ) STRICT;
    CREATE TABLE events (
        deployment TEXT,
        number INTEGER,
        json TEXT NOT NULL,
        PRIMARY KEY (deployment, number)
    ) STRICT, WITHOUT ROWID;
    CREATE TABLE blobs (name BLOB NOT NULL PRIMARY KEY, sealed BLOB NOT NULL) STRICT;
    CREATE TABLE blob_owners (owner TEXT, blob BLOB, PRIMARY KEY (owner, blob)) STRICT, WITHOUT ROWID;
    CREATE INDEX owners_of_blob ON blob_owners (blob);
    CREATE TABLE records (
        collection TEXT NOT NULL,
        key TEXT NOT NULL,
        sealed BLOB NOT NULL,
        PRIMARY KEY (collection, key)
    ) STRICT;
"];

/// Opens a file that exists, and changes nothing in it.
pub(super) fn connect(path: &Path) -> rusqlite::Result<Connection> {
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let db = Connection::open_with_flags(path, flags)?;
    db.busy_timeout(Duration::from_secs(60))?;
    db.set_prepared_statement_cache_capacity(32);
    // `fullfsync` is what makes macOS flush the drive's own cache.
    db.execute_batch(
        "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA journal_size_limit = 16777216",
    )?;
    Ok(db)
}

/// Zero for an empty database. Refuses another program's, and a newer release's. `name` is what
/// the user calls the file.
pub(super) fn version(db: &Connection, name: &Path) -> Result<usize, Fault> {
    let (application, version, tables): (i64, u32, u32) = db.query_row(
        "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)
         FROM pragma_application_id, pragma_user_version",
        [],
        |row| row.try_into(),
    )?;
    let refuse = |why: String| Err(StoreError::Other(format!("{} {why}", name.display())).into());
    let (version, known) = (version as usize, MIGRATIONS.len());
    if application != i64::from(APPLICATION_ID) && (version, tables) != (0, 0) {
        return refuse("is another program's database, and was left as it is".to_owned());
    }
    if version > known {
        return refuse(crate::too_new(version, known));
    }
    Ok(version)
}

pub(super) fn key_check(db: &Connection) -> rusqlite::Result<Vec<u8>> {
    db.query_row("SELECT sealed FROM key_check", [], |row| row.get(0))
}

/// Applies all of `migrations` after the first `from`, or none of them.
pub(super) fn migrate(
    db: &mut Connection,
    migrations: &[&str],
    from: usize,
    sealer: &Sealer,
) -> rusqlite::Result<()> {
    if from == migrations.len() {
        return Ok(());
    }
    let db = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
    for migration in &migrations[from..] {
        db.execute_batch(migration)?;
    }
    if from == 0 {
        db.pragma_update(None, "application_id", APPLICATION_ID)?;
        db.execute("INSERT INTO key_check VALUES (?)", [sealer.key_check()])?;
    }
    db.pragma_update(None, "user_version", migrations.len() as u32)?;
    db.commit()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::key::Key;

    #[test]
    fn later_migrations_apply_together_or_not_at_all() {
        let sealer = Sealer::new(&Key::random());
        let mut db = Connection::open_in_memory().unwrap();
        let stored = |db: &Connection| -> u32 {
            db.pragma_query_value(None, "user_version", |row| row.get(0)).unwrap()
        };
        let (first, second) = (MIGRATIONS[0], "CREATE TABLE later (x)");
        migrate(&mut db, &[first], 0, &sealer).unwrap();

        migrate(&mut db, &[first, second, "not SQL"], 1, &sealer).unwrap_err();
        assert_eq!((stored(&db), db.table_exists(None, "later").unwrap()), (1, false));

        migrate(&mut db, &[first, second], 1, &sealer).unwrap();
        assert_eq!((stored(&db), db.table_exists(None, "later").unwrap()), (2, true));
        assert!(sealer.fits(&key_check(&db).unwrap()));
    }
}
