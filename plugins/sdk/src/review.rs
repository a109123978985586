//! All of a plugin's resources on one target, for the mistakes that lie between them.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::Json;
use crate::finding::is_within;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Review {
    pub resources: Vec<Resource>,
    /// What must be able to reach those resources.
    pub traffic: Vec<Traffic>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Resource {
    pub name: String,
    #[serde(rename = "type")]
    pub type_name: String,
    /// With null for each part that is unknown or secret. It may not fit the type's schema.
    pub config: Json,
    pub unknown: Vec<String>,
    /// The unknown parts that are just an output of another resource, with that resource's name.
    pub links: BTreeMap<String, String>,
    /// False if an input with no value decides whether it exists, or how many of it.
    pub certain: bool,
    /// A machine has none.
    pub spread: Option<Spread>,
}

/// Where a resource's outputs end up, followed through every resource that only computes.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Spread {
    /// Resources of this plugin.
    pub own: Vec<String>,
    /// Machines, and resources that are on one.
    pub users: Vec<User>,
    /// The blueprint gives them as an output.
    pub output: bool,
    /// Another plugin gets them, which could send them anywhere.
    pub elsewhere: bool,
}

#[derive(Clone, Debug, Deserialize)]
pub struct User {
    pub name: String,
    pub machine: String,
    pub certain: bool,
}

/// A TCP connection that the blueprint implies.
#[derive(Clone, Debug, Deserialize)]
pub struct Traffic {
    pub kind: TrafficKind,
    /// The resource or the output that needs it.
    pub by: String,
    /// The machine that it comes from, if it is a link.
    pub from: Option<String>,
    /// A machine, or another resource whose output is used as an address.
    pub to: String,
    pub port: u16,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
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
    #[serde(other)]
    Other,
}

impl Review {
    pub fn of_type<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a Resource> {
        self.resources.iter().filter(move |it| it.type_name == name)
    }

    pub fn by_name(&self) -> BTreeMap<&str, &Resource> {
        self.resources.iter().map(|it| (it.name.as_str(), it)).collect()
    }
}

impl Resource {
    /// Whether all of the value at this JSON pointer is known.
    pub fn is_known(&self, property: &str) -> bool {
        !self.unknown.iter().any(|other| is_within(property, other) || is_within(other, property))
    }

    /// The resource whose output this property is.
    pub fn link(&self, property: &str) -> Option<&str> {
        self.links.get(property).map(String::as_str)
    }

    /// The value at this JSON pointer, or null.
    pub fn at(&self, property: &str) -> &Json {
        self.config.pointer(property).unwrap_or(&Json::Null)
    }
}
