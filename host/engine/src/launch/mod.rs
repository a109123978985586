//! Taking a deployment's lease, for a person's order, a policy's ruling or a run that was left.

mod cancel;
mod charge;
mod tenure;

use std::time::Duration;

use mortise_model::DeploymentName;
use mortise_model::store::{Holder, Lease, StoreError};
use mortise_service::{
    Caller, DeploymentStatus, Error, ErrorKind, Order, Result, Started, Summary, Time,
};
use tokio::sync::oneshot;
use tokio::time::{Instant, sleep};

pub use self::cancel::cancel;
use self::charge::Charge;
use self::tenure::Tenure;
use crate::policy::Ruling;
use crate::record::Record;
use crate::{Engine, saved};

/// How long a lease may outlast its run's last event, or come before its first.
const HANDOVER: Duration = Duration::from_millis(300);

pub async fn start(
    engine: &Engine,
    caller: &Caller,
    name: &DeploymentName,
    order: Order,
) -> Result<Started> {
    let lease = acquire(engine.clone(), caller.name.clone(), name.clone());
    hold(engine, lease, Charge::Order(caller.clone(), order)).await?.ok_or_else(stopping)
}

/// It begins at once, awaited or not. None if the run has ended since it was claimed.
pub fn resume(
    engine: &Engine,
    lease: Lease,
) -> impl Future<Output = Result<Option<Started>>> + use<> {
    hold(engine, async { Ok(lease) }, Charge::Resume)
}

/// Records the ruling, with its run if it has one. It is refused as stale if anything has been
/// written since `basis`.
pub async fn enact(
    engine: &Engine,
    name: &DeploymentName,
    basis: &Record,
    ruling: Ruling,
) -> Result<Option<Started>> {
    let lease = acquire(engine.clone(), agent(&ruling.decision.policy), name.clone());
    hold(engine, lease, Charge::Ruling(basis.last_event, Box::new(ruling))).await
}

/// Who a policy's runs are by.
fn agent(policy: &str) -> String {
    format!("policy {policy}")
}

fn stopping() -> Error {
    Error::new(ErrorKind::Unavailable, "Mortise is shutting down").help("try again shortly")
}

/// A task of its own holds the lease, so a caller who goes away cannot leave it held.
fn hold<L>(
    engine: &Engine,
    lease: L,
    charge: Charge,
) -> impl Future<Output = Result<Option<Started>>> + use<L>
where
    L: Future<Output = Result<Lease>> + Send + 'static,
{
    let ((reply, answer), owner) = (oneshot::channel(), engine.clone());
    engine.tasks.spawn(async move {
        match lease.await {
            Ok(lease) => Tenure::new(owner, lease).serve(charge, reply).await,
            Err(error) => drop(reply.send(Err(error))),
        }
    });
    async { answer.await.unwrap_or_else(|_| Err(stopping())) }
}

pub fn holder(who: &str) -> Holder {
    let (host, since) = (crate::host_name(), Time::now().to_string());
    Holder { who: who.to_owned(), host, process: std::process::id(), since }
}

async fn acquire(engine: Engine, who: String, name: DeploymentName) -> Result<Lease> {
    if engine.draining.is_cancelled() {
        return Err(stopping());
    }
    let (holder, deadline) = (holder(&who), Instant::now() + HANDOVER);
    loop {
        let held = match engine.store.acquire(&name, holder.clone()).await {
            Err(held @ StoreError::Held(_)) => held,
            answer => return Ok(answer?),
        };
        let summary =
            engine.store.summary(&name).await?.map(saved::decode::<Summary>).transpose()?;
        if summary.is_some_and(|it| it.status == DeploymentStatus::Running)
            || Instant::now() >= deadline
        {
            return Err(held.into());
        }
        sleep(Duration::from_millis(5)).await;
    }
}
