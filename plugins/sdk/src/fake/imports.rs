//! The fake host's capabilities. `guest::imports` has the same functions for WebAssembly.

use super::{WORLD, fresh_name};
use crate::exec::{Command, Exit, Job};
use crate::finding::is_within;
use crate::{Failure, FailureKind, Result, files, http};

pub(crate) fn log(line: &str) {
    WORLD.with_borrow_mut(|world| world.log.push(line.to_owned()));
}

pub(crate) fn read(path: &str) -> Result<Vec<u8>> {
    let content = WORLD.with_borrow(|world| world.files.get(&files::clean(path)).cloned());
    content.ok_or_else(|| Failure::not_found(format!("there is no file `{path}`")))
}

pub(crate) fn walk(folder: &str) -> Result<Vec<String>> {
    let folder = files::clean(folder);
    let is_under = |path: &&String| **path != folder && is_within(path, &folder);
    Ok(WORLD.with_borrow(|world| world.files.keys().filter(is_under).cloned().collect()))
}

pub(crate) fn issue(_seconds: u32) -> Result<String> {
    let url = format!("http://mortise.invalid/signals/{}", fresh_name());
    WORLD.with_borrow_mut(|world| world.signals.insert(url.clone(), Vec::new()));
    Ok(url)
}

pub(crate) fn publish(document: &str) -> Result<()> {
    let document = serde_json::from_str(document)?;
    WORLD.with_borrow_mut(|world| world.published = Some(document));
    Ok(())
}

pub(crate) fn received(url: &str) -> Result<Vec<String>> {
    let bodies = WORLD.with_borrow(|world| world.signals.get(url).cloned());
    bodies.ok_or_else(|| Failure::not_found("this deployment issued no such URL"))
}

pub(crate) fn run(command: Command) -> Result<Exit> {
    match execute(command)? {
        Job::Exited(exit) => Ok(exit),
        Job::Running | Job::Lost => Err(Failure::transient("the command did not end")),
    }
}

pub(crate) fn spawn(key: &str, command: Command) -> Result<Job> {
    if let Some(job) = WORLD.with_borrow(|world| world.jobs.get(key).cloned()) {
        return Ok(job);
    }
    let end = execute(command)?;
    WORLD.with_borrow_mut(|world| world.jobs.insert(key.to_owned(), end));
    Ok(Job::Running)
}

pub(crate) fn send(request: http::Request) -> Result<http::Response> {
    WORLD.with_borrow_mut(|world| {
        let response = world.server.as_mut().ok_or_else(|| missing("server"))?(&request);
        world.requests.push(request);
        response
    })
}

fn execute(command: Command) -> Result<Job> {
    WORLD.with_borrow_mut(|world| {
        let end = world.machine.as_mut().ok_or_else(|| missing("machine"))?(&command)?;
        world.commands.push(command);
        Ok(end)
    })
}

fn missing(part: &str) -> Failure {
    Failure::new(FailureKind::Denied, format!("the test gave the fake host no {part}"))
}
