//! What it takes to bring one object to what its resource asks for.
//!
//! The plan decides with some values unknown, and the run decides again when all are known. It is
//! the same function, so the run can only find less to do.

use std::sync::Arc;

use mortise_model::manifest::Step;
use mortise_model::plugin::{Change, Effect};
use mortise_model::{Failure, ObjectId};
use mortise_service::{Action, Remedy};

use crate::context::{Binding, Context, broken_rule};
use crate::record::{Object, Spec, Stage, Unsettled};

/// What a resource asks for.
pub struct Wish<'a> {
    pub binding: &'a Binding,
    pub spec: Spec,
    pub machine: Host,
}

#[derive(PartialEq)]
pub enum Host {
    None,
    Existing(ObjectId),
    /// One that the run has yet to make.
    Future,
}

pub struct Decision {
    pub action: Action,
    pub reason: Option<String>,
    pub changes: Vec<Change>,
    /// The outputs that the changes may alter.
    pub unsettles: Unsettled,
    /// The changes need the plugin's `update`, and not only a new record.
    pub updates: bool,
}

impl Decision {
    fn new(action: Action, reason: Option<&str>) -> Self {
        let (reason, changes) = (reason.map(str::to_owned), Vec::new());
        Self { action, reason, changes, unsettles: Unsettled::NONE, updates: false }
    }

    /// Makes it at least a restart.
    pub fn restart(&mut self, reason: &str) {
        if self.action < Action::Restart {
            (self.action, self.reason) = (Action::Restart, Some(reason.to_owned()));
        }
        self.unsettles = Unsettled::All;
    }
}

pub async fn decide(
    cx: &Arc<Context>,
    object: Option<&Object>,
    wish: &Wish<'_>,
) -> Result<Decision, Failure> {
    let Some(object) = object else { return Ok(Decision::new(Action::Create, None)) };
    if object.gone {
        return Ok(Decision::new(Action::Create, Some("it no longer exists")));
    }
    if let Some(reason) = why_it_cannot_stay(object, wish) {
        return Ok(Decision::new(Action::Replace, Some(&reason)));
    }
    let mut decision = Decision::new(Action::Keep, None);
    if !wish.spec.means_the_same(object.coming_spec()) {
        compare(cx, object, wish, &mut decision).await?;
    }
    if object.remedy == Some(Remedy::Reconfigure) {
        decision.restart("to heal it, with `configure`");
    } else if object.remedy.is_some() {
        decision.restart("to heal it");
    } else if object.stage == Stage::Unhealthy {
        decision.restart("its `ready` check did not pass");
    } else if decision.action == Action::Keep && !object.is_settled() {
        decision.action = Action::Finish;
    }
    Ok(decision)
}

fn why_it_cannot_stay(object: &Object, wish: &Wish<'_>) -> Option<String> {
    let Binding { kind, target } = wish.binding;
    Some(if object.condemned || object.open_step() == Some(Step::Delete) {
        "an earlier run began to delete it".into()
    } else if object.remedy == Some(Remedy::Replace) {
        "to heal it".into()
    } else if object.target != target.name {
        format!(
            "it moves from target `{}` to `{}`; data on its disks does not",
            object.target, target.name
        )
    } else if object.plugin != kind.plugin_name() || object.type_name != kind.name {
        format!("its type was `{}.{}`", object.plugin, object.type_name)
    } else if wish.machine != object.machine.clone().map_or(Host::None, Host::Existing) {
        "it will be on another machine".into()
    } else {
        return None;
    })
}

async fn compare(
    cx: &Arc<Context>,
    object: &Object,
    wish: &Wish<'_>,
    decision: &mut Decision,
) -> Result<(), Failure> {
    let kind = &wish.binding.kind;
    let settled = Object { spec: object.coming_spec().clone(), ..object.clone() };
    let call = cx.call_about(wish.binding, &settled, Some(&wish.spec), None).await?;
    let diff = kind.plugin.diff(&call.request, &call.reach).await?;
    decision.changes = diff.changes;
    let Some(effect) = decision.changes.iter().map(|change| change.effect).max() else {
        return Ok(());
    };

    if only_mends_steps_to_come(object, &decision.changes) {
        return Ok(());
    }
    decision.action = effect.into();
    if object.stage == Stage::New && object.intent.is_none() && effect != Effect::Replace {
        decision.action = Action::Replace;
        decision.reason = Some("an earlier attempt with other settings failed".into());
    }
    if effect == Effect::Update && !kind.has_step(Step::Update) {
        return Err(broken_rule(kind, "`diff` asks for an update, and the type has no such step"));
    }
    decision.updates = true;
    decision.unsettles = Unsettled::Named(diff.unknown_outputs);
    Ok(())
}

/// A property that is named for a step matters only to that step. If the object has yet to get
/// through it, a mended script needs nothing done over.
fn only_mends_steps_to_come(object: &Object, changes: &[Change]) -> bool {
    let remaining = object.stage.remaining();
    let to_come = || remaining.iter().chain(&[Step::Stop, Step::Delete]);
    !remaining.is_empty()
        && object.intent.is_none()
        && changes.iter().all(|change| to_come().any(|step| step.as_str() == change.property))
}
