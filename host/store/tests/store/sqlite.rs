use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::{env, fs, thread};

use mortise_model::store::{Store, StoreError};
use mortise_store::SqliteStore;
use rusqlite::Connection;
use tempfile::{TempDir, tempdir};

use crate::contract::{assert_filled, blob, entries, fill, holder, journal, name, record};

async fn fresh() -> (TempDir, Arc<dyn Store>, Arc<dyn Store>) {
    let home = tempdir().unwrap();
    let open = || Arc::new(SqliteStore::open(home.path()).unwrap());
    let (one, other) = (open(), open());
    (home, one, other)
}

contract!(fresh);

/// A closed store in which `web` has the journal `a`, `b`, `c`.
pub async fn written() -> TempDir {
    let home = tempdir().unwrap();
    let store = SqliteStore::open(home.path()).unwrap();
    let lease = store.acquire(&name("web"), holder("run")).await.unwrap();
    for entry in ["a", "b", "c"] {
        store.commit(&lease, entries(&[entry])).await.unwrap();
    }
    home
}

pub fn edit(database: &Path, sql: &str) {
    Connection::open(database).unwrap().execute_batch(sql).unwrap();
}

fn refusal(home: &Path) -> String {
    SqliteStore::open(home).err().expect("the store opened").to_string()
}

#[test]
fn many_can_open_a_new_home_at_once_and_it_is_private() {
    let parent = tempdir().unwrap();
    let home = parent.path().join("new/home");
    thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| SqliteStore::open(&home).unwrap());
        }
    });
    let mode = |file| home.join(file).metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!([mode(""), mode("key"), mode("store.db")], [0o700, 0o600, 0o600]);
}

#[tokio::test]
async fn a_store_on_demand_makes_nothing_until_it_is_used() {
    let parent = tempdir().unwrap();
    let home = parent.path().join("home");
    let store = SqliteStore::on_demand(&home);
    assert!(!home.exists());
    store.put("tokens", record("k", "v")).await.unwrap();
    assert!(home.join("store.db").exists());
}

#[tokio::test]
async fn no_file_holds_what_was_sealed() {
    const SECRET: &str = "correct-horse-battery";
    let (home, store, _) = fresh().await;
    let lease = store.acquire(&name("web"), holder("run")).await.unwrap();
    let mut batch = entries(&[SECRET]);
    batch.summary = Some("in-the-open".to_owned());
    store.commit(&lease, batch).await.unwrap();
    store.put("tokens", record("k", SECRET)).await.unwrap();
    store.keep_blobs("web", vec![blob(SECRET)]).await.unwrap();

    let files = ["store.db", "store.db-wal"].map(|file| fs::read(home.path().join(file)).unwrap());
    let bytes = String::from_utf8_lossy(&files.concat()).into_owned();
    assert!(bytes.contains("in-the-open"));
    assert!(!bytes.contains(SECRET) && !bytes.contains(blob(SECRET).0.hex()));
}

#[tokio::test]
async fn a_missing_or_wrong_key_is_named_and_never_replaced() {
    let home = written().await;
    let key = home.path().join("key");
    let right = fs::read(&key).unwrap();
    fs::remove_file(&key).unwrap();
    assert!(refusal(home.path()).contains("key is missing"));
    assert!(!key.exists());
    for (wrong, why) in [("0".repeat(64), "is not its key"), (String::new(), "64 hex digits")] {
        fs::write(&key, &wrong).unwrap();
        assert!(refusal(home.path()).contains(why));
        assert_eq!(fs::read_to_string(&key).unwrap(), wrong);
    }
    fs::write(&key, right).unwrap();
    assert_eq!(journal(&SqliteStore::open(home.path()).unwrap(), "web").await, ["a", "b", "c"]);
}

#[tokio::test]
async fn a_newer_or_foreign_database_is_refused_untouched() {
    for (sql, why) in [
        ("PRAGMA journal_mode = DELETE; PRAGMA user_version = 99", "newer release"),
        ("PRAGMA user_version = 99", "newer release"),
        ("PRAGMA application_id = 1", "another program"),
    ] {
        let home = written().await;
        let database = home.path().join("store.db");
        edit(&database, sql);
        let before = fs::read(&database).unwrap();
        assert!(refusal(home.path()).contains(why));
        assert!(fs::read(&database).unwrap() == before);
    }
}

