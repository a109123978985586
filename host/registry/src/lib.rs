//! Publishes and fetches plugins, and signs and verifies them.
//!
//! It moves bytes and runs none of them. So whoever fetches a component must ask the sandbox what
//! it is, and hold the answer to [`Fetched::check`].

mod artifact;
mod credentials;
mod download;
mod fetch;
mod oci;
mod signature;
mod source;

use std::error::Error;

use mortise_model::{Failure, FailureKind};

pub use fetch::{Fetched, Transport, read_file};
pub use oci::{Publication, Published};
pub use signature::{SigningKey, TrustedKey, TrustedKeys, signed_by};
pub use source::{Repository, Source, Wanted};

fn invalid(message: impl Into<String>) -> Failure {
    Failure::new(FailureKind::Invalid, message)
}

/// The outer layers of an HTTP error only say that there was one.
fn root_cause(error: &dyn Error) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}
