//! The `group_vars` and `host_vars` folders beside an inventory.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use mortise_model::Diagnostic;

use super::disk::{Disk, Loaded, start_of};
use super::variables::Variables;
use crate::document;
use crate::fields::Report;

/// Only the first that exists is read.
const ENDINGS: [&str; 4] = ["", ".yml", ".yaml", ".json"];

/// Reads a file only when a host needs it, and then once.
pub(super) struct VariableFiles<'a> {
    disk: Disk<'a>,
    groups: Vec<Folder>,
    hosts: Vec<Folder>,
}

/// A name is looked up in the listing, so that none can lead out of the folder.
struct Folder {
    path: PathBuf,
    names: HashSet<String>,
    read: HashMap<String, Rc<Variables>>,
}

impl<'a> VariableFiles<'a> {
    pub fn beside(folders: &[&Path], mut disk: Disk<'a>, report: &mut Report) -> Self {
        let [groups, hosts] = ["group_vars", "host_vars"].map(|name| {
            let mut paths: Vec<_> = folders.iter().map(|folder| folder.join(name)).collect();
            paths.dedup();
            let open = |path: PathBuf| {
                let names = HashSet::from_iter(disk.list(&path, report));
                Folder { path, names, read: HashMap::new() }
            };
            paths.into_iter().filter(|path| path.is_dir()).map(open).collect()
        });
        Self { disk, groups, hosts }
    }

    /// Weakest first. Any group's file beside a later source wins over those beside an earlier.
    pub fn of_groups(&mut self, groups: &[&str], report: &mut Report) -> Vec<Rc<Variables>> {
        let mut found = Vec::new();
        for folder in &mut self.groups {
            found.extend(groups.iter().filter_map(|name| folder.get(name, &mut self.disk, report)));
        }
        found
    }

    pub fn of_host(&mut self, host: &str, report: &mut Report) -> Vec<Rc<Variables>> {
        self.hosts.iter_mut().filter_map(|it| it.get(host, &mut self.disk, report)).collect()
    }
}

impl Folder {
    fn get(&mut self, name: &str, disk: &mut Disk, report: &mut Report) -> Option<Rc<Variables>> {
        if let Some(read) = self.read.get(name) {
            return Some(read.clone());
        }
        let spellings = ENDINGS.iter().map(|ending| format!("{name}{ending}"));
        let mut present = spellings.filter(|it| self.names.contains(it));
        let first = present.next()?;
        for other in present {
            let message = format!("this is not read, because `{first}` is beside it");
            let warning = Diagnostic::warning("ignored-file", message).help("merge the two");
            report.0.push(warning.at(&start_of(&self.path.join(other))));
        }
        let mut variables = Variables::default();
        for file in disk.walk(&self.path.join(first), &holds_variables, report) {
            let Some(Loaded { start, content }) = disk.load(&file, report) else { continue };
            if let Some(root) = document::parse(&start.file, &content, disk.limits, &mut report.0) {
                variables.extend(Variables::from_yaml("a file of variables", &root, report));
            }
        }
        Some(self.read.entry(name.to_owned()).or_insert(Rc::new(variables)).clone())
    }
}

fn holds_variables(path: &Path, _: &mut Report) -> bool {
    match path.extension() {
        Some(extension) => {
            ["yml", "yaml", "json"].iter().any(|it| extension == *it) && !path.is_dir()
        }
        None => !path.to_string_lossy().ends_with('~'),
    }
}
