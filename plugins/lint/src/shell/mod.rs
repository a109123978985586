//! Shell scripts: what is left open or closed twice, and pasted characters in commands.
//!
//! It follows the nesting of POSIX shell and bash, and not their whole grammar. A full parser would
//! double the size of each plugin that takes a script, and so the time of a first run.

mod commands;
mod words;

use mortise_sdk::Finding;

use crate::{Fault, refusal};

const SHELLS: [&str; 5] = ["sh", "bash", "dash", "ash", "ksh"];
/// Far more than any script has, and far less than would overflow the stack.
const DEEPEST: usize = 100;

/// Nothing for a script in another language.
pub fn faults(text: &str) -> Vec<Fault> {
    let line = text.lines().next().and_then(|it| it.strip_prefix("#!")).unwrap_or("sh");
    let mut words = line.split_whitespace().filter_map(|it| it.rsplit('/').next());
    let program = words.find(|it| *it != "env" && !it.starts_with('-')).unwrap_or_default();
    let mut faults = match text.starts_with("#!") {
        true => crate::pasted::in_word(text, 0..line.len() + 2, "the first line"),
        false => Vec::new(),
    };
    if !SHELLS.contains(&program) {
        return faults;
    }
    let mut reader = Reader::new(text);
    if let Err(Stop::Broken { at, message, help }) = reader.commands(&[], None) {
        let message = format!("the shell cannot read this script: {message}");
        let finding = match reader.may_have_left {
            true => Finding::warning("shell-syntax", message),
            false => refusal(text, "shell-syntax", message),
        };
        faults.push((at, finding.help(help)));
    }
    faults.extend(reader.pasted);
    faults
}

/// For a command that may be only a part of a script.
pub fn pasted_in(command: &str) -> Vec<Fault> {
    let mut reader = Reader::new(command);
    while reader.at < command.len() {
        let before = reader.at;
        reader.commands(&[], None).ok();
        reader.at = reader.at.max(before + 1);
    }
    reader.pasted
}

/// Why reading ended before the end.
enum Stop {
    Broken {
        at: std::ops::Range<usize>,
        message: String,
        help: String,
    },
    /// The rest is not for the shell, or is nested too deeply to follow.
    Enough,
}

type Read<T = ()> = Result<T, Stop>;

struct Reader<'a> {
    text: &'a str,
    at: usize,
    depth: usize,
    /// The here-documents that start after this line: each one's last line, and whether tabs go.
    documents: Vec<(String, bool)>,
    /// An `exit` or an `exec` has been passed, after which the shell may read no further.
    may_have_left: bool,
    pasted: Vec<Fault>,
}

impl<'a> Reader<'a> {
    fn new(text: &'a str) -> Self {
        Self {
            text,
            at: 0,
            depth: 0,
            documents: Vec::new(),
            may_have_left: false,
            pasted: Vec::new(),
        }
    }

    fn rest(&self) -> &'a [u8] {
        self.text.as_bytes().get(self.at..).unwrap_or_default()
    }

    fn peek(&self) -> Option<u8> {
        self.rest().first().copied()
    }

    fn take(&mut self, expected: &str) -> bool {
        let is_there = self.rest().starts_with(expected.as_bytes());
        self.at += if is_there { expected.len() } else { 0 };
        is_there
    }

    fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Read<T>) -> Read<T> {
        if self.depth == DEEPEST {
            return Err(Stop::Enough);
        }
        self.depth += 1;
        let result = read(self);
        self.depth -= 1;
        result
    }
}

/// `opener` was written at `start`.
fn unclosed(start: usize, opener: &str, closer: &str) -> Stop {
    let (message, help) =
        (format!("this `{opener}` is never closed"), format!("add the `{closer}` that it needs"));
    Stop::Broken { at: start..start + opener.len(), message, help }
}
