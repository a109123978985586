//! Network interfaces, what joins them to instances and addresses, and an instance's own.

use mortise_model::Value;
use mortise_model::expr::{Expr, ExprKind};

use super::Attribute::{Formula, Unsupported};
use super::names::EIP_ASSOCIATION;
use super::network_parts::one_of;
use super::{Building, ID, Type, either};
use crate::foreign::properties::Use::{As, Only, Own, Through, Unapplied};
use crate::foreign::properties::{Mapped, Mapper, Table, uncompacted};
use crate::foreign::unsupported;

pub(super) static TYPES: [&Type; 3] = [&INTERFACE_TYPE, &ATTACHMENT_TYPE, &ASSOCIATION_TYPE];

static INTERFACE_TYPE: Type = Type {
    ours: "aws.interface",
    table: Table {
        name: "AWS::EC2::NetworkInterface",
        uses: &[
            ("SubnetId", As("subnet")),
            ("GroupSet", As("firewalls")),
            ("Description", As("description")),
            ("SecondaryPrivateIpAddressCount", As("secondary_count")),
            ("SourceDestCheck", Through("forwards", "!bool(it)")),
            ("PrivateIpAddress", Own),
            ("PrivateIpAddresses", Own),
            ("Tags", Own),
            ("InterfaceType", Only(&["interface"])),
        ],
        required: &["SubnetId"],
        unsupported: "ConnectionTrackingSpecification EnablePrimaryIpv6 Ipv4PrefixCount Ipv4Prefixes \
            Ipv6AddressCount Ipv6Addresses Ipv6PrefixCount Ipv6Prefixes PublicIpDnsHostnameTypeSpecification",
    },
    reference: ID,
    attributes: &[
        ("Id", ID),
        ("VpcId", Formula("it.network")),
        ("PrimaryPrivateIpAddress", Formula("it.private_ip")),
        // Heat's name for it.
        ("PrivateIpAddress", Formula("it.private_ip")),
        ("SecondaryPrivateIpAddresses", Formula("it.secondary_ips")),
        ("PrimaryIpv6Address", Unsupported),
    ],
    finish: addresses,
};

const ADDRESS: Table = Table {
    name: "PrivateIpAddressSpecification",
    uses: &[("PrivateIpAddress", As("ip")), ("Primary", Through("first", "bool(it)"))],
    required: &["PrivateIpAddress", "Primary"],
    unsupported: "",
};

static ATTACHMENT_TYPE: Type = Type {
    ours: "aws.interface-attachment",
    table: Table {
        name: "AWS::EC2::NetworkInterfaceAttachment",
        uses: &[
            ("NetworkInterfaceId", As("interface")),
            ("InstanceId", As("instance")),
            ("DeviceIndex", As("index")),
            (
                "DeleteOnTermination",
                Unapplied("the interface is deleted only as a resource of its own"),
            ),
        ],
        required: &["NetworkInterfaceId", "InstanceId", "DeviceIndex"],
        unsupported: "EnaQueueCount EnaSrdSpecification",
    },
    reference: ID,
    attributes: &[("AttachmentId", ID)],
    finish: |_, _| {},
};

static ASSOCIATION_TYPE: Type = Type {
    ours: "aws.address-association",
    table: Table {
        name: EIP_ASSOCIATION,
        uses: &[
            ("AllocationId", Own),
            ("EIP", Own),
            ("NetworkInterfaceId", As("interface")),
            ("InstanceId", As("instance")),
            ("PrivateIpAddress", As("private_ip")),
        ],
        required: &[],
        unsupported: "",
    },
    reference: ID,
    attributes: &[("Id", ID)],
    finish: |mapped, building| one_of(&["AllocationId", "EIP"], "address", mapped, building),
};

const KEY: &str = "NetworkInterfaces";
const UNSUPPORTED: &str = "AssociateCarrierIpAddress EnaSrdSpecification Ipv6AddressCount \
    Ipv6Addresses PrivateIpAddresses SecondaryPrivateIpAddressCount";
const DESCRIPTION: &str = "an interface that is made with its instance has no description here";

