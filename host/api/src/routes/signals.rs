//! What machines send to a signal URL. Its signature stands in for a token.

use std::convert::Infallible;
use std::marker::PhantomData;

use axum::Json;
use axum::extract::{FromRequest, Request, State};

use crate::app::Shared;
use crate::http::extract::Path;
use crate::http::route::{Access, Route};
use crate::openapi::operation::{Documented, Operation};
use crate::problem::{Code, Result};
use crate::signals::message::{CloudFormationSignal, Form, HeatSignal, Receipt};

const REFUSALS: [Code; 5] =
    [Code::Forbidden, Code::Gone, Code::Conflict, Code::TooLarge, Code::TooSlow];

pub fn routes() -> Vec<Route> {
    vec![
        Route::new(
            "putSignal",
            "PUT /v1/signals/{signature}",
            Access::Anyone,
            receive::<CloudFormationSignal>,
            "Send a signal in CloudFormation's form\n\
             The URL comes from a `signal-handle`. The content type is not looked at.",
        )
        .refusing(&REFUSALS),
        Route::new(
            "postSignal",
            "POST /v1/signals/{signature}",
            Access::Anyone,
            receive::<HeatSignal>,
            "Send a signal in Heat's form\n\
             The URL comes from a `signal-handle`. The content type is not looked at.",
        )
        .refusing(&REFUSALS),
    ]
}

async fn receive<F: Form>(
    State(app): State<Shared>,
    Path(token): Path<String>,
    Unread(request, _): Unread<F>,
) -> Result<Json<Receipt>> {
    app.inbox.receiver().receive::<F>(&token, request).await
}

/// A request whose body should be an `F`, and has yet to be read.
struct Unread<F>(Request, PhantomData<F>);

impl<F> FromRequest<Shared> for Unread<F> {
    type Rejection = Infallible;

    async fn from_request(request: Request, _: &Shared) -> Result<Self, Infallible> {
        Ok(Self(request, PhantomData))
    }
}

impl<F: Form> Documented for Unread<F> {
    fn describe(operation: &mut Operation) {
        F::describe(operation);
    }
}
