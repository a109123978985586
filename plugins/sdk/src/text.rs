//! Scripts and other text: where a blueprint keeps them, and what editors on Windows do to them.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::{Condition, Failure, Finding, Fix, Result, files};

const BOM: &[u8] = b"\xef\xbb\xbf";

/// A property that is a path, or `{ inline: ... }`. Annotate it with `x-path`.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(untagged)]
#[schemars(description = "")]
pub enum Text {
    /// A path, relative to the blueprint.
    File(String),
    Inline {
        /// The text itself.
        inline: String,
    },
}

impl Text {
    /// The file's path as the host spells it, or none for text that is inline.
    pub fn path(&self) -> Option<String> {
        match self {
            Self::File(path) => Some(files::clean(path)),
            Self::Inline { .. } => None,
        }
    }

    /// As its author saved it. See [`mend`] and [`findings`].
    pub fn read(&self) -> Result<Vec<u8>> {
        match self {
            Self::Inline { inline } => Ok(inline.clone().into_bytes()),
            Self::File(path) => files::read(path).map_err(|failure| explain_unread(path, failure)),
        }
    }
}

/// Text where a path belongs is not quoted, since it may be long or hold a secret.
fn explain_unread(path: &str, failure: Failure) -> Failure {
    if path.contains([' ', '\n']) {
        Failure::new(failure.kind, "this is read as a path, and there is no such file")
            .hint("to give the text itself, write `{ inline: ... }`")
    } else {
        failure
    }
}

/// Warns of what [`mend`] will change, and refuses what it cannot. Inline text has no path.
pub fn findings(path: Option<&str>, content: &[u8]) -> Vec<Finding> {
    let name = path.map_or_else(|| "this text".to_owned(), |path| format!("`{path}`"));
    let utf16 = is_utf16(content).then(|| {
        let message = format!("{name} is saved as UTF-16, which the machine cannot read");
        (Finding::error("script-encoding", message).help("save it as UTF-8"), 1)
    });
    let bom = content.starts_with(BOM).then(|| {
        let message = format!("{name} starts with a byte order mark (BOM)");
        let help = "Mortise drops it on upload; save the file as UTF-8 without one";
        let fix = Some(Fix { old: "\u{feff}".into(), new: String::new(), last_line: None });
        (Finding { fix, ..Finding::warning("byte-order-mark", message).help(help) }, 1)
    });
    let crlf = first_crlf(content).map(|line| {
        let message = format!("{name} has Windows line endings (CRLF)");
        let help = "Mortise mends them on upload; save the file with LF endings";
        let last_line = u32::try_from(lines(split_tail(content).0).count()).ok();
        let fix = Some(Fix { old: "\r\n".into(), new: "\n".into(), last_line });
        (Finding { fix, ..Finding::warning("line-endings", message).help(help) }, line)
    });
    let place = |(finding, line): (Finding, u32)| match path {
        Some(path) => finding.in_file(path, line),
        None => finding,
    };
    [utf16, bom, crlf].into_iter().flatten().map(place).collect()
}

fn is_utf16(script: &[u8]) -> bool {
    script.starts_with(b"\xff\xfe") || script.starts_with(b"\xfe\xff")
}

pub fn has_shebang(content: &[u8]) -> bool {
    without_bom(content).starts_with(b"#!")
}

/// The number of the first line of text that ends in CRLF.
fn first_crlf(script: &[u8]) -> Option<u32> {
    let (text, _) = split_tail(script);
    lines(text).zip(1..).find(|(line, _)| line.ends_with(b"\r\n")).map(|(_, number)| number)
}

/// Drops a byte order mark and turns CRLF into LF, leaving a binary tail as it is.
pub fn mend(script: &[u8]) -> Vec<u8> {
    let (text, tail) = split_tail(without_bom(script));
    let mut mended = Vec::with_capacity(script.len());
    for line in lines(text) {
        match line.strip_suffix(b"\r\n") {
            Some(content) => mended.extend(content.iter().chain(b"\n")),
            None => mended.extend(line),
        }
    }
    mended.extend(tail);
    mended
}

/// The program that the first line names and its one argument, as Linux reads them.
pub fn interpreter(mended: &[u8]) -> Vec<String> {
    let line = lines(mended).next().and_then(|line| line.strip_prefix(b"#!")).unwrap_or_default();
    let line = String::from_utf8_lossy(line);
    match line.trim() {
        "" => vec!["/bin/sh".into()],
        line => line.splitn(2, [' ', '\t']).map(|part| part.trim().into()).collect(),
    }
}

/// The finding for an existing machine that lacks the program which a script's first line names.
pub fn needs_interpreter(script: &[u8]) -> Option<Finding> {
    let program = match &interpreter(&mend(script))[..] {
        [env, argument] if env.ends_with("/env") => {
            argument.split(' ').find(|it| !it.starts_with('-') && !it.contains('='))?.to_owned()
        }
        words => words.first()?.clone(),
    };
    (program != "/bin/sh" && !program.contains(crate::HOLE)).then(|| {
        Finding::error("missing-interpreter", format!("this script needs `{program}`"))
            .help("install it with a `package`, and name that in `after`, or mend the `#!` line")
            .provided(Condition::NoProgram { program })
    })
}

fn without_bom(script: &[u8]) -> &[u8] {
    script.strip_prefix(BOM).unwrap_or(script)
}

fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split_inclusive(|byte| *byte == b'\n')
}

/// A self-extracting script ends in an archive. That starts at the first line with a control
/// character that text never has, or at the lines just before it that are not UTF-8. Such lines
/// anywhere else are taken for text in an older encoding.
fn split_tail(script: &[u8]) -> (&[u8], &[u8]) {
    let (mut offset, mut end_of_text) = (0, 0);
    for line in lines(script) {
        if line.iter().any(|byte| matches!(byte, 0..=6 | 0x0e..=0x1a | 0x1c..=0x1f)) {
            return script.split_at(end_of_text);
        }
        offset += line.len();
        if str::from_utf8(line).is_ok() {
            end_of_text = offset;
        }
    }
    (script, &[])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn mending_drops_the_bom_and_only_those_returns_that_end_a_line() {
        assert_eq!(
            mend(b"\xef\xbb\xbf#!/bin/sh\r\necho '\r'\nid\r\n"),
            b"#!/bin/sh\necho '\r'\nid\n"
        );
    }

    #[test]
    fn mending_leaves_a_binary_tail_untouched() {
        for tail in [&b"\x1f\x8b\x08\0\r\nplain\r\n"[..], b"\x89PNG\r\n\x1a\n\0\r\n"] {
            assert_eq!(mend(&[b"exit\r\n", tail].concat()), [b"exit\n", tail].concat());
            assert_eq!(first_crlf(&[b"exit\n", tail].concat()), None);
        }
    }

    #[test]
    fn a_latin_1_comment_is_not_a_binary_tail() {
        assert_eq!(mend(b"# caf\xe9\r\nexit\r\n\0\r\n"), b"# caf\xe9\nexit\n\0\r\n");
    }

    #[test]
    fn the_rest_of_a_shebang_line_is_one_argument() {
        assert_eq!(interpreter(b"#! /usr/bin/env  -S bash -e \n"), ["/usr/bin/env", "-S bash -e"]);
        assert_eq!(interpreter(b"echo hello\n"), ["/bin/sh"]);
    }
}
