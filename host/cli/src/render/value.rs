//! Values, and how one differs from another.

use mortise_model::Json;
use similar::{Algorithm, ChangeTag, capture_diff_slices, group_diff_ops};

use super::text::{Line, dim, green, red};

/// A list or map that is wider than this is shown one member to a line.
const WIDE: usize = 72;

/// On one line, as flow YAML.
pub fn inline(value: &Json) -> String {
    match value {
        Json::String(text) if is_stand_in(value) => text.clone(),
        Json::Array(items) => {
            format!("[{}]", items.iter().map(inline).collect::<Vec<_>>().join(", "))
        }
        Json::Object(map) if !map.is_empty() => {
            let pairs = map.iter().map(|(key, value)| format!("{key}: {}", inline(value)));
            format!("{{ {} }}", pairs.collect::<Vec<_>>().join(", "))
        }
        _ => value.to_string(),
    }
}

/// As it would be copied: a string has no quotes.
pub fn bare(value: &Json) -> String {
    value.as_str().map_or_else(|| inline(value), str::to_owned)
}

/// `name` and its value.
pub fn whole(name: &str, value: &Json) -> Vec<Line> {
    let shown = inline(value);
    let members = match value {
        Json::String(text) if is_long_text(value) => text.lines().map(Line::from).collect(),
        Json::Array(items) if shown.len() > WIDE => {
            items.iter().map(|item| spans!["- ", inline(item)]).collect()
        }
        Json::Object(map) if shown.len() > WIDE => {
            map.iter().flat_map(|(key, value)| whole(key, value)).collect()
        }
        _ if is_stand_in(value) => return vec![spans![name, ": ", dim(shown)]],
        _ => return vec![spans![name, ": ", shown]],
    };
    under(spans![name, ":"], members)
}

/// Only the parts that differ. `note` ends the first line.
pub fn difference(name: &str, before: &Json, after: &Json, note: Line) -> Vec<Line> {
    let members = match (before, after) {
        _ if before == after => {
            let what = match after.as_str() {
                Some("(secret)") => " (changed)",
                _ if inline(after).contains("(secret)") => " (a secret or a file in it changed)",
                _ => " (content changed)",
            };
            return vec![spans![name, ": ", inline(after), dim(what), note]];
        }
        (Json::Object(old), Json::Object(new)) => (old.keys())
            .chain(new.keys().filter(|key| !old.contains_key(*key)))
            .filter(|key| before[key] != after[key])
            .flat_map(|key| difference(key, &before[key], &after[key], spans![]))
            .collect(),
        (Json::Array(old), Json::Array(new)) => {
            let [old, new] = [old, new].map(|items| items.iter().map(inline).collect::<Vec<_>>());
            edits(&old, &new)
        }
        (Json::String(old), Json::String(new))
            if (is_long_text(before) || is_long_text(after)) && !is_stand_in(after) =>
        {
            let lines = |text: &str| text.split('\n').map(str::to_owned).collect::<Vec<_>>();
            edits(&lines(old), &lines(new))
        }
        _ => {
            let side = |value: &Json| if value.is_null() { "(none)".into() } else { inline(value) };
            return vec![spans![name, ": ", red(side(before)), " → ", green(side(after)), note]];
        }
    };
    under(spans![name, ":", note], members)
}

pub fn under(heading: Line, members: Vec<Line>) -> Vec<Line> {
    std::iter::once(heading).chain(members.into_iter().map(|line| spans!["  ", line])).collect()
}

fn edits(old: &[String], new: &[String]) -> Vec<Line> {
    const CONTEXT: usize = 2;
    let mut lines = Vec::new();
    for group in group_diff_ops(capture_diff_slices(Algorithm::Myers, old, new), CONTEXT) {
        if group[0].old_range().start > 0 {
            lines.push(dim("  …"));
        }
        let changes = group.iter().flat_map(|edit| edit.iter_changes(old, new));
        lines.extend(changes.map(|change| match change.tag() {
            ChangeTag::Equal => dim(format!("  {}", change.value())),
            ChangeTag::Delete => red(format!("- {}", change.value())),
            ChangeTag::Insert => green(format!("+ {}", change.value())),
        }));
    }
    lines
}

fn is_stand_in(value: &Json) -> bool {
    matches!(value.as_str(), Some("(secret)" | "(known after apply)"))
}

fn is_long_text(value: &Json) -> bool {
    value.as_str().is_some_and(|text| text.trim_end().contains('\n'))
}
