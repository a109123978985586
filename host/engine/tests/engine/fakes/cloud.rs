//! A cloud of instances, addresses and firewalls, which is slow to list what it has just made.

use std::collections::BTreeMap;

use mortise_model::{Failure, FailureKind, Json, ObjectId, StepKey};
use serde_json::json;

use super::machines::Service;
use super::{Moment, World};

/// The longest that a change stays out of sight, in milliseconds.
pub const LAG: u64 = 300;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Instance,
    Address,
    Firewall,
}

#[derive(Clone, Default)]
pub struct Cloud {
    /// All that was ever made, by ID.
    pub things: BTreeMap<String, Thing>,
    /// What scripts have done on the instances, by the object that they belong to.
    pub services: BTreeMap<ObjectId, Service>,
}

#[derive(Clone)]
pub struct Thing {
    pub id: String,
    pub kind: Kind,
    pub config: Json,
    /// An instance that no longer answers.
    pub deaf: bool,
    pub(super) tag: ObjectId,
    token: StepKey,
    listed: Moment,
    /// When an instance is done starting or shutting down.
    pub(super) busy_until: Moment,
    pub(super) deleted: bool,
    /// Stands for an instance's public address, and rises whenever that changes.
    pub(super) moves: u32,
    /// Until when a read may give the address before that.
    pub(super) stale_until: Moment,
}

impl Thing {
    pub fn label(&self) -> &str {
        self.config["label"].as_str().unwrap_or_default()
    }

    /// The IDs of the other things that it holds on to.
    pub fn uses(&self) -> impl Iterator<Item = &str> {
        uses(&self.config).filter(|id| *id != self.id)
    }
}

fn uses(config: &Json) -> impl Iterator<Item = &str> {
    let lists = ["firewalls", "allow"].into_iter().filter_map(|name| config[name].as_array());
    lists.flatten().chain([&config["instance"]]).filter_map(Json::as_str)
}

impl Cloud {
    pub fn live(&self) -> impl Iterator<Item = &Thing> {
        self.things.values().filter(|thing| !thing.deleted)
    }
}

impl World {
    /// By ID if there is one, and otherwise by tag. A deleted instance is still listed.
    pub(super) fn find(&self, id: Option<&str>, tag: &ObjectId) -> Option<Thing> {
        let listed = self.cloud.things.values().filter(|it| {
            id.map_or(it.tag == *tag, |id| it.id == id)
                && it.listed <= self.now
                && (!it.deleted || it.kind == Kind::Instance)
        });
        listed.min_by_key(|it| it.deleted).cloned()
    }

    /// An instance is made once for each token, and a firewall's name is taken while it exists.
    /// Nothing stops a second address.
    pub(super) fn make(
        &mut self,
        kind: Kind,
        tag: &ObjectId,
        token: &StepKey,
        config: &Json,
    ) -> Result<String, Failure> {
        let earlier = self.cloud.things.values().find(|it| it.token == *token);
        if let Some(earlier) = earlier.filter(|_| kind == Kind::Instance) {
            return Ok(earlier.id.clone());
        }
        if config["image"] == "broken" {
            return Err(Failure::new(FailureKind::Invalid, "the image is broken"));
        }
        let config = match kind {
            Kind::Instance => config.clone(),
            Kind::Address => json!({ "label": config["label"] }),
            Kind::Firewall => json!({ "label": config["label"], "network": config["network"] }),
        };
        self.require(&config)?;
        let twin = self.cloud.live().find(|it| it.tag == *tag).map(|it| it.id.clone());
        match twin {
            Some(_) if kind == Kind::Firewall => {
                return Err(Failure::new(FailureKind::Conflict, "the name is taken"));
            }
            Some(twin) => self.violate(format!("a duplicate of {twin} was made")),
            None => {}
        }
        let id = format!("{kind:?}-{}", self.cloud.things.len()).to_lowercase();
        self.note(format_args!("cloud: made {id} {config}"));
        let thing = Thing {
            id: id.clone(),
            kind,
            config,
            deaf: false,
            tag: tag.clone(),
            token: token.clone(),
            listed: self.within(0..LAG),
            busy_until: if kind == Kind::Instance { self.within(0..300) } else { 0 },
            deleted: false,
            moves: 1,
            stale_until: 0,
        };
        self.cloud.things.insert(id.clone(), thing);
        Ok(id)
    }

    fn require(&self, config: &Json) -> Result<(), Failure> {
        match uses(config).find(|id| self.cloud.things[*id].deleted) {
            Some(id) => Err(Failure::new(FailureKind::NotFound, format!("{id} does not exist"))),
            None => Ok(()),
        }
    }

    /// A new size restarts an instance, and an address moves the instances that it joins and leaves.
    pub(super) fn modify(&mut self, id: &str, config: &Json) -> Result<(), Failure> {
        self.require(config)?;
        self.note(format_args!("cloud: changed {id} to {config}"));
        let before = std::mem::replace(&mut self.thing(id).config, config.clone());
        if before["size"] != config["size"] {
            self.thing(id).busy_until = self.within(0..300);
            self.power_off(id);
            self.readdress(id);
        }
        if before["instance"] != config["instance"] {
            let moved = [&before, config].into_iter().filter_map(|it| it["instance"].as_str());
            moved.for_each(|instance| self.readdress(instance));
        }
        Ok(())
    }

    pub(super) fn delete(&mut self, id: &str) -> Result<(), Failure> {
        if self.cloud.things[id].deleted {
            return Ok(());
        }
        if let Some(user) = self.user_of(id) {
            self.violate(format!("{id} was to be deleted while {user} used it"));
            if self.cloud.things[id].kind == Kind::Firewall {
                return Err(Failure::new(FailureKind::Conflict, format!("{user} uses {id}")));
            }
        }
        self.remove(id);
        self.thing(id).busy_until = self.within(0..200);
        Ok(())
    }

    pub fn user_of(&self, id: &str) -> Option<String> {
        let holds = |it: &&Thing| {
            let lingers = it.kind == Kind::Instance && it.busy_until > self.now;
            (!it.deleted || lingers) && it.uses().any(|used| used == id)
        };
        let serves = |it: &&Service| it.machine == id && it.needs_stopping();
        let service = self.cloud.services.values().find(serves);
        let service = service.filter(|_| !self.cloud.things[id].deaf).map(|it| it.label.clone());
        self.cloud.things.values().find(holds).map(|it| it.id.clone()).or(service)
    }

    /// Deletes at once, as someone at the cloud's console would.
    pub fn remove(&mut self, id: &str) {
        self.note(format_args!("cloud: deleted {id}"));
        let thing = self.thing(id);
        (thing.deleted, thing.busy_until) = (true, 0);
        if let Some(instance) = thing.config["instance"].as_str().map(str::to_owned) {
            self.readdress(&instance);
        }
        for address in self.cloud.things.values_mut().filter(|it| it.config["instance"] == id) {
            address.config.as_object_mut().unwrap().shift_remove("instance");
        }
        self.power_off(id);
    }

    fn readdress(&mut self, id: &str) {
        self.thing(id).moves += 1;
        self.thing(id).stale_until = self.within(0..LAG);
    }

    pub fn thing(&mut self, id: &str) -> &mut Thing {
        self.cloud.things.get_mut(id).unwrap()
    }
}
