//! Finds mistakes in scripts and user data, for any plugin's `validate`.
//!
//! A text may be a [sketch](mortise_sdk::Request::text). Nothing is an error in one of those that
//! its unknown parts could put right.

mod cloud_config;
mod etcd;
mod keys;
mod pasted;
mod shell;
#[cfg(test)]
mod tests;
mod user_data;

use std::collections::BTreeMap;
use std::ops::Range;

use mortise_sdk::env::Scalar;
use mortise_sdk::{Finding, HOLE, Json, Request, Severity, pointer, text};

/// A text, and where it came from.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    /// With plain line ends, and no byte order mark.
    pub text: &'a str,
    /// The pointer of the property that holds it or names it.
    pub property: &'a str,
    /// The blueprint's file that it is, if it is not written inline.
    pub file: Option<&'a str>,
}

/// A finding, with the bytes of the text that it is about.
type Fault = (Range<usize>, Finding);

impl Subject<'_> {
    /// As a script that runs under its `#!` line, or under `sh` if it has none.
    pub fn script(self) -> Vec<Finding> {
        self.place(script(self.text))
    }

    /// As all of a machine's user data, whose first line says what it is.
    pub fn user_data(self) -> Vec<Finding> {
        self.place(user_data::faults(self.text))
    }

    /// As a cloud-config, with or without its first line.
    pub fn cloud_config(self) -> Vec<Finding> {
        self.place([cloud_config::faults(self.text), etcd::faults(self.text)].concat())
    }

    /// As a file of settings in any syntax.
    pub fn settings(self) -> Vec<Finding> {
        self.place(etcd::faults(self.text))
    }

    /// As the value of the environment variable or the setting `name`.
    pub fn setting(self, name: &str) -> Vec<Finding> {
        self.place(Vec::from_iter(etcd::of_setting(name, self.text, "")))
    }

    fn place(self, mut faults: Vec<Fault>) -> Vec<Finding> {
        faults.sort_by_key(|(range, _)| range.start);
        let place = |(range, finding): Fault| {
            let (head, rest) = self.text.split_at(range.start);
            let is_break = |it| matches!(it, '\n' | '\r' | HOLE);
            let before = head.rsplit(is_break).next().unwrap_or_default().trim_start();
            let line = rest.split(is_break).next().unwrap_or_default();
            let (fault, after) = line.split_at(range.len().min(line.len()));
            let mut finding = finding.at(self.property).whatever_the_value();
            if !fault.is_empty() {
                finding = finding.excerpt(before, fault, after.trim_end());
            }
            match self.file {
                Some(file) => finding.in_file(file, head.matches('\n').count() as u32 + 1),
                None => finding,
            }
        };
        faults.into_iter().map(place).collect()
    }
}

/// All that is wrong with a script as its author saved it, which need not be UTF-8.
pub fn saved_script(content: &[u8], property: &str, file: Option<&str>) -> Vec<Finding> {
    let mut findings: Vec<_> =
        text::findings(file, content).into_iter().map(|it| it.at(property)).collect();
    if findings.iter().all(|it| it.severity != Severity::Error) {
        let mended = text::mend(content);
        findings
            .extend(Subject { text: &String::from_utf8_lossy(&mended), property, file }.script());
    }
    findings
}

/// A machine's user data, which the config has as `given` at `/user_data`.
pub fn user_data<C, S>(request: &Request<C, S>, given: Option<&str>) -> Vec<Finding> {
    let property = "/user_data";
    let text = request.text(property, given.unwrap_or_default());
    text.map(|text| Subject { text, property, file: None }.user_data()).unwrap_or_default()
}

/// Environment variables, which the config has as `env` at the pointer `place`.
pub fn environment<C, S>(
    request: &Request<C, S>,
    place: &str,
    env: &BTreeMap<String, Scalar>,
) -> Vec<Finding> {
    let variable = |(name, value): (&String, &Scalar)| {
        let (property, given) =
            (&pointer(place, name), if let Scalar::Text(text) = value { text } else { "" });
        let text = request.text(property, given)?;
        Some(Subject { text, property, file: None }.setting(name))
    };
    env.iter().filter_map(variable).flatten().collect()
}

/// The cloud-config that a map of a blueprint stands for. `property` is the map's pointer.
pub fn cloud_config_map(map: &Json, property: &str) -> Vec<Finding> {
    cloud_config::of_map(map, property)
}

fn script(text: &str) -> Vec<Fault> {
    let mut faults = etcd::faults(text);
    faults.extend(shell::faults(text));
    faults
}

/// Moves faults that were found in a part of a text, which starts at byte `start` of it.
fn shifted(faults: Vec<Fault>, start: usize) -> impl Iterator<Item = Fault> {
    faults
        .into_iter()
        .map(move |(range, finding)| (range.start + start..range.end + start, finding))
}

/// An error, unless the text has unknown parts or is a template.
fn refusal(text: &str, code: &'static str, message: String) -> Finding {
    let is_final = !text.contains(HOLE) && !text.starts_with("## template:");
    if is_final { Finding::error(code, message) } else { Finding::warning(code, message) }
}
