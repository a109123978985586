//! A `CreationPolicy`, which is a handle and a wait that the template does not declare.

use mortise_model::blueprint::{Blueprint, Resource};
use mortise_model::expr::Expr;
use mortise_model::{Diagnostic, Span, Value};

use super::{add, beside, edit, set};
use crate::cloudformation::calls::Call;
use crate::cloudformation::declarations::Declaration;
use crate::cloudformation::functions::Translator;
use crate::cloudformation::types::names::{INSTANCE, WAIT};
use crate::fields::Shape;
use crate::foreign::resources::reference;
use crate::foreign::unsupported;

const POLICY: Shape = Shape::new("a creation policy", &["ResourceSignal"]);
const SIGNAL: Shape = Shape::new("a resource signal", &["Count", "Timeout"]);

/// A machine that `heal` makes again signals with the user data of the first.
const LIFETIME: &str = "3650d";

pub(super) struct Policy {
    pub span: Span,
    count: Expr,
    seconds: Expr,
    is_on_instance: bool,
}

impl Policy {
    /// None if it waits for nothing.
    pub fn read(it: &Declaration, translator: &mut Translator) -> Option<Self> {
        let entry = it.fields.entry("CreationPolicy")?;
        let span = entry.key_span.clone();
        let signal = entry.value.get("ResourceSignal");
        if let Some(call) = Call::of(&entry.value).or_else(|| Call::of(signal?)) {
            let help = "write it out, and use functions for `Count` and `Timeout`";
            translator.report.0.push(unsupported("computing a whole policy", call.span, help));
            return None;
        }
        let mut text = |key, default| match signal.and_then(|signal| signal.get(key)) {
            Some(node) => translator.text(node),
            None => Expr::string(default, &span),
        };
        let (count, timeout) = (text("Count", "1"), text("Timeout", "PT5M"));
        let report = &mut *translator.report;
        if count.constant() == Some(Value::String("0".into())) && !it.is(WAIT) {
            return None;
        }
        if !it.is(INSTANCE) && !it.is(WAIT) {
            let help = "only an instance or a wait condition can have one here";
            report.0.push(unsupported("this `CreationPolicy`", &span, help));
            return None;
        }
        if it.is(WAIT)
            && ["Handle", "Count", "Timeout"].iter().any(|key| it.property(key).is_some())
        {
            let what = "a wait condition with both properties and a `CreationPolicy`";
            report.0.push(unsupported(what, &span, "keep one of the two"));
        }
        report.fields("CreationPolicy", &entry.value, &POLICY);
        report.fields("ResourceSignal", signal?, &SIGNAL);
        let count = Expr::formula("int(it)", &[("it", &count)], &count.span).simplified();
        Some(Self { span, count, seconds: seconds(&timeout), is_on_instance: it.is(INSTANCE) })
    }

    /// Whether the one signal must have the instance's ID, so that a new machine is waited for.
    pub fn is_for_one(&self) -> Expr {
        let code = if self.is_on_instance { "it == 1" } else { "false" };
        Expr::formula(code, &[("it", &self.count)], &self.span).simplified()
    }

    /// Gives the handle's URL.
    pub fn add_handle(&self, name: &str, blueprint: &mut Blueprint) -> Expr {
        let with = Expr::map([("expires", Expr::string(LIFETIME, &self.span))], &self.span);
        reference(
            &add(name, "signal", beside("signal-handle", with), blueprint),
            &["url"],
            &self.span,
        )
    }

    /// Gives the wait's name.
    pub fn add_wait(&self, instance: &str, url: &Expr, blueprint: &mut Blueprint) -> String {
        let span = &self.span;
        let own = Expr::list([reference(instance, &["id"], span)], span);
        let from =
            Expr::conditional(self.is_for_one(), own, Expr::literal(Value::Null, span), span);
        let with = [("handle", url.clone()), ("count", self.count.clone()), ("from", from)];
        let wait = Resource {
            after: vec![reference(instance, &[], span)],
            timeout_seconds: Some(self.seconds.clone()),
            ..beside("wait", Expr::map(with, span))
        };
        add(instance, "ready", wait, blueprint)
    }

    pub fn apply_to_wait(&self, name: &str, url: &Expr, blueprint: &mut Blueprint) {
        set(blueprint, name, "handle", url.clone());
        set(blueprint, name, "count", self.count.clone());
        if let Some(wait) = edit(blueprint, name) {
            wait.timeout_seconds = Some(self.seconds.clone());
        }
    }
}

/// Of a duration such as `PT1H30M`, which may be computed from parameters.
fn seconds(duration: &Expr) -> Expr {
    let span = &duration.span;
    let code = "split(replace(replace(replace(it, 'T', ' '), 'H', 'H '), 'M', 'M '), ' ')";
    let parts = Expr::formula(code, &[("it", duration)], span);
    let [hours, minutes, seconds] = ["H", "M", "S"].map(|unit| {
        let code = "int('0' + replace(join(parts.filter(part, endsWith(part, unit))), unit, ''))";
        Expr::formula(code, &[("parts", &parts), ("unit", &Expr::string(unit, span))], span)
    });
    let error = Diagnostic::error("bad-value", "`Timeout` is not a duration of ISO 8601");
    let refusal = Expr::refusal(error.at(span).help("write it like `PT15M` or `PT1H30M`"), span);
    let code =
        "matches(it, '^PT([0-9]+H)?([0-9]+M)?([0-9]+S)?$') ? h * 3600 + m * 60 + s : refusal";
    let holes =
        [("it", duration), ("h", &hours), ("m", &minutes), ("s", &seconds), ("refusal", &refusal)];
    Expr::formula(code, &holes, span).simplified()
}
