//! Cloud-configs as YAML. A file is checked and passed on as it is, since cloud-init reads
//! YAML 1.1, in which `yes` and `0644` mean other things than they do in a blueprint.

use std::collections::HashSet;

use mortise_sdk::Json;
use saphyr_parser::{Event, Parser};

/// A key that only maps lead to, and so one that another part can have too.
pub struct Setting {
    pub keys: Vec<String>,
    pub value: Value,
}

#[derive(PartialEq)]
pub enum Value {
    Map,
    List,
    Scalar(String),
}

pub struct Fault {
    pub line: u32,
    pub cause: String,
}

/// JSON is YAML, but for a few characters that PyYAML refuses or takes for the end of a line.
pub fn write(json: &Json) -> String {
    let mut text = String::new();
    for character in json.to_string().chars() {
        match u32::from(character) {
            code @ (0x7f..=0x9f | 0x2028 | 0x2029 | 0xfeff | 0xfffe..) => {
                text += &format!("\\U{code:08x}");
            }
            _ => text.push(character),
        }
    }
    text + "\n"
}

pub fn settings_of_map(map: &serde_json::Map<String, Json>, outer: &[String]) -> Vec<Setting> {
    let mut settings = Vec::new();
    for (key, value) in map {
        let keys = [outer, std::slice::from_ref(key)].concat();
        let value = match value {
            // It may stand for a value that is unknown until apply.
            Json::Null => continue,
            Json::Object(inner) => {
                settings.extend(settings_of_map(inner, &keys));
                Value::Map
            }
            Json::Array(_) => Value::List,
            Json::String(text) => Value::Scalar(text.clone()),
            other => Value::Scalar(other.to_string()),
        };
        settings.push(Setting { keys, value });
    }
    settings
}

/// A list or a map whose end has not been read yet.
enum Open {
    List,
    /// `key` is that of the value being read, and none while a key is.
    Map {
        seen: HashSet<String>,
        key: Option<String>,
    },
}

/// Finds what would make cloud-init skip the file or a part of it, which it does with no error.
pub fn settings_of_file(text: &str) -> Result<Vec<Setting>, Fault> {
    let (mut open, mut settings, mut documents) = (Vec::new(), Vec::new(), 0);
    for event in Parser::new_from_str(text) {
        let (event, span) = event.map_err(|error| Fault {
            line: error.marker().line() as u32,
            cause: error.info().to_owned(),
        })?;
        let fault = |cause: &str| Fault { line: span.start.line() as u32, cause: cause.to_owned() };
        let (value, tag) = match event {
            Event::Scalar(text, _, _, tag) => (Some(Value::Scalar(text.into_owned())), tag),
            Event::MappingStart(_, tag) => (Some(Value::Map), tag),
            Event::SequenceStart(_, tag) => (Some(Value::List), tag),
            Event::Alias(_) => (None, None),
            Event::MappingEnd | Event::SequenceEnd => {
                open.pop();
                end_value(&mut open);
                continue;
            }
            Event::DocumentStart(_) if documents > 0 => {
                return Err(fault("a second document starts here"));
            }
            Event::DocumentStart(_) => {
                documents += 1;
                continue;
            }
            _ => continue,
        };
        if tag.is_some_and(|tag| !tag.is_yaml_core_schema()) {
            return Err(fault("cloud-init knows no tags but YAML's own"));
        }
        match (open.last_mut(), &value) {
            (None, Some(Value::Map)) => {}
            (None, _) => return Err(fault("it must be a map, such as `packages: [nginx]`")),
            (Some(Open::Map { key: None, .. }), Some(Value::Map | Value::List)) => {
                return Err(fault("a key cannot be a map or a list; put `{{ }}` in quotes"));
            }
            (Some(Open::Map { seen, key: key @ None }), name) => {
                let name = if let Some(Value::Scalar(name)) = name { name } else { "<<" };
                if !seen.insert(name.to_owned()) && name != "<<" {
                    return Err(fault(&format!(
                        "`{name}` is repeated, and only the last would count"
                    )));
                }
                *key = Some(name.to_owned());
                continue;
            }
            _ => {}
        }
        let keys = keys(&open).filter(|keys| !keys.is_empty());
        match value {
            Some(Value::Map) => open.push(Open::Map { seen: HashSet::new(), key: None }),
            Some(Value::List) => open.push(Open::List),
            _ => end_value(&mut open),
        }
        settings.extend(keys.zip(value).map(|(keys, value)| Setting { keys, value }));
    }
    if documents == 0 {
        return Err(Fault { line: 1, cause: "it holds no settings".to_owned() });
    }
    Ok(settings)
}

/// The keys that lead to the value being read. None inside a list.
fn keys(open: &[Open]) -> Option<Vec<String>> {
    let key = |outer: &Open| match outer {
        Open::Map { key, .. } => key.clone(),
        Open::List => None,
    };
    open.iter().map(key).collect()
}

fn end_value(open: &mut [Open]) {
    if let Some(Open::Map { key, .. }) = open.last_mut() {
        *key = None;
    }
}
