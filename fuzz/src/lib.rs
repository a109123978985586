//! What the targets share. Besides not panicking, a reader must say how to mend each mistake.

use mortise_model::blueprint::Reader;
use mortise_model::expr::{Expr, Key, Scope};
use mortise_model::files::Bundle;
use mortise_model::{Diagnostic, Limits, Span, Value};

pub const ENTRY: &str = "entry.yaml";

/// Small enough that an input which reaches one is still quick.
pub fn limits() -> Limits {
    Limits { resources: 2_000, alias_nodes: 20_000, ..Limits::default() }
}

/// What follows a form feed is a second file, for modules, imports and nested stacks.
pub fn files(data: &[u8]) -> Bundle {
    let contents = data.splitn(2, |byte| *byte == 0x0c).map(<[u8]>::to_vec);
    [ENTRY, "other.yaml"].into_iter().zip(contents).collect()
}

/// Reads a blueprint in any format, and computes all that is in it. True if it has no mistake.
pub fn read(files: &Bundle) -> bool {
    let (blueprint, found) = mortise_formats::Formats::new(limits()).read(ENTRY, files, None);
    expect_help(&found);
    blueprint.expressions().for_each(compute);
    !found.iter().any(Diagnostic::is_error)
}

pub fn compute(expr: &Expr) {
    let mut found = Vec::new();
    expr.evaluate(&Names, &mut found);
    expr.sketch(&Names);
    expr.references(&mut |_, _, _| {});
}

pub fn expect_help(found: &[Diagnostic]) {
    for found in found {
        assert!(found.help.is_some(), "no help: {found:?}");
        assert!(found.line.is_none_or(|line| line > 0), "line 0: {found:?}");
    }
}

/// Gives each name a value of some kind, by its length.
struct Names;

impl Scope for Names {
    fn lookup(&self, root: &str, path: &[Key], _: &Span) -> Result<Value, Box<Diagnostic>> {
        let text = || Value::String(root.to_owned());
        Ok(match (root.len() + path.len()) % 7 {
            0 => Value::Unknown,
            1 => text(),
            2 => Value::Number(root.len().into()),
            3 => Value::List(vec![text(), Value::Unknown]),
            4 => Value::Map([(root.to_owned(), text().into_secret())].into()),
            5 => mortise_model::expr::sketch::hole(0),
            _ => Value::Bool(true),
        })
    }
}
