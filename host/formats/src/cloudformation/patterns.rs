//! Rewrites what Java's regular expressions, which AWS uses, spell otherwise than JSON Schema's.

/// Java's POSIX classes, as they are written inside brackets.
const CLASSES: [(&str, &str); 12] = [
    ("Lower", "a-z"),
    ("Upper", "A-Z"),
    ("Alpha", "a-zA-Z"),
    ("Digit", "0-9"),
    ("Alnum", "a-zA-Z0-9"),
    ("XDigit", "0-9a-fA-F"),
    ("ASCII", r"\x00-\x7F"),
    ("Graph", r"\x21-\x7E"),
    ("Print", r"\x20-\x7E"),
    ("Punct", r"\x21-\x2F\x3A-\x40\x5B-\x60\x7B-\x7E"),
    ("Blank", r" \t"),
    ("Space", r" \t-\r"),
];

pub(super) fn from_java(pattern: &str) -> String {
    let (mut rest, mut written, mut depth) = (pattern, String::new(), 0_usize);
    while let Some(first) = rest.chars().next() {
        rest = &rest[first.len_utf8()..];
        if first != '\\' {
            depth = (depth + usize::from(first == '[')).saturating_sub(usize::from(first == ']'));
            written.push(first);
            continue;
        }
        let posix = CLASSES.iter().find_map(|(name, members)| {
            Some((members, rest.strip_prefix("p{")?.strip_prefix(name)?.strip_prefix('}')?))
        });
        let is_class = posix.is_some() || rest.starts_with(['d', 'D', 's', 'S', 'w', 'W']);
        if let Some((members, after)) = posix {
            written += &if depth > 0 { (*members).to_owned() } else { format!("[{members}]") };
            rest = after;
        } else if let Some(quoted) = rest.strip_prefix('Q') {
            let (text, after) = quoted.split_once(r"\E").unwrap_or((quoted, ""));
            written += &regex::escape(text);
            rest = after;
        } else {
            let (escaped, after) = rest.split_at(rest.chars().next().map_or(0, char::len_utf8));
            // Java takes these for themselves, and not for the ends of a word.
            written += if matches!(escaped, "<" | ">") { "" } else { "\\" };
            written += escaped;
            rest = after;
        }
        if is_class && depth > 0 && rest.starts_with('-') {
            written.push('\\');
        }
    }
    written
}

#[cfg(test)]
mod tests {
    use super::from_java;

    #[test]
    fn javas_own_spellings_are_rewritten() {
        for (java, ours) in [
            (r"\p{Alnum}+[\p{Digit}-_]", r"[a-zA-Z0-9]+[0-9\-_]"),
            (r"[\w-.]\w-", r"[\w\-.]\w-"),
            (r"\Qa.b\E\<é\", r"a\.b<é\"),
            (r"(?!x)\[\p{L}\]", r"(?!x)\[\p{L}\]"),
        ] {
            assert_eq!(from_java(java), ours);
        }
    }
}
