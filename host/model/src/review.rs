//! What a plugin's `review` is shown: all its resources on one target, and how they are used.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::{Address, Json};

#[derive(Default, Serialize)]
pub struct Review {
    pub resources: Vec<Reviewed>,
    /// What must be able to reach those resources.
    pub traffic: Vec<Traffic>,
}

#[derive(Serialize)]
pub struct Reviewed {
    pub name: Address,
    #[serde(rename = "type")]
    pub type_name: String,
    /// With null for each part that is unknown or secret.
    pub config: Json,
    pub unknown: Vec<String>,
    /// The unknown parts that are just an output of another resource, with that resource's name.
    pub links: BTreeMap<String, Address>,
    /// False if an input with no value decides whether it exists, or how many of it.
    pub certain: bool,
    /// Where its outputs go. A machine has none.
    pub spread: Option<Spread>,
}

/// Where a resource's outputs end up, followed through every resource that only computes.
#[derive(Default, Serialize)]
pub struct Spread {
    /// Resources of the same plugin.
    pub own: Vec<Address>,
    /// Machines, and resources that are on one.
    pub users: Vec<User>,
    /// The blueprint gives them as an output.
    pub output: bool,
    /// Another plugin gets them, which could send them anywhere.
    pub elsewhere: bool,
}

#[derive(Serialize)]
pub struct User {
    pub name: Address,
    pub machine: Address,
    pub certain: bool,
}

/// A TCP connection that the blueprint implies.
#[derive(Clone, PartialEq, Eq, Hash, Serialize)]
pub struct Traffic {
    pub kind: TrafficKind,
    /// The resource or the output that needs it.
    pub by: Address,
    /// The machine that it comes from, if it is a link.
    pub from: Option<Address>,
    /// A machine, or another resource whose output is used as an address.
    pub to: Address,
    pub port: u16,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum TrafficKind {
    /// The host logs in.
    Login,
    /// A `ready` check says that something listens there.
    Service,
    /// A resource on another machine is given the address, and needs the port.
    Link,
    /// An output of the blueprint names the address and the port.
    Output,
}
