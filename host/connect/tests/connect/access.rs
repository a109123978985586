//! A machine's own `login`, and what is different about an existing host.

use std::fs;

use mortise_model::FailureKind::{Denied, Transient};
use mortise_model::ObjectId;
use mortise_model::machine::{Machines, Probe};
use tokio::net::TcpSocket;

use crate::rig::{Rig, fails, shell, text};
use crate::sshd::{Tools, make_key};

#[tokio::test]
async fn a_machine_with_its_own_key_is_offered_no_other_even_once_connected() {
    let mut rig = Rig::ssh(Tools::System, "").await;
    rig.place().connect().await.unwrap();

    make_key(&rig.path("own"), &["-t", "ed25519"]);
    let key = fs::read_to_string(rig.path("own")).unwrap();
    rig.login.access.private_key = Some(key.replace('\n', "\r\n"));
    let tried = fails(&rig, Denied, "rejected").await.detail.unwrap();
    assert!(tried.contains("login.private_key") && tried.lines().count() == 1, "{tried}");

    fs::copy(rig.path("own.pub"), rig.path("authorized_keys")).unwrap();
    assert_eq!(rig.output("echo in").await, "in");
}

#[tokio::test]
async fn a_key_that_is_encrypted_or_no_key_is_denied_before_any_connection() {
    let mut rig = Rig::ssh(Tools::System, "").await;
    make_key(&rig.path("locked"), &["-t", "ed25519", "-a", "1", "-N", "open sesame"]);
    make_key(&rig.path("old"), &["-t", "rsa", "-b", "2048", "-m", "PEM", "-N", "open sesame"]);
    let read = |name| fs::read_to_string(rig.root.path().join(name)).unwrap();
    for (key, words) in [
        (read("locked"), "is encrypted"),
        (read("old"), "is encrypted"),
        (read("key.pub"), "not a private SSH key"),
        (read("key")[..200].to_owned(), "not a private SSH key"),
        ("~/.ssh/id_rsa".to_owned(), "not a private SSH key"),
    ] {
        rig.login.access.private_key = Some(key);
        fails(&rig, Denied, words).await;
    }
    assert_eq!(rig.sshd().connections(), 0);
}

#[tokio::test]
async fn sudo_covers_commands_jobs_and_checks_over_the_same_connection() {
    let mut rig = Rig::ssh(Tools::BashAndSudo, "").await;
    let probe = Probe::Command("test $SUDO_USER = tester".into());
    rig.place().probe(&probe).await.unwrap_err();

    rig.login.access.sudo = true;
    rig.place().probe(&probe).await.unwrap();
    assert_eq!(rig.output("echo $SUDO_USER").await, "tester");
    assert_eq!(text(&rig.job("job", shell("echo $SUDO_USER")).await.stdout), "tester\n");
    assert_eq!(rig.sshd().connections(), 1);
}

#[tokio::test]
async fn the_user_and_port_of_an_existing_host_win_over_the_targets() {
    let mut rig = Rig::ssh(Tools::System, "").await;
    (rig.target.ssh.user, rig.target.ssh.port) = (Some("no-such-user".into()), Some(1));
    fails(&rig, Transient, "rejected user `no-such-user`").await;
    rig.login.existing = true;
    rig.place().connect().await.unwrap();
}

#[tokio::test]
async fn no_boot_explains_what_an_existing_host_does() {
    let mut rig = Rig::ssh(Tools::System, "").await;
    rig.login.existing = true;
    fs::write(rig.path("authorized_keys"), "").unwrap();
    let rejected = fails(&rig, Denied, "rejected").await;

    let unheard = TcpSocket::new_v4().unwrap();
    unheard.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    rig.login.port = Some(unheard.local_addr().unwrap().port());
    for hint in [rejected.hint.unwrap(), fails(&rig, Transient, "refused").await.hint.unwrap()] {
        assert!(hint.contains("inventory") && !hint.contains("boot") && !hint.contains("image"));
    }
}

#[tokio::test]
async fn local_hosts_at_one_address_have_folders_of_their_own() {
    let mut rig = Rig::local();
    rig.login.existing = true;
    rig.place().booted().await.unwrap();
    let first_folder = rig.folder().await;
    let first = std::mem::replace(&mut rig.machine, ObjectId::new("second"));
    let second_folder = rig.folder().await;
    rig.pool.forget(&first).await.unwrap();
    assert!(!first_folder.exists() && second_folder.exists());
}
