//! Connections that pass through jump hosts.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, Weak};

use mortise_model::locked;
use tokio::io::{copy, duplex, split};

use super::endpoint::Endpoint;
use super::link::Link;
use crate::transport::Stream;

/// More than the windows of all of a machine's sessions. It is taken only as it fills.
const SLACK_BYTES: usize = 32 << 20;

/// One link to each jump host for each target. It closes with the last machine behind it.
#[derive(Default)]
pub(super) struct JumpLinks(Mutex<HashMap<(String, Endpoint), Weak<Link>>>);

impl JumpLinks {
    pub fn get(&self, target: &str, jump: &Endpoint) -> Arc<Link> {
        let (mut links, name) = (locked(&self.0), (target.to_owned(), jump.clone()));
        links.get(&name).and_then(Weak::upgrade).unwrap_or_else(|| {
            let link = Arc::default();
            links.retain(|_, link| link.strong_count() > 0);
            links.insert(name, Arc::downgrade(&link));
            link
        })
    }
}

/// A session reads nothing while it waits to write, and a channel that is not read stalls the jump
/// host's whole connection, with the very message that would let the session write. This keeps
/// reading for it.
pub(super) fn with_slack(channel: Stream) -> Stream {
    let (near, far) = duplex(SLACK_BYTES);
    tokio::spawn(async move {
        let ((mut from_machine, mut to_machine), (mut from_session, mut to_session)) =
            (split(channel), split(far));
        tokio::select! {
            _ = copy(&mut from_machine, &mut to_session) => {}
            _ = copy(&mut from_session, &mut to_machine) => {}
        }
    });
    Box::new(near)
}
