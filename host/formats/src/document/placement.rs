//! Finds where the characters of a scalar were written, through quotes, escapes and folding.

use std::sync::Arc;

use mortise_model::Span;
use mortise_model::expr::Anchor;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Quoting {
    None,
    Single,
    Double,
    Block,
}

/// `raw` is the file from the start of `span`, and `text` is the scalar that was read there.
pub(super) fn anchors(
    raw: &str,
    text: &str,
    quoting: Quoting,
    span: &Span,
) -> Option<Arc<[Anchor]>> {
    if !text.contains("${") {
        return None;
    }
    let mut cursor = Cursor { raw, line: span.line, column: span.column };
    match quoting {
        Quoting::None => {}
        Quoting::Single | Quoting::Double => cursor.skip(1),
        Quoting::Block => cursor.skip(raw.chars().take_while(|&it| it != '\n').count()),
    }
    let mut anchors = Vec::new();
    let mut expected = None;
    for (offset, character) in text.char_indices() {
        if character == '\n' {
            expected = None;
        } else if !character.is_whitespace() {
            cursor.skip_blanks(quoting);
            let Cursor { line, column, .. } = cursor;
            if expected.replace((line, column)) != Some((line, column)) {
                anchors.push(Anchor { offset, line, column });
            }
            cursor.skip(cursor.next_length(quoting));
        }
        expected = expected.map(|(line, column)| (line, column + 1));
    }
    Some(anchors.into())
}

/// Moves `span` from the start of `raw` past a node's tag and anchor, and gives what is left.
pub(super) fn skip_properties<'a>(raw: &'a str, span: &mut Span) -> &'a str {
    let mut cursor = Cursor { raw, line: span.line, column: span.column };
    while cursor.raw.starts_with(['!', '&', '#']) {
        let is_comment = cursor.raw.starts_with('#');
        let ends = |it: char| it == '\n' || (!is_comment && " \t,[]{}".contains(it));
        cursor.skip(cursor.raw.chars().take_while(|&it| !ends(it)).count());
        cursor.skip_blanks(Quoting::None);
    }
    (span.line, span.column) = (cursor.line, cursor.column);
    cursor.raw
}

/// How many characters of its first line the scalar at the start of `raw` takes.
pub(super) fn quoted_length(raw: &str, quoting: Quoting) -> u32 {
    let mut cursor = Cursor { raw, line: 0, column: 0 };
    let quote = if quoting == Quoting::Single { '\'' } else { '"' };
    cursor.skip(1);
    while !(cursor.raw.is_empty() || cursor.raw.starts_with('\n') || cursor.raw.starts_with("\\\n"))
    {
        let length = cursor.next_length(quoting);
        if length == 1 && cursor.raw.starts_with(quote) {
            return cursor.column + 1;
        }
        cursor.skip(length);
    }
    cursor.column
}

/// Finds the text at a place. Events come nearly in order, so the file is passed about once.
pub(super) struct Source<'a> {
    text: &'a str,
    rest: &'a str,
    line: u32,
    column: u32,
}

impl<'a> Source<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, rest: text, line: 1, column: 1 }
    }

    pub fn from(&mut self, span: &Span) -> &'a str {
        if span.line < self.line {
            (self.rest, self.line, self.column) = (self.text, 1, 1);
        } else if span.line == self.line && span.column < self.column {
            let passed = self.text[..self.text.len() - self.rest.len()].char_indices();
            let back = passed.rev().nth((self.column - span.column - 1) as usize);
            (self.rest, self.column) = (&self.text[back.map_or(0, |(at, _)| at)..], span.column);
        }
        while self.line < span.line {
            self.rest = self.rest.split_once('\n').map_or("", |(_, rest)| rest);
            (self.line, self.column) = (self.line + 1, 1);
        }
        let mut rest = self.rest.chars();
        rest.by_ref().take((span.column - self.column) as usize).for_each(drop);
        (self.rest, self.column) = (rest.as_str(), span.column);
        self.rest
    }
}

struct Cursor<'a> {
    raw: &'a str,
    line: u32,
    column: u32,
}

impl Cursor<'_> {
    fn skip(&mut self, count: usize) {
        let mut rest = self.raw.chars();
        for character in rest.by_ref().take(count) {
            (self.line, self.column) = match character {
                '\n' => (self.line + 1, 1),
                _ => (self.line, self.column + 1),
            };
        }
        self.raw = rest.as_str();
    }

    fn skip_blanks(&mut self, quoting: Quoting) {
        loop {
            match self.raw.strip_prefix('\\').filter(|_| quoting == Quoting::Double) {
                Some(escape) if escape.starts_with(|it| "ntrvfNLP_ \t\n".contains(it)) => {
                    self.skip(2);
                }
                None if self.raw.starts_with(char::is_whitespace) => self.skip(1),
                _ => return,
            }
        }
    }

    /// How many characters spell the next one.
    fn next_length(&self, quoting: Quoting) -> usize {
        match (quoting, self.raw.as_bytes()) {
            (Quoting::Double, [b'\\', b'x', ..]) => 4,
            (Quoting::Double, [b'\\', b'u', b'd' | b'D', b'8'..=b'9' | b'a'..=b'b', ..]) => 12,
            (Quoting::Double, [b'\\', b'u', ..]) => 6,
            (Quoting::Double, [b'\\', b'U', ..]) => 10,
            (Quoting::Double, [b'\\', ..]) | (Quoting::Single, [b'\'', b'\'', ..]) => 2,
            _ => 1,
        }
    }
}
