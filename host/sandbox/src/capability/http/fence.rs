//! Keeps a request from leaving a process that was frozen while another took over its run.
//!
//! A connection can take a while to open, and a freeze can fall anywhere. So the question is asked
//! when the body is written, which is the last thing that happens before the request leaves.

use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use bytes::Bytes;
use http_body::{Body, Frame, SizeHint};
use mortise_model::plugin::Observer;

pub(super) const IN_DOUBT: &str = "another server may have taken over the run";

pub(super) fn fence(request: &mut reqwest::Request, observer: &Arc<dyn Observer>) {
    if let Some(body) = request.body_mut().take() {
        *request.body_mut() = Some(reqwest::Body::wrap(Fenced(body, observer.clone())));
    }
}

struct Fenced(reqwest::Body, Arc<dyn Observer>);

impl Body for Fenced {
    type Data = Bytes;
    type Error = io::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<io::Result<Frame<Bytes>>>> {
        if !self.1.may_act() {
            return Poll::Ready(Some(Err(io::Error::other(IN_DOUBT))));
        }
        Pin::new(&mut self.0).poll_frame(context).map_err(io::Error::other)
    }

    fn is_end_stream(&self) -> bool {
        self.0.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.0.size_hint()
    }
}
