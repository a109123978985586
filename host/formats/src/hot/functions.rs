//! The functions that compute a value from other values.
//!
//! No formula names a hole twice, since nested calls would then double at each level. Where a
//! value is needed twice, `[value].map(it, ...)[0]` names it.

use mortise_model::Diagnostic;
use mortise_model::expr::Expr;

use super::translator::Translator;
use super::versions::Version;
use crate::document::{Entry, Node};
use crate::fields::Shape;
use crate::foreign::{scalars, unsupported};

const REPLACE: Shape = Shape::new("`str_replace`", &["template", "params"]);
const REPEAT: Shape = Shape::new("`repeat`", &["template", "for_each", "permutations"]);
const URL: Shape = Shape::new(
    "`make_url`",
    &["scheme", "username", "password", "host", "port", "path", "query", "fragment"],
);

/// Those whose argument is a list of two values, `a` and `b`: the name, the form and the formula.
const OF_TWO: [(&str, &str, &str); 7] = [
    ("contains", "[VALUE, LIST]", "a in b"),
    ("digest", "[ALGORITHM, TEXT]", "digest(a, b)"),
    (
        "filter",
        "[UNWANTED, LIST]",
        "[[flatten([a]), b]].map(it, it[1] == null ? null : it[1].filter(item, !(item in it[0])))[0]",
    ),
    (
        "map_replace",
        "[MAP, {keys: {OLD: NEW}, values: {OLD: NEW}}]",
        "[[merge([a]), b]].map(it, toMap(it[0].map(key, \
         [dig(it[1], ['keys', key], key), dig(it[1], ['values', it[0][key]], it[0][key])])))[0]",
    ),
    ("Fn::Replace", "[{OLD: NEW}, TEXT]", "substitute(b, a)"),
    (
        "Fn::Select",
        "[INDEX, LIST]",
        "dig([b].map(it, type(it) == 'string' && it != '' ? fromJson(it) : it)[0], [a], '')",
    ),
    ("Fn::Split", "[SEPARATOR, TEXT]", "split(b, a)"),
];

const MAKE_URL: &str = "[parts].map(u, \
    (has(u.scheme) ? u.scheme + '://' : has(u.host) ? '//' : '') \
    + urlEncode(dig(compact(u), ['username'], ''), '') \
    + (has(u.password) ? ':' + urlEncode(u.password, '') : '') \
    + (has(u.username) || has(u.password) ? '@' : '') \
    + (!has(u.host) ? '' : u.host.contains(':') && !u.host.startsWith('[') \
       ? '[' + u.host + ']' : urlEncode(u.host, ':[]')) \
    + (has(u.port) ? ':' + string(u.port) : '') \
    + (!has(u.path) || u.path == '' ? '' \
       : (has(u.host) && !u.path.startsWith('/') ? '/' : '') + urlEncode(u.path, '/')) \
    + (!has(u.query) || size(u.query) == 0 ? '' : '?' + u.query.map(key, \
       urlEncode(key, '/ ') + '=' + urlEncode(pythonText(u.query[key]), '/ ')).join('&').replace(' ', '+')) \
    + (has(u.fragment) && u.fragment != '' ? '#' + urlEncode(u.fragment, '/') : ''))[0]";

