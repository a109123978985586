//! Expressions, alone and inside text.
#![no_main]

use mortise_fuzz::{compute, expect_help};
use mortise_model::Span;
use mortise_model::expr::Expr;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let span = Span { file: "fuzz".into(), line: 1, column: 1, length: 1 };
    for parsed in [Expr::parse_bare(text, &span), Expr::parse_template(text, &span)] {
        match parsed {
            Ok(expr) => {
                compute(&expr);
                expr.to_template();
            }
            Err(found) => expect_help(&[*found]),
        }
    }
});
