//! Stopping a run, whichever process has it.

use mortise_model::locked;
use mortise_model::store::{Lease, Record as Stored};
use mortise_service::{Caller, Error, ErrorKind, Result, Run, RunStatus};

use super::acquire;
use crate::Engine;
use crate::journal::Journal;
use crate::record::Ending;

/// For each deployment, the number of the last run that another process was asked to stop.
pub(super) const CANCELS: &str = "cancels";

/// `run` is the deployment's last.
pub async fn cancel(engine: &Engine, caller: &Caller, run: Run) -> Result<Run> {
    let name = &run.deployment;
    let here = locked(&engine.active).get(name).cloned();
    match (run.status, here) {
        (RunStatus::Running, Some(cancel)) => cancel.cancel(),
        (RunStatus::Running, None) => {
            let asked =
                Stored { key: name.to_string(), value: run.number.to_string().into_bytes() };
            engine.store.put(CANCELS, asked).await?;
        }
        (RunStatus::Interrupted, _) => {
            let lease = acquire(engine.clone(), caller.name.clone(), name.clone()).await?;
            let ended = abandon(engine, &lease, run.number).await;
            engine.store.release(&lease).await;
            return ended.map(|ended| ended.unwrap_or(run));
        }
        _ => {
            let message = format!("`{name}` has no run under way");
            return Err(Error::new(ErrorKind::Conflict, message)
                .help("`mortise status` shows how the last one ended"));
        }
    }
    Ok(run)
}

/// Ends an interrupted run for good, so that no server resumes it.
async fn abandon(engine: &Engine, lease: &Lease, number: u32) -> Result<Option<Run>> {
    let journal = Journal::new(engine, lease.clone(), engine.record(&lease.deployment).await?);
    let last =
        || journal.read(|record| record.runs.last().filter(|run| run.number == number).cloned());
    if last().is_some() {
        journal.write_all(|pending| pending.end_run(Ending::new(RunStatus::Cancelled)));
    }
    journal.commit_now().await?;
    Ok(last())
}
