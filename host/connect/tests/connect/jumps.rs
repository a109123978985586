//! Machines behind jump hosts.

use std::fs;

use futures::future::join_all;
use mortise_model::FailureKind::{Denied, Transient};
use mortise_model::ObjectId;
use mortise_model::jump::Jumps;
use mortise_model::machine::{Command, Machines};
use tokio::net::TcpSocket;

use crate::known_hosts::know;
use crate::rig::{Rig, fails, shell, text, upload, with_variables};
use crate::sshd::{Fault, Tools, make_key};

/// A jump host that takes the key of `rig`'s target.
async fn jump_host(rig: &Rig, options: &str) -> Rig {
    let jump = Rig::ssh(Tools::System, options).await;
    fs::copy(rig.path("key.pub"), jump.path("authorized_keys")).unwrap();
    jump
}

fn address(host: &Rig) -> String {
    format!("127.0.0.1:{}", host.sshd().port)
}

fn through(hosts: &[&Rig]) -> Option<Jumps> {
    let jump = |host: &&Rig| format!("{}@{}", host.login.user.as_ref().unwrap(), address(host));
    Some(hosts.iter().map(jump).collect::<Vec<_>>().join(",").try_into().unwrap())
}

/// A machine, and the jump host in its `login`.
async fn pair(options: &str) -> (Rig, Rig) {
    let mut rig = Rig::ssh(Tools::System, "").await;
    let jump = jump_host(&rig, options).await;
    rig.login.access.jump = through(&[&jump]);
    (rig, jump)
}

#[tokio::test]
async fn machines_share_one_connection_to_each_jump_host_of_a_chain() {
    let mut rig = Rig::ssh(Tools::System, "").await;
    let second = jump_host(&rig, &format!("PermitOpen {}", address(&rig))).await;
    let first = jump_host(&rig, &format!("PermitOpen {}", address(&second))).await;
    rig.target.ssh.jump = through(&[&first, &second]);
    // Neither jump host forwards to this.
    rig.login.public_address = Some("localhost".into());

    let mut places = Vec::new();
    for number in 0..12 {
        rig.machine = ObjectId::new(format!("machine{number}"));
        places.push(rig.place());
    }
    for connected in join_all(places.iter().map(|place| place.connect())).await {
        connected.unwrap();
    }
    assert!(rig.folder().await.starts_with(rig.root.path()));
    assert_eq!([&first, &second, &rig].map(|host| host.sshd().connections()), [1, 1, 12]);
}

#[tokio::test]
async fn a_machines_own_jump_host_takes_the_place_of_the_targets_even_once_connected() {
    let mut rig = Rig::ssh(Tools::System, "").await;
    let (usual, own) = (jump_host(&rig, "").await, jump_host(&rig, "").await);
    rig.target.ssh.jump = through(&[&usual]);
    rig.place().connect().await.unwrap();
    rig.login.access.jump = through(&[&own]);
    rig.place().connect().await.unwrap();
    assert_eq!([&usual, &own, &rig].map(|host| host.sshd().connections()), [1, 1, 2]);
}

#[tokio::test]
async fn the_jump_host_gets_the_targets_key_and_the_machine_its_own() {
    let (mut rig, _jump) = pair("").await;
    make_key(&rig.path("own"), &["-t", "ed25519"]);
    fs::copy(rig.path("own.pub"), rig.path("authorized_keys")).unwrap();
    rig.login.access.private_key = Some(fs::read_to_string(rig.path("own")).unwrap());
    assert_eq!(rig.output("echo in").await, "in");
}

#[tokio::test]
async fn much_data_passes_both_ways_at_once() {
    let (rig, _jump) = pair("").await;
    let uploads = vec![upload("large", vec![7; 6 << 20], 0o644)];
    let up = Command { uploads, ..shell("wc -c <large") };
    let (place, down) = (rig.place(), shell("head -c 4000000 /dev/zero"));
    let (up, down) = tokio::join!(place.run(up), place.run(down));
    assert_eq!(text(&up.unwrap().stdout).trim(), (6 << 20).to_string());
    assert_eq!(down.unwrap().stdout.len(), 4_000_000);
}

