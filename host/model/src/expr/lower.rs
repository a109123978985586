//! Turns CEL's syntax tree into an [`Expr`], in which each path from a name is one reference.

use std::ops::Range;
use std::sync::Arc;

use cel::common::ast::{
    CallExpr, ComprehensionExpr, EntryExpr, Expr as Cel, IdedExpr, LiteralValue, MapExpr, operators,
};
use cel::parser::{ParseError, PrattParser};
use serde_json::Number;

use super::comprehension::Kind;
use super::place::Source;
use super::tokens::Tokens;
use super::{Expr, ExprKind, Operation, Reference, functions};
use crate::{Diagnostic, Span, Value};

// Together these bound the stack that parsing and evaluation use.
const MAX_BYTES: usize = 64 * 1024;
const MAX_OPERATORS: usize = 400;
const MAX_BRACKETS: u16 = 32;
const MAX_DEPTH: usize = 128;

type Lowered<T> = Result<T, Box<Diagnostic>>;

pub(super) fn parse(source: &mut Source, range: Range<usize>) -> Lowered<Expr> {
    let (code, start) = (&source.text[range.clone()], range.start);
    let span = source.span(range);
    if code.len() > MAX_BYTES {
        return Err(too_complex(&format!("is longer than {MAX_BYTES} bytes"), &span));
    }
    let tokens = Tokens::new(code);
    if let Some(at) = tokens.fault() {
        return Err(stray(&code[at..]).at(&source.span(start + at..start + at)).into());
    }
    if tokens.operators() > MAX_OPERATORS {
        return Err(too_complex(&format!("has more than {MAX_OPERATORS} operators"), &span));
    }
    let parser = PrattParser::new().max_recursion_depth(MAX_BRACKETS);
    match parser.parse(code) {
        Ok(tree) => {
            Lowering { source, start, tokens, span, variables: vec![], depth: 0 }.any(&tree)
        }
        Err(failed) => Err(match failed.errors.iter().find(|error| error.pos.0 > 0) {
            Some(error) if !failed.errors.iter().any(|error| error.msg.contains("recursion")) => {
                let at = start + offset_of(error, code);
                syntax_error(error).at(&source.span(at..at)).into()
            }
            _ => too_complex(&format!("has brackets more than {MAX_BRACKETS} deep"), &span),
        }),
    }
}

fn too_complex(why: &str, span: &Span) -> Box<Diagnostic> {
    let error = Diagnostic::error("limit-exceeded", format!("the expression {why}"));
    error.at(span).help("split it among `value` resources").into()
}

fn stray(rest: &str) -> Diagnostic {
    let (message, help) = match rest.chars().next().unwrap_or_default() {
        '"' | '\'' => ("this string is never closed".into(), "end it with the same quote"),
        '&' | '|' => ("`&` and `|` are not operators".into(), "write `&&`, `||` or a function"),
        '$' => ("`$` has no meaning in an expression".into(), "inside `${{ }}`, write names bare"),
        other if other.is_ascii_graphic() => {
            (format!("cannot read the expression from `{other}` on"), "put text in quotes")
        }
        other => (
            format!("the character U+{:04X} has no meaning in an expression", other as u32),
            "it may have been pasted: type it again as a plain space, quote or dash",
        ),
    };
    Diagnostic::error("bad-expression", message).help(help)
}

fn syntax_error(error: &ParseError) -> Diagnostic {
    let cause = error.msg.trim_start_matches("Syntax error: ");
    let example = "expressions are CEL, such as `inputs.size == \"small\" ? 1 : web[\"a-b\"].port`";
    let (cause, help) = match cause.strip_prefix("mismatched input ") {
        Some(found) if found.starts_with("'<EOF>'") => ("it ends too soon".into(), example),
        Some(found) if found.starts_with("'='") => {
            ("`=` is no operator".into(), "compare with `==`")
        }
        Some(found) => (format!("found {}", found.replace("<EOF>", "the end")), example),
        None => (cause.to_owned(), example),
    };
    Diagnostic::error("bad-expression", format!("cannot read the expression: {cause}")).help(help)
}

