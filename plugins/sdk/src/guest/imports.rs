//! The host's capabilities. `fake::imports` has the same functions for native tests.

use super::bindings::mortise::plugin::{exec, files, log, signals};
use super::from_host;
pub(crate) use super::http::send;
use crate::Result;
use crate::exec::{Command, Exit, Job, Upload};

pub(crate) fn log(line: &str) {
    log::line(line);
}

pub(crate) fn read(path: &str) -> Result<Vec<u8>> {
    files::read(path).map_err(from_host)
}

pub(crate) fn walk(folder: &str) -> Result<Vec<String>> {
    files::walk(folder).map_err(from_host)
}

pub(crate) fn issue(seconds: u32) -> Result<String> {
    signals::issue(seconds).map_err(from_host)
}

pub(crate) fn publish(document: &str) -> Result<()> {
    signals::publish(document).map_err(from_host)
}

pub(crate) fn received(url: &str) -> Result<Vec<String>> {
    signals::received(url).map_err(from_host)
}

pub(crate) fn run(command: Command) -> Result<Exit> {
    exec::run(&lower(command)).map(lift).map_err(from_host)
}

pub(crate) fn spawn(key: &str, command: Command) -> Result<Job> {
    Ok(match exec::spawn(key, &lower(command)).map_err(from_host)? {
        exec::Job::Running => Job::Running,
        exec::Job::Exited(exit) => Job::Exited(lift(exit)),
        exec::Job::Lost => Job::Lost,
    })
}

fn lower(Command { arguments, environment, uploads, sudo }: Command) -> exec::Command {
    let uploads = uploads
        .into_iter()
        .map(|Upload { path, content, mode }| exec::Upload { path, content, mode })
        .collect();
    exec::Command { arguments, environment, uploads, sudo }
}

fn lift(exec::Exit { status, stdout, stderr, outputs }: exec::Exit) -> Exit {
    Exit { status, stdout, stderr, outputs }
}
