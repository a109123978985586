//! Turns a YAML parser's complaint into the likely cause and its fix.

use mortise_model::{Diagnostic, Limits, Span};

use super::{SYNTAX, past_limit};

/// A part of the parser's complaint, and what to do about it. The first that fits is used.
const FIXES: [(&str, &str); 8] = [
    ("tab", "indent with spaces"),
    ("unknown anchor", "define it earlier with `&name`, or quote text that starts with `*`"),
    ("escape", "write a backslash as `\\\\`, or use single quotes"),
    ("quoted scalar", "close the quote, and put text that starts with a quote in other quotes"),
    ("flow", "close each `{` and `[`, and indent what is between them"),
    ("values are not allowed", "line the key up with its siblings, or quote text that has `: `"),
    ("simple key", "a key needs `:` and a space after it"),
    ("unexpected character", "put text that starts with this character in quotes"),
];

pub(super) fn explain(complaint: &str, at: &Span, text: &str, limits: &Limits) -> Box<Diagnostic> {
    let line = text.lines().nth(at.line.saturating_sub(1) as usize).unwrap_or_default();
    let indent = |test: fn(char) -> bool| {
        line.chars().take_while(|it| it.is_whitespace()).find(|&it| test(it))
    };
    let error = if complaint.contains("recursion limit") {
        let what = format!("lists and maps are nested more than {} deep", limits.nesting.min(255));
        past_limit(what, "flatten them", "nesting")
    } else if indent(|it| it == '\t').is_some() {
        Diagnostic::error(SYNTAX, "this line is indented with a tab").help("indent with spaces")
    } else if let Some(pasted) = indent(|it| !it.is_ascii()) {
        Diagnostic::error(SYNTAX, format!("this line is indented with U+{:04X}", pasted as u32))
            .help("it may have been pasted: indent with plain spaces")
    } else if line.starts_with("```") {
        Diagnostic::error(SYNTAX, "this line is a Markdown code fence")
            .help("remove it, and the one that closes it")
    } else if let Some(error) = pasted_after_key(text, at) {
        return error.into();
    } else if let Some(column) = unquoted_opener(line).filter(|&column| column <= at.column) {
        return unquoted_expression(&Span { column, length: 3, ..at.clone() });
    } else {
        let fix = FIXES.iter().find(|(part, _)| complaint.contains(part)).map(|(_, fix)| *fix);
        Diagnostic::error(SYNTAX, format!("this is not YAML: {complaint}"))
            .help(fix.unwrap_or("check the indentation of this line and the one before"))
    };
    error.at(at).into()
}

/// Such a key reads as text that runs on, so the parser complains only at the next key.
fn pasted_after_key(text: &str, at: &Span) -> Option<Diagnostic> {
    let lines = (1..=at.line).zip(text.lines());
    let written = lines.filter(|(_, it)| !it.trim().is_empty() && !it.trim().starts_with('#'));
    let recent = written.fold([None, None], |[_, last], line| [last, Some(line)]);
    recent.into_iter().flatten().find_map(|(line, source)| {
        let (key, after) = source.split_once(':')?;
        let pasted = after.chars().next().filter(|it| it.is_whitespace() && !it.is_ascii())?;
        let at = Span { line, column: key.chars().count() as u32 + 2, ..at.clone() };
        let message = format!("the `:` is followed by U+{:04X} and not a space", pasted as u32);
        let help = "it may have been pasted: type a plain space";
        Some(Diagnostic::error(SYNTAX, message).at(&at).help(help))
    })
}

/// The column of a `${{` outside quotes that has something in or around it that YAML takes up.
fn unquoted_opener(line: &str) -> Option<u32> {
    let (before, after) = line.split_once("${{")?;
    let quoted = ['"', '\''].iter().any(|&quote| before.matches(quote).count() % 2 == 1);
    let inside = after.split("}}").next().unwrap_or_default();
    let taken_up = before.contains(['{', '[']) || inside.contains(": ");
    (taken_up && !quoted).then(|| before.chars().count() as u32 + 1)
}

pub(crate) fn unquoted_expression(at: &Span) -> Box<Diagnostic> {
    let message = "YAML takes part of this expression for its own syntax";
    let help = "put the whole value in quotes, as in `\"${{ web.id }}\"`: an expression needs them \
                inside `{ }` or `[ ]`, and when it has `: ` in it";
    Diagnostic::error("unquoted-expression", message).at(at).help(help).into()
}
