//! `target add`, which appends a table to `config.toml` and leaves the rest as it was written.

use std::io::Write;
use std::path::{self, Path, PathBuf};

use mortise_model::Diagnostic;
use mortise_model::plugin::Plugins;
use serde_json::json;
use toml::{Table, Value};

use crate::config::{self, Config};
use crate::context::Context;
use crate::problem::{Exit, Problem, Result};
use crate::wiring;

#[derive(clap::Args)]
pub struct Add {
    name: String,
    /// The plugin that serves `instance` and the other portable types
    #[arg(long)]
    provider: String,
    #[arg(long)]
    region: Option<String>,
    /// An AWS profile, or a cloud in clouds.yaml
    #[arg(long)]
    profile: Option<String>,
    /// The address of EC2, or of Keystone
    #[arg(long, value_name = "URL")]
    endpoint: Option<String>,
    /// The private SSH key for its machines
    #[arg(long, value_name = "FILE")]
    key_file: Option<PathBuf>,
    /// Any other setting, such as `settings.sizes.small=t4g.small`
    #[arg(long = "set", value_name = "KEY=VALUE")]
    settings: Vec<String>,
}

impl Add {
    pub async fn run(self, context: &Context) -> Result {
        context.require_no_server()?;
        context.require_consent()?;
        let (name, table) = (&self.name, self.table()?);
        admit_name(name, context.config()?)?;
        admit_provider(&self.provider, context).await?;

        let (path, before) = config::read(&context.home()?.folder)?;
        let addition = Table::from_iter([(name.clone(), table.into())]);
        let addition = Table::from_iter([("targets".to_owned(), addition.into())]);
        let gap = if before.is_empty() { "" } else { "\n" };
        let end_of_line = if before.ends_with('\n') { "" } else { gap };
        let after = format!("{before}{end_of_line}{gap}{addition}");
        Config::parse(&path, &after).map_err(|mut mistakes| refusal(mistakes.remove(0)))?;

        let file = path.display().to_string();
        context.confirm(&format!("Add the target `{name}` to {file}?"))?;
        replace(&path, &after).map_err(Problem::cannot("write", &path))?;
        context.screen.answer(&json!({ "name": name, "file": file }), |_| {
            vec![spans![format!(
                "Added `{name}` to {file}. `mortise target test {name}` tries it."
            )]]
        });
        Ok(Exit::Success)
    }

    fn table(&self) -> Result<Table> {
        let mut table = Table::new();
        let flags = [
            ("provider", Some(self.provider.clone())),
            ("region", self.region.clone()),
            ("profile", self.profile.clone()),
            ("endpoint", self.endpoint.clone()),
            ("ssh.key_file", self.key_file.as_deref().map(readable).transpose()?),
        ];
        for (key, text) in flags.into_iter().filter_map(|(key, text)| Some((key, text?))) {
            set(&mut table, key, text.into())?;
        }
        for setting in &self.settings {
            let (key, text) = setting.split_once('=').ok_or_else(|| {
                Problem::usage(format!("`--set {setting}` has no value")).help("write KEY=VALUE")
            })?;
            set(&mut table, key, value(text))?;
        }
        Ok(table)
    }
}

fn admit_name(name: &str, config: &Config) -> Result<()> {
    if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c)) {
        return Err(Problem::invalid(format!("`{name}` cannot name a target"))
            .help("use letters, digits, `-`, `_` and `.`"));
    }
    if config.targets.iter().any(|target| target.name == name) {
        return Err(Problem::invalid(format!("there is already a target `{name}`"))
            .help(format!("choose another name, or edit `[targets.{name}]` in config.toml")));
    }
    Ok(())
}

async fn admit_provider(name: &str, context: &Context) -> Result<()> {
    let directory = wiring::directory(context)?;
    if directory.named(name).await.is_some() {
        return Ok(());
    }
    let (plugins, _) = directory.all().await;
    let manifests = plugins.iter().map(|plugin| plugin.manifest());
    let providers = manifests.filter(|it| it.types.values().any(|spec| spec.portable));
    let found = Diagnostic::error("unknown-provider", format!("no provider `{name}` is installed"));
    Err(refusal(found.suggest(name, providers.map(|it| it.name.as_str()))))
}

/// It names no line, since the line was never written.
fn refusal(Diagnostic { message, help, .. }: Diagnostic) -> Problem {
    let help = help.map(|help| match message.starts_with("there is no setting") {
        true => format!("{help}\nthe provider's own settings start with `settings.`"),
        false => help,
    });
    Problem { help, ..Problem::invalid(message) }
}

/// The path as it is found from any working directory.
fn readable(file: &Path) -> Result<String> {
    let found = std::fs::File::open(file).and_then(|_| path::absolute(file));
    Ok(found.map_err(Problem::cannot("read", file))?.display().to_string())
}

/// What looks like a fraction or a date is far more often a version or a name.
fn value(text: &str) -> Value {
    match text.parse() {
        Ok(Value::Float(_) | Value::Datetime(_)) | Err(_) => text.into(),
        Ok(value) => value,
    }
}

fn set(table: &mut Table, key: &str, value: Value) -> Result<()> {
    let twice = || Problem::usage(format!("`{key}` is set twice")).help("leave out one of the two");
    let (mut table, mut rest) = (table, key);
    while let Some((outer, inner)) = split(rest) {
        let entry = table.entry(outer).or_insert_with(|| Table::new().into());
        (table, rest) = (entry.as_table_mut().ok_or_else(twice)?, inner);
    }
    table.insert(rest.to_owned(), value).map_or(Ok(()), |_| Err(twice()))
}

/// At the first dot that is not inside a number, as that of `ubuntu-24.04` is.
fn split(key: &str) -> Option<(&str, &str)> {
    let is_digit = |c: char| c.is_ascii_digit();
    let mut cuts = key.match_indices('.').map(|(at, _)| (&key[..at], &key[at + 1..]));
    cuts.find(|(before, after)| !(before.ends_with(is_digit) && after.starts_with(is_digit)))
}

/// In one step, so that a crash leaves the old file or the new. A link stays a link.
fn replace(path: &Path, text: &str) -> std::io::Result<()> {
    let path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let mut file = tempfile::NamedTempFile::new_in(path.with_file_name(""))?;
    if let Ok(old) = path.metadata() {
        file.as_file().set_permissions(old.permissions())?;
    }
    file.write_all(text.as_bytes())?;
    file.as_file().sync_all()?;
    file.persist(path).map(drop).map_err(|refused| refused.error)
}
