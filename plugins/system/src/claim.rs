//! The mark that a resource leaves in its folder before it first changes the machine.
//!
//! It holds what `delete` needs in order to undo no more than was done, even if no step's answer
//! was ever recorded. A resource exists for as long as its mark does. So a file that was removed
//! by hand is drift and not a lost object, whose late `delete` would undo its successor's work.

use mortise_sdk::Result;
use mortise_sdk::exec::{Command, Exit};

const MARK: &str = ".mortise-claim";

/// A shell program that finds the mark's name in `$CLAIM`.
pub fn program(text: impl Into<String>) -> Command {
    Command::shell(text).env("CLAIM", MARK)
}

/// It needs no root, so a resource that was refused `sudo` can still be deleted.
pub fn exists() -> Result<bool> {
    Ok(Command::new(["test", "-e", MARK]).run()?.status == 0)
}

/// Runs a program's `read`, which reports `claimed` if it finds the mark.
pub fn read(command: Command, title: &str) -> Result<Option<Exit>> {
    let exit = command.run()?.success(title)?;
    Ok(exit.output("claimed").map(|_| exit))
}
