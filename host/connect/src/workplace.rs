//! A resource's folder on a machine, and the jobs in it.

use std::collections::HashMap;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;
use mortise_model::machine::{Command, Exit, Job, Probe, Survey, Vitals, Workplace};
use mortise_model::shell::{Inputs, Outputs, Shell};
use mortise_model::{Failure, FailureKind, locked};
use tokio::task::JoinHandle;
use tokio::time::timeout;

use crate::local::StandIns;
use crate::protocol::{Call, JobKey, Lines, Reply, Request, Standing};
use crate::transport::{Dialled, Stay, Stream, Transport};
use crate::{boot, probe, survey, vitals};

/// How often a job is looked at while the connection has no session to spare for it.
const POLL: Duration = Duration::from_millis(250);

/// How long the session that starts a job waits for its end, so that a short job needs no other.
const SHORT_JOB: Duration = Duration::from_millis(250);

/// Of the jobs on one machine, by folder.
pub(crate) type Exits = Mutex<HashMap<(String, JobKey), Ending>>;

pub(crate) enum Ending {
    /// From `spawn`, for `follow`.
    Awaited(JoinHandle<Option<Standing>>),
    /// From `follow`, for the next `spawn`.
    Seen(Exit),
}

#[derive(Clone)]
pub(crate) struct Folder {
    pub transport: Arc<dyn Transport>,
    pub exits: Arc<Exits>,
    /// Absolute, or relative to the login user's home.
    pub path: String,
    pub place: String,
    pub private_address: String,
    /// Every command runs as root.
    pub sudo: bool,
}

impl Folder {
    pub async fn ask(&self, stay: Stay, request: Request) -> Result<Reply, Failure> {
        let shell = self.transport.shell(stay).await?;
        Call::new(&self.place, shell).exchange(request, &mut |_| {}).await
    }

    async fn start_once(&self, key: &JobKey, mut command: Command) -> Result<Job, Failure> {
        if let Some(Ending::Seen(exit)) = self.take_ending(key) {
            return Ok(Job::Exited(exit));
        }
        command.sudo |= self.sudo;
        let request = Request::spawn(&self.path, key, &self.private_address, command)?;
        let (mut call, may_stay) = self.lasting_call().await?;
        Ok(match call.exchange(request, &mut |_| {}).await?.standing(key)? {
            Standing::Running if may_stay => {
                self.keep_ending(key, Ending::Awaited(tokio::spawn(soon_over(call, key.clone()))));
                Job::Running
            }
            Standing::Running => Job::Running,
            Standing::Ended { exit: Some(exit), .. } => Job::Exited(exit),
            Standing::Ended { exit: None, .. } | Standing::Absent => Job::Lost,
        })
    }

    /// With whether it may wait for a job. It may not if that would crowd out other calls.
    async fn lasting_call(&self) -> Result<(Call, bool), Failure> {
        let (shell, may_stay) = match self.transport.lasting_shell().await? {
            Some(shell) => (shell, true),
            None => (self.transport.shell(Stay::Brief).await?, false),
        };
        Ok((Call::new(&self.place, shell), may_stay))
    }

    fn keep_ending(&self, key: &JobKey, ending: Ending) {
        locked(&self.exits).insert((self.path.clone(), key.clone()), ending);
    }

    fn take_ending(&self, key: &JobKey) -> Option<Ending> {
        locked(&self.exits).remove(&(self.path.clone(), key.clone()))
    }

    /// A connection from the machine's side, or what was seen instead.
    pub async fn dial(&self, host: &str, port: u16) -> Result<Result<Stream, String>, Failure> {
        match self.transport.dial(host, port).await? {
            Dialled::Open(stream) => return Ok(Ok(stream)),
            Dialled::Closed(seen) => return Ok(Err(seen)),
            Dialled::Forbidden => {}
        }
        let mut call = Call::new(&self.place, self.transport.shell(Stay::Command).await?);
        let reply = call.exchange(Request::dial(&self.path, host, port), &mut |_| {}).await?;
        if reply.head == "ok" {
            return Ok(Ok(call.into_stream().await));
        }
        let seen = reply.remarks.rsplit(": ").next().filter(|seen| !seen.is_empty());
        Ok(Err(seen.unwrap_or("connection failed").to_lowercase()))
    }
}

#[async_trait]
impl Workplace for Folder {
    fn place(&self) -> String {
        self.place.clone()
    }

    async fn connect(&self) -> Result<(), Failure> {
        let proof = self.transport.connect().await?;
        if !proof.shell.load(Ordering::Relaxed) {
            self.ask(Stay::Brief, Request::greet(&self.path)).await?;
            proof.shell.store(true, Ordering::Relaxed);
        }
        Ok(())
    }

    async fn booted(&self) -> Result<(), Failure> {
        let proof = self.transport.connect().await?;
        proof.boot.get_or_try_init(|| boot::wait(self)).await.copied()
    }

    async fn survey(&self, sudo: bool, programs: &[String]) -> Result<Survey, Failure> {
        survey::take(self, sudo, programs).await
    }

    async fn vitals(&self) -> Result<Vitals, Failure> {
        let reply = self.ask(Stay::Brief, Request::vitals(&self.path)).await?;
        Ok(vitals::parse(&String::from_utf8_lossy(reply.body())))
    }

