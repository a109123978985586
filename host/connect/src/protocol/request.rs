//! What the host writes to a machine's shell.

use std::sync::LazyLock;

use bytes::Bytes;
use mortise_model::machine::{Command, Upload};
use mortise_model::{Digest, Failure, FailureKind};

use super::{JOB_OUTPUT_BYTES, OUTPUTS_BYTES, RUN_OUTPUT_BYTES};

/// `dd` holds one chunk in the machine's memory.
const CHUNK_BYTES: usize = 4 << 20;

macro_rules! program {
    ($($file:literal),+) => {{
        static TEXT: LazyLock<String> =
            LazyLock::new(|| compact(concat!($(include_str!(concat!("sh/", $file, ".sh"))),+)));
        TEXT.as_str()
    }};
}

/// A shell reads its stdin a byte at a time, so comments and indentation stay at home.
fn compact(source: &str) -> String {
    let code = source.lines().map(str::trim).filter(|l| !l.is_empty() && !l.starts_with('#'));
    code.collect::<Vec<_>>().join("\n")
}

/// A job's key in a form that is safe as a file name, whatever the plugin chose.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct JobKey(String);

impl JobKey {
    pub fn of(key: &str) -> Self {
        Self(Digest::of(key.as_bytes()).hex()[..32].to_owned())
    }

    pub fn random() -> Self {
        Self(random_name())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// What the supervisor writes after the command's own output.
    pub fn end_mark(&self) -> String {
        format!("<end of {}>", self.0)
    }
}

fn random_name() -> String {
    format!("{:024x}", rand::random::<u128>() >> 32)
}

pub(crate) struct Request {
    pub(super) token: String,
    pub(super) chunks: Vec<Bytes>,
}

impl Request {
    pub fn greet(folder: &str) -> Self {
        Self::new(&[program!("field", "prelude"), "reply ok"].join("\n"), folder)
    }

    pub fn boot(folder: &str) -> Self {
        Self::new(program!("field", "prelude", "privileged", "boot"), folder)
    }

    pub fn boot_log(folder: &str) -> Self {
        Self::new(program!("field", "prelude", "privileged", "boot_log"), folder)
    }

    pub fn survey(folder: &str, sudo: bool, programs: &str) -> Self {
        Self::new(program!("field", "prelude", "survey"), folder).flag(sudo).field(programs)
    }

    pub fn vitals(folder: &str) -> Self {
        Self::new(program!("field", "prelude", "vitals"), folder)
    }

    pub fn run(
        folder: &str,
        key: &JobKey,
        address: &str,
        command: Command,
    ) -> Result<Self, Failure> {
        Self::start(folder, key, address, command, false)
    }

    pub fn spawn(
        folder: &str,
        key: &JobKey,
        address: &str,
        command: Command,
    ) -> Result<Self, Failure> {
        Self::start(folder, key, address, command, true)
    }

    /// Without `block`, it gives the output so far and does not wait for the end.
    pub fn follow(folder: &str, key: &JobKey, offset: u64, block: bool) -> Self {
        Self::new(program!("field", "prelude", "claim", "report", "follow"), folder)
            .about(key, JOB_OUTPUT_BYTES)
            .field(offset)
            .flag(block)
    }

    pub fn kill(folder: &str, only: Option<&JobKey>) -> Self {
        Self::new(program!("field", "prelude", "claim", "kill"), folder)
            .field(only.map_or("", |key| &key.0))
    }

    pub fn remove(folder: &str) -> Self {
        Self::new(program!("field", "prelude", "remove"), folder)
    }

    pub fn dial(folder: &str, host: &str, port: u16) -> Self {
        Self::new(program!("field", "prelude", "dial"), folder).field(host).field(port)
    }

