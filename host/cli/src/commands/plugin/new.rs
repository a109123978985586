//! `plugin new`.

use std::path::PathBuf;

use serde_json::json;

use crate::context::Context;
use crate::problem::{Exit, Result};
use crate::project::{Language, scaffold};
use crate::render::text::bold;

#[derive(clap::Args)]
pub struct New {
    /// The folder to make. Its name is the plugin's
    #[arg(value_name = "NAME")]
    folder: PathBuf,
    /// The language to write it in
    #[arg(long = "lang", value_enum, default_value = "rust")]
    language: Language,
}

impl New {
    pub fn run(self, context: &Context) -> Result {
        let Self { folder, language } = self;
        let name = scaffold::write(&folder, language)?;
        let folder = folder.display().to_string();
        let answer = json!({ "name": name, "language": language, "folder": folder });
        context.screen.answer(&answer, |_| {
            let mut lines = vec![spans!["Made the plugin ", bold(&name), ". Next:"], spans![]];
            lines.push(spans!["  cd ", &folder]);
            lines.extend(language.first_commands().iter().map(|command| spans!["  ", command]));
            lines.push(spans!["  mortise plugin build"]);
            lines
        });
        Ok(Exit::Success)
    }
}
