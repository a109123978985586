//! Waiting for cloud-init, whose files the tests write. The end-to-end tests run the real one.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use futures::future::join_all;
use mortise_model::Failure;
use mortise_model::FailureKind::{self, Fatal, Transient};

use crate::rig::{Rig, eventually};
use crate::sshd::Tools;

/// Gives each session the `/run` and `/var/log` under its home, and an init that has just started.
const NAMESPACE: &str = r#"ForceCommand echo >>"$HOME/sessions"; exec /usr/bin/unshare -rmpf --mount-proc /bin/sh -c 'mount --bind "$HOME/run" /run && mount --bind "$HOME/log" /var/log && eval "$SSH_ORIGINAL_COMMAND"'"#;

const STATUS: &str = "run/cloud-init/status.json";
const RESULT: &str = "run/cloud-init/result.json";
const RUNNING: &str = r#"{"v1": {"init": {"errors": []}, "stage": "modules-final"}}"#;
const DONE: &str = r#"{"v1": {"datasource": "DataSourceEc2", "errors": []}}"#;

async fn machine(tools: Tools) -> Rig {
    let rig = Rig::ssh(tools, NAMESPACE).await;
    for folder in ["run/cloud-init", "log"] {
        fs::create_dir_all(rig.path(folder)).unwrap();
    }
    rig
}

fn install(rig: &Rig, program: &str, script: &str) {
    let path = rig.path("bin").join(program);
    fs::write(&path, format!("#!/bin/sh\n{script}\n")).unwrap();
    fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
}

fn sessions(rig: &Rig) -> usize {
    fs::read(rig.path("sessions")).map_or(0, |lines| lines.len())
}

async fn fails(rig: &Rig, kind: FailureKind, words: &str) -> Failure {
    let failure = rig.place().booted().await.unwrap_err();
    assert!(failure.kind == kind && failure.message.contains(words), "{failure:?}");
    assert!(failure.hint.as_ref().unwrap().contains("login: { cloud_init: false }"));
    failure
}

#[tokio::test]
async fn it_waits_until_there_is_a_result_and_then_asks_once_for_each_connection() {
    let rig = machine(Tools::System).await;
    fs::write(rig.path(STATUS), RUNNING).unwrap();
    fails(&rig, Transient, "in stage modules-final").await;

    let finish = async {
        eventually("it asks again", || sessions(&rig) > 1).await;
        fs::write(rig.path("result"), DONE).unwrap();
        fs::rename(rig.path("result"), rig.path(RESULT)).unwrap();
    };
    let wait = async { while rig.place().booted().await.is_err_and(|it| it.kind == Transient) {} };
    tokio::join!(finish, wait);

    let before = sessions(&rig);
    rig.disconnect().await;
    join_all((0..9).map(async |n| rig.place_of(&n.to_string()).booted().await.unwrap())).await;
    assert_eq!(sessions(&rig), before + 1);
}

#[tokio::test]
async fn with_nothing_written_it_waits_only_if_cloud_init_is_installed_and_enabled() {
    let rig = machine(Tools::Busybox).await;
    rig.place().booted().await.unwrap();

    rig.disconnect().await;
    install(&rig, "cloud-init", "");
    fails(&rig, Transient, "has yet to start").await;
    fs::write(rig.path("run/cloud-init/disabled"), "").unwrap();
    rig.place().booted().await.unwrap();
}

#[tokio::test]
async fn errors_are_final_and_come_with_the_end_of_the_log_and_warnings_are_not() {
    let rig = machine(Tools::System).await;
    let log: String = (1..=100).map(|number| format!("line {number}\n")).collect();
    let failed = r#"{"v1": {"errors": ["('scripts_user', RuntimeError('Runparts'))"]}}"#;
    fs::write(rig.path(RESULT), failed).unwrap();
    assert_eq!(fails(&rig, Fatal, "('scripts_user', RuntimeError").await.detail, None);

    fs::write(rig.path("log/cloud-init-output.log"), log).unwrap();
    let detail = fails(&rig, Fatal, "cloud-init failed").await.detail.unwrap();
    assert!(detail.starts_with("line 71\n") && detail.ends_with("line 100"), "{detail}");

    let degraded = r#"{"v1": {"errors": [], "recoverable_errors": {"DEPRECATED": ["a key"]}}}"#;
    fs::write(rig.path(RESULT), degraded).unwrap();
    rig.place().booted().await.unwrap();
}

#[tokio::test]
async fn under_systemd_its_queue_says_whether_more_is_to_come() {
    let rig = machine(Tools::System).await;
    fs::create_dir_all(rig.path("run/systemd/system")).unwrap();
    install(&rig, "cloud-init", "");
    install(&rig, "systemctl", r#"cat "$HOME/queue""#);
    let queue = |jobs: &str| fs::write(rig.path("queue"), jobs).unwrap();

    queue("JOB UNIT                TYPE  STATE\n 97 cloud-final.service start waiting\n");
    fails(&rig, Transient, "has yet to start").await;
    queue("No jobs running.\n");
    rig.place().booted().await.unwrap();

    rig.disconnect().await;
    fs::write(rig.path(STATUS), RUNNING).unwrap();
    fails(&rig, Fatal, "cut off in stage modules-final").await;
    fs::write(rig.path(STATUS), r#"{"v1": {"init": {"errors": ["no disk"]}}}"#).unwrap();
    fails(&rig, Fatal, "no disk").await;
}
