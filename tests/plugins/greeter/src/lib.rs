//! A well-behaved plugin that asks for no capability.

use mortise_sdk::{Outcome, Request, ResourceType, done};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Greets someone.
#[derive(Deserialize, JsonSchema)]
struct Config {
    /// Whom to greet.
    name: String,
}

#[derive(Serialize, JsonSchema)]
struct Outputs {
    /// The greeting.
    text: String,
}

const GREETING: ResourceType<Config, Outputs> = ResourceType::new("greeting", greet).update(greet);

fn greet(request: &Request<Config>) -> Outcome<Outputs> {
    done((), Outputs { text: format!("Hello, {}", request.config.name) })
}

mortise_sdk::export! { name: "greeter", types: [GREETING] }
