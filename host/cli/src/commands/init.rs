//! `init`, which writes a first blueprint.

use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::PathBuf;

use serde_json::json;

use crate::context::Context;
use crate::problem::{Exit, Problem, Result};
use crate::render::outcome::commands;

const BLUEPRINT: &str = include_str!("init.yaml");

#[derive(clap::Args)]
pub struct Init {
    /// Where to write `blueprint.yaml`. It is made if need be [default: here]
    folder: Option<PathBuf>,
}

impl Init {
    pub fn run(self, context: &Context) -> Result {
        let folder = self.folder.unwrap_or_default();
        let path = folder.join("blueprint.yaml");
        fs::create_dir_all(&folder).map_err(Problem::cannot("create", &folder))?;
        match File::create_new(&path).and_then(|mut file| file.write_all(BLUEPRINT.as_bytes())) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                return Err(Problem::invalid(format!("{} exists already", path.display()))
                    .help("name another folder, as in `mortise init hello`"));
            }
            written => written.map_err(Problem::cannot("write", &path))?,
        }
        let file = path.display().to_string();
        let next = [
            (format!("mortise up {file} --name hello"), "deploy it on this machine"),
            ("mortise run hello greeter read".to_owned(), "run its action"),
            ("mortise down hello".to_owned(), "delete it again"),
        ];
        context.screen.answer(&json!({ "file": file }), |_| {
            [vec![spans![format!("Wrote {file}.")]], commands(next.into_iter())].concat()
        });
        Ok(Exit::Success)
    }
}
