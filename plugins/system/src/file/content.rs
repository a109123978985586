//! What goes in the file, from whichever property gives it.

use mortise_lint::Subject;
use mortise_sdk::text::{self, Text};
use mortise_sdk::{Failure, Finding, Request, Result, files, pointer};

use super::config::Config;
use super::{State, template};

enum Origin<'a> {
    Content(&'a str),
    Source(&'a str),
    Template(&'a Text),
}

/// None if only a value that is not yet known can say. Such a value may also turn out to be null.
fn origin(request: &Request<Config, State>) -> Result<Option<Origin<'_>>> {
    let config = &request.config;
    let given = [
        ("/content", config.content.as_deref().map(Origin::Content)),
        ("/source", config.source.as_deref().map(Origin::Source)),
        ("/template", config.template.as_ref().map(Origin::Template)),
    ];
    let all_known = given.iter().all(|(property, _)| request.is_known(property));
    let mut known = given.into_iter().filter_map(|(at, it)| it.filter(|_| request.is_known(at)));
    let message = match (known.next(), known.next()) {
        (None, _) if all_known => "nothing says what the file holds",
        (_, Some(_)) => "more than one property says what the file holds",
        (origin, None) => return Ok(origin),
    };
    Err(Failure::invalid(message).hint("give one of `content`, `source` and `template`"))
}

pub fn bytes(request: &Request<Config, State>) -> Result<Vec<u8>> {
    match origin(request)?.ok_or_else(|| Failure::fatal("the file's content is still unknown"))? {
        Origin::Content(content) => Ok(content.into()),
        Origin::Source(path) => files::read(path).map_err(|failure| failure.at("/source")),
        Origin::Template(given) => {
            let saved = given.read().map_err(|failure| failure.at("/template"))?;
            let rendered = template::render(&saved, &request.config.vars).map(String::into_bytes);
            rendered.map_err(|fault| fault.into_failure(given.path()).at("/template"))
        }
    }
}

pub fn is_secret(request: &Request<Config, State>) -> bool {
    let mut properties = request.secret.iter().map(|place| place.split('/').nth(1));
    properties.any(|name| matches!(name, None | Some("content" | "template" | "vars")))
}

fn settings(content: &[u8], property: &str, file: Option<&str>) -> Vec<Finding> {
    str::from_utf8(content)
        .map(|text| Subject { text, property, file }.settings())
        .unwrap_or_default()
}

/// It reads the file that a step will, which is how the host learns of it.
pub fn findings(request: &Request<Config, State>) -> Vec<Finding> {
    let config = &request.config;
    let missing = |failure: Failure, property| Finding::of("missing-file", failure.at(property));
    let mut findings = Vec::new();
    match origin(request) {
        Err(failure) => findings.push(Finding::of("bad-content", failure)),
        Ok(Some(Origin::Source(path))) => match files::read(path) {
            Ok(saved) => findings.extend(settings(&saved, "/source", Some(&files::clean(path)))),
            Err(failure) => findings.push(missing(failure, "/source")),
        },
        Ok(Some(Origin::Template(given))) => match given.read() {
            Ok(saved) => {
                let mut found = text::findings(given.path().as_deref(), &saved);
                found.extend(settings(&saved, "/template", given.path().as_deref()));
                let fault = template::check(&saved, &config.vars, &request.unknown);
                found.extend(fault.map(|fault| fault.into_finding(given.path())));
                findings.extend(found.into_iter().map(|finding| finding.at("/template")));
            }
            Err(failure) => findings.push(missing(failure, "/template")),
        },
        Ok(_) => {}
    }
    let content = request.text("/content", config.content.as_deref().unwrap_or_default());
    findings.extend(settings(content.unwrap_or_default().as_bytes(), "/content", None));
    for (name, value) in &config.vars {
        let property = &pointer("/vars", name);
        let text = request.text(property, value.as_str().unwrap_or_default()).unwrap_or_default();
        findings.extend(Subject { text, property, file: None }.setting(name));
    }
    findings.extend(config.sudo.then(|| Finding::needs_sudo("writing this file").at("/sudo")));
    if config.template.is_none() && !config.vars.is_empty() {
        let finding = Finding::error("bad-content", "`vars` has no effect without `template`");
        findings.push(finding.help("use `template`, or remove `vars`").at("/vars"));
    }
    findings
}
