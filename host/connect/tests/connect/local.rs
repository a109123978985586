//! What a local job shares with the host, and what it does not.

use std::fs;
use std::os::fd::AsRawFd;
use std::sync::Arc;

use mortise_connect::Pool;
use mortise_model::ObjectId;
use mortise_model::machine::Machines;
use rustix::process::{Pid, Signal, kill_process_group};

use crate::rig::{Rig, home, is_alive, is_rerun, pids, rerun, shell, text, with_variables};

#[tokio::test]
async fn a_job_gets_no_variable_or_descriptor_of_the_hosts() {
    if !with_variables(&[("AWS_SECRET_ACCESS_KEY", "dummy"), ("MORTISE_KEY", "dummy")]).await {
        return;
    }
    let rig = Rig::local();
    let inherited = rustix::io::fcntl_dupfd_cloexec(std::io::stderr(), 40).unwrap();
    rustix::io::fcntl_setfd(&inherited, rustix::io::FdFlags::empty()).unwrap();
    assert!(inherited.as_raw_fd() >= 40);
    assert_eq!(text(&rig.job("fd", shell("ls /proc/$$/fd; :")).await.stdout), "0\n1\n2\n");
    let environment = text(&rig.job("env", shell("env")).await.stdout);
    assert!(environment.contains("HOME=") && !environment.contains("dummy"), "{environment}");
}

#[tokio::test]
async fn a_job_outlives_ctrl_c_and_kill_9_of_the_host() {
    let script = r#"echo $$ >>"$HOME/pids"; until [ -e go ]; do sleep 0.05; done; echo finished"#;
    if is_rerun() {
        let mut rig = Rig::local();
        rig.pool = Pool::new(home().join("machines"), rig.store.clone());
        fs::remove_dir_all(rig.root.path()).unwrap();
        rig.job("key", shell(script)).await;
        unreachable!("the host is killed first");
    }
    for signal in [Signal::INT, Signal::KILL] {
        let rig = Rig::local();
        let mut host = rerun(rig.root.path());
        let mut host = host.process_group(0).stdout(std::process::Stdio::null()).spawn().unwrap();
        let started = pids(&rig.path("pids")).await;
        kill_process_group(Pid::from_raw(host.id().unwrap() as i32).unwrap(), signal).unwrap();
        assert!(!host.wait().await.unwrap().success());

        rig.output("touch go").await;
        assert_eq!(text(&rig.job("key", shell(script)).await.stdout), "finished\n");
        assert_eq!(pids(&rig.path("pids")).await, started);
    }
}

#[tokio::test]
async fn forgetting_a_machine_ends_what_its_jobs_left_and_nothing_else() {
    let rig = Rig::local();
    let script = "setsid sleep 600 >/dev/null 2>&1 & a=$!
        setsid env -i sleep 600 & b=$!
        env -i sleep 600 >/dev/null 2>&1 & echo $a $b $! >pids";
    rig.job("key", shell(script)).await;
    let folder = rig.folder().await;
    let left = pids(&folder.join("pids")).await;

    let (other, target) = (ObjectId::new("other"), Arc::new(rig.target.clone()));
    let neighbour = rig.pool.workplace(&other, &rig.login, &target, &other);
    let neighbour = neighbour.run(shell("sleep 600 & echo $!")).await.unwrap();
    let neighbour = text(&neighbour.stdout).trim().parse().unwrap();
    let mut visitor = tokio::process::Command::new("setsid");
    let visitor = visitor.args(["sleep", "600"]).current_dir(&folder).kill_on_drop(true).spawn();
    let visitor = visitor.unwrap();

    rig.pool.forget(&rig.machine).await.unwrap();
    assert!(!left.into_iter().any(is_alive));
    assert!(!folder.parent().unwrap().exists());
    assert!(is_alive(neighbour) && is_alive(visitor.id().unwrap() as i32));
    rig.pool.forget(&other).await.unwrap();
    assert!(!is_alive(neighbour));
}
