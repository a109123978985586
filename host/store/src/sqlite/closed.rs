//! A store that no process has open, for work on the whole of it.

use std::path::{Path, PathBuf};

use mortise_model::store::{StoreError, StoreResult};
use rusqlite::{Connection, Row, params};

use super::database::DATABASE;
use super::fault::Fault;
use super::locks::Gate;
use super::schema;
use crate::rotation::Rotation;
use crate::seal::Place;

/// Nobody can open the store while this lasts.
pub(crate) struct Closed {
    pub db: Connection,
    path: PathBuf,
    _gate: Gate,
}

impl Closed {
    pub fn open(home: &Path) -> StoreResult<Self> {
        let path = home.join(DATABASE);
        if !path.exists() {
            let home = home.display();
            let why = format!("there is no store in {home}: set MORTISE_HOME to its folder");
            return Err(StoreError::Other(why));
        }
        let gate = Gate::enter(home)?;
        gate.require_closed(&path)?;
        let open = || {
            let db = schema::connect(&path)?;
            schema::version(&db, &path).map(|_| db)
        };
        let db = open().map_err(|fault| fault.explain(&path))?;
        Ok(Self { db, path, _gate: gate })
    }

    pub fn explain(&self, error: rusqlite::Error) -> StoreError {
        Fault::from(error).explain(&self.path)
    }

    pub fn rotate(&self, rotation: &Rotation) -> StoreResult<()> {
        self.reseal(rotation).map_err(|fault| fault.explain(&self.path))
    }

    fn reseal(&self, rotation: &Rotation) -> Result<(), Fault> {
        if !rotation.is_due(&schema::key_check(&self.db)?)? {
            return Ok(());
        }
        let db = self.db.unchecked_transaction()?;
        self.each_row("journal", "deployment, position", |id, row, sealed| {
            let place =
                Place::Journal { deployment: &row.get::<_, String>(1)?, position: row.get(2)? };
            let sealed = rotation.value(place, sealed)?;
            Ok(db.execute("UPDATE journal SET sealed = ? WHERE rowid = ?", params![sealed, id])?)
        })?;
        self.each_row("records", "collection, key", |id, row, sealed| {
            let (collection, key): (String, String) = (row.get(1)?, row.get(2)?);
            let sealed =
                rotation.value(Place::Record { collection: &collection, key: &key }, sealed)?;
            Ok(db.execute("UPDATE records SET sealed = ? WHERE rowid = ?", params![sealed, id])?)
        })?;
        self.each_row("blobs", "name", |id, row, sealed| {
            let old: Vec<u8> = row.get(1)?;
            let (name, sealed) = rotation.blob(&old, sealed)?;
            db.execute("UPDATE blob_owners SET blob = ? WHERE blob = ?", params![name, old])?;
            let update = "UPDATE blobs SET name = ?, sealed = ? WHERE rowid = ?";
            Ok(db.execute(update, params![name, sealed, id])?)
        })?;
        db.execute("UPDATE key_check SET sealed = ?", [rotation.new.key_check()])?;
        db.commit()?;
        // Pages that are free would still hold what the old key opens.
        Ok(self.db.execute_batch("VACUUM")?)
    }

    fn each_row(
        &self,
        table: &str,
        columns: &str,
        change: impl Fn(i64, &Row, &[u8]) -> Result<usize, Fault>,
    ) -> Result<(), Fault> {
        let mut ids = self.db.prepare(&format!("SELECT rowid FROM {table}"))?;
        let ids: Vec<i64> = ids.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?;
        let select = format!("SELECT sealed, {columns} FROM {table} WHERE rowid = ?");
        let mut select = self.db.prepare(&select)?;
        for id in ids {
            if let Some(row) = select.query([id])?.next()? {
                change(id, row, &row.get::<_, Vec<u8>>(0)?)?;
            }
        }
        Ok(())
    }
}
