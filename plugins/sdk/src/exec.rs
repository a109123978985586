//! Commands on the machine that the resource's `on` names.
//!
//! Each runs in the resource's private folder there, which lasts until the resource is deleted.

use crate::{Failure, Result, host};

/// How many of its last lines a failed command's error shows.
const LAST_LINES: usize = 20;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Command {
    /// The program and its arguments, which no shell reads. Keep secrets out of them.
    pub arguments: Vec<String>,
    /// Never shows in a command line.
    pub environment: Vec<(String, String)>,
    /// Put in place before the command starts.
    pub uploads: Vec<Upload>,
    pub sudo: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Upload {
    /// Relative to the resource's folder.
    pub path: String,
    pub content: Vec<u8>,
    pub mode: u32,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Exit {
    pub status: i32,
    /// Of a job, the last lines of both streams.
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
    /// What the command wrote to the file that `MORTISE_OUTPUTS` names.
    pub outputs: Vec<u8>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Job {
    Running,
    Exited(Exit),
    /// It started and left no exit status: the machine restarted, or it was killed.
    Lost,
}

impl Command {
    pub fn new(arguments: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { arguments: arguments.into_iter().map(Into::into).collect(), ..Self::default() }
    }

    /// A program for the POSIX shell. Its text shows in the process list, and so do its arguments.
    pub fn shell(program: impl Into<String>) -> Self {
        Self::new(["sh".into(), "-c".into(), program.into(), "sh".into()])
    }

    #[must_use]
    pub fn args(mut self, arguments: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.arguments.extend(arguments.into_iter().map(Into::into));
        self
    }

    #[must_use]
    pub fn env(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.environment.push((name.into(), value.into()));
        self
    }

    #[must_use]
    pub fn upload(mut self, path: impl Into<String>, content: Vec<u8>, mode: u32) -> Self {
        self.uploads.push(Upload { path: path.into(), content, mode });
        self
    }

    /// Whether it runs as root. A user who is root already needs no `sudo` program.
    #[must_use]
    pub fn sudo(self, sudo: bool) -> Self {
        Self { sudo, ..self }
    }

    /// Runs a short command to its end.
    pub fn run(self) -> Result<Exit> {
        host::run(self)
    }

    /// Starts a detached job, unless one was ever started under this key, and says how it stands.
    /// Wait for it with [`Wake::Job`](crate::Wake::Job).
    pub fn spawn(self, key: &str) -> Result<Job> {
        host::spawn(key, self)
    }
}

impl Job {
    /// How it exited, or none while it runs. A job that was lost is a failure, whose message
    /// starts with `title`.
    ///
    /// ```
    /// # use mortise_sdk::{Outcome, Request, Wake, done, exec::Command, pending};
    /// fn create(request: &Request) -> Outcome<()> {
    ///     let Some(exit) = Command::new(["make"]).spawn(&request.key)?.ended("the build")? else {
    ///         return pending((), "the build", Wake::Job(request.key.clone()));
    ///     };
    ///     exit.success("the build")?;
    ///     done((), ())
    /// }
    /// ```
    pub fn ended(self, title: &str) -> Result<Option<Exit>> {
        match self {
            Self::Running => Ok(None),
            Self::Exited(exit) => Ok(Some(exit)),
            Self::Lost => {
                Err(Failure::fatal(format!("{title} was lost: it started and left no exit status"))
                    .hint("the machine restarted or the job was killed; `resume` runs it again"))
            }
        }
    }
}

impl Exit {
    /// Turns any status but 0 into its [`failure`](Self::failure).
    pub fn success(self, title: &str) -> Result<Self> {
        if self.status == 0 { Ok(self) } else { Err(self.failure(title)) }
    }

    /// Says that `title` exited with this status, and shows its last lines.
    pub fn failure(&self, title: &str) -> Failure {
        let message = format!("{title} exited with status {}", self.status);
        let failure = self.explain(Failure::fatal(message));
        match self.status {
            126 => failure.hint("a shell gives 126 for a command that it may not execute"),
            127 => failure.hint("a command, or the interpreter on the first line, was not found"),
            137 => failure.hint("it was killed, perhaps because the machine ran out of memory"),
            _ => failure,
        }
    }

    /// Adds the last lines to a failure that is worded by the caller.
    pub fn explain(&self, failure: Failure) -> Failure {
        let lines = self.lines();
        match &lines[lines.len().saturating_sub(LAST_LINES)..] {
            [] => failure,
            last => failure.detail(last.join("\n")),
        }
    }

    /// Those of stdout, then those of stderr.
    pub fn lines(&self) -> Vec<String> {
        let streams = [&self.stdout, &self.stderr].map(|stream| String::from_utf8_lossy(stream));
        streams.iter().flat_map(|stream| stream.lines()).map(str::to_owned).collect()
    }

    /// The value of the last `key=value` line with this key in [`outputs`](Self::outputs).
    pub fn output(&self, key: &str) -> Option<String> {
        let outputs = String::from_utf8_lossy(&self.outputs);
        let value = outputs.lines().rev().find_map(|it| it.strip_prefix(key)?.strip_prefix('='));
        value.map(str::to_owned)
    }
}
