//! The types `file`, `package` and `service`.
//!
//! Each has a shell program that does the work on the machine, and Rust that checks the config
//! and words what the program found.

mod claim;
mod file;
mod package;
#[cfg(test)]
mod rig;
mod service;

mortise_sdk::export! {
    name: "system",
    types: [file::FILE, package::PACKAGE, service::SERVICE],
    capabilities: { exec: true, exec_while_planning: true },
}
