//! Listeners that take only signals, shared among the processes of one store.
//!
//! Whoever listens on an address holds a lock on a file that is named for it. A process that finds
//! the address taken can so tell a sibling, which stores what it receives, from a stranger. It
//! then stands by, and takes the address as soon as the sibling lets go.

use std::fs::{DirBuilder, File, TryLockError};
use std::io::{self, ErrorKind};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener};
use std::ops::Range;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use axum::Router;
use axum_server::Handle;
use axum_server::accept::NoDelayAcceptor;
use tokio::sync::Mutex;
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::server::{FIRST_REQUEST, LAST_ANSWERS, bind};

/// How often a taken address is tried, and so how long a hand-over leaves it unanswered.
const RETRY: Duration = Duration::from_millis(20);
/// How long a sibling may take between binding an address and locking its file.
const PATIENCE: Duration = Duration::from_secs(2);
/// Below the ports that the system lends to outgoing connections.
const SPARE_PORTS: Range<u16> = 20_000..32_768;

pub struct Listeners {
    folder: PathBuf,
    router: Router,
    /// Each address that this process answers at or stands by for, and the API's with its lock.
    open: Mutex<Vec<(SocketAddr, Option<File>)>>,
    tasks: TaskTracker,
    closing: CancellationToken,
}

impl Listeners {
    pub fn new(folder: PathBuf, router: Router) -> Self {
        let (tasks, closing) = (TaskTracker::new(), CancellationToken::new());
        Self { folder, router, open: Mutex::default(), tasks, closing }
    }

    /// Notes an address at which something else in this process receives signals.
    pub async fn adopt(&self, address: SocketAddr) {
        self.open.lock().await.push((address, claim(&self.folder, address).await));
    }

    /// Once it returns, this process or a sibling answers at the address until `close`.
    pub async fn open(&self, address: SocketAddr) -> io::Result<()> {
        let mut open = self.open.lock().await;
        if open.iter().any(|(own, _)| covering(address).contains(own)) {
            return Ok(());
        }
        let bound = self.bind_unless_shared(address).await?;
        let (folder, router, closing) =
            (self.folder.clone(), self.router.clone(), self.closing.clone());
        self.tasks.spawn(async move {
            let listener = match bound {
                Some(listener) => Some(listener),
                None => closing.run_until_cancelled(inherit(address)).await,
            };
            let Some(listener) = listener else { return };
            let _claim = claim(&folder, address).await;
            tracing::info!(%address, "listening for signals");
            if let Err(error) = serve(listener, router, closing).await {
                tracing::error!(%address, %error, "cannot receive signals");
            }
        });
        open.push((address, None));
        Ok(())
    }

    pub async fn close(&self) {
        self.closing.cancel();
        self.tasks.close();
        self.tasks.wait().await;
    }

    /// None if a sibling answers there.
    async fn bind_unless_shared(&self, address: SocketAddr) -> io::Result<Option<TcpListener>> {
        let deadline = Instant::now() + PATIENCE;
        loop {
            let taken = match bind(address) {
                Err(error) if error.kind() == ErrorKind::AddrInUse => error,
                bound => return bound.map(Some),
            };
            if covering(address).into_iter().any(|it| is_claimed(&self.folder, it)) {
                return Ok(None);
            }
            if Instant::now() > deadline {
                return Err(taken);
            }
            sleep(RETRY).await;
        }
    }
}

/// A loopback port that is free now, if a few tries find one.
pub fn spare_port() -> u16 {
    let any = || rand::random_range(SPARE_PORTS);
    let is_free = |port: &u16| TcpListener::bind((Ipv4Addr::LOCALHOST, *port)).is_ok();
    std::iter::repeat_with(any).take(100).find(is_free).unwrap_or_else(any)
}

/// The addresses at which a listener would get what is sent to this one.
fn covering(address: SocketAddr) -> [SocketAddr; 3] {
    let any: IpAddr = if address.is_ipv4() { Ipv4Addr::UNSPECIFIED.into() } else { address.ip() };
    [address.ip(), any, Ipv6Addr::UNSPECIFIED.into()].map(|ip| (ip, address.port()).into())
}

async fn inherit(address: SocketAddr) -> TcpListener {
    loop {
        sleep(RETRY).await;
        if let Ok(listener) = bind(address) {
            return listener;
        }
    }
}

async fn serve(
    listener: TcpListener,
    router: Router,
    closing: CancellationToken,
) -> io::Result<()> {
    let handle = Handle::<SocketAddr>::new();
    let server = axum_server::from_tcp(listener)?.handle(handle.clone());
    let server = server.first_request_timeout(FIRST_REQUEST).acceptor(NoDelayAcceptor);
    let stopping = async {
        closing.cancelled().await;
        handle.graceful_shutdown(Some(LAST_ANSWERS));
        std::future::pending().await
    };
    tokio::select! {
        outcome = server.serve(router.into_make_service()) => outcome,
        never = stopping => never,
    }
}

/// Without the lock this process still receives signals, and only its siblings are refused.
async fn claim(folder: &Path, address: SocketAddr) -> Option<File> {
    let folder = folder.to_owned();
    let lock = move || {
        DirBuilder::new().recursive(true).mode(0o700).create(&folder)?;
        let path = folder.join(address.to_string());
        let file = File::options().create(true).append(true).mode(0o600).open(path)?;
        file.lock().map(|()| file)
    };
    let claimed = tokio::task::spawn_blocking(lock).await.map_err(io::Error::other).flatten();
    claimed.inspect_err(|error| tracing::warn!(%address, %error, "cannot share signals")).ok()
}

/// It tries a shared lock, so that two who ask at once do not take each other for the holder.
fn is_claimed(folder: &Path, address: SocketAddr) -> bool {
    File::open(folder.join(address.to_string()))
        .is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
}
