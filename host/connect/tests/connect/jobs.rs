//! What holds for commands and jobs on every kind of machine.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use futures::future::join_all;
use mortise_model::FailureKind;
use mortise_model::machine::{Command, Job};

use crate::rig::{Rig, command_lines, eventually, is_alive, kill, pids, shell, text, upload};
use crate::sshd::{Fault, Tools};

crate::on_every_machine!(
    a_command_gives_its_status_streams_and_outputs,
    values_arrive_as_data,
    uploads_arrive_whole_with_their_modes,
    uploads_cannot_leave_the_folder,
    racing_spawns_start_one_job,
    a_job_ends_with_its_script_and_its_child_lives_on,
    a_job_has_its_own_session_and_default_signals,
    lines_come_while_the_job_runs_and_can_be_skipped,
    long_output_is_all_followed_and_only_its_end_kept,
    a_job_whose_supervisor_died_is_lost_and_never_rerun,
    killing_ends_running_jobs_with_their_children_only,
    a_secret_is_in_no_command_line_and_no_file,
    whatever_is_abandoned_leaves_no_process,
    many_jobs_that_wait_for_each_other_all_end,
    a_folder_is_private_and_goes_with_its_resource,
);

const WAIT: &str = "until [ -e go ]; do [ -d \"$PWD\" ] || exit; sleep 0.05; done";

