//! Jobs on the cloud's instances. One runs at most once for each key, and outlives the host.
//!
//! A script is only a text. It fails if that has `broken` in it, and with `sick` it starts a
//! service that never passes its `ready` check.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use mortise_model::machine::{
    Access, Command, DeploymentKey, Exit, Job, Login, Machines, Offer, Probe, Survey, Vitals,
    Workplace,
};
use mortise_model::shell::{Inputs, Outputs, Shell};
use mortise_model::signals::{Inbox, Signals};
use mortise_model::target::Target;
use mortise_model::{Failure, FailureKind, ObjectId};

use super::{Cloud, Link, Moment, World};

/// What one object's scripts have left on its machine.
#[derive(Clone, Default)]
pub struct Service {
    pub machine: String,
    pub label: String,
    /// The last of each script that succeeded. `delete` clears them.
    pub ran: BTreeMap<String, Script>,
    pub running: bool,
    /// The scripts whose work still stands, and which therefore must not run again.
    pub(super) standing: BTreeSet<String>,
    /// A stop script has had its chance since the last start.
    asked_to_stop: bool,
    asked_to_go: bool,
    /// Its script began before a deletion by hand, which the engine could not have foreseen.
    excused: bool,
    jobs: BTreeMap<String, Job>,
    under_way: Vec<(String, Moment, Script)>,
}

#[derive(Clone)]
pub struct Script {
    step: String,
    pub text: String,
    pub environment: BTreeMap<String, String>,
}

impl Script {
    fn output(&self) -> String {
        format!("{} sees {:?}", self.step, self.environment.get("PASSWORD"))
    }
}

impl Service {
    pub fn is_serving(&self) -> bool {
        self.running && !self.ran["start"].text.contains("sick")
    }

    /// It is installed on a machine that exists, and no script has been asked to remove it.
    pub fn is_present(&self, cloud: &Cloud) -> bool {
        !self.ran.is_empty() && !self.asked_to_go && !cloud.things[&self.machine].deleted
    }

    pub(super) fn needs_stopping(&self) -> bool {
        self.running && !self.asked_to_stop
    }

    /// What it was configured and started with no longer holds.
    pub(super) fn unsettle(&mut self) {
        self.standing.retain(|step| step != "configure" && step != "start");
    }

    fn kill(&mut self) {
        self.jobs.extend(self.under_way.drain(..).map(|(key, ..)| (key, Job::Lost)));
    }

    fn finish(&mut self, key: String, script: Script) {
        let status = script.text.contains("broken").into();
        let (stdout, outputs) = (script.output().into(), script.text.clone().into());
        self.jobs.insert(key, Job::Exited(Exit { status, stdout, outputs, stderr: Vec::new() }));
        if status != 0 {
            return;
        }
        self.standing.insert(script.step.clone());
        match script.step.as_str() {
            "start" => (self.running, self.asked_to_stop) = (true, false),
            "stop" => self.running = false,
            "delete" => return (self.running, self.ran) = (false, BTreeMap::new()),
            _ => {}
        }
        self.ran.insert(script.step.clone(), script);
    }
}

impl World {
    pub fn excuse_running_scripts(&mut self) {
        self.cloud.services.values_mut().for_each(|it| it.excused = !it.under_way.is_empty());
    }

    pub(super) fn end_due_jobs(&mut self) {
        let mut ended = Vec::new();
        for service in self.cloud.services.values_mut().filter(|it| !it.under_way.is_empty()) {
            let due: Vec<_> = service.under_way.extract_if(.., |job| job.1 <= self.now).collect();
            for (key, _, script) in due {
                self.watch.sickness |= script.text.contains("sick");
                ended.push(format!(
                    "{}: {} of {} ended",
                    service.machine, script.step, service.label
                ));
                let served = !std::mem::take(&mut service.excused) && service.is_serving();
                service.finish(key, script);
                self.watch
                    .outages
                    .extend((served && !service.is_serving()).then(|| service.label.clone()));
            }
        }
        ended.into_iter().for_each(|line| self.note(line));
        self.check_rollout();
    }

    pub(super) fn power_off(&mut self, machine: &str) {
        for service in self.cloud.services.values_mut().filter(|it| it.machine == machine) {
            self.watch.outages.extend(service.is_serving().then(|| service.label.clone()));
            service.kill();
            service.unsettle();
            service.running = false;
        }
        self.check_rollout();
    }

    fn spawn(&mut self, folder: &Folder, key: &str, command: Command) -> Job {
        let ends = self.within(0..150);
        let service = self.cloud.services.entry(folder.owner.clone()).or_default();
        if let Some(job) = service.jobs.get(key) {
            return job.clone();
        }
        let [step, text] = command.arguments.try_into().unwrap();
        let script = Script { step, text, environment: command.environment.into_iter().collect() };
        service.machine.clone_from(&folder.machine);
        service.label = script.environment.get("LABEL").cloned().unwrap_or_default();
        let what = format!("the {} script of {}", script.step, service.label);
        let fault = match service.under_way.first() {
            Some((.., other)) => Some(format!("{what} began while its {} script ran", other.step)),
            None => service.standing.contains(&script.step).then(|| format!("{what} ran twice")),
        };
        service.asked_to_go = script.step == "delete";
        if script.step == "stop" {
            service.asked_to_stop = true;
            service.unsettle();
        } else {
            service.standing.remove("stop");
        }
        let line = format!("{}: {what} began ({})", folder.machine, script.text);
        service.jobs.insert(key.into(), Job::Running);
        service.under_way.push((key.into(), ends, script));
        self.note(line);
        fault.into_iter().for_each(|fault| self.violate(fault));
        Job::Running
    }
}

