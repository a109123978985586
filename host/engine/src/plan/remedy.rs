//! Marking the objects that `heal` is to restart, reconfigure or replace.

use std::time::Duration;

use futures::future::join_all;
use mortise_model::{Diagnostic, Failure, Severity};
use mortise_service::{Action, HealOptions, PlannedChange, Remedy};

use crate::context::{Context, diagnose};
use crate::record::{Object, Record, Stage};

/// One failure may be a hiccup, so a check has two tries.
const SECOND_TRY: Duration = Duration::from_millis(500);

pub async fn mark(
    cx: &Context,
    record: &mut Record,
    options: &HealOptions,
    found: &mut Vec<Diagnostic>,
) {
    let mut marks = Vec::new();
    let current: Vec<_> = record.objects.values().filter(|it| record.is_current(it)).collect();
    if !options.skip_checks {
        let checks = join_all(current.iter().map(|it| passes(cx, record, it))).await;
        for (object, passed) in current.iter().zip(checks) {
            match passed {
                Ok(true) => {}
                Ok(false) => marks.push((object.id.clone(), Remedy::Restart)),
                Err(failure) => found.push(unchecked(record, object, failure)),
            }
        }
    }
    for (name, remedy) in &options.remedies {
        let before = marks.len();
        marks.extend(
            current
                .iter()
                .filter(|it| it.address().is_within(name.as_str()))
                .map(|it| (it.id.clone(), *remedy)),
        );
        if marks.len() == before {
            let error =
                Diagnostic::error("unknown-reference", format!("the deployment has no `{name}`"));
            found
                .push(error.suggest(name.as_str(), current.iter().map(|it| it.address().as_str())));
        }
    }
    for (id, remedy) in marks {
        let Some(object) = record.objects.get_mut(&id) else { continue };
        object.remedy = object.remedy.max(match object.stage {
            // It has yet to go through those steps anyway.
            Stage::New | Stage::Created if remedy != Remedy::Replace => None,
            _ => Some(remedy),
        });
    }
}

/// True too if there is nothing to check. It fails if the machine does not answer.
async fn passes(cx: &Context, record: &Record, object: &Object) -> Result<bool, Failure> {
    let machine = record.machine_of(object).unwrap_or(object);
    let is_there = object.is_settled() && !object.gone && !machine.gone && !machine.is_off();
    let Some(probe) = object.placement.ready.as_ref().filter(|_| is_there) else { return Ok(true) };
    let workplace = cx.workplace(machine, &object.id).await?;
    workplace.connect().await?;
    if workplace.probe(probe).await.is_ok() {
        return Ok(true);
    }
    tokio::time::sleep(SECOND_TRY).await;
    Ok(workplace.probe(probe).await.is_ok())
}

fn unchecked(record: &Record, object: &Object, failure: Failure) -> Diagnostic {
    let machine = record.machine_of(object).unwrap_or(object);
    let name = machine.address();
    let found =
        diagnose(&format!("what is on `{name}` was not checked"), failure, &machine.placement.span);
    let found = found.help(format!("if it is dead, add `--replace {name}`"));
    Diagnostic { severity: Severity::Warning, code: "unreachable".to_owned(), ..found }
}

/// A person may bring back a protected resource that is gone. A policy may not, since its data
/// would not come back with it.
pub fn spare_protected(
    record: &Record,
    changes: &[PlannedChange],
) -> impl Iterator<Item = Diagnostic> {
    let remade = changes.iter().filter(|it| matches!(it.action, Action::Create | Action::Replace));
    let protected = remade
        .filter_map(|it| record.at(&it.resource))
        .filter(|it| it.placement.protect && it.stage != Stage::New);
    protected.map(|object| {
        let message =
            format!("`{}` is protected, and no policy may make another", object.address());
        Diagnostic::error("protected", message)
            .help("run `heal` by hand")
            .at(&object.placement.span)
    })
}
