//! Turns a file's bytes into text with `\n` line ends, however its editor saved it.

use std::borrow::Cow;
use std::sync::Arc;

use mortise_model::{Diagnostic, Span};

pub(crate) fn decode<'a>(
    file: &Arc<str>,
    content: &'a [u8],
) -> Result<Cow<'a, str>, Box<Diagnostic>> {
    let decoded = match content {
        [0xFF, 0xFE, 0, 0, ..] | [0, 0, ..] => Err((String::new(), "is not UTF-8 or UTF-16")),
        [0xFF, 0xFE, rest @ ..] | rest @ [_, 0, ..] => utf16(rest, u16::from_le_bytes),
        [0xFE, 0xFF, rest @ ..] | rest @ [0, _, ..] => utf16(rest, u16::from_be_bytes),
        [0xEF, 0xBB, 0xBF, rest @ ..] | rest => utf8(rest),
    };
    let decoded = decoded.and_then(|text| match text.find('\0') {
        Some(at) => Err((text[..at].to_owned(), "has a NUL character")),
        None => Ok(text),
    });
    match decoded {
        Ok(text) if text.contains('\r') => Ok(unify_line_ends(&text).into()),
        Ok(text) => Ok(text),
        Err((before, fault)) => {
            let before = unify_line_ends(&before);
            let line = before.split('\n').count() as u32;
            let column = before.chars().rev().take_while(|&it| it != '\n').count() as u32 + 1;
            let error = Diagnostic::error("bad-encoding", format!("the file {fault}"))
                .at(&Span { file: file.clone(), line, column, length: 1 })
                .help("save it as UTF-8 text");
            Err(error.into())
        }
    }
}

fn unify_line_ends(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}

/// A failure has the text that came before it.
type Decoded<'a> = Result<Cow<'a, str>, (String, &'static str)>;

fn utf8(content: &[u8]) -> Decoded<'_> {
    std::str::from_utf8(content).map(Cow::from).map_err(|error| {
        let before = String::from_utf8_lossy(&content[..error.valid_up_to()]);
        (before.into_owned(), "has a byte that is not UTF-8, as in Latin-1 or Windows-1252")
    })
}

fn utf16(content: &[u8], unit: fn([u8; 2]) -> u16) -> Decoded<'static> {
    let (pairs, odd_byte) = content.as_chunks();
    let mut text = String::with_capacity(pairs.len());
    for character in char::decode_utf16(pairs.iter().copied().map(unit)) {
        match character {
            Ok(character) => text.push(character),
            Err(_) => return Err((text, "has half of a UTF-16 character")),
        }
    }
    match odd_byte {
        [] => Ok(text.into()),
        _ => Err((text, "ends in half of a UTF-16 character")),
    }
}
