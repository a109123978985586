//! Where to tell of runs that end. The server calls these URLs, so only administrators choose them.

use axum::Json;
use axum::extract::State;
use axum::response::NoContent;

use crate::app::Shared;
use crate::http::answer::Created;
use crate::http::body::{Body, JsonBody};
use crate::http::extract::{Path, Query};
use crate::http::route::{ADMINISTRATOR, Route};
use crate::name::Name;
use crate::paging::{Page, Paging};
use crate::problem::{Code, Result};
use crate::webhooks::{NewWebhook, Webhook, WebhookRequest};

pub fn routes() -> Vec<Route> {
    vec![
        Route::new("listWebhooks", "GET /v1/webhooks", ADMINISTRATOR, list, "List webhooks"),
        Route::new(
            "createWebhook",
            "POST /v1/webhooks",
            ADMINISTRATOR,
            create,
            "Add a webhook\nIt is sent a signed `WebhookMessage` when a run ends.",
        )
        .refusing(&[Code::Conflict]),
        Route::new(
            "getWebhook",
            "GET /v1/webhooks/{webhook}",
            ADMINISTRATOR,
            get,
            "Read a webhook, with its last attempt",
        ),
        Route::new(
            "deleteWebhook",
            "DELETE /v1/webhooks/{webhook}",
            ADMINISTRATOR,
            delete,
            "Delete a webhook and its unsent messages",
        ),
    ]
}

async fn list(
    State(app): State<Shared>,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<Webhook>>> {
    Ok(Json(app.webhooks.page(&paging).await?))
}

impl JsonBody for WebhookRequest {}

async fn create(
    State(app): State<Shared>,
    Body(request): Body<WebhookRequest>,
) -> Result<Created<NewWebhook>> {
    let added = app.webhooks.add(request).await?;
    Ok(Created(format!("/v1/webhooks/{}", added.webhook.name), added))
}

async fn get(State(app): State<Shared>, Path(name): Path<Name>) -> Result<Json<Webhook>> {
    Ok(Json(app.webhooks.get(&name).await?))
}

async fn delete(State(app): State<Shared>, Path(name): Path<Name>) -> Result<NoContent> {
    app.webhooks.remove(&name).await?;
    Ok(NoContent)
}
