//! `doctor`, which checks an installation. It connects to no cloud, and makes no store.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use mortise_service::{CheckStatus, DeploymentStatus};
use mortise_store::SqliteStore;
use serde::Serialize;
use serde_json::json;

use crate::context::Context;
use crate::problem::{Exit, Problem, Result};
use crate::render::table::aligned;
use crate::render::text::{Line, cyan, dim, green, red, yellow};
use crate::render::words::{count, some_of};
use crate::wiring::{BUILTINS, Keeping};

const LITTLE_ROOM: u64 = 256 << 20;

#[derive(clap::Args)]
pub struct Doctor {}

#[derive(Serialize)]
struct Finding {
    check: String,
    status: CheckStatus,
    found: String,
    help: Option<String>,
}

#[derive(Default)]
struct Report(Vec<Finding>);

impl Report {
    fn add(
        &mut self,
        check: &str,
        status: CheckStatus,
        found: impl Into<String>,
        help: Option<&str>,
    ) {
        let (check, help) = (check.to_owned(), help.map(str::to_owned));
        self.0.push(Finding { check, status, found: found.into(), help });
    }

    fn warn(&mut self, check: &str, found: impl Into<String>, help: &str) {
        self.add(check, CheckStatus::Warning, found, Some(help));
    }

    /// Whether it passed.
    fn note(&mut self, check: &str, outcome: Result<String>) -> bool {
        match &outcome {
            Ok(found) => self.add(check, CheckStatus::Fine, found, None),
            Err(Problem { message, help, diagnostics, .. }) => match diagnostics.first() {
                Some(it) => {
                    let found = format!("{message}: line {}: {}", it.line.unwrap_or(1), it.message);
                    self.add(check, CheckStatus::Failed, found, it.help.as_deref());
                }
                None => self.add(check, CheckStatus::Failed, message, help.as_deref()),
            },
        }
        outcome.is_ok()
    }
}

impl Doctor {
    pub async fn run(self, context: &Context) -> Result {
        let (mut report, is_local) = (Report::default(), context.globals.server.is_none());
        let has_home = report.note("home", context.home().and_then(|home| writable(&home.folder)));
        let settings = context.config().map(|config| count(config.targets.len(), "target"));
        if has_home && report.note("settings", settings) {
            if is_local {
                files(context, &mut report)?;
            }
            let store = store(context, &mut report).await;
            if report.note(if is_local { "store" } else { "server" }, store)
                || is_local && context.backend().is_ok()
            {
                let plugins = plugins(context, &mut report).await;
                report.note("plugins", plugins);
                targets(context, &mut report).await?;
            }
        }
        let ok = report.0.iter().all(|it| it.status != CheckStatus::Failed);
        let answer = json!({ "ok": ok, "version": env!("CARGO_PKG_VERSION"), "checks": report.0 });
        context.screen.answer(&answer, |_| aligned(report.0.iter().flat_map(rows)));
        Ok(Exit::success_if(ok))
    }
}

fn rows(Finding { check, status, found, help }: &Finding) -> Vec<[Line; 3]> {
    let status = match status {
        CheckStatus::Fine => green("ok"),
        CheckStatus::Unchecked => dim("-"),
        CheckStatus::Warning => yellow("warning"),
        CheckStatus::Failed => red("failed"),
    };
    let help = help.iter().map(|help| [spans![], spans![], spans![cyan("help: "), help]]);
    [[status, spans![check], spans![found]]].into_iter().chain(help).collect()
}

fn writable(folder: &Path) -> Result<String> {
    let tried = std::fs::create_dir_all(folder).and_then(|()| tempfile::tempfile_in(folder));
    let help = "make it this user's, or set MORTISE_HOME or MORTISE_CACHE to a folder that is";
    tried.map_err(|error| Problem::cannot("write in", folder)(error).help(help))?;
    Ok(folder.display().to_string())
}

fn files(context: &Context, report: &mut Report) -> Result<()> {
    let home = context.home()?;
    report.note("cache", writable(&home.cache));
    let key = SqliteStore::key_file(&home.folder);
    if key.metadata().is_ok_and(|it| it.permissions().mode() & 0o077 != 0) {
        let key = key.display();
        report.warn(
            "key",
            format!("other users may read {key}"),
            &format!("run `chmod 600 {key}`"),
        );
    }
    let free =
        rustix::fs::statvfs(&home.folder).map(|disk| disk.f_bavail.saturating_mul(disk.f_frsize));
    if let Ok(free @ ..LITTLE_ROOM) = free {
        report.warn(
            "disk",
            format!("only {} MiB are free", free >> 20),
            "free some, or runs will stop",
        );
    }
    match mortise_api::has_console() {
        true => _ = report.note("console", Ok("built in".to_owned())),
        false => report.warn(
            "console",
            "this binary was built without it",
            "install Node.js 20, and build again",
        ),
    }
    Ok(())
}

async fn store(context: &Context, report: &mut Report) -> Result<String> {
    let home = &context.home()?.folder;
    let place = match (&context.globals.server, Keeping::of(context)?) {
        (Some(url), _) => url.clone(),
        (None, Keeping::Postgres(store)) => store.place().to_owned(),
        (None, Keeping::Sqlite(_)) if SqliteStore::exists(home) => "SQLite".to_owned(),
        (None, Keeping::Sqlite(_)) => return Ok("none yet; the first `up` makes it".to_owned()),
    };
    let mut all = context.service()?.list("", usize::MAX).await?;
    all.retain(|it| it.status != DeploymentStatus::Destroyed);
    let stopped = all.iter().filter(|it| it.status == DeploymentStatus::Interrupted);
    let stopped: Vec<_> = stopped.map(|it| &it.name).collect();
    if !stopped.is_empty() {
        report.warn(
            "runs",
            format!("interrupted: {}", some_of(&stopped)),
            "run `mortise resume NAME`",
        );
    }
    Ok(format!("{place}, with {}", count(all.len(), "deployment")))
}

/// Listing them runs each in the sandbox, unless the cache remembers that it ran.
async fn plugins(context: &Context, report: &mut Report) -> Result<String> {
    let listed = context.backend()?.plugins.list().await?;
    for found in &listed.diagnostics {
        report.add("plugins", CheckStatus::Failed, &found.message, found.help.as_deref());
    }
    for name in
        listed.plugins.iter().filter(|it| !it.awaiting.is_empty()).map(|it| &it.manifest.name)
    {
        let help = format!("run `mortise plugin grant {name}`");
        report.warn("plugins", format!("`{name}` lacks something that it asks for"), &help);
    }
    if BUILTINS.is_empty() {
        return Err(
            Problem::invalid("this binary was built with no plugin").help("run `make build`")
        );
    }
    Ok(format!("{} can be used", listed.plugins.len()))
}

/// Nobody uses every cloud, so one with no credentials is no fault.
async fn targets(context: &Context, report: &mut Report) -> Result<()> {
    let service = context.service()?;
    for name in service.targets().await?.into_iter().map(|target| target.name) {
        let check = format!("target {name}");
        match service.target(&context.caller, &name).await {
            Ok(details) => match (details.diagnostics.first(), details.credentials) {
                (Some(it), _) => report.add(&check, CheckStatus::Unchecked, &it.message, None),
                (None, None) => _ = report.note(&check, Ok("needs no credentials".to_owned())),
                (None, Some(_)) => {
                    _ = report.note(
                        &check,
                        Ok(format!("has credentials, which `mortise target test {name}` tries")),
                    )
                }
            },
            Err(error) => report.add(&check, CheckStatus::Unchecked, error.message, None),
        }
    }
    Ok(())
}
