//! Instances and key pairs.

use mortise_model::expr::{Expr, ExprKind};
use mortise_model::{Diagnostic, Value};

use super::Attribute::{Formula, Near, Property, Unsupported};
use super::names::{GROUP, INSTANCE, KEY_PAIR, SUBNET};
use super::{Building, ID, Type, attached, both, either, user_data};
use crate::foreign::properties::Use::{As, Only, Own, Unapplied};
use crate::foreign::properties::{Mapped, Table, uncompacted};
use crate::foreign::unsupported;

const NO_DNS: &str = "is the IP address here, and no DNS name";

pub(super) static INSTANCE_TYPE: Type = Type {
    ours: "instance",
    table: Table {
        name: INSTANCE,
        uses: &[
            ("ImageId", As("image")),
            ("InstanceType", As("size")),
            ("KeyName", As("key")),
            ("AvailabilityZone", As("zone")),
            ("IamInstanceProfile", As("aws.instance_profile")),
            ("SubnetId", Own),
            ("SecurityGroupIds", Own),
            ("SecurityGroups", Own),
            ("NetworkInterfaces", Own),
            ("BlockDeviceMappings", Own),
            ("Volumes", Own),
            ("UserData", Own),
            ("Tags", Own),
            ("DisableApiTermination", Only(&["false"])),
            ("EbsOptimized", Only(&["false"])),
            ("InstanceInitiatedShutdownBehavior", Only(&["stop"])),
            ("Monitoring", Only(&["false"])),
            ("PropagateTagsToVolumeOnCreation", Only(&["false"])),
            ("SourceDestCheck", Only(&["true"])),
            ("Tenancy", Only(&["default"])),
        ],
        required: &[],
        unsupported: "AdditionalInfo Affinity CpuOptions CreditSpecification \
            ElasticGpuSpecifications ElasticInferenceAccelerators EnclaveOptions \
            HibernationOptions HostId HostResourceGroupArn Ipv6AddressCount Ipv6Addresses KernelId \
            LaunchTemplate LicenseSpecifications MetadataOptions PlacementGroupName \
            PrivateDnsNameOptions PrivateIpAddress RamdiskId SsmAssociations \
            NovaSchedulerHints RamDiskId",
    },
    reference: ID,
    attributes: &[
        ("InstanceId", ID),
        ("AvailabilityZone", Formula("it.zone")),
        ("PrivateIp", Formula("it.private_ip")),
        ("PublicIp", Formula("public_ip")),
        ("PrivateDnsName", Near("it.private_ip", NO_DNS)),
        ("PublicDnsName", Near("public_ip", NO_DNS)),
        ("SubnetId", Property("SubnetId")),
        ("VpcId", Unsupported),
        ("State", Unsupported),
        ("State.Code", Unsupported),
        ("State.Name", Unsupported),
    ],
    finish: instance,
};

const INTERFACE: Table = Table {
    name: "NetworkInterface",
    uses: &[
        ("AssociatePublicIpAddress", Own),
        ("GroupSet", Own),
        ("SubnetId", Own),
        ("DeviceIndex", Only(&["0"])),
        ("DeleteOnTermination", Only(&["true"])),
        ("Description", Unapplied("an instance's own interface has no description here")),
    ],
    required: &[],
    unsupported: "AssociateCarrierIpAddress EnaSrdSpecification Ipv6AddressCount Ipv6Addresses \
        NetworkInterfaceId PrivateIpAddress PrivateIpAddresses SecondaryPrivateIpAddressCount",
};

/// These two names are kept for root disks.
const DEVICE: Table = Table {
    name: "BlockDeviceMapping",
    uses: &[("DeviceName", Only(&["/dev/sda1", "/dev/xvda"])), ("Ebs", Own)],
    required: &["DeviceName"],
    unsupported: "NoDevice VirtualName",
};

const EBS: Table = Table {
    name: "Ebs",
    uses: &[
        ("VolumeSize", Own),
        ("DeleteOnTermination", Only(&["true"])),
        ("Encrypted", Only(&["false"])),
    ],
    required: &[],
    unsupported: "Iops KmsKeyId SnapshotId VolumeType",
};

