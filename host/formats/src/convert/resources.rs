//! Writes a resource.

use std::time::Duration;

use mortise_model::blueprint::{Batch, Kind, ProbeKind, Ready, Repeat, Resource, Tolerance};
use mortise_model::expr::{Expr, ExprKind};
use mortise_model::{Value, duration};

use super::values::{Place, Values};
use super::yaml::Yaml;

type Keys = Vec<(String, Yaml)>;

/// `what` is its type's name, or its module's path.
pub(super) fn write(name: &str, resource: &Resource, what: &str, values: &mut Values) -> Keys {
    // Every field is named, so that a new one cannot be left out unnoticed.
    let Resource {
        span: _,
        kind,
        source_type,
        near_type: _,
        with,
        on,
        after,
        repeat,
        when,
        target,
        ready,
        timeout,
        timeout_seconds,
        retry,
        protect,
        retain,
        was,
        batch,
        tolerate,
        phase,
        login,
    } = resource;
    let is_module = matches!(kind, Kind::Module(_));
    let mut it = Writing { name, values, keys: Keys::new() };
    let what = match source_type.clone().filter(|written| written != what) {
        Some(written) => Yaml::Noted(what.to_owned(), written),
        None => Yaml::text(what),
    };
    it.add(if is_module { "blueprint" } else { "type" }, Some(what));
    match repeat {
        Some(Repeat::Count(count)) => it.compute("count", Some(count), None),
        Some(Repeat::ForEach(members)) => it.compute("for_each", Some(members), None),
        None => {}
    }
    it.compute("when", when.as_ref(), Some(Value::Bool(true)));
    it.compute("target", target.as_ref(), Some(Value::Null));
    it.add("on", on.as_ref().map(|on| Yaml::Text(it.values.prepared(on).to_code())));
    let mut before: Vec<_> =
        after.iter().map(|after| it.values.prepared(after).to_code()).collect();
    let mut seen = std::collections::HashSet::new();
    before.retain(|code| seen.insert(code.clone()));
    it.list("after", before);
    it.compute("with", Some(with), Some(Value::Map(Default::default())));
    if !is_module {
        it.compute("login", login.as_ref(), None);
        let ready = ready.as_ref().map(|ready| it.ready(ready));
        it.add("ready", ready);
        it.timeout(*timeout, timeout_seconds.as_ref());
        it.add("retry", (*retry > 0).then(|| Yaml::word(retry)));
        it.add("tolerate", tolerate.filter(|_| repeat.is_some()).map(tolerance));
    }
    it.keys.extend(batch.filter(|_| repeat.is_some()).map(turns));
    it.add("protect", protect.then(|| Yaml::word(true)));
    it.add("retain", retain.then(|| Yaml::word(true)));
    it.list("was", was.iter().map(|was| was.value.clone()).collect());
    it.add("phase", phase.clone().map(Yaml::Text));
    it.keys
}

struct Writing<'a, 'b> {
    name: &'a str,
    values: &'a mut Values<'b>,
    keys: Keys,
}

impl Writing<'_, '_> {
    fn add(&mut self, key: &str, value: Option<Yaml>) {
        self.keys.extend(value.map(|value| (key.to_owned(), value)));
    }

    fn list(&mut self, key: &str, items: Vec<String>) {
        let items: Vec<_> = items.into_iter().map(Yaml::Text).collect();
        self.add(key, (!items.is_empty()).then_some(Yaml::List(items)));
    }

    /// Left out if it is `usual`.
    fn compute(&mut self, key: &str, expr: Option<&Expr>, usual: Option<Value>) {
        let expr = expr.map(|expr| self.values.prepared(expr));
        let expr = expr.filter(|expr| usual.is_none() || expr.constant() != usual);
        let value = expr.map(|expr| self.values.write(expr, Place::new(self.name, key)));
        self.add(key, value);
    }

    fn timeout(&mut self, fixed: Option<Duration>, seconds: Option<&Expr>) {
        let Some(seconds) = seconds.map(|seconds| self.values.prepared(seconds)) else {
            return self.add("timeout", fixed.map(length));
        };
        let value = match &seconds.kind {
            ExprKind::Literal(value) => match value.reveal().as_u64().map(Duration::from_secs) {
                Some(fixed) => length(fixed),
                None => Yaml::Text(seconds.to_template()),
            },
            _ => self.values.write(seconds, Place::new(self.name, "timeout")),
        };
        self.add("timeout", Some(value));
    }

    fn ready(&mut self, Ready { probe, subject, timeout, hopeless }: &Ready) -> Yaml {
        let mut inner = Writing { name: self.name, values: self.values, keys: Keys::new() };
        let key = match probe {
            ProbeKind::Tcp => "tcp",
            ProbeKind::Http => "http",
            ProbeKind::Command => "command",
        };
        inner.compute(key, Some(subject), None);
        inner.add("timeout", timeout.map(length));
        inner.add("hopeless", hopeless.as_ref().map(|pattern| Yaml::text(pattern.as_str())));
        Yaml::Map(inner.keys)
    }
}

fn length(time: Duration) -> Yaml {
    Yaml::Text(duration::spell(time))
}

fn tolerance(tolerance: Tolerance) -> Yaml {
    match tolerance {
        Tolerance::Members(count) => Yaml::word(count),
        Tolerance::Percent(share) => Yaml::Text(format!("{share}%")),
    }
}

fn turns(Batch { size, from_the_start }: Batch) -> (String, Yaml) {
    let batch = ("batch".to_owned(), Yaml::word(size));
    if from_the_start { batch } else { ("rolling".to_owned(), Yaml::Map(vec![batch])) }
}
