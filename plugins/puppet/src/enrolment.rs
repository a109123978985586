//! What a `puppet-node` hands to its `puppet-agent`.

use mortise_sdk::{Failure, Result, json};
use serde::{Deserialize, Serialize};

/// Each in PEM.
#[derive(Clone, Serialize, Deserialize)]
pub struct Identity {
    pub key: String,
    pub certificate: String,
    /// The certificates of the server's authority.
    pub authority: String,
}

#[derive(Serialize, Deserialize)]
pub struct Enrolment {
    pub certname: String,
    pub environment: String,
    /// Changes whenever the node's classes are written, so that the agent then runs again.
    pub revision: String,
    pub identity: Identity,
}

impl Enrolment {
    /// One line of text. Were it a secret map, the host would mask the certname and the
    /// environment wherever they showed.
    pub fn encode(&self) -> String {
        json!(self).to_string()
    }

    pub fn decode(text: &str) -> Result<Self> {
        serde_json::from_str(text).map_err(|_| {
            Failure::invalid("this is not the `enrolment` of a `puppet-node`")
                .hint("write `${{ NAME.enrolment }}`")
                .at("/enrolment")
        })
    }
}
