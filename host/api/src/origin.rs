//! The client's folder that a blueprint came from.
//!
//! `mortise resume` reads mended files from that folder. So one token's word for it must never
//! reach another token's holder, or the CLI on the server, as a path: a deployer could then choose
//! which of their files a script is given.

use crate::access::scope::Token;

const MARK: &str = "token:";

/// What the engine remembers, which is no path on any machine.
pub fn marked(token: &Token, origin: &str) -> String {
    format!("{MARK}{}:{origin}", token.name)
}

/// The path again, for the token that gave it and for no other.
pub fn shown_to(token: &Token, remembered: &str) -> Option<String> {
    remembered.strip_prefix(&marked(token, "")).map(str::to_owned)
}
