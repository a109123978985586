//! Users and access keys that are there only for the tools on a stack's machines, as Heat's are.

use mortise_model::Diagnostic;
use mortise_model::expr::Expr;

use super::Attribute::{Formula, Unsupported};
use super::names::{ACCESS_KEY, USER};
use super::{ID, Type};
use crate::cloudformation::Template;
use crate::cloudformation::calls::named;
use crate::cloudformation::declarations::{Declaration, Role};
use crate::document::Node;
use crate::fields::Report;
use crate::foreign::properties::Table;
use crate::foreign::properties::Use::{As, Only, Unapplied};

const ONLY_KEYS: &str = "the user only holds keys, which reach this stack's metadata and signals";

static USER_TYPE: Type = Type {
    ours: "value",
    table: Table {
        name: USER,
        uses: &[
            ("Path", Unapplied(ONLY_KEYS)),
            ("Policies", Unapplied(ONLY_KEYS)),
            ("UserName", Unapplied(ONLY_KEYS)),
            ("Tags", Unapplied(ONLY_KEYS)),
        ],
        required: &[],
        unsupported: "Groups LoginProfile ManagedPolicyArns PermissionsBoundary",
    },
    reference: Formula("it.value"),
    attributes: &[("Arn", Unsupported)],
    finish: |mapped, building| {
        mapped.set("value", Expr::string(building.it.name, building.it.span))
    },
};

static KEY_TYPE: Type = Type {
    ours: "stack-key",
    table: Table {
        name: ACCESS_KEY,
        uses: &[
            ("UserName", As("replace_on.user")),
            ("Serial", As("replace_on.serial")),
            ("Status", Only(&["Active"])),
        ],
        required: &["UserName"],
        unsupported: "",
    },
    reference: ID,
    attributes: &[("Id", ID), ("SecretAccessKey", Formula("it.secret")), ("UserName", Unsupported)],
    finish: |_, _| {},
};

/// Many of Heat's templates give AWS's version, so there a user counts if it has a key and asks for
/// nothing more. Any other is a real one, which is left to a plugin that declares the type.
pub(in crate::cloudformation) fn decide(template: &mut Template, report: &mut Report) {
    let (resources, is_heat) = (&template.resources, template.is_heat);
    let has_init = resources.values().any(|it| it.init().is_some());
    let mut chosen = Vec::new();
    for key in resources.values().filter(|it| it.is(ACCESS_KEY)) {
        let user = key.property("UserName").and_then(named).and_then(|name| resources.get(&*name));
        let user =
            user.filter(|it| it.is(USER) && (is_heat || has_init && asks_only_for_stacks(it)));
        let Some(user) = user else { continue };
        chosen.extend([(user.name, &USER_TYPE), (key.name, &KEY_TYPE)]);
        let warning =
            Diagnostic::warning("stand-in-value", format!("`{}` is no key of AWS", key.name));
        let help = "as in Heat, it is good only for this stack's metadata and signals";
        report.0.extend((!is_heat).then(|| warning.at(key.span).help(help)));
    }
    chosen.extend(
        resources.values().filter(|it| is_heat && it.is(USER)).map(|it| (it.name, &USER_TYPE)),
    );
    for (name, kind) in chosen {
        template.resources[name].role = Role::Mapped(kind);
    }
}

fn asks_only_for_stacks(user: &Declaration) -> bool {
    fn each(node: Option<&Node>) -> &[Node] {
        node.map_or(&[], |node| node.items().unwrap_or(std::slice::from_ref(node)))
    }
    let is_for_stacks = |statement: &Node| {
        let actions = each(statement.get("Action"));
        let is_ours =
            |action: &Node| action.text().is_some_and(|it| it.starts_with("cloudformation:"));
        !actions.is_empty() && actions.iter().all(is_ours)
    };
    let is_modest = |policy: &Node| {
        policy
            .get("PolicyDocument")
            .is_some_and(|it| each(it.get("Statement")).iter().all(is_for_stacks))
    };
    ["Groups", "LoginProfile", "ManagedPolicyArns"].iter().all(|key| user.property(key).is_none())
        && each(user.property("Policies")).iter().all(is_modest)
}
