//! Host patterns: `web[01:20].example.com:2222`, `db-[a:c]` or `[2001:db8::1]:22`.

use std::sync::LazyLock;

use mortise_model::{Diagnostic, Limits};
use regex::Regex;

use super::{PASTED, regex, unseen};
use crate::document::past_limit;

/// Four times what DNS allows. It bounds the memory that a range can take.
const LONGEST: usize = 1024;
const LETTERS: &str = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";

pub(super) struct Hosts {
    pub names: Vec<String>,
    pub port: Option<u16>,
}

/// A mistake has no place yet.
type Read<T> = Result<T, Box<Diagnostic>>;

/// One host, in which brackets are no range.
pub(super) fn single(text: &str) -> Read<Hosts> {
    let (name, port) = split_port(text)?;
    if name.contains('[') {
        return Err(bad_range("a list of hosts cannot have a range", "write it in a file"));
    }
    Ok(Hosts { names: vec![name.to_owned()], port })
}

pub(super) fn expand(text: &str, limits: &Limits) -> Read<Hosts> {
    let (mut rest, port) = split_port(text)?;
    let mut names = vec![String::new()];
    while let Some((head, after)) = rest.split_once('[') {
        if head.contains(']') {
            return Err(bad_range("this pattern has a `]` before its `[`", "remove it"));
        }
        let (inside, tail) = after
            .split_once(']')
            .ok_or_else(|| bad_range("this range has no `]`", "write it as in `web[01:20]`"))?;
        let range = Range::parse(inside)?;
        if range.count().saturating_mul(names.len() as u64) > limits.resources as u64 {
            let what = format!("this pattern names more than {} hosts", limits.resources);
            return Err(past_limit(what, "narrow its ranges", "resources").into());
        }
        let grow = |name| range.items().map(move |item| format!("{name}{head}{item}"));
        names = names.iter().flat_map(grow).collect();
        rest = tail;
    }
    names.iter_mut().for_each(|name| name.push_str(rest));
    Ok(Hosts { names, port })
}

/// What is not an address with a port is a name, colons and all.
fn split_port(text: &str) -> Read<(&str, Option<u16>)> {
    static FORMS: LazyLock<[Regex; 2]> = LazyLock::new(|| {
        [r"^\[(.+)\]:([0-9]+)$", r"^((?:[^:\[\]]|\[[^\]]*\])*):([0-9]+)$"].map(regex)
    });
    check_name(text)?;
    let (mut host, mut port) = (text, None);
    for form in text.contains(':').then(|| FORMS.iter()).into_iter().flatten() {
        if let Some((_, [before, digits])) = form.captures(host).map(|it| it.extract()) {
            (host, port) = (before, Some(digits));
        }
    }
    let Some(digits) = port.filter(|_| is_address(host)) else { return Ok((text, None)) };
    let port = digits.parse::<u16>().map_err(|_| {
        bad_name("this host's port is above 65535", "correct the number after the `:`")
    })?;
    Ok((host, Some(port).filter(|port| *port > 0)))
}

fn check_name(text: &str) -> Read<()> {
    Err(if let Some(character) = unseen(text) {
        bad_name(&format!("this host's name has the character {character}"), PASTED)
    } else if text.contains('=') {
        // Ansible would take it for a name, and then a password would be shown as one.
        let help = "a host's variables follow its name, and a group's go in its `vars`";
        bad_name("a variable stands where a host's name should be", help)
    } else if text.is_empty() || text.len() > LONGEST {
        let message = format!("a host's name must have from 1 to {LONGEST} characters");
        bad_name(&message, "write its name or its address")
    } else {
        return Ok(());
    })
}

/// A name in DNS or an IP address, with or without ranges. Of IPv6, only the start is checked.
fn is_address(text: &str) -> bool {
    static ADDRESS: LazyLock<Regex> = LazyLock::new(|| {
        let range = r"\[(?:[a-z]:[a-z]|[0-9]+:[0-9]+)(?::[0-9]+)?\]";
        let label = format!(r"(?:(?:\w|{range})(?:[\w-]|{range})*)?(?:[\w&&[^_]]|{range})");
        let hex = r"(?:[0-9a-f]{1,4}|\[[0-9a-f]+:[0-9a-f]+(?::[0-9]+)?\])";
        let ipv6 = format!(r"::|(?:{hex}:){{1,6}}:|(?:{hex}:){{7}}{hex}|(?:0:){{5}}(?:0|ffff):");
        regex(&format!(r"(?i)^(?:{label}(?:\.{label})*$|{ipv6})"))
    });
    ADDRESS.is_match(text)
}

struct Range {
    first: u64,
    last: u64,
    step: u64,
    /// How many digits a number is padded to. None if the bounds are places in `LETTERS`.
    width: Option<usize>,
}

impl Range {
    fn parse(text: &str) -> Read<Self> {
        const FORM: &str = "write it as in `[1:20]`, `[01:20]`, `[a:f]`, or `[0:20:5]` for a step";
        let (first, last, step) = match text.split(':').collect::<Vec<_>>()[..] {
            [first, last] if !last.is_empty() => (first, last, "1"),
            [first, last, step] if !last.is_empty() => (first, last, step),
            _ => return Err(bad_range("this range does not have a start and an end", FORM)),
        };
        let first = if first.is_empty() { "0" } else { first };
        let width = if first.len() > 1 && first.starts_with('0') { first.len() } else { 0 };
        if width > 0 && width != last.len() {
            let message = "this range's start is padded to another length than its end";
            return Err(bad_range(message, "give both the same length, as in `[001:120]`"));
        }
        let number = |text: &str| text.trim().parse::<u64>().ok();
        let step = number(step)
            .filter(|step| *step > 0)
            .ok_or_else(|| bad_range("this range's step is not a whole number above 0", FORM))?;
        let range = match (LETTERS.find(first).zip(LETTERS.find(last)), number(first), number(last))
        {
            (Some((first, last)), ..) => {
                Self { first: first as u64, last: last as u64, step, width: None }
            }
            (_, Some(first), Some(last)) => Self { first, last, step, width: Some(width) },
            _ => return Err(bad_range("this range is not of two numbers or of two letters", FORM)),
        };
        if range.first > range.last {
            return Err(bad_range("this range ends before it starts", "put the lower bound first"));
        }
        Ok(range)
    }

    fn count(&self) -> u64 {
        ((self.last - self.first) / self.step).saturating_add(1)
    }

    fn items(&self) -> impl Iterator<Item = String> {
        (0..self.count()).map(|n| self.first + n * self.step).map(|at| match self.width {
            Some(width) => format!("{at:0width$}"),
            None => LETTERS[at as usize..][..1].to_owned(),
        })
    }
}

fn bad_range(message: &str, help: &str) -> Box<Diagnostic> {
    Diagnostic::error("bad-range", message).help(help).into()
}

fn bad_name(message: &str, help: &str) -> Box<Diagnostic> {
    Diagnostic::error("bad-name", message).help(help).into()
}
