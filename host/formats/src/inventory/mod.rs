//! Ansible inventories, read by the rules of ansible-core 2.14 with its default settings.
//!
//! Any line of an inventory may hold a password, so no diagnostic quotes a line or a value.

mod disk;
mod graph;
mod ini;
mod listing;
mod literal;
mod pattern;
mod source;
mod twins;
mod values;
mod variable_files;
mod variables;
mod words;
mod yaml;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use mortise_model::diagnostic::silence;
use mortise_model::inventory::Inventory;
use mortise_model::pasted::Pasted;
use mortise_model::{Diagnostic, Limits};

use self::disk::Disk;
use self::graph::Graph;
pub use self::listing::{UNGROUPED, is_secret, listing, mask_secrets};
use self::variable_files::VariableFiles;
use crate::fields::Report;
use crate::regex;

/// Reads the sources in order into one inventory, and gives what it could read despite errors.
///
/// Each is what `ansible -i` takes: a file, a folder, or hosts with commas between them.
pub fn read(sources: &[PathBuf], limits: &Limits) -> (Inventory, Vec<Diagnostic>) {
    let (mut graph, mut disk) = (Graph::new(limits), Disk::new(limits));
    let mut report = Report::default();
    let mut folders = Vec::new();
    for path in sources {
        if let Some(list) = host_list(path) {
            source::read_list(list, &mut graph, &mut report);
        } else if path.is_dir() {
            source::read_folder(path, &mut disk, &mut graph, &mut report);
            folders.push(path.as_path());
        } else {
            source::read_file(path, &mut disk, &mut graph, &mut report);
            folders.extend(path.parent());
        }
    }
    let mut files = VariableFiles::beside(&folders, disk, &mut report);
    let inventory = graph.resolve(&mut files, &mut report);
    twins::report(&inventory, &mut report);
    let mut found = report.finish();
    silence_by_comments(&mut found, limits);
    (inventory, found)
}

fn silence_by_comments(found: &mut Vec<Diagnostic>, limits: &Limits) {
    let (mut disk, mut files) = (Disk::new(limits), HashMap::new());
    silence(found, |file, number| {
        // Opening a pipe again would wait for a writer.
        Path::new(file).is_file().then_some(())?;
        let lines: &Vec<_> = files.entry(file.to_owned()).or_insert_with(|| {
            let loaded = disk.load(Path::new(file), &mut Report::default());
            let content = loaded.map(|it| it.content).unwrap_or_default();
            String::from_utf8_lossy(&content).lines().map(str::to_owned).collect()
        });
        lines.get(number.checked_sub(1)? as usize).cloned()
    });
}

/// The source as text, if it lists hosts and names no file.
pub fn host_list(source: &Path) -> Option<&str> {
    source.to_str().filter(|text| text.contains(',') && !source.exists())
}

/// A name for a message. One with `=` or `:` may be a misplaced variable, so its value is cut off.
fn shown(name: &str) -> String {
    match name.find(['=', ':']) {
        Some(at) => format!("`{}…`", &name[..=at]),
        None => format!("`{name}`"),
    }
}

/// A character that a word processor or a web page leaves in text, and that cannot be seen.
fn unseen(text: &str) -> Option<String> {
    let is_unseen = |it: &char| {
        Pasted::of(*it).is_some_and(Pasted::is_unseen) || (it.is_whitespace() && !it.is_ascii())
    };
    text.chars().find(is_unseen).map(|it| format!("U+{:04X}", it as u32))
}

const PASTED: &str = "it may have been pasted: remove it, or type a plain space";
