//! A plugin's reference page, in Markdown, from its schemas.

use mortise_model::Json;
use mortise_model::manifest::{Manifest, TypeSpec};
use mortise_sandbox::plain_words;

/// A schema comes from a stranger, and can refer to itself.
const DEPTH: usize = 6;
/// Bounds a table, which shared definitions could otherwise multiply at each level.
const VISITS: usize = 20_000;

pub fn markdown(manifest: &Manifest) -> String {
    let asks = plain_words(&manifest.capabilities);
    let mut blocks = vec![
        format!("# {} {}", manifest.name, manifest.version),
        manifest.description.clone(),
        match asks.as_slice() {
            [] => "It asks for no capability.".to_owned(),
            _ => format!("It asks to:\n\n- {}", asks.join("\n- ")),
        },
    ];
    for (name, spec) in &manifest.types {
        blocks.push(format!("## `{}.{name}`", manifest.name));
        blocks.extend(section(spec));
    }
    blocks.retain(|block| !block.is_empty());
    blocks.join("\n\n") + "\n"
}

fn section(spec: &TypeSpec) -> Vec<String> {
    let aliases = format!("It also answers to `{}`.", spec.aliases.join("`, `"));
    let notes = [
        (spec.portable, "It implements the portable type of its name."),
        (spec.machine, "Other resources can be `on` it."),
        (spec.needs_machine, "It must be `on` a machine."),
        (spec.delete_first, "A replacement deletes the old one first."),
        (!spec.aliases.is_empty(), &aliases),
    ];
    let notes: Vec<_> = notes.into_iter().filter_map(|(on, note)| on.then_some(note)).collect();
    let mut blocks = vec![spec.description.clone(), notes.join(" ")];
    for (title, schema, is_config) in
        [("Properties", &spec.config, true), ("Outputs", &spec.outputs, false)]
    {
        let mut table = Table { root: schema, is_config, rows: Vec::new(), visits: 0 };
        table.add("", schema, 0);
        if !table.rows.is_empty() {
            let head = "| Name | Type | Description |\n|---|---|---|";
            blocks.push(format!("### {title}\n\n{head}\n{}", table.rows.join("\n")));
        }
    }
    let actions = spec.actions.iter().map(|(name, it)| {
        let takes = it.arguments.iter().map(|it| format!(" Takes `{it}`.")).collect::<String>();
        format!("\n| `{name}` | {} |", cell(&format!("{}{takes}", it.description)))
    });
    if !spec.actions.is_empty() {
        blocks.push(format!(
            "### Actions\n\n| Name | Description |\n|---|---|{}",
            String::from_iter(actions)
        ));
    }
    if let Some(example) = spec.examples.first() {
        blocks.push(format!("### Example\n\n```json\n{example:#}\n```"));
    }
    blocks
}

struct Table<'a> {
    root: &'a Json,
    is_config: bool,
    rows: Vec<String>,
    visits: usize,
}

impl<'a> Table<'a> {
    /// A row for each property under `path`.
    fn add(&mut self, path: &str, schema: &'a Json, depth: usize) {
        for form in self.forms(schema, depth) {
            let required = form["required"].as_array().map_or(&[][..], Vec::as_slice);
            for (name, property) in form["properties"].as_object().into_iter().flatten() {
                let path = if path.is_empty() { name.clone() } else { format!("{path}.{name}") };
                let kind = self.kind(property, 0);
                let text = self.text(property, required.iter().any(|it| it == name));
                let row = [format!("`{path}`"), kind, text].map(|text| cell(&text)).join(" | ");
                self.rows.push(format!("| {row} |"));
                self.add(&path, property, depth + 1);
            }
            self.add(&format!("{path}[]"), &form["items"], depth + 1);
            self.add(&format!("{path}.*"), &form["additionalProperties"], depth + 1);
        }
    }

