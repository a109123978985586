//! A server as Nova shows it, and the calls that bring it to a size and a power state.

use mortise_sdk::attempt::{Attempt, Turn};
use mortise_sdk::portable::Tags;
use mortise_sdk::{Failure, FailureKind, Json, Result, json};
use serde::Deserialize;

use crate::api::Service::Nova;
use crate::api::if_found;
use crate::marks;
use crate::names::{self, Named};
use crate::steps::ask_once;

/// The first that lists by tag. From 2.47 on, a server no longer shows its flavour's ID.
const READ_VERSION: &str = "2.26";

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Server {
    pub id: String,
    name: String,
    pub status: String,
    #[serde(rename = "OS-EXT-STS:task_state")]
    task: Option<String>,
    #[serde(rename = "OS-EXT-AZ:availability_zone")]
    pub zone: Option<String>,
    pub key_name: Option<String>,
    pub metadata: Tags,
    flavor: Json,
    /// An empty string if it boots from a volume.
    image: Json,
    fault: Json,
    #[serde(rename = "os-extended-volumes:volumes_attached")]
    volumes: Vec<AttachedVolume>,
}

#[derive(Deserialize)]
struct AttachedVolume {
    id: String,
    #[serde(default)]
    delete_on_termination: bool,
}

impl Named for Server {
    const NOUN: &'static str = "server";

    fn id(&self) -> &str {
        &self.id
    }

    fn name(&self) -> &str {
        &self.name
    }
}

pub fn get(id: &str) -> Result<Option<Server>> {
    let server = if_found(Nova.get(&["servers", id]).version(READ_VERSION).one::<Server>("server"));
    Ok(server?.filter(|it| it.status != "DELETED"))
}

pub fn look_up(wanted: &str) -> Result<Option<Server>> {
    if names::is_id(wanted) {
        return get(wanted);
    }
    // The filter is a regular expression, in the dialect of the cloud's database.
    let mut named = list("name", &wanted.replace(|c: char| !c.is_ascii_alphanumeric(), "."))?;
    named.retain(|it| it.name == wanted);
    names::only(named, wanted)
}

/// What the server is listed by, since only an operator can list by metadata.
pub fn tag(object: &str) -> String {
    format!("{}={object}", marks::ID)
}

/// All with this object's mark. It is checked here too, since Nova ignores a filter that it does
/// not know, and what this finds may be deleted.
pub fn marked(object: &str) -> Result<Vec<Server>> {
    let mut all = list("tags", &tag(object))?;
    all.retain(|it| it.metadata.get(marks::ID).is_some_and(|id| id == object));
    Ok(all)
}

fn list(filter: &'static str, value: &str) -> Result<Vec<Server>> {
    Nova.get(&["servers", "detail"]).version(READ_VERSION).filter(filter, value).all("servers")
}

impl Server {
    pub fn flavour(&self) -> &str {
        self.flavor["id"].as_str().unwrap_or_default()
    }

    pub fn image(&self) -> Option<&str> {
        self.image["id"].as_str()
    }

    /// The volumes that go with it.
    pub fn own_volumes(&self) -> impl Iterator<Item = &str> {
        self.volumes.iter().filter(|it| it.delete_on_termination).map(|it| it.id.as_str())
    }

    pub fn is_going(&self) -> bool {
        self.status == "SOFT_DELETED" || self.is_being_deleted()
    }

    fn is_being_deleted(&self) -> bool {
        matches!(self.task.as_deref(), Some("deleting" | "soft-deleting"))
    }

    pub fn is_off(&self) -> bool {
        matches!(
            self.status.as_str(),
            "SHUTOFF" | "PAUSED" | "SUSPENDED" | "SHELVED" | "SHELVED_OFFLOADED"
        )
    }

    /// Nova's own account of why it is in ERROR, if it is.
    pub fn fault(&self) -> Option<Failure> {
        (self.status == "ERROR").then(|| {
            let cause = self.fault["message"].as_str().unwrap_or("Nova gives no reason").trim();
            let mut failure =
                Failure::fatal(format!("the server {} is in ERROR: {cause}", self.id));
            failure.detail = self.fault["details"].as_str().map(Into::into);
            failure.property = cause.contains("No valid host").then(|| "/size".into());
            failure
        })
    }