async fn a_command_gives_its_status_streams_and_outputs(rig: Rig) {
    let script = r#"echo a; echo b >/dev/stdout; printf c >&2; cat
        echo "at=$MORTISE_ADDRESS" >>"$MORTISE_OUTPUTS"; exit 3"#;
    let exit = rig.place().run(shell(script)).await.unwrap();
    assert_eq!((exit.status, &*text(&exit.stdout), &*text(&exit.stderr)), (3, "a\nb\n", "c"));
    assert_eq!(text(&exit.outputs), "at=127.0.0.1\n");
    let exit = rig.job("key", shell(script)).await;
    assert_eq!((exit.status, &*text(&exit.stdout)), (3, "a\nb\nc"));
    assert_eq!(text(&exit.outputs), "at=127.0.0.1\n");

    let missing = Command { arguments: vec!["no-such-program".into()], ..Command::default() };
    assert_eq!(rig.place().run(missing).await.unwrap().status, 127);
    let flood = shell(r#"head -c 5000000 /dev/zero >"$MORTISE_OUTPUTS""#);
    assert_eq!(rig.place().run(flood).await.unwrap_err().kind, FailureKind::Invalid);
}

async fn values_arrive_as_data(rig: Rig) {
    let long = "é\\".repeat(30_000);
    for value in
        ["", " $(exit) `exit` '\"\\n %s * ", "\n\nEND\n--\n\r\n", "--", "\u{1}\u{7f}", &long]
    {
        let mut command = shell(r#"printf '%s|%s|%s' "$value" "$count" "$1""#);
        command.arguments.extend(["sh".into(), value.into()]);
        command.environment = vec![("value".into(), value.into()), ("count".into(), value.into())];
        let exit = rig.place().run(command).await.unwrap();
        assert_eq!(text(&exit.stdout), format!("{value}|{value}|{value}"));
    }
    for (name, value) in [("a b", ""), ("1a", ""), ("", ""), ("MORTISE_OUTPUTS", ""), ("a", "\0")] {
        let command = Command { environment: vec![(name.into(), value.into())], ..shell(":") };
        assert_eq!(rig.place().run(command).await.unwrap_err().kind, FailureKind::Invalid);
    }
}

async fn uploads_arrive_whole_with_their_modes(rig: Rig) {
    let large: Vec<u8> = (0..9_000_001_u32).map(|n| (n.wrapping_mul(n) >> 7) as u8).collect();
    let uploads = vec![
        upload("a b/-c/large", large.clone(), 0o640),
        upload("-empty", "", 0o400),
        upload("./odd\n$(name)", "\0\n", 0o755),
    ];
    assert_eq!(rig.job("key", Command { uploads: uploads.clone(), ..shell(":") }).await.status, 0);
    let folder = rig.folder().await;
    for expected in &uploads {
        let path = folder.join(&expected.path);
        assert!(fs::read(&path).unwrap() == expected.content, "{path:?}");
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o7777, expected.mode);
    }

    fs::remove_file(folder.join("-empty")).unwrap();
    let again = rig.place().spawn("key", Command { uploads, ..shell(":") }).await.unwrap();
    assert!(matches!(again, Job::Exited(_)) && !folder.join("-empty").exists());
}

async fn uploads_cannot_leave_the_folder(rig: Rig) {
    let outside = rig.path("outside");
    fs::create_dir(&outside).unwrap();
    std::os::unix::fs::symlink(&outside, rig.folder().await.join("link")).unwrap();
    let absolute = format!("{}/x", outside.display());
    for path in ["../x", "a/../../x", &absolute, "", ".", "link", "link/x", "link/a/x"] {
        let command = Command { uploads: vec![upload(path, "x", 0o644)], ..shell("exit 1") };
        let failure = rig.place().spawn("key", command).await.unwrap_err();
        assert_eq!(failure.kind, FailureKind::Invalid, "{path}: {failure}");
    }
    assert_eq!(fs::read_dir(outside).unwrap().count(), 0);
    assert_eq!(rig.job("key", shell("exit 7")).await.status, 7);
}

async fn racing_spawns_start_one_job(mut rig: Rig) {
    let (place, command) = (rig.place(), shell("echo once >>count"));
    for job in join_all((0..12).map(|_| place.spawn("../a key", command.clone()))).await {
        assert!(!matches!(job.unwrap(), Job::Lost));
    }
    rig.restart_host();
    rig.job("../a key", command).await;
    assert_eq!(rig.output("cat count").await, "once");
}

async fn a_job_ends_with_its_script_and_its_child_lives_on(rig: Rig) {
    let exit = rig.job("key", shell("sleep 600 & echo $!")).await;
    for pid in [text(&exit.stdout), rig.output("sleep 600 & echo $!").await] {
        rig.disconnect().await;
        let pid = pid.trim().parse().unwrap();
        assert!(is_alive(pid));
        kill(pid);
    }
}

async fn a_job_has_its_own_session_and_default_signals(rig: Rig) {
    assert_eq!(rig.job("interrupt", shell("kill -INT $$; exit 0")).await.status, 130);
    assert_eq!(rig.job("pipe", shell("kill -PIPE $$; exit 0")).await.status, 141);
    let exit = rig.job("group", shell("trap '' TERM; kill 0; echo after; exit 4")).await;
    assert_eq!((exit.status, &*text(&exit.stdout)), (4, "after\n"));
}

async fn lines_come_while_the_job_runs_and_can_be_skipped(rig: Rig) {
    let go = rig.folder().await.join("go");
    let script = format!("echo one; {WAIT}; printf 'two\\r\\n\\n' >/dev/stderr; printf last");
    assert!(matches!(rig.place().spawn("key", shell(&script)).await.unwrap(), Job::Running));
    rig.place().follow("key", 0, &|_| fs::write(&go, "").unwrap()).await.unwrap();
    assert_eq!(rig.lines("key", 0).await, ["one", "two", "", "last"]);
    assert_eq!(rig.lines("key", 3).await, ["last"]);
    let unknown = rig.place().follow("other", 0, &|_| {}).await.unwrap_err();
    assert_eq!(unknown.kind, FailureKind::NotFound);
}

async fn long_output_is_all_followed_and_only_its_end_kept(rig: Rig) {
    let expected: Vec<_> = (1..=100_000).map(|n| n.to_string()).collect();
    rig.place().spawn("key", shell("sleep 0.1; seq 100000")).await.unwrap();
    assert!(rig.lines("key", 0).await == expected, "while it runs");
    assert!(rig.lines("key", 0).await == expected, "after its end");
    let exit = rig.job("key", shell(":")).await;
    assert!(exit.stdout.len() <= 64 << 10 && exit.stdout.ends_with(b"\n100000\n"));
}

async fn a_job_whose_supervisor_died_is_lost_and_never_rerun(rig: Rig) {
    let command = shell("echo began; echo $PPID $$ >>pids; exec sleep 600");
    rig.place().spawn("key", command.clone()).await.unwrap();
    let started = pids(&rig.folder().await.join("pids")).await;
    rig.place().follow("key", 0, &|_| kill(started[0])).await.unwrap();
    assert!(matches!(rig.place().spawn("key", command).await.unwrap(), Job::Lost));
    assert_eq!(rig.output("wc -l <pids").await, "1");
    kill(started[1]);
}

async fn killing_ends_running_jobs_with_their_children_only(rig: Rig) {
    let daemon = rig.job("daemon", shell("sleep 600 & echo $!")).await;
    let daemon = text(&daemon.stdout).trim().parse().unwrap();
    let script = "setsid sleep 600 & a=$!; trap '' TERM; b=$(sleep 600 >&2 & echo $!)
        echo $$ $a $b >pids; sleep 600";
    let command = Command { sudo: rig.path("bin/sudo").exists(), ..shell(script) };
    rig.place().spawn("key", command.clone()).await.unwrap();
    let started = pids(&rig.folder().await.join("pids")).await;

    rig.place_of("another").kill_jobs().await.unwrap();
    assert!(started.iter().copied().all(is_alive));
    rig.place().kill_jobs().await.unwrap();
    assert!(!started.iter().copied().any(is_alive));
    assert!(matches!(rig.place().spawn("key", command).await.unwrap(), Job::Lost));
    assert!(is_alive(daemon));
    kill(daemon);
}

async fn a_secret_is_in_no_command_line_and_no_file(rig: Rig) {
    let secret = format!("secret-{}", rand::random::<u64>());
    let mut command = shell(&format!("echo $$ >pids; {WAIT}; echo ${{#PASSWORD}}"));
    command.environment.push(("PASSWORD".into(), secret.clone()));
    command.sudo = rig.path("bin/sudo").exists();
    rig.place().spawn("key", command).await.unwrap();
    let folder = rig.folder().await;
    pids(&folder.join("pids")).await;

    assert_eq!(command_lines(&secret), [""; 0]);
    // A command's files go just after its reply, and grep fails if they go while it reads.
    let mut grep = std::process::Command::new("grep");
    grep.args(["-rl", &secret]).arg(rig.root.path());
    eventually("every file was read", || {
        let scan = grep.output().unwrap();
        assert_eq!(text(&scan.stdout), "");
        scan.status.code() == Some(1)
    })
    .await;
    fs::write(folder.join("go"), "").unwrap();
    assert_eq!(rig.lines("key", 0).await, [secret.len().to_string()]);
}

async fn whatever_is_abandoned_leaves_no_process(rig: Rig) {
    let (place, folder) = (rig.place(), rig.folder().await);
    let file = folder.join("pids");
    let started = tokio::select! {
        _ = place.run(shell("echo $$ >pids; exec sleep 600")) => unreachable!(),
        started = pids(&file) => started,
    };
    eventually("the command ended", || !is_alive(started[0])).await;

    place.spawn("key", shell(WAIT)).await.unwrap();
    let watched = || command_lines(folder.to_str().unwrap()).iter().any(|c| c.starts_with("tail"));
    tokio::select! {
        _ = place.follow("key", 0, &|_| {}) => unreachable!(),
        () = eventually("the output is watched", watched) => {}
    }
    eventually("the watcher ended", || !watched()).await;
    assert!(matches!(place.spawn("key", shell(":")).await.unwrap(), Job::Running));
}

async fn many_jobs_that_wait_for_each_other_all_end(rig: Rig) {
    let waiting = (0..14).map(async |n| rig.job(&n.to_string(), shell(WAIT)).await.status);
    let last = async {
        tokio::time::sleep(std::time::Duration::from_millis(500)).await;
        rig.job("last", shell("sleep 0.1")).await;
        rig.output("touch go").await;
    };
    assert_eq!(tokio::join!(join_all(waiting), last).0, [0; 14]);
    assert!(rig.sshd.as_ref().is_none_or(|sshd| sshd.connections() == 1));
}

async fn a_folder_is_private_and_goes_with_its_resource(rig: Rig) {
    let folder = rig.folder().await;
    assert!(folder.starts_with(rig.root.path()));
    assert_eq!(folder.metadata().unwrap().permissions().mode() & 0o777, 0o700);
    rig.job("key", shell("mkdir -p a/b; chmod 500 a")).await;
    for _ in 0..2 {
        rig.place().remove().await.unwrap();
    }
    assert_eq!(fs::read_dir(folder.parent().unwrap()).unwrap().count(), 0);
}

#[tokio::test]
async fn sudo_that_wants_a_password_is_denied_and_spends_no_key() {
    let rig = Rig::ssh(Tools::BashAndSudo, "").await;
    let mut command = Command { sudo: true, ..shell("echo $SUDO_USER $A $MORTISE_ADDRESS") };
    command.environment.push(("A".into(), "b".into()));
    fs::write(rig.path("no-sudo"), "").unwrap();
    let failure = rig.place().spawn("key", command.clone()).await.unwrap_err();
    assert_eq!(failure.kind, FailureKind::Denied);
    assert!(failure.detail.unwrap().contains("a password is required"));

    fs::remove_file(rig.path("no-sudo")).unwrap();
    assert_eq!(text(&rig.job("key", command).await.stdout), "tester b 127.0.0.1\n");
}

#[tokio::test]
async fn a_job_outlives_a_link_that_is_cut_or_falls_silent() {
    for fault in [Fault::Cut, Fault::Silence] {
        let rig = Rig::ssh(Tools::System, "").await;
        rig.place().spawn("key", shell(&format!("echo one; {WAIT}; echo two"))).await.unwrap();
        let failure = rig.place().follow("key", 0, &|_| rig.sshd().inflict(fault)).await;
        assert_eq!(failure.unwrap_err().kind, FailureKind::Transient);
        rig.output("touch go").await;
        assert_eq!(rig.lines("key", 1).await, ["two"]);
        assert_eq!(rig.sshd().connections(), 2);
    }
}

#[tokio::test]
async fn the_exit_that_was_followed_needs_no_round_trip() {
    let rig = Rig::ssh(Tools::System, "").await;
    rig.place().spawn("key", shell("exit 5")).await.unwrap();
    rig.lines("key", 0).await;
    rig.disconnect().await;
    let job = rig.place().spawn("key", shell("exit 5")).await.unwrap();
    assert!(matches!(job, Job::Exited(exit) if exit.status == 5));
    assert_eq!(rig.sshd().connections(), 1);
}

#[tokio::test]
async fn a_claim_from_before_a_reboot_is_lost_though_its_number_is_in_use() {
    let rig = Rig::local();
    rig.place().spawn("key", shell(WAIT)).await.unwrap();
    let boot = fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap();
    let jobs = rig.folder().await.with_extension("jobs");
    for claim in fs::read_dir(jobs).unwrap().flatten().map(|entry| entry.path()) {
        if let Ok(content) = fs::read_to_string(&claim) {
            fs::write(claim, content.replace(boot.trim(), "an-earlier-boot")).unwrap();
        }
    }
    assert!(matches!(rig.place().spawn("key", shell(":")).await.unwrap(), Job::Lost));
}
