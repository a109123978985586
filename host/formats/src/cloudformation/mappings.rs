//! `Fn::FindInMap`.

use mortise_model::expr::{Expr, ExprKind};
use mortise_model::{Diagnostic, Value};

use super::calls::{Call, refuse_macro};
use super::functions::Translator;

impl Translator<'_> {
    pub fn find_in_map(&mut self, call: &Call) -> Option<Expr> {
        if let Some([mapping, row, column, options]) = call.argument.items()
            && let Some(default) = options.get("DefaultValue")
        {
            if !self.template.is_extended {
                refuse_macro("DefaultValue", call.span, self.report);
                return None;
            }
            let [mapping, row, column, default] =
                [mapping, row, column, default].map(|it| self.text(it));
            let table = self.look_up(&[mapping], call)?;
            let holes =
                [("table", &table), ("row", &row), ("column", &column), ("otherwise", &default)];
            let code = "row in table && column in table[row] ? table[row][column] : otherwise";
            return Some(Expr::formula(code, &holes, call.span));
        }
        let keys = self.arguments::<3>(call, "[MAPPING, KEY, KEY]")?.map(|it| self.text(it));
        self.look_up(&keys, call)
    }

    /// Follows the keys that are written out now, so that only the part they lead to is copied.
    fn look_up(&mut self, keys: &[Expr], call: &Call) -> Option<Expr> {
        let (mut entries, mut rest, mut found) = (&self.template.mappings, keys, None);
        while let [Expr { kind: ExprKind::Literal(Value::String(key)), span }, more @ ..] = rest {
            let within = if found.is_none() { "`Mappings`" } else { "the mapping" };
            found = entries.get(key);
            rest = more;
            match found {
                Some(Value::Map(inner)) => entries = inner,
                Some(_) => break,
                None => {
                    let error =
                        Diagnostic::error("unknown-reference", format!("{within} has no `{key}`"));
                    self.report
                        .0
                        .push(error.at(span).suggest(key, entries.keys().map(String::as_str)));
                    return None;
                }
            }
        }
        self.repeat(found.map_or_else(|| entries.values().map(size).sum(), size), call.span)?;
        let found = found.cloned().unwrap_or_else(|| Value::Map(entries.clone()));
        Some(Expr::literal(found, call.span).select(rest.to_vec(), call.span))
    }
}

fn size(value: &Value) -> usize {
    1 + match value {
        Value::List(items) => items.iter().map(size).sum(),
        Value::Map(entries) => entries.values().map(size).sum(),
        Value::String(text) => text.len() / 64,
        _ => 0,
    }
}
