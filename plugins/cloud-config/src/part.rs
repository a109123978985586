//! Reads and checks one entry of `parts`.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use mortise_sdk::env::{self, Scalar};
use mortise_sdk::text::{self, Text};
use mortise_sdk::{Finding, Json, Request, Severity, files, json, pointer};

use crate::config::{CloudConfig, Entry, File, Raw};
use crate::kind::Kind;
use crate::script;
use crate::yaml::{self, Fault, Setting};

const HEADER: &str = "#cloud-config\n";

pub struct Part {
    /// Its place in `parts`.
    pub index: usize,
    /// cloud-init runs scripts in the order of their names, and names the one that fails.
    pub name: String,
    pub kind: Kind,
    pub content: String,
    pub settings: Vec<Setting>,
}

impl Part {
    pub fn raw(name: &str, kind: Kind, content: String) -> Self {
        Self { index: 0, name: name.to_owned(), kind, content, settings: Vec::new() }
    }
}

type Found<T> = Result<T, Box<Finding>>;

pub struct Reader<'a, C, S> {
    pub index: usize,
    pub request: &'a Request<C, S>,
    pub warnings: &'a mut Vec<Finding>,
}

impl<C, S> Reader<'_, C, S> {
    /// None if what it is made from is unknown until apply.
    pub fn read(&mut self, entry: &Entry) -> Found<Option<Part>> {
        if entry.script.is_none() && !entry.env.is_empty() {
            let message = "`env` means nothing in a part that has no `script`";
            return Err(self.error("bad-part", "/env", message, "move it beside `script`"));
        }
        match (&entry.cloud_config, &entry.script, &entry.file, &entry.raw) {
            (Some(CloudConfig::Map(map)), None, None, None) => Ok(Some(Part {
                settings: yaml::settings_of_map(map, &[]),
                ..self.cloud_config(&map.clone().into())
            })),
            (Some(CloudConfig::File(path)), None, None, None) => self.cloud_config_file(path),
            (None, Some(script), None, None) => self.script(script, &entry.env),
            (None, None, Some(file), None) => self.file(file).map(Some),
            (None, None, None, Some(raw)) => self.raw(raw).map(Some),
            _ => {
                let message = "a part needs just one of `cloud_config`, `script`, `file` and `raw`";
                Err(self.error("bad-part", "", message, "give each an item of its own in `parts`"))
            }
        }
    }

    fn cloud_config(&self, settings: &Json) -> Part {
        self.part(Kind::CloudConfig, None, HEADER.to_owned() + &yaml::write(settings))
    }

    fn cloud_config_file(&mut self, path: &str) -> Found<Option<Part>> {
        let at = "/cloud_config";
        if path.contains('\n') {
            let message = "`cloud_config` is read as a path, and this is text";
            return Err(self.error("bad-part", at, message, "write it as a map, with no `|`"));
        }
        let Some(mut content) = self.text(&Text::File(path.to_owned()), at)? else {
            return Ok(None);
        };
        let path = files::clean(path);
        if let Some(("## template: jinja", rest)) = content.split_once('\n') {
            let header = if rest.starts_with(HEADER) { "" } else { HEADER };
            let content = format!("## template: jinja\n{header}{rest}");
            return Ok(Some(self.part(Kind::Template, Some(&path), content)));
        }
        let settings = yaml::settings_of_file(&content).map_err(|Fault { line, cause }| {
            let message = format!("`{path}` is no cloud-config: {cause}");
            let help = match content.starts_with("#!") {
                true => "a script goes under `script`",
                false => "mend its YAML",
            };
            self.error("bad-cloud-config", at, &message, help).in_file(&path, line)
        })?;
        if !content.starts_with(HEADER) {
            content.insert_str(0, HEADER);
        }
        Ok(Some(Part { settings, ..self.part(Kind::CloudConfig, Some(&path), content) }))
    }

    fn script(&mut self, script: &Text, env: &BTreeMap<String, Scalar>) -> Found<Option<Part>> {
        let (path, content) = (script.path(), self.text(script, "/script")?);
        let variables = self.variables(env)?;
        let Some(mut content) = content else { return Ok(None) };
        if !content.starts_with("#!") {
            let name = path.as_ref().map_or("this script".to_owned(), |path| format!("`{path}`"));
            let message = format!("{name} does not start with `#!`, so cloud-init cannot run it");
            let error =
                self.error("missing-shebang", "/script", &message, "start it with `#!/bin/sh`");
            return Err(if let Some(path) = path { error.in_file(path, 1).into() } else { error });
        }
        if !variables.is_empty() {
            content = script::with_environment(&content, &variables);
        }
        Ok(Some(self.part(Kind::Script, path.as_deref(), content)))
    }

    fn raw(&self, Raw { content, content_type, filename }: &Raw) -> Found<Part> {
        let is_type = |text: &str| {
            let is_plain = |c: char| c.is_ascii_alphanumeric() || "/+.-_".contains(c);
            text.contains('/') && text.chars().all(is_plain)
        };
        let kind = match content_type.as_deref().filter(|_| self.is_known("/raw/type")) {
            None | Some("text/plain" | "multipart/mixed") => Kind::of(content),
            Some(given) if is_type(given) => Kind::Raw(given.to_owned()),
            Some(_) => {
                let help = "write it like `text/x-shellscript`";
                return Err(self.error("bad-part", "/raw/type", "this is no content type", help));
            }
        };
        let part = self.part(kind, None, content.clone());
        let name = filename.as_ref().map(|it| it.replace(|c: char| c == '"' || c.is_control(), ""));
        Ok(Part { name: name.filter(|it| !it.is_empty()).unwrap_or(part.name), ..part })
    }

    fn variables<'e>(&self, env: &'e BTreeMap<String, Scalar>) -> Found<Vec<(&'e str, String)>> {
        let variable = |(name, value): (&'e String, &Scalar)| {
            let text = env::value(name, value).map_err(|failure| {
                let (at, help) = (pointer("/env", name), failure.hint.unwrap_or_default());
                self.error("bad-variable", &at, &failure.message, &help).whatever_the_value()
            })?;
            Ok((name.as_str(), text))
        };
        env.iter().map(variable).collect()
    }

    fn file(&mut self, file: &File) -> Found<Part> {
        let content = match (&file.content, &file.source) {
            (Some(content), None) => content.clone().into_bytes(),
            (None, Some(path)) => {
                self.bytes(&Text::File(path.clone()), "/file/source")?.unwrap_or_default()
            }
            _ => {
                let message = "a `file` needs just one of `content` and `source`";
                let help = "give its text as `content`, or a file of the blueprint as `source`";
                return Err(self.error("bad-part", "/file", message, help));
            }
        };
        self.check_file(file)?;

        // Any other file may need its line ends as they are.
        let content = if text::has_shebang(&content) { text::mend(&content) } else { content };
        let mut entry = match String::from_utf8(content) {
            Ok(text) => json!({ "content": text }),
            Err(it) => {
                json!({ "encoding": "b64", "content": BASE64_STANDARD.encode(it.as_bytes()) })
            }
        };
        entry["path"] = file.path.as_str().into();
        entry["permissions"] = file.mode.as_deref().unwrap_or("0644").into();
        if let Some(owner) = file.owner.as_deref().filter(|it| !matches!(*it, "root" | "root:root"))
        {
            // cloud-init writes files before it makes users and installs packages.
            (entry["owner"], entry["defer"]) = (owner.into(), true.into());
        }
        Ok(self.cloud_config(&json!({ "write_files": [entry] })))
    }

    fn check_file(&self, File { path, mode, owner, .. }: &File) -> Found<()> {
        let is_mode = |mode: &str| {
            matches!(mode.len(), 3 | 4) && mode.bytes().all(|digit| matches!(digit, b'0'..=b'7'))
        };
        let is_name = |name: &str| !name.is_empty() && !name.contains([':', ' ', '\n']);
        let is_owner = |owner: &str| owner.splitn(2, ':').all(is_name);
        let rules = [
            (
                "path",
                path.starts_with('/') && !path.ends_with('/'),
                "the absolute path of a file",
                "/etc/app/app.conf",
            ),
            ("mode", mode.as_deref().is_none_or(is_mode), "3 or 4 octal digits", "0644"),
            (
                "owner",
                owner.as_deref().is_none_or(is_owner),
                "a user, or a user and a group",
                "app:app",
            ),
        ];
        for (name, holds, wanted, example) in rules {
            let at = format!("/file/{name}");
            if !holds && self.is_known(&at) {
                let message = format!("`{name}` must be {wanted}");
                return Err(self.error(
                    "bad-file",
                    &at,
                    &message,
                    &format!("write it like `{example}`"),
                ));
            }
        }
        Ok(())
    }

    fn bytes(&self, source: &Text, at: &str) -> Found<Option<Vec<u8>>> {
        let read = self.is_known(at).then(|| source.read()).transpose();
        read.map_err(|failure| Finding::of("missing-file", failure).at(self.pointer(at)).into())
    }

    /// With its byte order mark and its line ends mended.
    fn text(&mut self, source: &Text, at: &str) -> Found<Option<String>> {
        let Some(bytes) = self.bytes(source, at)? else { return Ok(None) };
        for finding in text::findings(source.path().as_deref(), &bytes) {
            let finding = finding.at(self.pointer(at));
            match finding.severity {
                Severity::Error => return Err(finding.into()),
                Severity::Warning => self.warnings.push(finding),
            }
        }
        let text = String::from_utf8(text::mend(&bytes)).ok().filter(|text| !text.contains('\0'));
        text.map(Some).ok_or_else(|| {
            let message = "this is not UTF-8 text, which is all that cloud-init takes here";
            self.error("script-encoding", at, message, "save it as UTF-8, or send it as a `file`")
        })
    }

    fn part(&self, kind: Kind, path: Option<&str>, content: String) -> Part {
        let mut name = format!("part-{:03}", self.index);
        if let Some(file) = path.and_then(|path| path.rsplit('/').next()) {
            name.push('-');
            name.extend(file.chars().filter(|c| c.is_ascii_alphanumeric() || "._-".contains(*c)));
        }
        Part { index: self.index, name, kind, content, settings: Vec::new() }
    }

    fn error(&self, code: &'static str, at: &str, message: &str, help: &str) -> Box<Finding> {
        Finding::error(code, message).help(help).at(self.pointer(at)).into()
    }

    fn is_known(&self, at: &str) -> bool {
        self.request.is_known(&self.pointer(at))
    }

    fn pointer(&self, at: &str) -> String {
        format!("/parts/{}{at}", self.index)
    }
}
