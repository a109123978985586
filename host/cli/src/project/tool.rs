//! Another program, run in a project's folder.

use std::ffi::OsStr;
use std::io;
use std::path::Path;
use std::process::{Command, Stdio};

use crate::problem::{Problem, Result};

/// The project's own copy in `own`, if it has one, and otherwise the one on the `PATH`.
pub fn command(folder: &Path, own: &str, program: &str) -> Command {
    let own = folder.join(own).join(program);
    let mut command =
        Command::new(if own.exists() { own.as_os_str() } else { OsStr::new(program) });
    // Our stdout is for the answer alone.
    command.current_dir(folder).stdout(io::stderr());
    command
}

/// Gives what it printed, if that is piped. `help` says how to install it.
pub fn run(command: &mut Command, help: &str) -> Result<Vec<u8>> {
    let program = Path::new(command.get_program()).file_name().unwrap_or_default();
    let program = program.display().to_string();
    let started = command.stdin(Stdio::null()).spawn();
    let output = started.and_then(|child| child.wait_with_output()).map_err(|error| {
        let message = match error.kind() {
            io::ErrorKind::NotFound => format!("`{program}` is not installed"),
            _ => format!("cannot run `{program}`: {error}"),
        };
        Problem::unavailable(message).help(help)
    })?;
    if !output.status.success() {
        return Err(Problem::invalid(format!("`{program}` failed ({})", output.status))
            .help("its own message is above"));
    }
    Ok(output.stdout)
}

pub fn advice(folder: &Path, install: &str) -> String {
    format!("in {}, run `{install}`", folder.display())
}
