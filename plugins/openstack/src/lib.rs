//! The provider for OpenStack: Nova, Neutron, Glance and Cinder.
//!
//! The host finds each service and adds the token, so the plugin holds no credential. None of the
//! services takes a client token, so each object is marked in the very call that makes it.

mod address;
mod api;
mod checks;
mod firewall;
mod instance;
mod keypair;
mod marks;
mod names;
mod network;
mod neutron;
mod quota;
mod settings;
mod steps;
mod subnet;
mod volume;
mod zones;

mortise_sdk::export! {
    name: "openstack",
    types: [
        instance::INSTANCE,
        firewall::FIREWALL,
        address::ADDRESS,
        network::NETWORK,
        subnet::SUBNET,
        volume::VOLUME,
        keypair::KEYPAIR,
    ],
    capabilities: { clouds: api::ACCESS, ssh_machines: true },
}

#[cfg(test)]
mod tests;