/// The first interface, if it is made with the instance. Every provider has that one.
const OWN: Table = Table {
    name: "NetworkInterface",
    uses: &[
        ("AssociatePublicIpAddress", Own),
        ("GroupSet", Own),
        ("SubnetId", Own),
        ("PrivateIpAddress", As("aws.private_ip")),
        ("DeviceIndex", Only(&["0"])),
        ("DeleteOnTermination", Only(&["true"])),
        ("Description", Unapplied(DESCRIPTION)),
    ],
    required: &[],
    unsupported: UNSUPPORTED,
};

const OTHER: Table = Table {
    name: "NetworkInterface",
    uses: &[
        ("DeviceIndex", As("index")),
        ("NetworkInterfaceId", As("id")),
        ("SubnetId", As("subnet")),
        ("GroupSet", As("firewalls")),
        ("PrivateIpAddress", As("private_ip")),
        ("AssociatePublicIpAddress", Only(&["false"])),
        ("DeleteOnTermination", Own),
        ("Description", Unapplied(DESCRIPTION)),
    ],
    required: &["DeviceIndex"],
    unsupported: UNSUPPORTED,
};

fn addresses(mapped: &mut Mapped, building: &mut Building) {
    let mut first = mapped.take("PrivateIpAddress");
    if let Some(list) = mapped.take("PrivateIpAddresses") {
        let convert =
            |mapper: &mut Mapper, it: &Expr| mapper.apply(&ADDRESS, it).into_config(&it.span);
        let all = building.mapper.items("PrivateIpAddresses", &list, &convert);
        let pick = |code| Expr::formula(code, &[("it", &all)], &list.span).simplified();
        mapped
            .set("secondary_ips", pick("it == null ? null : it.filter(a, !a.first).map(a, a.ip)"));
        let listed = pick("it == null ? null : (it.filter(a, a.first).map(a, a.ip) + [null])[0]");
        first = either(first, Some(listed));
    }
    first.into_iter().for_each(|first| mapped.set("private_ip", first));
}

/// Reads an instance's `NetworkInterfaces`. Gives what its own asks for, and whether it has others.
pub(super) fn of_instance(instance: &mut Mapped, mapper: &mut Mapper) -> (Mapped, bool) {
    let Some(list) = instance.take(KEY) else { return (Mapped::default(), false) };
    let ExprKind::List(items) = &uncompacted(&list).kind else {
        let help = "write the list out, and put conditions on its items";
        mapper.refuse_if_set(&list, &unsupported(&format!("computing `{KEY}`"), &list.span, help));
        return (Mapped::default(), false);
    };
    let mut others = items.clone();
    let own = others.iter().position(is_own).map(|at| mapper.apply(&OWN, &others.remove(at)));
    if !others.is_empty() {
        let others = Expr::list(others.iter().map(|it| mapper.branches(it, &other)), &list.span);
        instance
            .set("aws.interfaces", Expr::formula("compact(it)", &[("it", &others)], &list.span));
    }
    (own.unwrap_or_default(), !others.is_empty())
}

fn is_own(item: &Expr) -> bool {
    let ExprKind::Map(entries) = &uncompacted(item).kind else { return false };
    let is_first = |index: &Expr| {
        let test = Expr::formula("string(it) == '0'", &[("it", index)], &index.span);
        test.simplified().constant() == Some(Value::Bool(true))
    };
    !entries.contains_key("NetworkInterfaceId")
        && entries.get("DeviceIndex").is_none_or(|it| is_first(&it.value))
}

fn other(mapper: &mut Mapper, item: &Expr) -> Expr {
    let help = "only AWS has those: use `--target aws`";
    let error = unsupported("an interface other than the instance's own", &item.span, help);
    mapper.require(Expr::formula("deployment.provider == 'aws'", &[], &item.span), error);
    let mut mapped = mapper.apply(&OTHER, item);
    if let Some(flag) = mapped.take("DeleteOnTermination") {
        let is_new = if mapped.get("id").is_none() { "true" } else { "false" };
        mapper.only("`DeleteOnTermination` of this interface", &flag, &[is_new]);
    }
    mapped.into_config(&item.span)
}
