//! One look at a deployment: whether each machine answers, each check passes, and their figures.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures::future::{join, join_all};
use mortise_model::machine::{Ticks, Vitals};
use mortise_model::manifest::Hook;
use mortise_model::plugin::Metrics;
use mortise_model::{Failure, FailureKind, ObjectId};
use mortise_service::{HealthState, ResourceHealth, Time};
use tokio::time::{Instant, timeout};

use crate::context::Context;
use crate::locked;
use crate::plan::read;
use crate::record::{Entry, Object, Record};

/// The metric that says how long a `ready` check took.
pub const CHECK_TIME: &str = "ready_ms";

/// How long a machine that has let Mortise in has to say how busy it is.
const ANSWER: Duration = Duration::from_secs(5);
const FOR_METRICS: Duration = Duration::from_secs(10);

pub type Findings = BTreeMap<ObjectId, Finding>;

pub struct Finding {
    pub health: ResourceHealth,
    /// Of a machine that does not answer.
    pub fate: Option<Fate>,
    pub was_there_before: bool,
    ticks: Option<Ticks>,
}

/// What a provider says of a machine that does not answer.
#[derive(Clone, PartialEq)]
pub enum Fate {
    Gone,
    /// It is switched off, or at another address.
    Changed,
    Unchanged,
    /// With the reason why it could not be asked.
    Untold(String),
}

impl Finding {
    fn new(object: &Object, state: HealthState, seen: Option<String>) -> Self {
        let (name, metrics) = (object.address().clone(), Metrics::new());
        let health = ResourceHealth { name, state, since: Time::now(), seen, metrics };
        Self { health, fate: None, was_there_before: false, ticks: None }
    }

    pub fn is_trouble(&self) -> bool {
        matches!(self.health.state, HealthState::Failing | HealthState::Unreachable)
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "since {}: {}",
            self.health.since,
            self.health.seen.as_deref().unwrap_or_default()
        )
    }
}

pub struct Look<'a> {
    pub cx: &'a Arc<Context>,
    pub record: &'a Record,
    pub earlier: &'a Findings,
    /// The objects whose plugins have said that they have no metrics.
    pub unmeasured: &'a Mutex<BTreeSet<ObjectId>>,
}

