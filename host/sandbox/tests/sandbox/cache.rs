//! The cache saves work, and no state of it can do harm.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::PathBuf;

use mortise_model::Digest;
use mortise_model::plugin::Plugins;

use crate::home::{Home, built};

/// Each entry with its inode, which changes when the entry is made again.
fn entries(home: &Home, ending: &str) -> BTreeMap<PathBuf, u64> {
    let all = fs::read_dir(home.cache.join("plugins")).unwrap().map(Result::unwrap);
    let wanted = all.filter(|entry| entry.file_name().to_str().unwrap().ends_with(ending));
    wanted.map(|entry| (entry.path(), entry.metadata().unwrap().ino())).collect()
}

async fn start_and_greet(home: &Home) {
    home.greet(&home.open().named("greeter").await.unwrap()).await;
}

async fn warm() -> Home {
    let home = Home::with_own_cache();
    home.drop_in("greeter.wasm", &built("greeter.wasm"));
    start_and_greet(&home).await;
    home
}

#[tokio::test]
async fn a_warm_start_makes_nothing_again_and_the_cache_is_private() {
    let home = warm().await;
    let before = entries(&home, "");
    start_and_greet(&home).await;
    assert_eq!(entries(&home, ""), before);
    for path in before.keys().chain([&home.cache.join("plugins")]) {
        assert_eq!(fs::metadata(path).unwrap().mode() & 0o077, 0, "{path:?}");
    }

    entries(&home, ".compiled").keys().for_each(|path| fs::remove_file(path).unwrap());
    assert_eq!(home.open().all().await.0.len(), 1);
    assert!(entries(&home, ".compiled").is_empty(), "listing compiled it");
}

#[tokio::test]
async fn naming_one_builtin_compiles_no_other() {
    let builtins = vec![("greeter", built("greeter.wasm")), ("hostile", built("hostile.wasm"))];
    let home = Home { builtins, ..Home::with_own_cache() };
    home.open();
    assert!(!home.cache.exists());
    start_and_greet(&home).await;
    let compiled = Vec::from_iter(entries(&home, ".compiled").into_keys());
    assert_eq!(compiled.len(), 1);
    assert!(compiled[0].to_str().unwrap().contains(Digest::of(&built("greeter.wasm")).hex()));
}

#[tokio::test]
async fn entries_that_are_cut_short_or_damaged_are_made_again() {
    let home = warm().await;
    let cut_short = |bytes: &mut Vec<u8>| bytes.truncate(bytes.len() / 2);
    let flip_a_bit = |bytes: &mut Vec<u8>| {
        let at = bytes.len() / 3;
        bytes[at] ^= 1;
    };
    for damage in [cut_short, flip_a_bit] {
        let before = entries(&home, "");
        for path in before.keys() {
            let mut bytes = fs::read(path).unwrap();
            damage(&mut bytes);
            fs::write(path, bytes).unwrap();
        }
        start_and_greet(&home).await;
        assert!(entries(&home, "").iter().all(|(path, inode)| before[path] != *inode));
    }
}

#[tokio::test]
async fn two_cold_starts_together_both_work_and_leave_whole_entries() {
    let home = Home::with_own_cache();
    home.drop_in("greeter.wasm", &built("greeter.wasm"));
    tokio::join!(start_and_greet(&home), start_and_greet(&home));
    let before = entries(&home, "");
    start_and_greet(&home).await;
    assert_eq!((before.len(), entries(&home, "")), (4, before.clone()));
}

#[tokio::test]
async fn a_cache_that_others_could_write_is_not_trusted() {
    let home = warm().await;
    let folder = home.cache.join("plugins");
    fs::write(folder.join("planted"), "").unwrap();
    fs::set_permissions(&folder, Permissions::from_mode(0o777)).unwrap();
    start_and_greet(&home).await;
    assert!(!folder.join("planted").exists());
    assert_eq!(fs::metadata(folder).unwrap().mode() & 0o777, 0o700);
}

#[tokio::test]
async fn a_cache_that_cannot_be_written_only_costs_time() {
    let home = Home::with_own_cache();
    fs::write(&home.cache, "a file, where a folder should be").unwrap();
    home.drop_in("greeter.wasm", &built("greeter.wasm"));
    start_and_greet(&home).await;
}
