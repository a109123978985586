//! Ctrl-C and SIGTERM. The first is passed on, and the second ends the process.

use mortise_model::DeploymentName;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::watch;

use crate::problem::{Kind, Problem, Result};
use crate::screen::Screen;

pub struct Interrupt(watch::Receiver<bool>);

impl Interrupt {
    pub fn listen(screen: Screen, name: DeploymentName) -> Result<Self> {
        let listen = |kind| {
            signal(kind)
                .map_err(|error| Problem::unavailable(format!("cannot handle signals: {error}")))
        };
        let mut ctrl_c = listen(SignalKind::interrupt())?;
        let mut terminate = listen(SignalKind::terminate())?;
        let (first, arrived) = watch::channel(false);
        // A task of its own, so that the second works whatever the command is waiting for.
        tokio::spawn(async move {
            loop {
                tokio::select! {
                    _ = ctrl_c.recv() => {}
                    _ = terminate.recv() => {}
                }
                if first.send_replace(true) {
                    let problem = Problem::new(Kind::Stopped, "left before the run had stopped")
                        .help(format!("nothing is lost: go on with `mortise resume {name}`"));
                    screen.tell(&[spans![]]);
                    std::process::exit(screen.report(&problem).status().into());
                }
            }
        });
        Ok(Self(arrived))
    }

    /// Returns at once if one has already come.
    pub async fn arrived(&self) {
        self.0.clone().wait_for(|arrived| *arrived).await.ok();
    }
}
