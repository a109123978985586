//! `mortise plugin test`: the conformance kit, in a sandbox whose grants end with the command.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use mortise_connect::{Credentials, Pool};
use mortise_formats::{Folder, document};
use mortise_kit::{CancellationToken, Checked, Kit, Status, TypeReport};
use mortise_model::files::{Bundle, Files};
use mortise_model::manifest::Manifest;
use mortise_model::plugin::{Plugin, Plugins};
use mortise_model::target::Target;
use mortise_model::{Digest, Json};
use mortise_sandbox::{Builtin, Directory, Grant, Settings, plain_words};
use mortise_store::SqliteStore;
use serde::Serialize;
use tokio::signal::unix::{SignalKind, signal};

use crate::config::DEFAULT_TARGET;
use crate::context::Context;
use crate::problem::{Exit, Kind, Problem, Result};
use crate::render::text::{Line, bold, dim, green, hanging, red};
use crate::wiring::BUILTINS;

/// None leaves the kit to take the manifest's examples.
type Configs = Option<Vec<Json>>;

#[derive(clap::Args)]
pub struct Test {
    /// A component, or the name of an installed plugin
    #[arg(value_name = "FILE|NAME")]
    plugin: String,
    /// Test only this type
    #[arg(long = "type", value_name = "T")]
    type_name: Option<String>,
    /// Where the objects are made
    #[arg(long, value_name = "T", default_value = DEFAULT_TARGET)]
    target: String,
    /// A config or a list of them, as YAML or JSON, in place of the type's examples
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

#[derive(Serialize)]
struct Report<'a> {
    ok: bool,
    interrupted: bool,
    plugin: &'a str,
    version: &'a str,
    digest: &'a Digest,
    target: &'a str,
    types: Vec<TypeReport>,
}

impl Test {
    pub async fn run(self, context: &Context) -> Result {
        context.require_no_server()?;
        let scratch = tempfile::Builder::new().prefix("mortise-kit-").tempdir();
        let scratch = scratch.map_err(Problem::cannot("write in", &std::env::temp_dir()))?;
        let sandbox = directory(context, scratch.path(), Vec::new())?;
        let (plugin, grant) = self.load(context, &sandbox).await?;
        let manifest = plugin.manifest();
        let types = self.types(manifest)?;
        let target = self.target(context, manifest)?;
        let (configs, files) = self.configs(context)?;

        let on_a_machine = types.iter().any(|name| manifest.types[*name].needs_machine);
        ask_consent(context, manifest, &grant, &target, on_a_machine)?;
        sandbox.grant(&manifest.name, grant.capabilities, grant.secret_headers).await?;
        let store = Arc::new(SqliteStore::on_demand(scratch.path()));
        let kit = Kit {
            plugin: plugin.clone(),
            target: Arc::new(target),
            files,
            machines: Arc::new(Pool::new(scratch.path().join("machines"), store)),
            stop: CancellationToken::new(),
        };
        let testing = async {
            let mut reports = Vec::new();
            for name in types {
                context.screen.say(&[bold(name)]);
                let heard = |checked: &Checked| context.screen.say(&check_lines(checked));
                reports.extend(kit.test(name, configs.clone(), heard).await);
            }
            reports
        };
        let types = tokio::select! {
            biased;
            Err(problem) = interruptions(context, &kit.stop) => return Err(problem),
            types = testing => types,
        };
        let interrupted = kit.stop.is_cancelled();
        let report = Report {
            ok: !interrupted && types.iter().all(TypeReport::passed),
            interrupted,
            plugin: &manifest.name,
            version: &manifest.version,
            digest: plugin.digest(),
            target: &self.target,
            types,
        };
        context.screen.answer(&report, summary);
        Ok(Exit::success_if(report.ok))
    }

