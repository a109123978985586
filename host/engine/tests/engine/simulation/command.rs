//! One command in one process, with whatever disturbs it.

use std::time::Duration;

use mortise_engine::Engine;
use mortise_model::Digest;
use mortise_service::{
    Action, DeploymentStatus, Error, ErrorKind, Goal, HealOptions, Host, Order, Run, Service,
    Started, Work,
};
use tokio::time::{sleep, timeout};

use crate::fakes::{LAG, Link, caller, name};

/// A run that takes longer by the simulated clock has hung.
const LONGEST_RUN: Duration = Duration::from_secs(20 * 60);

#[derive(Clone)]
pub enum Command {
    Start {
        goal: Goal,
        rollback: bool,
    },
    /// A server starts, and takes up the run that was interrupted.
    Recover,
    /// Ends an interrupted run for good.
    Cancel,
}

/// What happens so many milliseconds into a command.
#[derive(Clone, Copy, Debug)]
pub enum Meddling {
    Cancel(u64),
    CancelFromElsewhere(u64),
    Drain(u64),
    Kill(u64),
    /// Another process tries to run the same deployment.
    Rival(u64),
}

/// How a process that did not crash found things as it ended.
pub struct Ending {
    pub refusal: Option<Error>,
    /// The runs that it began.
    pub runs: Vec<Run>,
}

fn order(goal: Goal, rollback: bool) -> Order {
    Order { work: Work::Goal { goal, approved: None }, rollback }
}

pub async fn carry_out(link: &Link, command: Command, meddling: Option<Meddling>) -> Ending {
    let engine = link.engine();
    let earlier = link.with(|world| world.disk.summary()).map_or(0, |it| it.last_run);
    let meddler = meddling.map(|it| tokio::spawn(meddle(link.clone(), engine.clone(), it)));
    let work = async {
        let refusal = match command {
            Command::Start { goal, rollback } => {
                let started = engine.start(&caller(), &name(), order(goal, rollback)).await;
                started.map(|started| check_plan(link, &started)).err()
            }
            Command::Recover => engine.recover().await.err(),
            Command::Cancel => engine.cancel(&caller(), &name()).await.err(),
        };
        link.idle().await;
        refusal
    };
    let refusal = timeout(LONGEST_RUN, work).await.unwrap_or_else(|_| {
        link.with(|world| world.violate("the run hung".into()));
        None
    });
    meddler.inspect(|meddler| meddler.abort());
    let mut runs = match engine.history(&name()).await {
        Ok(history) => history.runs,
        Err(error) if error.kind == ErrorKind::NotFound => Vec::new(),
        Err(error) => panic!("the record cannot be read: {error}"),
    };
    runs.retain(|run| run.number > earlier);
    Ending { refusal, runs }
}

/// Steps are held to the outline in a run's first event, so that must be the plan that was shown.
fn check_plan(link: &Link, started: &Started) {
    let changes = started.plan.changes.iter().filter(|it| it.action != Action::Keep);
    let shown = changes.map(|it| (it.resource.clone(), it.action)).collect();
    link.with(|world| {
        world.saw_public("a plan", &serde_json::to_string(&started.plan).unwrap());
        if world.watch.planned != shown {
            world
                .violate(format!("the plan showed {shown:?}, and the run set out to do otherwise"));
        }
    });
}

async fn meddle(link: Link, engine: Engine, meddling: Meddling) {
    use Meddling::{Cancel, CancelFromElsewhere, Drain, Kill, Rival};
    let (Cancel(after) | CancelFromElsewhere(after) | Drain(after) | Kill(after) | Rival(after)) =
        meddling;
    sleep(Duration::from_millis(after)).await;
    let running = link.with(|world| {
        world.note(format_args!("{meddling:?}"));
        let status = world.disk.summary().map(|it| it.status);
        world.disk.is_leased() && status == Some(DeploymentStatus::Running)
    });
    match meddling {
        Cancel(_) => drop(engine.cancel(&caller(), &name()).await),
        CancelFromElsewhere(_) => drop(link.engine().cancel(&caller(), &name()).await),
        Drain(_) => engine.drain().await,
        Kill(_) => link.with(|world| world.crash()),
        Rival(_) if running => {
            // The first may end just then, so the second has an approval that fits no plan.
            let work = Work::Goal { goal: Goal::Down, approved: Some(Digest::of(b"")) };
            let order = Order { work, rollback: false };
            let second = link.engine().start(&caller(), &name(), order).await;
            let status = link.with(|world| world.disk.summary()).map(|it| it.status);
            let over = status != Some(DeploymentStatus::Running);
            if !second.is_err_and(|error| error.kind == ErrorKind::Busy || over) {
                link.with(|world| world.violate("a second run was not refused as busy".into()));
            }
        }
        Rival(_) => {}
    }
}

/// After a success, and once the cloud has caught up, there must be nothing left to do.
pub async fn check_settled(link: &Link) {
    sleep(Duration::from_millis(LAG)).await;
    let plan = link
        .engine()
        .plan(
            &caller(),
            &name(),
            Goal::Heal(HealOptions { skip_checks: true, ..HealOptions::default() }),
            false,
        )
        .await;
    let left = plan.map(|plan| plan.changes);
    if !left.as_ref().is_ok_and(Vec::is_empty) {
        link.with(|world| world.violate(format!("the next plan is not empty: {left:?}")));
    }
}
