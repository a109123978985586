//! Looking after the store itself. None of this goes through a server.

use std::time::Duration;

use mortise_service::Time;
use mortise_store::{PostgresStore, SqliteStore};
use serde_json::json;

use crate::context::Context;
use crate::problem::{Exit, Result};
use crate::render::words::count;
use crate::wiring::{self, Embedded, Keeping};

#[derive(clap::Subcommand)]
pub enum Store {
    /// Copy this home's SQLite store and its plugins to an empty PostgreSQL database
    Copy {
        /// Such as postgres://mortise@db.example.com/mortise, with the password in PGPASSWORD
        #[arg(value_name = "URL")]
        to: String,
    },
    /// Delete old events, and the old audit of plugins' calls
    Prune {
        /// Such as `90d`
        #[arg(long, value_name = "TIME", value_parser = super::length_of_time)]
        older_than: Duration,
    },
    /// Encrypt the whole store anew under a new key, while no server is running
    RotateKey,
}

impl Store {
    pub async fn run(self, context: &Context) -> Result {
        context.require_no_server()?;
        context.require_consent()?;
        match self {
            Self::Copy { to } => copy(context, &to).await?,
            Self::Prune { older_than } => prune(context, Time(Time::now().0 - older_than)).await?,
            Self::RotateKey => rotate_key(context).await?,
        }
        Ok(Exit::Success)
    }
}

async fn copy(context: &Context, url: &str) -> Result<()> {
    let home = &context.home()?.folder;
    let to = PostgresStore::on_demand(url, home)?;
    let place = to.place().to_owned();
    context.confirm(&format!("Copy the store in {} to {place}?", home.display()))?;
    let copied = mortise_store::copy(home, &to).await?;
    wiring::share_plugins(context, to).await?;
    let rows: serde_json::Map<_, _> =
        copied.iter().map(|(table, rows)| (table.to_string(), json!(rows))).collect();
    let rows_of = |table: &str| rows[table].as_u64().unwrap_or_default() as usize;
    context.screen.answer(&json!({ "to": place, "rows": rows }), |_| {
        let (deployments, events) =
            (count(rows_of("deployments"), "deployment"), count(rows_of("events"), "event"));
        vec![
            spans![format!("Copied {deployments} with {events}, and the plugins, to {place}.")],
            spans!["Now set `store` in config.toml, so that nothing goes on using the old one."],
            spans![format!(
                "Each other server needs a copy of {}.",
                SqliteStore::key_file(home).display()
            )],
        ]
    });
    Ok(())
}

async fn prune(context: &Context, before: Time) -> Result<()> {
    let embedded = Embedded::open(context, true)?;
    context.confirm(&format!("Delete the events from before {before}?"))?;
    let pruned = embedded.host.prune(before).await;
    embedded.close().await;
    context.screen.answer(&pruned?, |pruned| {
        let (events, calls) = (pruned.events as usize, pruned.plugin_calls as usize);
        vec![spans![format!(
            "Deleted {} and {}.",
            count(events, "event"),
            count(calls, "plugin call")
        )]]
    });
    Ok(())
}

async fn rotate_key(context: &Context) -> Result<()> {
    let (home, keeping) = (&context.home()?.folder, Keeping::of(context)?);
    context.confirm("Encrypt the store under a new key?")?;
    let old = match &keeping {
        Keeping::Sqlite(_) => SqliteStore::rotate_key(home)?,
        Keeping::Postgres(store) => store.rotate_key().await?,
    };
    let (key, old) = (SqliteStore::key_file(home).display().to_string(), old.display().to_string());
    context.screen.answer(&json!({ "key": key, "old_key": old }), |_| {
        vec![
            spans![format!(
                "The new key is {key}. Copy it to every server, and keep it elsewhere too."
            )],
            spans![format!("Earlier backups need the old one, which is now {old}.")],
        ]
    });
    Ok(())
}
