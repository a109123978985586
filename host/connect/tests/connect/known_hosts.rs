//! The user's `~/.ssh/known_hosts`.

use std::fs;
use std::process::Command;

use mortise_model::FailureKind::Denied;

use crate::rig::{Rig, fails, home, with_variables};
use crate::sshd::{Tools, make_key};

/// Writes the file. In `lines`, HOST is the machine, REAL its key and OTHER another key.
pub fn know(rig: &Rig, lines: &str) {
    let key = |name| fs::read_to_string(rig.path(name)).unwrap().trim().to_owned();
    let word = |word: &str| match word {
        "REAL" => key("host_key.pub"),
        "OTHER" => key("key.pub"),
        _ => word.replace("HOST", &format!("[127.0.0.1]:{}", rig.sshd().port)),
    };
    let line = |line: &str| line.split(' ').map(word).collect::<Vec<_>>().join(" ") + "\n";
    fs::create_dir_all(home().join(".ssh")).unwrap();
    fs::write(home().join(".ssh/known_hosts"), lines.lines().map(line).collect::<String>())
        .unwrap();
}

async fn existing_host() -> Rig {
    let mut rig = Rig::ssh(Tools::System, "").await;
    rig.login.existing = true;
    rig
}

#[tokio::test]
async fn an_existing_host_must_have_a_key_that_the_file_has_for_it() {
    if !with_variables(&[]).await {
        return;
    }
    let rig = existing_host().await;
    for (lines, refusal) in [
        ("HOST OTHER", Some("is not the one in")),
        ("nonsense\ndb,[127.?.*]:* OTHER", Some("is not the one in")),
        ("HOST REAL\n@revoked * REAL", Some("is revoked")),
        ("HOST OTHER\nHOST REAL", None),
        ("127.0.0.1 OTHER\n*,!HOST OTHER\n# HOST OTHER\n@cert-authority * OTHER", None),
    ] {
        know(&rig, lines);
        rig.disconnect().await;
        match refusal {
            Some(words) => drop(fails(&rig, Denied, words).await),
            None => rig.place().connect().await.unwrap(),
        }
    }
}

#[tokio::test]
async fn a_hashed_name_counts_but_not_for_a_machine_that_was_made() {
    if !with_variables(&[]).await {
        return;
    }
    let mut rig = existing_host().await;
    know(&rig, "HOST OTHER");
    let file = home().join(".ssh/known_hosts");
    Command::new("ssh-keygen").arg("-Hf").arg(&file).output().unwrap();
    assert!(fs::read_to_string(file).unwrap().starts_with("|1|"));
    fails(&rig, Denied, "is not the one in").await;
    rig.login.existing = false;
    rig.place().connect().await.unwrap();
}

#[tokio::test]
async fn a_host_is_asked_for_the_type_of_key_that_the_file_has() {
    if !with_variables(&[]).await {
        return;
    }
    let rig = existing_host().await;
    make_key(&rig.path("host_key"), &["-t", "rsa", "-b", "2048"]);
    let config = fs::read_to_string(rig.path("sshd_config")).unwrap();
    let config = format!("HostKey {}\n{config}", rig.path("key").display());
    fs::write(rig.path("sshd_config"), config).unwrap();
    know(&rig, "HOST REAL");
    rig.place().connect().await.unwrap();
}
