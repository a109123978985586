//! Tokens and the audit.

use axum::Json;
use axum::extract::State;

use crate::access::audit::AuditEntry;
use crate::access::scope::Token;
use crate::access::tokens::{IssuedToken, TokenRequest};
use crate::app::Shared;
use crate::http::answer::Created;
use crate::http::body::{Body, JsonBody};
use crate::http::extract::{Path, Query};
use crate::http::route::{ADMINISTRATOR, Route, VIEWER};
use crate::name::Name;
use crate::paging::{Page, Paging};
use crate::problem::{Code, Result};

pub fn routes() -> Vec<Route> {
    vec![
        Route::new(
            "whoAmI",
            "GET /v1/whoami",
            VIEWER,
            who_am_i,
            "Read the role and limits of the token that asks",
        ),
        Route::new(
            "listTokens",
            "GET /v1/tokens",
            ADMINISTRATOR,
            list,
            "List tokens, revoked and expired ones included",
        ),
        Route::new("createToken", "POST /v1/tokens", ADMINISTRATOR, create, "Issue a token")
            .refusing(&[Code::Conflict]),
        Route::new(
            "getToken",
            "GET /v1/tokens/{token}",
            ADMINISTRATOR,
            get,
            "Read one token, by its name",
        ),
        Route::new(
            "revokeToken",
            "POST /v1/tokens/{token}/revoke",
            ADMINISTRATOR,
            revoke,
            "Revoke a token, by its name\nIts open streams end. The runs that it started go on.",
        ),
        Route::new(
            "listAudit",
            "GET /v1/audit",
            ADMINISTRATOR,
            audit,
            "List attempted changes, newest first",
        ),
    ]
}

async fn who_am_i(token: Token) -> Json<Token> {
    Json(token)
}

async fn list(
    State(app): State<Shared>,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<Token>>> {
    Ok(Json(app.tokens.page(&paging).await?))
}

impl JsonBody for TokenRequest {}

/// It takes no `Idempotency-Key`, since remembering the answer would put the secret in the store.
async fn create(
    State(app): State<Shared>,
    token: Token,
    Body(request): Body<TokenRequest>,
) -> Result<Created<IssuedToken>> {
    let issued = app.tokens.issue(token.name.as_str(), request).await?;
    Ok(Created(format!("/v1/tokens/{}", issued.token.name), issued))
}

async fn get(State(app): State<Shared>, Path(name): Path<Name>) -> Result<Json<Token>> {
    Ok(Json(app.tokens.get(&name).await?))
}

async fn revoke(State(app): State<Shared>, Path(name): Path<Name>) -> Result<Json<Token>> {
    Ok(Json(app.tokens.revoke(&name).await?))
}

async fn audit(
    State(app): State<Shared>,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<AuditEntry>>> {
    Ok(Json(app.audit.page(&paging).await?))
}
