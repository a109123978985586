//! `serve`, which puts this machine's engine behind the HTTP API.

use mortise_api::{Backend, IssuedToken, Server, StoredTokens};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use serde_json::json;
use tokio::signal::unix::{SignalKind, signal};
use tokio::task::JoinHandle;
use tracing_subscriber::EnvFilter;

use crate::context::Context;
use crate::problem::{Exit, Problem, Result};
use crate::render::text::{Line, bold};
use crate::wiring::Embedded;

#[derive(clap::Args)]
pub struct Serve {
    /// The address and port. Port 0 takes any free one [default: 127.0.0.1:7420]
    #[arg(long, value_name = "ADDR")]
    listen: Option<String>,
    /// Allow targets of the `local` provider, which gives every deployer a shell on this machine
    #[arg(long)]
    allow_local: bool,
}

impl Serve {
    pub async fn run(self, context: &Context) -> Result {
        context.require_no_server()?;
        log_as_json();
        let mut settings = context.config()?.server.clone();
        settings.listen = self.listen.unwrap_or(settings.listen);
        settings.allow_local |= self.allow_local;

        let stop = stop_signal()?;
        allow_many_files();
        let Embedded { host, plugins, store, inbox, mirror, withheld_targets } =
            Embedded::open(context, settings.allow_local)?;
        // Opens it, so that one that cannot be used stops the start.
        store.summaries("", 1).await?;
        let (limits, mut targets) =
            (context.config()?.limits.clone(), context.config()?.targets.clone());
        targets.retain(|target| !withheld_targets.contains(&target.name));
        let backend = Backend {
            host,
            plugins,
            store: store.clone(),
            inbox: inbox.clone(),
            limits,
            withheld_targets,
        };
        let server = Server::bind(backend, settings).await?;
        inbox.listen_ahead(&targets).await;
        // After all that can fail, since the token is shown only this once.
        let first = StoredTokens::new(&store, &context.caller.name).first().await?;
        let (url, token) = (server.url(), first.as_ref().map(|issued| &issued.secret));
        if context.screen.json {
            context.screen.json_lines(&[json!({ "url": url, "token": token })]);
        }
        context.screen.say(&greeting(&url, first.as_ref()));
        let following = mirror.map(|mirror| tokio::spawn(mirror.follow()));
        let served = server.run(stop).await;
        following.iter().for_each(JoinHandle::abort);
        store.leave().await;
        served?;
        Ok(Exit::Success)
    }
}

/// Each watched machine has a connection, and the usual first limit is 1,024.
fn allow_many_files() {
    const ENOUGH: u64 = 1 << 16;
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let current = current.map(|it| it.max(maximum.unwrap_or(ENOUGH).min(ENOUGH)));
    setrlimit(Resource::Nofile, Rlimit { current, maximum }).ok();
}

fn greeting(url: &str, first: Option<&IssuedToken>) -> Vec<Line> {
    let mut lines = Vec::new();
    if let Some(IssuedToken { token, secret }) = first {
        lines.extend([
            spans![format!(
                "An administrator's token, shown once and good until {}:",
                token.expires
            )],
            spans![],
            spans!["    ", bold(secret)],
            spans![],
        ]);
    }
    lines.push(spans!["Listening on ", bold(url)]);
    lines
}

/// Libraries are heard only when they warn, since at other levels some log what they send.
fn log_as_json() {
    let filter =
        EnvFilter::try_from_env("MORTISE_LOG").unwrap_or_else(|_| "warn,mortise=info".into());
    let lines = tracing_subscriber::fmt().json().flatten_event(true).with_span_list(false);
    lines.with_env_filter(filter).with_writer(std::io::stderr).init();
}

/// Listens from now, so that a signal that comes while the server starts is not lost.
fn stop_signal() -> Result<impl Future<Output = ()>> {
    let listen = |kind| {
        signal(kind).map_err(|error| Problem::unavailable(format!("cannot hear signals: {error}")))
    };
    let mut terminate = listen(SignalKind::terminate())?;
    let mut interrupt = listen(SignalKind::interrupt())?;
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}
