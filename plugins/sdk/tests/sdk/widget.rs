//! A plugin that uses a little of everything, as a third party would write it.

use std::collections::BTreeMap;
use std::time::Duration;

use mortise_sdk::fake::{Host, Object};
use mortise_sdk::{
    Finding, Json, Observed, Outcome, Request, ResourceType, Result, Wake, done, gone, http, json,
    pending, signals,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A thing on a server.
#[derive(Serialize, Deserialize, JsonSchema)]
struct Config {
    /// What it is called.
    #[schemars(extend("x-effect" = "replace"))]
    name: String,
    #[serde(default)]
    #[schemars(extend("x-effect" = "restart", "x-alters" = ["url"]))]
    power: u8,
    #[serde(default)]
    parts: BTreeMap<String, Vec<Part>>,
    #[schemars(extend("x-path" = true, "x-alters" = []))]
    manual: Option<String>,
    #[serde(default)]
    #[schemars(extend("x-effect" = "replace"))]
    case: Case,
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
struct Case {
    metal: Option<String>,
    #[schemars(extend("x-effect" = "update"))]
    label: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Part {
    colour: Colour,
    count: std::num::NonZeroU8,
}

#[derive(Serialize, Deserialize, JsonSchema)]
enum Colour {
    Red,
    /// A doc comment turns the schema's `enum` into a `oneOf`.
    Green,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Outputs {
    id: u32,
    url: String,
}

const WIDGET: ResourceType<Config, Outputs, u32> = ResourceType::new("widget", create)
    .update(create)
    .delete(|_| gone())
    .validate(validate)
    .read(read)
    .migrate(|state, _| Ok(state["id"].clone()));

fn create(request: &Request<Config, u32>) -> Outcome<Outputs, u32> {
    let post = http::Request::new("POST", "https://widgets.invalid/").json(&request.config)?;
    let outputs: Outputs = post.send()?.success()?.json()?;
    done(outputs.id, outputs)
}

fn validate(request: &Request<Config, u32>) -> Result<Vec<Finding>> {
    let empty = request.config.name.is_empty();
    Ok(empty.then(|| Finding::error("no-name", "it has no name").at("/name")).into_iter().collect())
}

fn read(request: &Request<Config, u32>) -> Result<Option<Observed<Outputs, u32>>> {
    let id = *request.state()?;
    let mut observed = Observed::new(id, Outputs { id, url: "here".into() });
    observed.differs("power", 9);
    Ok(Some(observed))
}

#[derive(Deserialize, JsonSchema)]
struct Bell {
    #[serde(rename = "tone")]
    _tone: Option<String>,
}

/// Waits to be rung. Its state is the URL to ring.
const BELL: ResourceType<Bell, Json, String> = ResourceType::new("bell", |request| {
    let url = request.state.clone().map_or_else(|| signals::issue(Duration::from_secs(60)), Ok)?;
    match signals::received(&url)?.pop() {
        Some(body) => done(url, body),
        None => pending(url.clone(), "a ring", Wake::Signal(url)),
    }
});

mortise_sdk::export! {
    name: "widgets",
    types: [WIDGET, BELL],
    capabilities: { hosts: &["widgets.invalid"], signals: true },
}

pub fn widget(config: Json) -> Object {
    Host::new(PLUGIN).object("widget", config)
}

pub fn plain() -> Json {
    json!({ "name": "a", "manual": "./docs/" })
}
