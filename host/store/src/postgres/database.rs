//! An open database with its key.
//!
//! Every write is one statement, so a server that freezes holds no lock. And every statement can
//! be repeated, so one whose answer was lost in a restart is simply sent again.

use std::path::Path;
use std::time::Duration;

use deadpool_postgres::{Manager, Pool, Runtime};
use mortise_model::store::{StoreError, StoreResult};
use tokio::time::{Instant, sleep};
use tokio_postgres::Row;
use tokio_postgres::types::ToSql;

use super::address::Address;
use super::fault::Fault;
use super::schema;
use crate::seal::{Place, Sealer};

const CONNECTIONS: usize = 16;
/// How long a restart or a failover may take before callers hear of it.
const PATIENCE: Duration = Duration::from_secs(30);
const FOR_A_CONNECTION: Duration = Duration::from_secs(10);

pub(super) type Values<'a> = &'a [&'a (dyn ToSql + Sync)];

pub(super) struct Database {
    pub sealer: Sealer,
    /// As it was when the store was opened. Another means that the key has been changed.
    pub key_check: Vec<u8>,
    pool: Pool,
    shown: String,
}

impl Database {
    /// It tries once, so that a wrong address is reported at once.
    pub async fn open(address: &Address, home: &Path) -> StoreResult<Self> {
        let (pool, shown) = (pool(address)?, address.shown.clone());
        let prepare = async {
            let mut client = pool.get().await?;
            let transaction = client.transaction().await?;
            let prepared = schema::prepare(&transaction, home, &shown).await?;
            transaction.commit().await?;
            Ok(prepared)
        };
        let (sealer, key_check) = prepare.await.map_err(|fault: Fault| fault.explain(&shown))?;
        Ok(Self { sealer, key_check, pool, shown })
    }

    pub async fn query(&self, sql: &str, values: Values<'_>) -> StoreResult<Vec<Row>> {
        let (deadline, mut pause) = (Instant::now() + PATIENCE, Duration::from_millis(5));
        loop {
            let once = async {
                let client = self.pool.get().await?;
                Ok::<_, Fault>(client.query(&client.prepare_cached(sql).await?, values).await?)
            };
            match once.await {
                Err(fault) if fault.may_pass() && Instant::now() < deadline => {
                    tracing::debug!(?fault, "trying a statement again");
                    // After a failover, every connection leads to what is now a replica.
                    self.pool.retain(|_, _| pause < Duration::from_millis(100));
                    sleep(pause.mul_f64(rand::random_range(0.5..1.0))).await;
                    pause = (pause * 2).min(Duration::from_millis(500));
                }
                answer => return answer.map_err(|fault| fault.explain(&self.shown)),
            }
        }
    }

    pub fn open_value(&self, place: Place, sealed: &[u8]) -> StoreResult<Vec<u8>> {
        self.sealer.open(place, sealed).ok_or_else(|| self.damaged(place))
    }

    pub fn damaged(&self, place: Place) -> StoreError {
        Fault::Damaged(place.describe()).explain(&self.shown)
    }
}

pub(super) fn pool(address: &Address) -> StoreResult<Pool> {
    Pool::builder(Manager::new(address.config.clone(), address.tls.clone()))
        .max_size(CONNECTIONS)
        .runtime(Runtime::Tokio1)
        .wait_timeout(Some(FOR_A_CONNECTION))
        .create_timeout(Some(FOR_A_CONNECTION))
        .build()
        .map_err(|error| StoreError::Other(error.to_string()))
}
