//! `check --fix`. Each edit is tried in memory, and kept only if its file can still be read.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;
use mortise_model::diagnostic::Fix;
use mortise_model::files::{Files, join};
use mortise_model::{Diagnostic, Failure};
use mortise_service::Submission;

use crate::context::Context;
use crate::problem::Problem;
use crate::render::text::green;

/// One fix can uncover another, as when a path is mended and its script is read at last.
const ROUNDS: usize = 32;

/// The blueprint's files, with the edits so far.
#[derive(Clone)]
struct Draft {
    saved: Arc<dyn Files>,
    edited: BTreeMap<String, Bytes>,
}

impl Files for Draft {
    fn read(&self, path: &str) -> Result<Bytes, Failure> {
        self.edited.get(&join("", path)?).cloned().map_or_else(|| self.saved.read(path), Ok)
    }

    fn walk(&self, folder: &str) -> Result<Vec<String>, Failure> {
        self.saved.walk(folder)
    }
}

pub async fn mend(context: &Context, root: &Path, submission: &Submission) -> Result<(), Problem> {
    let check = async |draft: &Draft| -> Result<_, Problem> {
        let submission = Submission { files: Arc::new(draft.clone()), ..submission.clone() };
        Ok(context.service()?.check(&context.caller, submission, false).await?.diagnostics)
    };
    let mut draft = Draft { saved: submission.files.clone(), edited: BTreeMap::new() };
    let mut codes: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
    let mut found = check(&draft).await?;
    for _ in 0..ROUNDS {
        let mut by_file: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for it in found.iter().filter(|it| it.fix.is_some()) {
            by_file.entry(it.file.clone().unwrap_or_default()).or_default().push(it.clone());
        }
        let mut has_changed = false;
        for (file, fixes) in by_file {
            // An edit must be to the very file that is on disk, and none may lead out of the folder.
            let is_own = |saved: Bytes| std::fs::read(root.join(&file)).is_ok_and(|it| it == saved);
            let (true, Ok(before)) = (draft.saved.read(&file).is_ok_and(is_own), draft.read(&file))
            else {
                continue;
            };
            let (after, mut trial) = (edited(&before, &fixes), draft.clone());
            if after == before {
                continue;
            }
            trial.edited.insert(file.clone(), after.into());
            let now = check(&trial).await?;
            if is_unreadable(&now, &file) && !is_unreadable(&found, &file) {
                continue;
            }
            codes.entry(file).or_default().extend(fixes.into_iter().map(|it| it.code));
            (draft, found, has_changed) = (trial, now, true);
        }
        if !has_changed {
            break;
        }
    }
    for (file, content) in &draft.edited {
        let path = root.join(file);
        replace(&path, content).map_err(Problem::cannot("write", &path))?;
        let (shown, codes) =
            (context.screen.places().show(file), Vec::from_iter(codes[file].clone()));
        context.screen.tell(&[spans![green("mended "), shown, ": ", codes.join(", ")]]);
    }
    Ok(())
}

fn is_unreadable(found: &[Diagnostic], file: &str) -> bool {
    let is_syntax = |it: &&Diagnostic| it.code == "syntax" || it.code == "shell-syntax";
    found.iter().filter(is_syntax).any(|it| it.file.as_deref() == Some(file))
}

/// Later places go first, so that no edit moves another's place.
fn edited(content: &[u8], found: &[Diagnostic]) -> Vec<u8> {
    let mut lines: Vec<_> =
        content.split_inclusive(|it| *it == b'\n').map(<[u8]>::to_vec).collect();
    let edits =
        found.iter().filter_map(|it| Some((it.line? as usize, it.column?, it.fix.as_deref()?)));
    let mut edits: Vec<_> =
        edits.filter(|(line, _, fix)| *line > 0 && !fix.old.is_empty()).collect();
    edits.sort_by_key(|(line, column, fix)| (fix.last_line.is_none(), *line, *column));
    edits.dedup();
    for (first, column, fix) in edits.into_iter().rev() {
        let last = fix.last_line.map_or(first, |last| last as usize);
        for line in lines.iter_mut().take(last).skip(first - 1) {
            edit(line, column as usize, fix);
        }
    }
    lines.concat()
}

/// It works on bytes, since a script need not be UTF-8.
fn edit(line: &mut Vec<u8>, column: usize, Fix { old, new, last_line }: &Fix) {
    let starts = (0..line.len()).filter(|at| line[*at] & 0xc0 != 0x80);
    let mut places = starts
        .skip(if last_line.is_some() { 0 } else { column.saturating_sub(1) })
        .filter(|at| line[*at..].starts_with(old.as_bytes()));
    let places: Vec<_> = match last_line {
        Some(_) => places.collect(),
        None => Vec::from_iter(places.next()),
    };
    // A line that a fix adds is indented, and ends, as its own line does.
    let margin = " ".repeat(line.iter().take_while(|it| **it == b' ').count());
    let ending = if line.ends_with(b"\r\n") { "\r\n" } else { "\n" };
    let new = if last_line.is_some() {
        new.clone()
    } else {
        new.replace('\n', &[ending, &margin].concat())
    };
    for at in places.into_iter().rev() {
        if line[at.min(line.len())..].starts_with(old.as_bytes()) {
            line.splice(at..at + old.len(), new.bytes());
        }
    }
}

/// Whole or not at all, with its mode, and through a link if it is one.
fn replace(path: &Path, content: &[u8]) -> std::io::Result<()> {
    let real = path.canonicalize()?;
    let mut new = tempfile::NamedTempFile::new_in(real.parent().unwrap_or(&real))?;
    new.write_all(content)?;
    new.as_file().set_permissions(real.metadata()?.permissions())?;
    new.as_file().sync_all()?;
    new.persist(real).map(drop).map_err(|failed| failed.error)
}
