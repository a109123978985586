//! This process as its peers know it: a session that it keeps alive, and the news that it sends
//! and hears.
//!
//! All that a process holds hangs on its session's row. Whoever finds a row expired deletes it,
//! and that frees it all at once. By then its owner has stopped acting, since it counts on a
//! session for less long than the database does. It has a thread and a connection of its own, so
//! that no load on the engine makes a live server look dead.

use std::collections::{BTreeSet, HashMap};
use std::future::poll_fn;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant, SystemTime};

use mortise_model::locked;
use mortise_model::peers::{News, Standing, Topic};
use mortise_model::store::{StoreError, StoreResult};
use tokio::sync::{mpsc, oneshot, watch};
use tokio::time::{MissedTickBehavior, interval, sleep, timeout};
use tokio_postgres::{AsyncMessage, Client};

use super::address::Address;
use super::database::Database;

const BEAT: Duration = Duration::from_secs(1);
/// How long after its last beat a session may be ended by another.
const LIFE: Duration = Duration::from_secs(10);
/// How long after it began a beat that was answered its owner counts on it.
const SURE: Duration = Duration::from_secs(8);
const ANSWER: Duration = Duration::from_secs(4);
/// A notice is sent after its write, so a crash can lose it. Nobody waits longer than this.
const WITHOUT_NEWS: Duration = Duration::from_secs(5);

const RENEW: &str =
    "UPDATE sessions SET alive_until = now() + make_interval(secs => $2) WHERE id = $1";
/// After a restart of the database, everybody has time to come back.
const REAP: &str = "DELETE FROM sessions WHERE id IN (
    SELECT id FROM sessions
    WHERE greatest(alive_until, pg_postmaster_start_time() + make_interval(secs => $1)) < now()
    FOR UPDATE SKIP LOCKED)";
const RELEASE: &str = "DELETE FROM holds WHERE stamp = $1 AND name = coalesce($2, name)";

pub(super) struct Session {
    pub id: i64,
    /// By both clocks, since one stands still while the machine sleeps and the other can be set.
    beaten: Mutex<(Instant, SystemTime)>,
    lost: AtomicBool,
}

impl Session {
    pub fn lose(&self) {
        self.lost.store(true, Ordering::Relaxed);
    }

    pub fn standing(&self) -> Standing {
        let (steady, wall) = *locked(&self.beaten);
        if self.lost.load(Ordering::Relaxed) {
            Standing::Lost
        } else if steady.elapsed().max(wall.elapsed().unwrap_or_default()) < SURE {
            Standing::Sure
        } else {
            Standing::Doubtful
        }
    }
}

fn now() -> (Instant, SystemTime) {
    (Instant::now(), SystemTime::now())
}

enum Errand {
    Tell(String),
    /// What a statement took: all of it, or one name.
    Release(i64, Option<String>),
    Leave(oneshot::Sender<()>),
}

/// What the thread shares with the rest.
#[derive(Default)]
struct Desk {
    session: Mutex<Option<Arc<Session>>>,
    listeners: Mutex<HashMap<String, watch::Sender<()>>>,
}

impl Desk {
    fn session(&self) -> Option<Arc<Session>> {
        locked(&self.session).clone().filter(|session| session.standing() != Standing::Lost)
    }
}

/// The thread ends once this has been dropped.
pub(super) struct Presence {
    desk: Arc<Desk>,
    errands: mpsc::UnboundedSender<Errand>,
    joining: tokio::sync::Mutex<()>,
}

impl Presence {
    pub fn start(address: Address) -> StoreResult<Self> {
        let (desk, (errands, queue)) = (Arc::<Desk>::default(), mpsc::unbounded_channel());
        let cannot = |error| StoreError::Other(format!("cannot start a thread: {error}"));
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let (runtime, backlog) = (runtime.map_err(cannot)?, Backlog::default());
        let attendant = Attendant { address, desk: desk.clone(), queue, backlog };
        let thread = std::thread::Builder::new().name("store-presence".to_owned());
        thread.spawn(move || runtime.block_on(attendant.run())).map_err(cannot)?;
        Ok(Self { desk, errands, joining: Default::default() })
    }

    /// Begins one if there is none, or the last was lost.
    pub async fn session(&self, db: &Database) -> StoreResult<Arc<Session>> {
        let _joining = self.joining.lock().await;
        if let Some(session) = self.desk.session() {
            return Ok(session);
        }
        let session = Session { id: rand::random(), beaten: now().into(), lost: false.into() };
        let join = "INSERT INTO sessions SELECT $1, now() + make_interval(secs => $2) FROM store
            WHERE key_check = $3 ON CONFLICT (id) DO UPDATE SET id = $1 RETURNING id";
        if db.query(join, &[&session.id, &LIFE.as_secs_f64(), &db.key_check]).await?.is_empty() {
            let why = "the store's key has been changed: put the new one here, and start again";
            return Err(StoreError::Other(why.to_owned()));
        }
        Ok(locked(&self.desk.session).insert(Arc::new(session)).clone())
    }

    pub fn news(&self, topic: Topic) -> News {
        let mut news = locked(&self.desk.listeners).entry(spell(topic)).or_default().subscribe();
        let heard = timeout(WITHOUT_NEWS, async move { news.changed().await });
        Box::pin(async { drop(heard.await) })
    }

