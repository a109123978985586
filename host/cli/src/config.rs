//! `config.toml`.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::net::IpAddr;
use std::ops::Range;
use std::path::{Path, PathBuf};

use ipnet::IpNet;
use mortise_api::{CallbackUrl, SignalSettings};
use mortise_model::target::Target;
use mortise_model::{Diagnostic, Limits, Span};
use mortise_registry::TrustedKeys;
use mortise_sandbox::Builtin;
use serde::Deserialize;
use toml::Spanned;

use crate::problem::{Problem, Result};
use crate::wiring::BUILTINS;

pub const DEFAULT_TARGET: &str = "local";

/// The provider whose machines are folders on this one.
const LOCAL_PROVIDER: &str = "local";

/// The targets that need no settings. Each has the provider of its own name.
const STANDING_TARGETS: [&str; 3] = [DEFAULT_TARGET, "aws", "openstack"];

pub struct Config {
    pub store: Option<String>,
    pub targets: Vec<Target>,
    pub limits: Limits,
    pub plugins: PluginSettings,
    pub server: mortise_api::Settings,
    pub signals: SignalSettings,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Written {
    store: Option<String>,
    targets: BTreeMap<Spanned<String>, Target>,
    limits: Limits,
    plugins: PluginSettings,
    server: mortise_api::Settings,
    signals: SignalSettings,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct PluginSettings {
    pub trusted_keys: TrustedKeys,
    /// The built-in plugins to leave out.
    without: Vec<Spanned<String>>,
}

impl PluginSettings {
    pub fn builtins(&self) -> Vec<Builtin> {
        let wanted = |it: &&Builtin| self.without.iter().all(|name| name.get_ref() != it.name);
        BUILTINS.iter().filter(wanted).cloned().collect()
    }
}

impl Config {
    pub fn load(home: &Path) -> Result<Self> {
        let (path, text) = read(home)?;
        Self::parse(&path, &text).map_err(|diagnostics| Problem {
            diagnostics,
            ..Problem::invalid(format!("the settings in {} cannot be used", path.display()))
        })
    }

    pub fn parse(path: &Path, text: &str) -> std::result::Result<Self, Vec<Diagnostic>> {
        let written: Written = toml::from_str(text).map_err(|error| {
            vec![placed(explain(error.message()), path, text, error.span().unwrap_or_default())]
        })?;
        let standing = |name: &str| Target {
            name: name.to_owned(),
            provider: name.to_owned(),
            ..Target::default()
        };
        let mut targets = Vec::from(STANDING_TARGETS.map(standing));
        let mut mistakes = Vec::new();
        for (name, mut target) in written.targets {
            target.name.clone_from(name.get_ref());
            if target.provider.is_empty() && STANDING_TARGETS.contains(&target.name.as_str()) {
                target.provider.clone_from(&target.name);
            }
            mistakes
                .extend(mistake_in(&target).map(|found| placed(found, path, text, name.span())));
            target.ssh.key_file = target.ssh.key_file.map(|file| resolve(path, &file));
            match targets.iter_mut().find(|known| known.name == target.name) {
                Some(known) => *known = target,
                None => targets.push(target),
            }
        }
        let builtins = || BUILTINS.iter().map(|builtin| builtin.name);
        for name in &written.plugins.without {
            if !builtins().any(|builtin| builtin == name.get_ref()) {
                let found =
                    Diagnostic::error("config", format!("no built-in plugin is named `{name}`"));
                mistakes.push(placed(
                    found.suggest(name.get_ref(), builtins()),
                    path,
                    text,
                    name.span(),
                ));
            }
        }
        if !mistakes.is_empty() {
            return Err(mistakes);
        }
        for target in &mut targets {
            target.is_the_host = target.provider == LOCAL_PROVIDER;
        }
        let mut server = written.server;
        if let Some(tls) = &mut server.tls {
            (tls.certificate, tls.key) = (resolve(path, &tls.certificate), resolve(path, &tls.key));
        }
        let Written { store, limits, plugins, signals, .. } = written;
        Ok(Self { store, targets, limits, plugins, server, signals })
    }
}

/// The file's path and its text. A missing file is an empty one, which means the defaults.
pub fn read(home: &Path) -> Result<(PathBuf, String)> {
    let path = home.join("config.toml");
    let text = match std::fs::read_to_string(&path) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            String::new()
        }
        text => text.map_err(Problem::cannot("read", &path))?,
    };
    Ok((path, text))
}

fn mistake_in(target: &Target) -> Option<Diagnostic> {
    let is_url = |text: &str| text.starts_with("https://") || text.starts_with("http://");
    let (what, help) = if target.provider.is_empty() {
        ("names no provider", "add `provider = \"NAME\"`, with a name from `mortise plugin list`")
    } else if target.parallel == Some(0) || target.ssh.parallel == Some(0) {
        ("has `parallel = 0`, so nothing could run", "make it 1 or more, or leave it out")
    } else if target.endpoint.as_deref().is_some_and(|endpoint| !is_url(endpoint)) {
        ("has an `endpoint` that is not a URL", "start it with `https://`")
    } else if let Some(Err(fix)) = target.callback_url.as_deref().map(str::parse::<CallbackUrl>) {
        ("has a `callback_url` that machines could not call", fix)
    } else {
        let (entry, fix) = target.hosts.iter().find_map(|it| Some((it, fix_for_host(it)?)))?;
        (&*format!("has `{entry}` in `hosts`, which would cover nothing"), fix)
    };
    Some(Diagnostic::error("config", format!("target `{}` {what}", target.name)).help(help))
}

