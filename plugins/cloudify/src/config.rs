//! What a blueprint says of a node instance and its operations.

use mortise_sdk::{Failure, Json, Result, Step};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Map;

use crate::ledger::Ledger;

/// Those operations of one Cloudify node instance that run in a row on one machine.
#[derive(Deserialize, JsonSchema)]
pub struct Config {
    pub node: Instance,
    /// Those of which it is the source.
    #[serde(default)]
    pub relationships: Vec<Relationship>,
    /// Whether this resource's folder is the instance's home, where its scripts work and its
    /// runtime properties are kept.
    #[serde(default)]
    pub home: bool,
    /// Run once.
    #[serde(default)]
    create: Vec<Operation>,
    /// Run after `create`, and at each restart.
    #[serde(default)]
    configure: Vec<Operation>,
    /// Run after `configure`.
    #[serde(default)]
    start: Vec<Operation>,
    /// Run before a restart, and before `delete`.
    #[serde(default)]
    stop: Vec<Operation>,
    /// Run last.
    #[serde(default)]
    delete: Vec<Operation>,
}

/// A node instance, as `ctx` shows it.
#[derive(Deserialize, Serialize, JsonSchema)]
pub struct Instance {
    pub id: String,
    /// That of its node template.
    name: String,
    /// Its type comes last.
    #[serde(default)]
    type_hierarchy: Vec<String>,
    #[serde(default)]
    pub properties: Map<String, Json>,
    host_ip: Option<String>,
    /// The runtime properties that it has before any script sets one.
    #[serde(default)]
    attributes: Map<String, Json>,
    /// The `ledger` of each resource that ran its operations last.
    #[serde(default, skip_serializing)]
    pub ledgers: Vec<Ledger>,
}

#[derive(Deserialize, JsonSchema)]
pub struct Relationship {
    /// Its type comes last.
    #[serde(default)]
    pub type_hierarchy: Vec<String>,
    pub targets: Vec<Instance>,
}

#[derive(Deserialize, Serialize, JsonSchema)]
pub struct Operation {
    /// Such as `cloudify.interfaces.lifecycle.create`.
    pub name: String,
    /// A path, relative to the blueprint.
    pub script: String,
    /// A `get_attribute` or `concat` in them is computed when the script runs.
    #[serde(default)]
    pub inputs: Map<String, Json>,
    /// A position in `relationships`. The script then runs once for each target there.
    pub relationship: Option<usize>,
    /// Whether it is one of the relationship's `target_interfaces`.
    #[serde(default)]
    of_target: bool,
    /// How often a failing script runs again, where -1 is until the step's time is up. By default
    /// it does only if it asks to.
    pub max_retries: Option<i64>,
    /// The seconds between tries. By default 30.
    pub retry_interval: Option<f64>,
}

/// One run of a script.
pub struct Task<'a> {
    pub operation: &'a Operation,
    /// A JSON pointer to the operation.
    pub property: String,
    pub target: Option<&'a Instance>,
}

impl Config {
    /// Each with a JSON pointer to it.
    pub fn operations(&self, step: Step) -> impl Iterator<Item = (String, &Operation)> {
        let operations: &[_] = match step {
            Step::Create => &self.create,
            Step::Configure => &self.configure,
            Step::Start => &self.start,
            Step::Stop => &self.stop,
            Step::Delete => &self.delete,
            Step::Update => &[],
        };
        operations.iter().enumerate().map(move |(at, it)| (format!("/{}/{at}", step.as_str()), it))
    }

    pub fn tasks(&self, step: Step) -> Result<Vec<Task<'_>>> {
        let mut tasks = Vec::new();
        for (property, operation) in self.operations(step) {
            let targets = match operation.relationship.map(|at| self.relationships.get(at)) {
                None => vec![None],
                Some(Some(relationship)) => relationship.targets.iter().map(Some).collect(),
                Some(None) => {
                    return Err(Failure::invalid("`relationships` has no such item")
                        .hint("they are numbered from 0")
                        .at(format!("{property}/relationship")));
                }
            };
            let task = |target| Task { operation, property: property.clone(), target };
            tasks.extend(targets.into_iter().map(task));
        }
        Ok(tasks)
    }

    pub fn targets(&self) -> impl Iterator<Item = &Instance> {
        self.relationships.iter().flat_map(|it| &it.targets)
    }
}

impl Task<'_> {
    /// Tells it from the others of its step, even after one is added before it.
    pub fn label(&self) -> String {
        let Operation { name, relationship, of_target, .. } = self.operation;
        let target = self.target.map_or("", |it| &it.id);
        format!("{name} {} {of_target} {target}", relationship.unwrap_or_default())
    }

    pub fn title(&self) -> String {
        let Operation { name, script, .. } = self.operation;
        let name = name.rsplit('.').next().unwrap_or(name);
        match self.target {
            Some(target) => format!("the {name} script `{script}` for `{}`", target.id),
            None => format!("the {name} script `{script}`"),
        }
    }
}
