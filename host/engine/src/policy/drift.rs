//! What to do about drift.

use mortise_service::{Drift, DriftedResource, Goal, HealOptions, Verdict};

use super::{Case, Deed, Ruling, Streaks, evidence};

/// None while it is too soon to say.
pub fn judge_drift(
    case: &Case,
    repair: bool,
    drift: &Drift,
    streaks: &mut Streaks,
) -> Option<Ruling> {
    if drift.resources.is_empty() {
        streaks.rising = 0;
        return Some(case.all_is_well());
    }
    streaks.rising += 1;
    if streaks.rising < case.policy.threshold {
        return None;
    }
    let each = |it: &DriftedResource| {
        let changes = it
            .properties
            .iter()
            .map(|it| format!("`{}` is {}, not {}", it.property, it.after, it.before));
        let seen =
            if it.gone { "it is gone".to_owned() } else { Vec::from_iter(changes).join("; ") };
        evidence(Some(&it.resource), seen)
    };
    let seen = drift.resources.iter().map(each).collect();
    let names: Vec<_> = drift.resources.iter().map(|it| it.resource.as_str()).collect();
    let names = names.join("`, `");
    // What is on a machine goes with it, and is no second witness.
    let stands_alone =
        |it: &&DriftedResource| case.record.at(&it.resource).is_some_and(|it| it.machine.is_none());
    let gone = drift.resources.iter().filter(|it| it.gone).filter(stands_alone).count();
    let all = case
        .record
        .objects
        .values()
        .filter(|it| it.machine.is_none() && !drift.not_compared.contains(it.address()));
    Some(if !repair {
        case.ruling(Verdict::Report, format!("`{names}` drifted"), seen)
    } else if gone > 1 && gone * 2 > all.count() {
        let why = "most resources seem gone at once, so the target's account or region may be \
                   wrong; if they are gone, run `heal`";
        case.ruling(Verdict::Hold, why, seen)
    } else {
        let goal = Goal::Heal(HealOptions { skip_checks: true, ..HealOptions::default() });
        case.act(
            format!("repair `{names}`"),
            seen,
            Deed { goal, reads: None, tried: Default::default() },
        )
    })
}
