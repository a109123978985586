//! What a size means on this cloud.

use mortise_sdk::attempt::State;
use mortise_sdk::{Failure, Result};
use serde::Deserialize;

use crate::api::Service::Nova;
use crate::names::{self, Named};
use crate::settings::Settings;
use crate::steps::{at, from_setting};

/// In MB: the memory of EC2's t3.small, t3.medium and t3.large.
const SIZES: [(&str, u64); 3] = [("small", 2048), ("medium", 4096), ("large", 8192)];

/// The notes of what the size was, and of the flavour that it came to.
const SIZE: &str = "size";
const FLAVOUR: &str = "flavour";

#[derive(Deserialize)]
pub struct Flavour {
    pub id: String,
    pub name: String,
    pub ram: u64,
    pub vcpus: u64,
    /// In GiB. With 0, a server must boot from a volume.
    pub disk: u64,
    #[serde(default, rename = "OS-FLV-DISABLED:disabled")]
    disabled: bool,
}

impl Named for Flavour {
    const NOUN: &'static str = "flavour";

    fn id(&self) -> &str {
        &self.id
    }

    fn name(&self) -> &str {
        &self.name
    }
}

pub fn all() -> Result<Vec<Flavour>> {
    Nova.get(&["flavors", "detail"]).all("flavors")
}

pub fn resolve(settings: &Settings, size: &str) -> Result<Flavour> {
    let mut all = all()?;
    all.retain(|it| !it.disabled);
    let memory = SIZES.iter().find(|(name, _)| *name == size).map(|(_, memory)| *memory);
    match (settings.sizes.get(size), memory) {
        (Some(name), _) => names::pick(all, name).map_err(from_setting(&format!("sizes.{size}"))),
        (None, Some(memory)) => smallest(all, size, memory),
        (None, None) => names::pick(all, size),
    }
    .map_err(at("/size"))
}

/// A little less will do, since some clouds count in thousands or keep some back. Much more would
/// be a surprise on the bill.
fn smallest(all: Vec<Flavour>, size: &str, memory: u64) -> Result<Flavour> {
    let (near, others): (Vec<_>, Vec<_>) =
        all.into_iter().partition(|it| (memory * 85 / 100..=memory * 4).contains(&it.ram));
    let order = |it: &Flavour| (it.ram, it.vcpus, it.disk == 0, it.disk, it.name.clone());
    near.into_iter().min_by_key(order).ok_or_else(|| {
        let known = names::missing(&others, size).hint.unwrap_or_default();
        Failure::invalid(format!("this target has no flavour with about {memory} MB for `{size}`"))
            .hint(format!("{known}; the target's setting `sizes` can say which is `{size}`"))
    })
}

/// The ID of the flavour that an instance should have.
///
/// It is noted, so that a flavour that the cloud adds or retires restarts no instance.
pub fn pinned(state: &mut State, settings: &Settings, size: &str) -> Result<String> {
    match state.notes.get(FLAVOUR) {
        Some(id) if state.notes.get(SIZE) == Some(&meaning(settings, size)) => Ok(id.clone()),
        _ => {
            let flavour = resolve(settings, size)?;
            pin(state, settings, size, &flavour);
            Ok(flavour.id)
        }
    }
}

pub fn pin(state: &mut State, settings: &Settings, size: &str, flavour: &Flavour) {
    state.notes.insert(SIZE.into(), meaning(settings, size));
    state.notes.insert(FLAVOUR.into(), flavour.id.clone());
}

fn meaning(settings: &Settings, size: &str) -> String {
    settings.sizes.get(size).map_or(size, String::as_str).to_owned()
}