    fn start(
        folder: &str,
        key: &JobKey,
        address: &str,
        command: Command,
        detach: bool,
    ) -> Result<Self, Failure> {
        let launch = launch(address, &command)?;
        let program = program!("field", "prelude", "claim", "report", "receive", "start");
        let mut request = Self::new(program, folder)
            .about(key, if detach { JOB_OUTPUT_BYTES } else { RUN_OUTPUT_BYTES })
            .flag(detach)
            .flag(command.sudo)
            .field(program!("field", "launch"))
            .field(command.uploads.len());
        for upload in command.uploads {
            request = request.upload(upload)?;
        }
        Ok(request.field(launch))
    }

    fn new(program: &str, folder: &str) -> Self {
        let line = program.replace('\\', r"\\").replace('\n', r"\n") + "\n";
        let token = random_name();
        Self { token: token.clone(), chunks: vec![line.into()] }.field(token).field(folder)
    }

    fn about(self, key: &JobKey, keep: usize) -> Self {
        self.field(&key.0).field(keep).field(OUTPUTS_BYTES)
    }

    fn flag(self, set: bool) -> Self {
        self.field(if set { "yes" } else { "" })
    }

    fn field(mut self, value: impl ToString) -> Self {
        self.chunks.push(encode(&value.to_string()).into());
        self
    }

    fn upload(mut self, Upload { path, mut content, mode }: Upload) -> Result<Self, Failure> {
        if mode > 0o7777 {
            return Err(invalid(format!("{mode:#o} is not a file mode, for upload `{path}`"))
                .hint("use a mode such as 0o644 or 0o755"));
        }
        self = self.field(inside_folder(&path)?).field(format!("{mode:o}"));
        while !content.is_empty() {
            let chunk = content.split_to(content.len().min(CHUNK_BYTES));
            self = self.field(chunk.len());
            self.chunks.push(chunk);
        }
        Ok(self.field(0))
    }
}

fn encode(value: &str) -> String {
    format!("{}\n{value}\n", value.split('\n').count())
}

/// The input of `launch.sh`: the environment, `--`, and the arguments.
fn launch(address: &str, command: &Command) -> Result<String, Failure> {
    let mut words = Vec::new();
    for (name, value) in &command.environment {
        check_variable(name, value)?;
        words.push(format!("{name}={value}"));
    }
    words.extend([format!("MORTISE_ADDRESS={address}"), "--".to_owned()]);

    if command.arguments.first().is_none_or(|name| name.is_empty() || name.starts_with('-')) {
        return Err(invalid("the command names no program")
            .hint("its first argument must be a program's name or path"));
    }
    if command.arguments.iter().any(|argument| argument.contains('\0')) {
        return Err(invalid("an argument of the command holds a NUL byte")
            .hint("pass binary data as an upload"));
    }
    words.extend(command.arguments.iter().cloned());
    Ok(encode(&words.len().to_string()) + &words.iter().map(|w| encode(w)).collect::<String>())
}

fn check_variable(name: &str, value: &str) -> Result<(), Failure> {
    let fits = name.starts_with(|c: char| !c.is_ascii_digit())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    if !fits {
        Err(invalid(format!("`{name}` cannot name an environment variable"))
            .hint("use letters, digits and `_`, and do not start with a digit"))
    } else if matches!(name, "MORTISE_ADDRESS" | "MORTISE_OUTPUTS") {
        Err(invalid(format!("Mortise sets `{name}` itself")).hint("choose another name"))
    } else if value.contains('\0') {
        Err(invalid(format!("the value of `{name}` holds a NUL byte"))
            .hint("pass binary data as an upload"))
    } else {
        Ok(())
    }
}

/// The path in its plainest form. The machine checks that none of its folders is a link.
fn inside_folder(path: &str) -> Result<String, Failure> {
    let parts: Vec<_> = path.split('/').filter(|part| !matches!(*part, "" | ".")).collect();
    if parts.is_empty() || parts.contains(&"..") || path.starts_with('/') || path.contains('\0') {
        return Err(invalid(format!("upload `{path}` is not a file in the resource's folder"))
            .hint("use a relative path without `..`, and let the script move the file"));
    }
    Ok(parts.join("/"))
}

fn invalid(message: impl Into<String>) -> Failure {
    Failure::new(FailureKind::Invalid, message)
}

#[cfg(test)]
mod tests;
