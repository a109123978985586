mod mending;
mod sarif;

use std::path::PathBuf;

use super::source::{Inputs, Source};
use crate::context::Context;
use crate::problem::{Exit, Problem, Result};
use crate::render::text::{green, red};
use crate::render::words::count;

#[derive(clap::Args)]
pub struct Check {
    /// The blueprint, or its folder
    file: PathBuf,
    #[command(flatten)]
    inputs: Inputs,
    /// Ask the target and the existing hosts too, changing nothing
    #[arg(long)]
    online: bool,
    /// First mend, in the files, each mistake that has only one remedy
    #[arg(long)]
    fix: bool,
    /// Print a SARIF 2.1.0 log, for code scanning
    #[arg(long)]
    sarif: bool,
}

impl Check {
    pub async fn run(self, context: &Context) -> Result {
        let screen = &context.screen;
        if self.sarif && screen.json {
            return Err(Problem::usage("`--sarif` and `--json` are two formats").help("choose one"));
        }
        let source = Source::open(context, &self.file)?;
        let (file, root) = (screen.places().show(source.entry()), source.root.clone());
        let (submission, mistakes) = source.submission(context, self.inputs)?;
        if self.fix {
            mending::mend(context, &root, &submission).await?;
        }
        let mut report = context.service()?.check(&context.caller, submission, self.online).await?;
        report.ok &= !mistakes.iter().any(|found| found.is_error());
        report.diagnostics.splice(..0, mistakes);
        if self.sarif {
            screen.document(&sarif::log(&report.diagnostics, &file, &screen.places()));
            return Ok(Exit::success_if(report.ok));
        }

        screen.diagnose(&report.diagnostics);
        screen.answer(&report, |report| {
            let errors = report.diagnostics.iter().filter(|found| found.is_error()).count();
            let verdict = if report.ok {
                spans![" is ", green("valid"), ": ", count(report.resources.len(), "resource")]
            } else {
                spans![" has ", red(count(errors, "error"))]
            };
            let warnings = match report.diagnostics.len() - errors {
                0 => String::new(),
                warnings => format!(", {}", count(warnings, "warning")),
            };
            let fixable = match report.diagnostics.iter().filter(|it| it.fix.is_some()).count() {
                fixable @ 1.. if !self.fix => format!("; `--fix` mends {fixable}"),
                _ => String::new(),
            };
            vec![spans![file, verdict, warnings, fixable]]
        });
        Ok(Exit::success_if(report.ok))
    }
}
