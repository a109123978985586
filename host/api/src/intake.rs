//! Turns a request's body into what the engine takes. Its files are only ever in memory, so no
//! path in a blueprint can name one of the server's.

use std::sync::Arc;

use base64::prelude::*;
use mortise_model::blueprint::Given;
use mortise_model::files::{Bundle, Files};
use mortise_service::{Goal, Submission, UpOptions};

use crate::access::scope::Token;
use crate::app::App;
use crate::problem::{Code, Problem, Result};
use crate::requests::{Particulars, PlanGoal, PlanRequest, Source, UpChoices};
use crate::{archive, origin};

pub struct Intake<'a> {
    pub app: &'a App,
    pub token: &'a Token,
}

impl Intake<'_> {
    pub async fn submission(&self, source: Source, particulars: Particulars) -> Result<Submission> {
        let Particulars { entry, inputs, mut input_places, inventory, target, origin } =
            particulars;
        let Some((bundle, uploaded_entry)) = self.files(source).await? else {
            return Err(Problem::new(Code::Invalid, "the request names no blueprint")
                .help("give `blueprint` with a `name` and a `version`, or an `archive`"));
        };
        let entry = archive::entry(&bundle, entry.or(uploaded_entry))?;
        let origin = origin.map(|origin| origin::marked(self.token, &origin));
        let inputs = inputs.into_iter().map(|(name, value)| {
            let span = input_places.swap_remove(&name);
            (name, Given { value, span })
        });
        let (files, inputs) = (Arc::new(bundle), inputs.collect());
        Ok(Submission { entry, files, inputs, inventory, target, origin })
    }

    pub async fn up(
        &self,
        source: Source,
        particulars: Particulars,
        choices: UpChoices,
    ) -> Result<Goal> {
        let UpChoices { skip_refresh, upgrade_plugins, imports } = choices;
        let submission = Box::new(self.submission(source, particulars).await?);
        Ok(Goal::Up(submission, UpOptions { skip_refresh, upgrade_plugins, imports }))
    }

    pub async fn resume(&self, mended: Source) -> Result<Goal> {
        let mended = self.files(mended).await?;
        Ok(Goal::Resume { mended: mended.map(|(bundle, _)| Arc::new(bundle) as Arc<dyn Files>) })
    }

    pub async fn goal(&self, request: PlanRequest) -> Result<Goal> {
        let PlanRequest {
            goal,
            source,
            particulars,
            choices,
            revision,
            heal,
            resize,
            act,
            save: _,
        } = request;
        let only_for = |given: bool, goals: &[PlanGoal], mistake: &str| {
            let fits = !given || goals.contains(&goal);
            fits.then_some(()).ok_or_else(|| Problem::new(Code::Invalid, mistake))
        };
        only_for(revision.is_some(), &[PlanGoal::Rollback], "only `rollback` takes a `revision`")?;
        only_for(
            source != Source::default(),
            &[PlanGoal::Apply, PlanGoal::Resume],
            "only `apply` and `resume` take a `blueprint` or an `archive`",
        )?;
        only_for(
            particulars != Particulars::default() || choices != UpChoices::default(),
            &[PlanGoal::Apply],
            "only `apply` takes inputs, a target, imports and their like",
        )?;
        only_for(
            heal != Default::default(),
            &[PlanGoal::Heal],
            "only `heal` takes `remedies` and `skip_checks`",
        )?;
        only_for(
            resize != Default::default(),
            &[PlanGoal::Scale],
            "only `scale` takes `policy`, `to` and `by`",
        )?;
        only_for(
            act != Default::default(),
            &[PlanGoal::Act],
            "only `act` takes a `resource` and an `action`",
        )?;
        match goal {
            PlanGoal::Apply => self.up(source, particulars, choices).await,
            PlanGoal::Destroy => Ok(Goal::Down),
            PlanGoal::Resume => self.resume(source).await,
            PlanGoal::Rollback => Ok(Goal::Rollback { revision }),
            PlanGoal::Heal => Ok(Goal::Heal(heal)),
            PlanGoal::Scale => Ok(Goal::Scale(resize)),
            PlanGoal::Act => Ok(Goal::Act(act)),
        }
    }

    /// The files, and their entry if an upload has settled it.
    async fn files(&self, source: Source) -> Result<Option<(Bundle, Option<String>)>> {
        match (source.blueprint, source.archive) {
            (None, None) => Ok(None),
            (Some(blueprint), None) => {
                self.token.require_name(blueprint.name.as_str())?;
                let contents = self.app.library.get(&blueprint.name, blueprint.version).await?;
                Ok(Some((self.app.library.bundle(&contents).await?, Some(contents.about.entry))))
            }
            (None, Some(text)) => {
                let packed = BASE64_STANDARD.decode(text).map_err(|cause| {
                    Problem::new(Code::Invalid, format!("`archive` is not base64: {cause}"))
                })?;
                Ok(Some((self.app.unpacker.unpack(packed.into(), None).await?, None)))
            }
            (Some(_), Some(_)) => {
                Err(Problem::new(Code::Invalid, "give `blueprint` or `archive`, and not both"))
            }
        }
    }
}
