//! Write Mortise resource types in Rust.
//!
//! A type is three structs and a function for each step. Its schemas and docs come from the
//! structs, and its manifest lists just the steps that it was given.
//!
//! ```
//! use mortise_sdk::{Outcome, Request, ResourceType, done};
//! use schemars::JsonSchema;
//! use serde::{Deserialize, Serialize};
//!
//! /// Greets someone.
//! #[derive(Deserialize, JsonSchema)]
//! struct Config {
//!     /// Whom to greet.
//!     #[schemars(extend("x-effect" = "update", "x-alters" = ["text"]))]
//!     name: String,
//! }
//!
//! #[derive(Serialize, JsonSchema)]
//! struct Outputs {
//!     text: String,
//! }
//!
//! const GREETING: ResourceType<Config, Outputs> =
//!     ResourceType::new("greeting", greet).update(greet);
//!
//! fn greet(request: &Request<Config>) -> Outcome<Outputs> {
//!     done((), Outputs { text: format!("Hello, {}", request.config.name) })
//! }
//!
//! mortise_sdk::export! { name: "greeter", types: [GREETING] }
//!
//! # fn main() {
//! let host = mortise_sdk::fake::Host::new(PLUGIN);
//! let mut greeting = host.object("greeting", serde_json::json!({ "name": "world" }));
//! greeting.up().unwrap();
//! assert_eq!(greeting.outputs["text"], "Hello, world");
//! # }
//! ```
//!
//! # Annotations
//!
//! | On a property of | Keyword | Meaning |
//! |---|---|---|
//! | the config | `x-effect` | What a change takes: `update`, `restart`, `replace` or `none`. By default `update` if the type has that step, and `replace` if not. A part of a map may have its own, other than `none`. |
//! | the config | `x-alters` | The outputs that an update or restart may alter. By default, all. |
//! | the config | `x-path` | It names files or folders, and changes when their content does. |
//! | the config | `x-grows` | It is a number that cannot go down. A plan that asks for that is refused. |
//! | the config | `x-late` | It may be left out of `create`, so that two resources can refer to each other. |
//! | the config | `x-public` | Others can read it, as they can a tag. A secret in it gets a warning. |
//! | the config | `x-actions` | It is a map, and each of its keys is an action. |
//! | the outputs | `x-secret` | It is masked wherever it goes. |

pub mod attempt;
mod diff;
pub mod env;
pub mod exec;
mod failure;
pub mod files;
mod finding;
pub mod http;
mod manifest;
mod outcome;
pub mod packages;
mod plugin;
pub mod portable;
mod request;
mod resource_type;
pub mod review;
mod schema;
pub mod signals;
mod stand_in;
pub mod text;

#[cfg(not(target_family = "wasm"))]
pub mod fake;
#[cfg(not(target_family = "wasm"))]
use fake::imports as host;

#[cfg(target_family = "wasm")]
#[doc(hidden)]
pub mod guest;
#[cfg(target_family = "wasm")]
use guest::imports as host;

pub use diff::{Change, Diff, Effect};
pub use failure::{Failure, FailureKind, Result};
pub use finding::{Condition, Excerpt, Finding, Fix, Severity, pointer};
pub use manifest::{Action, Capabilities, CloudAccess, Step};
pub use outcome::{Observed, Outcome, Progress, Wake, done, gone, keep, pending};
pub use plugin::Plugin;
pub use request::{HOLE, Request, Target};
pub use resource_type::{AnyType, Arguments, Metrics, ResourceType};
pub use serde_json::{Value as Json, json};

/// Shows a progress line. The host masks secrets in it.
pub fn log(line: impl AsRef<str>) {
    host::log(line.as_ref());
}