impl Translator<'_> {
    /// None if it has a mistake, which is then reported.
    pub fn function(&mut self, call: &Entry) -> Option<Expr> {
        let (name, span) = (&*call.key, &call.key_span);
        let of_one = |this: &mut Self, code| {
            Some(Expr::formula(code, &[("it", &this.value(&call.value))], span))
        };
        let computed = match name {
            "get_param" => return self.get_param(call),
            "get_resource" => return self.get_resource(call),
            "get_attr" => return self.get_attr(call),
            "get_file" => return self.get_file(call),
            "resource_facade" | "Fn::ResourceFacade" => return self.resource_facade(call),
            "if" => return self.choose(call),
            "Ref"
                if call.value.text().is_some_and(|it| self.template.resources.contains_key(it)) =>
            {
                return self.get_resource(call);
            }
            "Ref" => return self.get_param(call),
            // Heat leaves the encoding to Nova.
            "Fn::Base64" => return Some(self.value(&call.value)),
            "Fn::GetAZs" => return Some(Expr::reference("deployment", &["zones"], span)),
            "list_concat" => of_one(self, "flatten(it)"),
            "list_concat_unique" => of_one(self, "distinct(flatten(it))"),
            "map_merge" => of_one(self, "merge(it)"),
            "list_join" | "Fn::Join" => self.join(call),
            "str_replace" | "str_replace_strict" | "str_replace_vstrict" => self.replace(call),
            "str_split" => self.split(call),
            "repeat" => self.repeat(call),
            "make_url" => {
                self.report.fields(name, &call.value, &URL);
                Some(Expr::formula(MAKE_URL, &[("parts", &self.value(&call.value))], span))
            }
            _ => self.of_two(call),
        };
        computed.map(Expr::simplified)
    }

    fn of_two(&mut self, call: &Entry) -> Option<Expr> {
        let Some((_, usage, code)) = OF_TWO.iter().find(|(name, ..)| **name == *call.key) else {
            let help = "compute the value with other functions, or give it as a parameter";
            self.report.0.push(unsupported(&format!("`{}`", call.key), &call.key_span, help));
            return None;
        };
        let Some([a, b]) = call.value.items() else { return self.misused(call, usage) };
        Some(Expr::formula(code, &[("a", &self.value(a)), ("b", &self.value(b))], &call.key_span))
    }

    fn join(&mut self, call: &Entry) -> Option<Expr> {
        let span = &call.key_span;
        let Some([separator, lists @ ..]) = call.value.items().filter(|it| it.len() > 1) else {
            return self.misused(call, "[SEPARATOR, LIST]");
        };
        if lists.len() > 1 {
            let early = self.template.version.lacks(Version::LIBERTY, "joining of several lists");
            self.report.0.extend(early.map(|it| it.at(span)));
        }
        let lists = Expr::list(lists.iter().map(|list| self.value(list)), span);
        // A path that leads nowhere in a parameter gives empty text, which counts as no list.
        let code = "flatten(lists.filter(it, it != '')).map(it, pythonText(it)).join(separator)";
        Some(Expr::formula(code, &[("lists", &lists), ("separator", &self.value(separator))], span))
    }

    fn replace(&mut self, call: &Entry) -> Option<Expr> {
        let span = &call.key_span;
        let [template, params] =
            self.named(call, &REPLACE, "{template: TEXT, params: {OLD: NEW}}")?;
        let error =
            Diagnostic::error("bad-argument", "`str_replace_vstrict` was given an empty value");
        let refusal = Expr::refusal(error.at(span).help("give each of `params` a value"), span);
        let code = match &*call.key {
            "str_replace" => "substitute(template, params)",
            "str_replace_strict" => "substitute(template, params, true)",
            _ => {
                "substitute(template, [params].map(it, \
                  values(it).exists(value, value in [null, '', [], {}]) ? refusal : it)[0], true)"
            }
        };
        let holes = [
            ("template", &self.value(template)),
            ("params", &self.value(params)),
            ("refusal", &refusal),
        ];
        Some(Expr::formula(code, &holes, span))
    }

    fn split(&mut self, call: &Entry) -> Option<Expr> {
        let span = &call.key_span;
        let Some([separator, text, index @ ..]) = call.value.items().filter(|it| it.len() <= 3)
        else {
            return self.misused(call, "[SEPARATOR, TEXT] or [SEPARATOR, TEXT, INDEX]");
        };
        let path = Expr::list(index.iter().map(|it| self.value(it)), span);
        let error =
            Diagnostic::error("index-out-of-range", "`str_split` gives no part with that index");
        let refusal =
            Expr::refusal(error.at(span).help("the first part is 0, and the last is -1"), span);
        let code = "[text].map(it, it == null ? null \
                    : [dig(split(it, separator), path, null)].map(part, part == null ? refusal : part)[0])[0]";
        let (separator, text) = (self.value(separator), self.value(text));
        Some(Expr::formula(
            code,
            &[("text", &text), ("separator", &separator), ("path", &path), ("refusal", &refusal)],
            span,
        ))
    }

    fn repeat(&mut self, call: &Entry) -> Option<Expr> {
        let [template, lists] =
            self.named(call, &REPEAT, "{template: VALUE, for_each: {TEXT: LIST}}")?;
        let is_paired = call.value.get("permutations").is_some_and(|node| {
            // Before Pike, Heat passes over the key.
            scalars::flag("permutations", node, self.report) == Some(false)
                && self.template.version >= Version::PIKE
        });
        let code = match is_paired {
            true => "combinations(lists, false).map(it, replaceIn(template, it))",
            false => "combinations(lists, true).map(it, replaceIn(template, it))",
        };
        Some(Expr::formula(
            code,
            &[("lists", &self.value(lists)), ("template", &self.value(template))],
            &call.key_span,
        ))
    }

    /// The values of a shape's first two keys, which are required.
    fn named<'n>(
        &mut self,
        call: &'n Entry,
        shape: &'static Shape,
        usage: &str,
    ) -> Option<[&'n Node; 2]> {
        let fields = self.report.fields(&call.key, &call.value, shape);
        if shape.keys[..2].iter().any(|key| fields.lacks(&[key])) {
            return self.misused(call, usage);
        }
        Some([fields.get(shape.keys[0])?, fields.get(shape.keys[1])?])
    }
}