fn offset_of(error: &ParseError, code: &str) -> usize {
    let [lines, bytes] = [error.pos.0, error.pos.1].map(|count| (count - 1).max(0) as usize);
    let line_start: usize = code.split_inclusive('\n').take(lines).map(str::len).sum();
    code.floor_char_boundary(line_start + bytes)
}

/// Visits the tree in the order of its text, which lets `tokens` place each name.
struct Lowering<'a, 'b> {
    source: &'b mut Source<'a>,
    start: usize,
    tokens: Tokens<'a>,
    span: Span,
    variables: Vec<String>,
    depth: usize,
}

impl Lowering<'_, '_> {
    fn any(&mut self, tree: &IdedExpr) -> Lowered<Expr> {
        if self.depth == MAX_DEPTH {
            return Err(too_complex(&format!("is nested more than {MAX_DEPTH} deep"), &self.span));
        }
        self.depth += 1;
        let lowered = match &tree.expr {
            Cel::Literal(literal) => self.literal(literal),
            Cel::Ident(name) => Ok(self.name(name)),
            Cel::Select(select) => self.field(&select.operand, &select.field, select.test),
            Cel::List(list) => self.all(&list.elements).map(|items| self.at(ExprKind::List(items))),
            Cel::Map(map) => self.map(map),
            Cel::Call(call) => self.call(call),
            Cel::Comprehension(comprehension) => self.comprehension(comprehension),
            Cel::Struct(_) | Cel::Unspecified => Err(self.unsupported("messages", "a map")),
        };
        self.depth -= 1;
        lowered
    }

