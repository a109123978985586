//! What is wrong, shown on its line.

use std::path::{Path, PathBuf};

use console::{Style, measure_text_width};
use mortise_model::{Diagnostic, Severity};

use super::text::{Line, bold, cyan, dim, hanging, neutral, styled, uncoloured};

/// Turns the file names in diagnostics into paths that work from where the user is.
pub struct Places {
    working_directory: PathBuf,
    pub blueprint: Option<PathBuf>,
    /// Files that the user named, which are outside the blueprint.
    pub as_typed: Vec<String>,
}

impl From<PathBuf> for Places {
    fn from(working_directory: PathBuf) -> Self {
        Self { working_directory, blueprint: None, as_typed: Vec::new() }
    }
}

impl Places {
    /// Relative, unless the absolute path is shorter.
    pub fn show(&self, file: &str) -> String {
        let path = match &self.blueprint {
            Some(folder) if !self.as_typed.iter().any(|typed| typed == file) => folder.join(file),
            _ => PathBuf::from(file),
        };
        let relative = self.working_directory.ancestors().enumerate().find_map(|(up, base)| {
            Some(Path::new(&"../".repeat(up)).join(path.strip_prefix(base).ok()?))
        });
        let shorter = relative.filter(|found| found.as_os_str().len() < path.as_os_str().len());
        shorter.unwrap_or(path).display().to_string()
    }
}

/// Each with a blank line after it.
pub fn all(diagnostics: &[Diagnostic], places: &Places) -> Vec<Line> {
    diagnostics.iter().flat_map(|found| one(found, places).into_iter().chain([spans![]])).collect()
}

pub fn error(message: &str, help: Option<&str>) -> Vec<Line> {
    let lead = spans![styled(tone(Severity::Error).1, "error"), bold(": ")];
    let mut lines = hanging(lead, message, |text| bold(text));
    lines.extend(help.into_iter().flat_map(self::help));
    lines
}

pub fn help(help: &str) -> Vec<Line> {
    hanging(spans![cyan("help"), ": "], help, |text| text.into())
}

fn tone(severity: Severity) -> (&'static str, Style) {
    match severity {
        Severity::Error => ("error", Style::new().red().bold()),
        Severity::Warning => ("warning", Style::new().yellow().bold()),
    }
}

pub fn one(found: &Diagnostic, places: &Places) -> Vec<Line> {
    let (severity, style) = tone(found.severity);
    let lead = spans![styled(style.clone(), format!("{severity}[{}]", found.code)), bold(": ")];
    let mut lines = hanging(lead, &found.message, |text| bold(text));

    let line = found.line.filter(|line| *line > 0);
    let column = line.and(found.column).filter(|column| *column > 0);
    let number = line.map(|line| line.to_string()).unwrap_or_default();
    let margin = " ".repeat(number.len().max(2));
    if let Some(file) = found.file.as_deref().filter(|file| !file.is_empty()) {
        let position: String = [line, column].iter().flatten().map(|n| format!(":{n}")).collect();
        lines.push(spans![&margin, dim(" ┌─ "), places.show(file), position]);
    }
    if let Some(source) = &found.source_line {
        let (before, faulty, after) = excerpt(source, column, found.length);
        lines.push(spans![dim(format!("{number:>2} │ ")), &before, &faulty, after]);
        if column.is_some() {
            let width = |text| measure_text_width(&neutral(text));
            let carets = styled(style, "^".repeat(width(&faulty).max(1)));
            lines.push(spans![&margin, dim(" │ "), " ".repeat(width(&before)), carets]);
        }
    }
    for seen in found.detail.iter().flat_map(|detail| detail.trim_end().lines()) {
        lines.push(spans![&margin, dim(" ┆ "), uncoloured(seen)]);
    }
    lines.extend(found.help.iter().flat_map(|text| help(text)));
    lines
}

/// The text before, at and after the fault, each cut short: a JSON file may be one long line.
fn excerpt(source: &str, column: Option<u32>, length: Option<u32>) -> (String, String, String) {
    const MOST: usize = 80;
    let source: Vec<char> = source.trim_end_matches(['\r', '\n']).chars().collect();
    let start = column.map_or(0, |column| column as usize - 1).min(source.len());
    let end = (start + (length.unwrap_or(1) as usize).min(MOST)).min(source.len());
    let (first, last) = (start.saturating_sub(MOST), (end + MOST).min(source.len()));
    let cut = |is_cut: bool| if is_cut { "…" } else { "" };
    (
        cut(first > 0).to_owned() + &String::from_iter(&source[first..start]),
        String::from_iter(&source[start..end]),
        String::from_iter(&source[end..last]) + cut(last < source.len()),
    )
}