struct Folder {
    link: Link,
    machine: String,
    address: Option<String>,
    owner: ObjectId,
}

impl Folder {
    async fn visit<T>(&self, act: impl FnOnce(&mut World) -> T) -> Result<T, Failure> {
        let visit = self.link.request(|world| {
            let machine = &world.cloud.things[&self.machine];
            let up = !machine.deleted && !machine.deaf && machine.busy_until <= world.now;
            match up && self.address == Some(machine.moves.to_string()) {
                true => Ok(act(world)),
                false => Err(Failure::new(FailureKind::Transient, "nothing answers")),
            }
        });
        visit.await
    }

    async fn service<T>(&self, act: impl FnOnce(&mut Service) -> T) -> Result<Option<T>, Failure> {
        self.visit(|world| world.cloud.services.get_mut(&self.owner).map(act)).await
    }
}

#[async_trait]
impl Workplace for Folder {
    fn place(&self) -> String {
        self.machine.clone()
    }

    async fn connect(&self) -> Result<(), Failure> {
        self.visit(|_| ()).await
    }

    async fn booted(&self) -> Result<(), Failure> {
        Ok(())
    }

    async fn survey(&self, _: bool, _: &[String]) -> Result<Survey, Failure> {
        Ok(Survey::default())
    }

    async fn vitals(&self) -> Result<Vitals, Failure> {
        unimplemented!("only a watcher asks")
    }

    async fn attach(&self, _: Shell, _: Inputs) -> Result<Outputs, Failure> {
        unimplemented!("only a person asks")
    }

    async fn run(&self, _: Command) -> Result<Exit, Failure> {
        Err(Failure::new(FailureKind::Denied, "these machines run only jobs"))
    }

    async fn spawn(&self, key: &str, command: Command) -> Result<Job, Failure> {
        self.visit(|world| world.spawn(self, key, command)).await
    }

    async fn follow(
        &self,
        key: &str,
        skip: usize,
        line: &(dyn for<'a> Fn(&'a str) + Send + Sync),
    ) -> Result<(), Failure> {
        let job = self.service(|it| it.under_way.iter().find(|job| job.0 == key).cloned());
        let Some((_, ends, script)) = job.await?.flatten() else { return Ok(()) };
        if skip == 0 {
            line(&script.output());
        }
        let left = self.link.with(|world| ends.saturating_sub(world.now));
        tokio::time::sleep(Duration::from_millis(left)).await;
        self.connect().await
    }

    async fn kill_jobs(&self) -> Result<(), Failure> {
        self.service(Service::kill).await.map(drop)
    }

    async fn probe(&self, _: &Probe) -> Result<(), Failure> {
        match self.service(|service| service.is_serving()).await? {
            Some(true) => Ok(()),
            _ => Err(Failure::new(FailureKind::Transient, "the service does not answer")),
        }
    }

    async fn remove(&self) -> Result<(), Failure> {
        self.service(|service| service.jobs.clear()).await.map(drop)
    }
}

#[async_trait]
impl Machines for Link {
    fn workplace(
        &self,
        _: &ObjectId,
        login: &Login,
        _: &Arc<Target>,
        resource: &ObjectId,
    ) -> Arc<dyn Workplace> {
        let (machine, address) = (login.private_address.clone(), login.public_address.clone());
        Arc::new(Folder { link: self.clone(), machine, address, owner: resource.clone() })
    }

    fn public_key(&self, _: &DeploymentKey) -> String {
        "ssh-ed25519 AAAA".into()
    }

    async fn offer(&self, _: &Access, _: &Target) -> Result<Offer, Failure> {
        Ok(Offer::default())
    }

    async fn disconnect(&self, _: &ObjectId) {}

    async fn forget(&self, _: &ObjectId) -> Result<(), Failure> {
        Ok(())
    }
}

/// No plugin of the simulation uses signals.
pub struct NoInbox;

#[async_trait]
impl Inbox for NoInbox {
    fn check(&self, _: &Target) -> Result<(), Failure> {
        unreachable!()
    }

    async fn listen(&self, _: &Target) -> Result<(), Failure> {
        unreachable!()
    }

    fn signals(&self, _: &str, _: &ObjectId, _: &Arc<Target>) -> Arc<dyn Signals> {
        unreachable!()
    }

    async fn forget(&self, _: &str, _: &ObjectId) -> Result<(), Failure> {
        unreachable!()
    }
}
