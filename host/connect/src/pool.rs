//! The machines that this process talks to.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use mortise_model::machine::{Access, DeploymentKey, Login, Machines, Offer, Transport, Workplace};
use mortise_model::store::Store;
use mortise_model::target::Target;
use mortise_model::{Digest, Failure, ObjectId, locked};

use crate::local::{self, Local};
use crate::ssh::{self, Client, Link, Ssh};
use crate::workplace::{Exits, Folder};

/// Reaches machines over SSH, with one connection for each, and those on the host directly.
pub struct Pool {
    local_root: PathBuf,
    client: Arc<Client>,
    machines: Mutex<HashMap<ObjectId, Machine>>,
}

#[derive(Clone, Default)]
struct Machine {
    link: Arc<Link>,
    exits: Arc<Exits>,
}

impl Pool {
    /// Local machines get their folders under `local_root`. Host keys are kept in `store`.
    pub fn new(local_root: PathBuf, store: Arc<dyn Store>) -> Self {
        Self {
            local_root: std::path::absolute(&local_root).unwrap_or(local_root),
            client: Arc::new(Client::new(store)),
            machines: Mutex::default(),
        }
    }

    fn machine(&self, id: &ObjectId) -> Machine {
        locked(&self.machines).entry(id.clone()).or_default().clone()
    }

    fn local_folder(&self, machine: &ObjectId) -> PathBuf {
        let id = machine.as_str();
        let plain = !id.is_empty() && id.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
        self.local_root.join(if plain { id.to_owned() } else { short_name(machine) })
    }
}

/// Databases put sockets in a resource's folder, and a socket's path may have about 100 bytes.
fn short_name(id: &ObjectId) -> String {
    Digest::of(id.as_str().as_bytes()).hex()[..12].to_owned()
}

#[async_trait]
impl Machines for Pool {
    fn workplace(
        &self,
        machine: &ObjectId,
        login: &Login,
        target: &Arc<Target>,
        resource: &ObjectId,
    ) -> Arc<dyn Workplace> {
        let Machine { link, exits } = self.machine(machine);
        let (name, private_address) = (short_name(resource), login.private_address.clone());
        let sudo = login.access.sudo;
        Arc::new(match login.transport {
            Transport::Local => Folder {
                path: self.local_folder(machine).join(name).to_string_lossy().into_owned(),
                place: private_address.clone(),
                transport: Arc::new(Local),
                exits,
                private_address,
                sudo,
            },
            Transport::Ssh => {
                let ssh = Ssh::new(&self.client, machine, link, login, target);
                Folder {
                    path: format!(".mortise/{name}"),
                    place: ssh.place(),
                    transport: Arc::new(ssh),
                    exits,
                    private_address,
                    sudo,
                }
            }
        })
    }

    fn public_key(&self, key: &DeploymentKey) -> String {
        ssh::grow(key).public_key().to_string()
    }

    async fn offer(&self, access: &Access, target: &Target) -> Result<Offer, Failure> {
        self.client.offer(access, target).await
    }

    async fn disconnect(&self, machine: &ObjectId) {
        let known = locked(&self.machines).get(machine).cloned();
        if let Some(machine) = known {
            machine.link.close().await;
        }
    }

    async fn forget(&self, machine: &ObjectId) -> Result<(), Failure> {
        self.disconnect(machine).await;
        locked(&self.machines).remove(machine);
        local::clear(&self.local_folder(machine)).await?;
        self.client.forget(machine).await
    }
}
