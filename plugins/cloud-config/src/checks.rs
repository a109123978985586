//! What is wrong inside the parts, as opposed to what keeps them from being packed.

use mortise_lint::Subject;
use mortise_sdk::text::{self, Text};
use mortise_sdk::{Finding, Json, Request, files};

use crate::config::{CloudConfig, Config, Entry};

pub fn findings<S>(request: &Request<Config, S>) -> Vec<Finding> {
    let parts = request.config.parts.iter().enumerate();
    parts.flat_map(|(index, entry)| of_part(request, &format!("/parts/{index}"), entry)).collect()
}

fn of_part<S>(request: &Request<Config, S>, part: &str, entry: &Entry) -> Vec<Finding> {
    let mut findings = mortise_lint::environment(request, &format!("{part}/env"), &entry.env);
    let mut inline = |at: &str, given: &str, check: &dyn Fn(Subject) -> Vec<Finding>| {
        let property = &format!("{part}/{at}");
        let text = request.text(property, given).unwrap_or_default();
        findings.extend(check(Subject { text, property, file: None }));
    };
    if let Some(Text::Inline { inline: given }) = &entry.script {
        inline("script/inline", given, &|it| it.script());
    }
    if let Some(given) = entry.file.as_ref().and_then(|file| file.content.as_ref()) {
        inline("file/content", given, &|it| it.settings());
    }
    if let Some(raw) = &entry.raw {
        inline("raw/content", &raw.content, &|it| match raw.content_type.as_deref() {
            Some("text/cloud-config") => it.cloud_config(),
            Some("text/x-shellscript") => it.script(),
            None | Some("text/plain") => it.user_data(),
            Some(_) => Vec::new(),
        });
    }
    let saved = |at: &str, path: &str, check: &dyn Fn(Subject) -> Vec<Finding>| {
        let (property, file) = (&format!("{part}/{at}"), files::clean(path));
        let content = request.is_known(property).then(|| files::read(path).ok()).flatten();
        let mended = text::mend(&content.unwrap_or_default());
        check(Subject { text: &String::from_utf8_lossy(&mended), property, file: Some(&file) })
    };
    if let Some(Text::File(path)) = &entry.script {
        findings.extend(saved("script", path, &|it| it.script()));
    }
    findings.extend(match &entry.cloud_config {
        Some(CloudConfig::File(path)) => saved("cloud_config", path, &|it| it.cloud_config()),
        Some(CloudConfig::Map(map)) => {
            let (place, mut map) = (format!("{part}/cloud_config"), Json::from(map.clone()));
            for (pointer, sketch) in &request.sketches {
                let inner = pointer.strip_prefix(&place).and_then(|it| map.pointer_mut(it));
                inner.into_iter().for_each(|it| *it = sketch.as_str().into());
            }
            mortise_lint::cloud_config_map(&map, &place)
        }
        None => Vec::new(),
    });
    findings
}
