//! The type `service`.
//!
//! It has no `stop` step, which would come before every `delete`: a service that ran before the
//! resource did, such as sshd, must outlive it.

#[cfg(test)]
mod tests;

use mortise_sdk::exec::{Command, Exit};
use mortise_sdk::{
    Failure, Finding, Json, Observed, Outcome, Request, ResourceType, Result, Wake, done, gone,
    json, keep, pending,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::claim;

/// A service on a machine, under systemd or an init script.
#[derive(Deserialize, JsonSchema)]
pub struct Config {
    /// The name of the unit or the init script.
    #[schemars(extend("x-effect" = "replace"))]
    name: String,
    /// Whether it runs.
    #[serde(default = "yes")]
    running: bool,
    /// Whether it starts at boot. By default, as `running`.
    enabled: Option<bool>,
    /// Any value, such as the `stamp` of each of its files. It is restarted when this changes.
    #[serde(default)]
    #[schemars(extend("x-effect" = "restart"))]
    restart_on: Json,
}

fn yes() -> bool {
    true
}

impl Config {
    fn at_boot(&self) -> &'static str {
        if self.enabled.unwrap_or(self.running) { "enable" } else { "disable" }
    }
}

#[derive(Serialize, JsonSchema)]
pub struct Outputs {}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct State {
    /// It has been through `start`, so a further one is part of a restart.
    started: bool,
}

pub const SERVICE: ResourceType<Config, Outputs, State> = ResourceType::new("service", create)
    .start(start)
    .update(update)
    .delete(delete)
    .read(read)
    .validate(validate)
    .examples(examples)
    .needs_machine()
    .delete_first();

fn validate(request: &Request<Config, State>) -> Result<Vec<Finding>> {
    let mistake = check_name(&request.config.name).err().map(|it| Finding::of("bad-service", it));
    Ok(mistake.into_iter().chain([Finding::needs_sudo("a service")]).collect())
}

/// Only notes how the service stands, for `delete`.
fn create(request: &Request<Config, State>) -> Outcome<Outputs, State> {
    let config = &request.config;
    check_name(&config.name)?;
    succeeded(&config.name, &program("claim", config).run()?)?;
    done(State::default(), Outputs {})
}

/// With `restart_on`, even the first start is a restart: a package may have started the service
/// before its files were written.
fn start(request: &Request<Config, State>) -> Outcome<Outputs, State> {
    let restart = request.state()?.started || !request.config.restart_on.is_null();
    apply(request, if restart { "restart" } else { "start" }, State { started: true })
}

fn update(request: &Request<Config, State>) -> Outcome<Outputs, State> {
    let state = *request.state()?;
    let start_follows =
        !state.started || request.previous["restart_on"] != request.config.restart_on;
    if start_follows { keep(state) } else { apply(request, "start", state) }
}

fn apply(request: &Request<Config, State>, start: &str, then: State) -> Outcome<Outputs, State> {
    let config = &request.config;
    let order = if config.running { start } else { "stop" };
    let job = program("apply", config).args([order, config.at_boot()]);
    finish(job, request, keep(then))
}

fn delete(request: &Request<Config, State>) -> Outcome<Outputs, State> {
    if claim::exists()? {
        finish(program("delete", &request.config), request, gone())
    } else {
        gone()
    }
}

fn read(request: &Request<Config, State>) -> Result<Option<Observed<Outputs, State>>> {
    let config = &request.config;
    let Some(exit) = claim::read(program("read", config), "asking about the service")? else {
        return Ok(None);
    };
    let state = request.state.unwrap_or_default();
    let mut observed = Observed::new(state, Outputs {});
    if !state.started {
        return Ok(Some(observed));
    }
    let running = exit.output("running").is_some();
    if running != config.running {
        observed.differs("running", running);
    }
    if let Some(boot) = exit.output("boot").filter(|it| !it.is_empty() && it != config.at_boot()) {
        observed.differs("enabled", boot == "enable");
    }
    Ok(Some(observed))
}

fn program(action: &str, config: &Config) -> Command {
    claim::program(include_str!("service.sh")).args([action, &config.name]).sudo(true)
}

/// Waits for the job, and gives `outcome` if it succeeds.
fn finish(
    job: Command,
    request: &Request<Config, State>,
    outcome: Outcome<Outputs, State>,
) -> Outcome<Outputs, State> {
    let name = &request.config.name;
    match job.spawn(&request.key)?.ended(&title(name))? {
        Some(exit) => succeeded(name, &exit).and(outcome),
        None => {
            let (state, why) = (request.state.unwrap_or_default(), format!("the service `{name}`"));
            pending(state, why, Wake::Job(request.key.clone()))
        }
    }
}

fn title(name: &str) -> String {
    format!("the command for the service `{name}`")
}

fn succeeded(name: &str, exit: &Exit) -> Result<()> {
    let failed = |how: &str| Failure::fatal(format!("the service `{name}` {how}"));
    let failure = match exit.output("fault").as_deref() {
        None if exit.status == 0 => return Ok(()),
        None => return Err(exit.failure(&title(name))),
        Some("unknown") => Failure::not_found(format!("the machine has no service `{name}`"))
            .hint("check the name; if another resource installs it, name that in `after`"),
        Some("start") => failed("did not start, or did not stay up"),
        Some("stop") => failed("did not stop"),
        Some(at_boot) => failed(&format!("could not be {at_boot}d")),
    };
    Err(exit.explain(failure.at("/name")))
}

fn check_name(name: &str) -> Result<()> {
    let fits = name.starts_with(|first: char| first.is_ascii_alphanumeric())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || r"-_.:@\".contains(c));
    if fits {
        return Ok(());
    }
    Err(Failure::invalid(format!("{name:?} does not name a service"))
        .hint("give one unit or init script, such as `nginx`, with no path or pattern")
        .at("/name"))
}

fn examples() -> Vec<Json> {
    vec![
        json!({ "name": "memcached", "restart_on": [1] }),
        json!({ "name": "memcached", "restart_on": [2] }),
        json!({ "name": "memcached", "restart_on": [2], "running": false }),
    ]
}
