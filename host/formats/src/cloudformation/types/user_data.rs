//! An instance's user data, which AWS takes in base64 and Mortise as text.

use mortise_model::Value;
use mortise_model::expr::{Expr, ExprKind};

use crate::foreign::properties::Mapper;

pub(super) fn as_text(user_data: &Expr, is_heat: bool, mapper: &mut Mapper) -> Expr {
    mapper.branches(user_data, &|_, it| {
        match it.as_call("base64") {
            Some([text]) => text.clone(),
            // Heat takes plain text, in templates that name AWS's version too.
            _ if is_heat || written_start(it).contains(cannot_be_base64) => it.clone(),
            _ => Expr::formula("fromBase64(it)", &[("it", it)], &it.span).simplified(),
        }
    })
}

fn cannot_be_base64(letter: char) -> bool {
    !(letter.is_ascii_alphanumeric() || letter.is_whitespace() || "+/=".contains(letter))
}

/// The text up to its first computed part.
fn written_start(text: &Expr) -> String {
    let parts = match &text.kind {
        ExprKind::Template(parts) => parts,
        _ => std::slice::from_ref(text),
    };
    let written = |part: &Expr| match part.constant()? {
        Value::String(text) => Some(text),
        _ => None,
    };
    parts.iter().map_while(written).collect()
}
