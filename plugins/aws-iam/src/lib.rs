//! Roles and instance profiles in AWS IAM.
//!
//! Whoever may write a role may give it any right. So this is a plugin apart from `aws`, small
//! enough to read, and an operator can leave it out.

mod entity;
mod iam;
mod instance_profile;
mod policy;
mod role;
mod role_policy;

type Request<C> = mortise_sdk::Request<C, mortise_sdk::attempt::State>;

mortise_sdk::export! {
    name: "aws-iam",
    types: [role::ROLE, role_policy::ROLE_POLICY, instance_profile::INSTANCE_PROFILE],
    capabilities: { clouds: &[iam::ACCESS] },
}
