//! Lists of commands, and the compound commands that hold them.

use super::{Read, Reader, Stop, unclosed};

/// These can only end something.
const CLOSERS: [&str; 11] =
    ["then", "elif", "else", "fi", "do", "done", "esac", "}", ")", ";;", ";&"];

/// A keyword, and where it was written.
type Opener<'a> = (usize, &'a str);

impl<'a> Reader<'a> {
    /// Reads up to and past one of `closers`, and gives it. With no opener it reads to the end.
    pub(super) fn commands(&mut self, closers: &[&str], opener: Option<Opener>) -> Read<&'a str> {
        self.nested(|this| {
            let (mut count, mut dangling) = (0, None);
            loop {
                this.blanks();
                let start = this.at;
                if this.newline() {
                    continue;
                }
                let token = this.token()?;
                let is_closer = CLOSERS.contains(&token);
                if let Some((at, operator)) =
                    dangling.take().filter(|_| is_closer || token.is_empty())
                {
                    return Err(broken(
                        at,
                        operator,
                        "has no command after it",
                        "add one, or remove it",
                    ));
                }
                match (token, opener) {
                    ("", None) => return Ok(""),
                    ("", Some((at, opener))) => {
                        return Err(unclosed(at, opener, closers.last().unwrap_or(&"")));
                    }
                    (_, Some((at, opener))) if closers.contains(&token) => {
                        let may_be_empty =
                            opener.ends_with('(') && opener != "(" || opener == "case";
                        if count == 0 && !may_be_empty {
                            return Err(broken(
                                at,
                                opener,
                                "has no command in it",
                                "add one, such as `:`",
                            ));
                        }
                        return Ok(token);
                    }
                    _ if is_closer => return Err(stray(start, token, closers, opener)),
                    ("&&" | "||" | "|" | ";" | "&", _) => {
                        let help = "put it at the end of the command before, or remove it";
                        return Err(broken(start, token, "has no command before it", help));
                    }
                    _ => {}
                }
                let is_compound = this.command(start, token)?;
                count += 1;
                dangling = this.rest_of_command(is_compound)?;
            }
        })
    }

    /// An operator or a word. Empty at the end.
    fn token(&mut self) -> Read<&'a str> {
        let start = self.at;
        let is_substitution = matches!(self.rest(), [b'<' | b'>', b'(', ..]);
        if !is_substitution && self.redirection()? {
            return Ok("<");
        }
        if self.take(";;&") {
            return Ok(";;");
        }
        if [";;", ";&", "&&", "||", "|", ";", "&", "((", "(", ")"].iter().any(|it| self.take(it)) {
            return Ok(&self.text[start..self.at]);
        }
        self.word()
    }

    fn redirection(&mut self) -> Read<bool> {
        let start = self.at;
        let operators = ["<<<", "<<-", "<<", "&>>", "&>", ">>", ">&", "<&", "<>", ">|", "<", ">"];
        let Some(operator) = operators.into_iter().find(|it| self.take(it)) else {
            return Ok(false);
        };
        self.blanks();
        let target = self.word()?;
        if target.is_empty() {
            return Err(broken(
                start,
                operator,
                "has nothing after it",
                "name a file, or put the sign in quotes",
            ));
        }
        if matches!(operator, "<<" | "<<-") {
            self.documents.push((target.replace(['\'', '"', '\\'], ""), operator == "<<-"));
        }
        Ok(true)
    }

    /// Goes on from a command's first token, to the end of whatever that opens. False if it opens nothing.
    fn command(&mut self, start: usize, first: &'a str) -> Read<bool> {
        let opener = Some((start, first));
        let read = match first {
            "if" => loop {
                self.commands(&["then"], opener)?;
                match self.commands(&["elif", "else", "fi"], opener)? {
                    "elif" => {}
                    "else" => break self.commands(&["fi"], opener).map(drop),
                    _ => break Ok(()),
                }
            },
            "while" | "until" => {
                self.commands(&["do"], opener)?;
                self.commands(&["done"], opener).map(drop)
            }
            "for" | "select" => self.for_loop(start, first),
            "case" => self.case(start),
            "{" => self.commands(&["}"], opener).map(drop),
            "(" => self.commands(&[")"], opener).map(drop),
            "((" => {
                self.at = start;
                self.balanced("(", ")", false)
            }
            "[[" => self.test(start),
            "!" | "time" | "coproc" | "function" => {
                self.blanks();
                if first == "function" {
                    self.word()?;
                    self.blanks();
                    self.take("()");
                }
                return self.next_command(first == "function");
            }
            word => {
                // A script in two languages hides its `exec` from the other in quotes.
                let name = word.trim_matches(['\'', '"']);
                self.may_have_left |= matches!(name, "exit" | "exec" | "alias" | "return")
                    && self.is_last_resort(name);
                self.blanks();
                let before = self.at;
                if self.take("(") {
                    self.blanks();
                    if self.take(")") {
                        return self.next_command(true);
                    }
                }
                self.at = before;
                return Ok(false);
            }
        };
        read.map(|()| true)
    }

    /// Whether it ends the script whatever came before, or changes how the rest is read.
    fn is_last_resort(&self, name: &str) -> bool {
        let line =
            self.text.as_bytes()[..self.at].rsplit(|it| *it == b'\n').next().unwrap_or_default();
        let redirects = self
            .rest()
            .trim_ascii_start()
            .first()
            .is_some_and(|it| it.is_ascii_digit() || b"<>&".contains(it));
        let is_alone =
            self.depth == 1 && !line.ends_with(b"|| exit") && !line.ends_with(b"&& exit");
        name == "alias" || is_alone && !(name == "exec" && redirects)
    }

    fn next_command(&mut self, on_any_line: bool) -> Read<bool> {
        self.blanks();
        while on_any_line && self.newline() {
            self.blanks();
        }
        if matches!(self.peek(), None | Some(b'\n' | b';')) {
            return Ok(false);
        }
        let (start, first) = (self.at, self.token()?);
        self.nested(|this| this.command(start, first))
    }

    /// Passes arguments and redirections, and the operator that ends them. It gives an operator
    /// that needs another command. After a compound command, a keyword needs no `;` before it.
    fn rest_of_command(&mut self, is_compound: bool) -> Read<Option<Opener<'a>>> {
        loop {
            self.blanks();
            let (start, pasted) = (self.at, self.pasted.len());
            if matches!(self.peek(), None | Some(b'\n')) {
                return Ok(None);
            }
            match self.token()? {
                ";" | "&" => return Ok(None),
                operator @ ("&&" | "||" | "|") => {
                    self.take("&");
                    return Ok(Some((start, operator)));
                }
                "(" | "((" => {
                    let help = "put it in quotes, or a `$` before it";
                    return Err(broken(start, "(", "cannot stand among a command's words", help));
                }
                token
                    if matches!(token, ")" | ";;" | ";&")
                        || (CLOSERS.contains(&token) && is_compound) =>
                {
                    self.at = start;
                    self.pasted.truncate(pasted);
                    return Ok(None);
                }
                _ => {}
            }
        }
    }

    fn for_loop(&mut self, start: usize, keyword: &'a str) -> Read {
        self.blanks();
        if self.peek() == Some(b'(') {
            self.balanced("(", ")", false)?;
        }
        let (mut words, mut is_listed) = (0, false);
        loop {
            self.blanks();
            if self.newline() || self.take(";") {
                is_listed = false;
                continue;
            }
            match self.token()? {
                "do" if !is_listed => {
                    return self.commands(&["done"], Some((start, keyword))).map(drop);
                }
                "{" if !is_listed => {
                    return self.commands(&["}"], Some((start, keyword))).map(drop);
                }
                "in" if words == 1 && !is_listed => is_listed = true,
                word if word.is_empty() || (words > 0 && !is_listed) => {
                    return Err(broken(start, keyword, "has no `do`", "end its list with `; do`"));
                }
                _ => {}
            }
            words += 1;
        }
    }

    fn case(&mut self, start: usize) -> Read {
        let next = |this: &mut Self| {
            this.blanks();
            while this.newline() {
                this.blanks();
            }
            this.token()
        };
        next(self)?;
        if next(self)? != "in" {
            return Err(broken(start, "case", "has no `in`", "write `case WORD in`"));
        }
        loop {
            match next(self)? {
                "esac" => return Ok(()),
                "" => return Err(unclosed(start, "case", "esac")),
                _ => {}
            }
            loop {
                self.blanks();
                if self.take(")") {
                    break;
                }
                if matches!(self.peek(), None | Some(b'\n' | b';')) {
                    return Err(broken(
                        start,
                        "case",
                        "has a pattern with no `)`, or no `esac`",
                        "add it",
                    ));
                }
                self.token()?;
            }
            if self.commands(&[";;", ";&", "esac"], Some((start, "case")))? == "esac" {
                return Ok(());
            }
        }
    }

    /// In `[[ ]]` the operators are no operators, and a pattern may hold anything.
    fn test(&mut self, start: usize) -> Read {
        loop {
            self.blanks();
            match self.word()? {
                "]]" => return Ok(()),
                "" if self.peek().is_none() => return Err(unclosed(start, "[[", "]]")),
                "" if !self.newline() => {
                    self.at += 1 + usize::from(self.rest().get(1) == Some(&b'#'))
                }
                _ => {}
            }
        }
    }
}

fn broken(at: usize, token: &str, what: &str, help: &str) -> Stop {
    Stop::Broken {
        at: at..at + token.len(),
        message: format!("this `{token}` {what}"),
        help: help.to_owned(),
    }
}

fn stray(at: usize, token: &str, wanted: &[&str], opener: Option<Opener>) -> Stop {
    match (opener, wanted.last()) {
        (Some((_, opener)), Some(wanted)) => {
            let help = format!("add the `{wanted}`, with a `;` or a line's end before it");
            broken(at, token, &format!("comes while `{opener}` still needs `{wanted}`"), &help)
        }
        _ => broken(at, token, "closes nothing", "remove it, or add what it should close"),
    }
}
