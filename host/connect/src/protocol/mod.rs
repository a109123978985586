//! The job protocol, which is the same over SSH and on the host itself.
//!
//! A call starts `sh` with [`BOOTSTRAP`] and writes a program from `sh/` to its stdin, followed
//! by the program's data. Nothing is installed on the machine and no value is read as code.
//!
//! ```text
//! FOLDER/                  the working directory, with the uploads
//! FOLDER.jobs/KEY          the claim: once it exists, the key is spent
//! FOLDER.jobs/TOKEN.d/     one attempt: out, outputs, exit
//! ```

mod call;
mod lines;
mod reply;
mod request;

pub(crate) use call::Call;
pub(crate) use lines::Lines;
pub(crate) use reply::{Reply, Standing};
pub(crate) use request::{JobKey, Request};

/// The only command line that a machine is given. It means the same to sh, csh and fish, and a
/// program that is cut short lacks its newline and is not run.
pub(crate) const BOOTSTRAP: &str = r#"IFS= read -r p && eval "$(printf %b "$p")""#;

/// How much of the end of a job's output its exit holds.
const JOB_OUTPUT_BYTES: usize = 64 << 10;
/// How much of the end of each stream a short command's exit holds.
const RUN_OUTPUT_BYTES: usize = 4 << 20;
/// The most that a command may write to `MORTISE_OUTPUTS`.
const OUTPUTS_BYTES: usize = 4 << 20;
