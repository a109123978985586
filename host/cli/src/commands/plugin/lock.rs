//! `plugin lock`: makes the blueprint, `mortise.lock` and the installed plugins agree.

use std::io::{ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use mortise_formats::{Lock, LockedPlugin};
use mortise_model::Diagnostic;
use mortise_registry::{Source, Wanted};
use mortise_service::{Error, PluginInfo};
use semver::{Version, VersionReq};
use serde_json::json;

use super::installed;
use super::needs::{self, Need, from_folder};
use super::offer::{Intake, Offer};
use crate::commands::source;
use crate::context::Context;
use crate::problem::{Exit, Problem, Result};
use crate::render::plugin;

#[derive(clap::Args)]
pub struct LockPlugins {
    /// The blueprint, or its folder
    file: PathBuf,
    /// Pass over the lock file, and take the newest versions that the blueprint accepts
    #[arg(long)]
    update: bool,
    #[command(flatten)]
    intake: Intake,
}

impl LockPlugins {
    pub async fn run(self, context: &Context) -> Result {
        let blueprint = source::Source::open(context, &self.file)?;
        let needs = needs::read(blueprint.entry(), &blueprint.folder, &context.config()?.limits)?;
        let path = blueprint.root.join(Lock::FILE_NAME);
        // Pins that this blueprint does not need stay, since another in its folder may.
        let mut lock = if self.update { Lock::default() } else { read(context, &path)? };
        let all = installed::all(context).await?;
        let mut offers = Vec::new();
        for (name, need) in &needs {
            let choice = Choice {
                context,
                command: &self,
                folder: &blueprint.root,
                name,
                need,
                installed: installed::among(&all, name).ok(),
            };
            let (pin, offer) = choice.make(lock.plugins.remove(name)).await?;
            lock.plugins.extend(pin.map(|pin| (name.clone(), pin)));
            offers.extend(offer);
        }

        offers.iter().for_each(|offer| offer.present(context, &all));
        context.require_consent()?;
        if !offers.is_empty() {
            self.intake.confirm(context, &offers)?;
        }
        let mut installed = Vec::new();
        for offer in offers {
            installed.push(self.intake.accept(context, offer).await?);
        }
        let changed = write(&path, &lock).map_err(Problem::cannot("write", &path))?;

        let pins = lock.plugins.iter().map(|(name, LockedPlugin { version, digest, source })| {
            (name.clone(), json!({ "version": version, "digest": digest, "source": source }))
        });
        let pins: serde_json::Map<_, _> = pins.collect();
        let answer = json!({ "plugins": pins, "installed": installed, "changed": changed });
        context.screen.answer(&answer, |_| plugin::locked(&lock, &installed, changed));
        Ok(Exit::Success)
    }
}

/// Which component meets one need.
struct Choice<'a> {
    context: &'a Context,
    command: &'a LockPlugins,
    folder: &'a Path,
    name: &'a str,
    need: &'a Need,
    installed: Option<&'a PluginInfo>,
}

