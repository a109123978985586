//! What goes in the file, from whichever property gives it.

use mortise_sdk::text::{self, Text};
use mortise_sdk::{Failure, Finding, Request, Result, files};

use super::config::Config;
use super::{State, template};

enum Origin<'a> {
    Content(&'a str),
    Source(&'a str),
    Template(&'a Text),
}

fn origin(config: &Config) -> Result<Origin<'_>> {
    let hint = "give one of `content`, `source` and `template`";
    match (&config.content, &config.source, &config.template) {
        (Some(content), None, None) => Ok(Origin::Content(content)),
        (None, Some(source), None) => Ok(Origin::Source(source)),
        (None, None, Some(template)) => Ok(Origin::Template(template)),
        (None, None, None) => Err(Failure::invalid("nothing says what the file holds").hint(hint)),
        _ => Err(Failure::invalid("more than one property says what the file holds").hint(hint)),
    }
}

pub fn bytes(config: &Config) -> Result<Vec<u8>> {
    let read = match origin(config)? {
        Origin::Content(content) => return Ok(content.into()),
        Origin::Source(path) => return files::read(path).map_err(|it| it.at("/source")),
        Origin::Template(given) => given.read().and_then(|saved| {
            let rendered = template::render(&saved, &config.vars);
            rendered.map_err(|fault| fault.into_failure(given.path()))
        }),
    };
    read.map(String::into_bytes).map_err(|failure| failure.at("/template"))
}

pub fn is_secret(request: &Request<Config, State>) -> bool {
    let mut properties = request.secret.iter().map(|place| place.split('/').nth(1));
    properties.any(|name| matches!(name, None | Some("content" | "template" | "vars")))
}

/// It reads the file that a step will, which is how the host learns of it.
pub fn findings(request: &Request<Config, State>) -> Vec<Finding> {
    let config = &request.config;
    let missing = |failure: Failure, property| Finding::of("missing-file", failure.at(property));
    let mut findings = Vec::new();
    match origin(config) {
        Err(failure) => findings.push(Finding::of("bad-content", failure)),
        Ok(Origin::Source(path)) if request.is_known("/source") => {
            findings.extend(files::read(path).err().map(|failure| missing(failure, "/source")));
        }
        Ok(Origin::Template(given)) if request.is_known("/template") => match given.read() {
            Ok(saved) => {
                let mut found = text::findings(given.path().as_deref(), &saved);
                let fault = template::check(&saved, &config.vars, &request.unknown);
                found.extend(fault.map(|fault| fault.into_finding(given.path())));
                findings.extend(found.into_iter().map(|finding| finding.at("/template")));
            }
            Err(failure) => findings.push(missing(failure, "/template")),
        },
        Ok(_) => {}
    }
    if config.template.is_none() && !config.vars.is_empty() {
        let finding = Finding::error("bad-content", "`vars` has no effect without `template`");
        findings.push(finding.help("use `template`, or remove `vars`").at("/vars"));
    }
    findings
}
