//! The AWS types that Mortise's own types serve, and what becomes of their properties.

mod attached;
mod disks;
mod firewall;
mod iam;
pub(super) mod init_keys;
mod instance;
mod interface;
mod network;
mod network_parts;
mod stack;
mod tags;
mod user_data;
mod wait;

use std::collections::HashMap;

use mortise_model::blueprint::Resource;
use mortise_model::diagnostic::one_slip_from;
use mortise_model::expr::{Expr, ExprKind};

use self::names::*;
use super::Template;
use super::declarations::{Declaration, Role};
use crate::foreign::properties::{Mapped, Mapper, Table};
use crate::foreign::resources::folded;

pub(super) mod names {
    pub const INSTANCE: &str = "AWS::EC2::Instance";
    pub const KEY_PAIR: &str = "AWS::EC2::KeyPair";
    pub const GROUP: &str = "AWS::EC2::SecurityGroup";
    pub const INGRESS: &str = "AWS::EC2::SecurityGroupIngress";
    pub const EGRESS: &str = "AWS::EC2::SecurityGroupEgress";
    pub const EIP: &str = "AWS::EC2::EIP";
    pub const EIP_ASSOCIATION: &str = "AWS::EC2::EIPAssociation";
    pub const VOLUME: &str = "AWS::EC2::Volume";
    pub const VOLUME_ATTACHMENT: &str = "AWS::EC2::VolumeAttachment";
    pub const VPC: &str = "AWS::EC2::VPC";
    pub const SUBNET: &str = "AWS::EC2::Subnet";
    pub const GATEWAY: &str = "AWS::EC2::InternetGateway";
    pub const GATEWAY_ATTACHMENT: &str = "AWS::EC2::VPCGatewayAttachment";
    pub const ROUTE_TABLE: &str = "AWS::EC2::RouteTable";
    pub const ROUTE: &str = "AWS::EC2::Route";
    pub const ROUTE_ASSOCIATION: &str = "AWS::EC2::SubnetRouteTableAssociation";
    pub const USER: &str = "AWS::IAM::User";
    pub const ACCESS_KEY: &str = "AWS::IAM::AccessKey";
    pub const HANDLE: &str = "AWS::CloudFormation::WaitConditionHandle";
    pub const WAIT: &str = "AWS::CloudFormation::WaitCondition";
}

pub(super) const STACK: &str = "AWS::CloudFormation::Stack";

static TYPES: [&Type; 9] = [
    &instance::INSTANCE_TYPE,
    &instance::KEY_PAIR_TYPE,
    &firewall::GROUP_TYPE,
    &attached::EIP_TYPE,
    &attached::VOLUME_TYPE,
    &network::VPC_TYPE,
    &network::SUBNET_TYPE,
    &wait::HANDLE_TYPE,
    &wait::WAIT_TYPE,
];

pub(super) struct Type {
    pub ours: &'static str,
    pub table: Table,
    /// What `Ref` gives.
    pub reference: Attribute,
    pub attributes: &'static [(&'static str, Attribute)],
    /// Maps the properties that the table leaves to the reader.
    finish: fn(&mut Mapped, &mut Building),
}

/// In a formula, `it` is the resource and `name` its name. `[x, it][0]` is `x`, once it is made.
#[derive(Clone, Copy)]
pub(super) enum Attribute {
    Formula(&'static str),
    /// Not what AWS gives, but what Heat does. The text says how it differs.
    Near(&'static str, &'static str),
    /// The value of this property, if the template sets it.
    Property(&'static str),
    Unsupported,
}

const ID: Attribute = Attribute::Formula("it.id");

fn all() -> impl Iterator<Item = &'static Type> {
    let only_on_aws = network_parts::TYPES.into_iter().chain(interface::TYPES).chain(iam::TYPES);
    TYPES.into_iter().chain(only_on_aws)
}

pub(super) fn find(written: &str) -> Option<&'static Type> {
    all().find(|kind| kind.table.name == written)
}

/// The type that the reader knows, of which `written` may be a misspelling.
pub(super) fn near(written: &str) -> Option<&'static str> {
    let folded = [INGRESS, EGRESS, EIP_ASSOCIATION, VOLUME_ATTACHMENT, USER, ACCESS_KEY, STACK];
    one_slip_from(written, all().map(|kind| kind.table.name).chain(folded))
}

/// A declaration's values, as expressions.
pub(super) struct Written {
    pub properties: Expr,
    pub when: Option<Expr>,
    pub after: Vec<Expr>,
}

pub(super) struct Config {
    pub with: Expr,
    pub timeout_seconds: Option<Expr>,
}

