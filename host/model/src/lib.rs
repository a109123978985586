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

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use diagnostic::{Diagnostic, Severity, Span, Spanned};
pub use failure::{Failure, FailureKind};
pub use ids::{Address, DeploymentName, Digest, ObjectId, StepKey};
pub use limits::Limits;
pub use serde_json::Value as Json;
pub use value::Value;

/// What Mortise keeps behind a lock is whole after every operation. So a panic in one task fails
/// that task's work, and does not take the others with it.
pub fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
