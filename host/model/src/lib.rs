//! Blueprints, values, diagnostics, and the traits through which the engine sees the world.
//!
//! Every other crate depends on this one. It does no I/O, and knows no resource type, cloud,
//! file format, SQL or wasmtime.

pub mod blueprint;
pub mod diagnostic;
pub mod duration;
pub mod expr;
pub mod failure;
pub mod files;
pub mod finding;
pub mod ids;
pub mod inventory;
pub mod jump;
pub mod limits;
pub mod machine;
pub mod manifest;
pub mod pasted;
pub mod peers;
pub mod plugin;
pub mod policy;
pub mod review;
pub mod shell;
pub mod signals;
pub mod store;
pub mod target;
pub mod value;

pub use diagnostic::{Diagnostic, Severity, Span, Spanned};
pub use failure::{Failure, FailureKind};
pub use ids::{Address, DeploymentName, Digest, ObjectId, StepKey};
pub use limits::Limits;
pub use serde_json::Value as Json;
pub use value::Value;
