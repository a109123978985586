use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use mortise_model::store::{Store, StoreError};
use mortise_store::SqliteStore;
use tempfile::{TempDir, tempdir};

use crate::contract::{entries, holder, journal, name};
use crate::sqlite::{edit, written};

async fn backed_up() -> (TempDir, PathBuf) {
    let home = written().await;
    let backup = home.path().join("backup.db");
    SqliteStore::open(home.path()).unwrap().backup(&backup).await.unwrap();
    (home, backup)
}

#[tokio::test(flavor = "multi_thread")]
async fn a_backup_taken_during_a_run_restores_elsewhere_with_its_key() {
    let (home, elsewhere) = (written().await, tempdir().unwrap());
    let store = Arc::new(SqliteStore::open(home.path()).unwrap());
    let lease = store.acquire(&name("web"), holder("run")).await.unwrap();
    store.commit(&lease, entries(&["x", "y"])).await.unwrap();
    let writer = store.clone();
    let run =
        tokio::spawn(
            async move { while writer.commit(&lease, entries(&["x", "y"])).await.is_ok() {} },
        );
    let backup = elsewhere.path().join("backup.db");
    store.backup(&backup).await.unwrap();
    run.abort();

    let new_home = elsewhere.path().join("home");
    let error = SqliteStore::restore(&new_home, &backup, None).unwrap_err();
    assert!(error.to_string().contains("--key"));
    let key = SqliteStore::key_file(home.path());
    assert_eq!(SqliteStore::restore(&new_home, &backup, Some(&key)).unwrap(), None);
    let restored = SqliteStore::open(&new_home).unwrap();
    let kept = journal(&restored, "web").await;
    assert_eq!(kept[..5], ["a", "b", "c", "x", "y"]);
    assert!(kept[5..].chunks(2).all(|commit| commit == ["x", "y"]));
    restored.acquire(&name("web"), holder("next")).await.unwrap();
}

#[tokio::test]
async fn a_backup_overwrites_nothing() {
    let home = written().await;
    let store = SqliteStore::open(home.path()).unwrap();
    let error = store.backup(&home.path().join("key")).await.unwrap_err();
    assert!(error.to_string().contains("exists already"));
}

#[tokio::test]
async fn restore_keeps_the_store_that_it_replaces() {
    let (home, backup) = backed_up().await;
    let store = SqliteStore::open(home.path()).unwrap();
    let lease = store.acquire(&name("web"), holder("run")).await.unwrap();
    store.commit(&lease, entries(&["later"])).await.unwrap();
    drop(store);

    let aside = SqliteStore::restore(home.path(), &backup, None).unwrap().unwrap();
    assert_eq!(journal(&SqliteStore::open(home.path()).unwrap(), "web").await, ["a", "b", "c"]);
    assert_eq!(journal(&SqliteStore::open(&aside).unwrap(), "web").await.len(), 4);
}

#[tokio::test]
async fn restore_mends_a_store_that_does_not_open() {
    let (home, backup) = backed_up().await;
    fs::write(home.path().join("store.db"), "scribbled on".repeat(100)).unwrap();
    assert!(SqliteStore::open(home.path()).err().unwrap().to_string().contains("mortise restore"));
    SqliteStore::restore(home.path(), &backup, None).unwrap();
    assert_eq!(journal(&SqliteStore::open(home.path()).unwrap(), "web").await, ["a", "b", "c"]);
}

#[tokio::test]
async fn restore_refuses_while_a_run_is_live_or_the_store_is_open() {
    let (home, backup) = backed_up().await;
    let restore = || SqliteStore::restore(home.path(), &backup, None);
    let store = SqliteStore::open(home.path()).unwrap();
    let lease = store.acquire(&name("web"), holder("run")).await.unwrap();
    assert!(matches!(restore(), Err(StoreError::Held(by)) if by.who == "run"));
    store.release(&lease).await;
    assert!(restore().unwrap_err().to_string().contains("stop it, then try again"));
}

#[tokio::test]
async fn restore_refuses_a_bad_file_or_key_and_changes_nothing() {
    let ((source, backup), home) = (backed_up().await, written().await);
    let files = || ["store.db", "key"].map(|file| fs::read(home.path().join(file)).unwrap());
    let before = files();
    let refusal = |key| SqliteStore::restore(home.path(), &backup, key).unwrap_err().to_string();
    assert!(refusal(None).contains("is not its key"));

    let (whole, key) = (fs::read(&backup).unwrap(), source.path().join("key"));
    edit(&backup, "PRAGMA user_version = 99");
    assert!(refusal(Some(&key)).contains("newer release"));
    for broken in [&whole[..whole.len() / 2], b"", b"some text"] {
        fs::write(&backup, broken).unwrap();
        assert!(refusal(Some(&key)).contains("is damaged, or is not"));
    }
    assert!(files() == before);
}
