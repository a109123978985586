//! IAM's roles, inline policies and instance profiles. Only AWS has these.

use mortise_model::Diagnostic;
use mortise_model::expr::Expr;

use super::Attribute::Formula;
use super::{Attribute, Building, ID, Type};
use crate::foreign::properties::Use::{As, Own, Through};
use crate::foreign::properties::{Mapped, Mapper, Table};

pub(super) static TYPES: [&Type; 4] = [&ROLE_TYPE, &POLICY_TYPE, &ROLE_POLICY_TYPE, &PROFILE_TYPE];

const NAME: Attribute = Formula("it.name");
const ARN: Attribute = Formula("it.arn");

static ROLE_TYPE: Type = Type {
    ours: "aws-iam.role",
    table: Table {
        name: "AWS::IAM::Role",
        uses: &[
            ("RoleName", As("name")),
            ("Path", As("path")),
            ("Description", As("description")),
            ("AssumeRolePolicyDocument", As("trust")),
            ("ManagedPolicyArns", As("managed_policies")),
            ("PermissionsBoundary", As("boundary")),
            ("MaxSessionDuration", As("session_seconds")),
            ("Policies", Own),
            ("Tags", Own),
        ],
        required: &["AssumeRolePolicyDocument"],
        unsupported: "",
    },
    reference: NAME,
    attributes: &[("Arn", ARN), ("RoleId", ID)],
    finish: |mapped, building| {
        if let Some(list) = mapped.take("Policies") {
            let convert =
                |mapper: &mut Mapper, it: &Expr| mapper.apply(&INLINE, it).into_config(&it.span);
            mapped.set("policies", building.mapper.items("Policies", &list, &convert));
        }
    },
};

const INLINE: Table = Table {
    name: "Policy",
    uses: &[("PolicyName", As("name")), ("PolicyDocument", As("document"))],
    required: &["PolicyName", "PolicyDocument"],
    unsupported: "",
};

static POLICY_TYPE: Type = Type {
    ours: "aws-iam.role-policy",
    table: Table {
        name: "AWS::IAM::Policy",
        uses: &[
            ("PolicyName", As("name")),
            ("PolicyDocument", As("document")),
            ("Roles", As("roles")),
        ],
        required: &["PolicyName", "PolicyDocument"],
        unsupported: "Groups Users",
    },
    reference: NAME,
    attributes: &[("Id", NAME)],
    finish: |mapped, building| {
        let is_for_others =
            ["Groups", "Users"].iter().any(|key| building.it.property(key).is_some());
        mapped.is_broken |= is_for_others && mapped.get("roles").is_none();
    },
};

static ROLE_POLICY_TYPE: Type = Type {
    ours: "aws-iam.role-policy",
    table: Table {
        name: "AWS::IAM::RolePolicy",
        uses: &[
            ("PolicyName", As("name")),
            ("PolicyDocument", As("document")),
            ("RoleName", Through("roles", "[it]")),
        ],
        required: &["PolicyName", "PolicyDocument", "RoleName"],
        unsupported: "",
    },
    reference: NAME,
    attributes: &[],
    finish: |_, _| {},
};

static PROFILE_TYPE: Type = Type {
    ours: "aws-iam.instance-profile",
    table: Table {
        name: "AWS::IAM::InstanceProfile",
        uses: &[("InstanceProfileName", As("name")), ("Path", As("path")), ("Roles", Own)],
        required: &["Roles"],
        unsupported: "",
    },
    reference: NAME,
    attributes: &[("Arn", ARN)],
    finish: profile,
};

fn profile(mapped: &mut Mapped, building: &mut Building) {
    let Some(roles) = mapped.take("Roles") else { return };
    let role = building.mapper.branches(&roles, &|_, roles| {
        let error = Diagnostic::error("bad-value", "an instance profile takes a list of one role");
        let refusal = Expr::refusal(error.at(&roles.span).help("name one"), &roles.span);
        let code = "size(it) == 1 ? it[0] : size(it) == 0 ? null : refusal";
        Expr::formula(code, &[("it", roles), ("refusal", &refusal)], &roles.span)
    });
    mapped.set("role", role);
}
