//! Runs the plugin's commands in a real shell, in a temporary folder. Only harmless tools and the
//! test's stand-ins are on its `PATH`.

use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::{env, fs, process, thread};

use mortise_sdk::exec::{Command, Exit, Job};
use mortise_sdk::fake::Host;

use crate::PLUGIN;

const TOOLS: [&str; 10] = ["sh", "cat", "grep", "ls", "mkdir", "mv", "rm", "sed", "tail", "test"];

pub struct Rig {
    pub host: Host,
    folder: PathBuf,
}

impl Rig {
    /// Each stand-in is a program's name and its shell text. Its calls are noted.
    pub fn new(stand_ins: &[(&str, &str)]) -> Self {
        let name = format!("mortise-system-{}-{:?}", process::id(), thread::current().id());
        let folder = env::temp_dir().join(name);
        let bin = folder.join("bin");
        fs::create_dir_all(&bin).unwrap();
        for tool in TOOLS {
            let real = ["/usr/bin", "/bin"].map(|folder| Path::new(folder).join(tool));
            symlink(real.iter().find(|path| path.exists()).unwrap(), bin.join(tool)).unwrap();
        }
        for (name, text) in stand_ins {
            // A child writes it. Were it open here while another test forks, it could not be run.
            let text = format!("#!/bin/sh\necho \"{name} $*\" >>calls\n{text}");
            let mut writer = process::Command::new("sh");
            writer.args(["-c", r#"printf %s "$0" >"$1""#, &text]).arg(bin.join(name));
            assert!(writer.status().unwrap().success());
            fs::set_permissions(bin.join(name), fs::Permissions::from_mode(0o755)).unwrap();
        }
        let host = Host::new(PLUGIN);
        let place = folder.clone();
        host.machine(move |command| Ok(Job::Exited(execute(command, &place))));
        Self { host, folder }
    }

    /// Stand-ins keep their state in files.
    pub fn set(&self, file: &str, content: &str) {
        fs::write(self.folder.join(file), content).unwrap();
    }

    pub fn get(&self, file: &str) -> String {
        fs::read_to_string(self.folder.join(file)).unwrap_or_default()
    }

    /// The calls that start with one of these texts, since it was last asked.
    pub fn take_calls(&self, starts: &[&str]) -> Vec<String> {
        let calls = self.get("calls");
        self.set("calls", "");
        let is_wanted = |call: &&str| starts.iter().any(|start| call.starts_with(start));
        calls.lines().filter(is_wanted).map(str::to_owned).collect()
    }
}

impl Drop for Rig {
    fn drop(&mut self) {
        _ = fs::remove_dir_all(&self.folder);
    }
}

fn execute(command: &Command, folder: &Path) -> Exit {
    let outputs = folder.join("outputs");
    fs::write(&outputs, "").unwrap();
    let ended = process::Command::new(&command.arguments[0])
        .args(&command.arguments[1..])
        .envs(command.environment.iter().cloned())
        .env("PATH", folder.join("bin"))
        .env("LEDGER", folder.join("ledger"))
        .env("MORTISE_OUTPUTS", &outputs)
        .current_dir(folder)
        .output()
        .unwrap();
    let (status, outputs) = (ended.status.code().unwrap(), fs::read(outputs).unwrap());
    Exit { status, stdout: ended.stdout, stderr: ended.stderr, outputs }
}
