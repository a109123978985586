use mortise_model::DeploymentName;
use serde_json::json;

use crate::context::Context;
use crate::problem::{Exit, Result};
use crate::render::outcome::{self, Totals};
use crate::run::follower::Follower;

#[derive(clap::Args)]
pub struct Cancel {
    /// The deployment
    name: DeploymentName,
}

impl Cancel {
    pub async fn run(self, context: &Context) -> Result {
        let name = &self.name;
        context.confirm(&format!("Cancel the run of {name}?"))?;
        let service = context.service()?;
        let run = service.cancel(&context.caller, name).await?;
        context.screen.say(&[spans![format!("Waiting for run {} to stop.", run.number)]]);

        let (mut follower, mut totals) = (Follower::of(service, &run), Totals::default());
        while let Some(events) = follower.next().await? {
            events
                .iter()
                .filter(|event| event.run == run.number)
                .for_each(|event| totals.add(event));
        }
        let (run, status) = (service.run(name, run.number).await?, service.status(name).await?);
        let answer = json!({ "deployment": name, "status": status.status, "run": run });
        context.screen.answer(&answer, |_| {
            [outcome::ending(&run, &totals), outcome::next(&status.last_run, None)].concat()
        });
        Ok(Exit::Success)
    }
}
