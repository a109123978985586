//! Words, with their quotes and substitutions, and the blanks between them.

use super::{Read, Reader, Stop, unclosed};
use crate::pasted;

impl<'a> Reader<'a> {
    /// Passes spaces, continued lines and a comment, but no line's end.
    pub(super) fn blanks(&mut self) {
        while self.take(" ")
            || self.take("\t")
            || self.take("\r")
            || self.take("\\\n")
            || self.take("\\\r\n")
        {}
        if self.peek() == Some(b'#') {
            self.at += self.rest().iter().take_while(|it| **it != b'\n').count();
        }
    }

    /// Passes a line's end, and the here-documents that follow it. One that never ends takes the
    /// rest of the script with it, which shells allow and nobody means.
    pub(super) fn newline(&mut self) -> bool {
        if !self.take("\n") {
            return false;
        }
        for (last, tabs_go) in std::mem::take(&mut self.documents) {
            while self.at < self.text.len() {
                let line = self.rest().split(|it| *it == b'\n').next().unwrap_or_default();
                let tabs = line.iter().take_while(|it| tabs_go && **it == b'\t').count();
                let bare = line[tabs..].strip_suffix(b"\r").unwrap_or(&line[tabs..]);
                // bash lets the `)` of a substitution follow at once.
                if self.depth > 0
                    && bare.strip_prefix(last.as_bytes()).is_some_and(|it| it.starts_with(b")"))
                {
                    self.at += tabs + last.len();
                    break;
                }
                self.at += line.len() + 1;
                if bare == last.as_bytes() {
                    break;
                }
            }
        }
        true
    }

    /// As it is written. Empty if an operator or the end comes first.
    pub(super) fn word(&mut self) -> Read<&'a str> {
        let start = self.at;
        while let Some(byte) = self.peek() {
            let before = self.text.as_bytes()[start..self.at].last();
            match byte {
                // An array, or one of bash's patterns.
                b'(' if before.is_some_and(|it| b"=?*+@!".contains(it))
                    && !self.rest().starts_with(b"()") =>
                {
                    self.balanced("(", ")", before == Some(&b'='))?;
                }
                b'(' if before == Some(&b'=') => self.at += 2,
                b'<' | b'>' if self.rest().get(1) == Some(&b'(') => self.substitution(2)?,
                b' ' | b'\t' | b'\r' | b'\n' | b';' | b'&' | b'|' | b'(' | b')' | b'<' | b'>' => {
                    break;
                }
                0 => return Err(Stop::Enough),
                _ if self.quoted()? => {}
                _ => {
                    self.pasted.extend(pasted::fault(self.text, self.at, "the command"));
                    self.at += 1;
                }
            }
        }
        Ok(self.text.get(start..self.at.min(self.text.len())).unwrap_or_default())
    }

    /// Passes a quote, an escape or a substitution, if one starts here.
    fn quoted(&mut self) -> Read<bool> {
        let start = self.at;
        if self.take("$'") {
            self.until(start, "$'", b'\'', true)?;
        } else if self.take("'") {
            self.until(start, "'", b'\'', false)?;
            self.note_pasted_in_url(start);
        } else if self.take("\"") {
            while !self.take("\"") {
                if self.peek().is_none() {
                    return Err(unclosed(start, "\"", "\""));
                }
                self.at += usize::from(!self.expansion()?);
            }
            self.note_pasted_in_url(start);
        } else {
            return self.expansion();
        }
        Ok(true)
    }

    /// Passes what has a meaning even between double quotes, if that starts here.
    fn expansion(&mut self) -> Read<bool> {
        let (start, rest) = (self.at, self.rest());
        match rest {
            [b'\\', ..] | [b'$', b'$', ..] => self.at = (self.at + 2).min(self.text.len()),
            [b'`', ..] => {
                self.at += 1;
                self.until(start, "`", b'`', true)?;
            }
            [b'$', b'(', b'(', ..] => {
                self.at += 1;
                self.balanced("(", ")", false)?;
            }
            [b'$', b'(', ..] => self.substitution(2)?,
            [b'$', b'{', ..] => self.parameter()?,
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn until(&mut self, start: usize, opener: &str, closer: u8, has_escapes: bool) -> Read {
        loop {
            let byte = self
                .peek()
                .ok_or_else(|| unclosed(start, opener, &char::from(closer).to_string()))?;
            self.at += if byte == b'\\' && has_escapes { 2 } else { 1 };
            if byte == closer {
                return Ok(());
            }
        }
    }

    /// `${...}`. Shells differ on what a lone `'` means in one, so it is taken either way.
    fn parameter(&mut self) -> Read {
        let start = self.at;
        self.at += 2;
        self.nested(|this| {
            while !this.take("}") {
                let line = this.rest().split(|it| *it == b'\n').next().unwrap_or_default();
                let is_lone = line.first() == Some(&b'\'') && !line[1..].contains(&b'\'');
                if this.peek().is_none() {
                    return Err(unclosed(start, "${", "}"));
                }
                this.at += usize::from(is_lone || !this.quoted()?);
            }
            Ok(())
        })
    }

    fn substitution(&mut self, length: usize) -> Read {
        let start = self.at;
        self.at += length;
        let opener = self.text.get(start..self.at).unwrap_or("(");
        let outer = std::mem::take(&mut self.documents);
        let result = self.commands(&[")"], Some((start, opener)));
        self.documents.splice(..0, outer);
        result.map(drop)
    }

    /// From the `opener` that is here to its `closer`, where only quotes and nesting count.
    pub(super) fn balanced(&mut self, opener: &str, closer: &str, has_comments: bool) -> Read {
        let start = self.at;
        self.at += opener.len();
        self.nested(|this| {
            while !this.take(closer) {
                match this.peek().ok_or_else(|| unclosed(start, opener, closer))? {
                    b' ' | b'\t' | b'\n' | b'#' if has_comments && this.follows_blank() => {
                        this.at += usize::from(this.peek() != Some(b'#'));
                        this.blanks();
                    }
                    _ if this.rest().starts_with(opener.as_bytes()) => {
                        this.balanced(opener, closer, false)?
                    }
                    _ => this.at += usize::from(!this.quoted()?),
                }
            }
            Ok(())
        })
    }

    fn follows_blank(&self) -> bool {
        self.peek() != Some(b'#') || b" \t\n(".contains(&self.text.as_bytes()[self.at - 1])
    }

    /// Quoted text may be prose, but a URL is not.
    fn note_pasted_in_url(&mut self, start: usize) {
        let quoted = self.text.get(start..self.at).unwrap_or_default();
        if quoted.contains("://") && !quoted.contains([' ', '\n']) {
            self.pasted.extend(pasted::in_word(self.text, start..self.at, "the URL"));
        }
    }
}
