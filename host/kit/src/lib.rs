//! The conformance kit: holds any plugin to the rules in `wit/plugin.wit`.
//!
//! It stands where the engine does and sees only the model's traits. It makes real objects, and
//! deletes them however a check ends. `docs/conformance.md` says what each check shows.

mod cut;
mod life;
mod needs;
mod object;
mod offline;
mod portable;
mod report;
mod schema;
mod signals;
mod subject;
mod sweep;

use std::sync::Arc;

use mortise_model::Json;
use mortise_model::files::Files;
use mortise_model::machine::Machines;
use mortise_model::plugin::Plugin;
use mortise_model::target::Target;
pub use tokio_util::sync::CancellationToken;

use crate::cut::Cut;
use crate::needs::Needs;
use crate::report::Fault;
pub use crate::report::{Check, Checked, LeftBehind, Status, TypeReport};
use crate::subject::Subject;

/// What a plugin is tested with.
pub struct Kit {
    pub plugin: Arc<dyn Plugin>,
    pub target: Arc<Target>,
    /// What stands in for a blueprint's folder.
    pub files: Arc<dyn Files>,
    /// Provides the temporary local machine of a type that needs one.
    pub machines: Arc<dyn Machines>,
    /// Ends the check that is under way and skips the rest. What was made is still deleted.
    pub stop: CancellationToken,
}

impl Kit {
    /// Tests one type, with `configs` or else its own examples. `heard` gets each result as it
    /// comes. Gives none if the plugin has no such type.
    pub async fn test(
        &self,
        type_name: &str,
        configs: Option<Vec<Json>>,
        mut heard: impl FnMut(&Checked),
    ) -> Option<TypeReport> {
        let spec = self.plugin.manifest().types.get(type_name)?;
        let subject = Subject::new(self, type_name, spec, configs);
        let mut report =
            TypeReport { name: type_name.to_owned(), checks: Vec::new(), left_behind: Vec::new() };
        let (mut needs, mut obstacle) = (Needs::new(self), None);
        for check in Check::ALL.into_iter().filter(|it| spec.portable || !it.is_for_portable()) {
            if self.stop.is_cancelled() {
                obstacle = Some("the kit was interrupted".to_owned());
            }
            let checked = match obstacle.as_deref().or_else(|| needless(&subject, check)) {
                Some(why) => Checked::skipped(check, why),
                None => match self.stop.run_until_cancelled(run(&subject, &mut needs, check)).await
                {
                    Some(result) => Checked::of(check, result),
                    None => Checked::skipped(check, "the kit was interrupted"),
                },
            };
            if checked.status == Status::Failed && check.is_needed_by_later_ones() {
                obstacle = Some(format!("`{}` failed", check.as_str()));
            }
            heard(&checked);
            report.left_behind.extend(subject.sweep(checked.status == Status::Passed).await);
            report.checks.push(checked);
        }
        report.left_behind.extend(needs.sweep().await);
        Some(report)
    }
}

/// Why a check would show nothing about this type.
fn needless(subject: &Subject, check: Check) -> Option<&'static str> {
    match check {
        Check::Update | Check::UnknownValues if subject.configs.len() < 2 => {
            Some("there is only one config")
        }
        Check::DroppedCalls if subject.kit.plugin.grant().is_inert() => {
            Some("its calls reach nothing outside the plugin")
        }
        _ => None,
    }
}

async fn run(subject: &Subject<'_>, needs: &mut Needs<'_>, check: Check) -> Result<(), Fault> {
    let configs = &match check {
        Check::Manifest | Check::PortableSchema => Vec::new(),
        _ => needs.fill(&subject.configs).await?,
    };
    match check {
        Check::Manifest => offline::manifest(subject),
        Check::PortableSchema => portable::schema(subject).await,
        Check::Validate => offline::validate(subject, configs).await,
        Check::EmptyDiff => offline::empty_diff(subject).await,
        Check::UnknownValues => offline::unknown_values(subject, configs).await,
        Check::Create => life::whole(subject, &configs[..1], Cut::Never).await,
        Check::Update => life::whole(subject, configs, Cut::Never).await,
        Check::RepeatedCreate => life::repeated_create(subject, &configs[0]).await,
        Check::DeleteTwice => life::delete_twice(subject, &configs[0]).await,
        Check::DeleteWithoutState => life::delete_without_state(subject, &configs[0]).await,
        Check::LostAnswers => life::whole(subject, configs, Cut::Answers).await,
        Check::DroppedCalls => life::whole(subject, configs, Cut::Midway).await,
        Check::PortableSuite => portable::suite(subject, needs).await,
    }
}
