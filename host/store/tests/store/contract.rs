//! The behaviour of the `Store` trait. Each case gets two handles on one empty store, as two
//! processes would have.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use bytes::Bytes;
use mortise_model::peers::Standing;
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
            old_events_are_dropped_and_later_ones_keep_their_numbers
            a_name_has_one_holder_until_it_is_dropped
            unfinished_work_that_nobody_holds_is_claimed_once
            each_watched_deployment_has_one_watcher
            what_a_process_held_is_free_once_it_has_left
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
    assert_eq!(other.summaries("b\0", 2).await.unwrap(), ["3"]);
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
    assert_eq!(other.get("hosts", "k\0").await.unwrap(), None);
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

pub async fn old_events_are_dropped_and_later_ones_keep_their_numbers(one: Handle, other: Handle) {
    for deployment in ["web", "db"] {
        let lease = one.acquire(&name(deployment), holder("run")).await.unwrap();
        let events = (1..=5).map(|number| (number, number.to_string())).collect();
        one.commit(&lease, Batch { events, ..Batch::default() }).await.unwrap();
    }
    assert_eq!(other.drop_events(&name("web"), 4).await.unwrap(), 3);
    assert_eq!(one.events(&name("web"), 0, 9).await.unwrap(), ["4", "5"]);
    assert_eq!(one.events(&name("db"), 0, 9).await.unwrap().len(), 5);
}

/// For what a store frees in the background.
pub async fn soon<T>(look: impl AsyncFn() -> Option<T>) -> T {
    for _ in 0..3000 {
        if let Some(found) = look().await {
            return found;
        }
        tokio::time::sleep(std::time::Duration::from_millis(10)).await;
    }
    panic!("it never happened");
}

pub async fn a_name_has_one_holder_until_it_is_dropped(one: Handle, other: Handle) {
    let held = one.hold("a/b").await.unwrap().unwrap();
    assert_eq!(held.standing(), Standing::Sure);
    assert!(one.hold("a/b").await.unwrap().is_none() && other.hold("a/b").await.unwrap().is_none());
    assert!(other.hold("a/c").await.unwrap().is_some());
    drop(held);
    soon(async || other.hold("a/b").await.unwrap()).await;
}

pub async fn flag(store: &dyn Store, deployment: &str, unfinished: bool, watched: bool) {
    let lease = store.acquire(&name(deployment), holder("run")).await.unwrap();
    let batch = Batch { summary: Some("{}".into()), unfinished, watched, ..Batch::default() };
    store.commit(&lease, batch).await.unwrap();
    store.commit(&lease, entries(&["with no summary"])).await.unwrap();
    store.release(&lease).await;
}

pub async fn unfinished_work_that_nobody_holds_is_claimed_once(one: Handle, other: Handle) {
    let mut expected: Vec<_> = (10..30).map(|number| name(&format!("d{number}"))).collect();
    for deployment in expected.iter().map(|it| it.as_str()).chain(["held", "excepted", "done"]) {
        flag(&*one, deployment, true, false).await;
    }
    flag(&*one, "done", false, false).await;
    one.acquire(&name("held"), holder("run")).await.unwrap();

    let mut servers = JoinSet::new();
    for store in [one.clone(), other.clone()].into_iter().cycle().take(4) {
        servers.spawn(async move {
            let mut claimed = Vec::new();
            loop {
                let leases = store.claim_unfinished(holder("server"), &[name("excepted")], 3).await;
                let leases = leases.unwrap();
                assert!(leases.len() <= 3);
                if leases.is_empty() {
                    return claimed;
                }
                for lease in leases {
                    store.commit(&lease, entries(&["resumed"])).await.unwrap();
                    claimed.push(lease.deployment);
                }
            }
        });
    }
    let mut claimed = servers.join_all().await.concat();
    claimed.sort();
    expected.sort();
    assert_eq!(claimed, expected);
    assert_eq!(other.holder(&name("d10")).await.unwrap(), Some(holder("server")));
}

pub async fn each_watched_deployment_has_one_watcher(one: Handle, other: Handle) {
    for (deployment, watched) in [("a", true), ("b", true), ("c", false)] {
        flag(&*one, deployment, false, watched).await;
    }
    let (first, rest) =
        (one.claim_watched(1).await.unwrap(), other.claim_watched(9).await.unwrap());
    assert_eq!((first.len(), rest.len()), (1, 1));
    assert!(first[0].0 != rest[0].0 && one.claim_watched(9).await.unwrap().is_empty());
    one.acquire(&rest[0].0, holder("run")).await.unwrap();

    let given_up = rest[0].0.clone();
    drop(rest);
    assert_eq!(soon(async || one.claim_watched(9).await.unwrap().pop()).await.0, given_up);
}

pub async fn what_a_process_held_is_free_once_it_has_left(one: Handle, other: Handle) {
    let lease = one.acquire(&name("web"), holder("old")).await.unwrap();
    assert_eq!(one.standing(&lease), Standing::Sure);
    one.leave().await;
    assert_eq!(one.standing(&lease), Standing::Lost);
    other.acquire(&name("web"), holder("new")).await.unwrap();
    assert!(matches!(one.commit(&lease, entries(&["late"])).await, Err(StoreError::Fenced)));
}

/// Writes one of each thing that a store keeps.
pub async fn fill(store: &dyn Store) {
    flag(store, "web", true, true).await;
    let lease = store.acquire(&name("web"), holder("run")).await.unwrap();
    let batch = Batch { compact: true, events: vec![(1, "é".into())], ..entries(&["a", "b"]) };
    store.commit(&lease, batch).await.unwrap();
    store.commit(&lease, entries(&["c"])).await.unwrap();
    store.release(&lease).await;
    store.keep_blobs("web", vec![blob("script")]).await.unwrap();
    store.put("tokens", record("k", "secret")).await.unwrap();
}

pub async fn assert_filled(store: &dyn Store) {
    assert_eq!(journal(store, "web").await, ["a", "b", "c"]);
    assert_eq!(store.events(&name("web"), 0, 9).await.unwrap(), ["é"]);
    assert_eq!(store.scan("tokens", "", "", 9).await.unwrap(), [record("k", "secret")]);
    assert_eq!(store.claim_watched(9).await.unwrap().len(), 1);
    let lease = store.claim_unfinished(holder("server"), &[], 9).await.unwrap().remove(0);
    store.commit(&lease, entries(&["d"])).await.unwrap();
    assert_eq!(journal(store, "web").await, ["a", "b", "c", "d"]);

    let (digest, content) = blob("script");
    assert_eq!(store.blob(&digest).await.unwrap(), Some(content));
    store.drop_blobs("web").await.unwrap();
    assert_eq!(store.blob(&digest).await.unwrap(), None);
}
