//! Characters that web pages and word processors leave in commands, and that pass for plain ones.

use mortise_sdk::Finding;

use crate::Fault;

/// What it is called, and what was most likely meant.
fn describe(character: char) -> Option<(&'static str, &'static str)> {
    Some(match character {
        '\u{a0}' | '\u{2007}' | '\u{202f}' => ("a no-break space", " "),
        '\u{2000}'..='\u{200a}' | '\u{205f}' | '\u{3000}' => ("a typesetter's space", " "),
        '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{feff}' => ("a zero-width character", ""),
        '\u{ad}' => ("a soft hyphen", ""),
        '\u{2018}'..='\u{201b}' => ("a curly quote", "'"),
        '\u{201c}'..='\u{201f}' => ("a curly quote", "\""),
        '\u{2010}'..='\u{2015}' | '\u{2212}' => ("a long dash", "-"),
        _ => return None,
    })
}

/// The character at byte `at`, if it is a pasted one. `what` is such as "the command".
pub fn fault(text: &str, at: usize, what: &str) -> Option<Fault> {
    let mut rest = text.get(at..)?.chars();
    let character = rest.next()?;
    let (name, mut meant) = describe(character)?;
    let starts_word = text[..at].chars().next_back().is_none_or(char::is_whitespace);
    let word = rest.take_while(char::is_ascii_alphanumeric).count();
    // Word processors make a dash of `--` and of `-` alike, so only a letter alone tells which.
    let is_unclear = meant == "-" && starts_word && word > 1;
    if is_unclear {
        meant = "--` or `-";
    }
    let help = match meant {
        "" => "it may have been pasted: remove it".to_owned(),
        " " => "it may have been pasted: type a plain space".to_owned(),
        plain => format!("it may have been pasted: type `{plain}`"),
    };
    let message = format!("{what} has U+{:04X}, {name}", u32::from(character));
    let mut finding = Finding::warning("pasted-character", message).help(help);
    // An apostrophe made plain would open a quote.
    let is_apostrophe = meant == "'"
        && text[..at]
            .rsplit('\n')
            .next()?
            .chars()
            .chain(text[at..].lines().next()?.chars())
            .filter(|it| describe(*it).is_some_and(|it| it.1 == "'"))
            .count()
            % 2
            == 1;
    if !is_unclear && !is_apostrophe {
        finding = finding.fix(character, meant);
    }
    Some((at..at + character.len_utf8(), finding))
}

/// Each in a stretch of the text that is a name, a URL or an ID, where none can be meant.
pub fn in_word(text: &str, range: std::ops::Range<usize>, what: &str) -> Vec<Fault> {
    let word = text.get(range.clone()).unwrap_or_default();
    let is_foreign = |it: char| !it.is_ascii() && it != mortise_sdk::HOLE && describe(it).is_none();
    if word.contains(is_foreign) {
        return Vec::new();
    }
    word.char_indices().filter_map(|(at, _)| fault(text, range.start + at, what)).collect()
}
