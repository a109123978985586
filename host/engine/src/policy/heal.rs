//! Choosing the least that may bring a resource back: restart, reconfigure, or a new machine.

use std::collections::{BTreeMap, BTreeSet};

use mortise_model::{Address, ObjectId};
use mortise_service::{Goal, HealOptions, HealthState, Remedy, RunStatus, Verdict};

use super::{Case, Deed, Ruling, Streaks, evidence};
use crate::record::{Object, Record};
use crate::watch::{Fate, Finding, Findings};

/// None while it is too soon to say. `suspicion` tells whether so many machines went silent along
/// with one that the fault is more likely the observer's.
pub fn judge_health(
    case: &Case,
    names: &[String],
    findings: &Findings,
    suspicion: &dyn Fn(&Object, &Finding) -> Option<String>,
    streaks: &mut Streaks,
) -> Option<Ruling> {
    let record = case.record;
    let covered = covered(record, names);
    let in_trouble = |id: &ObjectId| findings.get(id).is_some_and(Finding::is_trouble);
    let earlier = std::mem::take(&mut streaks.objects);
    let troubled = covered.iter().filter(|id| in_trouble(id));
    streaks.objects =
        troubled.map(|id| ((*id).clone(), earlier.get(*id).unwrap_or(&0) + 1)).collect();
    let own_failure = (record.last_change())
        .filter(|run| run.status == RunStatus::Failed && run.policy.as_deref() == Some(case.name));
    if streaks.objects.is_empty() && own_failure.is_none() {
        return Some(case.all_is_well());
    }

    let due = streaks.objects.iter().filter(|(_, streak)| **streak >= case.policy.threshold);
    let due: Vec<_> = due.map(|(id, _)| (&record.objects[id], &findings[id])).collect();
    let mut seen: Vec<_> =
        due.iter().map(|(object, it)| evidence(Some(object.address()), it.to_string())).collect();
    if let Some(count) = due.iter().find_map(|(object, finding)| suspicion(object, finding)) {
        // They come back one by one, and the last must not be taken for dead by itself.
        streaks.objects.clear();
        seen.insert(0, evidence(None, count));
        let why = "most machines went silent at once, so the fault may be in this server or its \
                   network; if they are dead, run `heal`";
        return Some(case.ruling(Verdict::Hold, why, seen));
    }

    let mut cure = Cure::default();
    for (object, finding) in due {
        match cause_beneath(record, object, &in_trouble) {
            Some(cause) if covered.contains(&cause.id) => {}
            Some(cause) => {
                let (address, cause) = (object.address(), cause.address());
                let why =
                    format!("`{address}` needs `{cause}`, which is down and not this policy's");
                cure.obstacle = Some((Verdict::Hold, why));
            }
            None => cure.add(case, object, finding, findings),
        }
    }
    match (cure.steps.is_empty(), cure.obstacle.take(), own_failure) {
        (true, Some((verdict, why)), _) => return Some(case.ruling(verdict, why, seen)),
        (true, None, Some(run)) if streaks.objects.is_empty() => {
            seen.extend(run.diagnostics.iter().map(|it| evidence(None, &it.message)));
            cure.steps.insert(format!("finish what run {} began", run.number));
        }
        (true, None, _) => return None,
        (false, ..) => {}
    }
    let Cure { steps, remedies, tried, machines, .. } = cure;
    let attached = |it: &&Object| {
        machines.contains(&it.id)
            || it.machine.is_none()
                && it.placement.depends_on.iter().any(|id| machines.contains(id))
    };
    let reads = Some(record.objects.values().filter(attached).map(|it| it.id.clone()).collect());
    let goal =
        Goal::Heal(HealOptions { remedies: remedies.into_iter().collect(), skip_checks: true });
    Some(case.act(Vec::from_iter(steps).join(", "), seen, Deed { goal, reads, tried }))
}

