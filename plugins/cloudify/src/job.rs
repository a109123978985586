//! What is sent to the machine for one script, and what comes back. `guest/run.py` is the other end.

use std::collections::BTreeMap;

use mortise_sdk::exec::{Command, Exit};
use mortise_sdk::{Json, Request, Result, json};
use serde::Deserialize;

use crate::config::{Config, Instance, Task};
use crate::ledger::{Properties, life_of};
use crate::sources;
use crate::steps::State;

macro_rules! guest {
    ($($path:literal),*) => {
        [$((concat!(".cloudify/", $path), include_str!(concat!("../guest/", $path)))),*]
    };
}

const GUEST: [(&str, &str); 9] = guest![
    "run.py",
    "ctx",
    "cloudify/__init__.py",
    "cloudify/command.py",
    "cloudify/context.py",
    "cloudify/exceptions.py",
    "cloudify/instances.py",
    "cloudify/state.py",
    "cloudify/store.py"
];

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Reply {
    pub properties: BTreeMap<String, Properties>,
    /// The script gave up for good, and this is why.
    pub abort: Option<String>,
    pub retry: Option<Retry>,
}

/// The script asked to be run again.
#[derive(Deserialize)]
pub struct Retry {
    pub message: String,
    pub after: Option<f64>,
}

impl Reply {
    /// There is none if the machine has no Python, or the job was killed.
    pub fn of(exit: &Exit) -> Option<Self> {
        serde_json::from_slice(&exit.outputs).ok()
    }
}

pub fn command(
    request: &Request<Config, State>,
    state: &State,
    task: &Task,
    workflow: &str,
) -> Result<Command> {
    let (config, ledger) = (&request.config, &state.ledger);
    let target = |it: &Instance| {
        described(it, life_of(it), it.ledgers.first().and_then(|it| it.home.as_deref()))
    };
    let relationships = config.relationships.iter().flat_map(|relationship| {
        let types = &relationship.type_hierarchy;
        relationship.targets.iter().map(move |it| json!({ "types": types, "target": target(it) }))
    });
    let order = json!({
        "deployment": request.deployment,
        "workflow": workflow,
        "operation": task.operation,
        "retry_number": state.retries,
        "node": described(&config.node, &ledger.life, ledger.home.as_deref()),
        "target": task.target.map(|it| &it.id),
        "relationships": relationships.collect::<Vec<_>>(),
        "properties": ledger.properties,
    });
    let uploads = sources::uploads(config, &task.operation.script)?;
    let command = Command { uploads, ..Command::new(["python3", "-B", ".cloudify/run.py"]) };
    // It may hold secrets, and is too long for a variable. The runner deletes it.
    let command = command.upload(".cloudify/order.json", order.to_string().into(), 0o600);
    Ok(GUEST.iter().fold(command, |command, (path, text)| {
        command.upload(*path, text.as_bytes().to_vec(), 0o755)
    }))
}

fn described(instance: &Instance, life: &str, home: Option<&str>) -> Json {
    let mut described = json!(instance);
    (described["life"], described["home"]) = (life.into(), home.into());
    described
}
