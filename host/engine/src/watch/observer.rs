//! Doubting one's own eyes. A server that is cut off sees dead machines everywhere.

use std::collections::HashMap;
use std::sync::Mutex;

use mortise_model::{DeploymentName, locked};
use mortise_service::{HealthState, Time};

use super::{Finding, Findings};
use crate::record::{Object, Record};

/// Machines that went silent within this many seconds of each other did so at once.
const AT_ONCE: i64 = 300;

/// The machines that this server watches, by deployment.
#[derive(Default)]
pub struct Observer(Mutex<HashMap<DeploymentName, Vec<Sighting>>>);

struct Sighting {
    target: String,
    silent_since: Option<Time>,
}

impl Observer {
    pub fn note(&self, deployment: &DeploymentName, record: &Record, findings: &Findings) {
        let sighting = |(id, finding): (_, &Finding)| {
            let machine = record.objects.get(id).filter(|it| it.login().is_some())?;
            let silent_since = match finding.health.state {
                HealthState::Unreachable => Some(finding.health.since),
                HealthState::Healthy | HealthState::Failing => None,
                HealthState::Off | HealthState::Unknown => return None,
            };
            Some(Sighting { target: machine.target.clone(), silent_since })
        };
        locked(&self.0).insert(deployment.clone(), findings.iter().filter_map(sighting).collect());
    }

    pub fn forget(&self, deployment: &DeploymentName) {
        locked(&self.0).remove(deployment);
    }

    /// Gives the count, if most of the machines of its deployment or of its target went silent
    /// along with this one. A check that fails is no such sign: its machine has told of it.
    pub fn suspicion(
        &self,
        deployment: &DeploymentName,
        machine: &Object,
        finding: &Finding,
    ) -> Option<String> {
        if finding.health.state != HealthState::Unreachable {
            return None;
        }
        let since = finding.health.since.0.as_second();
        let count = |among: &mut dyn Iterator<Item = &Sighting>, whose: String| {
            let (mut silent, mut all) = (0, 0);
            for sighting in among {
                match sighting.silent_since.map(|it| (it.0.as_second() - since).abs() <= AT_ONCE) {
                    Some(true) => (silent, all) = (silent + 1, all + 1),
                    Some(false) => {}
                    None => all += 1,
                }
            }
            (silent > 1 && silent * 2 > all)
                .then(|| format!("{silent} of {all} machines {whose} do not answer"))
        };
        let all = locked(&self.0);
        let mut on_target = all.values().flatten().filter(|it| it.target == machine.target);
        count(&mut all.get(deployment)?.iter(), "of this deployment".to_owned())
            .or_else(|| count(&mut on_target, format!("on target `{}`", machine.target)))
    }
}