/// What one resource adds to a property of another.
struct Join {
    property: &'static str,
    when: Option<Expr>,
    value: Expr,
}

struct Building<'a> {
    template: &'a Template<'a>,
    written: &'a HashMap<&'a str, Written>,
    mapper: Mapper<'a>,
    /// The resource in hand.
    it: &'a Declaration<'a>,
    /// By the name of the resource that they are for.
    joins: HashMap<&'a str, Vec<Join>>,
    timeout_seconds: Option<Expr>,
}

/// The config of every resource, by its name.
pub(super) fn configure<'t>(
    template: &Template<'t>,
    written: &HashMap<&str, Written>,
    mapper: Mapper,
) -> HashMap<&'t str, Config> {
    let Some(it) = template.resources.values().next() else { return HashMap::new() };
    let mut building =
        Building { template, written, mapper, it, joins: HashMap::new(), timeout_seconds: None };
    // Those that join others come before them.
    let mut ordered: Vec<_> = template.resources.values().collect();
    ordered.sort_by_key(|it| !(matches!(it.role, Role::Folded { .. }) || it.is(INSTANCE)));
    let configure = |it| {
        let it: &Declaration = it;
        building.it = it;
        let with = building.config();
        (it.name, Config { with, timeout_seconds: building.timeout_seconds.take() })
    };
    ordered.into_iter().map(configure).collect()
}

impl<'a> Building<'a> {
    fn config(&mut self) -> Expr {
        let (it, properties) = (self.it, &self.written[self.it.name].properties);
        match &it.role {
            Role::Mapped(kind) => {
                let mut mapped = self.mapper.apply(&kind.table, properties);
                if let Some(list) = mapped.take("Tags") {
                    mapped.set("tags", tags::as_map(&list, &mut self.mapper));
                }
                (kind.finish)(&mut mapped, self);
                mapped.into_config(it.span)
            }
            Role::Folded { into } => {
                let joined = match &*it.written_type.value {
                    INGRESS | EGRESS => Some(firewall::fold(properties, self)),
                    EIP_ASSOCIATION | VOLUME_ATTACHMENT => attached::fold(properties, self),
                    _ => network::fold(properties, self),
                };
                if let Some((property, value)) = joined {
                    self.join(into, property, value);
                }
                folded(Expr::string(*into, it.span))
            }
            Role::Nested(kind) => stack::parameters(properties, kind, &mut self.mapper),
            Role::Other | Role::Broken => properties.clone(),
        }
    }

    /// Adds to a property of `host`, if the resource in hand is made and once it could be.
    fn join(&mut self, host: &'a str, property: &'static str, mut value: Expr) {
        let Written { when, after, .. } = &self.written[self.it.name];
        let others = after.iter().filter(|after| after.bare_name() != Some(host));
        let others: Vec<_> = others.cloned().collect();
        if !others.is_empty() && property != "internet" {
            let after = Expr::list(others, &value.span);
            value =
                Expr::formula("[it, after][0]", &[("it", &value), ("after", &after)], &value.span);
        }
        self.joins.entry(host).or_default().push(Join { property, when: when.clone(), value });
    }

    /// What others add to a property of the resource in hand.
    fn joined(&mut self, property: &str) -> Vec<Join> {
        let joins = self.joins.entry(self.it.name).or_default();
        joins.extract_if(.., |join| join.property == property).collect()
    }
}

impl<'a> Template<'a> {
    /// The resource of that type whose output the expression is.
    fn source_of(&self, expr: &Expr, of_type: &str) -> Option<&Declaration<'a>> {
        let ExprKind::Reference(reference) = &expr.kind else { return None };
        self.resources.get(Resource::named_by(&reference.root)?).filter(|it| it.is(of_type))
    }
}

/// Whichever of them is not null, where a template may use either.
fn either(first: Option<Expr>, second: Option<Expr>) -> Option<Expr> {
    let (Some(a), Some(b)) = (&first, &second) else { return first.or(second) };
    Some(Expr::formula("a != null ? a : b", &[("a", a), ("b", b)], &a.span))
}

/// The items of both lists, either of which may be null.
fn both(first: Option<Expr>, second: Option<Expr>) -> Option<Expr> {
    let (Some(a), Some(b)) = (&first, &second) else { return first.or(second) };
    Some(match (&a.kind, &b.kind) {
        (ExprKind::List(some), ExprKind::List(more)) => {
            Expr::list(some.iter().chain(more).cloned(), &a.span)
        }
        _ => Expr::formula(
            "(a == null ? [] : a) + (b == null ? [] : b)",
            &[("a", a), ("b", b)],
            &a.span,
        ),
    })
}
