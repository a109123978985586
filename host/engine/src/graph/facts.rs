//! What expressions see as `deployment`.

use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;
use mortise_model::blueprint::Blueprint;
use mortise_model::expr::{Key, select};
use mortise_model::target::Target;
use mortise_model::{Diagnostic, Failure, Span, Value};

use crate::Found;
use crate::check::with_modules;
use crate::context::{Context, diagnose};

/// The facts that a target may lack, each with the line that gives it.
const OPTIONAL: [(&str, &str); 4] = [
    ("region", "region = \"us-east-1\""),
    ("account", "settings.account = \"123456789012\""),
    ("zones", "settings.zones = [\"us-east-1a\", \"us-east-1b\"]"),
    ("exports", "settings.exports = { shared-vpc = \"vpc-0123456789abcdef0\" }"),
];

#[derive(Default)]
pub struct Facts {
    known: Value,
    target: String,
    /// Why the target's credentials did not tell a fact.
    failures: HashMap<&'static str, Failure>,
}

impl Facts {
    /// A check has no name for its deployment, and asks no cloud. There, what the target lacks is
    /// unknown, since another may be used.
    pub async fn gather(cx: &Context, blueprint: &Blueprint, target: Option<&Target>) -> Self {
        let is_check = cx.deployment.is_empty();
        let (mut known, mut failures) = (IndexMap::new(), HashMap::new());
        if !is_check {
            known.insert("name".to_owned(), Value::String(cx.deployment.clone()));
        }
        if let Some(target) = target {
            known.insert("provider".into(), Value::String(target.provider.clone()));
            known.extend(target.region.clone().map(|it| ("region".into(), Value::String(it))));
            for name in ["account", "zones", "exports"] {
                known.extend(target.settings.get(name).map(|it| (name.into(), it.clone().into())));
            }
            let (read, accounts) = (read_by(blueprint), &cx.engine.accounts);
            let is_sought = |name: &str| read.contains(name) && !known.contains_key(name);
            let mut answers = Vec::new();
            if is_sought("region") {
                let source = accounts.source(target).await;
                answers.push(("region", source.map(|it| it?.details.shift_remove("region"))));
            }
            if is_sought("account") && !is_check {
                answers
                    .push(("account", accounts.identify(target).await.map(|it| Some(it?.account))));
            }
            for (name, answer) in answers {
                match answer {
                    Ok(text) => known.extend(text.map(|it| (name.into(), Value::String(it)))),
                    Err(failure) => drop(failures.insert(name, failure)),
                }
            }
        }
        if is_check || target.is_none() {
            for name in ["name", "provider"].into_iter().chain(OPTIONAL.map(|(name, _)| name)) {
                known.entry(name.into()).or_insert(Value::Unknown);
            }
        }
        let target = target.map(|target| target.name.clone()).unwrap_or_default();
        Self { known: Value::Map(known), target, failures }
    }

    pub fn select(&self, path: &[Key], span: &Span) -> Found<Value> {
        if let [Key::Name(name), ..] = path
            && let Some((fact, line)) = OPTIONAL.iter().find(|(fact, _)| fact == name)
            && self.known.field(name).is_none()
        {
            let needs = format!("this needs the `{name}` of target `{}`", self.target);
            if let Some(failure) = self.failures.get(fact) {
                return Err(diagnose(&needs, failure.clone(), span));
            }
            let error = Diagnostic::error("missing-setting", format!("{needs}, which has none"));
            let help =
                format!("add a line like `{line}` to `[targets.{}]` in config.toml", self.target);
            return Err(error.help(help).at(span).into());
        }
        select(&self.known, path, "deployment", span)
    }
}

/// The facts that it names, so that no other is asked for.
fn read_by(blueprint: &Blueprint) -> HashSet<String> {
    let mut names = HashSet::new();
    for expr in with_modules(blueprint).into_iter().flat_map(Blueprint::expressions) {
        expr.references(&mut |root, path, _| {
            if let ("deployment", [Key::Name(name), ..]) = (root, path) {
                names.insert(name.clone());
            }
        });
    }
    names
}
