//! The invariants that must hold at every moment, checked as things happen.

use std::collections::{BTreeMap, BTreeSet};

use mortise_model::manifest::Step;
use mortise_model::plugin::Request;
use mortise_model::{Address, ObjectId, StepKey};
use mortise_service::{Action, Event, EventKind};

use super::World;

/// Every secret has this in it.
pub const SECRET: &str = "hunter2";

#[derive(Clone, Default)]
pub struct Watch {
    pub violations: Vec<String>,
    /// The services that belong to a rolling group, and how many of them may be down at once.
    pub rollout: (Vec<String>, usize),
    /// A sick service has started since the last success.
    pub sickness: bool,
    /// The services that have just gone down.
    pub(super) outages: Vec<String>,
    /// What the run under way said that it would do.
    pub planned: BTreeSet<(Address, Action)>,
    keys: BTreeMap<StepKey, (ObjectId, Step)>,
    /// The objects that have been through `create`, and the addresses where one has yet to.
    made: BTreeSet<ObjectId>,
    half_made: BTreeSet<Address>,
}

impl World {
    pub fn violate(&mut self, violation: String) {
        self.note(format_args!("VIOLATION: {violation}"));
        self.watch.violations.push(violation);
    }

    pub fn saw_public(&mut self, what: &str, text: &str) {
        if text.contains(SECRET) {
            self.violate(format!("{what} holds a secret: {text}"));
        }
    }

    pub(super) fn saw_event(&mut self, number: u64, text: &str) {
        self.saw_public("an event", text);
        let (event, due) =
            (serde_json::from_str::<Event>(text).unwrap(), self.disk.events.len() + 1);
        if (number, event.number) != (due as u64, due as u64) {
            self.violate(format!("event {number} came where {due} was due"));
        }
        match event.kind {
            EventKind::RunStarted { goal, resources, .. } => {
                self.watch.planned = resources.into_iter().map(|it| (it.name, it.action)).collect();
                let planned = self.watch.planned.iter().map(|(name, it)| format!("{it:?} {name}"));
                let planned = planned.collect::<Vec<_>>().join(", ");
                self.note(format_args!("run {} ({goal:?}): {planned}", event.run));
            }
            EventKind::ResourceFailed { error, .. } => self.note(error.message),
            _ => self.note(&text[text.find("\"kind\"").unwrap() + 7..]),
        }
    }

    /// Holds each step to its plan. One that an earlier run began may always be seen through.
    pub(super) fn saw_step(&mut self, step: Step, request: &Request) {
        let Request { id, name, key, .. } = request;
        let earlier = self.watch.keys.insert(key.clone(), (id.clone(), step));
        if earlier.as_ref().is_some_and(|earlier| *earlier != (id.clone(), step)) {
            self.violate(format!("`{step}` of `{name}` has another step's key"));
        }
        let resizes = request.config["size"] != request.previous["size"];
        let least = match step {
            _ if earlier.is_some() || request.replay => Action::Finish,
            Step::Create | Step::Delete if !self.watch.made.contains(id) => Action::Finish,
            Step::Create | Step::Delete => Action::Replace,
            Step::Stop => Action::Restart,
            Step::Update if resizes => Action::Restart,
            Step::Update => Action::Update,
            Step::Configure | Step::Start => Action::Finish,
        };
        let planned = self.watch.planned.iter().filter(|it| it.0 == *name).map(|it| it.1).max();
        if planned < Some(least) && !(planned.is_some() && self.watch.half_made.contains(name)) {
            self.violate(format!("`{name}` was made to {step}, and the plan said {planned:?}"));
        }
        if step == Step::Create {
            self.watch.half_made.insert(name.clone());
        }
    }

    pub(super) fn saw_step_done(&mut self, step: Step, request: &Request) {
        if step == Step::Create {
            self.watch.made.insert(request.id.clone());
            self.watch.half_made.remove(&request.name);
        }
        let service = self.cloud.services.get_mut(&request.id);
        if let Some(service) = service.filter(|it| step == Step::Update && !it.running) {
            service.unsettle();
        }
    }

    pub(super) fn check_rollout(&mut self) {
        let (members, batch) = &self.watch.rollout;
        let outages = std::mem::take(&mut self.watch.outages);
        if outages.is_empty() {
            return;
        }
        let services = self.cloud.services.values();
        let up: BTreeSet<_> = services.filter(|it| it.is_serving()).map(|it| &it.label).collect();
        let down: Vec<_> = members.iter().filter(|member| !up.contains(member)).collect();
        if down.len() > *batch && down.iter().any(|member| outages.contains(member)) {
            self.violate(format!("{down:?} are down at once, and the batch is {batch}"));
        }
    }
}
