//! Work on the whole store, in one transaction, while no server uses it.

use std::path::PathBuf;

use mortise_model::store::{StoreError, StoreResult};
use tokio_postgres::{Row, Transaction};

use super::fault::Fault;
use super::{PostgresStore, database};
use crate::rotation::Rotation;
use crate::seal::Place;

impl PostgresStore {
    /// Encrypts everything under a new key. Gives the file that now holds the old one.
    pub async fn rotate_key(&self) -> StoreResult<PathBuf> {
        let rotation = Rotation::begin(&self.home)?;
        self.transaction(async |db| reseal(db, &rotation).await).await?;
        rotation.finish()
    }

    /// The key has been found to fit when `work` begins.
    pub(crate) async fn alone<T>(
        &self,
        work: impl AsyncFnOnce(&Transaction<'_>) -> Result<T, Fault>,
    ) -> StoreResult<T> {
        self.open().await?;
        self.transaction(work).await
    }

    async fn transaction<T>(
        &self,
        work: impl AsyncFnOnce(&Transaction<'_>) -> Result<T, Fault>,
    ) -> StoreResult<T> {
        let pool = database::pool(&self.address)?;
        let all = async {
            let mut client = pool.get().await?;
            let db = client.transaction().await?;
            db.batch_execute("LOCK store, sessions, deployments, journal, blobs, records").await?;
            let alive = "SELECT FROM sessions WHERE alive_until > now() LIMIT 1";
            if db.query_opt(alive, &[]).await?.is_some() {
                let why = format!("{} is in use: stop its servers first", self.address.shown);
                return Err(StoreError::Other(why).into());
            }
            db.batch_execute("DELETE FROM sessions").await?;
            let outcome = work(&db).await?;
            db.commit().await?;
            Ok(outcome)
        };
        all.await.map_err(|fault: Fault| fault.explain(&self.address.shown))
    }
}

async fn reseal(db: &Transaction<'_>, rotation: &Rotation) -> Result<(), Fault> {
    if !rotation.is_due(db.query_one("SELECT key_check FROM store", &[]).await?.get(0))? {
        return Ok(());
    }
    each_row(db, "journal", async |row| {
        let (deployment, position): (&str, i64) = (row.get("deployment"), row.get("position"));
        let sealed = rotation.value(Place::Journal { deployment, position }, row.get("sealed"))?;
        let update = "UPDATE journal SET sealed = $1 WHERE deployment = $2 AND position = $3";
        Ok(db.execute(update, &[&sealed, &deployment, &position]).await?)
    })
    .await?;
    each_row(db, "records", async |row| {
        let (collection, key): (&str, &[u8]) = (row.get("collection"), row.get("key"));
        let place = Place::Record { collection, key: &String::from_utf8_lossy(key) };
        let sealed = rotation.value(place, row.get("sealed"))?;
        let update = "UPDATE records SET sealed = $1 WHERE collection = $2 AND key = $3";
        Ok(db.execute(update, &[&sealed, &collection, &key]).await?)
    })
    .await?;
    each_row(db, "blobs", async |row| {
        let old: &[u8] = row.get("name");
        let (name, sealed) = rotation.blob(old, row.get("sealed"))?;
        let update = "UPDATE blobs SET name = $1, sealed = $2 WHERE name = $3";
        Ok(db.execute(update, &[&&name[..], &sealed, &old]).await?)
    })
    .await?;
    db.execute("UPDATE store SET key_check = $1", &[&rotation.new.key_check()]).await?;
    Ok(())
}

/// A portal sees the table as it was, so a row that has been changed does not come round again.
async fn each_row(
    db: &Transaction<'_>,
    table: &str,
    change: impl AsyncFn(&Row) -> Result<u64, Fault>,
) -> Result<(), Fault> {
    let rows = db.bind(&format!("SELECT * FROM {table}"), &[]).await?;
    loop {
        let page = db.query_portal(&rows, 32).await?;
        if page.is_empty() {
            return Ok(());
        }
        futures::future::try_join_all(page.iter().map(|row| change(row))).await?;
    }
}
