//! From a blueprint's `policies` to the record's, with every mistake found on the way.

use std::collections::HashSet;
use std::time::Duration;

use indexmap::IndexMap;
use mortise_model::blueprint::Blueprint;
use mortise_model::expr::{Expr, Key, Scope, select};
use mortise_model::manifest::Hook;
use mortise_model::policy::{KINDS, VITALS, schema};
use mortise_model::{Diagnostic, Json, Span, Spanned, Value, duration};

use super::{Duty, Gauge, Policies, Policy, Scaling};
use crate::Found;
use crate::graph::{Graph, InputRule, Member, unknown_input};
use crate::schema::Schema;
use crate::watch::CHECK_TIME;

const SHORTEST_ROUND: Duration = Duration::from_secs(1);
const SHORTEST_SECRET: usize = 16;

/// Those that are right, and whose inputs are known. An input that one of `earlier` has scaled is
/// given the size that it was scaled to.
pub fn read(
    blueprint: &Blueprint,
    inputs: &mut IndexMap<String, Value>,
    earlier: &Policies,
    errors: &mut Vec<Diagnostic>,
) -> Policies {
    let (mut policies, given) = (Policies::new(), inputs.clone());
    let mut scaled = HashSet::new();
    for (name, written) in &blueprint.policies {
        let reading =
            Reading { name, written, blueprint, inputs: &given, settings: Json::Null, errors };
        let Some(mut policy) = reading.policy() else { continue };
        if let Duty::Scale(scaling) = &mut policy.duty {
            if !scaled.insert(scaling.input.clone()) {
                let message = format!("another policy scales `{}` already", scaling.input);
                let found = Diagnostic::error("conflicting-keys", message)
                    .help("one policy can have both a `metric` and a `webhook`");
                errors.push(found.at(written.value.span_of("/scale")));
            }
            carry_over(scaling, earlier);
            inputs.insert(scaling.input.clone(), Value::Number(scaling.size.into()));
        }
        policies.insert(name.clone(), policy);
    }
    policies
}

fn carry_over(scaling: &mut Scaling, earlier: &Policies) {
    for policy in earlier.values() {
        if let Duty::Scale(before) = &policy.duty
            && (&before.input, before.written) == (&scaling.input, scaling.written)
        {
            [scaling.size, scaling.reached] =
                [before.size, before.reached].map(|it| it.clamp(scaling.min, scaling.max));
        }
    }
}

struct Reading<'a> {
    name: &'a str,
    written: &'a Spanned<Expr>,
    blueprint: &'a Blueprint,
    inputs: &'a IndexMap<String, Value>,
    settings: Json,
    errors: &'a mut Vec<Diagnostic>,
}

struct Inputs<'a>(&'a Blueprint, &'a IndexMap<String, Value>);

impl Scope for Inputs<'_> {
    fn lookup(&self, root: &str, path: &[Key], span: &Span) -> Found<Value> {
        let ("inputs", [Key::Name(name), rest @ ..]) = (root, path) else {
            let found =
                Diagnostic::error("unknown-reference", format!("a policy cannot use `{root}`"));
            return Err(found
                .help("use inputs alone, and write a resource's name as plain text")
                .at(span)
                .into());
        };
        let input = self.1.get(name).ok_or_else(|| unknown_input(name, self.0, Some(span)))?;
        select(input, rest, &format!("inputs.{name}"), span)
    }
}