    pub fn tell(&self, topic: Topic) {
        self.errands.send(Errand::Tell(spell(topic))).ok();
    }

    /// It is tried until it is done.
    pub fn release(&self, stamp: i64, name: Option<String>) {
        self.errands.send(Errand::Release(stamp, name)).ok();
    }

    pub async fn leave(&self) {
        let (done, left) = oneshot::channel();
        self.errands.send(Errand::Leave(done)).ok();
        timeout(BEAT * 2, left).await.ok();
    }
}

/// Short enough for a notice, and in the characters that one may have.
fn spell(topic: Topic) -> String {
    let whole = match topic {
        Topic::Deployment(name) => format!("deployment {name}"),
        Topic::Records(collection, group) => format!("records {collection} {group}"),
        Topic::Work => "work".to_owned(),
    };
    whole.escape_default().take(200).collect()
}

#[derive(Default)]
struct Backlog {
    topics: BTreeSet<String>,
    releases: Vec<(i64, Option<String>)>,
    /// Dropped once the session has ended.
    leaving: Option<oneshot::Sender<()>>,
}

struct Attendant {
    address: Address,
    desk: Arc<Desk>,
    queue: mpsc::UnboundedReceiver<Errand>,
    backlog: Backlog,
}

type Broken = Box<dyn std::error::Error>;

impl Attendant {
    async fn run(mut self) {
        let mut told = false;
        while let Err(error) = self.attend(&mut told).await {
            if self.queue.is_closed() {
                return;
            }
            if !std::mem::replace(&mut told, true) {
                tracing::warn!(%error, "lost touch with the store; runs wait until it is back");
            }
            sleep(BEAT / 5).await;
        }
    }

    /// For as long as one connection lasts.
    async fn attend(&mut self, told_of_loss: &mut bool) -> Result<(), Broken> {
        let connect = self.address.config.connect(self.address.tls.clone());
        let (client, mut connection) = timeout(ANSWER, connect).await??;
        let desk = self.desk.clone();
        let listen = async {
            while let Some(message) = poll_fn(|cx| connection.poll_message(cx)).await {
                if let AsyncMessage::Notification(notice) = message?
                    && let Some(listeners) = locked(&desk.listeners).get(notice.payload())
                {
                    listeners.send_replace(());
                }
            }
            Err("the connection closed".into())
        };
        let work = async {
            timeout(ANSWER, client.batch_execute("LISTEN mortise")).await??;
            if std::mem::take(told_of_loss) {
                tracing::info!("back in touch with the store");
            }
            locked(&desk.listeners).values().for_each(|listeners| listeners.send_replace(()));
            self.serve(&client).await
        };
        tokio::select! {
            broken = listen => broken,
            outcome = work => outcome,
        }
    }

    async fn serve(&mut self, client: &Client) -> Result<(), Broken> {
        let mut beats = interval(BEAT);
        beats.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            let (mut errands, mut is_over) = (Vec::new(), false);
            tokio::select! {
                biased;
                _ = beats.tick() => timeout(ANSWER, self.beat(client)).await??,
                count = self.queue.recv_many(&mut errands, 256) => is_over = count == 0,
            }
            for errand in errands {
                match errand {
                    Errand::Tell(topic) => drop(self.backlog.topics.insert(topic)),
                    Errand::Release(stamp, name) => self.backlog.releases.push((stamp, name)),
                    Errand::Leave(done) => self.backlog.leaving = Some(done),
                }
            }
            timeout(ANSWER, self.catch_up(client, is_over)).await??;
            if is_over {
                return Ok(());
            }
        }
    }

    async fn beat(&mut self, client: &Client) -> Result<(), tokio_postgres::Error> {
        locked(&self.desk.listeners).retain(|_, listeners| listeners.receiver_count() > 0);
        let (began, life) = (now(), LIFE.as_secs_f64());
        if let Some(session) = self.desk.session() {
            if client.execute(RENEW, &[&session.id, &life]).await? == 1 {
                *locked(&session.beaten) = began;
            } else {
                tracing::warn!("this process was taken for dead, and others have its work now");
                session.lose();
            }
        }
        if client.execute(REAP, &[&life]).await? > 0 {
            self.backlog.topics.insert(spell(Topic::Work));
        }
        Ok(())
    }

    async fn catch_up(
        &mut self,
        client: &Client,
        is_over: bool,
    ) -> Result<(), tokio_postgres::Error> {
        let Backlog { topics, releases, leaving } = &mut self.backlog;
        if !releases.is_empty() {
            let release = client.prepare(RELEASE).await?;
            let one = async |(stamp, name): &(i64, Option<String>)| {
                client.execute(&release, &[stamp, name]).await
            };
            futures::future::try_join_all(releases.iter().map(one)).await?;
            releases.clear();
        }
        if let Some(session) = self.desk.session().filter(|_| is_over || leaving.is_some()) {
            session.lose();
            client.execute("DELETE FROM sessions WHERE id = $1", &[&session.id]).await?;
            topics.insert(spell(Topic::Work));
        }
        if !topics.is_empty() {
            let notify = "SELECT pg_notify('mortise', topic) FROM unnest($1::text[]) topic";
            client.execute(notify, &[&Vec::from_iter(topics.iter())]).await?;
            topics.clear();
        }
        *leaving = None;
        Ok(())
    }
}
