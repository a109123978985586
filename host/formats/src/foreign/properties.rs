//! Maps the properties of another tool's type onto those of a Mortise type, dropping none unsaid.

use indexmap::IndexMap;
use mortise_model::blueprint::Resource;
use mortise_model::diagnostic::nearest;
use mortise_model::expr::{Entry, Expr, ExprKind};
use mortise_model::{Diagnostic, Span, Value};

use super::unsupported;
use crate::fields::{Report, pasted};

/// What becomes of one property.
#[derive(Clone, Copy)]
pub(crate) enum Use {
    /// It is this property of ours. `aws.instance_profile` is one inside a map.
    As(&'static str),
    /// It is this property of ours, by a formula in which `it` is the value.
    Through(&'static str, &'static str),
    /// The reader takes it from [`Mapped::own`].
    Own,
    /// Only these values are supported, since they ask for what happens anyway. Case is ignored.
    Only(&'static [&'static str]),
    /// It is not applied, and nothing that runs depends on it. The warning gives this reason.
    Unapplied(&'static str),
}

/// Every property that a type, or a map inside one, has in its own specification.
pub(crate) struct Table {
    pub name: &'static str,
    pub uses: &'static [(&'static str, Use)],
    pub required: &'static [&'static str],
    /// The rest, separated by spaces.
    pub unsupported: &'static str,
}

#[derive(Default)]
pub(crate) struct Mapped {
    config: IndexMap<String, Entry>,
    pub own: IndexMap<&'static str, Expr>,
    /// The properties could not be read, which has been reported.
    pub is_broken: bool,
}

impl Mapped {
    pub fn set(&mut self, path: &str, value: Expr) {
        set(&mut self.config, path, value);
    }

    pub fn get(&self, name: &str) -> Option<&Expr> {
        self.config.get(name).map(|entry| &entry.value)
    }

    pub fn take(&mut self, name: &str) -> Option<Expr> {
        self.own.shift_remove(name)
    }

    /// Takes over the config of a map among its properties.
    pub fn absorb(&mut self, inner: Self) {
        for (key, Entry { value, .. }) in inner.config {
            match value.kind {
                ExprKind::Map(entries) => {
                    entries
                        .into_iter()
                        .for_each(|(name, it)| self.set(&format!("{key}.{name}"), it.value));
                }
                _ => self.set(&key, value),
            }
        }
    }

    pub fn into_config(self, span: &Span) -> Expr {
        if self.is_broken { Expr::unknown(span) } else { Expr::from_entries(self.config, span) }
    }
}

fn set(config: &mut IndexMap<String, Entry>, path: &str, value: Expr) {
    let key_span = value.span.clone();
    let Some((outer, rest)) = path.split_once('.') else {
        config.insert(path.to_owned(), Entry { key_span, value });
        return;
    };
    let empty = || Entry { value: Expr::from_entries(IndexMap::new(), &key_span), key_span };
    if let ExprKind::Map(inner) = &mut config.entry(outer.into()).or_insert_with(empty).value.kind {
        set(inner, rest, value);
    }
}

/// Works through conditions: what is wrong in one branch is an error once that branch is chosen.
pub(crate) struct Mapper<'a> {
    pub report: &'a mut Report,
    /// The blueprint's.
    rules: &'a mut Vec<Expr>,
    /// The tests around the part in hand, each with whether it holds there.
    guards: Vec<(Expr, bool)>,
}

impl<'a> Mapper<'a> {
    pub fn new(report: &'a mut Report, rules: &'a mut Vec<Expr>) -> Self {
        Self { report, rules, guards: Vec::new() }
    }

