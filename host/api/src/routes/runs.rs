//! Starting, following and stopping runs.

use axum::Json;
use axum::extract::State;
use mortise_model::DeploymentName;
use mortise_service::{Goal, Order, Run, Work};

use crate::access::scope::Token;
use crate::app::{App, Shared};
use crate::http::answer::Accepted;
use crate::http::body::Keyed;
use crate::http::extract::Path;
use crate::http::route::{DEPLOYER, Route, VIEWER};
use crate::idempotency::Claim;
use crate::intake::Intake;
use crate::launcher::Launched;
use crate::problem::{Code, Problem, Result};
use crate::requests::{
    ActRequest, ApplyRequest, HealRequest, ResumeRequest, RollbackRequest, RunRequest,
    ScaleRequest, Terms,
};

pub fn routes() -> Vec<Route> {
    vec![
        Route::new(
            "apply",
            "POST /v1/deployments/{deployment}/apply",
            DEPLOYER,
            apply,
            "Create or change a deployment",
        ),
        Route::new(
            "destroy",
            "POST /v1/deployments/{deployment}/destroy",
            DEPLOYER,
            destroy,
            "Delete all of a deployment's resources",
        ),
        Route::new(
            "resume",
            "POST /v1/deployments/{deployment}/resume",
            DEPLOYER,
            resume,
            "Carry on from a run that did not finish",
        ),
        Route::new(
            "rollback",
            "POST /v1/deployments/{deployment}/rollback",
            DEPLOYER,
            rollback,
            "Go back to an earlier revision",
        ),
        Route::new(
            "heal",
            "POST /v1/deployments/{deployment}/heal",
            DEPLOYER,
            heal,
            "Repair drift, and restart what fails its check",
        ),
        Route::new(
            "scale",
            "POST /v1/deployments/{deployment}/scale",
            DEPLOYER,
            scale,
            "Set an input that a policy scales",
        ),
        Route::new(
            "act",
            "POST /v1/deployments/{deployment}/act",
            DEPLOYER,
            act,
            "Run one of a resource's actions",
        ),
        Route::new(
            "cancel",
            "POST /v1/deployments/{deployment}/cancel",
            DEPLOYER,
            cancel,
            "Ask the run under way to stop",
        )
        .refusing(&[Code::Conflict]),
        Route::new(
            "getRun",
            "GET /v1/deployments/{deployment}/runs/{run}",
            VIEWER,
            get,
            "Read one run",
        ),
    ]
}

/// Waits for recovery, so that a new run never races one that is being resumed.
pub async fn launch(
    app: &App,
    token: &Token,
    claim: Option<Claim>,
    order: impl Future<Output = Result<(DeploymentName, Order)>>,
) -> Result<Launched> {
    let order = async {
        tokio::select! {
            biased;
            () = app.stages.draining.cancelled() => {
                Err(Problem::new(Code::Unavailable, "the server is stopping, and starts no run")
                    .help("send the request again once it is back"))
            }
            () = app.stages.recovered.cancelled() => order.await,
        }
    };
    let launched = app.launcher.launch(&token.caller(), claim.as_ref(), order).await;
    launched.map_err(|problem| app.withheld.explain(problem))
}

fn order(goal: Goal, Terms { approved, rollback_on_failure }: Terms) -> Order {
    Order { work: Work::Goal { goal, approved }, rollback: rollback_on_failure }
}

async fn apply(
    State(app): State<Shared>,
    token: Token,
    Path(name): Path<DeploymentName>,
    Keyed(request, claim): Keyed<ApplyRequest>,
) -> Result<Launched> {
    let ApplyRequest { source, particulars, choices, terms } = request;
    let intake = Intake { app: &app, token: &token };
    let goal = intake.up(source, particulars, choices);
    launch(&app, &token, claim, async { Ok((name, order(goal.await?, terms))) }).await
}

async fn destroy(
    State(app): State<Shared>,
    token: Token,
    Path(name): Path<DeploymentName>,
    Keyed(RunRequest { terms }, claim): Keyed<RunRequest>,
) -> Result<Launched> {
    launch(&app, &token, claim, async { Ok((name, order(Goal::Down, terms))) }).await
}

async fn resume(
    State(app): State<Shared>,
    token: Token,
    Path(name): Path<DeploymentName>,
    Keyed(ResumeRequest { mended, terms }, claim): Keyed<ResumeRequest>,
) -> Result<Launched> {
    let intake = Intake { app: &app, token: &token };
    let goal = intake.resume(mended);
    launch(&app, &token, claim, async { Ok((name, order(goal.await?, terms))) }).await
}

async fn rollback(
    State(app): State<Shared>,
    token: Token,
    Path(name): Path<DeploymentName>,
    Keyed(RollbackRequest { revision, terms }, claim): Keyed<RollbackRequest>,
) -> Result<Launched> {
    let goal = Goal::Rollback { revision };
    launch(&app, &token, claim, async { Ok((name, order(goal, terms))) }).await
}

async fn heal(
    State(app): State<Shared>,
    token: Token,
    Path(name): Path<DeploymentName>,
    Keyed(HealRequest { options, terms }, claim): Keyed<HealRequest>,
) -> Result<Launched> {
    launch(&app, &token, claim, async { Ok((name, order(Goal::Heal(options), terms))) }).await
}

async fn scale(
    State(app): State<Shared>,
    token: Token,
    Path(name): Path<DeploymentName>,
    Keyed(ScaleRequest { resize, terms }, claim): Keyed<ScaleRequest>,
) -> Result<Launched> {
    launch(&app, &token, claim, async { Ok((name, order(Goal::Scale(resize), terms))) }).await
}

async fn act(
    State(app): State<Shared>,
    token: Token,
    Path(name): Path<DeploymentName>,
    Keyed(ActRequest { options, approved }, claim): Keyed<ActRequest>,
) -> Result<Launched> {
    let terms = Terms { approved, rollback_on_failure: false };
    launch(&app, &token, claim, async { Ok((name, order(Goal::Act(options), terms))) }).await
}

async fn cancel(
    State(app): State<Shared>,
    token: Token,
    Path(name): Path<DeploymentName>,
) -> Result<Accepted<Run>> {
    Ok(Accepted(app.host.cancel(&token.caller(), &name).await?))
}

async fn get(
    State(app): State<Shared>,
    Path((name, number)): Path<(DeploymentName, u32)>,
) -> Result<Json<Run>> {
    Ok(Json(app.host.run(&name, number).await?))
}
