//! Gathering what `validate` and `preflight` find, so that one mistake hides no other.

use mortise_sdk::{FailureKind, Finding, Result};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::names;

/// `with.openstack` of a type that has nothing to put there.
#[derive(Default, Deserialize, JsonSchema)]
#[schemars(description = "", extend("additionalProperties" = false))]
pub struct NoExtras {}

#[derive(Default)]
pub struct Findings(pub Vec<Finding>);

impl Findings {
    /// Notes a failure that is the config's fault, and passes on any other.
    pub fn check<T>(&mut self, code: &'static str, result: Result<T>) -> Result<Option<T>> {
        match result {
            Err(failure) if failure.kind == FailureKind::Invalid => {
                self.0.push(Finding::of(code, failure));
                Ok(None)
            }
            result => result.map(Some),
        }
    }
}

pub fn bad_id(id: &str, of: &str, property: &str) -> Option<Finding> {
    (!names::is_id(id)).then(|| {
        Finding::error("bad-id", format!("`{id}` is not an OpenStack ID"))
            .help(format!("use the {of}'s output `id`, as in `${{{{ NAME.id }}}}`"))
            .at(property)
    })
}