#[tokio::test]
async fn a_journal_with_a_row_lost_or_moved_is_an_error() {
    for sql in [
        "DELETE FROM journal WHERE position = 1",
        "DELETE FROM journal WHERE position = 3",
        "UPDATE journal SET position = 4 WHERE position = 2",
    ] {
        let home = written().await;
        edit(&home.path().join("store.db"), sql);
        let error = SqliteStore::open(home.path()).unwrap().journal(&name("web")).await;
        assert!(error.unwrap_err().to_string().contains("is damaged (the journal of `web`"));
    }
}

#[tokio::test]
async fn reads_go_on_while_a_write_is_held_up() {
    let home = written().await;
    let store = Arc::new(SqliteStore::open(home.path()).unwrap());
    let blocker = Connection::open(home.path().join("store.db")).unwrap();
    blocker.execute_batch("BEGIN IMMEDIATE").unwrap();
    let writer = store.clone();
    let write = tokio::spawn(async move { writer.put("tokens", record("k", "v")).await });
    assert_eq!(journal(&*store, "web").await, ["a", "b", "c"]);
    assert!(!write.is_finished());
    drop(blocker);
    write.await.unwrap().unwrap();
}

/// The test runs itself again as the process to be killed.
#[tokio::test]
async fn a_killed_process_frees_its_lease_and_loses_no_commit() {
    const HOME: &str = "STORE_TEST_VICTIM_HOME";
    if let Some(home) = env::var_os(HOME) {
        let store = SqliteStore::open(Path::new(&home)).unwrap();
        let lease = store.acquire(&name("web"), holder("victim")).await.unwrap();
        loop {
            store.commit(&lease, entries(&["one", "two"])).await.unwrap();
            eprintln!("committed");
        }
    }
    let (home, store, _) = fresh().await;
    let mut victim = Command::new(env::current_exe().unwrap())
        .args(["a_killed_process_frees_its_lease", "--nocapture"])
        .env(HOME, home.path())
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(victim.stderr.take().unwrap()).lines().map(Result::unwrap);
    assert_eq!(lines.by_ref().take(20).collect::<Vec<_>>(), ["committed"; 20]);
    let refused = store.acquire(&name("web"), holder("next")).await;
    victim.kill().unwrap();
    victim.wait().unwrap();

    assert!(matches!(refused, Err(StoreError::Held(by)) if by.who == "victim"));
    assert_eq!(store.holder(&name("web")).await.unwrap(), None);
    store.acquire(&name("web"), holder("next")).await.unwrap();
    let kept = journal(&*store, "web").await;
    assert!(kept.len() / 2 >= 20 + lines.filter(|line| line == "committed").count());
    assert!(kept.chunks(2).all(|commit| commit == ["one", "two"]));
}

#[tokio::test]
async fn a_new_key_opens_all_that_the_old_one_did_wherever_the_change_was_cut_off() {
    let home = tempdir().unwrap();
    let (home, key) = (home.path(), home.path().join("key"));
    let store = SqliteStore::open(home).unwrap();
    fill(&store).await;
    assert!(SqliteStore::rotate_key(home).unwrap_err().to_string().contains("stop it"));
    drop(store);
    let old = fs::read(&key).unwrap();
    assert_eq!(fs::read(SqliteStore::rotate_key(home).unwrap()).unwrap(), old);

    // As it would be after a crash between the commit and the files' change of names.
    fs::rename(&key, home.join("key.new")).unwrap();
    fs::write(&key, &old).unwrap();
    assert!(SqliteStore::open(home).err().unwrap().to_string().contains("rotate-key"));
    SqliteStore::rotate_key(home).unwrap();
    assert_ne!(fs::read(&key).unwrap(), old);
    assert_filled(&SqliteStore::open(home).unwrap()).await;
}
