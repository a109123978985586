//! The types `cloud-config` and `cfn-user-data`.

mod cfn;
mod checks;
mod config;
mod kind;
mod mime;
mod part;
mod script;
mod steps;
#[cfg(test)]
mod tests;
mod user_data;
mod yaml;

mortise_sdk::export! { name: "cloud-config", types: [steps::CLOUD_CONFIG, cfn::CFN_USER_DATA] }
