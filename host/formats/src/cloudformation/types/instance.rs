//! Instances and key pairs.

use mortise_model::expr::{Expr, ExprKind};
use mortise_model::{Diagnostic, Value};

use super::Attribute::{Formula, Near, Property, Unsupported};
use super::names::{INSTANCE, KEY_PAIR, SUBNET};
use super::{Building, ID, Type, attached, both, disks, either, user_data};
use crate::foreign::properties::Use::{As, Only, Own, Through, Unapplied};
use crate::foreign::properties::{Mapped, Table};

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
            ("EbsOptimized", As("aws.ebs_optimized")),
            ("InstanceInitiatedShutdownBehavior", Only(&["stop"])),
            ("Monitoring", As("aws.monitoring")),
            ("PlacementGroupName", As("aws.placement_group")),
            ("PrivateIpAddress", As("aws.private_ip")),
            ("CreditSpecification", Own),
            ("MetadataOptions", Own),
            ("PropagateTagsToVolumeOnCreation", Only(&["false"])),
            ("SourceDestCheck", Through("aws.forwards", "!bool(it)")),
            ("Tenancy", As("aws.tenancy")),
        ],
        required: &[],
        unsupported: "AdditionalInfo Affinity CpuOptions \
            ElasticGpuSpecifications ElasticInferenceAccelerators EnclaveOptions \
            HibernationOptions HostId HostResourceGroupArn Ipv6AddressCount Ipv6Addresses KernelId \
            LaunchTemplate LicenseSpecifications \
            PrivateDnsNameOptions RamdiskId SsmAssociations \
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

/// The maps among its properties whose own properties become settings of the provider.
const SETTINGS: [Table; 2] = [
    Table {
        name: "CreditSpecification",
        uses: &[("CPUCredits", As("aws.cpu_credits"))],
        required: &[],
        unsupported: "",
    },
    Table {
        name: "MetadataOptions",
        uses: &[
            ("HttpTokens", Through("aws.imds_v1", "it == 'optional'")),
            ("HttpPutResponseHopLimit", As("aws.imds_hops")),
            ("HttpEndpoint", Only(&["enabled"])),
            ("HttpProtocolIpv6", Only(&["disabled"])),
            ("InstanceMetadataTags", Only(&["disabled"])),
        ],
        required: &[],
        unsupported: "",
    },
];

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
            building
                .mapper
                .report
                .0
                .push(warning.help("to log in yourself, set `PublicKeyMaterial`"));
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
    let (mut interface, has_others) = super::interface::of_instance(mapped, &mut building.mapper);
    let subnet = either(mapped.take("SubnetId"), interface.take("SubnetId"));
    let usual =
        subnet.as_ref().filter(|_| !has_others).and_then(|subnet| public_in(subnet, building));
    let named = mapped.take("SecurityGroups");
    let groups = both(both(mapped.take("SecurityGroupIds"), named), interface.take("GroupSet"));
    let is_heat = building.template.is_heat;
    let properties = [
        ("subnet", subnet),
        ("public", either(interface.take("AssociatePublicIpAddress"), usual).map(flag)),
        ("firewalls", groups),
        (
            "user_data",
            mapped
                .take("UserData")
                .map(|it| user_data::as_text(&it, is_heat, &mut building.mapper)),
        ),
    ];
    mapped.absorb(interface);
    for (name, value) in properties {
        value.into_iter().for_each(|value| mapped.set(name, value));
    }
    if let Some(list) = mapped.take(disks::KEY) {
        disks::read(&list, mapped, &mut building.mapper);
    }
    for table in &SETTINGS {
        if let Some(settings) = mapped.take(table.name) {
            mapped.absorb(building.mapper.apply(table, &settings));
        }
    }
    // Older scripts ask the metadata service with no token, which CloudFormation lets them.
    mapped.set("aws.imds_inherit", Expr::literal(Value::Bool(true), it.span));
    if let Some(volumes) = mapped.take("Volumes") {
        attached::mount(&volumes, building);
    }
}

fn flag(value: Expr) -> Expr {
    Expr::formula("it == null ? null : bool(it)", &[("it", &value)], &value.span).simplified()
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
