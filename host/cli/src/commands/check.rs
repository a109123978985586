use std::path::PathBuf;

use super::source::{Inputs, Source};
use crate::context::Context;
use crate::problem::{Exit, Result};
use crate::render::text::{green, red};
use crate::render::words::count;

#[derive(clap::Args)]
pub struct Check {
    /// The blueprint, or its folder
    file: PathBuf,
    #[command(flatten)]
    inputs: Inputs,
    /// Ask the target too, changing nothing
    #[arg(long)]
    online: bool,
}

impl Check {
    pub async fn run(self, context: &Context) -> Result {
        let source = Source::open(context, &self.file)?;
        let file = context.screen.places().show(source.entry());
        let (submission, mistakes) = source.submission(context, self.inputs)?;
        let mut report = context.service()?.check(&context.caller, submission, self.online).await?;
        report.ok &= mistakes.is_empty();
        report.diagnostics.splice(..0, mistakes);

        context.screen.diagnose(&report.diagnostics);
        context.screen.answer(&report, |report| {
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
            vec![spans![file, verdict, warnings]]
        });
        Ok(Exit::success_if(report.ok))
    }
}
