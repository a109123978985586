//! Turns what the engine takes into a request's body: the inverse of `intake`.

use std::sync::Arc;

use base64::prelude::*;
use mortise_model::Limits;
use mortise_model::blueprint::Given;
use mortise_model::files::Files;
use mortise_service::{Goal, Result, Submission, UpOptions};

use crate::archive;
use crate::requests::{Particulars, PlanGoal, PlanRequest, Source, UpChoices};

pub fn submission(submission: Submission, limits: &Limits) -> Result<(Source, Particulars)> {
    let Submission { entry, files, inputs, inventory, target, origin } = submission;
    let mut particulars =
        Particulars { entry: Some(entry), inventory, target, origin, ..Particulars::default() };
    for (name, Given { value, span }) in inputs {
        if let Some(span) = span {
            particulars.input_places.insert(name.clone(), span);
        }
        particulars.inputs.insert(name, value);
    }
    Ok((source(Some(files), limits)?, particulars))
}

pub fn plan(goal: Goal, save: bool, limits: &Limits) -> Result<PlanRequest> {
    let bare = |goal| PlanRequest { goal, save, ..PlanRequest::default() };
    Ok(match goal {
        Goal::Up(submitted, options) => {
            let (source, particulars) = submission(*submitted, limits)?;
            PlanRequest { source, particulars, choices: choices(options), ..bare(PlanGoal::Apply) }
        }
        Goal::Down => bare(PlanGoal::Destroy),
        Goal::Resume { mended } => {
            PlanRequest { source: source(mended, limits)?, ..bare(PlanGoal::Resume) }
        }
        Goal::Rollback { revision } => PlanRequest { revision, ..bare(PlanGoal::Rollback) },
        Goal::Heal(heal) => PlanRequest { heal, ..bare(PlanGoal::Heal) },
        Goal::Scale(resize) => PlanRequest { resize, ..bare(PlanGoal::Scale) },
        Goal::Act(act) => PlanRequest { act, ..bare(PlanGoal::Act) },
    })
}

pub fn choices(UpOptions { skip_refresh, upgrade_plugins, imports }: UpOptions) -> UpChoices {
    UpChoices { skip_refresh, upgrade_plugins, imports }
}

pub fn source(files: Option<Arc<dyn Files>>, limits: &Limits) -> Result<Source> {
    let packed = files.map(|files| archive::pack(files.as_ref(), limits)).transpose()?;
    Ok(Source { blueprint: None, archive: packed.map(|packed| BASE64_STANDARD.encode(packed)) })
}
