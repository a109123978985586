//! Offline checks. They read every file that a step will, which is how the host learns of them.

use std::collections::BTreeSet;

use mortise_sdk::text::{self, Text};
use mortise_sdk::{Finding, Request, Result, Step};

use crate::config::Config;
use crate::source::Source;
use crate::steps::State;

pub fn validate(request: &Request<Config, State>) -> Result<Vec<Finding>> {
    let config = &request.config;
    let mut findings = Vec::new();
    let mut seen = BTreeSet::new();
    let mut inspect = |read: Result<Vec<Source>>, property: String, inline: bool| match read {
        Ok(sources) => {
            for source in sources.iter().filter(|it| it.is_script && seen.insert(it.path.clone())) {
                let found = text::findings((!inline).then_some(&source.path), &source.content);
                findings.extend(found.into_iter().map(|finding| finding.at(&property)));
            }
        }
        Err(failure) => findings.push(Finding::of("missing-file", failure)),
    };

    for step in Step::ALL {
        let property = format!("/{}", step.as_str());
        if let Some(script) = config.script(step).filter(|_| request.is_known(&property)) {
            let source = Source::of_script(step, script).map(|source| vec![source]);
            inspect(source, property, matches!(script, Text::Inline { .. }));
        }
    }
    for (index, path) in config.files.iter().enumerate() {
        let property = format!("/files/{index}");
        if request.is_known(&property) {
            inspect(Source::of_entry(index, path), property, false);
        }
    }

    let bad_variables = config.environment().filter_map(Result::err);
    findings.extend(bad_variables.map(|why| Finding::of("bad-variable", why).whatever_the_value()));
    Ok(findings)
}