    /// One that reports to the same places, under the same conditions.
    pub fn reborrow(&mut self) -> Mapper<'_> {
        Mapper { report: self.report, rules: self.rules, guards: self.guards.clone() }
    }

    /// `written` is a map of properties. One that is null counts as left out.
    pub fn apply(&mut self, table: &Table, written: &Expr) -> Mapped {
        let mut mapped = Mapped::default();
        let none = IndexMap::new();
        let entries = match &uncompacted(written).kind {
            ExprKind::Map(entries) => entries,
            ExprKind::Literal(Value::Null) => &none,
            _ => {
                self.not_written_out(&format!("`{}`", table.name), "a map", written);
                return Mapped { is_broken: true, ..mapped };
            }
        };
        for (key, Entry { key_span, value }) in entries {
            let what = format!("`{key}` of `{}`", table.name);
            let used = table.uses.iter().find(|(name, _)| name == key);
            if let Some((_, Use::As(ours) | Use::Through(ours, _))) = used
                && ours.starts_with("aws.")
            {
                self.only_on("aws", &what, key_span);
            }
            match used {
                Some(_) if is_null(value) => {}
                Some((_, Use::As(ours))) => mapped.set(ours, value.clone()),
                Some((_, Use::Through(ours, code))) => {
                    let through =
                        |_: &mut Self, it: &Expr| Expr::formula(code, &[("it", it)], &it.span);
                    mapped.set(ours, self.branches(value, &through));
                }
                Some((name, Use::Own)) => drop(mapped.own.insert(name, value.clone())),
                Some((_, Use::Only(values))) => self.only(&what, value, values),
                Some((_, Use::Unapplied(why))) => {
                    let warning =
                        Diagnostic::warning("not-applied", format!("{what} is not applied"));
                    self.report.0.push(warning.at(key_span).help(*why));
                }
                None if table.unsupported.split_whitespace().any(|name| name == key) => {
                    let help = "remove it, if the resource can do without";
                    self.refuse_if_set(value, &unsupported(&what, key_span, help));
                }
                None => self.report.0.push(unknown_property(table, key, key_span)),
            }
        }
        for name in table.required {
            let is_misspelt =
                entries.keys().any(|key| key != name && meant(table, key) == Some(name));
            if entries.get(*name).is_none_or(|it| is_null(&it.value)) {
                let message = format!("`{}` needs `{name}`", table.name);
                let error = Diagnostic::error("missing-property", message).at(&written.span);
                self.report.0.extend((!is_misspelt).then(|| error.help(format!("add `{name}`"))));
                mapped.is_broken = true;
            }
        }
        mapped
    }

    /// Converts each value that conditions choose between. Null and unknown stay as they are.
    pub fn branches(&mut self, expr: &Expr, convert: &dyn Fn(&mut Self, &Expr) -> Expr) -> Expr {
        let Some([test, then, otherwise]) = expr.as_conditional() else {
            return if is_null(expr) || is_unknown(expr) {
                expr.clone()
            } else {
                convert(self, expr)
            };
        };
        let [then, otherwise] = [(then, true), (otherwise, false)].map(|(branch, holds)| {
            self.guards.push((test.clone(), holds));
            let converted = self.branches(branch, convert);
            self.guards.pop();
            converted
        });
        Expr::conditional(test.clone(), then, otherwise, &expr.span)
    }

    /// Converts each item of a list that is written out, with or without `compact` around it.
    pub fn items(
        &mut self,
        key: &str,
        list: &Expr,
        convert: &dyn Fn(&mut Self, &Expr) -> Expr,
    ) -> Expr {
        self.branches(list, &|this, list| match (&list.kind, list.as_call("compact")) {
            (_, Some([inner])) => {
                let items = this.items(key, inner, convert);
                Expr::formula("compact(items)", &[("items", &items)], &list.span)
            }
            (ExprKind::List(items), _) => {
                Expr::list(items.iter().map(|item| this.branches(item, convert)), &list.span)
            }
            _ => {
                this.not_written_out(&format!("`{key}`"), "a list", list);
                Expr::unknown(&list.span)
            }
        })
    }

    /// Reports the error now, or if the part in hand is conditional, once it is chosen.
    pub fn refuse(&mut self, error: Diagnostic, span: &Span) {
        match self.guards.is_empty() || self.is_undecided() {
            true => self.report.0.push(error),
            false => self.rule(Expr::refusal(error, span)),
        }
    }

    pub fn refuse_if_set(&mut self, value: &Expr, error: &Diagnostic) {
        if !may_be_null(value) {
            return self.refuse(error.clone(), &value.span);
        }
        self.branches(value, &|this, set| {
            this.refuse(error.clone(), &set.span);
            set.clone()
        });
    }

    /// Reports the error unless `test` holds. It must be known before anything is made.
    pub fn require(&mut self, test: Expr, error: Diagnostic) {
        let (span, test) = (test.span.clone(), test.simplified());
        match test.constant() {
            Some(Value::Bool(true)) => return,
            None if !reads_resource(&test) && !self.is_undecided() => {}
            _ => return self.refuse(error, &span),
        }
        let (holds, refusal) =
            (Expr::literal(Value::Bool(true), &span), Expr::refusal(error, &span));
        self.rule(Expr::conditional(test, holds, refusal, &span));
    }

    /// Gives the warning unless `test` holds, once that is known. It must read no resource.
    pub fn warn_unless(&mut self, test: Expr, warning: Diagnostic) {
        let span = test.span.clone();
        let holds = Expr::literal(Value::Bool(true), &span);
        self.rules.push(Expr::conditional(test, holds, Expr::refusal(warning, &span), &span));
    }

    /// For what becomes a setting of one provider, which the others pass over.
    pub fn only_on(&mut self, provider: &str, what: &str, at: &Span) {
        let warning = Diagnostic::warning("not-applied", format!("{what} is not applied here"));
        let warning = warning.at(at).help(format!("only a target of `{provider}` applies it"));
        let holes = [("it", &Expr::string(provider, at))];
        self.warn_unless(Expr::formula("deployment.provider == it", &holes, at), warning);
    }

    /// Refuses any value but these, whatever its case.
    pub fn only(&mut self, what: &str, value: &Expr, values: &[&str]) {
        let help = format!("only `{}` is", values.join("` or `"));
        let error = unsupported(&format!("this value for {what}"), &value.span, help);
        self.branches(value, &|this, value| {
            let span = &value.span;
            let allowed =
                Expr::list(values.iter().map(|it| Expr::string(it.to_lowercase(), span)), span);
            let code = r#"it == null || lower(replace(toJson(it), '"', '')) in allowed"#;
            let test = Expr::formula(code, &[("it", value), ("allowed", &allowed)], span);
            this.require(test, error.clone());
            value.clone()
        });
    }

    /// Whether a test around the part in hand cannot be settled before anything is made.
    fn is_undecided(&self) -> bool {
        self.guards.iter().any(|(test, _)| reads_resource(test))
    }

    fn rule(&mut self, rule: Expr) {
        let span = rule.span.clone();
        let guarded = self.guards.iter().rev().fold(rule, |rule, (test, holds)| {
            let passes = Expr::literal(Value::Bool(true), &span);
            let (then, otherwise) = if *holds { (rule, passes) } else { (passes, rule) };
            Expr::conditional(test.clone(), then, otherwise, &span)
        });
        self.rules.push(guarded);
    }

    fn not_written_out(&mut self, what: &str, wanted: &str, expr: &Expr) {
        match expr.constant() {
            Some(Value::Unknown) => {}
            Some(other) => {
                let message = format!("{what} must be {wanted}, not {}", other.kind());
                self.report.error("wrong-type", message, &expr.span, format!("write {wanted}"));
            }
            None => {
                let help = format!("write {wanted}, and use functions for the values in it");
                let error =
                    unsupported(&format!("computing the whole of {what}"), &expr.span, help);
                self.refuse(error, &expr.span);
            }
        }
    }
}