    /// Takes the next step towards this flavour and power state, going only by what Nova
    /// reports. None if it is there.
    pub fn settle<O>(
        &self,
        attempt: &mut Attempt,
        flavour: &str,
        running: bool,
    ) -> Result<Option<Turn<O>>> {
        let (id, resize) = (&self.id, self.flavour() != flavour);
        let (action, arguments, goal) = match self.status.as_str() {
            _ if self.task.is_some() => return Ok(Some(self.busy())),
            "VERIFY_RESIZE" => return self.confirm().map(Some),
            "ACTIVE" | "SHUTOFF" if resize => {
                ("resize", json!({ "flavorRef": flavour }), "change size")
            }
            "ACTIVE" if !running => ("os-stop", Json::Null, "stop"),
            "SHUTOFF" if running => ("os-start", Json::Null, "start"),
            "PAUSED" if running || resize => ("unpause", Json::Null, "go on"),
            "SUSPENDED" if running || resize => ("resume", Json::Null, "go on"),
            "SHELVED" | "SHELVED_OFFLOADED" if running || resize => {
                ("unshelve", Json::Null, "come back")
            }
            "ACTIVE" => return Ok(None),
            _ if self.is_off() => return Ok(None),
            "RESCUE" => {
                return Err(Failure::fatal(format!("the server {id} is being rescued"))
                    .hint(format!("end that with `openstack server unrescue {id}`")));
            }
            _ => return Ok(Some(self.busy())),
        };
        let explain = || {
            let failure = Failure::fatal(format!("Nova could not get the server {id} to {goal}"));
            let events = format!("`openstack server event list {id}` may say why");
            match action {
                "resize" => failure.at("/size").hint(format!(
                    "no host may have room for it, and a root disk cannot shrink; {events}"
                )),
                _ => failure.hint(events),
            }
        };
        let ask = || self.act(action, arguments);
        ask_once(attempt, format!("{id} to {goal}"), ask, explain).map(Some)
    }

    /// It goes on showing VERIFY_RESIZE for a while after it was confirmed, and refuses a second
    /// confirmation with 400. Some clouds also confirm by themselves.
    fn confirm<O>(&self) -> Result<Turn<O>> {
        match self.act("confirmResize", Json::Null) {
            Err(failure)
                if !matches!(failure.kind, FailureKind::Invalid | FailureKind::Conflict) =>
            {
                Err(failure)
            }
            _ => Ok(Turn::Wait(format!("{} to keep its new size", self.id))),
        }
    }

    /// Takes the next step towards its being gone.
    pub fn remove<O>(&self, attempt: &mut Attempt) -> Result<Turn<O>> {
        let id = &self.id;
        let explain = || {
            let kept = self.fault().unwrap_or(Failure::fatal(format!("Nova kept the server {id}")));
            kept.hint("Nova could not delete it: `resume` asks again, or tell the cloud's operator")
        };
        match self.status.as_str() {
            _ if self.is_being_deleted() => Ok(Turn::Wait(format!("{id} to go"))),
            // A cloud that keeps deleted servers for a time also keeps their ports in use.
            "SOFT_DELETED" => {
                let ask = || if_found(self.act("forceDelete", Json::Null)).map(drop);
                ask_once(attempt, format!("{id} to go for good"), ask, explain)
            }
            _ => {
                ask_once(attempt, format!("{id} to go"), || Nova.delete(&["servers", id]), explain)
            }
        }
    }

    pub fn reboot(&self) -> Result<()> {
        if self.is_off() {
            return Err(
                Failure::fatal(format!("the server {} is off", self.id)).hint("run `start`")
            );
        }
        self.act("reboot", json!({ "type": "SOFT" }))
    }

    fn act(&self, action: &str, arguments: Json) -> Result<()> {
        Nova.post(&["servers", &self.id, "action"], json!({ action: arguments })).send()
    }

    fn busy<O>(&self) -> Turn<O> {
        let doing = self.task.as_deref().unwrap_or(&self.status).to_ascii_lowercase();
        Turn::Wait(format!("{} ({})", self.id, doing.replace('_', " ")))
    }
}
