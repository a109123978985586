//! The behaviour of the `Store` trait. Each case gets two handles on one empty store, as two
//! processes would have.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use bytes::Bytes;
use mortise_model::store::{Batch, Holder, Record, Store, StoreError};
use mortise_model::{DeploymentName, Digest};
use tokio::task::JoinSet;

type Handle = Arc<dyn Store>;

/// Makes a test of each case. `$fresh` gives something to keep alive, and the two handles.
macro_rules! contract {
    ($fresh:path) => {
        contract!($fresh:
            a_lease_has_one_holder_until_it_is_released
            one_of_many_racing_acquires_wins
            asking_for_the_holder_never_fails_an_acquire
            an_old_lease_can_neither_write_nor_release
            a_fenced_commit_fails_none_beside_it
            a_commit_that_fails_writes_nothing
            the_journal_keeps_its_order_until_it_is_compacted
            a_reader_never_sees_half_a_compaction
            events_and_summaries_come_in_pages
            a_blob_lives_until_its_last_owner_drops_it
            records_are_kept_by_collection_and_key
            one_of_many_racing_new_records_is_kept
            a_scan_takes_its_prefix_literally
        );
    };
    ($fresh:path: $($case:ident)*) => {$(
        #[tokio::test(flavor = "multi_thread")]
        async fn $case() {
            let (_kept, one, other) = $fresh().await;
            crate::contract::$case(one, other).await;
        }
    )*};
}

pub fn name(text: &str) -> DeploymentName {
    text.parse().unwrap()
}

pub fn holder(who: &str) -> Holder {
    Holder {
        who: who.into(),
        host: "host".into(),
        process: 7,
        since: "2026-01-01T00:00:00Z".into(),
    }
}

pub fn entries(texts: &[&str]) -> Batch {
    Batch { entries: texts.iter().map(|text| text.as_bytes().into()).collect(), ..Batch::default() }
}

pub fn record(key: &str, value: &str) -> Record {
    Record { key: key.into(), value: value.into() }
}

pub fn blob(content: impl Into<Bytes>) -> (Digest, Bytes) {
    let content = content.into();
    (Digest::of(&content), content)
}

pub async fn journal(store: &dyn Store, deployment: &str) -> Vec<String> {
    let entries = store.journal(&name(deployment)).await.unwrap();
    entries.into_iter().map(|entry| String::from_utf8(entry).unwrap()).collect()
}

pub async fn a_lease_has_one_holder_until_it_is_released(one: Handle, other: Handle) {
    let web = name("web");
    assert_eq!(other.holder(&web).await.unwrap(), None);
    let first = one.acquire(&web, holder("first")).await.unwrap();
    for store in [&one, &other] {
        assert_eq!(store.holder(&web).await.unwrap(), Some(holder("first")));
        let refused = store.acquire(&web, holder("second")).await;
        assert!(matches!(refused, Err(StoreError::Held(by)) if by == holder("first")));
    }
    other.acquire(&name("Web"), holder("second")).await.unwrap();

    one.release(&first).await;
    assert_eq!(other.holder(&web).await.unwrap(), None);
    assert!(other.acquire(&web, holder("2")).await.unwrap().epoch > first.epoch);
    assert_eq!(one.holder(&web).await.unwrap(), Some(holder("2")));
}

pub async fn one_of_many_racing_acquires_wins(one: Handle, other: Handle) {
    let mut racers = JoinSet::new();
    for store in [one.clone(), other.clone()].into_iter().cycle().take(20) {
        racers.spawn(async move { store.acquire(&name("web"), holder("racer")).await });
    }
    let outcomes = racers.join_all().await;
    let held = outcomes.iter().filter(|outcome| matches!(outcome, Err(StoreError::Held(_))));
    assert_eq!((outcomes.iter().flatten().count(), held.count()), (1, 19));
}

