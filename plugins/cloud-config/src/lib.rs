//! The type `cloud-config`.

mod config;
mod mime;
mod part;
mod script;
mod steps;
#[cfg(test)]
mod tests;
mod user_data;
mod yaml;

mortise_sdk::export! { name: "cloud-config", types: [steps::CLOUD_CONFIG] }