/// What is named, what is on it, and the machines that those are on.
fn covered<'a>(record: &'a Record, names: &[String]) -> BTreeSet<&'a ObjectId> {
    let is_named = |object: &Object| names.iter().any(|name| object.address().is_within(name));
    let objects = record.objects.values().filter(|it| record.is_current(it));
    let named = objects.filter(|it| is_named(it) || record.machine_of(it).is_some_and(is_named));
    named.flat_map(|object| [Some(&object.id), object.machine.as_ref()]).flatten().collect()
}

/// Something in trouble that the object depends on. Mending that first may mend both.
fn cause_beneath<'a>(
    record: &'a Record,
    object: &Object,
    in_trouble: &dyn Fn(&ObjectId) -> bool,
) -> Option<&'a Object> {
    let mut open: Vec<_> = object.placement.depends_on.iter().collect();
    let mut seen = BTreeSet::from([&object.id]);
    while let Some(id) = open.pop() {
        let Some(used) = record.objects.get(id).filter(|_| seen.insert(id)) else { continue };
        if in_trouble(id) {
            return Some(used);
        }
        open.extend(&used.placement.depends_on);
    }
    None
}

#[derive(Default)]
struct Cure {
    /// In words.
    steps: BTreeSet<String>,
    remedies: BTreeMap<Address, Remedy>,
    tried: BTreeMap<Address, Remedy>,
    machines: BTreeSet<ObjectId>,
    obstacle: Option<(Verdict, String)>,
}

impl Cure {
    fn add(&mut self, case: &Case, object: &Object, finding: &Finding, findings: &Findings) {
        let machine = case.record.machine_of(object).unwrap_or(object);
        let (address, place) = (object.address(), machine.address());
        let fixed = why_it_stays(case.record, machine, findings);
        let remedy = match (&finding.fate, fixed) {
            _ if finding.health.state == HealthState::Failing => {
                Some(next_remedy(case, object, finding, fixed.is_none()))
            }
            (Some(Fate::Changed), _) | (Some(Fate::Gone), None) => None,
            (Some(Fate::Untold(_)), _) => {
                let why =
                    format!("`{place}` does not answer, and its provider cannot be asked why");
                return self.obstacle = Some((Verdict::Hold, why));
            }
            (_, Some(why)) => {
                let why = format!("`{place}` does not answer, and is not replaced since {why}");
                return self.obstacle = Some((Verdict::Stop, why));
            }
            (_, None) => Some(Remedy::Replace),
        };
        self.machines.insert(machine.id.clone());
        self.steps.insert(match remedy {
            None => format!("bring back `{place}`"),
            Some(Remedy::Restart) => format!("restart `{address}`"),
            Some(Remedy::Reconfigure) => format!("reconfigure `{address}`"),
            Some(Remedy::Replace) => format!("replace `{place}`"),
        });
        if let Some(remedy) = remedy {
            let subject = if remedy == Remedy::Replace { place } else { address };
            let strongest = self.remedies.entry(subject.clone()).or_insert(remedy);
            *strongest = remedy.max(*strongest);
            self.tried.insert(address.clone(), remedy);
        }
    }
}

/// The next one up, if the last did not hold for the length of the cool-down.
fn next_remedy(case: &Case, object: &Object, finding: &Finding, may_replace: bool) -> Remedy {
    let relapsed =
        !object.is_settled() || case.cool_at().is_some_and(|at| finding.health.since <= at);
    match case.memory().tried.get(object.address()).filter(|_| relapsed) {
        Some(Remedy::Restart) => Remedy::Reconfigure,
        Some(Remedy::Reconfigure) if may_replace => Remedy::Replace,
        _ => Remedy::Restart,
    }
}

fn why_it_stays(record: &Record, machine: &Object, findings: &Findings) -> Option<&'static str> {
    let mut tenants = record.objects.values().filter(|it| it.machine.as_ref() == Some(&machine.id));
    if machine.placement.protect {
        Some("it is protected")
    } else if tenants.any(|it| it.placement.protect) {
        Some("something on it is protected")
    } else {
        findings
            .get(&machine.id)
            .is_some_and(|it| it.was_there_before)
            .then_some("Mortise did not make it")
    }
}