pub async fn asking_for_the_holder_never_fails_an_acquire(one: Handle, other: Handle) {
    let done = Arc::new(AtomicBool::new(false));
    let mut askers = JoinSet::new();
    for _ in 0..4 {
        let (other, done) = (other.clone(), done.clone());
        askers.spawn(async move {
            while !done.load(Ordering::Relaxed) {
                other.holder(&name("web")).await.unwrap();
            }
        });
    }
    for _ in 0..100 {
        one.release(&one.acquire(&name("web"), holder("run")).await.unwrap()).await;
    }
    done.store(true, Ordering::Relaxed);
    askers.join_all().await;
}

pub async fn an_old_lease_can_neither_write_nor_release(one: Handle, other: Handle) {
    let old = one.acquire(&name("web"), holder("old")).await.unwrap();
    one.release(&old).await;
    one.acquire(&name("web"), holder("new")).await.unwrap();
    assert!(matches!(one.commit(&old, entries(&["late"])).await, Err(StoreError::Fenced)));
    one.release(&old).await;
    assert_eq!(other.holder(&name("web")).await.unwrap(), Some(holder("new")));
    assert!(journal(&*other, "web").await.is_empty());
}

pub async fn a_fenced_commit_fails_none_beside_it(one: Handle, other: Handle) {
    let old = one.acquire(&name("web"), holder("old")).await.unwrap();
    one.release(&old).await;
    let new = one.acquire(&name("web"), holder("new")).await.unwrap();
    let mut writers = JoinSet::new();
    for (lease, text) in [(old, "old"), (new, "new")].into_iter().cycle().take(60) {
        let one = one.clone();
        writers.spawn(async move { (text, one.commit(&lease, entries(&[text])).await) });
    }
    for outcome in writers.join_all().await {
        assert!(matches!(outcome, ("new", Ok(())) | ("old", Err(StoreError::Fenced))));
    }
    assert_eq!(journal(&*other, "web").await, ["new"; 30]);
}

pub async fn a_commit_that_fails_writes_nothing(one: Handle, other: Handle) {
    let lease = one.acquire(&name("web"), holder("run")).await.unwrap();
    let batch = |text: &str, numbers: &[u64]| Batch {
        compact: true,
        events: numbers.iter().map(|number| (*number, text.to_owned())).collect(),
        summary: Some(text.to_owned()),
        ..entries(&[text])
    };
    one.commit(&lease, batch("1", &[1])).await.unwrap();
    one.commit(&lease, batch("2", &[2, 1])).await.unwrap_err();
    assert_eq!(journal(&*other, "web").await, ["1"]);
    assert_eq!(other.events(&name("web"), 0, 10).await.unwrap(), ["1"]);
    assert_eq!(other.summary(&name("web")).await.unwrap().unwrap(), "1");
}

pub async fn the_journal_keeps_its_order_until_it_is_compacted(one: Handle, other: Handle) {
    assert!(journal(&*other, "web").await.is_empty());
    let lease = one.acquire(&name("web"), holder("run")).await.unwrap();
    let beside = one.acquire(&name("db"), holder("run")).await.unwrap();
    one.commit(&beside, entries(&["db"])).await.unwrap();
    for batch in [&["a", "", "b"][..], &[], &["c"]] {
        one.commit(&lease, entries(batch)).await.unwrap();
    }
    assert_eq!(journal(&*other, "web").await, ["a", "", "b", "c"]);

    one.commit(&lease, Batch { compact: true, ..entries(&["all"]) }).await.unwrap();
    one.commit(&lease, entries(&["d"])).await.unwrap();
    assert_eq!(journal(&*other, "web").await, ["all", "d"]);
    one.commit(&lease, Batch { compact: true, ..Batch::default() }).await.unwrap();
    assert!(journal(&*other, "web").await.is_empty());
    assert_eq!(journal(&*other, "db").await, ["db"]);
}

pub async fn a_reader_never_sees_half_a_compaction(one: Handle, other: Handle) {
    let lease = one.acquire(&name("web"), holder("run")).await.unwrap();
    one.commit(&lease, entries(&["a", "b"])).await.unwrap();
    let writer = tokio::spawn(async move {
        for _ in 0..50 {
            one.commit(&lease, Batch { compact: true, ..entries(&["a", "b"]) }).await.unwrap();
        }
    });
    while !writer.is_finished() {
        assert_eq!(journal(&*other, "web").await, ["a", "b"]);
    }
    writer.await.unwrap();
}

