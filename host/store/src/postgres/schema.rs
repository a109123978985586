//! The tables, and how a store from an earlier release is brought up to them.

use std::path::Path;

use mortise_model::store::StoreError;
use tokio_postgres::Transaction;

use super::fault::Fault;
use crate::key::Key;
use crate::seal::Sealer;

/// "Mort". Of the servers that find a new database, one sets it up and the others wait for this.
const SETTING_UP: i64 = 0x4d6f_7274;

/// A store's version is the number of these that it has had. A released one never changes.
const MIGRATIONS: &[&str] = &[r#"
    CREATE TABLE store (version bigint NOT NULL, key_check bytea NOT NULL);
    CREATE TABLE deployments (
        name text COLLATE "C" PRIMARY KEY,
        epoch bigint NOT NULL,
        -- The journal is the rows after journal_start, up to journal_end.
        journal_start bigint NOT NULL DEFAULT 0,
        journal_end bigint NOT NULL DEFAULT 0,
        summary text,
        unfinished boolean NOT NULL DEFAULT false,
        watched boolean NOT NULL DEFAULT false,
        -- That of the last commit, by which one whose answer was lost is known again.
        stamp bigint NOT NULL DEFAULT 0
    );
    CREATE INDEX ON deployments (name) WHERE unfinished;
    -- A row holds all the entries of one commit.
    CREATE TABLE journal (
        deployment text COLLATE "C",
        position bigint,
        sealed bytea NOT NULL,
        PRIMARY KEY (deployment, position)
    );
    CREATE TABLE events (
        deployment text COLLATE "C",
        number bigint,
        json text NOT NULL,
        PRIMARY KEY (deployment, number)
    );
    CREATE TABLE blobs (name bytea PRIMARY KEY, sealed bytea NOT NULL);
    CREATE TABLE blob_owners (
        owner text COLLATE "C",
        blob bytea REFERENCES blobs ON UPDATE CASCADE,
        PRIMARY KEY (owner, blob)
    );
    CREATE INDEX ON blob_owners (blob);
    -- A key may have any character, which `text` does not allow.
    CREATE TABLE records (
        collection text COLLATE "C",
        key bytea,
        sealed bytea NOT NULL,
        PRIMARY KEY (collection, key)
    );
    CREATE TABLE sessions (id bigint PRIMARY KEY, alive_until timestamptz NOT NULL);
    CREATE TABLE holds (
        name text COLLATE "C" PRIMARY KEY,
        session bigint NOT NULL REFERENCES sessions ON DELETE CASCADE,
        -- That of the statement that took it.
        stamp bigint NOT NULL,
        holder text NOT NULL
    );
    CREATE INDEX ON holds (session);
    CREATE INDEX ON holds (stamp);
"#];

/// The store's key and key check. It writes nothing until its version and the key are accepted.
pub(super) async fn prepare(
    db: &Transaction<'_>,
    home: &Path,
    shown: &str,
) -> Result<(Sealer, Vec<u8>), Fault> {
    let refuse = |why: String| Fault::from(StoreError::Other(format!("{shown} {why}")));
    db.execute("SELECT pg_advisory_xact_lock($1)", &[&SETTING_UP]).await?;
    let tables = "SELECT FROM pg_tables WHERE schemaname = 'mortise' AND tablename = 'store'";
    let key_file = Key::file(home);
    let (version, sealer, key_check) = if db.query_opt(tables, &[]).await?.is_none() {
        let sealer = Sealer::new(&Key::read_or_make(&key_file)?);
        db.batch_execute("CREATE SCHEMA IF NOT EXISTS mortise").await?;
        let key_check = sealer.key_check();
        (0, sealer, key_check)
    } else {
        let row = db.query_one("SELECT version, key_check FROM store", &[]).await?;
        let (version, key_check): (i64, Vec<u8>) = (row.get(0), row.get(1));
        let sealer = Key::read(&key_file)?.map(|key| Sealer::new(&key));
        let Some(sealer) = sealer.filter(|sealer| sealer.fits(&key_check)) else {
            return Err(refuse(format!(
                "is encrypted, and {} is not its key: copy that file from another of its servers{}",
                key_file.display(),
                Key::cut_off_rotation(home)
            )));
        };
        (version as usize, sealer, key_check)
    };
    let known = MIGRATIONS.len();
    if version > known {
        return Err(refuse(crate::too_new(version, known)));
    }
    if version < known {
        for migration in &MIGRATIONS[version..] {
            db.batch_execute(migration).await?;
        }
        db.execute("DELETE FROM store", &[]).await?;
        db.execute("INSERT INTO store VALUES ($1, $2)", &[&(known as i64), &key_check]).await?;
    }
    Ok((sealer, key_check))
}
