//! The types `stack-key` and `stack-resource`, from whose documents the host answers `cfn-init`.
//! It drops a document with its object, so neither needs a `delete`.

use std::time::Duration;

use mortise_sdk::{Failure, Json, Outcome, Request, ResourceType, done, json, signals};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A credential that reads one stack's metadata and signals its resources, and does nothing else.
#[derive(Deserialize, JsonSchema)]
pub struct Key {
    /// Any value. A change gives a new key, and ends this one.
    #[serde(default, rename = "replace_on")]
    #[schemars(extend("x-effect" = "replace"))]
    _replace_on: Json,
}

#[derive(Serialize, JsonSchema)]
pub struct Credential {
    /// The access key ID.
    id: String,
    /// The secret access key.
    #[schemars(extend("x-secret" = true))]
    secret: String,
    /// Where it is taken, in the manner of CloudFormation's API.
    endpoint: String,
}

pub const KEY: ResourceType<Key, Credential> = ResourceType::new("stack-key", issue)
    .examples(|| vec![json!({}), json!({ "replace_on": "2" })]);

/// The signature in its own URL is a secret that a replay gives again. Nothing is to be sent to
/// that URL, so it expires at once.
fn issue(request: &Request<Key>) -> Outcome<Credential> {
    let url = signals::issue(Duration::ZERO)?;
    let Some((base, token)) = url.rsplit_once("signals/") else {
        return Err(Failure::fatal("this host has no endpoint for stacks"));
    };
    let secret = token.rsplit('-').next().unwrap_or(token).to_owned();
    signals::publish(&json!({ "key": { "module": module(&request.name), "secret": secret } }))?;
    done((), Credential { id: request.id.clone(), secret, endpoint: base.to_owned() })
}

/// What the keys of the same blueprint or module may do with one of its resources.
#[derive(Deserialize, JsonSchema)]
pub struct Resource {
    /// Its logical ID.
    name: String,
    /// Its type, as its template has it.
    #[serde(rename = "type")]
    written_type: String,
    /// What `DescribeStackResource` gives.
    #[serde(default)]
    metadata: Json,
    /// The `url` of the `signal-handle` that `SignalResource` sends to.
    handle: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Published {}

pub const RESOURCE: ResourceType<Resource, Published> = ResourceType::new(
    "stack-resource",
    publish,
)
.update(publish)
.examples(|| {
    let with =
        |tier| json!({ "name": "Web", "type": "AWS::EC2::Instance", "metadata": { "tier": tier } });
    vec![with("front"), with("back")]
});

fn publish(request: &Request<Resource>) -> Outcome<Published> {
    let Resource { name, written_type, metadata, handle } = &request.config;
    signals::publish(&json!({ "resource": {
        "module": module(&request.name),
        "name": name,
        "type": written_type,
        "metadata": metadata,
        "handle": handle,
    } }))?;
    done((), Published {})
}

/// A nested stack is a module, and has keys and logical IDs of its own.
fn module(address: &str) -> &str {
    address.rsplit_once('.').map_or("", |(module, _)| module)
}
