//! Commands on the machine that `on` names. The interface has no way to name another.

use std::sync::Arc;

use mortise_model::machine::{Command, Exit, Job, Upload, Workplace};
use mortise_model::manifest::Capabilities;
use mortise_model::{Failure, FailureKind};
use wasmtime::component::{HasSelf, Linker};

use super::Reply;
use crate::bindings::exec;
use crate::call::Call;
use crate::scope::{Mode, Refusal, Scope, Use};

pub(super) fn link(linker: &mut Linker<Call>) -> wasmtime::Result<()> {
    exec::add_to_linker::<_, HasSelf<_>>(linker, |call| call)
}

fn check(scope: &Scope) -> Result<(), Refusal> {
    let subject = scope.needs(Mode::Look)?;
    let (asked, granted) = (&subject.manifest.capabilities, &subject.grant.capabilities);
    let planning = subject.mode == Mode::Look && !granted.exec_while_planning;
    if planning && !asked.exec_while_planning {
        Err(Refusal::Mode)
    } else if planning || !granted.exec {
        Err(Refusal::Ungranted(Capabilities {
            exec: true,
            exec_while_planning: planning,
            ..Capabilities::default()
        }))
    } else {
        Ok(())
    }
}

fn open(scope: &Arc<Scope>, action: &str) -> Reply<(Use, Arc<dyn Workplace>)> {
    let workplace = scope.subject().and_then(|subject| subject.reach.workplace.clone());
    let place = workplace.as_ref().map_or("no machine".into(), |workplace| workplace.place());
    let used = scope.begin("exec", action, &place)?;
    if let Err(refusal) = check(scope) {
        return Ok(Err(used.refuse("run commands", refusal).into()));
    }
    let Some(workplace) = workplace else {
        let failure = Failure::new(FailureKind::Invalid, "there is no machine to run commands on")
            .hint("name one with `on`");
        used.end(&failure.message);
        return Ok(Err(failure.into()));
    };
    Ok(Ok((used, workplace)))
}

impl exec::Host for Call {
    async fn run(&mut self, command: exec::Command) -> Reply<exec::Exit> {
        let (used, workplace) = match open(&self.scope, "run")? {
            Ok(opened) => opened,
            Err(failure) => return Ok(Err(failure)),
        };
        let exit = used.during(workplace.run(command.into())).await;
        used.end_with(&exit, |exit| format!("exit {}", exit.status));
        Ok(exit.map(Into::into).map_err(Into::into))
    }

    async fn spawn(&mut self, key: String, command: exec::Command) -> Reply<exec::Job> {
        let (used, workplace) = match open(&self.scope, "spawn")? {
            Ok(opened) => opened,
            Err(failure) => return Ok(Err(failure)),
        };
        let job = used.during(workplace.spawn(&key, command.into())).await;
        used.end_with(&job, |job| match job {
            Job::Running => "running".into(),
            Job::Exited(exit) => format!("exit {}", exit.status),
            Job::Lost => "lost".into(),
        });
        Ok(job.map(Into::into).map_err(Into::into))
    }
}

impl From<exec::Command> for Command {
    fn from(command: exec::Command) -> Self {
        let exec::Command { arguments, environment, uploads, sudo } = command;
        let upload =
            |exec::Upload { path, content, mode }| Upload { path, content: content.into(), mode };
        Self { arguments, environment, uploads: uploads.into_iter().map(upload).collect(), sudo }
    }
}

impl From<Exit> for exec::Exit {
    fn from(Exit { status, stdout, stderr, outputs }: Exit) -> Self {
        Self { status, stdout, stderr, outputs }
    }
}

impl From<Job> for exec::Job {
    fn from(job: Job) -> Self {
        match job {
            Job::Running => Self::Running,
            Job::Exited(exit) => Self::Exited(exit.into()),
            Job::Lost => Self::Lost,
        }
    }
}