impl Reading<'_> {
    fn policy(mut self) -> Option<Policy> {
        let (expr, before) = (&self.written.value, self.errors.len());
        let mut value = expr.evaluate(&Inputs(self.blueprint, self.inputs), self.errors);
        let kinds: Vec<_> = KINDS.into_iter().filter(|kind| value.field(kind).is_some()).collect();
        let [kind] = kinds[..] else {
            let (code, how) = if kinds.is_empty() {
                ("missing-key", "nothing")
            } else {
                ("conflicting-keys", "two things")
            };
            let found = Diagnostic::error(code, format!("the policy `{}` does {how}", self.name));
            let found =
                found.help("give it one of `heal`, `scale` and `drift`").at(&self.written.span);
            self.errors.extend((!matches!(value, Value::Unknown)).then_some(found));
            return None;
        };
        let misfits = Schema::new(schema(kind)).expect("the schema is valid").fit(&mut value);
        self.errors
            .extend(misfits.iter().map(|it| it.locate(&format!("this `{kind}` policy"), expr)));
        let Value::Map(entries) = &value else { return None };
        for (key, _) in entries.iter().filter(|(key, it)| it.has_secret() != (*key == "webhook")) {
            match key.as_str() {
                "webhook" => {
                    self.wrong(key, "is not secret", "take it from an input with `secret: true`")
                }
                _ => self.wrong(
                    key,
                    "is made from a secret, and shows in `status`",
                    "use another value",
                ),
            }
        }
        if self.errors.len() > before {
            return None;
        }
        // What is unknown is null here, and so is judged as if it were left out.
        self.settings = value.marked().value;
        let (duty, every, threshold, cooldown, budget) = match kind {
            "heal" => (
                serde_json::from_value(self.settings["heal"].clone()).ok().map(Duty::Heal),
                10,
                3,
                30,
                5,
            ),
            "scale" => (self.scaling().map(Duty::Scale), 10, 3, 300, 10),
            _ => {
                (Some(Duty::Drift { repair: self.settings["drift"] == "repair" }), 3600, 1, 300, 5)
            }
        };
        let [every, cooldown, per] = [("every", every), ("cooldown", cooldown), ("per", 3600)]
            .map(|(key, usual)| self.time(key).unwrap_or(Duration::from_secs(usual)));
        if every < SHORTEST_ROUND {
            self.wrong("every", "is under a second", "write `1s` or more");
        }
        let (threshold, budget) =
            (self.whole("threshold").unwrap_or(threshold), self.whole("budget").unwrap_or(budget));
        (self.errors.len() == before).then_some(Policy {
            duty: duty?,
            every,
            threshold,
            cooldown,
            budget,
            per,
        })
    }

    fn scaling(&mut self) -> Option<Scaling> {
        let (gauge, webhook) = (self.gauge(), self.text("webhook"));
        if webhook.as_ref().is_some_and(|secret| secret.len() < SHORTEST_SECRET) {
            self.wrong(
                "webhook",
                "has under 16 characters",
                "make one with `openssl rand -hex 32`",
            );
        }
        let (input, expr) = (self.text("scale")?, &self.written.value);
        let Some(declared) = self.blueprint.inputs.get(&input) else {
            let mut found = unknown_input(&input, self.blueprint, Some(expr.span_of("/scale")));
            if self.blueprint.resources.contains_key(&input) {
                found = found.help("take its `count` from an input, and name that input here");
            }
            self.errors.push(found);
            return None;
        };
        let (min, max) = (self.whole("min")?, self.whole("max")?);
        if min > max {
            self.wrong("min", "is above `max`", "swap them");
            return None;
        }
        let rule = InputRule::new(&input, declared, &mut Vec::new());
        for (key, bound) in [("/min", min), ("/max", max)] {
            rule.admit(Value::Number(bound.into()), Some(expr.span_of(key)), self.errors);
        }
        let given = Some(&self.inputs[&input]).filter(|it| !it.has_unknown())?;
        let written = given.masked().as_u64().and_then(|it| it.try_into().ok());
        let Some(written) = written.filter(|it| (min..=max).contains(it)) else {
            let message = format!(
                "the input `{input}` is {given:?}, and the policy `{}` keeps it from {min} to {max}",
                self.name
            );
            let found = Diagnostic::error("invalid-input", message).at(expr.span_of("/scale"));
            self.errors
                .push(found.help("give it `type: integer`, and a value within those bounds"));
            return None;
        };
        let step = self.whole("step").unwrap_or(1);
        Some(Scaling {
            input,
            min,
            max,
            step,
            gauge,
            webhook,
            written,
            size: written,
            reached: written,
        })
    }

    fn gauge(&mut self) -> Option<Gauge> {
        let has = |key: &str| self.settings.get(key).is_some();
        let parts = [has("metric"), has("of"), has("above") || has("below")];
        if parts.contains(&true) && parts.contains(&false) {
            let message = "scaling by a metric takes `metric`, `of`, and `above` or `below`";
            let help =
                "write, for example, `metric: cpu`, `of: web_host`, `above: 70` and `below: 20`";
            self.errors
                .push(Diagnostic::error("missing-key", message).help(help).at(&self.written.span));
        }
        let [above, below] = ["above", "below"].map(|key| self.settings[key].as_f64());
        if above.zip(below).is_some_and(|(above, below)| above <= below) {
            self.wrong(
                "below",
                "is not under `above`, so it would grow and shrink by turns",
                "lower it",
            );
        }
        Some(Gauge { metric: self.text("metric")?, of: self.text("of")?, above, below })
    }

    fn text(&self, key: &str) -> Option<String> {
        self.settings[key].as_str().map(str::to_owned)
    }

    fn whole(&self, key: &str) -> Option<u32> {
        self.settings[key].as_f64().map(|number| number as u32)
    }

    fn time(&mut self, key: &str) -> Option<Duration> {
        let time = duration::parse(&self.text(key)?);
        if time.is_none() {
            self.wrong(
                key,
                "is not a length of time",
                "write a whole number with a unit, such as `90s` or `5m`",
            );
        }
        time
    }

    fn wrong(&mut self, key: &str, what: &str, help: &str) {
        let message = format!("`{key}` of the policy `{}` {what}", self.name);
        let span = self.written.value.span_of(&format!("/{key}"));
        self.errors.push(Diagnostic::error("invalid-value", message).help(help).at(span));
    }
}

