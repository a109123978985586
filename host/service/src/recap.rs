//! What a run's events add up to for each machine and phase.

use std::cmp::Reverse;
use std::collections::HashMap;

use indexmap::IndexMap;
use mortise_model::Address;
use serde::Serialize;

use crate::{Event, EventKind, Outline, Time};

const SLOWEST_KEPT: usize = 5;

#[derive(Default, Serialize)]
pub struct Recap {
    /// The work on each machine, by its address.
    pub hosts: IndexMap<Address, Tally>,
    /// In the order in which they can be done.
    pub phases: IndexMap<String, PhaseRecap>,
    /// Slowest first.
    pub slowest: Vec<TimedStep>,
    /// The phase of the first failure that had one.
    pub failed_phase: Option<String>,
    #[serde(skip)]
    planned: HashMap<Address, Outline>,
}

/// Counts resources.
#[derive(Default, Serialize)]
pub struct Tally {
    pub planned: usize,
    pub done: usize,
    pub failed: usize,
    /// Failed, because their machine could not be used.
    pub unreachable: usize,
    pub blocked: usize,
}

#[derive(Default, Serialize)]
pub struct PhaseRecap {
    #[serde(flatten)]
    pub tally: Tally,
    /// From the start of its first step to the end of its last. Phases may overlap.
    pub milliseconds: u64,
    #[serde(skip)]
    began: Option<Time>,
}

#[derive(Serialize)]
pub struct TimedStep {
    pub resource: Address,
    pub step: String,
    pub milliseconds: u64,
}

impl Recap {
    /// Takes the events of one run, in order.
    pub fn add(&mut self, event: &Event) {
        match &event.kind {
            EventKind::RunStarted { resources, .. } => {
                for outline in resources.iter().filter(|it| it.on.is_some() || it.phase.is_some()) {
                    if self.planned.insert(outline.name.clone(), outline.clone()).is_none() {
                        self.tallies(&outline.name).for_each(|tally| tally.planned += 1);
                    }
                }
            }
            EventKind::StepStarted { resource, .. } => self.clock(resource, event.at),
            EventKind::StepDone { resource, step, milliseconds } => {
                self.clock(resource, event.at);
                let (resource, step) = (resource.clone(), step.clone());
                self.slowest.push(TimedStep { resource, step, milliseconds: *milliseconds });
                self.slowest.sort_by_key(|step| Reverse(step.milliseconds));
                self.slowest.truncate(SLOWEST_KEPT);
            }
            EventKind::ResourceDone { resource, .. } => self.end(resource, |it| &mut it.done),
            EventKind::ResourceBlocked { resource, .. } => self.end(resource, |it| &mut it.blocked),
            EventKind::ResourceFailed { resource, unreachable, .. } => {
                self.clock(resource, event.at);
                let phase = self.planned.get(resource).and_then(|outline| outline.phase.clone());
                self.failed_phase = self.failed_phase.take().or(phase);
                match unreachable {
                    true => self.end(resource, |it| &mut it.unreachable),
                    false => self.end(resource, |it| &mut it.failed),
                }
            }
            _ => {}
        }
    }

    fn tallies(&mut self, resource: &Address) -> impl Iterator<Item = &mut Tally> {
        let outline = self.planned.get(resource);
        let host = outline.and_then(|it| it.on.clone()).map(|on| self.hosts.entry(on).or_default());
        let phase = outline.and_then(|it| it.phase.clone());
        host.into_iter().chain(phase.map(|name| &mut self.phases.entry(name).or_default().tally))
    }

    /// A replacement ends twice, and counts once.
    fn end(&mut self, resource: &Address, count: impl Fn(&mut Tally) -> &mut usize) {
        self.tallies(resource).for_each(|tally| *count(tally) += 1);
        self.planned.remove(resource);
    }

    fn clock(&mut self, resource: &Address, at: Time) {
        let phase = self.planned.get(resource).and_then(|outline| outline.phase.as_ref());
        if let Some(phase) = phase.and_then(|phase| self.phases.get_mut(phase)) {
            let taken = at.0.duration_since(phase.began.get_or_insert(at).0);
            phase.milliseconds = taken.as_millis().try_into().unwrap_or_default();
        }
    }
}
