//! Seeing a run through: its plan, the user's consent, its progress and its end.

pub mod follower;
mod interrupt;
mod progress;

use std::collections::BTreeMap;
use std::time::Duration;

use mortise_model::DeploymentName;
use mortise_service::{ErrorKind, Goal, GoalKind, Order, Plan, Run, RunStatus, Started, Work};
use serde_json::json;

use self::follower::Follower;
use self::interrupt::Interrupt;
use self::progress::Progress;
use crate::context::Context;
use crate::problem::{Exit, Kind, Problem, Result};
use crate::render::outcome::{self, Totals};
use crate::render::text::yellow;
use crate::render::{self, deployment};

/// Takes a deployment to `goal`. What is approved is what runs, or the service refuses it.
pub async fn reach(context: &Context, name: &DeploymentName, goal: Goal, rollback: bool) -> Result {
    let mut approved = None;
    if !context.globals.yes {
        let plan = context.service()?.plan(&context.caller, name, goal.clone(), false).await?;
        approve(context, &plan)?;
        approved = Some(plan.fingerprint);
    }
    carry_out(context, name, Order { work: Work::Goal { goal, approved }, rollback }).await
}

/// Shows the plan and asks, unless `--yes` was given or nothing would change.
pub fn approve(context: &Context, plan: &Plan) -> Result<()> {
    if context.globals.yes {
        return Ok(());
    }
    // It goes with the question, which must be seen whatever stdout is for.
    let screen = &context.screen;
    screen.tell(&[screen.diagnostics(&plan.diagnostics), render::plan::plan(plan)].concat());
    match plan.goal {
        _ if plan.changes.is_empty() => Ok(()),
        GoalKind::Down => context.confirm(&format!("Destroy {}?", plan.deployment)),
        GoalKind::Action => context.confirm("Run it?"),
        _ => context.confirm("Make these changes?"),
    }
}

pub async fn carry_out(context: &Context, name: &DeploymentName, order: Order) -> Result {
    let (service, screen) = (context.service()?, &context.screen);
    let interrupt = Interrupt::listen(screen.clone(), name.clone())?;
    let Started { run, plan } = start(context, name, order, &interrupt).await?;
    if context.globals.yes && !screen.json {
        screen.diagnose(&plan.diagnostics);
        screen.say(&render::plan::plan(&plan));
    }

    let lost = |problem: Problem| {
        let help = format!("`mortise status {name}` shows what became of run {}", run.number);
        Problem { help: problem.help.or(Some(help)), ..problem }
    };
    let totals = watch(context, &run, !plan.changes.is_empty(), &interrupt).await.map_err(lost)?;
    let run = service.run(name, run.number).await?;
    let undo = match run.undone_by {
        Some(number) => Some(service.run(name, number).await?),
        None => None,
    };
    let status = service.status(name).await?;

    let nothing = Totals::default();
    let totals = |run: &Run| totals.get(&run.number).unwrap_or(&nothing);
    if screen.json {
        screen.document(&json!({
            "deployment": name,
            "status": status.status,
            "run": run,
            "plan": plan,
            "outputs": status.outputs,
            "recap": totals(&run).recap,
            "undo": undo,
        }));
    } else {
        for run in [Some(&run), undo.as_ref()].into_iter().flatten() {
            conclude(context, run, totals(run));
        }
        match undo.as_ref().unwrap_or(&run) {
            last if last.status != RunStatus::Succeeded => {
                screen.tell(&outcome::next(last, totals(last).recap.failed_phase.as_deref()));
            }
            last if last.goal == GoalKind::Action => {}
            _ => screen.say(&deployment::titled_outputs(&status.outputs)),
        }
    }
    Ok(Exit::success_if(run.status == RunStatus::Succeeded))
}

/// Planning can be slow and changes nothing, so an interrupt does not wait long for it.
async fn start(
    context: &Context,
    name: &DeploymentName,
    order: Order,
    interrupt: &Interrupt,
) -> Result<Started> {
    let given_up = async {
        interrupt.arrived().await;
        tokio::time::sleep(Duration::from_secs(1)).await;
    };
    tokio::select! {
        started = context.service()?.start(&context.caller, name, order) => Ok(started?),
        () = given_up => Err(Problem::new(Kind::Stopped, "interrupted while planning")
            .help(format!("`mortise status {name}` shows whether a run had begun"))),
    }
}

/// Shows progress until the run, and any run that undoes it, has ended.
async fn watch(
    context: &Context,
    run: &Run,
    has_work: bool,
    interrupt: &Interrupt,
) -> Result<BTreeMap<u32, Totals>> {
    let service = context.service()?;
    let mut follower = Follower::of(service, run);
    let mut progress = Progress::new(&context.screen, run, has_work);
    let mut totals = BTreeMap::<u32, Totals>::new();
    let mut cancelled = None;
    loop {
        let events = tokio::select! {
            biased;
            () = interrupt.arrived(), if cancelled != Some(follower.run()) => {
                cancelled = Some(follower.run());
                progress.note(yellow("Cancelling. Interrupt again to leave at once."));
                match service.cancel(&context.caller, &run.deployment).await {
                    // It ended by itself meanwhile.
                    Err(error) if error.kind == ErrorKind::Conflict => {}
                    Err(error) => progress.note(yellow(format!("Cannot cancel: {error}"))),
                    Ok(_) => {}
                }
                continue;
            }
            events = follower.next() => events?,
        };
        let Some(events) = events else { return Ok(totals) };
        events.iter().for_each(|event| totals.entry(event.run).or_default().add(event));
        progress.show(&events);
    }
}

/// The cause comes first, and then what followed from it.
fn conclude(context: &Context, run: &Run, totals: &Totals) {
    let (screen, ending) = (&context.screen, outcome::ending(run, totals));
    screen.say(&render::recap::recap(&totals.recap));
    if run.status == RunStatus::Succeeded {
        screen.diagnose(&run.diagnostics);
        screen.say(&[vec![spans![]], ending].concat());
    } else {
        screen.tell(&[vec![spans![]], screen.diagnostics(&run.diagnostics), ending].concat());
    }
}
