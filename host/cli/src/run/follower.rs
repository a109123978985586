//! Reads a run's events as they come.

use std::time::Duration;

use mortise_model::DeploymentName;
use mortise_service::{Event, EventKind, Result, Run, RunStatus, Service};

pub const PAGE: usize = 1000;

/// How long a silence may last before asking whether the run is alive.
const SILENCE: Duration = Duration::from_secs(1);

/// Goes on into the run that undoes it, if there is one.
pub struct Follower<'a> {
    service: &'a dyn Service,
    deployment: DeploymentName,
    run: u32,
    after: u64,
    /// The run writes no more, though some of its events may be unread.
    stopped: bool,
    finished: bool,
}

impl<'a> Follower<'a> {
    pub fn of(service: &'a dyn Service, run: &Run) -> Self {
        Self {
            service,
            deployment: run.deployment.clone(),
            run: run.number,
            after: run.first_event.saturating_sub(1),
            stopped: run.status != RunStatus::Running,
            finished: false,
        }
    }

    #[must_use]
    pub fn after(self, after: u64) -> Self {
        Self { after, ..self }
    }

    pub fn run(&self) -> u32 {
        self.run
    }

    /// Empty after a silence, and None at the end. Dropping the future loses no event.
    pub async fn next(&mut self) -> Result<Option<Vec<Event>>> {
        if self.finished {
            return Ok(None);
        }
        let wait = if self.stopped { Duration::ZERO } else { SILENCE };
        let page = self.service.events(&self.deployment, self.after, PAGE, wait).await?;
        if page.is_empty() && self.stopped {
            return Ok(None);
        }
        if page.is_empty() {
            // A run that was killed, or could not write, has no last event.
            let run = self.service.run(&self.deployment, self.run).await?;
            self.stopped = run.status != RunStatus::Running;
        }
        Ok(Some(page.into_iter().take_while(|event| self.accept(event)).collect()))
    }

    fn accept(&mut self, event: &Event) -> bool {
        self.finished |= event.run > self.run;
        if self.finished {
            return false;
        }
        self.after = event.number;
        match event.kind {
            _ if event.run < self.run => {}
            EventKind::RunEnded { undone_by: Some(undo), .. } => {
                (self.run, self.stopped) = (undo, false);
            }
            EventKind::RunEnded { undone_by: None, .. } => self.finished = true,
            _ => {}
        }
        true
    }
}