/// Sees that each name in a policy is of something that a server can look at.
pub fn check_subjects(
    blueprint: &Blueprint,
    policies: &Policies,
    graph: &Graph,
    errors: &mut Vec<Diagnostic>,
) {
    let hosts: HashSet<_> = graph.members().filter_map(|(_, member)| member.machine).collect();
    let reports =
        |it: &Member| it.binding.as_ref().is_none_or(|it| it.kind.has_hook(Hook::Metrics));
    for (name, policy) in policies {
        let expr = &blueprint.policies[name].value;
        let (subjects, metric): (Vec<_>, _) = match &policy.duty {
            Duty::Heal(names) => {
                (names.iter().zip(0..).map(|(it, at)| (it, format!("/heal/{at}"))).collect(), None)
            }
            Duty::Scale(Scaling { gauge: Some(gauge), .. }) => {
                (vec![(&gauge.of, "/of".to_owned())], Some(gauge.metric.as_str()))
            }
            _ => continue,
        };
        for (subject, pointer) in subjects {
            let span = expr.span_of(&pointer);
            let members: Vec<_> =
                graph.members().filter(|(id, _)| graph[*id].address.is_within(subject)).collect();
            let is_watched = members.iter().any(|(id, it)| {
                it.machine.is_some() || it.declared.ready.is_some() || hosts.contains(id)
            });
            let is_own = metric.is_some_and(|it| !VITALS.contains(&it) && it != CHECK_TIME);
            if members.is_empty() && !blueprint.resources.contains_key(subject) {
                let found = Diagnostic::error(
                    "unknown-reference",
                    format!("nothing is called `{subject}`"),
                );
                errors.push(
                    found.suggest(subject, blueprint.resources.keys().map(String::as_str)).at(span),
                );
            } else if members.is_empty() || is_own && members.iter().any(|(_, it)| reports(it)) {
            } else if let Some(metric) = metric.filter(|_| is_own) {
                let found = Diagnostic::error(
                    "invalid-value",
                    format!("`{subject}` has no metric `{metric}`"),
                );
                errors.push(found.suggest(metric, VITALS).at(expr.span_of("/metric")));
            } else if !is_watched {
                let message = format!("the policy `{name}` would see nothing of `{subject}`");
                let help = "give a machine a `ready` check or something to run; for anything else, use `drift: repair`";
                errors.push(Diagnostic::warning("not-applied", message).help(help).at(span));
            }
        }
    }
}
