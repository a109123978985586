//! What CEL's tokens tell and its syntax tree does not: where things start and end.

use std::ops::Range;

use cel::parser::pratt_parser::{Lexer, Token, TokenKind};

/// Ends after the first token that is an error.
fn lex(code: &str) -> impl Iterator<Item = Token> {
    let mut lexer = Lexer::new(code);
    let mut failed = false;
    std::iter::from_fn(move || {
        let token = (!failed).then(|| lexer.lex())?;
        failed = token.kind == TokenKind::TokError;
        (token.kind != TokenKind::TokEnd).then_some(token)
    })
    .filter(|token| !matches!(token.kind, TokenKind::TokWhitespace | TokenKind::TokComment))
}

/// How many bytes come before the `}}` that ends an expression: not one in a string or a map.
pub(super) fn expression_length(code: &str) -> Option<usize> {
    let first = code.find("}}")?;
    if !code[..first].contains(['{', '"', '\'']) {
        return Some(first);
    }
    let mut depth = 0_usize;
    let close = lex(code).find(|token| {
        match token.kind {
            TokenKind::TokLeftBrace => depth += 1,
            TokenKind::TokRightBrace if depth > 0 => depth -= 1,
            TokenKind::TokRightBrace => return code[token.start..].starts_with("}}"),
            _ => {}
        }
        false
    });
    // With an open string or map, the parser can say more than "never closed".
    Some(close.map_or(first, |token| token.start))
}

pub(super) struct Tokens<'a> {
    code: &'a str,
    tokens: Vec<Token>,
    next: usize,
}

impl<'a> Tokens<'a> {
    pub fn new(code: &'a str) -> Self {
        Self { code, tokens: lex(code).collect(), next: 0 }
    }

    /// The offset of the first thing that is no token.
    pub fn fault(&self) -> Option<usize> {
        let last = self.tokens.last().filter(|token| token.kind == TokenKind::TokError)?;
        Some(self.code.floor_char_boundary(last.start))
    }

    /// No syntax tree is deeper than this.
    pub fn operators(&self) -> usize {
        let operator = |token: &&Token| {
            let text = &self.code[token.start..token.end];
            let punctuation = |first: char| "+-*/%<>=!&|?.([{".contains(first);
            text == "in" || (text.len() <= 2 && text.starts_with(punctuation))
        };
        self.tokens.iter().filter(operator).count()
    }

    /// Moves to the next use of `name`, and gives the extent of the path that starts there.
    pub fn path(&mut self, name: &str) -> Option<Range<usize>> {
        let kind = |at: usize| self.tokens.get(at).map(|token| token.kind);
        let first = (self.next..self.tokens.len()).find(|&at| {
            self.code[self.tokens[at].start..self.tokens[at].end] == *name
                && kind(at.wrapping_sub(1)) != Some(TokenKind::TokDot)
                && kind(at + 1) != Some(TokenKind::TokLeftParen)
        })?;
        self.next = first + 1;
        let (mut last, mut depth) = (first, 0);
        while let Some(following) = kind(last + 1) {
            match following {
                TokenKind::TokLeftBracket => depth += 1,
                TokenKind::TokRightBracket if depth > 0 => depth -= 1,
                _ if depth > 0 => {}
                TokenKind::TokDot if kind(last + 3) != Some(TokenKind::TokLeftParen) => last += 1,
                _ => break,
            }
            last += 1;
        }
        Some(self.tokens[first].start..self.tokens.get(last)?.end)
    }
}
