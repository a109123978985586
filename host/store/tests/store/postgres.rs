use std::fs;
use std::path::Path;
use std::sync::Arc;

use mortise_model::peers::{Peers, Standing};
use mortise_model::store::{Batch, Store, StoreError};
use mortise_store::{PostgresStore, SqliteStore};
use tempfile::{TempDir, tempdir};

use crate::cluster::Cluster;
use crate::contract::{assert_filled, entries, fill, holder, journal, name, record, soon};

fn open(cluster: &Cluster, home: &Path) -> PostgresStore {
    PostgresStore::on_demand(&cluster.url(), home).unwrap()
}

async fn fresh() -> ((Cluster, TempDir), Arc<dyn Store>, Arc<dyn Store>) {
    let (cluster, home) = (Cluster::start(), tempdir().unwrap());
    let [one, other] = [(); 2].map(|()| Arc::new(open(&cluster, home.path())));
    ((cluster, home), one, other)
}

contract!(fresh);

#[tokio::test(flavor = "multi_thread")]
async fn a_restart_under_way_loses_no_commit_repeats_none_and_ends_no_lease() {
    let ((cluster, _home), one, other) = fresh().await;
    let lease = one.acquire(&name("web"), holder("run")).await.unwrap();
    let restarting = std::thread::spawn(move || (cluster.restart(), cluster));
    let mut written = Vec::new();
    while !restarting.is_finished() {
        let (number, text) = (written.len() as u64 + 1, written.len().to_string());
        let events = vec![(number, text.clone())];
        one.commit(&lease, Batch { events, ..entries(&[&text]) }).await.unwrap();
        assert_eq!(one.put_new("signals", record(&text, "mine")).await.unwrap(), None);
        written.push(text);
    }
    let _cluster = restarting.join().unwrap();
    assert_eq!(journal(&*other, "web").await, written);
    assert_eq!(other.events(&name("web"), 0, usize::MAX).await.unwrap(), written);
    assert_eq!(other.holder(&name("web")).await.unwrap(), Some(holder("run")));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_process_that_was_taken_for_dead_learns_of_it_and_begins_anew() {
    let ((cluster, _home), one, other) = fresh().await;
    let lease = one.acquire(&name("web"), holder("frozen")).await.unwrap();
    let duty = one.hold("duty").await.unwrap().unwrap();
    cluster.sql("DELETE FROM mortise.sessions");
    other.acquire(&name("web"), holder("next")).await.unwrap();

    assert!(matches!(one.commit(&lease, entries(&["late"])).await, Err(StoreError::Fenced)));
    soon(async || (one.standing(&lease) == Standing::Lost).then_some(())).await;
    assert_eq!(duty.standing(), Standing::Lost);
    one.release(&lease).await;
    assert_eq!(one.holder(&name("web")).await.unwrap(), Some(holder("next")));
    let again = one.acquire(&name("db"), holder("thawed")).await.unwrap();
    assert_eq!(one.standing(&again), Standing::Sure);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_wrong_key_and_a_newer_schema_are_refused() {
    let ((cluster, home), one, _) = fresh().await;
    fill(&*one).await;
    let refusal = async |home: &Path| open(&cluster, home).summaries("", 1).await.unwrap_err();
    let elsewhere = tempdir().unwrap();
    assert!(refusal(elsewhere.path()).await.to_string().contains("copy that file"));
    assert!(!elsewhere.path().join("key").exists());
    cluster.sql("UPDATE mortise.store SET version = 99");
    assert!(refusal(home.path()).await.to_string().contains("upgrade Mortise"));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_copy_is_whole_and_goes_only_from_a_closed_store_to_an_empty_one() {
    let (cluster, home) = (Cluster::start(), tempdir().unwrap());
    let (source, copy) = (SqliteStore::open(home.path()).unwrap(), open(&cluster, home.path()));
    fill(&source).await;
    let refusal = async || mortise_store::copy(home.path(), &copy).await.unwrap_err().to_string();
    assert!(refusal().await.contains("stop it"));
    drop(source);

    mortise_store::copy(home.path(), &copy).await.unwrap();
    assert!(refusal().await.contains("not empty"));
    assert_filled(&copy).await;
    assert_filled(&SqliteStore::open(home.path()).unwrap()).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_new_key_opens_all_that_the_old_one_did_and_no_server_goes_on_with_the_old() {
    let (cluster, home) = (Cluster::start(), tempdir().unwrap());
    let (server, tool) = (open(&cluster, home.path()), open(&cluster, home.path()));
    fill(&server).await;
    assert!(tool.rotate_key().await.unwrap_err().to_string().contains("stop its servers"));
    server.leave().await;

    let old = fs::read(home.path().join("key")).unwrap();
    assert_eq!(fs::read(tool.rotate_key().await.unwrap()).unwrap(), old);
    let refused = server.acquire(&name("web"), holder("stale")).await.unwrap_err();
    assert!(refused.to_string().contains("key has been changed"));
    assert_filled(&open(&cluster, home.path())).await;
}
