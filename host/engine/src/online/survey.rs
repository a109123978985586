//! Logs in to each existing machine that is about to be worked on, and looks around.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures::{StreamExt, stream};
use mortise_model::files::Bundle;
use mortise_model::finding::Condition;
use mortise_model::machine::{Access, LOGIN_OUTPUT, Sudo, Survey};
use mortise_model::manifest::Step;
use mortise_model::plugin::Outcome;
use mortise_model::{Diagnostic, Failure, ObjectId, Severity};
use mortise_service::Action;

use super::Prospect;
use crate::check::Conditional;
use crate::context::diagnose;
use crate::graph::{Member, NodeId};
use crate::login::{self, Claim};

const AT_ONCE: usize = 64;
/// With less, not even a script can be put there.
const FULL_KIB: u64 = 1 << 10;
/// With less, a package's lists hardly fit.
const LOW_KIB: u64 = 100 << 10;

impl Prospect<'_> {
    pub(super) async fn survey_machines(&self, found: &mut Vec<Diagnostic>) {
        let mut tenants: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (id, member) in self.changing() {
            tenants.entry(member.machine.unwrap_or(id)).or_default().push(id);
        }
        let is_there = |id: &NodeId| {
            let machine = self.graph.member(*id).filter(|it| !self.waits_for_work(it));
            machine.is_some_and(|it| it.bound().kind.address_property().is_some())
        };
        let machines = self.visited().into_iter().filter(is_there);
        let surveys: Vec<_> = machines.map(|id| self.survey(id, &tenants[&id])).collect();
        let answers: Vec<_> = stream::iter(surveys).buffered(AT_ONCE).collect().await;
        found.extend(answers.into_iter().flatten().flatten());
    }

    /// Whether the run does something first that could mend what a survey finds.
    fn waits_for_work(&self, member: &Member) -> bool {
        member.depends_on.iter().any(|id| {
            let acts = |it: &Member| !it.bound().kind.plugin.manifest().capabilities.is_inert();
            self.actions[id.0] != Action::Keep && self.graph.member(*id).is_some_and(acts)
        })
    }

    /// None if it cannot be looked at yet, or has just been found not to answer.
    async fn survey(&self, id: NodeId, tenants: &[NodeId]) -> Option<Vec<Diagnostic>> {
        let (machine, name) = (self.graph.member(id)?, &self.graph[id].address);
        let access = login::access(self.graph, id, self.values, &mut Vec::new())?;
        let first = tenants.iter().filter(|it| **it != id).filter_map(|it| self.graph.member(*it));
        let first = first.filter(|tenant| !self.waits_for_work(tenant));
        let asked: Vec<_> = first.chain([machine]).flat_map(|it| &it.conditional).collect();
        let as_root = access.sudo;

        let span = &machine.declared.span;
        let mut found = match self.look(id, access, &asked).await? {
            Ok(survey) => {
                let mut found =
                    Vec::from_iter(low_disk(&survey, name.as_str()).map(|it| it.at(span)));
                if as_root && survey.sudo != Sudo::Fine {
                    let message = format!("`{name}` runs everything as root");
                    let everything = Diagnostic::error("no-sudo", message).at(span);
                    found.extend(judge(&(everything, Condition::NoSudo), &survey, "it"));
                }
                let asked =
                    asked.iter().filter(|it| !(as_root && matches!(it.1, Condition::NoSudo)));
                found.extend(asked.filter_map(|it| judge(it, &survey, &format!("`{name}`"))));
                found
            }
            Err(failure) => {
                // It may be back by the time that the run comes to it, and holds up no other.
                let may_be_back = failure.kind.may_pass() && self.record.is_some();
                let found = *diagnose(&format!("cannot log in to `{name}`"), failure, span);
                vec![if may_be_back { lenient(found) } else { found }]
            }
        };
        if self.record.is_some() && self.is_expendable(id, tenants) {
            found = found.into_iter().map(lenient).collect();
        }
        Some(found)
    }

    /// Whether the blueprint lets all that is on it fail.
    fn is_expendable(&self, machine: NodeId, tenants: &[NodeId]) -> bool {
        let allowances = || self.graph.allowances.iter().filter(|it| it.failures > 0);
        let may_fail = |id: &NodeId| allowances().any(|it| it.members.contains(&id.0));
        let first =
            |id: &&NodeId| self.graph.member(**id).is_some_and(|it| !self.waits_for_work(it));
        tenants.iter().filter(|id| **id != machine).filter(first).all(may_fail)
    }

    async fn look(
        &self,
        id: NodeId,
        access: Access,
        asked: &[&Conditional],
    ) -> Option<Result<Survey, Failure>> {
        let (binding, name, spec) =
            (self.graph.member(id)?.bound(), &self.graph[id].address, self.spec(id));
        let known = self.record.and_then(|record| record.at(name)).map(|it| &it.id);
        let is_silent = known.is_some_and(|it| self.silent.contains(it));
        // A plugin that can reach nothing only computes in `create`, and there says how to log in.
        if is_silent || spec.config.has_unknown() || !binding.kind.plugin.grant().is_inert() {
            return None;
        }
        let call = self.cx.call(binding, name, &spec, Arc::new(Bundle::default()), None);
        let made = binding.kind.plugin.step(Step::Create, &call.request, &call.reach).await;
        let Outcome::Done { outputs: Some(mut outputs), .. } = made else { return None };
        let login = serde_json::from_value(outputs.get_mut(LOGIN_OUTPUT)?.take()).ok();

        let sudo = access.sudo || asked.iter().any(|it| matches!(it.1, Condition::NoSudo));
        let programs = asked.iter().filter_map(|(_, condition)| match condition {
            Condition::NoProgram { program } => Some(program.clone()),
            _ => None,
        });
        let programs: Vec<_> = programs.collect();
        let (machines, passing) =
            (&self.cx.engine.machines, ObjectId::new(self.cx.engine.fresh_id()));
        let survey = async {
            let login = login::vouch(
                binding,
                Claim { name, login, config: &spec.config, access: &access },
            )?;
            let workplace =
                machines.workplace(known.unwrap_or(&passing), &login, &binding.target, &passing);
            workplace.survey(sudo, &programs).await
        };
        let survey = survey.await;
        if known.is_none() {
            // It pins nothing for good. A pin that is left behind belongs to no object.
            machines.forget(&passing).await.ok();
        }
        Some(survey)
    }
}

