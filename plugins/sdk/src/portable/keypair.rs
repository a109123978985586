//! The portable type `keypair`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Failure, Finding, Json, Request, Result, json};

/// An SSH key that the cloud knows by name, and puts on the instances that name it.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct Config {
    /// The line in a `.pub` file. By default, the key that Mortise makes and keeps for the
    /// deployment.
    #[schemars(extend("x-effect" = "replace"))]
    pub public_key: Option<String>,
}

impl Config {
    /// The key to register, without its comment.
    pub fn key<C, S>(&self, request: &Request<C, S>) -> Result<String> {
        bare(self.public_key.as_ref().unwrap_or(&request.public_key))
    }

    pub fn findings(&self) -> Vec<Finding> {
        let faults = self.public_key.iter().filter_map(|line| bare(line).err());
        faults.map(|failure| Finding::of("bad-key", failure)).collect()
    }
}

/// A key's algorithm and body, so that two lines with other comments are equal.
///
/// The error never quotes the line, which may be a private key.
pub fn bare(line: &str) -> Result<String> {
    let is_algorithm = |word: &str| ["ssh-", "ecdsa-", "sk-"].iter().any(|it| word.starts_with(it));
    let why = match line.split_whitespace().collect::<Vec<_>>()[..] {
        _ if line.contains("PRIVATE KEY") => "this is a private key, which no cloud may be given",
        _ if line.trim().contains('\n') => "this has several lines, and a public key has one",
        // Every body starts with the length of the algorithm's name, in four bytes.
        [algorithm, body, ..] if is_algorithm(algorithm) && body.starts_with("AAAA") => {
            return Ok(format!("{algorithm} {body}"));
        }
        _ => "this is not a public key in OpenSSH's form",
    };
    Err(Failure::invalid(why)
        .hint("give the line in the `.pub` file, which starts like `ssh-ed25519 AAAA`")
        .at("/public_key"))
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Outputs {
    /// The provider's name for it, for an instance's `key`.
    pub name: String,
    /// The public half, without a comment.
    pub public_key: String,
}

pub fn examples() -> Vec<Json> {
    // Its private half was never kept.
    let key = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIOn5C9jNz2B3C9EuKzj5ZnofT3YpR0ETuk/f7A0cWldO";
    vec![json!({}), json!({ "public_key": key })]
}
