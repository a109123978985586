//! Turns a template's values, with their intrinsic functions, into expressions.

use mortise_model::diagnostic::nearest;
use mortise_model::expr::{Entry, Expr, ExprKind};
use mortise_model::{Diagnostic, Limits, Span, Value};

use super::Template;
use super::calls::{self, Call, refuse_macro};
use super::references::REGION;
use crate::document::{self, Content, Node, past_limit};
use crate::fields::Report;
use crate::foreign::parameters::yaml_text;
use crate::foreign::properties::{is_null, may_be_null};
use crate::foreign::{scalars, unsupported};

const NAMES: &str = "Ref Base64 Cidr FindInMap GetAtt GetAZs ImportValue Join Select Split Sub \
    Replace If And Or Not Equals Condition Contains EachMemberEquals EachMemberIn";

/// Where in the template the value in hand is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Place {
    Resource,
    /// Where values only set the order: in metadata, and in a resource that is folded into another.
    Fold,
    Condition,
    Output,
}

pub(super) struct Translator<'a> {
    pub template: &'a Template<'a>,
    pub report: &'a mut Report,
    pub place: Place,
    /// The conditions being written out, from the outermost in.
    pub trail: Vec<String>,
    limits: &'a Limits,
    /// A function's arguments are text, even where they look like numbers.
    as_text: bool,
    depth: usize,
    /// How many values have been written out again, for conditions, mappings and attributes.
    repeated: usize,
}

impl<'a> Translator<'a> {
    pub fn new(template: &'a Template<'a>, limits: &'a Limits, report: &'a mut Report) -> Self {
        let (trail, as_text, depth, repeated) = Default::default();
        let place = Place::Resource;
        Self { template, report, place, trail, limits, as_text, depth, repeated }
    }

    /// What cannot be read is unknown, so that it causes no more errors.
    pub fn value(&mut self, node: &Node) -> Expr {
        let span = &node.span;
        if self.depth > self.limits.nesting {
            let what =
                format!("values and what they name are nested more than {} deep", self.depth - 1);
            self.report.0.push(past_limit(what, "flatten them", "nesting").at(span));
            self.repeated = usize::MAX;
            return Expr::unknown(span);
        }
        self.depth += 1;
        let expr = match (Call::of(node), &node.content) {
            (Some(call), _) => self.call(&call, node.tag.is_some()),
            (_, Content::Scalar(scalar)) => {
                self.check_text(&scalar.text, span);
                let value = scalars::scalar(scalar, node, self.report);
                Some(Expr::literal(
                    if self.as_text { yaml_text(value) } else { value }.into(),
                    span,
                ))
            }
            (_, Content::List(items)) => Some(self.list(items, span)),
            (_, Content::Map(entries)) => self.map(entries, span),
        };
        self.depth -= 1;
        expr.unwrap_or_else(|| Expr::unknown(span))
    }

    pub fn text(&mut self, node: &Node) -> Expr {
        let outer = std::mem::replace(&mut self.as_text, true);
        let expr = self.value(node);
        self.as_text = outer;
        expr
    }

    pub fn output(&mut self, node: &Node) -> Expr {
        self.within(Place::Output, |this| this.text(node))
    }

