//! What a lease was taken for, and the run that comes of it.

use mortise_service::{
    Caller, Decision, Error, ErrorKind, EventKind, Goal, Order, Result, Time, Work,
};

use super::agent;
use crate::journal::{Journal, Pending};
use crate::plan::Mandate;
use crate::policy::Ruling;
use crate::record::{Entry, Record};

pub enum Charge {
    Order(Caller, Order),
    Resume,
    /// With the number of the last event when it was made.
    Ruling(u64, Box<Ruling>),
}

/// What a run is to be.
pub struct Commission {
    pub mandate: Mandate,
    pub order: Order,
    pub ruling: Option<Ruling>,
}

/// None if there is no run to start. A ruling without one has then been written.
pub fn commission(
    charge: Charge,
    record: &Record,
    journal: &Journal,
) -> Result<Option<Commission>> {
    // What nobody is asking for now is done within the limits of whoever asked last.
    let caller = |name| Caller { name, targets: record.progress.targets.clone() };
    let order = |goal, rollback| Order { work: Work::Goal { goal, approved: None }, rollback };
    Ok(match charge {
        Charge::Order(caller, order) => {
            Some(Commission { mandate: Mandate::of(caller), order, ruling: None })
        }
        Charge::Resume => {
            record.runs.last().filter(|run| run.status.is_unfinished()).map(|run| Commission {
                mandate: Mandate {
                    policy: run.policy.clone(),
                    ..Mandate::of(caller(run.who.clone()))
                },
                order: order(Goal::Resume { mended: None }, record.progress.rollback),
                ruling: None,
            })
        }
        Charge::Ruling(basis, _) if basis != record.last_event => {
            return Err(
                Error::new(ErrorKind::Busy, "the deployment has just changed").help("try again")
            );
        }
        Charge::Ruling(_, ruling) => {
            let Some(deed) = &ruling.deed else {
                journal.write_all(|pending| decide(pending, &ruling));
                return Ok(None);
            };
            let policy = &ruling.decision.policy;
            Some(Commission {
                mandate: Mandate {
                    caller: caller(agent(policy)),
                    policy: Some(policy.clone()),
                    reads: deed.reads.clone(),
                },
                // A heal has nothing better to go back to.
                order: order(deed.goal.clone(), matches!(deed.goal, Goal::Scale(_))),
                ruling: Some(*ruling),
            })
        }
    })
}

/// It writes nothing if the policy has said the same already.
pub fn decide(pending: &mut Pending, ruling: &Ruling) {
    let (record, name) = (pending.record(), &ruling.decision.policy);
    let memory = record.memories.get(name).cloned().unwrap_or_default();
    if let Some(memory) =
        record.policies.get(name).and_then(|it| memory.after(ruling, it, Time::now()))
    {
        let Decision { verdict, reason, .. } = &ruling.decision;
        let deployment = record.runs.last().map(|run| run.deployment.as_str());
        tracing::info!(deployment, policy = name, ?verdict, reason, "decided");
        pending.entry(Entry::Decided(name.clone(), memory));
        pending.event(EventKind::PolicyDecided(ruling.decision.clone()));
    }
}
