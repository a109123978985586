//! Runs a step's operations in turn, each as a detached job.

use std::collections::BTreeMap;
use std::time::Duration;

use mortise_sdk::exec::{Command, Exit};
use mortise_sdk::{
    Failure, Json, Outcome, Request, ResourceType, Result, Step, Wake, done, json, keep, log,
    pending,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Map;

use crate::config::{Config, Task};
use crate::job::{self, Reply};
use crate::ledger::{Ledger, life_of};
use crate::{diff, sources};

/// Cloudify's own, in seconds.
const RETRY_INTERVAL: f64 = 30.0;

#[derive(Serialize, JsonSchema)]
pub struct Outputs {
    /// Those that scripts have set, of the instance and of its targets, by instance ID.
    runtime_properties: BTreeMap<String, Map<String, Json>>,
    /// For the `ledgers` of the resources that come after it.
    ledger: Ledger,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct State {
    pub ledger: Ledger,
    /// The step in hand, and the labels of its tasks that are over. They outlast a failure, so
    /// that `resume` goes on from the script that failed.
    step: String,
    finished: Vec<String>,
    /// How often the task in hand has been run again.
    pub retries: u32,
    /// It came all the way up. Until then a script that takes it down may find nothing to work
    /// on, and its failure must not keep the resource from being removed.
    complete: bool,
}

pub const NODE: ResourceType<Config, Outputs, State> =
    ResourceType::new("node", |request| run(Step::Create, request))
        .configure(|request| run(Step::Configure, request))
        .start(|request| run(Step::Start, request))
        .stop(|request| run(Step::Stop, request))
        .update(|request| keep(request.state.clone().unwrap_or_default()))
        .delete(|request| run(Step::Delete, request))
        .validate(sources::validate)
        .diff(diff::diff)
        .examples(examples)
        .needs_machine()
        .delete_first();

fn run(step: Step, request: &Request<Config, State>) -> Outcome<Outputs, State> {
    let config = &request.config;
    let going_down = matches!(step, Step::Stop | Step::Delete);
    let mut state = request.state.clone().unwrap_or_default();
    if state.step != step.as_str() {
        (state.step, state.finished, state.retries) = (step.as_str().into(), Vec::new(), 0);
    }
    state.complete &= going_down;
    state.ledger.follow(config, &request.id);
    if config.home && state.ledger.home.is_none() && !going_down {
        state.ledger.home = Command::new(["pwd"]).run()?.success("`pwd`")?.lines().pop();
    }

    let workflow = if going_down { "uninstall" } else { "install" };
    for (number, task) in config.tasks(step)?.iter().enumerate() {
        if state.finished.contains(&task.label()) {
            continue;
        }
        let (key, title) = (format!("{}-{number}-{}", request.key, state.retries), task.title());
        let job = job::command(request, &state, task, workflow)?.spawn(&key)?;
        let Some(ended) = job.ended(&title).transpose() else {
            return pending(state, title, Wake::Job(key));
        };
        match ended.and_then(|exit| judge(task, &exit, &mut state)) {
            Ok(None) => {}
            Ok(Some(pause)) => {
                state.retries += 1;
                return pending(state, format!("another try of {title}"), Wake::Delay(pause));
            }
            Err(failure) if going_down && !state.complete => {
                log(format!("{failure}; going on, since the node never came up"));
            }
            Err(failure) => {
                state.retries = 0;
                return Err(failure.at(format!("{}/script", task.property)).keeping(&state));
            }
        }
        state.finished.push(task.label());
        state.retries = 0;
    }

    state.finished.clear();
    if step == Step::Start {
        state.complete = true;
        state.ledger.starts += 1;
    }
    if going_down {
        return keep(state);
    }
    let outputs = outputs(config, &state.ledger);
    done(state, outputs)
}

/// Keeps what the script wrote, however it ended. Gives the pause before it runs again, if it does.
fn judge(task: &Task, exit: &Exit, state: &mut State) -> Result<Option<Duration>> {
    let (operation, title) = (task.operation, task.title());
    let Some(reply) = Reply::of(exit) else {
        let failure = exit.failure(&title);
        return Err(match exit.status {
            127 => failure.hint("`ctx` needs `python3`, 3.7 or later, on the machine"),
            _ => failure,
        });
    };
    reply.properties.iter().for_each(|(life, copy)| state.ledger.merge(life, copy));
    let (failure, after) = match (reply.abort, &reply.retry) {
        (Some(why), _) => {
            return Err(exit.explain(Failure::fatal(format!("{title} gave up: {why}"))));
        }
        (None, Some(retry)) => {
            let message = format!("{title} asks to be run again: {}", retry.message);
            (Failure::fatal(message).hint("it has used up its `max_retries`"), retry.after)
        }
        (None, None) if exit.status == 0 => return Ok(None),
        (None, None) => (exit.failure(&title), None),
    };
    let most = operation.max_retries.unwrap_or(if reply.retry.is_some() { -1 } else { 0 });
    if (0..=state.retries.into()).contains(&most) {
        return Err(failure);
    }
    log(failure.to_string());
    let seconds = after.or(operation.retry_interval).unwrap_or(RETRY_INTERVAL);
    Ok(Some(Duration::try_from_secs_f64(seconds).unwrap_or_default()))
}

fn outputs(config: &Config, ledger: &Ledger) -> Outputs {
    let targets = config.targets().map(|it| (it.id.clone(), ledger.values(life_of(it))));
    let own = (config.node.id.clone(), ledger.values(&ledger.life));
    Outputs { runtime_properties: targets.chain([own]).collect(), ledger: ledger.clone() }
}

fn examples() -> Vec<Json> {
    let node =
        |ip| json!({ "id": "web_0", "name": "web", "properties": { "port": 80 }, "host_ip": ip });
    ["10.0.0.4", "10.0.0.5"].map(|ip| json!({ "node": node(ip), "home": true })).into()
}
