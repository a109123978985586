//! YAML wants the later lines of a quoted text, a `[...]` or a `{...}` indented past its key.
//! PyYAML does not, and templates rely on that. The spaces mean nothing there, so they can be added.

use std::collections::BTreeMap;

use mortise_model::Span;

/// How many spaces go before each line, by its number.
#[derive(Default)]
pub(super) struct Margins(BTreeMap<u32, u32>);

impl Margins {
    pub fn of(&self, line: u32) -> u32 {
        self.0.get(&line).copied().unwrap_or(0)
    }

    pub fn total(&self) -> u64 {
        self.0.values().copied().map(u64::from).sum()
    }

    pub fn apply(&self, text: &str) -> String {
        let lines = (1..).zip(text.split_inclusive('\n'));
        lines.map(|(number, line)| " ".repeat(self.of(number) as usize) + line).collect()
    }

    /// Adds those for the value that is open on the line `fault`. `text` is the file from `start`,
    /// which is before that value and inside no other. None if that is no help.
    pub fn widen(&mut self, text: &str, start: &Span, fault: u32) -> Option<()> {
        let (mut scan, before) = (Scan::default(), self.0.len());
        let mut margin = 0;
        for (number, line) in (start.line..).zip(text.split('\n')) {
            if scan.is_open() {
                self.0.entry(number).or_insert(margin);
            }
            if let Some(opener) = scan.line(line) {
                margin = opener + if number == start.line { start.column } else { 1 };
            }
            if number >= fault && !scan.is_open() {
                return (self.0.len() > before).then_some(());
            }
        }
        None
    }
}

/// Knows just enough YAML to tell a quote or a bracket from the same sign in unquoted text.
#[derive(Default)]
struct Scan {
    depth: usize,
    quote: Option<char>,
    in_text: bool,
}

impl Scan {
    fn is_open(&self) -> bool {
        self.depth > 0 || self.quote.is_some()
    }

    /// Gives how many characters are before the last outermost quote or bracket that it opens.
    fn line(&mut self, line: &str) -> Option<u32> {
        self.in_text &= self.depth > 0;
        let (mut characters, mut opener) = ((0..).zip(line.chars()).peekable(), None);
        let mut after_space = true;
        while let Some((column, character)) = characters.next() {
            let was_open = self.is_open();
            let before_space = characters.peek().is_none_or(|(_, next)| next.is_whitespace());
            match (self.quote, character) {
                (Some('"'), '\\') => _ = characters.next(),
                (Some(quote), _) => self.quote = (character != quote).then_some(quote),
                (_, '#') if after_space => break,
                (_, '"' | '\'') if !self.in_text => self.quote = Some(character),
                (_, '[' | '{') if self.depth > 0 || !self.in_text => {
                    (self.depth, self.in_text) = (self.depth + 1, false);
                }
                (_, ']' | '}') if self.depth > 0 => {
                    (self.depth, self.in_text) = (self.depth - 1, false)
                }
                (_, ',') if self.depth > 0 => self.in_text = false,
                (_, ':') if before_space || !self.in_text => self.in_text = false,
                (_, '-' | '?') if before_space => {}
                (_, '!' | '&') if !self.in_text => {
                    while characters.next_if(|(_, it)| !" \t,[]{}".contains(*it)).is_some() {}
                }
                _ => self.in_text |= !character.is_whitespace(),
            }
            after_space = character.is_whitespace();
            opener = if !was_open && self.is_open() { Some(column) } else { opener };
        }
        opener
    }
}
