//! What a deployment has been told to do by itself, and what holds it back.
//!
//! A policy is read from the blueprint once, and kept in the record with its memory. The decisions
//! of `heal` and `scale` are pure functions of the record and of what was seen.

mod drift;
mod heal;
mod read;
mod scale;

use std::collections::BTreeMap;
use std::time::Duration;

use indexmap::IndexMap;
use mortise_model::{Address, ObjectId, duration};
use mortise_service::{
    Decision, Error, Evidence, Goal, PolicyKind, PolicyStatus, Remedy, Run, RunStatus, Time,
    Verdict,
};
use serde::{Deserialize, Serialize};

pub use self::drift::judge_drift;
pub use self::heal::judge_health;
pub use self::read::{check_subjects, read};
pub use self::scale::{Gauge, Scaling, judge_load, judge_webhook, resize};
use crate::record::Record;

pub type Policies = IndexMap<String, Policy>;

#[derive(Clone, Serialize, Deserialize)]
pub struct Policy {
    pub duty: Duty,
    pub every: Duration,
    pub threshold: u32,
    pub cooldown: Duration,
    pub budget: u32,
    pub per: Duration,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Duty {
    Heal(Vec<String>),
    Scale(Scaling),
    Drift { repair: bool },
}

/// What a policy has done since a person last started a run.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Memory {
    /// When it started the runs that may still count against its budget.
    pub acted: Vec<Time>,
    /// What its last run tried for each resource that was failing.
    pub tried: BTreeMap<Address, Remedy>,
    /// Its last verdict and reason, while it has something that it is not acting on.
    pub standing: Option<(Verdict, String)>,
}

/// How many looks in a row have agreed. They are not stored, so a new watcher counts afresh.
#[derive(Default)]
pub struct Streaks {
    objects: BTreeMap<ObjectId, u32>,
    rising: u32,
    falling: u32,
    blind: u32,
}

/// What a policy has come to.
pub struct Ruling {
    pub decision: Decision,
    /// With `Verdict::Act`.
    pub deed: Option<Deed>,
}

pub struct Deed {
    pub goal: Goal,
    /// The only objects whose drift the run looks for, and so repairs. None for all.
    pub reads: Option<Vec<ObjectId>>,
    pub tried: BTreeMap<Address, Remedy>,
}

/// One policy of one deployment, at one moment.
pub struct Case<'a> {
    pub name: &'a str,
    pub policy: &'a Policy,
    pub record: &'a Record,
    pub now: Time,
}

fn evidence(resource: Option<&Address>, seen: impl Into<String>) -> Evidence {
    Evidence { resource: resource.cloned(), seen: seen.into() }
}

/// Why a plan or a read was refused.
pub fn causes(error: &Error) -> Vec<Evidence> {
    let errors = error.diagnostics.iter().filter(|it| it.is_error()).map(|it| &it.message);
    let all = errors.chain(error.diagnostics.is_empty().then_some(&error.message));
    all.map(|message| evidence(None, message)).collect()
}

impl Policy {
    pub fn scaling(&self) -> Option<&Scaling> {
        if let Duty::Scale(scaling) = &self.duty { Some(scaling) } else { None }
    }
}

impl Memory {
    pub fn spent(&self, policy: &Policy, now: Time) -> u32 {
        self.acted.iter().filter(|at| at.0 + policy.per > now.0).count() as u32
    }

    /// None if the ruling is no news.
    pub fn after(&self, ruling: &Ruling, policy: &Policy, now: Time) -> Option<Self> {
        let Decision { verdict, reason, .. } = &ruling.decision;
        let mut next = self.clone();
        next.standing = match verdict {
            Verdict::Act | Verdict::Clear => None,
            _ => Some((*verdict, reason.clone())),
        };
        let Some(deed) = &ruling.deed else {
            return (next.standing != self.standing).then_some(next);
        };
        next.acted.retain(|at| at.0 + policy.per > now.0);
        next.acted.push(now);
        next.tried.clone_from(&deed.tried);
        Some(next)
    }
}

impl Case<'_> {
    pub fn memory(&self) -> Memory {
        self.record.memories.get(self.name).cloned().unwrap_or_default()
    }

    fn last_own_run(&self) -> Option<&Run> {
        self.record.runs.iter().rfind(|run| run.policy.as_deref() == Some(self.name))
    }

    fn cool_at(&self) -> Option<Time> {
        self.last_own_run()?.ended.map(|ended| Time(ended.0 + self.policy.cooldown))
    }

    pub fn ruling(
        &self,
        verdict: Verdict,
        reason: impl Into<String>,
        evidence: Vec<Evidence>,
    ) -> Ruling {
        let (policy, reason) = (self.name.to_owned(), reason.into());
        Ruling { decision: Decision { policy, verdict, reason, evidence }, deed: None }
    }

    fn all_is_well(&self) -> Ruling {
        self.ruling(Verdict::Clear, "there is nothing left to act on", Vec::new())
    }

    /// The deed, unless something holds the policy back.
    fn act(&self, reason: String, evidence: Vec<Evidence>, deed: Deed) -> Ruling {
        match self.restraint() {
            Some((verdict, why)) => self.ruling(verdict, why, evidence),
            None => Ruling { deed: Some(deed), ..self.ruling(Verdict::Act, reason, evidence) },
        }
    }

    fn restraint(&self) -> Option<(Verdict, String)> {
        let (Policy { budget, per, duty, .. }, memory) = (self.policy, self.memory());
        let last = self.record.last_change()?;
        if last.status == RunStatus::Cancelled
            || last.status != RunStatus::Succeeded && last.policy.is_none()
        {
            let why = format!(
                "run {} did not succeed, and is left to whoever started or cancelled it",
                last.number
            );
            return Some((Verdict::Stop, why));
        }
        if let Some(stop @ (Verdict::Stop, _)) =
            memory.standing.clone().filter(|_| memory.acted.len() >= *budget as usize)
        {
            return Some(stop);
        }
        if memory.spent(self.policy, self.now) >= *budget {
            let why = format!("its budget of {budget} in {} is used up", duration::spell(*per));
            return Some(match duty {
                // Otherwise a service that can never start would cost new machines for ever.
                Duty::Heal(_) => {
                    (Verdict::Stop, format!("{why}; mend the cause, and run `up` or `heal`"))
                }
                _ => (Verdict::Hold, why),
            });
        }
        let cool_at = self.cool_at().filter(|at| *at > self.now)?;
        Some((Verdict::Hold, format!("it is cooling down until {cool_at}")))
    }

    pub fn status(&self) -> PolicyStatus {
        let (kind, about, size) = match &self.policy.duty {
            Duty::Heal(names) => (PolicyKind::Heal, format!("keeps up {}", names.join(", ")), None),
            Duty::Scale(scaling) => (PolicyKind::Scale, scaling.to_string(), Some(scaling.size)),
            Duty::Drift { repair } => {
                let verb = if *repair { "repairs" } else { "reports" };
                (
                    PolicyKind::Drift,
                    format!("{verb} drift every {}", duration::spell(self.policy.every)),
                    None,
                )
            }
        };
        let memory = self.memory();
        let spent = memory.spent(self.policy, self.now);
        let ((verdict, reason), name) = (memory.standing.unzip(), self.name.to_owned());
        PolicyStatus { name, kind, about, size, budget: self.policy.budget, spent, verdict, reason }
    }
}