impl Look<'_> {
    pub async fn at_all(&self) -> Findings {
        let mut machines: BTreeMap<_, Vec<_>> = BTreeMap::new();
        let mut others = Vec::new();
        for object in self.record.objects.values().filter(|it| self.record.is_current(it)) {
            match self.record.machine_of(object) {
                Some(machine) if self.record.is_current(machine) => {
                    machines.entry(&machine.id).or_default().push(object)
                }
                Some(_) => {}
                None if object.placement.ready.is_some() => {
                    _ = machines.entry(&object.id).or_default();
                }
                None => others.push(object),
            }
        }
        others.retain(|object| !machines.contains_key(&object.id));
        let on_machines = machines
            .iter()
            .map(|(id, tenants)| self.at_machine(&self.record.objects[*id], tenants));
        let elsewhere = others.into_iter().map(|object| self.at_resource(object, None));
        let (on_machines, elsewhere) = join(join_all(on_machines), join_all(elsewhere)).await;
        let found = on_machines.into_iter().flatten().chain(elsewhere.into_iter().flatten());
        found.map(|(object, finding)| (object.id.clone(), self.finish(object, finding))).collect()
    }

    fn finish(&self, object: &Object, mut finding: Finding) -> Finding {
        let health = &mut finding.health;
        let earlier = self.earlier.get(&object.id).filter(|it| it.health.state == health.state);
        health.since = earlier.map_or(health.since, |it| it.health.since);
        health.seen = health.seen.as_deref().map(|seen| self.cx.secrets.mask(seen));
        finding
    }

    async fn at_machine<'o>(
        &self,
        machine: &'o Object,
        tenants: &[&'o Object],
    ) -> Vec<(&'o Object, Finding)> {
        let mut own = self.vitals(machine).await;
        own.was_there_before = self.cx.was_there_before(machine).await;
        let mut found = Vec::new();
        if own.health.state == HealthState::Healthy {
            let looks =
                [&machine].into_iter().chain(tenants).map(|it| self.at_resource(it, Some(machine)));
            found.extend(join_all(looks).await.into_iter().flatten());
            if found.first().is_some_and(|(object, _)| object.id == machine.id) {
                let checked = found.remove(0).1.health;
                (own.health.state, own.health.seen) = (checked.state, checked.seen);
                own.health.metrics.extend(checked.metrics);
            }
        } else {
            let why = format!("`{}` cannot be asked", machine.address());
            let checked = tenants.iter().filter(|it| it.placement.ready.is_some());
            found.extend(
                checked.map(|it| (*it, Finding::new(it, HealthState::Unknown, Some(why.clone())))),
            );
        }
        found.push((machine, own));
        found
    }

    async fn vitals(&self, machine: &Object) -> Finding {
        let earlier = self.earlier.get(&machine.id);
        if machine.is_off() {
            return Finding::new(machine, HealthState::Off, None);
        }
        // Knocking where nothing is takes a whole timeout, and the address may be a stranger's now.
        let was_gone = machine.gone || earlier.is_some_and(|it| it.fate == Some(Fate::Gone));
        let mut fate = if was_gone { Some(self.fate(machine).await) } else { None };
        let sample = match fate {
            Some(Fate::Gone) => Err(Failure::new(FailureKind::Transient, "it does not answer")),
            _ => self.sample(machine).await,
        };
        let failure = match sample {
            Ok(Vitals { ticks, load, memory, disk }) => {
                let cpu = ticks
                    .zip(earlier.and_then(|it| it.ticks))
                    .and_then(|(now, then)| now.busy_since(then));
                let mut finding =
                    Finding { ticks, ..Finding::new(machine, HealthState::Healthy, None) };
                let named =
                    mortise_model::policy::VITALS.into_iter().zip([cpu, load, memory, disk]);
                finding
                    .health
                    .metrics
                    .extend(named.filter_map(|(name, it)| Some((name.to_owned(), rounded(it?)))));
                return finding;
            }
            // It answers and refuses, or this server may not ask. Neither says that it is dead.
            Err(failure) if !failure.kind.may_pass() => {
                return Finding::new(machine, HealthState::Unknown, Some(failure.message));
            }
            Err(failure) => failure,
        };
        if fate.is_none() {
            fate = Some(self.fate(machine).await);
        }
        let seen = match &fate {
            Some(Fate::Gone) => "its provider says that it is gone".to_owned(),
            Some(Fate::Changed) => "its provider says that it was stopped or has moved".to_owned(),
            Some(Fate::Untold(why)) => format!("{}; {why}", failure.message),
            _ => failure.message,
        };
        Finding { fate, ..Finding::new(machine, HealthState::Unreachable, Some(seen)) }
    }

    async fn sample(&self, machine: &Object) -> Result<Vitals, Failure> {
        let workplace = self.cx.workplace(machine, &machine.id).await?;
        workplace.connect().await?;
        let Ok(vitals) = timeout(ANSWER, workplace.vitals()).await else {
            // A connection to a machine that has died says nothing, and would never close.
            self.cx.engine.machines.disconnect(&machine.id).await;
            let message = format!("{} gave no answer in {} s", workplace.place(), ANSWER.as_secs());
            return Err(Failure::new(FailureKind::Transient, message));
        };
        vitals
    }

    async fn fate(&self, machine: &Object) -> Fate {
        match read(self.cx, machine, None).await {
            Ok(Some(Entry::Vanished(_))) => Fate::Gone,
            Ok(Some(Entry::Observed { outputs, .. })) => {
                let now = Object { outputs, ..machine.clone() };
                if now.is_off() || now.login() != machine.login() {
                    Fate::Changed
                } else {
                    Fate::Unchanged
                }
            }
            Ok(_) => Fate::Unchanged,
            Err(found) => Fate::Untold(found.message),
        }
    }

    /// None if it has neither a check nor metrics.
    async fn at_resource<'o>(
        &self,
        object: &'o Object,
        machine: Option<&Object>,
    ) -> Option<(&'o Object, Finding)> {
        if !object.is_settled() {
            let failed =
                self.record.progress.failed.get(object.address()).filter(|_| machine.is_some())?;
            return Some((
                object,
                Finding::new(object, HealthState::Failing, Some(failed.message.clone())),
            ));
        }
        let (checked, measured) =
            join(self.check(object, machine), self.metrics(object, machine)).await;
        if checked.is_none() && measured.is_none() {
            return None;
        }
        let mut finding = Finding::new(object, HealthState::Healthy, None);
        let health = &mut finding.health;
        match measured {
            Some(Ok(metrics)) => health.metrics = metrics,
            Some(Err(failure)) => health.seen = Some(format!("no metrics: {}", failure.message)),
            None => {}
        }
        match checked {
            Some(Ok(took)) => drop(
                health.metrics.insert(CHECK_TIME.to_owned(), rounded(took.as_secs_f64() * 1e3)),
            ),
            Some(Err(failure)) => {
                health.state = if failure.kind.may_pass() {
                    HealthState::Failing
                } else {
                    HealthState::Unknown
                };
                health.seen = Some(self.in_one_line(failure));
            }
            None => {}
        }
        Some((object, finding))
    }

    /// With the last thing that was printed. A secret is masked first, since it may span lines.
    fn in_one_line(&self, failure: Failure) -> String {
        let detail = self.cx.secrets.mask(&failure.detail.unwrap_or_default());
        match detail.lines().map(str::trim).rfind(|line| !line.is_empty()) {
            Some(last) => format!("{}: {last:.200}", failure.message),
            None => failure.message,
        }
    }

    async fn check(
        &self,
        object: &Object,
        machine: Option<&Object>,
    ) -> Option<Result<Duration, Failure>> {
        let (probe, machine) = object.placement.ready.as_ref().zip(machine)?;
        let check = async {
            let (workplace, began) =
                (self.cx.workplace(machine, &object.id).await?, Instant::now());
            workplace.probe(probe).await.map(|()| began.elapsed())
        };
        Some(check.await)
    }

    async fn metrics(
        &self,
        object: &Object,
        machine: Option<&Object>,
    ) -> Option<Result<Metrics, Failure>> {
        if locked(self.unmeasured).contains(&object.id) {
            return None;
        }
        let binding =
            self.cx.bind(object).await.ok().filter(|it| it.kind.has_hook(Hook::Metrics))?;
        // Boxed, so that an object with nothing to measure costs next to no memory.
        let measure = Box::pin(async {
            let mut call = self.cx.call_about(&binding, object, None, None).await?;
            if let Some(machine) = machine.filter(|_| object.machine.is_some()) {
                call.reach.workplace = Some(self.cx.workplace(machine, &object.id).await?);
            }
            let _turn = self.cx.turn(&binding).await;
            binding.kind.plugin.metrics(&call.request, &call.reach).await
        });
        let late = || {
            Failure::new(
                FailureKind::Transient,
                format!("they took over {} s", FOR_METRICS.as_secs()),
            )
        };
        let measured =
            timeout(FOR_METRICS, measure).await.unwrap_or_else(|_| Err(late())).transpose();
        if measured.is_none() {
            locked(self.unmeasured).insert(object.id.clone());
        }
        measured
    }
}

fn rounded(value: f64) -> f64 {
    (value * 100.0).round() / 100.0
}
