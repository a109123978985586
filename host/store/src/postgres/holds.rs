//! Taking names, and claiming work. A lease is the hold `run/NAME`, and then a new epoch.

use std::sync::Arc;

use mortise_model::peers::{Hold, Standing};
use mortise_model::store::{Lease, StoreError, StoreResult};
use mortise_model::{DeploymentName, locked};

use super::Open;
use super::presence::{Presence, Session};
use crate::integer;

pub(super) const RUN: &str = "run/";
pub(super) const WATCH: &str = "watch/";

/// Frees what one statement took, whether or not its answer came.
pub(super) struct Taken {
    presence: Arc<Presence>,
    session: Arc<Session>,
    pub stamp: i64,
    name: Option<String>,
    /// There is nothing left for it to free.
    settled: bool,
}

impl Hold for Taken {
    fn standing(&self) -> Standing {
        self.session.standing()
    }
}

impl Drop for Taken {
    fn drop(&mut self) {
        if !self.settled {
            self.presence.release(self.stamp, self.name.take());
        }
    }
}

/// A lease of this process.
pub(super) struct Held {
    pub epoch: u64,
    pub taken: Taken,
    /// Only the holder writes the journal, so it knows where that ends.
    pub journal_end: tokio::sync::Mutex<i64>,
}

impl Open {
    async fn attempt(&self, name: Option<String>) -> StoreResult<Taken> {
        let (presence, session) = (self.presence.clone(), self.presence.session(&self.db).await?);
        Ok(Taken { presence, session, stamp: rand::random(), name, settled: false })
    }

    /// Otherwise gives what its holder said of itself.
    pub async fn take(&self, name: &str, holder: &str) -> StoreResult<Result<Taken, String>> {
        let insert = "INSERT INTO holds SELECT $1, id, $3, $4 FROM sessions WHERE id = $2
            ON CONFLICT (name) DO UPDATE SET stamp = holds.stamp RETURNING stamp, holder";
        loop {
            let mut taken = self.attempt(Some(name.to_owned())).await?;
            let rows =
                self.db.query(insert, &[&name, &taken.session.id, &taken.stamp, &holder]).await?;
            taken.settled = rows.first().is_none_or(|row| row.get::<_, i64>(0) != taken.stamp);
            match rows.first() {
                Some(row) if taken.settled => return Ok(Err(row.get(1))),
                Some(_) => return Ok(Ok(taken)),
                None => taken.session.lose(),
            }
        }
    }

    /// Takes `PREFIX NAME` for deployments that have the flag. Servers that ask at once pass over
    /// each other's rows, and so share them.
    pub async fn claim(
        &self,
        (flag, prefix): (&str, &str),
        holder: &str,
        except: &[&str],
        limit: usize,
    ) -> StoreResult<Vec<(DeploymentName, Taken)>> {
        let claim = format!(
            "INSERT INTO holds SELECT $1 || name, id, $3, $4 FROM sessions, (
                SELECT name FROM deployments WHERE {flag} AND name <> ALL($5)
                AND NOT EXISTS (SELECT FROM holds WHERE holds.name = $1 || deployments.name)
                LIMIT $6 FOR NO KEY UPDATE SKIP LOCKED
            ) free WHERE id = $2 ON CONFLICT DO NOTHING"
        );
        let mut all = self.attempt(None).await?;
        let (session, stamp, limit) = (all.session.clone(), all.stamp, integer(limit));
        self.db.query(&claim, &[&prefix, &session.id, &stamp, &holder, &except, &limit]).await?;
        let rows = self.db.query("SELECT name FROM holds WHERE stamp = $1", &[&stamp]).await?;
        all.settled = true;
        let one = |name: String| {
            let deployment = name.strip_prefix(prefix)?.parse().ok()?;
            let (presence, session) = (self.presence.clone(), session.clone());
            Some((deployment, Taken { presence, session, stamp, name: Some(name), settled: false }))
        };
        Ok(rows.iter().filter_map(|row| one(row.get(0))).collect())
    }

    /// A process that froze after taking the hold, and lost it, must not fence the one that has it.
    pub async fn lease(&self, deployment: DeploymentName, taken: Taken) -> StoreResult<Lease> {
        let raise = "INSERT INTO deployments (name, epoch)
            SELECT $1, 1 FROM holds WHERE name = $2 AND stamp = $3
            ON CONFLICT (name) DO UPDATE SET epoch = deployments.epoch + 1
            RETURNING epoch, journal_end";
        let rows = self.db.query(raise, &[&deployment.as_str(), &taken.name, &taken.stamp]).await?;
        let row = rows.first().ok_or(StoreError::Fenced)?;
        let epoch = row.get::<_, i64>(0).cast_unsigned();
        let held = Held { epoch, taken, journal_end: row.get::<_, i64>(1).into() };
        locked(&self.leases).insert(deployment.clone(), Arc::new(held));
        Ok(Lease { deployment, epoch })
    }

    pub fn held(&self, lease: &Lease) -> Option<Arc<Held>> {
        locked(&self.leases)
            .get(&lease.deployment)
            .filter(|held| held.epoch == lease.epoch)
            .cloned()
    }
}
