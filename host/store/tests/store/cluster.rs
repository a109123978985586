//! A real PostgreSQL, which listens only on a socket in a folder of its own.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use tempfile::TempDir;

pub struct Cluster(TempDir);

impl Cluster {
    pub fn start() -> Self {
        let folder = tempfile::tempdir_in("/tmp").unwrap();
        fs::set_permissions(&folder, fs::Permissions::from_mode(0o777)).unwrap();
        let cluster = Self(folder);
        cluster.run("initdb", &["--username=mortise", "--auth=trust", "--no-sync", "-E", "UTF8"]);
        cluster.control(&["start"]);
        cluster
    }

    pub fn url(&self) -> String {
        format!("postgres://mortise@/postgres?host={}", self.0.path().display())
    }

    /// As after a crash, with no word to its clients.
    pub fn restart(&self) {
        self.control(&["restart", "--mode=immediate"]);
    }

    pub fn sql(&self, statement: &str) {
        self.run("psql", &["--no-psqlrc", "--command", statement, &self.url()]);
    }

    fn control(&self, arguments: &[&str]) {
        let options = format!("-c listen_addresses= -k {}", self.0.path().display());
        self.run("pg_ctl", &[arguments, &["--wait", "--log=log", "-o", &options]].concat());
    }

    fn run(&self, program: &str, arguments: &[&str]) {
        let versions = fs::read_dir("/usr/lib/postgresql").expect("run scripts/setup-tests.sh");
        let newest: PathBuf = versions.map(|entry| entry.unwrap().path()).max().unwrap();
        let mut command = Command::new("setpriv");
        // It refuses to run as root.
        if rustix::process::getuid().is_root() {
            command.args(["--reuid=postgres", "--regid=postgres", "--clear-groups"]);
        }
        command.arg(newest.join("bin").join(program)).args(arguments);
        command.env("PGDATA", self.0.path().join("data")).current_dir(&self.0);
        assert!(command.stdout(Stdio::null()).status().unwrap().success(), "{command:?}");
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        self.control(&["stop", "--mode=immediate"]);
    }
}
