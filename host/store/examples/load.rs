//! Measures the store while 200 deployments commit and 100 followers read their events.
//!
//!     cargo run --release -p mortise-store --example load

use std::error::Error;
use std::sync::Arc;
use std::time::{Duration, Instant};

use mortise_model::store::{Batch, Holder, Store, StoreResult};
use mortise_model::{DeploymentName, Digest};
use mortise_store::SqliteStore;
use tokio::task::JoinSet;

const COMMITS: u64 = 100;

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    // Not in the temporary folder, where an fsync may cost nothing.
    let home = tempfile::tempdir_in(".")?;
    let store = Arc::new(SqliteStore::open(home.path())?);
    let (mut writers, mut followers) = (JoinSet::new(), JoinSet::new());
    let began = Instant::now();
    for index in 0..200 {
        let name: DeploymentName = format!("d{index}").parse()?;
        if index % 2 == 0 {
            followers.spawn(follow(store.clone(), name.clone()));
        }
        writers.spawn(write(store.clone(), name));
    }
    while let Some(written) = writers.join_next().await {
        written??;
    }
    println!("{:.0} commits a second", 200.0 * COMMITS as f64 / began.elapsed().as_secs_f64());

    let reads: StoreResult<Vec<_>> = followers.join_all().await.into_iter().collect();
    let mut reads = reads?.concat();
    reads.sort();
    let percentile = |rank: usize| reads[reads.len() * rank / 100];
    println!("{} reads: p50 {:.1?}, p99 {:.1?}", reads.len(), percentile(50), percentile(99));

    let (plugin, digest) = (vec![7; 5 << 20], Digest::new("plugin"));
    let began = Instant::now();
    store.keep_blobs("d0", vec![(digest.clone(), plugin.into())]).await?;
    let kept = began.elapsed();
    store.blob(&digest).await?;
    println!("5 MiB: kept in {kept:.1?}, read in {:.1?}", began.elapsed() - kept);
    Ok(())
}

async fn write(store: Arc<SqliteStore>, name: DeploymentName) -> StoreResult<()> {
    let holder =
        Holder { who: "load".into(), host: String::new(), process: 0, since: String::new() };
    let lease = store.acquire(&name, holder).await?;
    for number in 1..=COMMITS {
        let (entries, events) = (vec![vec![0; 1024]], vec![(number, "e".repeat(150))]);
        store.commit(&lease, Batch { entries, events, ..Batch::default() }).await?;
    }
    Ok(())
}

async fn follow(store: Arc<SqliteStore>, name: DeploymentName) -> StoreResult<Vec<Duration>> {
    let (mut seen, mut times) = (0, Vec::new());
    while seen < COMMITS {
        tokio::time::sleep(Duration::from_millis(50)).await;
        let began = Instant::now();
        seen += store.events(&name, seen, 100).await?.len() as u64;
        times.push(began.elapsed());
    }
    Ok(times)
}
