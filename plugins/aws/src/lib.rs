//! The provider for Amazon EC2. The host signs its requests, so it holds no credential.
//!
//! What needs the AWS SDK is built only for WebAssembly, and is tested end to end.

pub mod config;
pub mod errors;
pub mod settings;
pub mod state;
pub mod tags;

#[cfg(target_family = "wasm")]
mod address;
#[cfg(target_family = "wasm")]
mod ec2;
#[cfg(target_family = "wasm")]
mod firewall;
#[cfg(target_family = "wasm")]
mod instance;

#[cfg(target_family = "wasm")]
mortise_sdk::export! {
    name: "aws",
    types: [instance::INSTANCE, firewall::FIREWALL, address::ADDRESS],
    capabilities: { clouds: &[ec2::ACCESS], ssh_machines: true },
}
