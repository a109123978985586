//! Wait conditions and their handles.

use mortise_model::expr::Expr;

use super::Attribute::Formula;
use super::Type;
use super::names::{HANDLE, WAIT};
use crate::foreign::properties::Table;
use crate::foreign::properties::Use::{As, Own};

pub(super) static HANDLE_TYPE: Type = Type {
    ours: "signal-handle",
    table: Table { name: HANDLE, uses: &[], required: &[], unsupported: "" },
    reference: Formula("it.url"),
    attributes: &[],
    finish: |_, _| {},
};

pub(super) static WAIT_TYPE: Type = Type {
    ours: "wait",
    table: Table {
        name: WAIT,
        uses: &[("Handle", As("handle")), ("Count", As("count")), ("Timeout", Own)],
        required: &[],
        unsupported: "",
    },
    reference: Formula("[name, it][0]"),
    attributes: &[("Data", Formula("toJson(it.data)"))],
    finish: |mapped, building| {
        let seconds = |it: Expr| Expr::formula("int(it)", &[("it", &it)], &it.span);
        building.timeout_seconds = mapped.take("Timeout").map(seconds);
    },
};
