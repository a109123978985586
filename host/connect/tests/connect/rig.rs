//! A machine to test on, and the few things that every test does with one.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use mortise_connect::Pool;
use mortise_model::machine::{
    Access, Command, Exit, Job, Login, Machines, Transport, Upload, Workplace,
};
use mortise_model::store::Store;
use mortise_model::target::Target;
use mortise_model::{Failure, FailureKind, ObjectId};
use mortise_store::SqliteStore;
use tempfile::TempDir;

use crate::sshd::{Sshd, Tools};

pub struct Rig {
    pub root: TempDir,
    pub store: Arc<dyn Store>,
    pub pool: Pool,
    pub machine: ObjectId,
    pub login: Login,
    pub target: Target,
    pub sshd: Option<Sshd>,
}

impl Rig {
    pub fn local() -> Self {
        let root = tempfile::tempdir().unwrap();
        let store = Arc::new(SqliteStore::on_demand(&root.path().join("store")));
        Self {
            pool: Pool::new(root.path().join("machines"), store.clone()),
            machine: ObjectId::new("0123456789abcdef0123456789abcdef"),
            login: Login {
                transport: Transport::Local,
                private_address: "127.0.0.1".into(),
                public_address: None,
                user: None,
                port: None,
                existing: false,
                access: Access::default(),
                deployment_key: None,
            },
            target: Target { name: "lab".into(), ..Target::default() },
            sshd: None,
            root,
            store,
        }
    }

    pub async fn ssh(tools: Tools, options: &str) -> Self {
        let mut rig = Self::local();
        let sshd = Sshd::start(rig.root.path(), tools, options).await;
        let user = std::process::Command::new("id").arg("-un").output().unwrap().stdout;
        rig.login.transport = Transport::Ssh;
        rig.login.user = Some(text(&user).trim().to_owned());
        rig.login.port = Some(sshd.port);
        rig.target.ssh.key_file = Some(rig.path("key"));
        rig.sshd = Some(sshd);
        rig
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.root.path().join(name)
    }

    pub fn sshd(&self) -> &Sshd {
        self.sshd.as_ref().unwrap()
    }

    pub fn place(&self) -> Arc<dyn Workplace> {
        self.place_of("resource")
    }

    pub fn place_of(&self, resource: &str) -> Arc<dyn Workplace> {
        let target = Arc::new(self.target.clone());
        self.pool.workplace(&self.machine, &self.login, &target, &ObjectId::new(resource))
    }

    pub async fn disconnect(&self) {
        self.pool.disconnect(&self.machine).await;
    }

    /// Keeps only what a new process would find.
    pub fn restart_host(&mut self) {
        self.pool = Pool::new(self.path("machines"), self.store.clone());
    }

    pub async fn output(&self, script: &str) -> String {
        let exit = self.place().run(shell(script)).await.unwrap();
        assert_eq!(exit.status, 0, "{}", text(&exit.stderr));
        text(&exit.stdout).trim().to_owned()
    }

    pub async fn folder(&self) -> PathBuf {
        self.output("pwd").await.into()
    }

    pub async fn lines(&self, key: &str, skip: usize) -> Vec<String> {
        let lines = Mutex::new(Vec::new());
        let keep = |line: &str| lines.lock().unwrap().push(line.to_owned());
        self.place().follow(key, skip, &keep).await.unwrap();
        lines.into_inner().unwrap()
    }

    /// Spawns, follows and spawns again, as a plugin and the engine do between them.
    pub async fn job(&self, key: &str, command: Command) -> Exit {
        self.place().spawn(key, command.clone()).await.unwrap();
        self.lines(key, 0).await;
        match self.place().spawn(key, command).await.unwrap() {
            Job::Exited(exit) => exit,
            other => panic!("the job is {other:?}"),
        }
    }
}

pub async fn fails(rig: &Rig, kind: FailureKind, words: &str) -> Failure {
    let failure = rig.place().connect().await.unwrap_err();
    assert!(failure.kind == kind && failure.message.contains(words), "{failure:?}");
    assert!(failure.hint.is_some());
    failure
}

pub fn shell(script: &str) -> Command {
    Command { arguments: ["sh", "-c", script].map(String::from).into(), ..Command::default() }
}

pub fn upload(path: &str, content: impl Into<Vec<u8>>, mode: u32) -> Upload {
    Upload { path: path.into(), content: content.into().into(), mode }
}

pub fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

pub async fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    for _ in 0..3000 {
        if holds() {
            return;
        }
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    panic!("it never came true that {what}");
}

/// Waits for a job to write a line of process numbers.
pub async fn pids(file: &Path) -> Vec<i32> {
    let read = || std::fs::read_to_string(file).unwrap_or_default();
    eventually("the job wrote its processes", || read().ends_with('\n')).await;
    read().split_whitespace().map(|pid| pid.parse().unwrap()).collect()
}

pub fn is_alive(pid: i32) -> bool {
    std::fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| !stat.contains(") Z "))
}

pub fn kill(pid: i32) {
    use rustix::process::{Pid, Signal, kill_process};
    kill_process(Pid::from_raw(pid).unwrap(), Signal::KILL).unwrap();
}

/// The command lines of all processes that mention `needle`.
pub fn command_lines(needle: &str) -> Vec<String> {
    let all = std::fs::read_dir("/proc").unwrap().flatten();
    let all = all.filter_map(|entry| std::fs::read(entry.path().join("cmdline")).ok());
    all.map(|line| text(&line)).filter(|line| line.contains(needle)).collect()
}

const RERUN: &str = "MORTISE_TEST_RERUN";

pub fn is_rerun() -> bool {
    std::env::var_os(RERUN).is_some()
}

/// The current test as a process of its own, with an environment that holds nothing of the user's.
pub fn rerun(home: &Path) -> tokio::process::Command {
    let mut command = tokio::process::Command::new(std::env::current_exe().unwrap());
    command.args(["--exact", std::thread::current().name().unwrap()]).env_clear();
    command.env(RERUN, "1").env("HOME", home).env("PATH", "/usr/bin:/bin");
    command.env("AWS_EC2_METADATA_DISABLED", "true").kill_on_drop(true);
    command
}

/// True in a process that has these variables. Elsewhere it runs the test in such a process.
pub async fn with_variables(variables: &[(&str, &str)]) -> bool {
    if is_rerun() {
        return true;
    }
    let home = tempfile::tempdir().unwrap();
    let expand = |value: &str| value.replace('~', home.path().to_str().unwrap());
    let variables = variables.iter().map(|(name, value)| (name, expand(value)));
    let output = rerun(home.path()).envs(variables).output().await.unwrap();
    let said = text(&output.stdout);
    assert!(output.status.success() && said.contains("1 passed"), "{said}");
    false
}

pub fn home() -> PathBuf {
    assert!(is_rerun(), "this is the user's own home");
    std::env::home_dir().unwrap()
}
