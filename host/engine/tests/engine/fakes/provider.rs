//! The steps of an instance, an address and a firewall, taken as the `aws` plugin takes them.

use std::time::Duration;

use mortise_model::manifest::Step;
use mortise_model::plugin::{Observed, Outcome, Request, Wake};
use mortise_model::{Failure, FailureKind, Json};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::Link;
use super::cloud::{Kind, LAG, Thing};

const POLL: u64 = 100;

#[derive(Clone, Default, Serialize, Deserialize)]
struct State {
    id: Option<String>,
    /// The cloud has listed it, so "not found" now means gone.
    seen: bool,
    /// A request that makes it may have acted without its reply arriving.
    in_doubt: bool,
    /// How often it has waited for something to be listed.
    misses: u64,
}

enum Turn {
    Done(Option<Json>),
    Busy,
    Missing,
}

struct Call<'a> {
    link: &'a Link,
    request: &'a Request,
    kind: Kind,
    state: State,
}

impl<'a> Call<'a> {
    fn new(link: &'a Link, request: &'a Request) -> Self {
        let kind = match request.type_name.as_str() {
            "instance" => Kind::Instance,
            "address" => Kind::Address,
            _ => Kind::Firewall,
        };
        let mut state = State::deserialize(&request.state).unwrap_or_default();
        state.in_doubt |= request.replay;
        let mut call = Self { link, request, kind, state };
        if request.replay && call.state.id.is_none() && !call.may_be_lag() {
            call.state.misses = 0;
        }
        call
    }

    fn may_be_lag(&self) -> bool {
        self.state.misses * POLL <= LAG
    }

    async fn find(&mut self) -> Result<Option<Thing>, Failure> {
        let (id, tag) = (self.state.id.as_deref(), &self.request.id);
        self.link.request(|world| Ok(world.find(id, tag))).await
    }

    fn saw(&mut self, thing: &Thing) {
        (self.state.id, self.state.seen) = (Some(thing.id.clone()), true);
    }

    fn is_busy(&self, thing: &Thing) -> bool {
        self.kind == Kind::Instance && self.link.with(|world| world.now) < thing.busy_until
    }

    async fn create(&mut self) -> Result<Turn, Failure> {
        if self.state.id.is_some() || self.state.in_doubt {
            match self.find().await? {
                Some(thing) if !thing.deleted => return self.converge(&thing).await,
                None if self.may_be_lag() && self.state.id.is_some() => return Ok(Turn::Missing),
                // With no client token, only waiting out the lag rules out a twin.
                None if self.may_be_lag() && self.kind == Kind::Address => {
                    return Ok(Turn::Missing);
                }
                _ if self.state.id.is_some() => {
                    self.state = State { in_doubt: true, ..State::default() };
                    return Err(vanished());
                }
                _ => {}
            }
        }
        let (kind, Request { id, key, config, .. }) = (self.kind, self.request);
        let made = self.link.request(|world| world.make(kind, id, key, config)).await;
        let id = made.inspect_err(|it| self.state.in_doubt |= it.kind == FailureKind::Transient)?;
        self.state = State { id: Some(id), ..State::default() };
        Ok(Turn::Busy)
    }

    async fn update(&mut self) -> Result<Turn, Failure> {
        let thing = self.find().await?.filter(|it| !it.deleted).ok_or_else(vanished)?;
        self.converge(&thing).await
    }

    async fn converge(&mut self, thing: &Thing) -> Result<Turn, Failure> {
        self.saw(thing);
        let config = &self.request.config;
        if thing.config != *config {
            self.link.request(|world| world.modify(&thing.id, config)).await?;
            if self.kind == Kind::Instance {
                return Ok(Turn::Busy);
            }
        }
        let mut thing = thing.clone();
        thing.config.clone_from(config);
        Ok(if self.is_busy(&thing) { Turn::Busy } else { Turn::Done(Some(outputs(&thing))) })
    }

    async fn delete(&mut self) -> Result<Turn, Failure> {
        let Some(thing) = self.find().await? else {
            let gone = self.state.seen || !self.may_be_lag();
            return Ok(if gone { Turn::Done(None) } else { Turn::Missing });
        };
        self.saw(&thing);
        if thing.deleted {
            return Ok(if self.is_busy(&thing) { Turn::Busy } else { Turn::Done(None) });
        }
        self.link.request(|world| world.delete(&thing.id)).await?;
        Ok(if self.kind == Kind::Instance { Turn::Busy } else { Turn::Done(None) })
    }
}

fn vanished() -> Failure {
    Failure::new(FailureKind::Fatal, "it does not exist any more")
}

fn outputs(thing: &Thing) -> Json {
    let Thing { id, moves, .. } = thing;
    let login =
        json!({ "transport": "ssh", "private_address": id, "public_address": moves.to_string() });
    match thing.kind {
        Kind::Instance => json!({ "id": id, "login": login }),
        _ => json!({ "id": id, "label": thing.label() }),
    }
}

pub async fn step(link: &Link, step: Step, request: &Request) -> Outcome {
    let mut call = Call::new(link, request);
    let turn = match step {
        Step::Create => call.create().await,
        Step::Update => call.update().await,
        Step::Delete => call.delete().await,
        _ => panic!("the manifest does not list `{step}`"),
    };
    let state = call.state;
    let pending = |state: State, why: &str| Outcome::Pending {
        state: Some(json!(state)),
        why: why.into(),
        wake: Wake::Delay(Duration::from_millis(POLL)),
    };
    match turn {
        Ok(Turn::Done(outputs)) => {
            Outcome::Done { state: json!(State { in_doubt: false, misses: 0, ..state }), outputs }
        }
        Ok(Turn::Busy) => pending(state, "the cloud"),
        Ok(Turn::Missing) => pending(State { misses: state.misses + 1, ..state }, "the cloud"),
        Err(failure) => {
            Outcome::Failed { state: Some(json!(State { misses: 0, ..state })), failure }
        }
    }
}

/// It may deny a thing that exists, though not twice running, or give an address that was.
pub async fn read(link: &Link, request: &Request) -> Result<Option<Observed>, Failure> {
    let mut call = Call::new(link, request);
    let Some(mut thing) = call.find().await?.filter(|it| !it.deleted) else { return Ok(None) };
    let (now, denied) = link.with(|world| (world.now, world.now % 1000 < 50 && world.unlucky()));
    if denied {
        return Ok(None);
    }
    thing.moves -= u32::from(now < thing.stale_until);
    call.saw(&thing);
    let names = [&thing.config, &request.config].into_iter().flat_map(Json::as_object).flatten();
    let differing = names.filter(|(name, _)| thing.config[*name] != request.config[*name]);
    let config = differing.map(|(name, _)| (name.clone(), thing.config[name].clone())).collect();
    Ok(Some(Observed { state: json!(call.state), outputs: outputs(&thing), config }))
}
