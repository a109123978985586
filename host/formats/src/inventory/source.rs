//! Tells what kind of source an inventory is, and hands it to that kind's reader.

use std::path::Path;
use std::sync::LazyLock;

use mortise_model::Diagnostic;
use regex::Regex;

use super::disk::{Disk, Loaded, start_of};
use super::graph::Graph;
use super::{UNGROUPED, ini, pattern, regex, yaml};
use crate::document;
use crate::fields::Report;

/// For an inventory that only Ansible can read.
pub(super) const CONVERT: &str =
    "save what it lists with `ansible-inventory -i SOURCE --list --yaml`, and give that file";

const PASSED_OVER: [&str; 3] = ["group_vars", "host_vars", "vars_plugins"];
const PASSED_OVER_ENDINGS: [&str; 12] =
    ["~", ".bak", ".cfg", ".md", ".orig", ".pyc", ".pyo", ".retry", ".rpm", ".rst", ".swp", ".txt"];

pub(super) fn read_list(list: &str, graph: &mut Graph, report: &mut Report) {
    let ungrouped = graph.add_group(UNGROUPED);
    for text in list.split(',').map(str::trim).filter(|text| !text.is_empty()) {
        match pattern::single(text) {
            Ok(hosts) => graph.add_hosts(ungrouped, hosts, Default::default(), None, report),
            Err(mistake) => report.0.push(*mistake),
        }
    }
}

pub(super) fn read_folder(folder: &Path, disk: &mut Disk, graph: &mut Graph, report: &mut Report) {
    let files = disk.walk(folder, &is_source, report);
    if files.is_empty() {
        let message = format!("`{}` has no inventory in it", folder.display());
        let help = "put a file there such as `hosts` or `hosts.yaml`, or name the file itself";
        report.0.push(Diagnostic::error("no-inventory", message).help(help));
    }
    for file in files {
        read_file(&file, disk, graph, report);
    }
}

fn is_source(path: &Path, report: &mut Report) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    if name.ends_with(".ini") {
        let message = "in a folder, Ansible 2.14 passes over a `.ini` file, and so does Mortise";
        let warning = Diagnostic::warning("ignored-file", message).at(&start_of(path));
        report.0.push(warning.help("take the extension off, or name the file itself"));
        return false;
    }
    !PASSED_OVER.contains(&&*name) && !PASSED_OVER_ENDINGS.iter().any(|end| name.ends_with(end))
}

pub(super) fn read_file(path: &Path, disk: &mut Disk, graph: &mut Graph, report: &mut Report) {
    let Some(Loaded { start, content }) = disk.load(path, report) else { return };
    if content.starts_with(b"#!") || content.starts_with(b"\x7fELF") {
        let message = "this inventory is a program, and Mortise runs none";
        return report.error("unsupported", message, &start, CONVERT);
    }
    let text = match document::decode(&start.file, &content) {
        Ok(text) => text,
        Err(error) => return report.0.push(*error),
    };
    if text.trim().is_empty() {
        let warning = Diagnostic::warning("empty-file", "this inventory is empty").at(&start);
        return report.0.push(warning.help("if a command wrote it, see whether that failed"));
    }
    let is_ini = || {
        let mut trial = Report::default();
        ini::read(&start.file, &text, &mut Graph::new(disk.limits), &mut trial);
        trial.0.iter().all(|found| found.code != "syntax")
    };
    let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
    let is_yaml = match (&*extension, starts_as_yaml(&text)) {
        ("toml", _) => {
            return report.error("unsupported", "Mortise reads no TOML inventory", &start, CONVERT);
        }
        ("yml" | "yaml" | "json", yaml) => yaml || !is_ini(),
        ("", yaml) | (_, yaml @ false) => yaml,
        (_, true) => {
            let message = format!("a `.{extension}` file is read as INI, but this starts as YAML");
            let help = "name it `.yaml` or `.json`; in INI, a host's name has no `:` after it";
            return report.error("syntax", message, &start, help);
        }
    };
    if !is_yaml {
        ini::read(&start.file, &text, graph, report);
    } else if let Some(root) = document::parse(&start.file, &content, disk.limits, &mut report.0) {
        yaml::read(&root, graph, report);
    }
}

/// Ansible tries one reader after another. To report mistakes, one must be chosen.
fn starts_as_yaml(text: &str) -> bool {
    static START: LazyLock<Regex> =
        LazyLock::new(|| regex(r"^(---|%|\{|//|/\*|[^\s=]+\s*:(\s|$))"));
    let mut lines = text.lines().map(str::trim);
    lines
        .find(|line| !line.is_empty() && !line.starts_with(['#', ';']))
        .is_some_and(|line| START.is_match(line))
}
