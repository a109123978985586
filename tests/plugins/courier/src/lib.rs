//! A plugin with three versions, for tests of updates. `courier_minor` and `courier_major` build
//! this same file.
//!
//! 1.1.0 keeps its state in another shape, and 2.0.0 also asks for one more host.

use mortise_sdk::{Failure, Json, Outcome, Request, ResourceType, Result, done, http, json};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

const VERSION: &str = env!("CARGO_PKG_VERSION");

const HOSTS: &[&str] = match VERSION.as_bytes() {
    b"2.0.0" => &["127.0.0.1:*", "127.0.0.2:*", "127.0.0.3:*"],
    _ => &["127.0.0.1:*", "127.0.0.2:*"],
};

/// The key under which the state counts the rounds.
const COUNTER: &str = match VERSION.as_bytes() {
    b"1.0.0" => "count",
    _ => "rounds",
};

/// Posts a note to some servers.
#[derive(Deserialize, JsonSchema)]
struct Config {
    /// What to post.
    note: String,
    /// Where to post it.
    #[serde(default)]
    to: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
struct Outputs {
    /// The version that posted it.
    by: String,
    /// What each server answered.
    replies: Vec<String>,
    /// The plugin's state.
    state: Json,
}

const DELIVERY: ResourceType<Config, Outputs, Json> =
    ResourceType::new("delivery", deliver).update(deliver).migrate(migrate);

fn deliver(request: &Request<Config, Json>) -> Outcome<Outputs, Json> {
    let mut state = request.state.clone().unwrap_or_else(|| json!({ COUNTER: 0 }));
    let rounds =
        state[COUNTER].as_u64().ok_or_else(|| Failure::fatal("the state is another version's"))?;
    state[COUNTER] = json!(rounds + 1);
    let post = |url| {
        let reply =
            http::Request::new("POST", url).json(&request.config.note)?.send()?.success()?;
        Ok(String::from_utf8_lossy(&reply.body).into_owned())
    };
    let replies = request.config.to.iter().map(post).collect::<Result<_>>()?;
    done(state.clone(), Outputs { by: VERSION.into(), replies, state })
}

fn migrate(state: Json, from: &str) -> Result<Json> {
    Ok(match from {
        "1.0.0" => json!({ COUNTER: state["count"], "migrated_from": from }),
        _ => state,
    })
}

mortise_sdk::export! { name: "courier", types: [DELIVERY], capabilities: { hosts: HOSTS } }
