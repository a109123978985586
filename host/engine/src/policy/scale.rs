//! Setting an input that says how many of something there are. All that is computed from it
//! follows, so one policy scales a machine, what is on it, and the list that a balancer is given.

use std::cmp::Ordering;
use std::fmt;

use mortise_model::diagnostic::nearest;
use mortise_service::{Error, ErrorKind, Evidence, Goal, Resize, Result, Verdict};
use serde::{Deserialize, Serialize};

use super::{Case, Deed, Duty, Policies, Ruling, Streaks, evidence};
use crate::record::Object;
use crate::watch::Findings;

#[derive(Clone, Serialize, Deserialize)]
pub struct Scaling {
    pub input: String,
    pub min: u32,
    pub max: u32,
    pub step: u32,
    pub gauge: Option<Gauge>,
    /// The secret that its callers sign with.
    pub webhook: Option<String>,
    /// The input as it was given. While that stays the same, so does `size`.
    pub written: u32,
    pub size: u32,
    /// The size after the last run that succeeded.
    pub reached: u32,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Gauge {
    pub metric: String,
    pub of: String,
    pub above: Option<f64>,
    pub below: Option<f64>,
}

impl fmt::Display for Scaling {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "keeps {} from {} to {}, now {}", self.input, self.min, self.max, self.size)?;
        self.gauge.iter().try_for_each(|it| write!(f, ", by {} of {}", it.metric, it.of))
    }
}

impl Scaling {
    /// A step stops at a bound, and a size that is named must be within them.
    fn wanted(&self, resize: &Resize) -> Result<u32> {
        let Self { input, min, max, .. } = self;
        match (resize.to, resize.by) {
            (Some(to), None) if (*min..=*max).contains(&to) => Ok(to),
            (Some(to), None) => {
                let message = format!("`{input}` must be from {min} to {max}, and cannot be {to}");
                Err(Error::new(ErrorKind::Invalid, message)
                    .help("change the policy's `min` or `max`"))
            }
            (None, Some(by)) => Ok(self.size.saturating_add_signed(by).clamp(*min, *max)),
            _ => Err(Error::new(ErrorKind::Invalid, "give one of `to` and `by`")),
        }
    }
}

/// Gives the policy that `resize` means its new size.
pub fn resize(policies: &mut Policies, resize: &Resize) -> Result<()> {
    let mut all: Vec<_> = (policies.iter_mut())
        .filter_map(|(name, policy)| match &mut policy.duty {
            Duty::Scale(scaling) => Some((name.as_str(), scaling)),
            _ => None,
        })
        .collect();
    let names: Vec<_> = all.iter().map(|(name, _)| *name).collect();
    let choose = format!("name one of `{}`", names.join("`, `"));
    all.retain(|(name, _)| resize.policy.as_deref().is_none_or(|it| it == *name));
    let (message, help) = match (&mut all[..], &resize.policy) {
        ([(_, scaling)], _) => return scaling.wanted(resize).map(|size| scaling.size = size),
        _ if names.is_empty() => (
            "the deployment has no `scale` policy".to_owned(),
            "add one under `policies`, or change the input with `up`".to_owned(),
        ),
        (_, None) => ("the deployment has several `scale` policies".to_owned(), choose),
        (_, Some(name)) => (
            format!("the deployment has no `scale` policy `{name}`"),
            nearest(name, names.iter().copied())
                .map_or(choose, |it| format!("did you mean `{it}`?")),
        ),
    };
    Err(Error::new(ErrorKind::Invalid, message).help(help))
}

/// None while it is too soon to say.
pub fn judge_load(
    case: &Case,
    scaling: &Scaling,
    findings: &Findings,
    streaks: &mut Streaks,
) -> Option<Ruling> {
    let Some(Gauge { metric, of, above, below }) = &scaling.gauge else {
        return Some(case.all_is_well());
    };
    let record = case.record;
    let members =
        record.objects.values().filter(|it| record.is_current(it) && it.address().is_within(of));
    let value = |object: &Object| {
        let mut own_then_machine =
            [Some(&object.id), object.machine.as_ref()].into_iter().flatten();
        own_then_machine.find_map(|id| findings.get(id)?.health.metrics.get(metric).copied())
    };
    let values: Vec<_> = members.map(|object| (object.address(), value(object))).collect();
    let known: Vec<_> = values.iter().filter_map(|(_, value)| *value).collect();
    let mean = (!known.is_empty()).then(|| known.iter().sum::<f64>() / known.len() as f64);
    let rising = mean.zip(*above).is_some_and(|(mean, above)| mean > above);
    // A member that says nothing may be the busiest.
    let falling =
        mean.zip(*below).is_some_and(|(mean, below)| mean < below) && known.len() == values.len();
    let count = |streak: &mut u32, holds: bool| *streak = if holds { *streak + 1 } else { 0 };
    count(&mut streaks.rising, rising);
    count(&mut streaks.falling, falling);
    count(&mut streaks.blind, mean.is_none() && !values.is_empty());

    let each = |(address, value): &(_, Option<f64>)| {
        evidence(
            Some(*address),
            value.map_or(format!("no {metric}"), |it| format!("{metric} {it}")),
        )
    };
    let (mut seen, threshold): (Vec<_>, _) =
        (values.iter().map(each).collect(), case.policy.threshold);
    let step = scaling.step.cast_signed();
    let (by, side, bound) = match mean {
        // The first look at a processor has no earlier one to compare with.
        None if streaks.blind > threshold => {
            return Some(case.ruling(
                Verdict::Hold,
                format!("nothing in `{of}` reports `{metric}`"),
                seen,
            ));
        }
        Some(_) if !rising && !falling => return Some(case.all_is_well()),
        _ if streaks.rising >= threshold => (step, "above", above),
        _ if streaks.falling >= threshold => (-step, "below", below),
        _ => return None,
    };
    let (mean, bound) = (mean?, (*bound)?);
    seen.insert(0, evidence(None, format!("{metric} of `{of}` averages {mean:.1}, and was {side} {bound} at {threshold} looks in a row")));
    judge(case, scaling, &Resize { by: Some(by), ..Resize::default() }, seen).ok()
}

pub fn judge_webhook(
    case: &Case,
    scaling: &Scaling,
    resize: &Resize,
    message: &str,
) -> Result<Ruling> {
    judge(
        case,
        scaling,
        resize,
        vec![evidence(None, format!("the signed message `{message}` asked for it"))],
    )
}

fn judge(case: &Case, scaling: &Scaling, resize: &Resize, seen: Vec<Evidence>) -> Result<Ruling> {
    let (Scaling { input, size, .. }, to) = (scaling, scaling.wanted(resize)?);
    Ok(match (to.cmp(size), resize.by) {
        (Ordering::Equal, Some(1..)) => {
            case.ruling(Verdict::Hold, format!("`{input}` is at its `max` of {size}"), seen)
        }
        (Ordering::Equal, _) => {
            case.ruling(Verdict::Clear, format!("`{input}` stays at {size}"), seen)
        }
        _ => {
            let goal =
                Goal::Scale(Resize { policy: Some(case.name.to_owned()), to: Some(to), by: None });
            let deed = Deed { goal, reads: Some(Vec::new()), tried: Default::default() };
            case.act(format!("scale `{input}` from {size} to {to}"), seen, deed)
        }
    })
}