pub(super) static KEY_PAIR_TYPE: Type = Type {
    ours: "keypair",
    table: Table {
        name: KEY_PAIR,
        uses: &[
            ("PublicKeyMaterial", As("public_key")),
            ("KeyName", Unapplied("the provider names it, and `Ref` gives that name")),
            ("KeyType", Unapplied("the key is the one given, or else the deployment's")),
            ("KeyFormat", Unapplied("no private key is given out")),
            ("Tags", Unapplied("a key pair has no tags here")),
        ],
        required: &["KeyName"],
        unsupported: "",
    },
    reference: Formula("it.name"),
    attributes: &[("KeyFingerprint", Unsupported), ("KeyPairId", Unsupported)],
    finish: |mapped, building| {
        if mapped.get("public_key").is_none() {
            let message = "this is the deployment's own key, whose private half is not given out";
            let warning = Diagnostic::warning("stand-in-value", message).at(building.it.span);
            building.mapper.report.0.push(warning.help("to log in yourself, set `PublicKeyMaterial`"));
        }
    },
};

fn instance(mapped: &mut Mapped, building: &mut Building) {
    let it = building.it;
    if mapped.get("image").is_none() && !mapped.is_broken {
        mapped.is_broken = true;
        let error = Diagnostic::error("missing-property", format!("`{INSTANCE}` needs `ImageId`"));
        let error = error.at(it.span).help("add `ImageId`");
        building.mapper.report.0.extend(it.property("LaunchTemplate").is_none().then_some(error));
    }
    let mut interface = only_item(mapped, "NetworkInterfaces", &INTERFACE, building);
    let subnet = either(mapped.take("SubnetId"), interface.take("SubnetId"));
    let usual = subnet.as_ref().and_then(|subnet| public_in(subnet, building));
    let named = mapped.take("SecurityGroups").map(|list| groups_by_name(&list, building));
    let groups = both(both(mapped.take("SecurityGroupIds"), named), interface.take("GroupSet"));
    let disk = only_item(mapped, "BlockDeviceMappings", &DEVICE, building).take("Ebs");
    let is_heat = building.template.is_heat;
    let properties = [
        ("subnet", subnet),
        ("public", either(interface.take("AssociatePublicIpAddress"), usual).map(flag)),
        ("firewalls", groups),
        ("disk_gb", disk.and_then(|disk| building.mapper.apply(&EBS, &disk).take("VolumeSize"))),
        ("user_data", mapped.take("UserData").map(|it| user_data::as_text(&it, is_heat, &mut building.mapper))),
    ];
    for (name, value) in properties {
        value.into_iter().for_each(|value| mapped.set(name, value));
    }
    if let Some(volumes) = mapped.take("Volumes") {
        attached::mount(&volumes, building);
    }
}

fn flag(value: Expr) -> Expr {
    Expr::formula("it == null ? null : bool(it)", &[("it", &value)], &value.span).simplified()
}

/// Of the lists of interfaces and of disks, only the instance's own first one is supported.
fn only_item(mapped: &mut Mapped, key: &str, table: &Table, building: &mut Building) -> Mapped {
    let Some(list) = mapped.take(key) else { return Mapped::default() };
    let (first, others) = match &uncompacted(&list).kind {
        ExprKind::List(items) => (items.first(), items.get(1..).unwrap_or_default()),
        _ => (None, std::slice::from_ref(&list)),
    };
    for other in others {
        let what = format!("more in `{key}` than one item that is written out");
        let error = unsupported(&what, &other.span, "keep only the first interface, or the root disk");
        building.mapper.refuse_if_set(other, &error);
    }
    first.map(|first| building.mapper.apply(table, first)).unwrap_or_default()
}

/// A `subnet` does not say who gets a public address, so each instance in it does.
fn public_in(subnet: &Expr, building: &mut Building) -> Option<Expr> {
    let (template, written) = (building.template, building.written);
    let public = building.mapper.branches(subnet, &|_, id| {
        let Some(subnet) = template.source_of(id, SUBNET) else {
            return Expr::literal(Value::Null, &id.span);
        };
        let set = match &written[subnet.name].properties.kind {
            ExprKind::Map(entries) => entries.get("MapPublicIpOnLaunch").map(|it| it.value.clone()),
            _ => None,
        };
        let unset = Expr::literal(Value::Bool(false), &id.span);
        either(set, Some(unset.clone())).unwrap_or(unset)
    });
    Some(public).filter(|it| it.constant() != Some(Value::Null))
}

fn groups_by_name(list: &Expr, building: &mut Building) -> Expr {
    let template = building.template;
    building.mapper.items("SecurityGroups", list, &|mapper, name| {
        if template.source_of(name, GROUP).is_some() {
            return name.clone();
        }
        let help = "give its ID in `SecurityGroupIds`";
        mapper.refuse(unsupported("finding a security group by its name", &name.span, help), &name.span);
        Expr::unknown(&name.span)
    })
}
