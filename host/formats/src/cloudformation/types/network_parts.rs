//! The gateways, tables, routes and rules that are folded into nothing. Only AWS has these.

use mortise_model::expr::Expr;
use mortise_model::{Diagnostic, Value};

use super::Attribute::{Formula, Property, Unsupported};
use super::names::{
    EGRESS, GATEWAY, GATEWAY_ATTACHMENT, GROUP, INGRESS, ROUTE, ROUTE_ASSOCIATION, ROUTE_TABLE,
};
use super::{Building, ID, Type, either, firewall};
use crate::foreign::properties::Use::{As, Only, Own};
use crate::foreign::properties::{Mapped, Table, may_be_null};
use crate::foreign::unsupported;

pub(super) static TYPES: [&Type; 8] = [
    &GATEWAY_TYPE,
    &ATTACHMENT_TYPE,
    &TABLE_TYPE,
    &ROUTE_TYPE,
    &ASSOCIATION_TYPE,
    &NAT_TYPE,
    &INGRESS_TYPE,
    &EGRESS_TYPE,
];

static GATEWAY_TYPE: Type = Type {
    ours: "aws.internet-gateway",
    table: Table { name: GATEWAY, uses: &[("Tags", Own)], required: &[], unsupported: "" },
    reference: ID,
    attributes: &[("InternetGatewayId", ID)],
    finish: |_, _| {},
};

static ATTACHMENT_TYPE: Type = Type {
    ours: "aws.gateway-attachment",
    table: Table {
        name: GATEWAY_ATTACHMENT,
        uses: &[("VpcId", As("network")), ("InternetGatewayId", As("gateway"))],
        required: &["VpcId"],
        unsupported: "VpnGatewayId",
    },
    reference: ID,
    attributes: &[("AttachmentType", Formula("['IGW', it][0]"))],
    finish: |mapped, building| mapped.is_broken |= building.it.property("VpnGatewayId").is_some(),
};

static TABLE_TYPE: Type = Type {
    ours: "aws.route-table",
    table: Table {
        name: ROUTE_TABLE,
        uses: &[("VpcId", As("network")), ("Tags", Own)],
        required: &["VpcId"],
        unsupported: "",
    },
    reference: ID,
    attributes: &[("RouteTableId", ID)],
    finish: |_, _| {},
};

static ROUTE_TYPE: Type = Type {
    ours: "aws.route",
    table: Table {
        name: ROUTE,
        uses: &[
            ("RouteTableId", As("table")),
            ("DestinationCidrBlock", Own),
            ("DestinationIpv6CidrBlock", Own),
            ("DestinationPrefixListId", Own),
            ("GatewayId", Own),
            ("NatGatewayId", Own),
            ("InstanceId", Own),
            ("NetworkInterfaceId", Own),
            ("VpcPeeringConnectionId", Own),
            ("TransitGatewayId", Own),
            ("VpcEndpointId", Own),
            ("EgressOnlyInternetGatewayId", Own),
            ("LocalGatewayId", Own),
            ("CarrierGatewayId", Own),
            ("CoreNetworkArn", Own),
        ],
        required: &["RouteTableId"],
        unsupported: "",
    },
    reference: ID,
    attributes: &[("CidrBlock", Property("DestinationCidrBlock"))],
    finish: |mapped, building| {
        let keys = ROUTE_TYPE.table.uses[1..].iter().map(|(key, _)| *key);
        let (destinations, hops): (Vec<_>, _) =
            keys.partition(|key| key.starts_with("Destination"));
        one_of(&destinations, "destination", mapped, building);
        one_of(&hops, "via", mapped, building);
    },
};

static ASSOCIATION_TYPE: Type = Type {
    ours: "aws.route-association",
    table: Table {
        name: ROUTE_ASSOCIATION,
        uses: &[("SubnetId", As("subnet")), ("RouteTableId", As("table"))],
        required: &["SubnetId", "RouteTableId"],
        unsupported: "",
    },
    reference: ID,
    attributes: &[("Id", ID)],
    finish: |_, _| {},
};

