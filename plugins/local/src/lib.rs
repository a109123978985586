//! The provider that needs no cloud and no root. It isolates nothing.
//!
//! An object's ID holds all that there is to know of it, so no type here has a state. The host
//! makes and removes each instance's work folder.

mod address;
mod firewall;
mod instance;
mod keypair;
mod loopback;
mod network;
#[cfg(test)]
mod tests;
mod volume;

mortise_sdk::export! {
    name: "local",
    types: [
        instance::INSTANCE,
        firewall::FIREWALL,
        address::ADDRESS,
        network::NETWORK,
        network::SUBNET,
        volume::VOLUME,
        keypair::KEYPAIR,
    ],
    capabilities: { local_machines: true },
}
