//! The OpenAPI document as one HTML page, with no script and nothing from elsewhere.

use std::sync::LazyLock;

use base64::prelude::*;
use mortise_model::Json;
use sha2::{Digest, Sha256};

use super::DOCUMENT;

const STYLE: &str = include_str!("page.css");

pub static POLICY: LazyLock<String> = LazyLock::new(|| {
    let hash = BASE64_STANDARD.encode(Sha256::digest(STYLE));
    format!("default-src 'none'; style-src 'sha256-{hash}'; frame-ancestors 'none'")
});

pub static PAGE: LazyLock<String> = LazyLock::new(|| {
    let (mut links, mut sections) = (String::new(), String::new());
    for tag in items(&DOCUMENT["tags"]) {
        let name = prose(&tag["name"]);
        links += &format!("<a href=\"#{name}\">{name}</a>");
        sections += &format!("<h2 id=\"{name}\">{name}</h2>");
        for (path, methods) in entries(&DOCUMENT["paths"]) {
            for (method, described) in entries(methods) {
                if described["tags"][0] == tag["name"] {
                    sections += &operation(method, path, described);
                }
            }
        }
    }
    let schemas: String = entries(&DOCUMENT["components"]["schemas"])
        .map(|(name, schema)| {
            let (about, shape) = (prose(&schema["description"]), shape(schema));
            format!("<section id=\"schema-{name}\"><h3>{name}</h3><p>{about}</p>{shape}</section>")
        })
        .collect();
    let about = prose(&DOCUMENT["info"]["description"]);
    format!(
        "<!doctype html><html lang=\"en\"><meta charset=\"utf-8\">\
         <meta name=\"viewport\" content=\"width=device-width\">\
         <title>Mortise API</title><style>{STYLE}</style><h1>Mortise API</h1><p>{about}</p>\
         <nav>{links}<a href=\"#schemas\">Schemas</a><a href=\"openapi.json\">openapi.json</a></nav>\
         {sections}<h2 id=\"schemas\">Schemas</h2>{schemas}</html>"
    )
});

fn operation(method: &str, path: &str, described: &Json) -> String {
    let role = match described["x-role"].as_str() {
        Some(role) => format!("Needs the role <code>{role}</code>."),
        None => "Needs no token.".to_owned(),
    };
    let parameters = items(&described["parameters"]).map(|parameter| {
        let name = format!("{} ({})", prose(&parameter["name"]), prose(&parameter["in"]));
        row(&name, &type_of(&parameter["schema"]), &prose(&parameter["description"]))
    });
    let body = entries(&described["requestBody"]["content"])
        .map(|(media_type, media)| row("body", &type_of(&media["schema"]), media_type));
    let request: String = parameters.chain(body).collect();
    let request = match request.is_empty() {
        true => request,
        false => format!("<h4>Request</h4><table>{request}</table>"),
    };
    let answers: String = entries(&described["responses"])
        .map(|(status, response)| {
            let schemas = entries(&response["content"]).map(|(_, media)| type_of(&media["schema"]));
            row(status, &schemas.collect::<String>(), &prose(&response["description"]))
        })
        .collect();
    format!(
        "<details id=\"{}\"><summary><b>{}</b><code>{path}</code><span>{}</span></summary>\
         <p>{} {role}</p>{request}<h4>Answers</h4><table>{answers}</table></details>",
        prose(&described["operationId"]),
        method.to_uppercase(),
        prose(&described["summary"]),
        prose(&described["description"]),
    )
}

/// A schema's fields and choices, or else its type.
fn shape(schema: &Json) -> String {
    let fields: String = entries(&schema["properties"])
        .map(|(name, field)| {
            let required = items(&schema["required"]).any(|required| required == name);
            let name = if required { name.clone() } else { format!("{name}?") };
            row(&name, &type_of(field), &prose(&field["description"]))
        })
        .collect();
    let choices: String = items(&schema["oneOf"])
        .map(|choice| format!("<li>{} {}</li>", shape(choice), prose(&choice["description"])))
        .collect();
    match (fields.is_empty(), choices.is_empty()) {
        (true, true) => type_of(schema),
        (false, true) => format!("<table>{fields}</table>"),
        (_, false) => format!("<table>{fields}</table><p>One of:</p><ul>{choices}</ul>"),
    }
}

fn type_of(schema: &Json) -> String {
    let either = |choices: Vec<String>| choices.join(" or ");
    let literal = |value: &Json| format!("<code>{}</code>", escape(&value.to_string()));
    if let Some(name) = schema["$ref"].as_str().and_then(|path| path.rsplit('/').next()) {
        format!("<a href=\"#schema-{name}\">{name}</a>")
    } else if let Some(event) = schema.pointer("/properties/data/contentSchema") {
        format!("stream of {}", type_of(event))
    } else if let Some(value) = schema.get("const") {
        literal(value)
    } else if let Some(values) = schema.get("enum") {
        either(items(values).map(literal).collect())
    } else if let Some(choices) = schema.get("anyOf") {
        either(items(choices).map(type_of).collect())
    } else {
        let name = |kind: &Json| match (kind.as_str(), schema.get("additionalProperties")) {
            (Some("array"), _) => format!("list of {}", type_of(&schema["items"])),
            (Some("object"), Some(values)) => format!("map to {}", type_of(values)),
            (kind, _) => kind.unwrap_or("any").to_owned(),
        };
        match &schema["type"] {
            Json::Array(kinds) => either(kinds.iter().map(name).collect()),
            kind => name(kind),
        }
    }
}

fn row(name: &str, kind: &str, about: &str) -> String {
    format!("<tr><td><code>{name}</code></td><td>{kind}</td><td>{about}</td></tr>")
}

/// Text whose only markup is backticks.
fn prose(text: &Json) -> String {
    escape(text.as_str().unwrap_or_default())
        .split('`')
        .enumerate()
        .map(|(index, part)| match index % 2 {
            0 => part.to_owned(),
            _ => format!("<code>{part}</code>"),
        })
        .collect()
}

fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

fn items(list: &Json) -> impl Iterator<Item = &Json> {
    list.as_array().into_iter().flatten()
}

fn entries(map: &Json) -> impl Iterator<Item = (&String, &Json)> {
    map.as_object().into_iter().flatten()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_link_leads_to_a_place_on_the_page() {
        let links: Vec<_> = PAGE.split("href=\"#").skip(1).collect();
        assert!(links.len() > 100);
        for link in links {
            let (id, _) = link.split_once('"').unwrap();
            assert!(PAGE.contains(&format!("id=\"{id}\"")), "{id}");
        }
    }
}