    /// The schema, and those that it refers to or offers a choice of.
    fn forms(&mut self, schema: &'a Json, depth: usize) -> Vec<&'a Json> {
        if !schema.is_object() || depth > DEPTH || self.visits > VISITS {
            return Vec::new();
        }
        self.visits += 1;
        let root = self.root;
        let referred = schema["$ref"].as_str().and_then(|to| root.pointer(to.strip_prefix('#')?));
        let choices = ["anyOf", "oneOf", "allOf"].map(|key| schema[key].as_array());
        let others = referred.into_iter().chain(choices.into_iter().flatten().flatten());
        std::iter::once(schema).chain(others.flat_map(|it| self.forms(it, depth + 1))).collect()
    }

    fn kind(&mut self, schema: &'a Json, depth: usize) -> String {
        let mut kinds = Vec::new();
        for form in self.forms(schema, depth) {
            let values = form["enum"].as_array().into_iter().flatten().chain(form.get("const"));
            let mut more: Vec<_> =
                values.filter(|it| !it.is_null()).map(|it| format!("`{it}`")).collect();
            if more.is_empty() {
                let names = form["type"].as_array().into_iter().flatten().chain([&form["type"]]);
                let names = names.filter_map(Json::as_str).filter(|name| *name != "null");
                more.extend(names.map(|name| match name {
                    "array" => format!("list of {}", self.kind(&form["items"], depth + 1)),
                    "object" if form["additionalProperties"].is_object() => {
                        format!("map of {}", self.kind(&form["additionalProperties"], depth + 1))
                    }
                    name => name.to_owned(),
                }));
            }
            more.retain(|kind| !kinds.contains(kind));
            kinds.extend(more);
        }
        if kinds.is_empty() { "anything".to_owned() } else { kinds.join(" or ") }
    }

    fn text(&mut self, schema: &'a Json, required: bool) -> String {
        let forms = self.forms(schema, 0);
        let description = forms.iter().find_map(|form| form["description"].as_str());
        let default = schema.get("default").filter(|it| !it.is_null());
        let effect = match schema["x-effect"].as_str() {
            Some("replace") => Some("A change replaces the resource."),
            Some("restart") => Some("A change restarts the resource."),
            _ => None,
        };
        let default = default.map(|value| format!("Default: `{value}`."));
        let parts = [
            description,
            (required && self.is_config).then_some("Required."),
            default.as_deref(),
            effect,
            (schema["x-secret"] == true).then_some("Secret."),
        ];
        parts.into_iter().flatten().collect::<Vec<_>>().join(" ")
    }
}

fn cell(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ").replace('|', "\\|")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn page(config: Json) -> String {
        let types = json!({ "t": { "config": config, "outputs": {}, "steps": [] } });
        let manifest = json!({ "name": "p", "version": "1.0.0", "types": types });
        markdown(&serde_json::from_value(manifest).unwrap())
    }

    #[test]
    fn nested_and_shared_schemas_get_a_row_for_each_property() {
        let page = page(json!({
            "properties": { "rules": { "type": "array", "items": { "$ref": "#/$defs/Rule" } } },
            "$defs": { "Rule": { "type": "object", "required": ["port"], "properties": {
                "port": { "type": ["integer", "string"], "description": "One |\nmany." },
                "over": { "enum": ["tcp", "udp"], "default": "tcp" },
            } } },
        }));
        for row in [
            "| `rules` | list of object |  |",
            "| `rules[].port` | integer or string | One \\| many. Required. |",
            r#"| `rules[].over` | `"tcp"` or `"udp"` | Default: `"tcp"`. |"#,
        ] {
            assert!(page.contains(row), "{page}");
        }
    }

    #[test]
    fn a_schema_that_holds_itself_many_times_gives_a_page_of_bounded_size() {
        let properties: Json =
            (0..200).map(|n| (format!("p{n}"), json!({ "$ref": "#" }))).collect();
        let page = page(json!({ "type": "object", "properties": properties }));
        assert!((200..VISITS).contains(&page.lines().count()));
    }
}
