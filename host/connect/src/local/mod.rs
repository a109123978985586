//! Machines that are folders on the host itself.

mod attach;
mod leftovers;
mod stand_ins;

use std::os::fd::{BorrowedFd, RawFd};
use std::path::Path;
use std::process::Stdio;
use std::sync::Arc;

use async_trait::async_trait;
use mortise_model::shell::{self, Inputs, Outputs};
use mortise_model::{Failure, FailureKind};
use rustix::io::{FdFlags, fcntl_setfd};
use tokio::net::TcpStream;
use tokio::process::{Child, Command};

pub(crate) use self::stand_ins::StandIns;
use crate::protocol::{BOOTSTRAP, Call, Request};
use crate::transport::{Dialled, Proof, Shell, Stay, Transport};

/// All that a job gets of the host's environment, which holds credentials.
const INHERITED: [&str; 4] = ["PATH", "HOME", "LANG", "USER"];

pub(crate) struct Local;

#[async_trait]
impl Transport for Local {
    async fn connect(&self) -> Result<Arc<Proof>, Failure> {
        Ok(Arc::new(Proof { shell: true.into(), boot: ().into() }))
    }

    async fn shell(&self, _: Stay) -> Result<Shell, Failure> {
        start_shell(Path::new("/bin/sh"))
    }

    async fn lasting_shell(&self) -> Result<Option<Shell>, Failure> {
        self.shell(Stay::Command).await.map(Some)
    }

    async fn attach(
        &self,
        folder: &str,
        shell: shell::Shell,
        inputs: Inputs,
    ) -> Result<Outputs, Failure> {
        attach::attach(folder, &shell, inputs)
    }

    fn is_the_host(&self) -> bool {
        true
    }

    async fn dial(&self, host: &str, port: u16) -> Result<Dialled, Failure> {
        Ok(match TcpStream::connect((host, port)).await {
            Ok(stream) => Dialled::Open(Box::new(stream)),
            Err(error) => Dialled::Closed(crate::describe(&error)),
        })
    }
}

/// A command with pipes, and with nothing of the host's that it could misuse.
fn bare(program: &Path) -> Command {
    let mut command = Command::new(program);
    command
        .env_clear()
        .envs(INHERITED.iter().filter_map(|name| Some((name, std::env::var_os(name)?))))
        .current_dir("/")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    detach(&mut command);
    command
}

fn spawn(command: &mut Command) -> Result<Child, Failure> {
    command.spawn().map_err(|error| {
        let kind = match error.kind() {
            std::io::ErrorKind::NotFound | std::io::ErrorKind::PermissionDenied => {
                FailureKind::Fatal
            }
            _ => FailureKind::Transient,
        };
        let program = command.as_std().get_program().display();
        Failure::new(kind, format!("cannot start {program}: {}", crate::describe(&error)))
    })
}

pub(crate) fn start_shell(program: &Path) -> Result<Shell, Failure> {
    let mut child = spawn(bare(program).args(["-c", BOOTSTRAP]))?;
    let shell = Shell {
        stdin: Box::new(child.stdin.take().expect("stdin is piped")),
        stdout: Box::new(child.stdout.take().expect("stdout is piped")),
        stderr: Box::new(child.stderr.take().expect("stderr is piped")),
        exited: Arc::new(true.into()),
    };
    tokio::spawn(async move { child.wait().await });
    Ok(shell)
}

/// Gives the child its own session, out of reach of the terminal's signals, and none of the
/// host's descriptors. A daemon would otherwise hold for ever a lock or a pipe that the host was
/// started with.
#[expect(unsafe_code, reason = "std has no stable, safe way to do either")]
fn detach(command: &mut Command) {
    let open = std::fs::read_dir("/dev/fd").into_iter().flatten().flatten();
    let descriptors: Vec<RawFd> =
        open.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect();
    let in_child = move || {
        for &descriptor in descriptors.iter().filter(|&&descriptor| descriptor > 2) {
            // SAFETY: the child has one thread, so the descriptor cannot change during the call.
            // One that was closed since it was listed only makes the call fail.
            let _ = fcntl_setfd(unsafe { BorrowedFd::borrow_raw(descriptor) }, FdFlags::CLOEXEC);
        }
        rustix::process::setsid()?;
        Ok(())
    };
    // SAFETY: the closure allocates nothing, and makes only async-signal-safe system calls.
    unsafe { command.pre_exec(in_child) };
}

/// Ends what a machine's jobs left running, and deletes its folder if it has one.
pub(crate) async fn clear(folder: &Path) -> Result<(), Failure> {
    if !folder.exists() {
        return Ok(());
    }
    leftovers::end(folder).await?;
    let mut call = Call::new("this machine", Local.shell(Stay::Brief).await?);
    call.exchange(Request::remove(&folder.to_string_lossy()), &mut |_| {}).await.map(drop)
}
