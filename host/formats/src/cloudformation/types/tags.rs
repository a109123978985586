//! AWS's lists of tags, as maps.

use mortise_model::Value;
use mortise_model::expr::{Expr, ExprKind};

use crate::foreign::properties::{Mapper, Table, Use};

const TAG: Table = Table {
    name: "Tag",
    uses: &[("Key", Use::Own), ("Value", Use::Own)],
    required: &["Key"],
    unsupported: "",
};

pub(super) fn as_map(list: &Expr, mapper: &mut Mapper) -> Expr {
    let pairs = mapper.items("Tags", list, &|mapper, tag| {
        let mut mapped = mapper.apply(&TAG, tag);
        let key = mapped.take("Key").unwrap_or_else(|| Expr::unknown(&tag.span));
        let value = mapped.take("Value").unwrap_or_else(|| Expr::string("", &tag.span));
        Expr::list([key, value], &tag.span)
    });
    mapper.branches(&pairs, &|_, pairs| {
        written_out(pairs)
            .unwrap_or_else(|| Expr::formula("toMap(it)", &[("it", pairs)], &pairs.span))
    })
}

/// With constant keys, one unknown value leaves the others known.
fn written_out(pairs: &Expr) -> Option<Expr> {
    let ExprKind::List(items) = &pairs.kind else { return None };
    let entry = |pair: &Expr| match &pair.kind {
        ExprKind::List(pair) => match pair[0].constant()? {
            Value::String(key) => Some((key, pair[1].clone())),
            _ => None,
        },
        _ => None,
    };
    Some(Expr::map(items.iter().map(entry).collect::<Option<Vec<_>>>()?, &pairs.span))
}
