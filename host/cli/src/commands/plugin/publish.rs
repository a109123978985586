//! `plugin publish`. It runs on this machine, whatever `--server` says.

use std::path::{Path, PathBuf};

use console::Term;
use mortise_registry::{Publication, Repository, SigningKey, read_file};
use mortise_sandbox::componentize;

use super::offer::Network;
use crate::context::Context;
use crate::plugin_admin::refusal;
use crate::problem::{Exit, Problem, Result};
use crate::render::plugin;
use crate::wiring;

#[derive(clap::Args)]
pub struct Publish {
    /// The component
    file: PathBuf,
    /// Such as registry.example/team/dns. It ends in the plugin's name, and the version is the tag
    repository: String,
    /// Sign with this SSH private key [default: pass on FILE.sig, if there is one]
    #[arg(long, value_name = "KEY")]
    sign: Option<PathBuf>,
    #[command(flatten)]
    network: Network,
}

impl Publish {
    pub async fn run(self, context: &Context) -> Result {
        context.require_consent()?;
        let repository: Repository = self.repository.parse()?;
        let transport = self.network.transport(context)?;
        let file = read_file(&self.file, transport.max_bytes).map_err(refusal)?;
        let manifest = wiring::directory(context)?.inspect(file.component.clone()).await?;
        let component = componentize(&file.component)?;
        let signature = match &self.sign {
            Some(key) => Some(SigningKey::open(key, || passphrase(key))?.sign(&component)?),
            None if file.signature.is_some() && component != file.component => {
                return Err(Problem::invalid(
                    "the file is a core module, so its signature would not fit the component",
                )
                .help("use `--sign KEY`, or sign a component"));
            }
            None => file.signature,
        };
        context
            .confirm(&format!("Publish {} {} to {repository}?", manifest.name, manifest.version))?;
        let publication =
            Publication { component: component.into(), manifest: &manifest, signature };
        let published = transport.publish(&repository, publication).await.map_err(refusal)?;
        context.screen.answer(&published, plugin::published);
        Ok(Exit::Success)
    }
}

fn passphrase(key: &Path) -> Option<String> {
    std::env::var("MORTISE_KEY_PASSPHRASE").ok().or_else(|| {
        let terminal = Some(Term::stderr()).filter(Term::is_term)?;
        terminal.write_str(&format!("Passphrase for {}: ", key.display())).ok()?;
        terminal.read_secure_line().ok()
    })
}
