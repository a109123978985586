//! Adds up what all the new resources need of each quota.

use indexmap::IndexMap;
use mortise_model::finding::Condition;
use mortise_model::{Diagnostic, Severity};
use mortise_service::Action;

use super::Prospect;
use crate::check::Conditional;
use crate::graph::NodeId;

#[derive(Default)]
struct Demand<'a> {
    all: u64,
    /// Without replacements, which give back what they take, and may take turns.
    lasting: u64,
    free: u64,
    /// Of the resource for which there is no more room.
    first_over: Option<&'a Diagnostic>,
}

impl Prospect<'_> {
    pub(super) fn check_quotas(&self, all: &[(NodeId, Conditional)], found: &mut Vec<Diagnostic>) {
        let mut demands: IndexMap<_, Demand> = IndexMap::new();
        for (id, (finding, condition)) in all {
            let (Condition::OverQuota { quota, free, needs }, Some(member)) =
                (condition, self.graph.member(*id))
            else {
                continue;
            };
            let demand = demands.entry((&member.bound().target.name, quota)).or_default();
            (demand.all, demand.free) = (demand.all.saturating_add(*needs), *free);
            if self.actions[id.0] == Action::Create || needs > free {
                demand.lasting = demand.lasting.saturating_add(*needs);
            }
            if demand.all > *free {
                demand.first_over.get_or_insert(finding);
            }
        }
        for Demand { all, lasting, free, first_over } in demands.into_values() {
            let Some(finding) = first_over else { continue };
            let severity = if lasting > free { finding.severity } else { Severity::Warning };
            let message = format!("{}, and this needs {all} more", finding.message);
            found.push(Diagnostic { severity, message, ..finding.clone() });
        }
    }
}
