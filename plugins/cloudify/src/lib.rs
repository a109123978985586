//! The type `cloudify.node`. What runs on the machine, `ctx` included, is in `guest/`.

mod config;
mod diff;
mod job;
mod ledger;
mod sources;
mod steps;
#[cfg(test)]
mod tests;

mortise_sdk::export! { name: "cloudify", types: [steps::NODE], capabilities: { exec: true } }
