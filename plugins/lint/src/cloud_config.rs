//! Cloud-configs, which cloud-init passes over in whole or in part with no more than a log line.

use std::collections::HashSet;
use std::ops::Range;

use mortise_sdk::{Finding, Json, pointer};
use saphyr_parser::{Event, Parser, ScalarStyle, ScanError};

use crate::{Fault, Subject, keys, pasted, refusal, shell, shifted};

const CODE: &str = "bad-cloud-config";
const COMMANDS: [&str; 2] = ["runcmd", "bootcmd"];
const PROSE: [&str; 3] = ["content", "final_message", "gecos"];
/// PyYAML, which cloud-init reads with, takes these, and the parser here does not.
const ONLY_STRICTER: [&str; 3] =
    ["invalid indentation", "quoted scalar", "comments must be separated"];

/// A list or a map whose end has not been read yet.
enum Open {
    List,
    /// `key` is that of the value being read, and none while a key is.
    Map {
        seen: HashSet<String>,
        key: Option<String>,
    },
}

pub fn faults(text: &str) -> Vec<Fault> {
    // The parser counts characters.
    let offsets: Vec<_> = text.char_indices().map(|(at, _)| at).collect();
    let offset = |index: usize| offsets.get(index).copied().unwrap_or(text.len());
    let is_coreos = text.lines().any(|line| line.starts_with("coreos:"));
    let (mut open, mut faults) = (Vec::new(), Vec::new());
    for event in Parser::new_from_str(text) {
        let (event, span) = match event {
            Ok(event) => event,
            Err(error) => {
                faults.extend(broken(text, &error, offset(error.marker().index())));
                break;
            }
        };
        let range = offset(span.start.index())..offset(span.end.index());
        let outer = outer_keys(&open);
        let outer: Vec<_> = outer.iter().map(String::as_str).collect();
        let is_command =
            matches!(open[..], [_, Open::List]) && outer.iter().all(|it| COMMANDS.contains(it));
        match (&event, open.last_mut()) {
            (Event::Scalar(name, ..), Some(Open::Map { seen, key: key @ None })) => {
                if !seen.insert(name.to_string()) && name != "<<" {
                    let message = format!("`{name}` is repeated, and only the last counts");
                    let finding = Finding::warning(CODE, message).help("join the two");
                    faults.push((range.clone(), finding));
                }
                faults
                    .extend(keys::misspelt(&outer, name, is_coreos).map(|it| (range.clone(), it)));
                faults.extend(pasted::in_word(text, range, "the key"));
                *key = Some(name.to_string());
                continue;
            }
            (Event::Scalar(value, style, ..), Some(_)) => {
                faults.extend(in_value(text, range, value, *style, is_command, &outer));
            }
            (Event::Scalar(value, ..), None) if value.is_empty() || value == "~" => {}
            (Event::Scalar(..) | Event::SequenceStart(..), None) => {
                let finding =
                    refusal(text, CODE, "a cloud-config must be a map of settings".into());
                let help = "write it like `packages: [nginx]`, with a space after each `:`";
                faults.extend(pasted::in_word(text, range.clone(), "the cloud-config"));
                faults.push((range, finding.help(help)));
                break;
            }
            (Event::MappingStart(..), _) if is_command => {
                let message =
                    "YAML reads this command as a map, so cloud-init runs none of its list";
                let finding = refusal(text, CODE, message.into());
                faults.push((
                    rest_of_line(text, range.start),
                    finding.help("it has `: ` in it, so put it in quotes"),
                ));
            }
            _ => {}
        }
        match event {
            Event::MappingStart(..) => open.push(Open::Map { seen: HashSet::new(), key: None }),
            Event::SequenceStart(..) => open.push(Open::List),
            Event::MappingEnd | Event::SequenceEnd | Event::Scalar(..) | Event::Alias(_) => {
                if matches!(event, Event::MappingEnd | Event::SequenceEnd) {
                    open.pop();
                }
                if let Some(Open::Map { key, .. }) = open.last_mut() {
                    *key = None;
                }
            }
            _ => {}
        }
    }
    faults
}

fn outer_keys(open: &[Open]) -> Vec<String> {
    let key = |outer: &Open| match outer {
        Open::Map { key, .. } => key.clone(),
        Open::List => None,
    };
    open.iter().filter_map(key).collect()
}

fn in_value(
    text: &str,
    range: Range<usize>,
    value: &str,
    style: ScalarStyle,
    is_command: bool,
    outer: &[&str],
) -> Vec<Fault> {
    let written = text.get(range.clone()).unwrap_or_default();
    if is_command {
        // Commands make one script together, so that one alone need not be whole.
        let start = written.find(value).filter(|_| style != ScalarStyle::Literal);
        let (start, command) = start.map_or((0, written), |start| (start, value));
        return shifted(shell::pasted_in(command), range.start + start).collect();
    }
    let is_word =
        !value.trim().contains([' ', '\n']) || outer.last().is_some_and(|it| it.ends_with("keys"));
    match is_word && outer.last().is_none_or(|it| !PROSE.contains(it)) {
        true => pasted::in_word(text, range, "the value"),
        false => Vec::new(),
    }
}

fn broken(text: &str, error: &ScanError, at: usize) -> Vec<Fault> {
    if text.starts_with("## template:")
        || ONLY_STRICTER
            .iter()
            .any(|it| error.info().contains(it) && !error.info().contains("end of"))
    {
        return Vec::new();
    }
    let at = at.min(text.trim_end().len());
    let start = text[..at].rfind('\n').map_or(0, |it| it + 1);
    let line = rest_of_line(text, start);
    let margin = text[line.clone()].len() - text[line.clone()].trim_start().len();
    let mut faults = pasted::in_word(text, start..start + margin, "the indentation");
    let message =
        format!("the cloud-config is not YAML, so all of it is passed over: {}", error.info());
    let help = "check the indentation and the quotes of this line and the one before";
    faults.push((start + margin..line.end, refusal(text, CODE, message).help(help)));
    faults
}

fn rest_of_line(text: &str, start: usize) -> Range<usize> {
    start..text[start..].find('\n').map_or(text.len(), |end| start + end)
}

pub fn of_map(map: &Json, property: &str) -> Vec<Finding> {
    let mut findings = Vec::new();
    walk(map, property, &mut Vec::new(), map.get("coreos").is_some(), &mut findings);
    findings
}

fn walk<'a>(
    value: &'a Json,
    property: &str,
    outer: &mut Vec<&'a str>,
    is_coreos: bool,
    findings: &mut Vec<Finding>,
) {
    match value {
        Json::Object(entries) => {
            for (key, value) in entries {
                let property = pointer(property, key);
                let misspelt = keys::misspelt(outer, key, is_coreos);
                findings.extend(misspelt.map(|it| it.at(&property).whatever_the_value()));
                outer.push(key);
                walk(value, &property, outer, is_coreos, findings);
                outer.pop();
            }
        }
        Json::Array(items) => {
            for (index, item) in items.iter().enumerate() {
                walk(item, &format!("{property}/{index}"), outer, is_coreos, findings);
            }
        }
        Json::String(text) => {
            let subject = Subject { text, property, file: None };
            findings.extend(match outer[..] {
                [list] if COMMANDS.contains(&list) => {
                    [subject.place(shell::pasted_in(text)), subject.settings()].concat()
                }
                [.., "content"] => subject.settings(),
                [.., name] => subject.setting(name),
                [] => Vec::new(),
            });
        }
        _ => {}
    }
}
