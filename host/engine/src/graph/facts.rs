//! What expressions see as `deployment`.

use mortise_model::expr::{Key, select};
use mortise_model::target::Target;
use mortise_model::{Diagnostic, Span, Value};

use crate::Found;

/// The facts that a target may lack, each with the line that gives it.
const OPTIONAL: [(&str, &str); 3] = [
    ("region", "region = \"us-east-1\""),
    ("account", "settings.account = \"123456789012\""),
    ("zones", "settings.zones = [\"us-east-1a\", \"us-east-1b\"]"),
];

#[derive(Default)]
pub struct Facts {
    known: Value,
    target: String,
}

impl Facts {
    /// A check has no `name`. There, what the target lacks is unknown, since another may be used.
    pub fn new(name: &str, target: Option<&Target>) -> Self {
        let text = |text: &str| Value::String(text.to_owned());
        let setting = |key| Some(Value::from(target?.settings.get(key)?.clone()));
        let facts = [
            ("name", (!name.is_empty()).then(|| text(name))),
            ("provider", target.map(|target| text(&target.provider))),
            ("region", target.and_then(|target| target.region.as_deref()).map(text)),
            ("account", setting("account")),
            ("zones", setting("zones")),
        ];
        let open = (name.is_empty() || target.is_none()).then_some(Value::Unknown);
        let known = facts.into_iter().filter_map(|(key, it)| Some((key.into(), it.or(open.clone())?)));
        let target = target.map(|target| target.name.clone()).unwrap_or_default();
        Self { known: Value::Map(known.collect()), target }
    }

    pub fn select(&self, path: &[Key], span: &Span) -> Found<Value> {
        if let [Key::Name(name), ..] = path
            && let Some((_, line)) = OPTIONAL.iter().find(|(fact, _)| fact == name)
            && self.known.field(name).is_none()
        {
            let message = format!("this needs the `{name}` of target `{}`, which has none", self.target);
            let help = format!("add a line like `{line}` to `[targets.{}]` in config.toml", self.target);
            return Err(Diagnostic::error("missing-setting", message).help(help).at(span).into());
        }
        select(&self.known, path, "deployment", span)
    }
}
