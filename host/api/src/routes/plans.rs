//! Finding out what is wrong, and what would happen.

use axum::Json;
use axum::extract::State;
use mortise_model::DeploymentName;
use mortise_model::ids::PlanId;
use mortise_service::{CheckReport, Order, Plan, Work};

use super::runs::launch;
use crate::access::scope::Token;
use crate::app::{App, Shared};
use crate::http::body::{Body, Keyed};
use crate::http::extract::Path;
use crate::http::route::{DEPLOYER, Route, VIEWER};
use crate::intake::Intake;
use crate::launcher::Launched;
use crate::problem::{Code, Problem, Result};
use crate::requests::{ApproveRequest, CheckRequest, PlanRequest};

pub fn routes() -> Vec<Route> {
    vec![
        Route::new(
            "check",
            "POST /v1/check",
            DEPLOYER,
            check,
            "Check a blueprint\nIts mistakes are in the report, which comes with status 200.",
        )
        .changing_nothing()
        .refusing(&[Code::NotFound]),
        Route::new(
            "createPlan",
            "POST /v1/deployments/{deployment}/plans",
            DEPLOYER,
            create,
            "Plan a change\nIt changes nothing, and the deployment need not exist yet.",
        )
        .refusing(&[Code::Busy, Code::Conflict]),
        Route::new("getPlan", "GET /v1/plans/{plan}", VIEWER, get, "Read a saved plan"),
        Route::new(
            "approvePlan",
            "POST /v1/plans/{plan}/approve",
            DEPLOYER,
            approve,
            "Run a saved plan\nIt is refused as `stale` unless the plan is still what would happen.",
        ),
    ]
}

async fn check(
    State(app): State<Shared>,
    token: Token,
    Body(CheckRequest { source, particulars, online }): Body<CheckRequest>,
) -> Result<Json<CheckReport>> {
    let submission = Intake { app: &app, token: &token }.submission(source, particulars).await?;
    let report = app.host.check(&token.caller(), submission, online).await;
    let mut report = report.map_err(|error| app.withheld.explain(error))?;
    app.withheld.explain_each(&mut report.diagnostics);
    Ok(Json(report))
}

async fn create(
    State(app): State<Shared>,
    token: Token,
    Path(name): Path<DeploymentName>,
    Keyed(request, claim): Keyed<PlanRequest>,
) -> Result<Json<Plan>> {
    let plan = async {
        let save = request.save;
        let goal = Intake { app: &app, token: &token }.goal(request).await?;
        let plan = app.host.plan(&token.caller(), &name, goal, save).await;
        plan.map_err(|error| app.withheld.explain(error))
    };
    app.answers.once(claim.as_ref(), plan).await.map(Json)
}

async fn get(
    State(app): State<Shared>,
    token: Token,
    Path(id): Path<PlanId>,
) -> Result<Json<Plan>> {
    saved(&app, &token, &id).await.map(Json)
}

async fn approve(
    State(app): State<Shared>,
    token: Token,
    Path(id): Path<PlanId>,
    Keyed(request, claim): Keyed<ApproveRequest>,
) -> Result<Launched> {
    let order = async {
        let planned = saved(&app, &token, &id).await?.deployment;
        if let Some(meant) = request.deployment.filter(|meant| *meant != planned) {
            let detail = format!("the plan `{id}` is for `{planned}`, and not for `{meant}`");
            return Err(Problem::new(Code::Invalid, detail));
        }
        Ok((planned, Order { work: Work::Saved(id), rollback: request.rollback_on_failure }))
    };
    launch(&app, &token, claim, order).await
}

/// The path names no deployment, so the guard has not applied the token's limits.
async fn saved(app: &App, token: &Token, id: &PlanId) -> Result<Plan> {
    let plan = app.host.saved_plan(id).await?;
    token.require_deployment(app.host.as_ref(), &plan.deployment).await?;
    token.require_target(&plan.target)?;
    Ok(plan)
}