    fn all<'t>(&mut self, trees: impl IntoIterator<Item = &'t IdedExpr>) -> Lowered<Vec<Expr>> {
        let mut lowered = Vec::new();
        for tree in trees {
            lowered.push(self.any(tree)?);
        }
        Ok(lowered)
    }

    fn at(&self, kind: ExprKind) -> Expr {
        Expr { kind, span: self.span.clone() }
    }

    fn computed(&self, operation: Operation, operands: Vec<Expr>) -> Expr {
        Expr::computed(operation, operands, &self.span)
    }

    fn unsupported(&self, what: &str, instead: &str) -> Box<Diagnostic> {
        let error = Diagnostic::error("bad-expression", format!("blueprints have no {what}"));
        error.at(&self.span).help(format!("use {instead}")).into()
    }

    fn literal(&self, literal: &LiteralValue) -> Lowered<Expr> {
        let value = match literal {
            LiteralValue::Null => Value::Null,
            LiteralValue::Boolean(flag) => Value::Bool(*flag.inner()),
            LiteralValue::Int(number) => Value::Number((*number.inner()).into()),
            LiteralValue::UInt(number) => Value::Number((*number.inner()).into()),
            LiteralValue::Double(number) => Number::from_f64(*number.inner())
                .map(Value::Number)
                .ok_or_else(|| self.unsupported("infinite numbers", "a smaller number"))?,
            LiteralValue::String(text) => Value::String(text.inner().to_owned()),
            LiteralValue::Bytes(_) => return Err(self.unsupported("bytes", "a string")),
        };
        Ok(Expr::literal(value, &self.span))
    }

    fn name(&mut self, name: &str) -> Expr {
        let span = match self.tokens.path(name) {
            Some(path) => self.source.span(self.start + path.start..self.start + path.end),
            None => self.span.clone(),
        };
        let kind = match self.variables.iter().rposition(|variable| variable == name) {
            Some(depth) => self.computed(Operation::Variable(depth), Vec::new()).kind,
            None => ExprKind::Reference(Reference { root: name.to_owned(), path: Vec::new() }),
        };
        Expr { kind, span }
    }

    fn field(&mut self, of: &IdedExpr, name: &str, test: bool) -> Lowered<Expr> {
        let of = self.any(of)?;
        let field = self.extend(of, Expr::literal(Value::String(name.to_owned()), &self.span));
        Ok(if test { self.computed(Operation::Has, vec![field]) } else { field })
    }

    /// Adds a step to the path that `of` ends in, or starts one.
    fn extend(&self, mut of: Expr, step: Expr) -> Expr {
        let path = match &mut of.kind {
            ExprKind::Reference(reference) => Some(&mut reference.path),
            ExprKind::Computed(computed) => Arc::get_mut(computed)
                .filter(|it| matches!(it.operation, Operation::Variable(_) | Operation::Select))
                .map(|computed| &mut computed.operands),
            _ => None,
        };
        match path {
            Some(path) => path.push(step),
            None => return self.computed(Operation::Select, vec![of, step]),
        }
        of
    }

    fn map(&mut self, map: &MapExpr) -> Lowered<Expr> {
        let mut operands = Vec::new();
        for entry in &map.entries {
            if let EntryExpr::MapEntry(entry) = &entry.expr {
                operands.extend(self.all([&entry.key, &entry.value])?);
            }
        }
        Ok(self.computed(Operation::Map, operands))
    }

    fn call(&mut self, call: &CallExpr) -> Lowered<Expr> {
        let mut operands = self.all(call.target.as_deref().into_iter().chain(&call.args))?;
        let operation = match call.func_name.as_str() {
            operators::INDEX => {
                let step = operands.remove(1);
                return Ok(self.extend(operands.remove(0), step));
            }
            operators::CONDITIONAL => Operation::Conditional,
            operators::LOGICAL_AND => Operation::And,
            operators::LOGICAL_OR => Operation::Or,
            "fail" => return self.failure(&operands),
            name => Operation::Call(functions::find(name, operands.len(), &self.span)?),
        };
        Ok(self.computed(operation, operands))
    }

    /// Its words are constants, so that they can show no secret.
    fn failure(&self, arguments: &[Expr]) -> Lowered<Expr> {
        let words: Vec<_> = arguments.iter().map(Expr::as_text).collect();
        let (message, help) = match words[..] {
            [Some(message)] => (message, "give inputs that do not lead here"),
            [Some(message), Some(help)] => (message, help),
            _ => {
                let error = Diagnostic::error("bad-expression", "`fail` has the wrong arguments");
                let help = "write its words out, as in `fail('what is wrong', 'what to do')`";
                return Err(error.at(&self.span).help(help).into());
            }
        };
        let error = Diagnostic::error("invalid-input", message).at(&self.span).help(help);
        Ok(Expr::refusal(error, &self.span))
    }

    fn comprehension(&mut self, tree: &ComprehensionExpr) -> Lowered<Expr> {
        let (kind, body) =
            macro_of(tree).ok_or_else(|| self.unsupported("such macro", "`map` or `filter`"))?;
        let mut operands = vec![self.any(&tree.iter_range)?];
        self.tokens.path(&tree.iter_var);
        self.variables.push(tree.iter_var.clone());
        operands.extend(self.all(body)?);
        self.variables.pop();
        Ok(self.computed(Operation::Comprehension(kind), operands))
    }
}

/// The macro that the parser expanded into this loop, with the arguments that its author wrote.
fn macro_of(tree: &ComprehensionExpr) -> Option<(Kind, Vec<&IdedExpr>)> {
    fn call(tree: &IdedExpr) -> Option<(&str, &[IdedExpr])> {
        let Cel::Call(call) = &tree.expr else { return None };
        Some((&call.func_name, &call.args))
    }
    fn appended(step: &IdedExpr) -> Option<&IdedExpr> {
        let Cel::List(list) = &call(step)?.1.get(1)?.expr else { return None };
        list.elements.first()
    }
    Some(match call(&tree.loop_step)? {
        (operators::LOGICAL_AND, [_, test]) => (Kind::All, vec![test]),
        (operators::LOGICAL_OR, [_, test]) => (Kind::Exists, vec![test]),
        (operators::CONDITIONAL, [test, step, _]) => match appended(step) {
            None => (Kind::ExistsOne, vec![test]),
            Some(item) if matches!(&item.expr, Cel::Ident(name) if *name == tree.iter_var) => {
                (Kind::Filter, vec![test])
            }
            Some(item) => (Kind::Map, vec![test, item]),
        },
        _ => (Kind::Map, vec![appended(&tree.loop_step)?]),
    })
}
