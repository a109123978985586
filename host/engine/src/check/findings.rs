//! Puts what a plugin found on the blueprint's lines.

use std::sync::Arc;

use bytes::Bytes;
use mortise_model::diagnostic::Fix;
use mortise_model::files::{Files, join, relative};
use mortise_model::finding::{Condition, Excerpt, Finding};
use mortise_model::{Diagnostic, Failure, Span, Value};

use crate::context::diagnose;
use crate::graph::{Graph, NodeId};
use crate::sources::Recorder;

/// A fault this long is unlikely to be written twice, so it is looked for without its neighbours.
const TELLING: usize = 6;

/// A diagnostic that stands only if its condition holds.
pub type Conditional = (Diagnostic, Condition);

/// Reports the findings that stand as they are, and gives the rest. `texts` has the files in which
/// to look for an excerpt.
pub fn report_findings(
    graph: &Graph,
    id: NodeId,
    findings: Result<Vec<Finding>, Failure>,
    texts: &[&Arc<Recorder>],
    errors: &mut Vec<Diagnostic>,
) -> Vec<Conditional> {
    let mut conditional = Vec::new();
    match findings {
        Ok(findings) => {
            for mut finding in findings {
                let (condition, found) =
                    (finding.provided.take(), place(graph, id, finding, texts));
                match condition {
                    Some(condition) => conditional.push((found, condition)),
                    None => errors.push(found),
                }
            }
        }
        Err(failure) => {
            let span = span_of(graph, id, failure.property.as_deref());
            let doing = format!("`{}` could not be checked", graph[id].address);
            errors.push(*diagnose(&doing, failure, span));
        }
    }
    conditional
}

pub fn span_of<'a>(graph: &'a Graph, id: NodeId, property: Option<&str>) -> &'a Span {
    match (graph.member(id), property) {
        (Some(member), Some(pointer)) => member.declared.with.span_of(pointer),
        _ => graph.span(id),
    }
}

/// With no place yet, and so with no fix.
pub fn unplaced(finding: &Finding) -> Diagnostic {
    let found = Diagnostic::new(finding.severity, &finding.code, &finding.message);
    Diagnostic { help: finding.help.clone(), ..found }
}

fn place(graph: &Graph, id: NodeId, finding: Finding, texts: &[&Arc<Recorder>]) -> Diagnostic {
    let file = finding.file.as_ref().and_then(|file| join(graph.folder(id), file).ok());
    let (start, is_in_file) = match file {
        Some(file) => {
            let line = finding.line.unwrap_or(1);
            (Span { file: file.into(), line, column: 1, length: 1 }, true)
        }
        None => (span_of(graph, id, finding.property.as_deref()).clone(), false),
    };
    place_from(finding, start, is_in_file, texts)
}

pub fn place_from(
    finding: Finding,
    start: Span,
    is_in_file: bool,
    texts: &[&Arc<Recorder>],
) -> Diagnostic {
    let (found, fix) = (unplaced(&finding), finding.fix.map(Box::new));
    let Some(excerpt) = &finding.excerpt else {
        // A fix for text inside a blueprint would need to know how that text is written there.
        return Diagnostic { fix: fix.filter(|_| is_in_file), ..found.at(&start) };
    };
    match search(excerpt, &start, is_in_file, texts) {
        Some((span, leads_its_line)) => {
            let fits = |fix: &Fix| leads_its_line || !fix.new.contains('\n');
            Diagnostic { fix: fix.filter(|it| fits(it)), ..found.at(&span) }
        }
        None => found.at(&start),
    }
}

/// Looks from `start` onwards, and then wherever else the text may have been written: in a default,
/// or in a file that the reader took in. It also says whether only blanks come before the fault.
fn search(
    Excerpt { before, fault, after }: &Excerpt,
    start: &Span,
    only_there: bool,
    texts: &[&Arc<Recorder>],
) -> Option<(Span, bool)> {
    let own = texts.iter().find_map(|it| it.recorded(&start.file))?;
    let mut places = vec![(start.file.to_string(), own, start.line)];
    if !only_there {
        let read = texts.first().map(|it| it.all_recorded()).unwrap_or_default();
        places.extend(read.into_iter().map(|(file, content)| (file, content, 1)));
    }
    let whole = [&**before, fault, after].concat();
    let alone = fault.len() >= TELLING || !fault.is_ascii();
    let needles = [Some((&whole, before.len())), alone.then_some((fault, 0))];
    needles.into_iter().flatten().find_map(|(needle, offset)| {
        places.iter().find_map(|(file, content, first): &(String, Bytes, u32)| {
            let content = String::from_utf8_lossy(content);
            let lines = (1..).zip(content.trim_start_matches('\u{feff}').lines());
            lines.skip(first.saturating_sub(1) as usize).find_map(|(line, text)| {
                let lead = &text[..text.find(needle.as_str())? + offset];
                let (column, length) = (lead.chars().count() + 1, fault.chars().count());
                let (column, length) = (column as u32, length as u32);
                Some((
                    Span { file: file.as_str().into(), line, column, length },
                    lead.trim().is_empty(),
                ))
            })
        })
    })
}

/// Gives a fix to each path that would have been found on Windows or macOS.
pub fn mend_paths(findings: &mut [Finding], config: &Value, folder: &str, files: &dyn Files) {
    let missing = |it: &&mut Finding| it.code == "missing-file" && it.excerpt.is_none();
    for finding in findings.iter_mut().filter(missing) {
        let written = finding.property.as_ref().and_then(|it| config.pointer(it)?.as_str());
        let Some(written) = written else { continue };
        let Ok(meant) = join(folder, &written.replace('\\', "/")) else { continue };
        let paths = files.walk("").unwrap_or_default();
        let is_meant = |real: &&str| real.eq_ignore_ascii_case(&meant);
        let real = paths.iter().filter_map(|path| {
            let whole_name = matches!(path.as_bytes().get(meant.len()), None | Some(b'/'));
            path.get(..meant.len()).filter(|_| whole_name).filter(is_meant)
        });
        let Some(real) = real.min_by_key(|real| **real != meant) else { continue };
        let new = relative(folder, real);
        if real != meant {
            finding.help = Some(format!("letter case counts here: did you mean `{new}`?"));
        }
        let (before, after) = Default::default();
        finding.excerpt = Some(Excerpt { before, fault: written.to_owned(), after });
        let old = written.to_owned();
        finding.fix = Some(Fix { old, new, last_line: None });
    }
}