fn lenient(found: Diagnostic) -> Diagnostic {
    Diagnostic { severity: Severity::Warning, ..found }
}

fn judge((finding, condition): &Conditional, survey: &Survey, machine: &str) -> Option<Diagnostic> {
    let mut help = finding.help.clone();
    let seen = match condition {
        Condition::NoProgram { program } if survey.lacking.contains(program) => {
            format!("{machine} does not have it")
        }
        Condition::NoSudo if survey.sudo != Sudo::Fine => {
            let (seen, remedy) = match survey.sudo {
                Sudo::Missing => ("is not installed", "install sudo there"),
                _ => (
                    "wants a password, or does not allow this user",
                    "give the user a NOPASSWD rule in sudoers",
                ),
            };
            help = Some(format!("{remedy}, or log in as root"));
            format!("`sudo` on {machine} {seen}")
        }
        Condition::OtherName { name } => {
            let short = |name: &str| name.split('.').next().unwrap_or_default().to_owned();
            match (short(name), short(&survey.name)) {
                (given, own) if given == own || own.is_empty() => return None,
                (given, own) if given.eq_ignore_ascii_case(&own) => {
                    format!("it calls itself `{}`, which differs only in letter case", survey.name)
                }
                _ => format!("it calls itself `{}`", survey.name),
            }
        }
        _ => return None,
    };
    Some(Diagnostic {
        message: format!("{}, and {seen}", finding.message),
        help,
        ..finding.clone()
    })
}

fn low_disk(survey: &Survey, machine: &str) -> Option<Diagnostic> {
    let (place, free) = survey.free_kib.iter().find(|(_, free)| *free < LOW_KIB)?;
    let is_home = survey.free_kib.first().is_some_and(|(home, _)| home == place);
    let severity = if is_home && *free < FULL_KIB { Severity::Error } else { Severity::Warning };
    let message = format!("the disk of `{machine}` has only {free} KiB free at {place}");
    Some(Diagnostic::new(severity, "disk-full", message).help("free some space there"))
}
