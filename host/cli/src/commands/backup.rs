//! `backup` and `restore`, which work on this machine's store and never through a service.

use std::path::{Path, PathBuf};

use mortise_store::SqliteStore;
use serde_json::json;

use crate::context::Context;
use crate::problem::{Exit, Problem, Result};

#[derive(clap::Args)]
pub struct Backup {
    /// A new file. It is encrypted, and does not hold the key
    file: PathBuf,
}

impl Backup {
    pub async fn run(self, context: &Context) -> Result {
        let home = local_home(context)?;
        // Opening would make an empty store, and a backup of that would pass for the real one.
        if !SqliteStore::exists(home) {
            return Err(Problem::invalid(format!("there is no store in {}", home.display()))
                .help("set MORTISE_HOME to the folder that holds it"));
        }
        SqliteStore::open(home)?.backup(&self.file).await?;
        let (file, key) = (self.file.display(), SqliteStore::key_file(home).display().to_string());
        context.screen.answer(&json!({ "backup": file.to_string(), "key": key }), |_| {
            vec![
                spans![format!("Copied the store to {file}.")],
                spans![format!(
                    "It cannot be read without {key}, so keep a copy of that elsewhere."
                )],
            ]
        });
        Ok(Exit::Success)
    }
}

#[derive(clap::Args)]
pub struct Restore {
    /// What `mortise backup` wrote
    file: PathBuf,
    /// The key of the store that was backed up [default: this home's]
    #[arg(long, value_name = "FILE")]
    key: Option<PathBuf>,
}

impl Restore {
    pub fn run(self, context: &Context) -> Result {
        context.require_consent()?;
        let (home, file) = (local_home(context)?, self.file.display());
        context.confirm(&format!("Replace the store in {} with {file}?", home.display()))?;
        let replaced = SqliteStore::restore(home, &self.file, self.key.as_deref())?
            .map(|folder| folder.display().to_string());
        context.screen.answer(
            &json!({ "restored": file.to_string(), "replaced": replaced }),
            |_| {
                let mut lines = vec![spans![format!("Restored the store from {file}.")]];
                lines.extend(
                    replaced.iter().map(|folder| spans!["What it replaced is in ", folder, "."]),
                );
                lines.push(spans!["`mortise drift NAME` shows what has changed since the backup."]);
                lines
            },
        );
        Ok(Exit::Success)
    }
}

fn local_home(context: &Context) -> Result<&Path> {
    context.require_no_server()?;
    if context.store_url()?.is_some() {
        return Err(Problem::usage(
            "this command is for an SQLite store, and the store is in PostgreSQL",
        )
        .help("use `pg_dump` and `pg_restore`, and keep a copy of the key"));
    }
    Ok(&context.home()?.folder)
}
