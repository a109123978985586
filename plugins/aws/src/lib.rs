//! The provider for Amazon EC2. The host signs its requests, so it holds no credential.
//!
//! What needs the AWS SDK is built only for WebAssembly, and is tested end to end.

pub mod catalogue;
pub mod config;
pub mod errors;
pub mod settings;

use mortise_aws_account::tags;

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
mod quota;
#[cfg(target_family = "wasm")]
mod subnet;
#[cfg(target_family = "wasm")]
mod volume;
#[cfg(target_family = "wasm")]
mod vpc;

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
        vpc::internet_gateway::TYPE,
        vpc::gateway_attachment::TYPE,
        vpc::route_table::TYPE,
        vpc::route::TYPE,
        vpc::route_association::TYPE,
        vpc::nat_gateway::TYPE,
        vpc::interface::TYPE,
        vpc::interface_attachment::TYPE,
        vpc::address_association::TYPE,
        vpc::firewall_rule::TYPE,
    ],
    capabilities: { clouds: &[ec2::ACCESS], ssh_machines: true },
}
