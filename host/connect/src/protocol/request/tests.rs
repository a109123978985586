use std::path::Path;

use tokio::io::{AsyncReadExt, AsyncWriteExt};

use super::*;
use crate::local::start_shell;
use crate::protocol::Call;

/// Writes the bytes and vanishes as a killed host does, but waits for the shell to end.
async fn send_and_vanish(bytes: &[u8], listening: bool) {
    let mut shell = start_shell(Path::new("/bin/sh")).unwrap();
    shell.stdin.write_all(bytes).await.unwrap();
    drop(shell.stdin);
    if listening {
        shell.stderr.read_to_end(&mut Vec::new()).await.unwrap();
    } else {
        drop(shell.stderr);
    }
    shell.stdout.read_to_end(&mut Vec::new()).await.unwrap();
}

#[tokio::test]
async fn a_request_cut_at_any_byte_starts_nothing_and_spends_no_key() {
    let root = tempfile::tempdir().unwrap();
    let folder = root.path().join("r");
    let (name, key) = (folder.to_str().unwrap(), JobKey::of("key"));
    let command = Command {
        arguments: vec!["./job".into(), "two\nlines".into()],
        environment: vec![("A".into(), "b".into())],
        uploads: vec![Upload { path: "job".into(), content: "echo $A >>ran".into(), mode: 0o755 }],
        sudo: false,
    };
    let whole = Request::spawn(name, &key, "127.0.0.1", command).unwrap().chunks.concat();

    // The start is program text, in which one byte is much like the next.
    let data = whole.len() - 120;
    for length in (0..data).step_by(61).chain(data..whole.len()) {
        send_and_vanish(&whole[..length], true).await;
        for place in [&folder, &root.path().join("r.jobs")] {
            let left = std::fs::read_dir(place).into_iter().flatten().count();
            assert_eq!(left, 0, "{place:?} after {length} of {} bytes", whole.len());
        }
    }

    // The reply finds nobody listening, and the job runs all the same.
    for _ in 0..2 {
        send_and_vanish(&whole, false).await;
    }
    let mut call = Call::new("here", start_shell(Path::new("/bin/sh")).unwrap());
    call.exchange(Request::follow(name, &key, 0, true), &mut |_| {}).await.unwrap();
    assert_eq!(std::fs::read_to_string(folder.join("ran")).unwrap(), "b\n");
}
