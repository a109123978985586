//! The files in which AWS's tools keep a stack's parameters.

use indexmap::IndexMap;
use mortise_model::blueprint::Given;
use mortise_model::{Json, Span};

use crate::document::Node;
use crate::fields::{Report, Shape};
use crate::foreign::{scalars, unsupported};

const ITEM: Shape = Shape::new(
    "an item of a parameter file",
    &["ParameterKey", "ParameterValue", "UsePreviousValue", "ResolvedValue"],
);
/// What CodePipeline's form has beside `Parameters`.
const BESIDE: [&str; 2] = ["Tags", "StackPolicy"];

/// None if the file has none of those forms.
pub(crate) fn read_parameter_file(
    root: &Node,
    report: &mut Report,
) -> Option<IndexMap<String, Given>> {
    let is_item =
        |it: &Node| it.entries().is_some() || it.text().is_some_and(|it| it.contains('='));
    let is_list = |node: &Node| node.items().is_some_and(|items| items.iter().all(is_item));
    let mut parameters = root;
    if !is_list(root) {
        parameters = root.get("Parameters").filter(|it| is_list(it) || it.entries().is_some())?;
        let beside = root.entries()?.iter().filter(|entry| *entry.key != *"Parameters");
        if !beside.clone().all(|entry| BESIDE.contains(&&*entry.key)) {
            return None;
        }
        for entry in beside {
            let what = format!("`{}` for a whole stack", entry.key);
            report.0.push(unsupported(&what, &entry.key_span, "remove it"));
        }
    }
    let listed: Vec<_> = match parameters.entries() {
        Some(entries) => {
            entries.iter().map(|it| (&*it.key, it.value.to_json(), &it.key_span)).collect()
        }
        None => parameters.items()?.iter().filter_map(|it| item(it, report)).collect(),
    };
    let mut given = IndexMap::new();
    for (name, value, span) in listed {
        if given.insert(name.to_owned(), Given { value, span: Some(span.clone()) }).is_some() {
            report.error("duplicate-key", format!("`{name}` is given twice"), span, "remove one");
        }
    }
    Some(given)
}

fn item<'a>(node: &'a Node, report: &mut Report) -> Option<(&'a str, Json, &'a Span)> {
    if let Some((name, value)) = node.text().and_then(|text| text.split_once('=')) {
        return Some((name, value.into(), &node.span));
    }
    let fields = report.fields("an item", node, &ITEM);
    if let Some(keep) = fields.entry("UsePreviousValue")
        && scalars::flag(&keep.key, &keep.value, report)?
    {
        report.0.push(unsupported("`UsePreviousValue`", &keep.key_span, "give `ParameterValue`"));
        return None;
    }
    for key in ["ParameterKey", "ParameterValue"].into_iter().filter(|key| fields.lacks(&[key])) {
        report.error("missing-key", format!("this item has no `{key}`"), &node.span, "add it");
    }
    let (name, value) = fields.get("ParameterKey").zip(fields.get("ParameterValue"))?;
    Some((report.prose("ParameterKey", name)?, value.to_json(), &name.span))
}
