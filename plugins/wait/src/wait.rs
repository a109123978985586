//! The type `wait`.
//!
//! Each call reads the handle's signals from the first, so the result does not depend on whether
//! they came before the wait began or during it.

use std::collections::{BTreeMap, BTreeSet};

use mortise_sdk::review::{Resource, Review};
use mortise_sdk::signals::{self, Signal, Status};
use mortise_sdk::{
    Failure, Finding, Json, Outcome, Request, ResourceType, Result, Wake, done, json, pending,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// How many IDs a message lists.
const LISTED: usize = 3;

/// Waits for signals. It fails on a failure, or at the resource's `timeout`.
#[derive(Deserialize, JsonSchema)]
pub struct Config {
    /// The `url` of a `signal-handle`.
    #[schemars(extend("x-effect" = "replace"))]
    handle: String,
    /// How many IDs must signal success. By default all of `from`, or else 1.
    count: Option<usize>,
    /// The only IDs whose signals count. With instances' IDs, a new machine is waited for anew.
    from: Option<Vec<String>>,
}

impl Config {
    fn senders(&self) -> Option<BTreeSet<&str>> {
        self.from.as_ref().map(|ids| ids.iter().map(String::as_str).collect())
    }

    fn needed(&self) -> usize {
        self.count.unwrap_or_else(|| self.from.as_ref().map_or(1, Vec::len))
    }
}

#[derive(Serialize, JsonSchema)]
pub struct Outputs {
    /// What each success that counted came with, by its ID.
    data: BTreeMap<String, Json>,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct State {
    /// The failures among this many first signals have been reported, and fail it no more.
    reported: usize,
}

pub const WAIT: ResourceType<Config, Outputs, State> = ResourceType::new("wait", wait)
    .update(wait)
    .validate(validate)
    .review(review)
    .examples(examples);

fn examples() -> Vec<Json> {
    let handle = "https://mortise.example/v1/signals/example";
    vec![
        json!({ "handle": handle }),
        json!({ "handle": handle, "count": 2 }),
        json!({ "handle": handle, "from": ["2", "3"] }),
    ]
}

fn validate(request: &Request<Config, State>) -> Result<Vec<Finding>> {
    let config = &request.config;
    let mut findings = Vec::new();
    if !config.handle.starts_with("http://") && !config.handle.starts_with("https://") {
        let found = Finding::error("bad-handle", "`handle` is not a URL");
        findings.push(found.help("write `${{ NAME.url }}`, of a `signal-handle`").at("/handle"));
    }
    if let Some(senders) = config.senders().filter(|_| request.is_known("/from"))
        && config.needed() > senders.len()
    {
        let (needed, named) = (config.needed(), senders.len());
        let message = format!("it needs {needed} IDs to signal, and `from` names only {named}");
        let found = Finding::error("never-enough", message)
            .help("lower `count`, or name each sender in `from` once");
        findings.push(found.at(if config.count.is_some() { "/count" } else { "/from" }));
    }
    Ok(findings)
}

/// A handle's URL is secret, so only what the blueprint passes it to can signal.
fn review(review: &Review) -> Vec<Finding> {
    let resources = review.by_name();
    let is_wait =
        |name: &String| resources.get(name.as_str()).is_some_and(|it| it.type_name == "wait");
    let unsignalled = |wait: &Resource| {
        let handle = resources.get(wait.link("/handle")?)?;
        let spread = handle.spread.as_ref()?;
        let is_passed = spread.output
            || spread.elsewhere
            || !spread.users.is_empty()
            || !spread.own.iter().all(is_wait);
        let senders = wait.at("/from").as_array().map_or(1, Vec::len) as u64;
        let is_needed =
            wait.is_known("/count") && wait.at("/count").as_u64().unwrap_or(senders) > 0;
        let message = format!(
            "`{}` reaches no machine and no output, so nothing can signal `{}`",
            handle.name, wait.name
        );
        let finding = if wait.certain { Finding::error } else { Finding::warning };
        let help = "pass it to an instance's user data or to a script, and signal from there";
        (is_needed && !is_passed).then(|| {
            finding("unsignalled-wait", message).help(help).about(&wait.name).at("/handle")
        })
    };
    review.of_type("wait").filter_map(unsignalled).collect()
}

fn wait(request: &Request<Config, State>) -> Outcome<Outputs, State> {
    let (config, state) = (&request.config, request.state.unwrap_or_default());
    let received = signals::read(&config.handle).map_err(|failure| failure.at("/handle"))?;
    let (senders, needed) = (config.senders(), config.needed());
    let counts = |signal: &Signal| senders.as_ref().is_none_or(|ids| ids.contains(&*signal.id));

    let mut data = BTreeMap::new();
    for (number, signal) in received.iter().enumerate().filter(|(_, it)| counts(it)) {
        match signal.status {
            _ if data.len() == needed => break,
            Status::Success => _ = data.entry(signal.id.clone()).or_insert(signal.data.clone()),
            Status::Failure if number < state.reported => _ = data.remove(&signal.id),
            Status::Failure => {
                let later = received[number + 1..].iter().filter(|it| counts(it));
                return Err(failure(signal, later).keeping(&State { reported: received.len() }));
            }
        }
    }
    if data.len() == needed {
        return done(state, Outputs { data });
    }

    let ids = |chosen: &dyn Fn(&Signal) -> bool| {
        received.iter().filter(|it| chosen(it)).map(|it| it.id.as_str()).collect()
    };
    let notes: [(_, BTreeSet<_>); _] = [
        ("none from", senders.iter().flatten().copied().collect()),
        ("earlier failure of", ids(&|it| counts(it) && it.status == Status::Failure)),
        ("not counting", ids(&|it| !counts(it))),
    ];
    let mut why = format!("signals ({} of {needed} received", data.len());
    for (note, mut ids) in notes {
        ids.retain(|id| !data.contains_key(*id));
        if !ids.is_empty() {
            why += &format!("; {note} {}", list(&ids));
        }
    }
    pending(state, why + ")", Wake::Signal(config.handle.clone()))
}

/// It shows the later failures too, since none of them will be reported again.
fn failure<'a>(first: &Signal, later: impl Iterator<Item = &'a Signal>) -> Failure {
    let mut lines = first.reason.trim().lines();
    let reason = lines.next().unwrap_or("it gave no reason");
    let mut detail: Vec<_> = lines.map(str::to_owned).collect();
    detail.extend(later.filter(|it| it.status == Status::Failure).map(|it| {
        format!("`{}` signalled FAILURE too: {}", it.id, it.reason.lines().next().unwrap_or(""))
    }));
    let mut failure = Failure::fatal(format!("`{}` signalled FAILURE: {reason}", first.id))
        .hint("mend the blueprint and run `up`, or run `resume` and have the machine signal again");
    failure.detail = (!detail.is_empty()).then(|| detail.join("\n"));
    failure
}

fn list(ids: &BTreeSet<&str>) -> String {
    let named: Vec<_> = ids.iter().take(LISTED).map(|id| format!("`{id}`")).collect();
    match ids.len() - named.len() {
        0 => named.join(", "),
        more => format!("{} and {more} more", named.join(", ")),
    }
}
