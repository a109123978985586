//! Offline checks. They read every file that a step will, which is how the host learns of them.

use std::collections::BTreeSet;

use mortise_sdk::{Finding, Request, Result, Step};

use crate::config::{Config, Script};
use crate::source::Source;
use crate::steps::State;
use crate::text;

pub fn validate(request: &Request<Config, State>) -> Result<Vec<Finding>> {
    let config = &request.config;
    let mut findings = Vec::new();
    let mut seen = BTreeSet::new();
    let mut inspect = |read: Result<Vec<Source>>, property: String, inline: bool| match read {
        Ok(sources) => {
            for source in sources.iter().filter(|it| it.is_script && seen.insert(it.path.clone())) {
                findings.extend(encoding(source, inline).map(|finding| finding.at(&property)));
            }
        }
        Err(failure) => findings.push(Finding::of("missing-file", failure)),
    };

    for step in Step::ALL {
        let property = format!("/{}", step.as_str());
        if let Some(script) = config.script(step).filter(|_| request.is_known(&property)) {
            let source = Source::of_script(step, script).map(|source| vec![source]);
            inspect(source, property, matches!(script, Script::Inline { .. }));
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

fn encoding(source: &Source, inline: bool) -> impl Iterator<Item = Finding> {
    let Source { path, content, .. } = source;
    let name = if inline { "this script".to_owned() } else { format!("`{path}`") };
    let utf16 = text::is_utf16(content).then(|| {
        let message = format!("{name} is saved as UTF-16, which no shell reads");
        (Finding::error("script-encoding", message).help("save it as UTF-8"), 1)
    });
    let bom = text::has_bom(content).then(|| {
        let message = format!("{name} starts with a byte order mark (BOM)");
        let help = "Mortise drops it on upload; save the file as UTF-8 without one";
        (Finding::warning("byte-order-mark", message).help(help), 1)
    });
    let crlf = text::first_crlf(content).map(|line| {
        let message = format!("{name} has Windows line endings (CRLF)");
        let help = "Mortise mends them on upload; save the file with LF endings";
        (Finding::warning("line-endings", message).help(help), line)
    });
    let found = [utf16, bom, crlf].into_iter().flatten();
    found.map(move |(finding, line)| if inline { finding } else { finding.in_file(path, line) })
}
