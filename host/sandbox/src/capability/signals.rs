//! Callback URLs, and what was sent to them.

use std::sync::Arc;
use std::time::Duration;

use mortise_model::manifest::Capabilities;
use mortise_model::signals::Signals;
use mortise_model::{Failure, FailureKind, Json};
use wasmtime::component::{HasSelf, Linker};

use super::Reply;
use crate::bindings::signals;
use crate::call::Call;
use crate::scope::{Mode, Refusal, Scope, Use};

pub(super) fn link(linker: &mut Linker<Call>) -> wasmtime::Result<()> {
    signals::add_to_linker::<_, HasSelf<_>>(linker, |call| call)
}

/// The URL is a credential, so the record leaves it out.
fn open(scope: &Arc<Scope>, action: &str, mode: Mode) -> Reply<(Use, Arc<dyn Signals>)> {
    let used = scope.begin("signals", action, "callbacks")?;
    let allowed = scope.needs(mode).and_then(|subject| match subject.grant.capabilities.signals {
        true => Ok(subject.reach.signals.clone()),
        false => Err(Refusal::Ungranted(Capabilities { signals: true, ..Capabilities::default() })),
    });
    Ok(match allowed {
        Ok(Some(signals)) => Ok((used, signals)),
        Ok(None) => {
            let failure = Failure::new(FailureKind::Invalid, "nothing here can receive callbacks")
                .hint("use signals only in a step or a `read` of a deployed resource");
            used.end(&failure.message);
            Err(failure.into())
        }
        Err(refusal) => Err(used.refuse("use callback URLs", refusal).into()),
    })
}

impl signals::Host for Call {
    async fn issue(&mut self, seconds: u32) -> Reply<String> {
        let (used, signals) = match open(&self.scope, "issue", Mode::Change)? {
            Ok(opened) => opened,
            Err(failure) => return Ok(Err(failure)),
        };
        let url = signals.issue(Duration::from_secs(seconds.into())).await;
        used.end_with(&url, |_| format!("valid for {seconds} s"));
        Ok(url.map_err(Into::into))
    }

    async fn publish(&mut self, document: String) -> Reply<()> {
        let (used, signals) = match open(&self.scope, "publish", Mode::Change)? {
            Ok(opened) => opened,
            Err(failure) => return Ok(Err(failure)),
        };
        let kept = match serde_json::from_str::<Json>(&document) {
            Ok(document) => signals.publish(document).await,
            Err(_) => Err(Failure::new(FailureKind::Invalid, "the document is not JSON")),
        };
        used.end_with(&kept, |()| format!("{} bytes", document.len()));
        Ok(kept.map_err(Into::into))
    }

    async fn received(&mut self, url: String) -> Reply<Vec<String>> {
        let (used, signals) = match open(&self.scope, "received", Mode::Look)? {
            Ok(opened) => opened,
            Err(failure) => return Ok(Err(failure)),
        };
        let bodies = signals.received(&url).await;
        used.end_with(&bodies, |bodies| format!("{} signals", bodies.len()));
        Ok(bodies.map(|bodies| bodies.iter().map(Json::to_string).collect()).map_err(Into::into))
    }
}
