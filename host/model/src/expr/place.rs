//! Finds where in its file a stretch of a string was written.

use std::ops::Range;

use crate::Span;

/// Says that the character at byte `offset` of a string is at this place in its file, and that
/// those after it follow on from there. Anchors are given in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Anchor {
    pub offset: usize,
    pub line: u32,
    pub column: u32,
}

pub(super) struct Source<'a> {
    pub text: &'a str,
    pub whole: &'a Span,
    anchors: &'a [Anchor],
    /// The last place found. Parsing asks for places in order, so the text is counted once.
    cursor: Anchor,
}

impl<'a> Source<'a> {
    pub fn new(text: &'a str, whole: &'a Span, anchors: &'a [Anchor]) -> Self {
        Self { text, whole, anchors, cursor: start_of(whole) }
    }

    pub fn span(&mut self, range: Range<usize>) -> Span {
        let passed = self.anchors.partition_point(|anchor| anchor.offset <= range.start);
        let anchor = self.anchors[..passed].last().copied().unwrap_or(start_of(self.whole));
        let behind = self.cursor.offset > anchor.offset && self.cursor.offset <= range.start;
        let Anchor { offset, mut line, mut column } = if behind { self.cursor } else { anchor };
        for character in self.text.get(offset..range.start).unwrap_or_default().chars() {
            (line, column) = match character {
                '\n' => (line.saturating_add(1), self.whole.column),
                _ => (line, column.saturating_add(1)),
            };
        }
        self.cursor = Anchor { offset: range.start, line, column };
        let stretch = self.text.get(range).unwrap_or_default();
        let length = stretch.chars().take_while(|&character| character != '\n').count();
        Span { file: self.whole.file.clone(), line, column, length: length.max(1) as u32 }
    }
}

fn start_of(span: &Span) -> Anchor {
    Anchor { offset: 0, line: span.line, column: span.column }
}
