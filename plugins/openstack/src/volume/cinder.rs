//! A volume as Cinder shows it, and the calls that change it.

use mortise_sdk::attempt::{Attempt, Turn};
use mortise_sdk::portable::Tags;
use mortise_sdk::{Failure, FailureKind, Json, Result, json};
use serde::Deserialize;

use crate::api::Service::{Cinder, Nova};
use crate::api::if_found;
use crate::marks;
use crate::names::{self, Named};
use crate::steps::ask_once;

/// The first that extends a volume while it is attached.
const EXTEND_IN_USE_VERSION: &str = "3.42";

#[derive(Deserialize)]
pub struct Volume {
    pub id: String,
    name: Option<String>,
    pub status: String,
    pub size: u32,
    pub availability_zone: Option<String>,
    pub volume_type: Option<String>,
    #[serde(default)]
    metadata: Tags,
    #[serde(default)]
    pub attachments: Vec<Attachment>,
}

#[derive(Deserialize)]
pub struct Attachment {
    pub server_id: Option<String>,
    pub device: Option<String>,
}

#[derive(Deserialize)]
pub struct VolumeType {
    pub id: String,
    pub name: String,
}

impl Named for Volume {
    const NOUN: &'static str = "volume";

    fn id(&self) -> &str {
        &self.id
    }

    fn name(&self) -> &str {
        self.name.as_deref().unwrap_or_default()
    }
}

impl Named for VolumeType {
    const NOUN: &'static str = "volume type";

    fn id(&self) -> &str {
        &self.id
    }

    fn name(&self) -> &str {
        &self.name
    }
}

pub fn volume_type(wanted: &str) -> Result<VolumeType> {
    names::pick(Cinder.get(&["types"]).all("volume_types")?, wanted)
}

pub fn get(id: &str) -> Result<Option<Volume>> {
    if_found(Cinder.get(&["volumes", id]).one("volume"))
}

pub fn look_up(wanted: &str) -> Result<Option<Volume>> {
    if names::is_id(wanted) {
        return get(wanted);
    }
    let mut named = list("name", wanted)?;
    named.retain(|it| it.name() == wanted);
    names::only(named, wanted)
}

/// All with this object's mark. It is checked here too, since Cinder drops a filter that the
/// cloud does not allow, and what this finds may be deleted.
pub fn marked(object: &str) -> Result<Vec<Volume>> {
    let mut all = list("metadata", &json!({ marks::ID: object }).to_string())?;
    all.retain(|it| it.metadata.get(marks::ID).is_some_and(|id| id == object));
    Ok(all)
}

fn list(filter: &'static str, value: &str) -> Result<Vec<Volume>> {
    Cinder.get(&["volumes", "detail"]).filter(filter, value).all("volumes")
}

impl Volume {
    pub fn metadata(&self) -> Tags {
        let mut metadata = self.metadata.clone();
        metadata.retain(|key, _| !marks::CINDERS_OWN.contains(&key.as_str()));
        metadata
    }

    pub fn servers(&self) -> impl Iterator<Item = &str> {
        self.attachments.iter().filter_map(|it| it.server_id.as_deref())
    }

    pub fn is_idle(&self) -> bool {
        matches!(self.status.as_str(), "available" | "in-use")
    }

    pub fn has_failed(&self) -> bool {
        self.status.starts_with("error")
    }

    pub fn fault(&self) -> Failure {
        Failure::fatal(format!("the volume {} is in the state `{}`", self.id, self.status))
            .hint("`openstack volume message list` may say why; often its back end has no room")
    }

    pub fn busy<O>(&self) -> Turn<O> {
        Turn::Wait(format!("{}, which is {}", self.id, self.status))
    }

    pub fn grow<O>(&self, attempt: &mut Attempt, size: u32) -> Result<Turn<O>> {
        let extend = json!({ "os-extend": { "new_size": size } });
        let mut call = Cinder.post(&["volumes", &self.id, "action"], extend);
        if self.status == "in-use" {
            call = call.version(EXTEND_IN_USE_VERSION);
        }
        let explain = || {
            Failure::fatal(format!("Cinder left the volume {} at {} GiB", self.id, self.size))
                .hint("its back end may have no room, or may grow only what is not attached")
                .at("/size_gb")
        };
        ask_once(attempt, format!("{} to grow to {size} GiB", self.id), || call.send(), explain)
    }

    /// Through Nova, since Cinder alone would record it without the machine's knowing.
    pub fn attach<O>(&self, attempt: &mut Attempt, server: &str) -> Result<Turn<O>> {
        let attachment = json!({ "volumeAttachment": { "volumeId": self.id } });
        let call = Nova.post(&["servers", server, "os-volume_attachments"], attachment);
        let explain = || {
            Failure::fatal(format!("Nova could not attach the volume {} to {server}", self.id))
                .hint(format!("`openstack server event list {server}` may say why"))
                .at("/instance")
        };
        ask_once(attempt, format!("{} to attach to {server}", self.id), || call.send(), explain)
    }

    pub fn detach<O>(&self, attempt: &mut Attempt, server: &str) -> Result<Turn<O>> {
        let ask = || Nova.delete(&["servers", server, "os-volume_attachments", &self.id]);
        let explain = || {
            Failure::fatal(format!("Nova could not detach the volume {} from {server}", self.id))
                .hint("unmount it there, or switch the instance off")
        };
        ask_once(attempt, format!("{} to detach from {server}", self.id), ask, explain)
    }

    /// Takes the next step towards its being gone.
    pub fn remove<O>(&self, attempt: &mut Attempt) -> Result<Turn<O>> {
        if !self.is_idle() && !self.has_failed() {
            return Ok(self.busy());
        }
        if let Some(server) = self.servers().next() {
            return self.detach(attempt, server);
        }
        if self.status == "error_deleting" {
            return Err(self.fault().hint("only the cloud's operator can reset that"));
        }
        let explain = || {
            Failure::fatal(format!("Cinder kept the volume {}", self.id))
                .hint("its back end finds it busy: another volume may be a clone of it")
        };
        ask_once(attempt, format!("{} to go", self.id), || self.delete(), explain)
    }

    /// Cinder gives one answer for a volume that is busy and for one that has snapshots.
    fn delete(&self) -> Result<()> {
        let Err(failure) = Cinder.delete(&["volumes", &self.id]) else { return Ok(()) };
        if matches!(failure.kind, FailureKind::Conflict | FailureKind::Invalid) {
            let snapshots = Cinder.get(&["snapshots"]).filter("volume_id", &self.id);
            if snapshots.all::<Json>("snapshots")?.iter().any(|it| it["volume_id"] == *self.id) {
                return Err(Failure::fatal(format!("the volume {} has snapshots", self.id))
                    .hint("Cinder cannot keep them without it, so delete them first"));
            }
        }
        Err(failure)
    }
}
