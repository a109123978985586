//! VPCs and subnets, and the gateways and routes that are folded into them.

use mortise_model::Value;
use mortise_model::expr::Expr;

use super::Attribute::{Formula, Property, Unsupported};
use super::names::{
    GATEWAY, GATEWAY_ATTACHMENT, ROUTE, ROUTE_ASSOCIATION, ROUTE_TABLE, SUBNET, VPC,
};
use super::{Building, ID, Type};
use crate::foreign::properties::Use::{self, As, Only, Own, Unapplied};
use crate::foreign::properties::{Mapped, Table};

pub(super) static VPC_TYPE: Type = Type {
    ours: "network",
    table: Table {
        name: VPC,
        uses: &[
            ("CidrBlock", As("cidr")),
            ("Tags", Own),
            ("EnableDnsSupport", Only(&["true"])),
            ("InstanceTenancy", Only(&["default"])),
            (
                "EnableDnsHostnames",
                Unapplied("the provider decides whether instances get DNS names"),
            ),
        ],
        required: &["CidrBlock"],
        unsupported: "Ipv4IpamPoolId Ipv4NetmaskLength",
    },
    reference: ID,
    attributes: &[
        ("VpcId", ID),
        ("CidrBlock", Formula("it.cidr")),
        ("CidrBlockAssociations", Unsupported),
        ("DefaultNetworkAcl", Unsupported),
        ("DefaultSecurityGroup", Unsupported),
        ("Ipv6CidrBlocks", Unsupported),
    ],
    finish: way_out,
};

pub(super) static SUBNET_TYPE: Type = Type {
    ours: "subnet",
    table: Table {
        name: SUBNET,
        uses: &[
            ("VpcId", As("network")),
            ("CidrBlock", As("cidr")),
            ("AvailabilityZone", As("zone")),
            ("Tags", Own),
            // Its instances read it.
            ("MapPublicIpOnLaunch", Own),
            ("AssignIpv6AddressOnCreation", Only(&["false"])),
            ("EnableDns64", Only(&["false"])),
            ("Ipv6Native", Only(&["false"])),
        ],
        required: &["VpcId", "CidrBlock"],
        unsupported: "AvailabilityZoneId EnableLniAtDeviceIndex Ipv4IpamPoolId Ipv4NetmaskLength \
            Ipv6CidrBlock Ipv6IpamPoolId Ipv6NetmaskLength OutpostArn PrivateDnsNameOptionsOnLaunch",
    },
    reference: ID,
    attributes: &[
        ("SubnetId", ID),
        ("CidrBlock", Formula("it.cidr")),
        ("AvailabilityZone", Property("AvailabilityZone")),
        ("VpcId", Property("VpcId")),
        ("AvailabilityZoneId", Unsupported),
        ("BlockPublicAccessStates", Unsupported),
        ("Ipv6CidrBlocks", Unsupported),
        ("NetworkAclAssociationId", Unsupported),
        ("OutpostArn", Unsupported),
    ],
    finish: |_, _| {},
};

/// Unless its routes are folded, its subnets lead only where the template's own tables say.
fn way_out(mapped: &mut Mapped, building: &mut Building) {
    let (it, has_gateway) = (building.it, !building.joined("internet").is_empty());
    let is_routed = has_gateway && !building.joined("routes").is_empty();
    mapped.set("internet", Expr::literal(Value::Bool(has_gateway), it.span));
    if !is_routed {
        mapped.set("aws.separate_routing", Expr::literal(Value::Bool(true), it.span));
    }
    if has_gateway && !is_routed {
        building.mapper.only_on("aws", "keeping subnets with no route from the gateway", it.span);
    }
}

const TAGS: (&str, Use) =
    ("Tags", Unapplied("it is made as a part of its network, and has that one's tags"));

/// What they name has been checked, in deciding to fold them.
const PARTS: [Table; 5] = [
    Table { name: GATEWAY, uses: &[TAGS], required: &[], unsupported: "" },
    Table {
        name: GATEWAY_ATTACHMENT,
        uses: &[("VpcId", Own), ("InternetGatewayId", Own)],
        required: &[],
        unsupported: "VpnGatewayId",
    },
    Table { name: ROUTE_TABLE, uses: &[("VpcId", Own), TAGS], required: &[], unsupported: "" },
    Table {
        name: ROUTE,
        uses: &[("RouteTableId", Own), ("DestinationCidrBlock", Own), ("GatewayId", Own)],
        required: &[],
        unsupported: "CarrierGatewayId CoreNetworkArn DestinationIpv6CidrBlock \
            DestinationPrefixListId EgressOnlyInternetGatewayId InstanceId LocalGatewayId \
            NatGatewayId NetworkInterfaceId TransitGatewayId VpcEndpointId VpcPeeringConnectionId",
    },
    Table {
        name: ROUTE_ASSOCIATION,
        uses: &[("RouteTableId", Own), ("SubnetId", Own)],
        required: &[],
        unsupported: "",
    },
];

pub(super) fn fold(properties: &Expr, building: &mut Building) -> Option<(&'static str, Expr)> {
    let it = building.it;
    building.mapper.apply(PARTS.iter().find(|table| it.is(table.name))?, properties);
    let given = [(GATEWAY_ATTACHMENT, "internet"), (ROUTE_ASSOCIATION, "routes")];
    let (_, property) = given.into_iter().find(|(part, _)| it.is(part))?;
    Some((property, Expr::literal(Value::Bool(true), it.span)))
}
