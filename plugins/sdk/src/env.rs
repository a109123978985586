//! Environment variables that a blueprint gives to a script.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::{Failure, Result};

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum Scalar {
    Text(String),
    Number(serde_json::Number),
    Flag(bool),
}

/// The text of a variable's value, if any shell can hold such a variable.
pub fn value(name: &str, value: &Scalar) -> Result<String> {
    let is_name = name.starts_with(|first: char| !first.is_ascii_digit())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    if !is_name {
        return Err(Failure::invalid(format!("{name:?} cannot name an environment variable"))
            .hint("use letters, digits and `_`, and do not start with a digit"));
    }
    match value {
        Scalar::Text(text) if text.contains('\0') => {
            Err(Failure::invalid(format!("`{name}` holds a NUL, which no environment can"))
                .hint("encode the value, or pass it in a file"))
        }
        Scalar::Text(text) => Ok(text.clone()),
        Scalar::Number(number) => Ok(number.to_string()),
        Scalar::Flag(flag) => Ok(flag.to_string()),
    }
}
