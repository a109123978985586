//! The provider for Amazon EC2. The host signs its requests, so it holds no credential.
//!
//! What needs the AWS SDK is built only for WebAssembly, and is tested end to end.

pub mod catalogue;
pub mod config;
pub mod errors;
pub mod settings;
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
mod keypair;
#[cfg(target_family = "wasm")]
mod network;
#[cfg(target_family = "wasm")]
mod subnet;
#[cfg(target_family = "wasm")]
mod volume;

#[cfg(target_family = "wasm")]
mortise_sdk::export! {
    name: "aws",
    types: [
        instance::INSTANCE,
        firewall::FIREWALL,
        address::ADDRESS,
        network::NETWORK,
        subnet::SUBNET,
        volume::VOLUME,
        keypair::KEYPAIR,
    ],
    capabilities: { clouds: &[ec2::ACCESS], ssh_machines: true },
}
