//! Ends the processes that a local machine's jobs left, as switching a real one off would.
//!
//! A process is a job's if it has that job's `MORTISE_OUTPUTS`, or writes its output to that
//! job's files, or shares a session with or descends from such a process. A working directory
//! proves nothing: it may be the user's own shell. Without `/proc` nothing can be proved.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use mortise_model::{Failure, FailureKind};
use rustix::process::{Pid, Signal, kill_process};

const GRACE: Duration = Duration::from_secs(3);
const PATIENCE: Duration = Duration::from_secs(10);

/// A number with its start time, since numbers are reused.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Identity {
    pid: i32,
    started: u64,
}

struct Process {
    identity: Identity,
    parent: i32,
    session: i32,
    has_terminal: bool,
}

pub(super) async fn end(folder: &Path) -> Result<(), Failure> {
    // The environment has the path as it was given, and the kernel reports the real one.
    let folders = [folder.to_owned(), folder.canonicalize().unwrap_or_else(|_| folder.to_owned())];
    let ended = tokio::task::spawn_blocking(move || end_all(&folders)).await;
    ended.unwrap_or_else(|error| Err(Failure::new(FailureKind::Transient, error.to_string())))
}

fn end_all(folders: &[PathBuf]) -> Result<(), Failure> {
    let start = Instant::now();
    let mut asked = HashSet::new();
    let mut pause = Duration::from_millis(2);
    loop {
        let victims = find(folders, &asked);
        if victims.is_empty() {
            return Ok(());
        }
        if start.elapsed() > PATIENCE {
            let pids: Vec<_> = victims.iter().map(|victim| victim.pid.to_string()).collect();
            let message = format!("processes {} of a local machine would not end", pids.join(", "));
            return Err(Failure::new(FailureKind::Fatal, message)
                .hint("they may belong to another user; end them, and try again"));
        }
        for victim in victims {
            if asked.insert(victim) {
                signal(victim.pid, Signal::TERM);
            } else if start.elapsed() > GRACE {
                signal(victim.pid, Signal::KILL);
            }
        }
        std::thread::sleep(pause);
        pause = (pause * 2).min(Duration::from_millis(100));
    }
}

fn signal(pid: i32, signal: Signal) {
    let sent = Pid::from_raw(pid).map(|pid| kill_process(pid, signal));
    if sent == Some(Err(rustix::io::Errno::PERM)) {
        // It was started with sudo. If this fails too, it is reported as a survivor.
        let _ = Command::new("sudo")
            .args(["-n", "sh", "-c", &format!("kill -{} {pid}", signal.as_raw())])
            .stdin(Stdio::null())
            .output();
    }
}

fn find(folders: &[PathBuf], known: &HashSet<Identity>) -> Vec<Identity> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    let mut rest: Vec<_> =
        entries.filter_map(|entry| read(entry.file_name().to_str()?.parse().ok()?)).collect();
    // The host's own entry is missing or wrong if /proc belongs to another PID namespace.
    let own = fs::read_link("/proc/self").ok().and_then(|pid| read(pid.to_str()?.parse().ok()?));
    let Some(own) = own.filter(|own| own.identity.pid.cast_unsigned() == std::process::id()) else {
        return Vec::new();
    };
    // A user may have copied a job's variables into a terminal, to try its script there.
    // Session 0 was made outside this PID namespace, so by no job, though the host may be in it.
    rest.retain(|process| !process.has_terminal && ![0, own.session].contains(&process.session));

    let mut theirs: Vec<_> = rest
        .extract_if(.., |process| {
            known.contains(&process.identity) || is_marked(process.identity.pid, folders)
        })
        .collect();
    loop {
        let related = |process: &mut Process| {
            let is_kin = |kin: &Process| {
                kin.identity.pid == process.parent || kin.session == process.session
            };
            theirs.iter().any(is_kin)
        };
        let more: Vec<_> = rest.extract_if(.., related).collect();
        if more.is_empty() {
            return theirs.iter().map(|process| process.identity).collect();
        }
        theirs.extend(more);
    }
}

/// None for a process that has ended.
fn read(pid: i32) -> Option<Process> {
    let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
    let stat = String::from_utf8_lossy(&stat);
    let fields: Vec<_> = stat.rsplit_once(") ")?.1.split(' ').collect();
    let process = Process {
        identity: Identity { pid, started: fields.get(19)?.parse().ok()? },
        parent: fields[1].parse().ok()?,
        session: fields[3].parse().ok()?,
        has_terminal: fields[4] != "0",
    };
    (fields[0] != "Z").then_some(process)
}

fn is_marked(pid: i32, folders: &[PathBuf]) -> bool {
    let is_job_file = |path: &Path| {
        let mut inside = folders.iter().filter_map(|folder| path.strip_prefix(folder).ok());
        inside.any(|path| path.iter().next().is_some_and(|top| top.as_bytes().ends_with(b".jobs")))
    };
    let writes_there = |descriptor: &u8| {
        fs::read_link(format!("/proc/{pid}/fd/{descriptor}")).is_ok_and(|path| is_job_file(&path))
    };
    [1, 2].iter().any(writes_there)
        || fs::read(format!("/proc/{pid}/environ")).is_ok_and(|environment| {
            environment
                .split(|&byte| byte == 0)
                .filter_map(|variable| variable.strip_prefix(b"MORTISE_OUTPUTS="))
                .any(|path| is_job_file(Path::new(OsStr::from_bytes(path))))
        })
}
