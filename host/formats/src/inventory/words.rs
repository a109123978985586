//! Splits a host's line into words, as Python's `shlex` does.
//!
//! That is not quite a shell: a `#` starts a comment even inside a word, and in double quotes a
//! backslash escapes only a quote or itself.

use std::ops::Range;

pub(super) struct Word {
    pub text: String,
    /// In characters from the start of the line.
    pub place: Range<usize>,
}

/// The place of the quote or the backslash that the line ends in the middle of.
pub(super) enum Unfinished {
    Quote(usize),
    Escape(usize),
}

/// The words before a mistake are given with it.
pub(super) fn split(line: &str) -> (Vec<Word>, Option<Unfinished>) {
    let mut words = Vec::new();
    let mut rest = line.chars().enumerate().peekable();
    loop {
        while rest.next_if(|(_, it)| matches!(it, ' ' | '\t')).is_some() {}
        let Some(&(start, _)) = rest.peek().filter(|(_, it)| *it != '#') else {
            return (words, None);
        };
        let mut word = Word { text: String::new(), place: start..start };
        let mut quote = None;
        while let Some((at, it)) =
            rest.next_if(|(_, it)| quote.is_some() || !matches!(it, ' ' | '\t' | '#'))
        {
            word.place.end = at + 1;
            match (quote, it) {
                (None, '\'' | '"') => quote = Some((at, it)),
                (Some((_, opener)), _) if it == opener => quote = None,
                (None, '\\') => match rest.next() {
                    Some((_, escaped)) => word.text.push(escaped),
                    None => return (words, Some(Unfinished::Escape(at))),
                },
                (Some((_, '"')), '\\') => {
                    let escaped = rest.next_if(|(_, it)| matches!(it, '"' | '\\'));
                    word.text.push(escaped.map_or('\\', |(_, it)| it));
                }
                _ => word.text.push(it),
            }
        }
        if let Some((at, _)) = quote {
            return (words, Some(Unfinished::Quote(at)));
        }
        words.push(word);
    }
}