#[tokio::test]
async fn a_job_outlives_the_connection_to_the_jump_host() {
    let (rig, jump) = pair("").await;
    let (folder, job) =
        (rig.folder().await, shell("until [ -e go ]; do sleep 0.05; done; echo done"));
    rig.place().spawn("job", job.clone()).await.unwrap();
    jump.sshd().inflict(Fault::Cut);
    fs::write(folder.join("go"), "").unwrap();
    // The first calls may meet the connection as it dies.
    while jump.sshd().connections() < 2 {
        let failure = rig.place().run(shell("true")).await.err();
        assert!(failure.as_ref().is_none_or(|failure| failure.kind.may_pass()), "{failure:?}");
    }
    assert_eq!(text(&rig.job("job", job).await.stdout), "done\n");
}

#[tokio::test]
async fn a_failure_names_the_hop_that_failed() {
    let (mut rig, first) = pair("").await;
    rig.login.existing = true;
    let (closed, second) =
        (jump_host(&rig, "AllowTcpForwarding no").await, jump_host(&rig, "").await);
    let (machine, behind_first) = (address(&rig), format!("(behind {})", address(&first)));

    rig.login.access.jump = through(&[&first, &closed]);
    let words = format!("jump host {} {behind_first} does not forward", address(&closed));
    fails(&rig, Denied, &words).await;

    fs::write(second.path("authorized_keys"), "").unwrap();
    rig.login.access.jump = through(&[&first, &second]);
    let words = format!("jump host {} {behind_first} rejected", address(&second));
    assert!(fails(&rig, Denied, &words).await.hint.unwrap().contains("`login.jump`"));

    fs::write(rig.path("authorized_keys"), "").unwrap();
    rig.login.access.jump = through(&[&first]);
    fails(&rig, Denied, &format!("{machine} {behind_first} rejected")).await;

    let unheard = TcpSocket::new_v4().unwrap();
    unheard.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let nobody = unheard.local_addr().unwrap();
    rig.login.port = Some(nobody.port());
    fails(&rig, Transient, &format!("jump host {} cannot reach {nobody}", address(&first))).await;
    assert_eq!(first.sshd().connections(), 1);

    rig.login.access.jump = Some(nobody.to_string().try_into().unwrap());
    fails(&rig, Transient, &format!("jump host {nobody} refused")).await;
}

#[tokio::test]
async fn a_jump_hosts_new_key_is_refused_until_known_hosts_has_it() {
    if !with_variables(&[]).await {
        return;
    }
    let (mut rig, jump) = pair("").await;
    rig.place().connect().await.unwrap();
    make_key(&jump.path("host_key"), &["-t", "ed25519"]);
    rig.restart_host();
    let words = format!("the host key of jump host {} has changed", address(&jump));
    assert!(fails(&rig, Denied, &words).await.hint.unwrap().contains("known_hosts"));

    for lines in ["HOST REAL", ""] {
        know(&jump, lines);
        rig.restart_host();
        rig.place().connect().await.unwrap();
    }
}

#[tokio::test]
async fn the_pin_of_a_blueprints_jump_host_goes_with_the_last_machine_behind_it() {
    let (mut rig, jump) = pair("").await;
    let machines = ["a", "b"].map(ObjectId::new);
    for machine in &machines {
        rig.machine = machine.clone();
        rig.place().connect().await.unwrap();
    }
    make_key(&jump.path("host_key"), &["-t", "ed25519"]);
    rig.restart_host();
    rig.machine = ObjectId::new("new");
    for machine in &machines {
        fails(&rig, Denied, "has changed").await;
        rig.pool.forget(machine).await.unwrap();
    }
    rig.place().connect().await.unwrap();
}

#[tokio::test]
async fn the_pin_of_a_targets_jump_host_stays() {
    let (mut rig, jump) = pair("").await;
    rig.target.ssh.jump = rig.login.access.jump.take();
    rig.place().connect().await.unwrap();
    rig.pool.forget(&rig.machine).await.unwrap();
    make_key(&jump.path("host_key"), &["-t", "ed25519"]);
    fails(&rig, Denied, "has changed").await;
}