pub async fn events_and_summaries_come_in_pages(one: Handle, other: Handle) {
    one.acquire(&name("never-written"), holder("run")).await.unwrap();
    for (deployment, summary) in [("b", "2"), ("a", "1"), ("c", "3")] {
        let lease = one.acquire(&name(deployment), holder("run")).await.unwrap();
        let summary = Some(summary.to_owned());
        one.commit(&lease, Batch { summary, ..Batch::default() }).await.unwrap();
        let events = (1..=12).map(|number| (number, number.to_string())).collect();
        one.commit(&lease, Batch { events, ..Batch::default() }).await.unwrap();
    }
    assert_eq!(other.events(&name("a"), 8, 3).await.unwrap(), ["9", "10", "11"]);
    assert_eq!(other.events(&name("a"), 0, usize::MAX).await.unwrap().len(), 12);
    assert!(other.events(&name("a"), u64::MAX, 3).await.unwrap().is_empty());
    assert_eq!(other.summaries("", 2).await.unwrap(), ["1", "2"]);
    assert_eq!(other.summaries("b", 2).await.unwrap(), ["3"]);
    assert_eq!(other.summary(&name("never-written")).await.unwrap(), None);
}

pub async fn a_blob_lives_until_its_last_owner_drops_it(one: Handle, other: Handle) {
    let (plugin, empty) = (blob(vec![7; 5 << 20]), blob(""));
    one.keep_blobs("a", vec![plugin.clone(), empty.clone(), empty.clone()]).await.unwrap();
    one.keep_blobs("b", vec![plugin.clone()]).await.unwrap();
    assert_eq!(other.blob(&empty.0).await.unwrap(), Some(empty.1));
    one.drop_blobs("a").await.unwrap();
    assert_eq!(other.blob(&empty.0).await.unwrap(), None);
    assert!(other.blob(&plugin.0).await.unwrap() == Some(plugin.1));
    one.drop_blobs("b").await.unwrap();
    assert!(other.blob(&plugin.0).await.unwrap().is_none());
}

pub async fn records_are_kept_by_collection_and_key(one: Handle, other: Handle) {
    one.put("tokens", record("k", "old")).await.unwrap();
    one.put("tokens", record("k", "new")).await.unwrap();
    one.put("hosts", record("k", "host")).await.unwrap();
    assert_eq!(other.get("tokens", "k").await.unwrap().unwrap(), b"new");
    one.delete("tokens", "k").await.unwrap();
    one.delete("tokens", "k").await.unwrap();
    assert_eq!(other.get("tokens", "k").await.unwrap(), None);
    assert_eq!(other.get("hosts", "k").await.unwrap().unwrap(), b"host");
}

pub async fn one_of_many_racing_new_records_is_kept(one: Handle, other: Handle) {
    let mut racers = JoinSet::new();
    for (index, store) in [one.clone(), other].into_iter().cycle().take(20).enumerate() {
        let record = record("k", &index.to_string());
        racers.spawn(async move { store.put_new("hosts", record).await.unwrap() });
    }
    let told: Vec<_> = racers.join_all().await.into_iter().flatten().collect();
    assert_eq!(told, vec![one.get("hosts", "k").await.unwrap().unwrap(); 19]);
}

pub async fn a_scan_takes_its_prefix_literally(one: Handle, other: Handle) {
    for key in ["a", "a%", "a%1", "a%2", "a%é", "ab", "A%3"] {
        one.put("things", record(key, key)).await.unwrap();
    }
    one.put("others", record("a%0", "")).await.unwrap();
    let found = |keys: &[&str]| keys.iter().map(|key| record(key, key)).collect::<Vec<_>>();
    assert_eq!(other.scan("things", "a%", "", 2).await.unwrap(), found(&["a%", "a%1"]));
    assert_eq!(other.scan("things", "a%", "a%1", 9).await.unwrap(), found(&["a%2", "a%é"]));
    assert_eq!(other.scan("things", "", "a%é", 9).await.unwrap(), found(&["ab"]));
}
