//! What a run of Puppet did, as `machine/summarise.rb` tells it.

use mortise_sdk::exec::Exit;
use mortise_sdk::{Failure, Result};
use serde::Deserialize;

use crate::machine;

#[derive(Deserialize)]
struct Report {
    /// The detailed exit code: 0 for no change and 2 for changes. With 4 added, a resource
    /// failed, and 1 is for a run that got no catalog or broke off.
    status: i32,
    errors: Vec<String>,
    /// Those that failed or were not in sync, in the order of the run.
    resources: Vec<Resource>,
}

#[derive(Deserialize)]
struct Resource {
    /// Such as `File[/etc/motd]`.
    name: String,
    location: Option<String>,
    failed: bool,
    cause: Option<String>,
    properties: Vec<String>,
}

impl Resource {
    fn title(&self) -> String {
        self.location.as_ref().map_or_else(|| self.name.clone(), |at| format!("{} {at}", self.name))
    }
}

impl Report {
    /// None if the program did not get as far as running Puppet.
    fn of(exit: &Exit) -> Result<Option<Self>> {
        Ok(exit.output("report").as_deref().map(serde_json::from_str).transpose()?)
    }

    /// Why the run failed, in one line.
    fn fault(&self) -> Option<String> {
        if matches!(self.status, 0 | 2) {
            return None;
        }
        let error = self.errors.first().map(|error| one_line(error));
        let mut failed = self.resources.iter().filter(|resource| resource.failed);
        let Some(first) = failed.next() else {
            return Some(match error {
                Some(error) => format!("Puppet failed: {error}"),
                None => format!("Puppet exited with status {}", self.status),
            });
        };
        let others = match failed.count() {
            0 => String::new(),
            count => format!(" and {count} more"),
        };
        let cause = first.cause.as_deref().map(one_line).or(error).unwrap_or_default();
        Some(format!("Puppet failed at {}{others}: {cause}", first.title()))
    }
}

/// The detail of a failure has the rest.
fn one_line(text: &str) -> String {
    let mut lines = text.lines();
    let first = lines.next().unwrap_or_default();
    let location = lines.last().and_then(|last| last.rfind("(file: ").map(|at| &last[at..]));
    location.map_or_else(|| first.to_owned(), |location| format!("{first} {location}"))
}

/// Passes a run in which nothing failed.
pub fn converged(exit: Exit) -> Result<()> {
    match Report::of(&exit)?.and_then(|report| report.fault()) {
        Some(fault) => Err(exit.explain(Failure::fatal(fault))),
        None => machine::succeeded("the Puppet run", exit).map(drop),
    }
}

/// What a `--noop` run would change. It names no value, since one may be a secret.
///
/// A run that failed is a difference too: were it an error, no plan could be made to mend it.
pub fn differences(exit: Exit) -> Result<Vec<String>> {
    let Some(report) = Report::of(&exit)? else {
        let exit = machine::succeeded("the Puppet run with --noop", exit)?;
        return Ok(exit.output("differs").into_iter().collect());
    };
    // A `notify` is never in sync, and changes nothing.
    let differing =
        report.resources.iter().filter(|it| !it.failed && !it.name.starts_with("Notify["));
    let describe = |it: &Resource| format!("{}: {}", it.title(), it.properties.join(", "));
    Ok(report.fault().into_iter().chain(differing.map(describe)).collect())
}
