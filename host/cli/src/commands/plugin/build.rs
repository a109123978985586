//! `plugin build`.

use std::path::PathBuf;

use mortise_model::Digest;
use serde_json::json;

use crate::context::Context;
use crate::problem::{Exit, Problem, Result};
use crate::project::Project;
use crate::render::text::bold;

#[derive(clap::Args)]
pub struct Build {
    /// The project
    #[arg(value_name = "DIR", default_value = ".")]
    folder: PathBuf,
}

impl Build {
    pub fn run(self, context: &Context) -> Result {
        let project = Project::open(&self.folder)?;
        let component = project.build()?;
        let file = self.folder.join(format!("{}.wasm", project.name));
        std::fs::write(&file, &component).map_err(Problem::cannot("write", &file))?;
        let (file, size) = (file.display().to_string(), component.len());
        let (language, digest) = (project.language, Digest::of(&component));
        let answer = json!({ "file": file, "language": language, "digest": digest, "size": size });
        context.screen.answer(&answer, |_| {
            vec![spans!["Built ", bold(&file), format!(" ({} KiB)", size.div_ceil(1024))]]
        });
        Ok(Exit::Success)
    }
}
