//! The type `script`.

mod config;
mod source;
mod steps;
#[cfg(test)]
mod tests;
mod validate;

mortise_sdk::export! { name: "script", types: [steps::SCRIPT], capabilities: { exec: true } }
