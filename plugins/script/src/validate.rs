//! Offline checks. They read every file that a step will, which is how the host learns of them.

use std::collections::BTreeSet;

use mortise_sdk::text::{self, Text};
use mortise_sdk::{Failure, Finding, Request, Result, Step, pointer};

use crate::config::Config;
use crate::source::Source;
use crate::steps::State;

pub fn validate(request: &Request<Config, State>) -> Result<Vec<Finding>> {
    let config = &request.config;
    let mut findings = Vec::new();
    let (mut seen, mut first) = (BTreeSet::new(), None);
    let mut inspect = |read: Result<Vec<Source>>, property: String, inline: bool| match read {
        Ok(sources) => {
            for source in sources.iter().filter(|it| it.is_script && seen.insert(it.path.clone())) {
                let file = (!inline).then_some(source.path.as_str());
                findings.extend(mortise_lint::saved_script(&source.content, &property, file));
            }
        }
        Err(failure) => findings.push(Finding::of("missing-file", failure)),
    };

    let steps = Step::ALL.map(|it| (format!("/{}", it.as_str()), config.script(it), Some(it)));
    let actions =
        config.actions.iter().map(|(name, it)| (pointer("/actions", name), Some(it), None));
    let metrics = ("/metrics".to_owned(), config.metrics.as_ref(), None);
    for (property, script, step) in steps.into_iter().chain(actions).chain([metrics]) {
        let inline = format!("{property}/inline");
        let (source, property, is_inline) = match (script, request.sketches.get(&inline)) {
            (_, Some(sketch)) => (
                Source::of_script(&property, &Text::Inline { inline: sketch.clone() }),
                inline,
                true,
            ),
            (Some(_), _) if !request.is_known(&property) => continue,
            (Some(script @ Text::Inline { .. }), _) => {
                (Source::of_script(&property, script), inline, true)
            }
            (Some(script), _) => (Source::of_script(&property, script), property, false),
            (None, _) => continue,
        };
        // A later script's interpreter may be what the first one installs.
        if let (Ok(source), None, Some(Step::Create | Step::Configure | Step::Start)) =
            (&source, &first, step)
        {
            first = Some(
                text::needs_interpreter(&source.content)
                    .map(|it| it.at(&property).whatever_the_value()),
            );
        }
        inspect(source.map(|source| vec![source]), property, is_inline);
    }
    for (index, path) in config.files.iter().enumerate() {
        let property = format!("/files/{index}");
        if request.is_known(&property) {
            inspect(Source::of_entry(index, path), property, false);
        }
    }

    let is_name = |name: &str| {
        !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
    };
    for name in config.actions.keys().filter(|name| !is_name(name)) {
        let why = Failure::invalid(format!("`{name}` cannot name an action"))
            .hint("use letters, digits, `_` and `-`");
        findings.push(Finding::of("bad-name", why.at(pointer("/actions", name))));
    }
    findings.extend(first.flatten());
    findings.extend(config.sudo.then(|| Finding::needs_sudo("this script").at("/sudo")));
    findings.extend(mortise_lint::environment(request, "/env", &config.env));
    let bad_variables = config.environment().filter_map(Result::err);
    findings.extend(bad_variables.map(|why| Finding::of("bad-variable", why).whatever_the_value()));
    Ok(findings)
}
