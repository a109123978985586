//! A server's life: listen, resume what was left, serve, drain.

use std::io;
use std::net::{SocketAddr, TcpListener};
use std::sync::Arc;
use std::time::Duration;

use axum_server::Handle;
use axum_server::accept::NoDelayAcceptor;
use axum_server::tls_rustls::{RustlsAcceptor, RustlsConfig};
use mortise_model::peers::Topic;
use mortise_service::{Error, ErrorKind, Result};
use tokio::net::TcpSocket;
use tokio::runtime::Runtime;
use tokio::task::JoinSet;

use crate::app::{App, Backend, Shared};
use crate::heat;
use crate::http::router::router;
use crate::problem::Problem;
use crate::settings::{Settings, Tls};
use crate::turns::on_one_server;
use crate::webhooks::courier::Courier;

/// How long a new connection may stay silent.
pub const FIRST_REQUEST: Duration = Duration::from_secs(30);
/// How long answers have to leave once the engine has drained.
pub const LAST_ANSWERS: Duration = Duration::from_secs(3);
/// So that a busy store's news does not keep every server asking for work.
const BETWEEN_RECOVERIES: Duration = Duration::from_millis(250);
const BACKLOG: u32 = 1024;

/// A server that has its address, and has yet to answer anyone.
pub struct Server {
    app: Shared,
    listener: TcpListener,
    address: SocketAddr,
    tls: Option<RustlsConfig>,
}

impl Server {
    pub async fn bind(backend: Backend, settings: Settings) -> Result<Self> {
        let tls = match &settings.tls {
            Some(files) => Some(load_tls(files).await?),
            None => None,
        };
        let (listener, address) = listen(&settings.listen).await.map_err(|cause| {
            let message = format!("cannot listen on `{}`: {cause}", settings.listen);
            Error::new(ErrorKind::Unavailable, message)
                .help("give a free address and port, as in `--listen 127.0.0.1:7421`")
        })?;
        backend.inbox.served_with_api(address).await;
        Ok(Self { app: Arc::new(App::new(backend, settings)), listener, address, tls })
    }

    /// With the real port, if the system was left to choose it.
    pub fn url(&self) -> String {
        format!("{}://{}", if self.tls.is_some() { "https" } else { "http" }, self.address)
    }

    /// Serves until `stop`, and then drains.
    pub async fn run(self, stop: impl Future<Output = ()>) -> Result<()> {
        let Self { app, listener, address, tls } = self;
        if tls.is_none() && !address.ip().is_loopback() {
            tracing::warn!(%address, "tokens will cross the network in clear: set [server.tls]");
        }

        // Dropping the set ends its tasks.
        let mut chores = JoinSet::new();
        chores.spawn(recover(app.clone()));
        chores.spawn(watch(app.clone()));
        chores.spawn(duty(app.clone(), "answers", forget_old_answers));
        chores.spawn(duty(app.clone(), "stacks", heat::watch));
        chores.spawn(duty(app.clone(), "webhooks", |app| Courier::new(app).run()));

        let handle = Handle::new();
        // Connections have threads of their own, so that a read does not queue behind every run.
        let front = Runtime::new().map_err(cannot_serve)?;
        let serving = front.spawn(serve(app.clone(), listener, tls, handle.clone()));
        let stopping = async {
            stop.await;
            drain(&app).await;
            handle.graceful_shutdown(Some(LAST_ANSWERS));
            std::future::pending().await
        };
        let outcome = tokio::select! {
            outcome = serving => outcome,
            never = stopping => never,
        };
        front.shutdown_background();
        outcome.map_err(io::Error::other).flatten().map_err(cannot_serve)
    }
}

fn cannot_serve(cause: io::Error) -> Error {
    Error::new(ErrorKind::Unavailable, format!("cannot serve: {cause}"))
}

async fn listen(address: &str) -> io::Result<(TcpListener, SocketAddr)> {
    let address = tokio::net::lookup_host(address).await?.next().ok_or(io::ErrorKind::NotFound)?;
    let listener = bind(address)?;
    let address = listener.local_addr()?;
    Ok((listener, address))
}

pub fn bind(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(true)?;
    socket.bind(address)?;
    socket.listen(BACKLOG)?.into_std()
}

async fn load_tls(Tls { certificate, key }: &Tls) -> Result<RustlsConfig> {
    RustlsConfig::from_pem_file(certificate, key).await.map_err(|cause| {
        let (certificate, key) = (certificate.display(), key.display());
        let message =
            format!("cannot use the certificate {certificate} with the key {key}: {cause}");
        Error::new(ErrorKind::Invalid, message)
            .help("give a PEM certificate chain and its unencrypted PEM key")
    })
}

async fn serve(
    app: Shared,
    listener: TcpListener,
    tls: Option<RustlsConfig>,
    handle: Handle<SocketAddr>,
) -> io::Result<()> {
    let service = router(app).into_make_service_with_connect_info::<SocketAddr>();
    let server =
        axum_server::from_tcp(listener)?.handle(handle).first_request_timeout(FIRST_REQUEST);
    match tls {
        Some(config) => {
            server
                .acceptor(RustlsAcceptor::new(config).acceptor(NoDelayAcceptor))
                .serve(service)
                .await
        }
        None => server.acceptor(NoDelayAcceptor).serve(service).await,
    }
}

/// Resumes what the last process left, and then whatever another leaves.
async fn recover(app: Shared) {
    loop {
        let news = app.store.news(Topic::Work);
        let round = async {
            app.launcher.settle_all().await?;
            Ok::<_, Problem>(app.host.recover().await?)
        };
        match round.await {
            Ok(resumed) => {
                resumed.iter().for_each(|deployment| tracing::info!(%deployment, "resumed"));
                app.stages.recovered.cancel();
            }
            Err(Problem { detail, .. }) => {
                tracing::error!(error = detail, "cannot resume unfinished runs yet")
            }
        }
        tokio::time::sleep(BETWEEN_RECOVERIES).await;
        news.await;
    }
}

async fn watch(app: Shared) {
    if app.settings.watch_seconds > 0 {
        app.host.watch(Duration::from_secs(app.settings.watch_seconds.into())).await;
    }
}

async fn duty<F: Future>(app: Shared, name: &str, work: impl Fn(Shared) -> F) {
    on_one_server(app.store.clone(), name, || work(app.clone())).await;
}

async fn forget_old_answers(app: Shared) {
    loop {
        tokio::time::sleep(Duration::from_secs(600)).await;
        if let Err(Problem { detail, .. }) = app.answers.forget_old().await {
            tracing::error!(error = detail, "cannot forget old idempotency keys");
        }
    }
}

async fn drain(app: &App) {
    tracing::info!(runs = app.host.active_runs(), "draining");
    app.stages.draining.cancel();
    let patience = Duration::from_secs(app.settings.drain_seconds);
    if tokio::time::timeout(patience, app.host.drain()).await.is_err() {
        tracing::warn!("some calls have not returned; the next start will repeat them safely");
    }
    app.stages.drained.cancel();
    app.inbox.close().await;
}
