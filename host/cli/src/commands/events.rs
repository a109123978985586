use std::time::Duration;

use mortise_model::DeploymentName;
use mortise_service::{Event, Service};

use crate::context::Context;
use crate::problem::{Exit, Result};
use crate::render::event;
use crate::run::follower::{Follower, PAGE};
use crate::screen::Screen;

#[derive(clap::Args)]
pub struct Events {
    /// The deployment
    name: DeploymentName,
    /// Go on until the run ends; with --json, print one object a line
    #[arg(long, short)]
    follow: bool,
    /// Only this run
    #[arg(long, value_name = "N")]
    run: Option<u32>,
}

impl Events {
    pub async fn run(self, context: &Context) -> Result {
        let (service, screen) = (context.service()?, &context.screen);
        let (run, after) = match self.run {
            Some(number) => {
                let run = service.run(&self.name, number).await?;
                let after = run.first_event.saturating_sub(1);
                (run, after)
            }
            None => (service.status(&self.name).await?.last_run, 0),
        };
        if self.follow {
            follow(Follower::of(service, &run).after(after), screen).await?;
        } else {
            let events = self.so_far(service, after, run.number).await?;
            screen.answer(&events, |events| event::dated(events));
        }
        Ok(Exit::Success)
    }

    async fn so_far(&self, service: &dyn Service, after: u64, last_run: u32) -> Result<Vec<Event>> {
        let mut events = Vec::<Event>::new();
        loop {
            let (known, after) = (events.len(), events.last().map_or(after, |last| last.number));
            let page = service.events(&self.name, after, PAGE, Duration::ZERO).await?;
            events.extend(page.into_iter().take_while(|event| event.run <= last_run));
            if events.len() == known {
                return Ok(events);
            }
        }
    }
}

async fn follow(mut follower: Follower<'_>, screen: &Screen) -> Result<()> {
    while !screen.is_unread()
        && let Some(events) = follower.next().await?
    {
        if screen.json { screen.json_lines(&events) } else { screen.say(&event::dated(&events)) }
    }
    Ok(())
}
