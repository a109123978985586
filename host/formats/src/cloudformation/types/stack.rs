//! Nested stacks, which are modules.

use mortise_model::blueprint::Kind;
use mortise_model::expr::{Expr, ExprKind};

use super::STACK;
use crate::foreign::properties::Use::{Own, Unapplied};
use crate::foreign::properties::{Mapper, Table, may_be_null, uncompacted};

const TABLE: Table = Table {
    name: STACK,
    uses: &[
        ("TemplateURL", Own),
        ("Parameters", Own),
        ("TimeoutInMinutes", Unapplied("each of its resources has a time limit of its own")),
    ],
    required: &["TemplateURL"],
    unsupported: "NotificationARNs Tags",
};

/// The module's inputs. One that a condition leaves out has its default.
pub(super) fn parameters(properties: &Expr, kind: &Kind, mapper: &mut Mapper) -> Expr {
    let Some(given) = mapper.apply(&TABLE, properties).take("Parameters") else {
        return Expr::from_entries(Default::default(), &properties.span);
    };
    let mut given = uncompacted(&given).clone();
    if let (ExprKind::Map(entries), Kind::Module(module)) = (&mut given.kind, kind) {
        for (name, entry) in entries.iter_mut().filter(|(_, entry)| may_be_null(&entry.value)) {
            let Some(default) = module.inputs.get(name).and_then(|it| it.default.as_ref()) else {
                continue;
            };
            let span = entry.value.span.clone();
            let holes =
                [("it", &entry.value), ("default", &Expr::literal(default.value.clone(), &span))];
            entry.value = Expr::formula("it == null ? default : it", &holes, &span);
        }
    }
    given
}