pub(crate) fn is_null(expr: &Expr) -> bool {
    matches!(expr.kind, ExprKind::Literal(Value::Null))
}

/// Whether it is null, or conditions can make it so.
pub(crate) fn may_be_null(expr: &Expr) -> bool {
    is_null(expr)
        || expr.as_conditional().is_some_and(|[_, branches @ ..]| branches.iter().any(may_be_null))
}

/// The list or map inside `compact`, or else the expression itself.
pub(crate) fn uncompacted(expr: &Expr) -> &Expr {
    expr.as_call("compact").and_then(<[Expr]>::first).unwrap_or(expr)
}

pub(crate) fn reads_resource(expr: &Expr) -> bool {
    let mut reads = false;
    expr.references(&mut |root, _, _| reads |= Resource::named_by(root).is_some());
    reads
}

fn is_unknown(expr: &Expr) -> bool {
    matches!(expr.kind, ExprKind::Literal(Value::Unknown))
}

fn names(table: &Table) -> impl Iterator<Item = &'static str> {
    table.uses.iter().map(|(name, _)| *name).chain(table.unsupported.split_whitespace())
}

fn meant(table: &Table, key: &str) -> Option<&'static str> {
    nearest(key, names(table))
}

fn unknown_property(table: &Table, key: &str, at: &Span) -> Diagnostic {
    let message = format!("`{}` has no property `{key}`", table.name);
    let error = Diagnostic::error("unknown-property", message).at(at).suggest(key, names(table));
    Diagnostic { help: pasted(key).or(error.help), ..error }
}