    /// The plugin in `sandbox`, and what it is to be granted there.
    async fn load(
        &self,
        context: &Context,
        sandbox: &Directory,
    ) -> Result<(Arc<dyn Plugin>, Grant)> {
        // No plugin's name has either mark.
        let (component, mut grant) = if self.plugin.contains(['/', '.']) {
            let path = Path::new(&self.plugin);
            let file = std::fs::read(path).map_err(Problem::cannot("read", path))?;
            (file.into(), Grant::default())
        } else {
            let installed = directory(context, &context.home()?.folder, BUILTINS.to_vec())?;
            let grant = installed.info(&self.plugin).await?.grant;
            (named(&installed, &self.plugin).await?.bytes().await?, Grant::clone(&grant))
        };
        let plugin = named(sandbox, &sandbox.install(component).await?.manifest.name).await?;
        // The hosts and headers that an operator added are how it reaches their service.
        let mut asked = plugin.manifest().capabilities.clone();
        grant.capabilities.hosts.retain(|host| !asked.hosts.contains(host));
        asked.hosts.append(&mut grant.capabilities.hosts);
        Ok((plugin, Grant { capabilities: asked, ..grant }))
    }

    fn types<'a>(&self, manifest: &'a Manifest) -> Result<Vec<&'a str>> {
        let all = || manifest.types.keys().map(String::as_str);
        let is_wanted = |name: &&str| self.type_name.as_deref().is_none_or(|it| it == *name);
        let types: Vec<_> = all().filter(is_wanted).collect();
        let choose = format!("choose one with `--type`: {}", all().collect::<Vec<_>>().join(", "));
        match (&self.type_name, types.len()) {
            (None, 0) => Err(Problem::invalid(format!("plugin `{}` has no types", manifest.name))),
            (Some(name), 0) => {
                let message = format!("plugin `{}` has no type `{name}`", manifest.name);
                Err(Problem::invalid(message).help(choose))
            }
            (_, 2..) if self.config.is_some() => {
                Err(Problem::usage("`--config` is for one type").help(choose))
            }
            _ => Ok(types),
        }
    }

    fn target(&self, context: &Context, manifest: &Manifest) -> Result<Target> {
        let Some(target) = context.config()?.targets.iter().find(|it| it.name == self.target)
        else {
            return Err(Problem::invalid(format!("there is no target `{}`", self.target))
                .help("`mortise target list` shows them"));
        };
        let clouds = &manifest.capabilities.clouds;
        match clouds.first().filter(|_| clouds.iter().all(|it| it.cloud != target.cloud())) {
            None => Ok(target.clone()),
            Some(access) => Err(Problem::usage(format!(
                "plugin `{}` works on {}, and target `{}` is not there",
                manifest.name, access.cloud, target.name
            ))
            .help("name a target with `--target`; the kit makes real objects on it")),
        }
    }

    /// The user's configs, and the folder that their paths start from.
    fn configs(&self, context: &Context) -> Result<(Configs, Arc<dyn Files>)> {
        let Some(path) = &self.config else { return Ok((None, Arc::new(Bundle::default()))) };
        let limits = &context.config()?.limits;
        let content = std::fs::read(path).map_err(Problem::cannot("read", path))?;
        let mut diagnostics = Vec::new();
        let root = document::parse(&path.to_string_lossy(), &content, limits, &mut diagnostics);
        let configs = match root.filter(|_| diagnostics.is_empty()).map(|root| root.to_json()) {
            Some(Json::Array(configs)) if !configs.is_empty() => configs,
            Some(config @ Json::Object(_)) => vec![config],
            _ => {
                let problem = Problem::invalid(format!("{} holds no config", path.display()))
                    .help("write what a resource's `with` would hold, or a list of such maps");
                return Err(Problem { diagnostics, ..problem });
            }
        };
        let folder = path.parent().filter(|folder| *folder != "").unwrap_or(Path::new("."));
        Ok((Some(configs), Arc::new(Folder::open(folder, limits)?)))
    }
}

