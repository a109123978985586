//! The resource makes nothing but its output.

use mortise_sdk::{
    Change, Diff, Effect, Failure, Finding, Json, Outcome, Request, ResourceType, Result, Severity,
    done, json, log,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::checks;
use crate::config::Config;
use crate::user_data::{self, Built};

#[derive(Serialize, JsonSchema)]
pub struct Outputs {
    /// For the `user_data` of an instance.
    // Always secret, since the host cannot find a secret in it once it is compressed.
    #[schemars(extend("x-secret" = true))]
    pub user_data: String,
}

#[derive(Serialize, Deserialize)]
pub struct State {
    user_data: String,
}

pub const CLOUD_CONFIG: ResourceType<Config, Outputs, State> =
    ResourceType::new("cloud-config", build)
        .update(build)
        .validate(validate)
        .diff(diff)
        .examples(examples);

fn validate(request: &Request<Config, State>) -> Result<Vec<Finding>> {
    let mut findings = user_data::build(&request.config, request).findings;
    let refused: Vec<_> = findings
        .iter()
        .filter(|it| it.severity == Severity::Error)
        .map(|it| it.property.clone())
        .collect();
    findings
        .extend(checks::findings(request).into_iter().filter(|it| !refused.contains(&it.property)));
    Ok(findings)
}

fn build(request: &Request<Config, State>) -> Outcome<Outputs, State> {
    let Built { user_data, limit, findings } = user_data::build(&request.config, request);
    if let Some(error) = findings.into_iter().find(|it| it.severity == Severity::Error) {
        let mut failure = Failure::invalid(error.message);
        (failure.hint, failure.property) = (error.help, error.property);
        return Err(failure);
    }
    log(format!("{} of at most {limit} bytes", user_data.len()));
    done(State { user_data: user_data.clone() }, Outputs { user_data })
}

/// New user data replaces machines, so an edit counts only if the result is another.
fn diff(request: &Request<Json, Json>) -> Result<Diff> {
    let config = Config::deserialize(&request.config).ok().filter(|_| request.unknown.is_empty());
    let built = config.map(|config| user_data::build(&config, request)).filter(Built::is_sound);
    let same = built.zip(request.state.as_ref());
    let same = same.is_some_and(|(built, state)| state["user_data"] == built.user_data);

    let changed = |name: &&str| {
        request.config[name] != request.previous[name]
            || !request.is_known(&format!("/{name}"))
            || (*name == "parts" && !request.changed_files.is_empty())
    };
    let change = |name: &str| Change { property: name.into(), effect: Effect::Update };
    Ok(Diff {
        changes: ["parts", "limit"].into_iter().filter(changed).map(change).collect(),
        unknown_outputs: if same { Vec::new() } else { vec!["user_data".into()] },
    })
}

fn examples() -> Vec<Json> {
    let script = json!({ "inline": "#!/bin/sh\necho \"$GREETING\"\n" });
    vec![
        json!({ "parts": [{ "cloud_config": { "packages": ["nginx"] } }] }),
        json!({ "parts": [
            { "file": { "path": "/etc/motd", "content": "Welcome\n", "mode": "0644" } },
            { "script": script, "env": { "GREETING": "hello" } },
        ] }),
    ]
}
