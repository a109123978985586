//! What the services' references and sources say that they may do, and what the plugin does then.

mod api;
mod cloud;
mod firewall;
mod instance;
mod launch;
mod names;
mod network;
mod volume;
