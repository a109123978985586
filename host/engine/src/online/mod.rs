//! The checks that ask a target or a machine. They only look.

mod keys;
mod quota;
mod survey;

use std::collections::BTreeSet;
use std::sync::Arc;

use futures::future::join_all;
use indexmap::IndexMap;
use mortise_model::finding::{Condition, Finding};
use mortise_model::manifest::Hook;
use mortise_model::{Diagnostic, Failure, Json, ObjectId, Severity, Value};
use mortise_service::Action;

use crate::check::{Conditional, configure, report_findings, unplaced};
use crate::context::{Binding, Context};
use crate::graph::{Graph, Member, NodeId};
use crate::record::{Record, Spec};
use crate::retry::patiently;
use crate::to_json;

/// What is about to be done.
pub struct Prospect<'a> {
    pub cx: &'a Arc<Context>,
    pub graph: &'a Graph,
    pub values: &'a [Value],
    pub actions: &'a [Action],
    /// None in a check, which knows no deployment and takes everything for new.
    pub record: Option<&'a Record>,
    /// The machines that have just been found not to answer.
    pub silent: &'a BTreeSet<ObjectId>,
}

impl Prospect<'_> {
    pub async fn check(&self, found: &mut Vec<Diagnostic>) {
        let (mut of_machines, mut of_referrals) = (Vec::new(), Vec::new());
        let (conditional, (), ()) = tokio::join!(
            self.preflight(found),
            self.survey_machines(&mut of_machines),
            self.follow_referrals(&mut of_referrals),
        );
        found.extend(of_machines.into_iter().chain(of_referrals));
        self.check_quotas(&conditional, found);
        self.check_keys(&conditional, found).await;
    }

    fn changing(&self) -> impl Iterator<Item = (NodeId, &Member)> {
        self.graph.members().filter(|(id, _)| self.actions[id.0] != Action::Keep)
    }

    fn to_make(&self) -> impl Iterator<Item = (NodeId, &Member)> {
        self.changing().filter(|(id, _)| self.actions[id.0] >= Action::Replace)
    }

    fn spec(&self, id: NodeId) -> Spec {
        configure(self.graph, id, self.values, &mut Vec::new())
    }

    async fn ask(
        &self,
        binding: &Binding,
        id: NodeId,
        spec: &Spec,
    ) -> Result<Vec<Finding>, Failure> {
        // A store that has lost a file is reported by the plan itself.
        let Ok(files) = self.cx.bundle(&spec.files).await else { return Ok(Vec::new()) };
        let call = self.cx.call(binding, &self.graph[id].address, spec, files, None);
        let ask = || async {
            let _turn = self.cx.turn(binding).await;
            binding.kind.plugin.preflight(&call.request, &call.reach).await
        };
        patiently(&self.cx.engine, ask).await
    }

    /// Asks the plugins, all at once, whether the target could make these. Resources with equal
    /// configs share one answer, so a thousand members of a group cost no more calls than one.
    async fn preflight(&self, found: &mut Vec<Diagnostic>) -> Vec<(NodeId, Conditional)> {
        let mut alike: IndexMap<_, (_, _, Vec<_>)> = IndexMap::new();
        let mut conditional = Vec::new();
        for (id, member) in self.to_make() {
            conditional.extend(member.conditional.iter().map(|it| (id, it.clone())));
            let binding @ Binding { kind, target } = member.bound();
            if kind.has_hook(Hook::Preflight) {
                let spec = self.spec(id);
                let question = (kind.plugin_name(), &kind.name, &target.name, to_json(&spec));
                alike.entry(question).or_insert((binding, spec, Vec::new())).2.push(id);
            }
        }
        let asks = alike.values().map(|(binding, spec, ids)| self.ask(binding, ids[0], spec));
        let answers = join_all(asks.collect::<Vec<_>>()).await;
        let mut told = Vec::new();
        for ((.., ids), findings) in alike.values().zip(answers) {
            // A fault of the target's, such as missing credentials, is the same for every resource.
            if let Err(failure) = &findings
                && failure.property.is_none()
            {
                if !told.contains(failure) {
                    told.push(failure.clone());
                    report_findings(self.graph, ids[0], findings, &[], found);
                }
                continue;
            }
            for id in ids {
                let more = report_findings(self.graph, *id, findings.clone(), &[], found);
                conditional.extend(more.into_iter().map(|it| (*id, it)));
            }
        }
        conditional
    }

    /// A finding that leaves the verdict to another type. If that cannot be asked, the finding
    /// itself is shown as a warning.
    async fn follow_referrals(&self, found: &mut Vec<Diagnostic>) {
        let mut referrals = IndexMap::new();
        for (id, member) in self.to_make() {
            for (referral, condition) in &member.conditional {
                if let Condition::RefusedBy { type_name, config } = condition {
                    let question = (type_name, to_json(config));
                    referrals.entry(question).or_insert((id, referral, config));
                }
            }
        }
        for ((type_name, _), (id, referral, config)) in referrals {
            match self.refer(id, type_name, config).await {
                Ok(findings) => found.extend(findings.iter().map(|finding| {
                    let Diagnostic { severity, code, message, help, .. } = unplaced(finding);
                    Diagnostic { severity, code, message, help, ..referral.clone() }
                })),
                Err(why) => found.push(Diagnostic {
                    severity: Severity::Warning,
                    detail: Some(why),
                    ..referral.clone()
                }),
            }
        }
    }

    async fn refer(
        &self,
        id: NodeId,
        type_name: &str,
        config: &Json,
    ) -> Result<Vec<Finding>, String> {
        let Some(member) = self.graph.member(id) else { return Ok(Vec::new()) };
        let target = member.bound().target.clone();
        let kind = self.cx.catalogue.resolve(type_name, None, &target).await;
        let binding = Binding { kind: kind.map_err(|it| it.message)?, target };
        let mut spec = Spec { config: config.clone().into(), ..Spec::default() };
        if let Some(misfit) = binding.kind.config.fit(&mut spec.config).first() {
            return Err(misfit.about(&format!("this `{type_name}`")).message);
        }
        let mut findings = self.ask(&binding, id, &spec).await.map_err(|it| it.message)?;
        findings.retain(|finding| finding.provided.is_none());
        Ok(findings)
    }
}
