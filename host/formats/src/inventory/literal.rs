//! The values in an INI inventory: a Python literal if the text is one, and otherwise the text.

use std::sync::LazyLock;

use mortise_model::Json;
use regex::Regex;
use serde_json::{Map, Number};

use super::regex;
use crate::document::yaml11::{key_text, whole};

/// None if brackets are nested more than `nesting` deep.
pub(super) fn value(text: &str, nesting: usize) -> Option<Json> {
    let mut parser = Parser { rest: text, room: nesting, too_deep: false };
    match parser.sequence(None) {
        Some(literal) => Some(literal),
        None => (!parser.too_deep).then(|| text.into()),
    }
}

/// Each method gives None for what is no literal, or is one that JSON cannot hold.
struct Parser<'a> {
    rest: &'a str,
    room: usize,
    too_deep: bool,
}

impl Parser<'_> {
    fn skip_blanks(&mut self) {
        self.rest = self.rest.trim_start_matches([' ', '\t']);
        if self.rest.starts_with('#') {
            self.rest = "";
        }
    }

    fn accept(&mut self, mark: &str) -> bool {
        self.skip_blanks();
        self.rest.strip_prefix(mark).map(|rest| self.rest = rest).is_some()
    }

    /// Takes the closing bracket, or with none sees the end of the text.
    fn ends(&mut self, close: Option<&str>) -> bool {
        self.skip_blanks();
        close.map_or(self.rest.is_empty(), |close| self.accept(close))
    }

    /// One value, or a tuple if there is a comma.
    fn sequence(&mut self, close: Option<&str>) -> Option<Json> {
        let first = self.value()?;
        if self.ends(close) {
            return Some(first);
        }
        self.accept(",").then_some(())?;
        Some([first].into_iter().chain(self.items(close, Self::value)?).collect())
    }

    fn items<T>(
        &mut self,
        close: Option<&str>,
        item: fn(&mut Self) -> Option<T>,
    ) -> Option<Vec<T>> {
        let mut items = Vec::new();
        while !self.ends(close) {
            items.push(item(self)?);
            if !self.accept(",") {
                return self.ends(close).then_some(items);
            }
        }
        Some(items)
    }

    fn value(&mut self) -> Option<Json> {
        self.skip_blanks();
        if self.rest.starts_with(['(', '[', '{']) {
            self.too_deep = self.room == 0;
            self.room = self.room.checked_sub(1)?;
            let value = self.bracketed();
            self.room += 1;
            return value;
        }
        for (word, value) in [("True", true.into()), ("False", false.into()), ("None", Json::Null)]
        {
            if self.accept(word) {
                return Some(value);
            }
        }
        let Some(first) = self.string_prefix() else { return self.number() };
        // Strings that follow each other are one, unless only some are bytes.
        let mut text = String::new();
        while let Some(prefix) = self.string_prefix() {
            (prefix.contains('b') == first.contains('b')).then_some(())?;
            self.string(prefix, &mut text)?;
            self.skip_blanks();
        }
        Some(text.into())
    }

    fn bracketed(&mut self) -> Option<Json> {
        if self.accept("[") {
            self.items(Some("]"), Self::value).map(Json::Array)
        } else if self.accept("{") {
            self.items(Some("}"), Self::entry).map(|entries| Map::from_iter(entries).into())
        } else if self.accept("(") && self.accept(")") {
            Some(Json::Array(Vec::new()))
        } else {
            self.sequence(Some(")"))
        }
    }

    fn entry(&mut self) -> Option<(String, Json)> {
        let key = self.value().filter(|key| !key.is_array() && !key.is_object())?;
        self.accept(":").then_some(())?;
        Some((key_text(key), self.value()?))
    }

    fn number(&mut self) -> Option<Json> {
        static NUMBER: LazyLock<Regex> = LazyLock::new(|| {
            let digits = "[0-9](?:_?[0-9])*";
            let exponent = format!("e[-+]?{digits}");
            let point = format!(r"(?:{digits})?\.{digits}|{digits}\.");
            let based = "0x(?:_?[0-9a-f])+|0o(?:_?[0-7])+|0b(?:_?[01])+";
            let float = format!("(?:{point})(?:{exponent})?|{digits}{exponent}");
            regex(&format!("(?i-u)^(?:{based}|{float}|[1-9](?:_?[0-9])*|0(?:_?0)*)"))
        });
        let negative = !self.accept("+") && self.accept("-");
        self.skip_blanks();
        self.rest.starts_with(|first: char| first == '.' || first.is_ascii_digit()).then_some(())?;
        let written;
        (written, self.rest) = self.rest.split_at(NUMBER.find(self.rest)?.end());
        let digits = written.replace('_', "").to_ascii_lowercase();
        match digits.split_at_checked(2) {
            Some(("0x", digits)) => whole(negative, digits, 16),
            Some(("0o", digits)) => whole(negative, digits, 8),
            Some(("0b", digits)) => whole(negative, digits, 2),
            _ if digits.contains(['.', 'e']) => {
                let size: f64 = digits.parse().ok()?;
                Number::from_f64(if negative { -size } else { size }).map(Json::Number)
            }
            _ => whole(negative, &digits, 10),
        }
    }

    /// The letters before the quote, if a string starts here.
    fn string_prefix(&self) -> Option<&'static str> {
        ["", "r", "u", "b", "rb", "br"].into_iter().find(|prefix| {
            self.rest.split_at_checked(prefix.len()).is_some_and(|(start, after)| {
                start.eq_ignore_ascii_case(prefix) && after.starts_with(['\'', '"'])
            })
        })
    }

    fn string(&mut self, prefix: &str, text: &mut String) -> Option<()> {
        let start = &self.rest[prefix.len()..];
        let quote = ["'''", "\"\"\"", "'", "\""].into_iter().find(|it| start.starts_with(it))?;
        self.rest = &start[quote.len()..];
        while !self.rest.starts_with(quote) {
            match self.character()? {
                '\\' if prefix.contains('r') => text.extend(['\\', self.character()?]),
                '\\' => text.push(self.escape()?),
                plain => text.push(plain),
            }
        }
        self.rest = &self.rest[quote.len()..];
        Some(())
    }

    fn character(&mut self) -> Option<char> {
        let character = self.rest.chars().next()?;
        self.rest = &self.rest[character.len_utf8()..];
        Some(character)
    }

    /// What follows a backslash. If that is no escape, the backslash stands for itself.
    fn escape(&mut self) -> Option<char> {
        const NAMES: &str = "\\'\"abfnrtv";
        const MEANINGS: &[u8] = b"\\'\"\x07\x08\x0c\n\r\t\x0b";
        let first = self.rest.chars().next()?;
        let (start, length, radix) = match first {
            '0'..='7' => (0, self.rest.chars().take(3).take_while(|it| it.is_digit(8)).count(), 8),
            'x' => (1, 2, 16),
            'u' => (1, 4, 16),
            'U' => (1, 8, 16),
            // `\N{...}` would need the name of every character in Unicode.
            'N' => return None,
            _ => {
                let Some(at) = NAMES.find(first) else { return Some('\\') };
                self.character();
                return Some(MEANINGS[at].into());
            }
        };
        let digits;
        (digits, self.rest) = self.rest[start..].split_at_checked(length)?;
        char::from_u32(
            digits.chars().try_fold(0, |code, it| Some(code * radix + it.to_digit(radix)?))?,
        )
    }
}
