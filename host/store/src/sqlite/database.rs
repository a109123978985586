//! An open database with its key.

use std::fs::File;
use std::io::ErrorKind;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::sync::Arc;

use mortise_model::store::{StoreError, StoreResult};
use rusqlite::Connection;

use super::fault::Fault;
use super::locks::{Gate, Lock};
use super::readers::Readers;
use super::schema;
use super::tables::Tables;
use super::writer::Writer;
use crate::disk::cannot;
use crate::key::Key;
use crate::seal::Sealer;

pub(super) const DATABASE: &str = "store.db";

/// Fields close in this order, so the store is marked as open until its last connection has gone.
pub(super) struct Database {
    sealer: Arc<Sealer>,
    readers: Arc<Readers>,
    writer: Writer,
    _open: Lock,
}

impl Database {
    pub fn open(home: &Path) -> StoreResult<Self> {
        // Of two processes that find a new home, one sets it up and the other waits here.
        let gate = Gate::enter(home)?;
        let path = home.join(DATABASE);
        // SQLite gives its log the mode of this file.
        match File::options().write(true).create_new(true).mode(0o600).open(&path) {
            Err(error) if error.kind() != ErrorKind::AlreadyExists => {
                return Err(cannot("create", &path)(error));
            }
            created => drop(created),
        }
        let (db, sealer) = prepare(&path, home).map_err(|fault| fault.explain(&path))?;
        Ok(Self {
            sealer: Arc::new(sealer),
            readers: Readers::new(path.clone()),
            writer: Writer::start(db, path)?,
            _open: gate.mark_open()?,
        })
    }

    pub async fn read<T: Send + 'static>(
        &self,
        query: impl FnOnce(Tables) -> Result<T, Fault> + Send + 'static,
    ) -> StoreResult<T> {
        let sealer = Arc::clone(&self.sealer);
        self.readers.read(move |db| query(Tables { db, sealer: &sealer })).await
    }

    pub async fn write<T: Send + 'static>(
        &self,
        change: impl Fn(Tables) -> Result<T, Fault> + Send + 'static,
    ) -> StoreResult<T> {
        let sealer = Arc::clone(&self.sealer);
        self.writer.write(move |db| change(Tables { db, sealer: &sealer })).await
    }
}

/// Writes nothing to a store until its version and its key have been accepted.
fn prepare(path: &Path, home: &Path) -> Result<(Connection, Sealer), Fault> {
    let key_path = &Key::file(home);
    let mut db = schema::connect(path)?;
    let version = schema::version(&db, path)?;
    let refuse = |why: &str| {
        Fault::from(StoreError::Other(format!(
            "{} is encrypted, and {} {why}: put back the key that the store was made with{}",
            path.display(),
            key_path.display(),
            Key::cut_off_rotation(home)
        )))
    };
    let key = match version {
        0 => Key::read_or_make(key_path)?,
        _ => Key::read(key_path)?.ok_or_else(|| refuse("is missing"))?,
    };
    let sealer = Sealer::new(&key);
    if version > 0 && !sealer.fits(&schema::key_check(&db)?) {
        return Err(refuse("is not its key"));
    }
    db.pragma_update(None, "journal_mode", "WAL")?;
    schema::migrate(&mut db, schema::MIGRATIONS, version, &sealer)?;
    Ok((db, sealer))
}