/// None if the entry is a name, a pattern, an address or a network.
fn fix_for_host(entry: &str) -> Option<&'static str> {
    let is_numeric = entry.chars().all(|c| c.is_ascii_digit() || c == '.');
    if entry.matches('*').count() > 1 {
        Some("use one `*`, or a network such as `10.0.0.0/16`")
    } else if entry.contains('/') && entry.parse::<IpNet>().is_err() {
        Some("write a network as an address and a prefix length, such as `10.0.0.0/16`")
    } else if is_numeric && entry.parse::<IpAddr>().is_err() {
        Some("write a name, a whole address, or a network such as `10.0.0.0/16`")
    } else {
        None
    }
}

/// Splits serde's "what was found, expected what" into a cause and a fix.
fn explain(message: &str) -> Diagnostic {
    let (found, expected) = message.split_once(", expected ").unwrap_or((message, ""));
    if let Some(field) = found.strip_prefix("unknown field ") {
        return Diagnostic::error("config", format!("there is no setting {field} here"))
            .suggest(field.trim_matches('`'), expected.split('`').skip(1).step_by(2));
    }
    Diagnostic::error("config", found).help(match expected {
        "" => "write this line as TOML, with each table and key once and text in quotes".to_owned(),
        "u16" => "write a whole number from 0 to 65535, without quotes".to_owned(),
        "u32" | "u64" | "usize" => "write a whole number, without quotes or a unit".to_owned(),
        _ if expected.starts_with("struct ") => "write a table here".to_owned(),
        _ => format!("write {expected} here"),
    })
}

fn placed(diagnostic: Diagnostic, path: &Path, text: &str, bytes: Range<usize>) -> Diagnostic {
    let (before, rest) = text.split_at(text.floor_char_boundary(bytes.start));
    let lead = before.rsplit('\n').next().unwrap_or_default();
    let tail = rest.lines().next().unwrap_or_default();
    let span = Span {
        file: path.to_string_lossy().into(),
        line: before.matches('\n').count() as u32 + 1,
        column: lead.chars().count() as u32 + 1,
        length: tail[..tail.floor_char_boundary(bytes.len())].chars().count() as u32,
    };
    Diagnostic { source_line: Some(format!("{lead}{tail}")), ..diagnostic.at(&span) }
}

/// A path in the settings means the same from every working directory.
fn resolve(config: &Path, written: &Path) -> PathBuf {
    match (written.strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => config.with_file_name("").join(written),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> std::result::Result<Config, Vec<Diagnostic>> {
        Config::parse(Path::new("/m/config.toml"), text)
    }

    #[test]
    fn settings_adjust_the_standing_targets_and_add_others() {
        let text = "[targets.aws]\nregion = 'r'\n[targets.lab]\nprovider = 'p'\nssh.key_file = 'k'";
        let targets = parse(text).unwrap().targets;
        let pairs: Vec<_> = targets.iter().map(|t| (&*t.name, &*t.provider)).collect();
        assert_eq!(
            pairs,
            [("local", "local"), ("aws", "aws"), ("openstack", "openstack"), ("lab", "p")]
        );
        assert!(targets.iter().all(|t| t.is_the_host == (t.name == "local")));
        assert_eq!(targets[1].region.as_deref(), Some("r"));
        assert_eq!(targets[3].ssh.key_file, Some("/m/k".into()));
    }

    #[test]
    fn each_mistake_names_its_line_and_its_fix() {
        for (text, line, fix) in [
            ("[targets.aws]\nregoin = 'r'", 2, "did you mean `region`?"),
            ("# é\n[limit]", 2, "did you mean `limits`?"),
            ("[limits]\n\nnesting = 'é'", 3, "whole number"),
            ("\n[targets.lab]\nregion = 'r'", 2, "add `provider"),
            ("[targets.aws]\nparallel = 0", 1, "1 or more"),
            ("[targets.aws]\nendpoint = 'host:1'", 1, "https://"),
            ("[targets.aws]\ncallback_url = 'host:1'", 1, "http://HOST:PORT"),
            ("[targets.aws]\nhosts = ['db', '10.*.*']", 1, "one `*`"),
            ("[targets.aws]\nhosts = ['10.0.0.0/33']", 1, "prefix length"),
            ("[targets.aws]\nhosts = ['10.0.0']", 1, "whole address"),
            ("[signals]\nlisten = '0.0.0.0:0'", 2, "fixed port"),
            ("[limits]\n[limits]", 2, "each table and key once"),
            ("[plugins.trusted_keys]\nteam = 'key.pub'", 2, "line of a `.pub` file"),
            ("[plugins]\nwithout = ['pupet']", 2, "did you mean `puppet`?"),
            ("[limits", 1, "`]`"),
        ] {
            let found = parse(text).err().expect(text).remove(0);
            assert_eq!((found.file.as_deref(), found.line), (Some("/m/config.toml"), Some(line)));
            assert!(found.help.as_ref().unwrap().contains(fix), "{found:?}");
        }
    }
}
