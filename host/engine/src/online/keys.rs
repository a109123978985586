//! Whether the host's keys will open the machines that are about to be made.

use std::collections::{BTreeMap, BTreeSet};

use mortise_model::Diagnostic;
use mortise_model::finding::Condition;
use mortise_model::machine::Offer;

use super::Prospect;
use crate::check::Conditional;
use crate::context::diagnose;
use crate::graph::NodeId;
use crate::login;

impl Prospect<'_> {
    /// The machines that the host will log in to.
    pub(super) fn visited(&self) -> BTreeSet<NodeId> {
        let checked = |id| self.graph.member(id).is_some_and(|it| it.declared.ready.is_some());
        let machines = self.changing().map(|(id, it)| it.machine.or(checked(id).then_some(id)));
        machines.flatten().collect()
    }

    pub(super) async fn check_keys(
        &self,
        all: &[(NodeId, Conditional)],
        found: &mut Vec<Diagnostic>,
    ) {
        let (mut offers, mut offered) = (Vec::new(), BTreeMap::new());
        for id in self.visited() {
            let Some(machine) = self.graph.member(id) else { continue };
            let (binding, span) = (machine.bound(), &machine.declared.span);
            let access = login::access(self.graph, id, self.values, &mut Vec::new());
            let Some(access) = access.filter(|_| binding.kind.plugin.grant().ssh_machines) else {
                continue;
            };
            let question = (&binding.target.name, access);
            if let Some(known) = offers.iter().position(|(asked, _)| *asked == question) {
                offered.insert(id, known);
                continue;
            }
            let offer = match self.cx.engine.machines.offer(&question.1, &binding.target).await {
                Ok(offer) => offer,
                Err(failure) => {
                    // The survey of an existing machine meets the same failure.
                    if binding.kind.address_property().is_none() {
                        let doing = format!("no login to `{}` could work", self.graph[id].address);
                        found.push(*diagnose(&doing, failure, span));
                    }
                    Offer { has_more: true, ..Offer::default() }
                }
            };
            found.extend(offer.exposure.clone().map(|it| it.at(span)));
            offered.insert(id, offers.len());
            offers.push((question, offer));
        }
        let own = self.cx.key.as_ref().map(|key| self.cx.engine.machines.public_key(key));
        for (id, (finding, condition)) in all {
            let (Condition::NoPrivateKey { public_key }, Some(offer)) =
                (condition, offered.get(id))
            else {
                continue;
            };
            let Offer { public_keys, has_more, .. } = &offers[*offer].1;
            let body = |line: &String| line.split_whitespace().nth(1).map(str::to_owned);
            if !has_more && public_keys.iter().chain(&own).all(|it| body(it) != body(public_key)) {
                found.push(finding.clone());
            }
        }
    }
}
