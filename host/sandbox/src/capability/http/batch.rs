//! Sending the reads of many resources as one request, since clouds count requests.
//!
//! A plugin asks for this with the header `mortise-batch`, which names a numbered parameter of its
//! form, such as `Filter.1.Value`. Requests that differ only there are sent as one with all their
//! values, and each gets the whole reply. Nothing waits for company: a batch is whatever has queued
//! behind the requests that are under way. So no reply is older than the question that it answers.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use bytes::Bytes;
use http::{Request, Response, StatusCode};
use mortise_model::locked;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, oneshot};
use url::form_urlencoded;

pub(super) const HEADER: &str = "mortise-batch";

/// Two, so that one slow request holds up no other.
const UNDER_WAY: usize = 2;
const LONGEST_WAIT: Duration = Duration::from_millis(500);
/// EC2 takes 200 values in a filter. Each member reads the whole reply, so fewer are cheaper.
const MOST: usize = 50;

type Member = (Option<String>, oneshot::Sender<Response<Bytes>>);

#[derive(Default)]
pub(crate) struct Batches(Mutex<HashMap<String, Weak<Queue>>>);

struct Queue {
    under_way: Arc<Semaphore>,
    tickets: AtomicU64,
    waiting: Mutex<BTreeMap<u64, Member>>,
}

impl Queue {
    /// The others that go with this one. None if it has gone with another already.
    fn lead(&self, ticket: u64) -> Option<Vec<Member>> {
        let mut waiting = locked(&self.waiting);
        waiting.remove(&ticket)?;
        Some(std::iter::from_fn(|| waiting.pop_first()).take(MOST - 1).map(|(_, it)| it).collect())
    }
}

pub(super) enum Place {
    Served(Response<Bytes>),
    Leading(Batch),
    Alone,
}

/// Its members go on alone if it is dropped.
pub(super) struct Batch {
    pub request: Request<Bytes>,
    is_merged: bool,
    members: Vec<Member>,
    _place: (Arc<Queue>, Option<OwnedSemaphorePermit>),
}

impl Batches {
    /// `whose` keeps different plugins' and targets' requests apart. With a `parameter` that the
    /// form does not have, only equal requests are joined.
    pub(super) async fn join(
        &self,
        whose: &str,
        parameter: &str,
        request: &Request<Bytes>,
    ) -> Place {
        let first = format!("{parameter}.1");
        let (own, rest): (Vec<_>, Vec<_>) =
            form_urlencoded::parse(request.body()).partition(|(name, _)| *name == first);
        let own = own.first().map(|(_, value)| value.to_string());
        let body =
            if own.is_some() { format!("{rest:?}") } else { format!("{:?}", request.body()) };
        let (method, uri, headers) = (request.method(), request.uri(), request.headers());
        let queue = self.queue(format!("{whose} {parameter} {method} {uri} {headers:?} {body}"));

        let ((reply, mut served), ticket) =
            (oneshot::channel(), queue.tickets.fetch_add(1, Ordering::Relaxed));
        locked(&queue.waiting).insert(ticket, (own.clone(), reply));
        let turn = tokio::time::timeout(LONGEST_WAIT, queue.under_way.clone().acquire_owned());
        let permit = tokio::select! {
            biased;
            reply = &mut served => return reply.map_or(Place::Alone, Place::Served),
            permit = turn => permit.ok().and_then(Result::ok),
        };
        let Some(members) = queue.lead(ticket) else {
            drop(permit);
            return served.await.map_or(Place::Alone, Place::Served);
        };
        let values: BTreeSet<_> =
            members.iter().map(|(value, _)| value).chain([&own]).flatten().collect();
        let (mut request, is_merged) = (request.clone(), values.len() > 1);
        if is_merged {
            let numbered =
                values.iter().zip(1..).map(|(value, at)| (format!("{parameter}.{at}"), value));
            let form = form_urlencoded::Serializer::new(String::new())
                .extend_pairs(&rest)
                .extend_pairs(numbered)
                .finish();
            *request.body_mut() = form.into();
        }
        Place::Leading(Batch { request, is_merged, members, _place: (queue, permit) })
    }

    fn queue(&self, key: String) -> Arc<Queue> {
        let mut queues = locked(&self.0);
        queues.get(&key).and_then(Weak::upgrade).unwrap_or_else(|| {
            let queue = Arc::new(Queue {
                under_way: Semaphore::new(UNDER_WAY).into(),
                tickets: 0.into(),
                waiting: Mutex::default(),
            });
            queues.retain(|_, queue| queue.strong_count() > 0);
            queues.insert(key, Arc::downgrade(&queue));
            queue
        })
    }
}

impl Batch {
    /// False if the reply may blame one member's value, so that each must ask for itself.
    pub fn share(self, reply: &Response<Bytes>) -> bool {
        let status = reply.status();
        if self.is_merged && status.is_client_error() && status != StatusCode::TOO_MANY_REQUESTS {
            return false;
        }
        for (_, member) in self.members {
            member.send(reply.clone()).ok();
        }
        true
    }
}

#[cfg(test)]
mod tests {
    use futures::future::join_all;

    use super::*;

    /// Asks for ten values at once. Gives what was sent, and what each was answered.
    async fn ask(
        status: StatusCode,
        form: fn(usize) -> String,
    ) -> (Vec<Bytes>, Vec<Option<Bytes>>) {
        let (batches, sent) = (Batches::default(), Mutex::new(Vec::new()));
        let one =
            async |number| match batches.join("p t", "V", &Request::new(form(number).into())).await
            {
                Place::Served(reply) => Some(reply.into_body()),
                Place::Alone => None,
                Place::Leading(batch) => {
                    let mut echo = Response::new(batch.request.body().clone());
                    locked(&sent).push(echo.body().clone());
                    *echo.status_mut() = status;
                    tokio::time::sleep(Duration::from_millis(5)).await;
                    batch.share(&echo).then(|| echo.into_body())
                }
            };
        let answers = join_all((0..10).map(one)).await;
        (sent.into_inner().unwrap(), answers)
    }

    #[tokio::test]
    async fn what_queues_behind_two_requests_goes_as_one_and_each_hears_of_its_own_value() {
        let (sent, answers) = ask(StatusCode::OK, |number| format!("A=a&V.1=v{number}")).await;
        assert_eq!(sent.len(), 3);
        assert!(sent[2].starts_with(b"A=a&V.1=v2&V.2=v3&") && sent[2].ends_with(b"V.8=v9"));
        for (number, answer) in answers.into_iter().enumerate() {
            assert!(String::from_utf8_lossy(&answer.unwrap()).contains(&format!("=v{number}")));
        }
    }

    #[tokio::test]
    async fn requests_that_differ_elsewhere_are_never_joined() {
        let (sent, _) = ask(StatusCode::OK, |number| format!("A={number}&V.1=v")).await;
        assert_eq!(sent.len(), 10);
    }

    #[tokio::test]
    async fn a_refusal_is_shared_only_among_equal_requests() {
        let (_, answers) = ask(StatusCode::BAD_REQUEST, |number| format!("V.1={number}")).await;
        assert!(answers[2..].iter().all(Option::is_none));
        let (sent, answers) = ask(StatusCode::BAD_REQUEST, |_| "A=a".to_owned()).await;
        assert!(sent.len() == 3 && answers.iter().all(Option::is_some));
    }
}
