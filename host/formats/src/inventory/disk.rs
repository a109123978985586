//! Reads the files and folders of an inventory, within the limits.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};

use mortise_model::{Diagnostic, Limits, Span};

use crate::document::past_limit;
use crate::fields::Report;

pub(super) struct Disk<'a> {
    pub limits: &'a Limits,
    entries: usize,
    bytes: u64,
}

/// A file's content, and the place that stands for the whole of it.
pub(super) struct Loaded {
    pub start: Span,
    pub content: Vec<u8>,
}

impl<'a> Disk<'a> {
    pub fn new(limits: &'a Limits) -> Self {
        Self { limits, entries: 0, bytes: 0 }
    }

    pub fn load(&mut self, path: &Path, report: &mut Report) -> Option<Loaded> {
        let Limits { file_bytes, bundle_bytes, .. } = *self.limits;
        if self.bytes > bundle_bytes {
            return None;
        }
        let mut content = Vec::new();
        File::open(path)
            .and_then(|file| file.take(file_bytes.saturating_add(1)).read_to_end(&mut content))
            .map_err(|error| report.0.push(unreadable(path, &error)))
            .ok()?;
        self.bytes += content.len() as u64;
        let start = start_of(path);
        let refusal = if content.len() as u64 > file_bytes {
            let what = format!("the file is larger than {file_bytes} bytes");
            past_limit(what, "split it up", "file_bytes")
        } else if self.bytes > bundle_bytes {
            let what = format!("the inventory's files have more than {bundle_bytes} bytes");
            past_limit(what, "give only the files that are needed", "bundle_bytes")
        } else if content.starts_with(b"$ANSIBLE_VAULT") {
            let message = "Mortise cannot read a file that Ansible Vault encrypted";
            let help = "give it a copy of the inventory in which `ansible-vault decrypt` has \
                        opened the file";
            Diagnostic::error("unsupported", message).help(help)
        } else {
            return Some(Loaded { start, content });
        };
        report.0.push(refusal.at(&start));
        None
    }

    /// The names in a folder, in order, but for hidden ones.
    pub fn list(&mut self, folder: &Path, report: &mut Report) -> Vec<String> {
        let most = self.limits.bundle_files;
        let Some(room) = most.checked_sub(self.entries) else { return Vec::new() };
        let names = fs::read_dir(folder).and_then(|entries| {
            let entries = entries.take(room.saturating_add(1));
            entries.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned())).collect()
        });
        let mut names: Vec<String> = names.unwrap_or_else(|error| {
            report.0.push(unreadable(folder, &error));
            Vec::new()
        });
        self.entries += names.len();
        if self.entries > most {
            let folder = folder.display();
            let what = format!("the inventory has more than {most} files, counting `{folder}`");
            report.0.push(past_limit(what, "give it a folder of its own", "bundle_files"));
            names.clear();
        }
        names.retain(|name| !name.starts_with('.'));
        names.sort_unstable();
        names
    }

    /// The files in a folder at any depth, in order. `wanted` is asked about each name on the way.
    pub fn walk(
        &mut self,
        folder: &Path,
        wanted: &dyn Fn(&Path, &mut Report) -> bool,
        report: &mut Report,
    ) -> Vec<PathBuf> {
        let (mut files, mut waiting) = (Vec::new(), vec![folder.to_owned()]);
        while let Some(path) = waiting.pop() {
            match path.metadata() {
                Ok(it) if it.is_file() => files.push(path),
                Ok(it) if it.is_dir() && !is_in_itself(&path, folder) => {
                    let inside = self.list(&path, report).into_iter().map(|name| path.join(name));
                    waiting.extend(inside.rev().filter(|path| wanted(path, report)));
                }
                // Opening a pipe would wait for a writer.
                Ok(_) => {
                    let why = "it is a special file, or a link to a folder that it is in";
                    report.0.push(unreadable(&path, &io::Error::other(why)));
                }
                Err(error) => report.0.push(unreadable(&path, &error)),
            }
        }
        files
    }
}

pub(super) fn start_of(path: &Path) -> Span {
    Span { file: path.display().to_string().into(), line: 1, column: 1, length: 1 }
}

fn is_in_itself(folder: &Path, top: &Path) -> bool {
    let mut above = folder.ancestors().skip(1).take_while(|it| it.starts_with(top));
    folder.is_symlink() && above.any(|it| it.canonicalize().ok() == folder.canonicalize().ok())
}

fn unreadable(path: &Path, error: &io::Error) -> Diagnostic {
    let help = match error.kind() {
        ErrorKind::NotFound => "check the path; a list of one host ends in a comma, as in `web1,`",
        ErrorKind::PermissionDenied => "check its owner and permissions",
        _ => "check the path, and any links in it",
    };
    let cause = error.to_string().to_lowercase();
    let cause = cause.split(" (os error").next().unwrap_or_default();
    Diagnostic::error("unreadable-file", format!("cannot read `{}`: {cause}", path.display()))
        .help(help)
}