static NAT_TYPE: Type = Type {
    ours: "aws.nat-gateway",
    table: Table {
        name: "AWS::EC2::NatGateway",
        uses: &[
            ("SubnetId", As("subnet")),
            ("AllocationId", As("address")),
            ("PrivateIpAddress", As("private_ip")),
            ("ConnectivityType", Own),
            ("AvailabilityMode", Only(&["zonal"])),
            ("Tags", Own),
        ],
        required: &[],
        unsupported: "AvailabilityZoneAddresses MaxDrainDurationSeconds SecondaryAllocationIds \
            SecondaryPrivateIpAddressCount SecondaryPrivateIpAddresses VpcId",
    },
    reference: ID,
    attributes: &[
        ("NatGatewayId", ID),
        ("EniId", Formula("it.interface")),
        ("AutoProvisionZones", Unsupported),
        ("AutoScalingIps", Unsupported),
        ("RouteTableId", Unsupported),
    ],
    finish: nat_gateway,
};

static INGRESS_TYPE: Type = rule_type(INGRESS);
static EGRESS_TYPE: Type = rule_type(EGRESS);

const fn rule_type(name: &'static str) -> Type {
    Type {
        ours: "aws.firewall-rule",
        table: firewall::rule_table(name, true),
        reference: ID,
        attributes: &[("Id", ID)],
        finish: lone_rule,
    }
}

/// Sets `ours` to whichever of these properties the template gives.
pub(super) fn one_of(keys: &[&str], ours: &str, mapped: &mut Mapped, building: &mut Building) {
    let given: Vec<_> = keys.iter().filter_map(|key| mapped.take(key)).collect();
    let second = given.iter().filter(|it| !may_be_null(it)).nth(1);
    if !mapped.is_broken && (given.is_empty() || second.is_some()) {
        let it = building.it;
        let message =
            format!("`{}` needs just one of `{}`", it.written_type.value, keys.join("`, `"));
        let error = match second {
            Some(second) => {
                Diagnostic::error("conflicting-keys", message).at(&second.span).help("keep one")
            }
            None => Diagnostic::error("missing-property", message).at(it.span).help("add one"),
        };
        building.mapper.report.0.push(error);
        mapped.is_broken = true;
    }
    if let Some(value) = given.into_iter().map(Some).fold(None, either) {
        mapped.set(ours, value);
    }
}

/// Mortise's is private just when it has no address, so the two properties must agree.
fn nat_gateway(mapped: &mut Mapped, building: &mut Building) {
    let span = building.it.span;
    mapped.is_broken |= building.it.property("VpcId").is_some();
    let kind = mapped.take("ConnectivityType").unwrap_or(Expr::string("public", span));
    let flag = |value| Expr::literal(Value::Bool(value), span);
    let has_address = mapped.get("address").map_or(flag(false), |address| {
        let is_set = building.mapper.branches(address, &|_, _| flag(true));
        Expr::formula("it != null", &[("it", &is_set)], span)
    });
    let holes = [("kind", &kind), ("has_address", &has_address)];
    let test =
        Expr::formula("has_address ? kind in ['public', null] : kind == 'private'", &holes, span);
    let error =
        Diagnostic::error("bad-value", "a NAT gateway has an `AllocationId` just if it is public");
    let error = error.at(span).help("give it an elastic IP, or else `ConnectivityType: private`");
    if !mapped.is_broken {
        building.mapper.require(test, error);
    }
}

/// A group of this template keeps to the rules that are folded into it, and would remove this one.
fn lone_rule(mapped: &mut Mapped, building: &mut Building) {
    let (it, template) = (building.it, building.template);
    if let Some(name) = mapped.take("GroupName") {
        let what = "adding a rule to a group that is given by its name";
        building
            .mapper
            .refuse_if_set(&name, &unsupported(what, &name.span, "give its ID in `GroupId`"));
        mapped.is_broken |= !may_be_null(&name);
    }
    one_of(&["GroupId"], "firewall", mapped, building);
    if let Some(group) = mapped.get("firewall") {
        building.mapper.branches(group, &|mapper, id| {
            if template.source_of(id, GROUP).is_some() {
                let help =
                    "name the group with a plain `Ref`, and give both the same `DeletionPolicy`";
                mapper.refuse(
                    unsupported("this rule for a group of this template", &id.span, help),
                    &id.span,
                );
            }
            id.clone()
        });
    }
    let mut rule = Mapped::default();
    rule.own = std::mem::take(&mut mapped.own);
    mapped.set("rule", firewall::convert(rule, it.span, template, &mut building.mapper));
    mapped.set("egress", Expr::literal(Value::Bool(it.is(EGRESS)), it.span));
}
