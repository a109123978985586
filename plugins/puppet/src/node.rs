//! The type `puppet-node`: the server's side of one agent.

use mortise_sdk::exec::Command;
use mortise_sdk::{
    Failure, Finding, Json, Observed, Outcome, Request, ResourceType, Result, done, gone, json,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::classes::Classes;
use crate::drift::Drift;
use crate::enrolment::{Enrolment, Identity};
use crate::machine::{self, PRIVATE};
use crate::names;

/// A signed certificate and classes for one agent, on the machine of a Puppet server.
#[derive(Deserialize, JsonSchema)]
pub struct Config {
    /// The agent's name, in lower case.
    #[schemars(extend("x-effect" = "replace"))]
    certname: String,
    /// An environment that the server has.
    #[serde(default = "production")]
    #[schemars(extend("x-alters" = ["enrolment"]))]
    environment: String,
    /// The classes to declare: a list of names, or a map from name to parameters.
    #[serde(default)]
    #[schemars(extend("x-alters" = ["enrolment"]))]
    classes: Classes,
    /// Whether `plan` and `drift` check that the server still has these classes.
    #[serde(default)]
    #[schemars(extend("default" = true, "x-alters" = ["enrolment"]))]
    drift: Drift,
}

pub fn production() -> String {
    "production".into()
}

#[derive(Serialize, JsonSchema)]
pub struct Outputs {
    certname: String,
    /// For the `enrolment` of a `puppet-agent`. It holds the private key.
    #[schemars(extend("x-secret" = true))]
    enrolment: String,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct State {
    identity: Identity,
    /// The key of the step that last wrote the classes.
    revision: String,
}

pub const NODE: ResourceType<Config, Outputs, State> = ResourceType::new("puppet-node", sign)
    .configure(classify)
    .update(classify)
    .delete(clean)
    .read(read)
    .validate(validate)
    .examples(examples)
    .needs_machine()
    .delete_first();

impl Config {
    fn outputs(&self, state: &State) -> Outputs {
        let enrolment = Enrolment {
            certname: self.certname.clone(),
            environment: self.environment.clone(),
            revision: state.revision.clone(),
            identity: state.identity.clone(),
        };
        Outputs { certname: self.certname.clone(), enrolment: enrolment.encode() }
    }

    fn findings(&self) -> Vec<Finding> {
        let names = [names::certname(&self.certname), names::environment(&self.environment)];
        names.into_iter().flatten().chain(self.classes.findings()).collect()
    }
}

fn command(request: &Request<Config, State>, action: &str) -> Command {
    machine::node(action).args([&request.id, &request.config.certname])
}

fn validate(request: &Request<Config, State>) -> Result<Vec<Finding>> {
    Ok([request.config.findings(), vec![Finding::needs_sudo("Puppet")]].concat())
}

/// It is no job, since what a job wrote stays on the machine, and this writes the key.
fn sign(request: &Request<Config, State>) -> Outcome<Outputs, State> {
    let config = &request.config;
    names::require(config.findings())?;
    let exit = machine::succeeded("signing the certificate", command(request, "sign").run()?)?;
    let pem = |name| {
        let text = exit.output(name).ok_or_else(|| Failure::fatal(format!("no {name} was made")));
        text.map(|text| text.replace(',', "\n"))
    };
    let identity = Identity {
        key: pem("key")?,
        certificate: pem("certificate")?,
        authority: pem("authority")?,
    };
    let state = State { identity, revision: String::new() };
    let outputs = config.outputs(&state);
    done(state, outputs)
}

/// Also removes the key from the server, which is safe only once `create` is recorded.
fn classify(request: &Request<Config, State>) -> Outcome<Outputs, State> {
    let config = &request.config;
    let state = State { revision: request.key.clone(), ..request.state()?.clone() };
    names::require(config.findings())?;
    let manifest = config.classes.as_manifest_for(&config.certname, &request.id);
    let command = command(request, "classify").args([&config.environment]);
    let exit = command.upload("classes.pp", manifest.into_bytes(), PRIVATE).run()?;
    machine::succeeded("classifying the node", exit)?;
    let outputs = config.outputs(&state);
    done(state, outputs)
}

fn clean(request: &Request<Config, State>) -> Outcome<Outputs, State> {
    machine::succeeded("cleaning the certificate", command(request, "clean").run()?)?;
    gone()
}

fn read(request: &Request<Config, State>) -> Result<Option<Observed<Outputs, State>>> {
    let config = &request.config;
    let Some(state) = &request.state else { return Ok(None) };
    let exit =
        machine::succeeded("looking at the certificate", command(request, "compare").run()?)?;
    if exit.output("gone").is_some() {
        return Ok(None);
    }
    let found = exit.output("differs").filter(|_| config.drift.is_wanted());
    let seen = Observed::new(state.clone(), config.outputs(state));
    Ok(Some(config.drift.record(seen, found.into_iter().collect())))
}

fn examples() -> Vec<Json> {
    let node = |classes| json!({ "certname": "web1.example.test", "classes": classes });
    vec![node(json!(["base"])), node(json!({ "nginx": { "workers": 4 } }))]
}
