//! What each goal asks of a deployment as it now stands.

use std::sync::Arc;

use mortise_model::Diagnostic;
use mortise_model::blueprint::Given;
use mortise_model::files::Files;
use mortise_service::{
    Error, ErrorKind, Goal, GoalKind, HealOptions, Result, RunStatus, Submission, UpOptions,
};

use crate::check::Material;
use crate::context::Context;
use crate::record::{Errand, Record, Revision};
use crate::sources::Overlay;
use crate::{errand, policy};

/// A goal with nothing left to look up.
pub struct Aim {
    pub kind: GoalKind,
    /// None for a teardown or an action.
    pub material: Option<Material>,
    /// The revision that it goes back to or on with.
    pub revision: Option<u32>,
    pub origin: Option<String>,
    pub options: UpOptions,
    /// Files to use in place of the stored ones, for what has failed to go.
    pub mended: Option<Arc<dyn Files>>,
    pub warnings: Vec<Diagnostic>,
    pub heal: Option<HealOptions>,
    pub errand: Option<Errand>,
    /// It goes on with the last run, and so with the remedies that were left undone.
    pub resumes: bool,
}

pub fn material(submission: Submission, default_target: &str) -> Material {
    Material {
        entry: submission.entry,
        blueprints: submission.files.clone(),
        files: submission.files,
        inputs: submission.inputs,
        inventory: submission.inventory,
        target: submission.target.unwrap_or_else(|| default_target.to_owned()),
        policies: Default::default(),
    }
}

pub fn not_found(name: &str) -> Error {
    Error::new(ErrorKind::NotFound, format!("there is no deployment `{name}`"))
        .help("`mortise list` shows the deployments")
}

impl Aim {
    fn new(kind: GoalKind) -> Self {
        let (material, revision, origin, options, mended, warnings) = Default::default();
        let (heal, errand, resumes) = Default::default();
        Self { kind, material, revision, origin, options, mended, warnings, heal, errand, resumes }
    }

    pub async fn of(cx: &Context, record: &Record, goal: Goal) -> Result<Self> {
        let (mut policies, resumes) =
            (record.policies.clone(), matches!(goal, Goal::Resume { .. }));
        let resize = if let Goal::Scale(resize) = &goal { Some(resize.clone()) } else { None };
        let mut aim = Self::bare(cx, record, goal).await?;
        resize.iter().try_for_each(|resize| policy::resize(&mut policies, resize))?;
        if let Some(material) = &mut aim.material {
            material.policies = policies;
        }
        Ok(Self { resumes, ..aim })
    }

    async fn bare(cx: &Context, record: &Record, goal: Goal) -> Result<Self> {
        let name = &cx.deployment;
        let conflict =
            |message: String, help: &str| Error::new(ErrorKind::Conflict, message).help(help);
        let present = || {
            let down =
                || conflict(format!("`{name}` has been taken down"), "deploy it with `mortise up`");
            record.revision(record.revision).ok_or_else(down)
        };
        let last =
            record.runs.last().filter(|run| run.status.is_unfinished()).or(record.last_change());
        match (goal, last) {
            (Goal::Up(submission, options), _) => {
                let live = !record.revisions.is_empty();
                let default = if live { &record.target } else { &cx.engine.default_target };
                let origin = submission.origin.clone();
                let mended = Some(submission.files.clone());
                let material = Some(material(*submission, default));
                Ok(Self { material, origin, options, mended, ..Self::new(GoalKind::Up) })
            }
            (_, None) => Err(not_found(name)),
            (Goal::Down, _) => Ok(Self::new(GoalKind::Down)),
            (Goal::Heal(options), _) => Ok(Self {
                heal: Some(options),
                ..Self::stored(cx, GoalKind::Heal, present()?).await?
            }),
            (Goal::Scale(_), _) => Self::stored(cx, GoalKind::Scale, present()?).await,
            (Goal::Act(options), _) => {
                let errand = Some(errand::admit(cx, record, options).await?);
                Ok(Self { errand, ..Self::new(GoalKind::Action) })
            }
            (Goal::Resume { .. }, Some(last)) if last.goal == GoalKind::Action => {
                Ok(Self { errand: record.errand.clone(), ..Self::new(GoalKind::Action) })
            }
            (Goal::Rollback { revision }, _) => {
                let present = present()?.number;
                let earlier = record.revisions.iter().rfind(|it| it.applied && it.number < present);
                let settled = record.settled.filter(|settled| *settled != present);
                let number = revision.or(settled).or(earlier.map(|it| it.number));
                let Some(revision) = number.and_then(|number| record.revision(number)) else {
                    let which =
                        number.map_or("earlier revision".into(), |it| format!("revision {it}"));
                    return Err(conflict(
                        format!("`{name}` has no {which}"),
                        "`mortise history` lists them",
                    ));
                };
                Self::stored(cx, GoalKind::Rollback, revision).await
            }
            (Goal::Resume { mended }, Some(last)) if last.goal == GoalKind::Down => {
                Ok(Self { mended, ..Self::new(GoalKind::Down) })
            }
            (Goal::Resume { mended }, Some(last)) => {
                let aim = Self::stored(cx, last.goal, present()?).await?;
                // The folder holds what was rolled back from, and after a success it holds new work.
                let mending = last.goal == GoalKind::Up && last.status != RunStatus::Succeeded;
                Ok(match mended.filter(|_| mending) {
                    Some(mended) => aim.mend(mended),
                    None => aim,
                })
            }
        }
    }

    async fn stored(cx: &Context, kind: GoalKind, revision: &Revision) -> Result<Self> {
        let source = &revision.source;
        let files = cx.bundle(&source.files).await?;
        let given = |value: &mortise_model::Value| Given { value: value.reveal(), span: None };
        let material = Material {
            entry: source.entry.clone(),
            blueprints: files.clone(),
            files,
            inputs: source
                .inputs
                .iter()
                .map(|(name, value)| (name.clone(), given(value)))
                .collect(),
            inventory: source.inventory.clone(),
            target: source.target.clone(),
            policies: Default::default(),
        };
        let (material, origin) = (Some(material), revision.origin.clone());
        Ok(Self { material, origin, revision: Some(revision.number), ..Self::new(kind) })
    }

    fn mend(mut self, mended: Arc<dyn Files>) -> Self {
        let Some(material) = &mut self.material else { return self };
        let (entry, stored) = (&material.entry, material.files.clone());
        if mended.read(entry).is_ok_and(|now| stored.read(entry).is_ok_and(|then| now != then)) {
            let message =
                format!("`{entry}` has changed, and `resume` goes on with the stored one");
            let found = Diagnostic::warning("blueprint-changed", message);
            self.warnings.push(found.help("run `mortise up` to go on with the new one"));
        }
        material.files = Arc::new(Overlay { mended: mended.clone(), stored });
        self.mended = Some(mended);
        self
    }
}