fn directory(context: &Context, folder: &Path, builtins: Vec<Builtin>) -> Result<Arc<Directory>> {
    Ok(Directory::open(Settings {
        plugin_dir: folder.join("plugins"),
        grants_file: folder.join("grants.toml"),
        cache_dir: context.home()?.cache.clone(),
        limits: context.config()?.limits.clone(),
        builtins,
        signer: Arc::new(Credentials::new()),
    })?)
}

async fn named(directory: &Directory, name: &str) -> Result<Arc<dyn Plugin>> {
    let gone = || Problem::invalid(format!("plugin `{name}` has just been removed"));
    directory.named(name).await.ok_or_else(gone)
}

fn ask_consent(
    context: &Context,
    manifest: &Manifest,
    grant: &Grant,
    target: &Target,
    on_a_machine: bool,
) -> Result<()> {
    let asks = plain_words(&grant.capabilities);
    if asks.is_empty() {
        return Ok(());
    }
    let mut lines = vec![spans!["Plugin ", bold(&manifest.name), " asks to:"]];
    lines.extend(asks.iter().map(|ask| spans!["  - ", ask]));
    if !grant.capabilities.is_inert() {
        lines
            .push(spans!["The kit makes and deletes real objects, on target ", bold(&target.name)]);
    }
    if on_a_machine && grant.capabilities.exec {
        lines.push(spans!["Its commands will run on this computer, as you, with no isolation."]);
    }
    context.screen.tell(&lines);
    context.confirm("Allow this until the test ends?")
}

/// Stops the kit at the first Ctrl-C or SIGTERM, and returns at the second.
async fn interruptions(context: &Context, stop: &CancellationToken) -> Result<()> {
    let listen = |kind| {
        signal(kind)
            .map_err(|error| Problem::unavailable(format!("cannot handle signals: {error}")))
    };
    let (mut ctrl_c, mut terminate) =
        (listen(SignalKind::interrupt())?, listen(SignalKind::terminate())?);
    loop {
        tokio::select! {
            _ = ctrl_c.recv() => {}
            _ = terminate.recv() => {}
        }
        if stop.is_cancelled() {
            return Err(Problem::new(Kind::Stopped, "left before the kit had cleaned up").help(
                "what it made belongs to the deployment `plugin-test`; delete that by hand",
            ));
        }
        stop.cancel();
        context.screen.tell(&[spans!["Deleting what was made. Interrupt again to leave it."]]);
    }
}

fn check_lines(checked: &Checked) -> Vec<Line> {
    let (name, message) = (checked.name.as_str(), checked.message.as_deref().unwrap_or_default());
    let mut lines = match checked.status {
        Status::Passed => vec![spans!["  ", green("pass"), "  ", name]],
        Status::Skipped => vec![spans!["  ", dim(format!("skip  {name}: {message}"))]],
        Status::Failed => {
            hanging(spans!["  ", red("FAIL"), "  ", name, ": "], message, |it| it.into())
        }
    };
    lines.extend(checked.help.iter().map(|help| spans!["        help: ", help]));
    lines
}

fn summary(report: &Report) -> Vec<Line> {
    let mut lines = vec![spans![]];
    for tested in &report.types {
        lines.extend(tested.left_behind.iter().map(|left| {
            spans![red("left behind"), format!(": {} {}: {}", tested.name, left.id, left.cause)]
        }));
    }
    let checks = || report.types.iter().flat_map(|tested| &tested.checks);
    let [passed, failed, skipped] = [Status::Passed, Status::Failed, Status::Skipped]
        .map(|status| checks().filter(|checked| checked.status == status).count());
    let verdict = match (report.ok, report.interrupted) {
        (true, _) => green("conforms"),
        (false, true) => red("was not fully tested"),
        (false, false) => red("does not conform"),
    };
    let counts = format!(": {passed} passed, {failed} failed, {skipped} skipped");
    lines.push(spans![bold(report.plugin), " ", report.version, " ", verdict, counts]);
    lines
}
