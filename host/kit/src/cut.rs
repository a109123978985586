//! Cutting a call off, as a crash would.

use std::sync::Arc;
use std::time::Duration;

use mortise_model::manifest::Step;
use mortise_model::plugin::{CapabilityCall, Observer, Outcome, Plugin, Reach, Request};
use tokio::sync::watch;

/// A step is not dropped later than after this many requests and commands in one call.
const LATEST_DROP: usize = 12;
/// Stands for the restart after a crash, in which a request that was on its way arrives.
const RESTART: Duration = Duration::from_millis(200);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cut {
    Never,
    /// Every call runs to its end twice, and the first answer is thrown away.
    Answers,
    /// A step is dropped after its first request or command, its replay after the second, and so
    /// on until a call gets through.
    Midway,
}

pub enum Called {
    Heard(Outcome),
    /// With the answer that the host would not have got, if the call came so far.
    CutOff(Option<Outcome>),
}

/// Makes the calls of one step.
pub struct Cutter {
    cut: Cut,
    calls: usize,
    drops: usize,
}

impl Cutter {
    pub fn new(cut: Cut) -> Self {
        Self { cut, calls: 0, drops: 0 }
    }

    pub async fn call(
        &mut self,
        plugin: &dyn Plugin,
        step: Step,
        request: &Request,
        reach: &Reach,
    ) -> Called {
        self.calls += 1;
        let wire = Arc::new(Tripwire::default());
        let reach = Reach { observer: wire.clone(), ..reach.clone() };
        let call = plugin.step(step, request, &reach);
        match self.cut {
            Cut::Answers if self.calls % 2 == 1 => Called::CutOff(Some(call.await)),
            Cut::Midway if self.drops < LATEST_DROP => {
                let mut uses = wire.0.subscribe();
                let answer = tokio::select! {
                    biased;
                    _ = uses.wait_for(|uses| *uses > self.drops) => None,
                    answer = call => Some(answer),
                };
                match answer {
                    Some(answer) if *uses.borrow() <= self.drops => return Called::Heard(answer),
                    Some(_) => {}
                    None => tokio::time::sleep(RESTART).await,
                }
                self.drops += 1;
                Called::CutOff(answer)
            }
            _ => Called::Heard(call.await),
        }
    }
}

/// Counts the requests and commands that a call has finished.
#[derive(Default)]
pub struct Tripwire(watch::Sender<usize>);

impl Observer for Tripwire {
    fn log(&self, _: &str) {}

    fn used(&self, call: CapabilityCall) {
        if call.capability != "files" {
            self.0.send_modify(|uses| *uses += 1);
        }
    }
}
