//! Reads JSON, allowing comments and trailing commas.
//!
//! A YAML parser will not do for this: it refuses escaped surrogate pairs, and it holds every
//! token of a document that starts with a bracket until that bracket closes.

use std::sync::Arc;

use mortise_model::{Diagnostic, Limits, Span};

use super::placement::{self, Quoting};
use super::{Content, Entry, Node, Parsed, SYNTAX, Scalar, Style, tree};

pub(super) fn parse(file: &Arc<str>, text: &str, limits: &Limits) -> Parsed {
    let mut json = Json { file, limits, rest: text, line: 1, column: 1, mistakes: Vec::new() };
    let root = json.value(1)?;
    json.skip_blanks()?;
    if !json.rest.is_empty() {
        return Err(json.expected("the end of the file", "look for a bracket that closes early"));
    }
    Ok((root, json.mistakes))
}

struct Json<'a> {
    file: &'a Arc<str>,
    limits: &'a Limits,
    rest: &'a str,
    line: u32,
    column: u32,
    mistakes: Vec<Diagnostic>,
}

type Read<T> = Result<T, Box<Diagnostic>>;

impl<'a> Json<'a> {
    fn here(&self) -> Span {
        Span { file: self.file.clone(), line: self.line, column: self.column, length: 1 }
    }

    fn expected(&self, what: &str, help: &str) -> Box<Diagnostic> {
        let (found, help) = match self.rest.chars().next() {
            None => (", found the end of the file".into(), "close each `{` and `[`"),
            Some(pasted) if !pasted.is_ascii() => (
                format!(", found U+{:04X}", pasted as u32),
                "it may have been pasted: type it again as a plain space or quote",
            ),
            Some(_) => (String::new(), help),
        };
        let error = Diagnostic::error(SYNTAX, format!("this is not JSON: expected {what}{found}"));
        error.at(&self.here()).help(help).into()
    }

    fn take(&mut self, bytes: usize) -> &'a str {
        let taken;
        (taken, self.rest) = self.rest.split_at(bytes);
        for character in taken.chars() {
            (self.line, self.column) = match character {
                '\n' => (self.line + 1, 1),
                _ => (self.line, self.column + 1),
            };
        }
        taken
    }

    fn skip_blanks(&mut self) -> Read<()> {
        loop {
            self.take(self.rest.len() - self.rest.trim_ascii_start().len());
            if self.rest.starts_with("//") {
                self.take(self.rest.find('\n').unwrap_or(self.rest.len()));
            } else if let Some(comment) = self.rest.strip_prefix("/*") {
                let unclosed = || self.expected("this comment to end", "end it with `*/`");
                let length = comment.find("*/").ok_or_else(unclosed)?;
                self.take(length + "/**/".len());
            } else {
                return Ok(());
            }
        }
    }

    fn accept(&mut self, mark: char) -> Read<bool> {
        self.skip_blanks()?;
        Ok(self.rest.starts_with(mark).then(|| self.take(1)).is_some())
    }

    fn value(&mut self, depth: usize) -> Read<Node> {
        self.skip_blanks()?;
        let mut span = self.here();
        let content = match self.rest.chars().next() {
            Some('[') => Content::List(self.members(depth, ']', Self::value)?.into()),
            Some('{') => {
                let mut entries = self.members(depth, '}', Self::entry)?;
                tree::drop_duplicates(&mut entries, &mut self.mistakes);
                Content::Map(entries.into())
            }
            Some('"') => {
                let raw = self.rest;
                let text = self.string()?;
                let anchors = placement::anchors(raw, &text, Quoting::Double, &span);
                Content::Scalar(Scalar { text, style: Style::Text, anchors })
            }
            _ => Content::Scalar(self.word()?),
        };
        if self.line == span.line {
            span.length = self.column - span.column;
        }
        Ok(Node { span, tag: None, content })
    }

    fn members<T>(
        &mut self,
        depth: usize,
        close: char,
        member: fn(&mut Self, usize) -> Read<T>,
    ) -> Read<Vec<T>> {
        tree::check_depth(depth, self.limits, &self.here())?;
        self.take(1);
        let mut members = Vec::new();
        while !self.accept(close)? {
            members.push(member(self, depth + 1)?);
            if !self.accept(',')? && !self.rest.starts_with(close) {
                return Err(self.expected(&format!("`,` or `{close}`"), "add it before this"));
            }
        }
        Ok(members)
    }

    fn entry(&mut self, depth: usize) -> Read<Entry> {
        if !self.rest.starts_with('"') {
            return Err(self.expected("a key", "put each key in double quotes"));
        }
        let mut key_span = self.here();
        let key = self.string()?;
        key_span.length = self.column - key_span.column;
        if !self.accept(':')? {
            return Err(self.expected("`:`", "add it after the key"));
        }
        Ok(Entry { key, key_span, value: self.value(depth)? })
    }

    fn string(&mut self) -> Read<Arc<str>> {
        let mut escaped = true;
        let end = self.rest.bytes().position(|byte| {
            let ends = byte == b'\n' || (byte == b'"' && !escaped);
            escaped = byte == b'\\' && !escaped;
            ends
        });
        let Some(end) = end.filter(|&end| self.rest[end..].starts_with('"')) else {
            return Err(
                self.expected("this string to end on its line", "write a line end as `\\n`")
            );
        };
        let text = if self.rest[..end].contains('\\') {
            let bad =
                |_| self.expected("valid escapes", "write a backslash as `\\\\`, a tab `\\t`");
            serde_json::from_str::<String>(&self.rest[..=end]).map_err(bad)?.into()
        } else {
            self.rest[1..end].into()
        };
        self.take(end + 1);
        Ok(text)
    }

    fn word(&mut self) -> Read<Scalar> {
        let in_word = |byte: &u8| byte.is_ascii_alphanumeric() || b"+-.".contains(byte);
        let word = &self.rest[..self.rest.bytes().take_while(in_word).count()];
        let style = match word {
            "true" | "false" | "null" => Style::Plain,
            _ if word.parse::<serde_json::Number>().is_ok() => Style::Number,
            _ => return Err(self.expected("a value", "put text in double quotes")),
        };
        Ok(Scalar { text: self.take(word.len()).into(), style, anchors: None })
    }
}
