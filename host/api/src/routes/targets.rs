//! Where deployments can go.

use axum::Json;
use axum::extract::State;
use mortise_service::{TargetDetails, TargetInfo, TargetTest};

use crate::access::scope::Token;
use crate::app::Shared;
use crate::http::extract::Path;
use crate::http::route::{DEPLOYER, Route, VIEWER};
use crate::problem::Result;

pub fn routes() -> Vec<Route> {
    vec![
        Route::new(
            "listTargets",
            "GET /v1/targets",
            VIEWER,
            list,
            "List the targets that the token may use",
        ),
        Route::new(
            "getTarget",
            "GET /v1/targets/{target}",
            DEPLOYER,
            show,
            "Read a target's settings, and where its credentials come from\n\
             It holds no secret, and the cloud is not asked.",
        ),
        Route::new(
            "testTarget",
            "POST /v1/targets/{target}/test",
            DEPLOYER,
            test,
            "Log in to a target, and ask what could be made there\nIt changes nothing.",
        )
        .changing_nothing(),
    ]
}

async fn list(State(app): State<Shared>, token: Token) -> Result<Json<Vec<TargetInfo>>> {
    let mut targets = app.host.targets().await?;
    targets.retain(|target| token.covers_target(&target.name));
    Ok(Json(targets))
}

async fn show(
    State(app): State<Shared>,
    token: Token,
    Path(name): Path<String>,
) -> Result<Json<TargetDetails>> {
    let details = app.host.target(&token.caller(), &name).await;
    details.map(Json).map_err(|error| app.withheld.explain(error))
}

async fn test(
    State(app): State<Shared>,
    token: Token,
    Path(name): Path<String>,
) -> Result<Json<TargetTest>> {
    let test = app.host.test_target(&token.caller(), &name).await;
    test.map(Json).map_err(|error| app.withheld.explain(error))
}