    pub fn within<T>(&mut self, place: Place, read: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.place, place);
        let result = read(self);
        self.place = outer;
        result
    }

    /// Counts what is about to be written out again. None once there has been too much.
    pub fn repeat(&mut self, values: usize, at: &Span) -> Option<()> {
        let (limit, before) = (self.limits.alias_nodes, self.repeated);
        self.repeated = before.saturating_add(values);
        if before <= limit && self.repeated > limit {
            let what =
                format!("conditions and mappings are repeated into more than {limit} values");
            self.report.0.push(past_limit(what, "use them less", "alias_nodes").at(at));
        }
        (self.repeated <= limit).then_some(())
    }

    pub fn check_text(&mut self, text: &str, at: &Span) {
        if text.contains("{{resolve:") {
            let help = "make it a parameter, with `NoEcho` if it is secret, and give the value";
            self.report.0.push(unsupported("a dynamic reference, `{{resolve:...}}`,", at, help));
        }
    }

    fn list(&mut self, items: &[Node], span: &Span) -> Expr {
        let items: Vec<_> =
            items.iter().map(|it| self.value(it)).filter(|it| !is_null(it)).collect();
        let has_gaps = items.iter().any(may_be_null);
        compacted(Expr::list(items, span), has_gaps)
    }

    fn map(&mut self, entries: &[document::Entry], span: &Span) -> Option<Expr> {
        if let Some(call) = entries.iter().find(|entry| entry.key.starts_with("Fn::")) {
            if call.key.starts_with("Fn::ForEach") || *call.key == *"Fn::Transform" {
                refuse_macro(&call.key, &call.key_span, self.report);
                return None;
            }
            let message = format!("`{}` must be the only key of its map", call.key);
            self.report.error(
                "bad-call",
                message,
                &call.key_span,
                "check the indentation around it",
            );
            return None;
        }
        let mut written = indexmap::IndexMap::new();
        for document::Entry { key, key_span, value } in entries {
            let entry = Entry { key_span: key_span.clone(), value: self.property(key, value) };
            written.extend((!is_null(&entry.value)).then(|| (key.to_string(), entry)));
        }
        let has_gaps = written.values().any(|entry| may_be_null(&entry.value));
        Some(compacted(Expr::from_entries(written, span), has_gaps))
    }

    /// An image is the one thing that EC2 looks up in Systems Manager for itself.
    fn property(&mut self, key: &str, node: &Node) -> Expr {
        let text = node.text().filter(|_| key == "ImageId" && node.tag.is_none());
        match text.and_then(|it| it.strip_prefix("{{resolve:ssm:")?.strip_suffix("}}")) {
            Some(path) => Expr::string(format!("resolve:ssm:{path}"), &node.span),
            None => self.value(node),
        }
    }

    fn call(&mut self, call: &Call, is_tag: bool) -> Option<Expr> {
        let Call { name, argument, span } = call;
        match *name {
            "Ref" => self.reference(call),
            "GetAtt" => self.get_attribute(call),
            "Sub" => self.substitute(call),
            "FindInMap" => self.find_in_map(call),
            "Join" => self.join(call),
            "GetAZs" => Some(self.zones(call)),
            // Heat leaves the encoding to whatever needs it.
            "Base64" if self.template.is_heat => Some(self.text(argument)),
            "Base64" => Some(Expr::formula("base64(it)", &[("it", &self.text(argument))], span)),
            "Select" => {
                let [index, list] = self.arguments(call, "[INDEX, LIST]")?.map(|it| self.text(it));
                // Heat's also takes a key and a map.
                let code = "matches(it, '^-?[0-9]+$') ? int(it) : it";
                let index = Expr::formula(code, &[("it", &index)], &index.span).simplified();
                Some(list.select(vec![index], span))
            }
            "Split" => self.formula::<2>(call, "[DELIMITER, TEXT]", "split(b, a)"),
            "Replace" => self.formula::<2>(call, "[MAP, TEXT]", "substitute(b, a)"),
            "Cidr" => {
                self.formula::<3>(call, "[NETWORK, COUNT, BITS]", "subnets(a, int(b), int(c))")
            }
            "If" => {
                let [name, then, otherwise] =
                    self.arguments(call, "[CONDITION, THEN, OTHERWISE]")?;
                let test = self.condition_called(name);
                Some(Expr::conditional(test, self.value(then), self.value(otherwise), span))
            }
            "And" | "Or" | "Not" | "Equals" | "Condition" | "Contains" | "EachMemberEquals"
            | "EachMemberIn" => self.logic(call),
            "ImportValue" => {
                let exports = Expr::reference("deployment", &["exports"], span);
                Some(exports.select(vec![self.text(argument)], span))
            }
            "Length" if self.template.is_extended => {
                Some(Expr::formula("size(it)", &[("it", &self.text(argument))], span))
            }
            "ToJsonString" if self.template.is_extended => {
                Some(Expr::formula("toJson(it)", &[("it", &self.value(argument))], span))
            }
            "GetStackOutput" | "RefAll" | "ValueOf" | "ValueOfAll" | "ResourceFacade"
            | "MemberListToMap" => {
                let help = "pass the value in as a parameter";
                self.report.0.push(unsupported(&format!("`Fn::{name}`"), span, help));
                None
            }
            _ if call.is_macro() => {
                call.refuse_macro(self.report);
                None
            }
            _ => {
                self.report.0.push(unknown_function(name, is_tag).at(span));
                None
            }
        }
    }

    pub fn arguments<'n, const N: usize>(
        &mut self,
        call: &'n Call,
        form: &str,
    ) -> Option<[&'n Node; N]> {
        let items = call.argument.items().filter(|_| call.argument.tag.is_none());
        let items = items.and_then(|items| <&[Node; N]>::try_from(items).ok());
        items.map(<[Node; N]>::each_ref).or_else(|| self.misused(call, form))
    }

    pub fn misused<T>(&mut self, call: &Call, form: &str) -> Option<T> {
        let name = if call.name == "Ref" { "Ref".into() } else { format!("Fn::{}", call.name) };
        let message = format!("`{name}` has the wrong arguments");
        self.report.error("bad-call", message, call.span, format!("write `{name}: {form}`"));
        None
    }

    /// In `code`, the arguments are `a`, `b` and `c`.
    pub fn formula<const N: usize>(
        &mut self,
        call: &Call,
        form: &str,
        code: &'static str,
    ) -> Option<Expr> {
        let arguments = self.arguments::<N>(call, form)?.map(|it| self.text(it));
        let holes: Vec<_> = ["a", "b", "c"].into_iter().zip(&arguments).collect();
        Some(Expr::formula(code, &holes, call.span))
    }

    fn join(&mut self, call: &Call) -> Option<Expr> {
        let [separator, list] = self.arguments(call, "[DELIMITER, LIST]")?.map(|it| self.text(it));
        let (ExprKind::List(items), ExprKind::Literal(Value::String(text))) =
            (&list.kind, &separator.kind)
        else {
            return Some(Expr::formula(
                "join(a, b)",
                &[("a", &list), ("b", &separator)],
                call.span,
            ));
        };
        // As a template it keeps the place of each part.
        let separated = items.iter().enumerate().flat_map(|(at, item)| {
            (at > 0 && !text.is_empty())
                .then(|| separator.clone())
                .into_iter()
                .chain([item.clone()])
        });
        Some(Expr::template(separated, call.span))
    }

    /// The target's `zones`, or where they are named after the region, the usual first three.
    fn zones(&mut self, Call { argument, span, .. }: &Call) -> Expr {
        let own = Expr::formula(REGION, &[], span);
        let code = "has(deployment.zones) || deployment.provider == 'openstack' ? deployment.zones \
                    : ['a', 'b', 'c'].map(zone, own + zone)";
        let zones = Expr::formula(code, &[("own", &own)], span);
        let region = self.text(argument);
        let is_blank = |it: Value| it == Value::Null || it.as_str() == Some("");
        if region.constant().is_some_and(is_blank)
            || calls::named(argument).as_deref() == Some("AWS::Region")
        {
            return zones;
        }
        let error = unsupported(
            "listing the zones of another region",
            span,
            "give `\"\"` for the target's",
        );
        let holes = [
            ("it", &region),
            ("own", &own),
            ("zones", &zones),
            ("refusal", &Expr::refusal(error, span)),
        ];
        Expr::formula("it == '' || it == own ? zones : refusal", &holes, span)
    }
}

/// `AWS::NoValue` takes its item or its entry away with it.
fn compacted(whole: Expr, has_gaps: bool) -> Expr {
    if has_gaps { Expr::formula("compact(it)", &[("it", &whole)], &whole.span) } else { whole }
}

/// What looks like a tag may be a password that starts with `!`, so it is not shown.
fn unknown_function(name: &str, is_tag: bool) -> Diagnostic {
    let message = match is_tag {
        true => "this value's YAML tag is not a function".to_owned(),
        false => format!("there is no function `Fn::{name}`"),
    };
    let help = match nearest(name, NAMES.split_whitespace()) {
        Some(meant) => format!("did you mean `{meant}`?"),
        None if is_tag => "put text that starts with `!` in quotes".to_owned(),
        None => format!("choose from {}", NAMES.split_whitespace().collect::<Vec<_>>().join(", ")),
    };
    Diagnostic::error("unknown-function", message).help(help)
}