    async fn attach(&self, shell: Shell, inputs: Inputs) -> Result<Outputs, Failure> {
        self.transport.attach(&self.path, shell, inputs).await
    }

    async fn run(&self, mut command: Command) -> Result<Exit, Failure> {
        command.sudo |= self.sudo;
        let key = JobKey::random();
        let request = Request::run(&self.path, &key, &self.private_address, command)?;
        let mut call = Call::new(&self.place, self.transport.shell(Stay::Command).await?);
        let mut abandoned = KillOnDrop(Some((self.clone(), key.clone())));
        let reply = call.exchange(request, &mut |_| {}).await;
        abandoned.0 = None;
        match reply?.standing(&key)? {
            Standing::Ended { exit: Some(exit), .. } => Ok(exit),
            _ => {
                let message = format!("the command on {} was killed before it ended", self.place);
                Err(Failure::new(FailureKind::Transient, message))
            }
        }
    }

    async fn spawn(&self, key: &str, command: Command) -> Result<Job, Failure> {
        let key = JobKey::of(key);
        let stand_ins =
            self.transport.is_the_host().then(|| StandIns::new(&key, &command.environment));
        let mut job = self.start_once(&key, command).await?;
        let Some(stand_ins) = stand_ins.filter(|_| !matches!(job, Job::Running)) else {
            return Ok(job);
        };
        if let Job::Exited(exit) = &mut job {
            stand_ins.restore(exit);
        }
        let path = self.path.clone();
        let concealing = tokio::task::spawn_blocking(move || stand_ins.conceal(&path, &key));
        if let Ok(Err(error)) = concealing.await {
            tracing::warn!(%error, "a job's files may still hold its environment");
        }
        Ok(job)
    }

    async fn follow(
        &self,
        key: &str,
        skip: usize,
        line: &(dyn for<'a> Fn(&'a str) + Send + Sync),
    ) -> Result<(), Failure> {
        let key = JobKey::of(key);
        let mut lines = Lines::new(&key, skip, line);
        if let Some(Ending::Awaited(end)) = self.take_ending(&key)
            && let Ok(Some(Standing::Ended { exit: Some(exit), tail, from: 0 })) = end.await
        {
            lines.push(&tail);
            lines.finish();
            self.keep_ending(&key, Ending::Seen(exit));
            return Ok(());
        }
        loop {
            let (mut call, block) = self.lasting_call().await?;
            let request = Request::follow(&self.path, &key, lines.offset(), block);
            match call.exchange(request, &mut |bytes| lines.push(bytes)).await?.standing(&key)? {
                Standing::Absent => {
                    let message = format!("no job was started under this key on {}", self.place);
                    return Err(Failure::new(FailureKind::NotFound, message)
                        .hint("a plugin must `spawn` a job before it waits for it"));
                }
                Standing::Running => {
                    call.drain(&mut |bytes| lines.push(bytes)).await;
                    drop(call);
                    // After a blocking call, the supervisor is in the act of dying.
                    tokio::time::sleep(if block { POLL / 50 } else { POLL }).await;
                }
                Standing::Ended { exit, tail, from } => {
                    if lines.offset() < from {
                        call.drain(&mut |bytes| lines.push(bytes)).await;
                    }
                    // The stream stops where the job's end found it, and the tail has the rest.
                    // If there is a gap between the two, the next call fills it.
                    match lines.offset().checked_sub(from) {
                        Some(seen) => lines.push(tail.get(seen as usize..).unwrap_or_default()),
                        None if tail.is_empty() => {}
                        None => continue,
                    }
                    lines.finish();
                    if let Some(exit) = exit {
                        self.keep_ending(&key, Ending::Seen(exit));
                    }
                    return Ok(());
                }
            }
        }
    }

    async fn kill_jobs(&self) -> Result<(), Failure> {
        self.ask(Stay::Brief, Request::kill(&self.path, None)).await.map(drop)
    }

    async fn probe(&self, check: &Probe) -> Result<(), Failure> {
        probe::probe(self, check).await
    }

    async fn remove(&self) -> Result<(), Failure> {
        locked(&self.exits).retain(|(path, _), _| *path != self.path);
        self.ask(Stay::Brief, Request::remove(&self.path)).await.map(drop)
    }
}

/// None if the job that `call` started outlasts [`SHORT_JOB`].
async fn soon_over(mut call: Call, key: JobKey) -> Option<Standing> {
    if let Ok(reply) = timeout(SHORT_JOB, call.next_reply()).await {
        return reply.ok()?.standing(&key).ok();
    }
    timeout(SHORT_JOB, call.hang_up()).await.ok();
    None
}

/// Ends a short command that its caller has stopped waiting for.
struct KillOnDrop(Option<(Folder, JobKey)>);

impl Drop for KillOnDrop {
    fn drop(&mut self) {
        let Some((folder, key)) = self.0.take() else { return };
        let Ok(runtime) = tokio::runtime::Handle::try_current() else { return };
        runtime.spawn(async move {
            let request = Request::kill(&folder.path, Some(&key));
            if let Err(failure) = folder.ask(Stay::Brief, request).await {
                tracing::debug!(%failure, "an abandoned command was left running");
            }
        });
    }
}