impl Choice<'_> {
    /// The pin, and what must be installed for it.
    async fn make(
        &self,
        pin: Option<LockedPlugin>,
    ) -> Result<(Option<LockedPlugin>, Option<Offer>)> {
        let pinned_from = pin.as_ref().and_then(|pin| pin.source.as_deref()).map(str::parse);
        let named = self.need.source.clone().map(Ok).or(pinned_from).transpose()?;
        // Another machine has no use for the path of a file that was installed on this one.
        let installed_from = self.installed.and_then(|it| it.source.as_ref()?.parse().ok());
        let installed_from = installed_from.filter(|it| !matches!(it, Source::File(_)));
        let source = named.or(installed_from.clone().map(whole_repository));

        if let Some(pin) = pin.filter(|pin| self.need.accepts(&pin.version)) {
            if self.installed.is_some_and(|installed| installed.digest == pin.digest) {
                return Ok((Some(pin), None));
            }
            let offer = self.fetch(source.as_ref(), Some(&pin.version)).await?;
            offer.expect_digest(&pin.digest, "the lock file has")?;
            return Ok((Some(pin), Some(offer)));
        }

        let is_from_source = match self.need.source.clone() {
            Some(named) => Some(whole_repository(named)) == installed_from.map(whole_repository),
            None => true,
        };
        let will_do = is_from_source && !(self.command.update && source.is_some());
        let fitting = self.installed.and_then(|it| Some((it, self.pin(it, source.as_ref())?)));
        match fitting.filter(|_| will_do) {
            // Its bytes come with Mortise, so a pin would tie the blueprint to one build of that.
            Some((installed, _)) if installed.built_in => Ok((None, None)),
            Some((_, pin)) => Ok((Some(pin), None)),
            None => self.newest(source.as_ref()).await,
        }
    }

    async fn newest(
        &self,
        source: Option<&Source>,
    ) -> Result<(Option<LockedPlugin>, Option<Offer>)> {
        let offer = self.fetch(source, None).await?;
        let pin = self.pin(&offer.plugin, source).ok_or_else(|| {
            let (name, version) = (self.name, &offer.plugin.manifest.version);
            self.mistake(
                format!(
                    "the source of `{name}` has {version}, and the blueprint needs {}",
                    self.need.range
                ),
                "change its `version` or its `source`",
            )
        })?;
        let is_new = self.installed.is_none_or(|installed| installed.digest != pin.digest);
        Ok((Some(pin), is_new.then_some(offer)))
    }

    async fn fetch(&self, source: Option<&Source>, pinned: Option<&Version>) -> Result<Offer> {
        let source = source.ok_or_else(|| {
            self.mistake(
                format!("the `{}` that is needed is not installed, and has no source", self.name),
                "add a `source`, or install it; `--update` locks the installed one instead",
            )
        })?;
        let followed = match from_folder(self.folder, source.clone()) {
            Source::Registry(repository, Wanted::Newest(mut range)) => {
                range.comparators.extend(self.need.range.comparators.iter().cloned());
                Source::Registry(repository, Wanted::Newest(range))
            }
            other => other,
        };
        let source = match (followed.clone(), pinned) {
            (Source::Registry(repository, _), Some(version)) => {
                Source::Registry(repository, Wanted::Exactly(version.clone()))
            }
            (other, _) => other,
        };
        let offer = Offer::fetch(self.context, &self.command.intake.network, &source).await?;
        offer.expect_name(self.name, &source)?;
        Ok(offer.following(&followed))
    }

    /// None if the blueprint does not accept its version.
    fn pin(&self, plugin: &PluginInfo, source: Option<&Source>) -> Option<LockedPlugin> {
        let version = plugin.manifest.version.parse().ok().filter(|it| self.need.accepts(it))?;
        let source = source.map(|source| whole_repository(source.clone()).to_string());
        Some(LockedPlugin { version, digest: plugin.digest.clone(), source })
    }

    fn mistake(&self, message: String, help: &str) -> Problem {
        let mistake = Diagnostic::error("plugin-source", message).help(help).at(&self.need.span);
        Error::invalid(vec![mistake]).into()
    }
}

fn whole_repository(source: Source) -> Source {
    match source {
        Source::Registry(repository, _) => {
            Source::Registry(repository, Wanted::Newest(VersionReq::STAR))
        }
        other => other,
    }
}

fn read(context: &Context, path: &Path) -> Result<Lock> {
    match fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(Lock::default()),
        content => {
            let content = content.map_err(Problem::cannot("read", path))?;
            Ok(Lock::parse(&content, &context.config()?.limits).map_err(Error::invalid)?)
        }
    }
}

/// Says whether the file changed. A crash leaves the old one or the new.
fn write(path: &Path, lock: &Lock) -> io::Result<bool> {
    let yaml = lock.to_yaml();
    if fs::read(path).is_ok_and(|old| old == yaml.as_bytes()) {
        return Ok(false);
    }
    let mut file = (tempfile::Builder::new().permissions(fs::Permissions::from_mode(0o666)))
        .tempfile_in(path.with_file_name(""))?;
    file.write_all(yaml.as_bytes())?;
    file.as_file().sync_all()?;
    file.persist(path)?;
    Ok(true)
}
