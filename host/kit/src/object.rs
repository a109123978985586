//! One object, taken through its steps as the engine would take it.

use std::time::Duration;

use mortise_model::manifest::{Hook, Step};
use mortise_model::plugin::{Observed, Outcome, Reach, Request, Wake};
use mortise_model::{Failure, Json, ObjectId};
use tokio::time::{sleep, timeout};

use crate::cut::{Called, Cut, Cutter};
use crate::report::Fault;
use crate::schema;
use crate::subject::{Subject, fresh_id};

const STEP_LIMIT: Duration = Duration::from_secs(10 * 60);
/// The pauses before retries double from this, and come to about 50 s.
const FIRST_PAUSE: Duration = Duration::from_millis(50);
const RETRIES: u32 = 10;

pub struct Object<'a> {
    pub subject: &'a Subject<'a>,
    pub id: ObjectId,
    pub config: Json,
    pub state: Json,
    /// The state from a first call of `create` that made nothing, and otherwise null. The engine
    /// has it on record before anything exists, so no crash can lose it.
    pub claim: Json,
    pub outputs: Json,
    pub cut: Cut,
}

impl<'a> Object<'a> {
    pub fn new(subject: &'a Subject<'a>, config: &Json, cut: Cut) -> Self {
        let (id, config) = (ObjectId::new(fresh_id()), config.clone());
        Self { subject, id, config, state: Json::Null, claim: Json::Null, outputs: Json::Null, cut }
    }

    pub fn request(&self) -> Request {
        self.subject.request(&self.id, &self.config, &self.state)
    }

    pub async fn steps(&mut self, steps: &[Step]) -> Result<(), Fault> {
        for step in steps {
            self.step(*step, self.request()).await?;
        }
        Ok(())
    }

    /// Makes all the calls under the request's key.
    pub async fn step(&mut self, step: Step, request: Request) -> Result<(), Fault> {
        if !self.subject.spec.steps.contains(&step) {
            return Ok(());
        }
        timeout(STEP_LIMIT, self.calls(step, request)).await.unwrap_or_else(|_| {
            let message = format!("`{step}` had not ended after {} s", STEP_LIMIT.as_secs());
            Err(Fault::new(message, "check what it waits for when it returns `pending`"))
        })
    }

    async fn calls(&mut self, step: Step, mut request: Request) -> Result<(), Fault> {
        let (plugin, reach) = (&*self.subject.kit.plugin, self.subject.reach(&self.id));
        let (mut cutter, mut retries, mut unheard) = (Cutter::new(self.cut), 0, None);
        loop {
            self.subject.trace(step, &request, None);
            let called = cutter.call(plugin, step, &request, &reach).await;
            if let Called::Heard(outcome) | Called::CutOff(Some(outcome)) = &called {
                self.subject.trace(step, &request, state_in(outcome));
            }
            let outcome = match called {
                Called::Heard(outcome) => outcome,
                Called::CutOff(outcome) => {
                    if let Some(Outcome::Done { outputs, .. }) = outcome {
                        unheard = unheard.or(outputs);
                    }
                    request.replay = true;
                    continue;
                }
            };
            let is_first = step == Step::Create && request.state.is_null() && !request.replay;
            if let Some(state) = state_in(&outcome) {
                (request.state, self.state) = (state.clone(), state.clone());
            }
            match outcome {
                Outcome::Done { outputs, .. } => return self.finish(step, outputs, unheard),
                Outcome::Pending { wake, .. } => {
                    wait(step, wake, &reach).await?;
                    if is_first
                        && self.can_read()
                        && matches!(self.read(&self.state).await, Ok(None))
                    {
                        self.claim = self.state.clone();
                    }
                    request.replay = false;
                }
                Outcome::Failed { failure, .. } => {
                    retry(step.as_str(), failure, &mut retries).await?;
                    request.replay = true;
                }
            }
        }
    }

    fn finish(
        &mut self,
        step: Step,
        outputs: Option<Json>,
        unheard: Option<Json>,
    ) -> Result<(), Fault> {
        match (step, outputs) {
            (Step::Create, None) => {
                return Err(Fault::new("`create` gave no outputs", "give them, if only `{}`"));
            }
            (Step::Delete, _) | (_, None) => {}
            (_, Some(outputs)) => {
                self.subject.admit_outputs(step.as_str(), &outputs)?;
                self.outputs = outputs;
            }
        }
        match unheard {
            Some(first) if step == Step::Create => self.expect_same_object(&first),
            _ => Ok(()),
        }
    }

    /// `first` holds the outputs of an earlier `create` under the same key.
    pub fn expect_same_object(&self, first: &Json) -> Result<(), Fault> {
        let Subject { kit, spec, .. } = self.subject;
        // A secret that is made up on the spot cannot be made again, and exists nowhere else.
        let makes_a_secret = kit.plugin.grant().is_inert()
            && schema::properties(&spec.outputs).any(|(_, it)| schema::is_secret(it));
        match self.subject.altered(first, &self.outputs, &[]).filter(|_| !makes_a_secret) {
            None => Ok(()),
            Some(change) => Err(Fault::new(
                format!("`create` under the same key made a second object: it changed {change}"),
                "put the request's `id` on what you create, and look for it before you create",
            )),
        }
    }

    pub fn can_read(&self) -> bool {
        self.subject.spec.hooks.contains(&Hook::Read)
    }

    pub async fn read(&self, state: &Json) -> Result<Option<Observed>, Fault> {
        let request = Request { state: state.clone(), ..self.request() };
        let mut retries = 0;
        loop {
            match self.subject.kit.plugin.read(&request, &self.subject.reach(&self.id)).await {
                Ok(seen) => return Ok(seen),
                Err(failure) => retry("read", failure, &mut retries).await?,
            }
        }
    }
}

fn state_in(outcome: &Outcome) -> Option<&Json> {
    match outcome {
        Outcome::Done { state, .. } => Some(state),
        Outcome::Pending { state, .. } | Outcome::Failed { state, .. } => state.as_ref(),
    }
}

/// Pauses before the next try, if there is to be one.
async fn retry(call: &str, failure: Failure, retries: &mut u32) -> Result<(), Fault> {
    if !failure.kind.may_pass() || *retries == RETRIES {
        return Err(Fault::failed(call, failure));
    }
    sleep(FIRST_PAUSE * 2u32.pow(*retries)).await;
    *retries += 1;
    Ok(())
}

async fn wait(step: Step, wake: Wake, reach: &Reach) -> Result<(), Fault> {
    match (wake, &reach.workplace) {
        (Wake::Delay(delay), _) => {
            sleep(delay.max(Duration::from_millis(1))).await;
            Ok(())
        }
        (Wake::Job(key), Some(workplace)) => {
            let ended = workplace.follow(&key, 0, &|_| {}).await;
            ended.map_err(|failure| Fault::failed(step.as_str(), failure))
        }
        (Wake::Job(_), None) => Err(Fault::new(
            format!("`{step}` waits for a job, and has no machine"),
            "set `needs_machine` in the manifest",
        )),
        (Wake::Signal(url), _) => {
            let signals = reach.signals.as_ref().expect("the kit gives every call signals");
            signals.next(&url).await.map_err(|failure| Fault::failed(step.as_str(), failure))
        }
    }
}
