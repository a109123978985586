//! What a machine's shell answers.

use memchr::memmem;
use mortise_model::machine::Exit;
use mortise_model::{Failure, FailureKind};

use super::{JobKey, OUTPUTS_BYTES};

pub(crate) struct Reply {
    /// What tools and login scripts printed on stderr before the reply.
    pub remarks: String,
    pub head: String,
    parts: Vec<Vec<u8>>,
}

pub(crate) enum Standing {
    Absent,
    Running,
    Ended {
        /// None if the job was lost.
        exit: Option<Exit>,
        /// The end of the output as it is on disk, which starts at byte `from`.
        tail: Vec<u8>,
        from: u64,
    },
}

impl Reply {
    /// A refusal becomes its failure.
    pub(super) fn parse(place: &str, token: &str, mut bytes: &[u8]) -> Result<Self, Failure> {
        let separator = format!("\n{token}\n");
        let mut parts = Vec::new();
        while let Some(at) = memmem::find(bytes, separator.as_bytes()) {
            parts.push(bytes[..at].to_vec());
            bytes = &bytes[at + separator.len()..];
        }
        parts.push(bytes.to_vec());

        let mut parts = parts.into_iter();
        let mut text = || String::from_utf8_lossy(&parts.next().unwrap_or_default()).trim().into();
        let (remarks, head): (String, String) = (text(), text());
        match head.strip_prefix("refused ") {
            Some(reason) if remarks.is_empty() => Err(refusal(place, reason)),
            Some(reason) => Err(refusal(place, reason).detail(remarks)),
            None => Ok(Self { remarks, head, parts: parts.collect() }),
        }
    }

    /// What follows the head, in a reply that has one thing to give.
    pub fn body(&self) -> &[u8] {
        self.parts.first().map_or(&[], Vec::as_slice)
    }

    pub fn standing(self, key: &JobKey) -> Result<Standing, Failure> {
        let garbled = || {
            let message = format!("the machine's shell gave the unknown answer `{}`", self.head);
            Failure::new(FailureKind::Fatal, message).hint("the machine's `sh` must be POSIX")
        };
        let words: Vec<_> = self.head.split(' ').collect();
        match (words.as_slice(), <[_; 3]>::try_from(self.parts)) {
            (["absent"], _) => Ok(Standing::Absent),
            (["running"], _) => Ok(Standing::Running),
            ([state @ ("exited" | "lost"), status, from], Ok([tail, stderr, outputs])) => {
                if outputs.len() > OUTPUTS_BYTES {
                    let most = OUTPUTS_BYTES >> 20;
                    let message = format!("the command wrote over {most} MiB to MORTISE_OUTPUTS");
                    return Err(Failure::new(FailureKind::Invalid, message)
                        .hint("keep large results in a file, and output its path"));
                }
                let exit = Exit {
                    status: status.parse().map_err(|_| garbled())?,
                    stdout: before_mark(&tail, key),
                    stderr: before_mark(&stderr, key),
                    outputs,
                };
                let from = from.parse().map_err(|_| garbled())?;
                Ok(Standing::Ended { exit: (*state == "exited").then_some(exit), tail, from })
            }
            _ => Err(garbled()),
        }
    }
}

/// What follows the mark came from children that outlived the command.
fn before_mark(output: &[u8], key: &JobKey) -> Vec<u8> {
    output[..memmem::find(output, key.end_mark().as_bytes()).unwrap_or(output.len())].to_vec()
}

fn refusal(place: &str, reason: &str) -> Failure {
    use FailureKind::{Denied, Fatal, Invalid};
    let (reason, subject) = reason.split_once(' ').unwrap_or((reason, ""));
    let (kind, message, hint) = match reason {
        "sudo" => (
            Denied,
            format!("sudo on {place} wants a password, or does not allow this user"),
            "give the user a NOPASSWD rule in sudoers, log in as root, or do without `sudo`",
        ),
        "no-sudo" => (
            Denied,
            format!("the command needs sudo, which is not installed on {place}"),
            "install sudo, log in as root, or do without `sudo`",
        ),
        "link" => (
            Invalid,
            format!("upload `{subject}` would pass through a symbolic link on {place}"),
            "upload to a plain folder, and let the script move the file",
        ),
        "taken" => (
            Invalid,
            format!("upload `{subject}` needs a file where {place} has a folder, or the reverse"),
            "choose another path, or remove what is in the way",
        ),
        "survivors" => (
            Fatal,
            format!("processes {subject} on {place} would not end"),
            "they may be stuck on a disk, or belong to another user; end them there",
        ),
        "remove" => (
            Denied,
            format!("the resource's folder on {place} cannot be deleted"),
            "it holds another user's files; remove them in the delete script, or allow sudo",
        ),
        "no-dialler" => (
            Denied,
            format!("{place} forwards no connections, and has neither bash nor nc to make one"),
            "set `AllowTcpForwarding local` in its sshd_config, or use `ready.command`",
        ),
        _ => (
            Fatal,
            format!("the job's files cannot be written on {place}"),
            "check that the disk has room and that the user can write to its home folder",
        ),
    };
    Failure::new(kind, message).hint(hint)
}
