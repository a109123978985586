//! Elastic IPs and volumes, and what attaches them to an instance.

use mortise_model::expr::{Expr, ExprKind};
use mortise_model::{Diagnostic, Value};

use super::Attribute::Formula;
use super::names::{EIP, EIP_ASSOCIATION, VOLUME, VOLUME_ATTACHMENT};
use super::{Building, ID, Join, Type};
use crate::cloudformation::declarations::Role;
use crate::foreign::properties::Use::{As, Only, Own};
use crate::foreign::properties::{Mapped, Table, is_null, may_be_null};
use crate::foreign::resources::reference;
use crate::foreign::unsupported;

pub(super) static EIP_TYPE: Type = Type {
    ours: "address",
    table: Table {
        name: EIP,
        uses: &[
            ("InstanceId", As("instance")),
            ("Tags", Own),
            ("Domain", Only(&["vpc", "standard"])),
        ],
        required: &[],
        unsupported: "Address IpamPoolId NetworkBorderGroup PublicIpv4Pool TransferAddress",
    },
    reference: Formula("it.address"),
    attributes: &[("AllocationId", ID), ("PublicIp", Formula("it.address"))],
    finish: |mapped, building| {
        attach(mapped, building);
        // A NAT gateway or an association may hold it, in this stack or another.
        if mapped.get("instance").is_none_or(may_be_null) {
            mapped.set("aws.lent", Expr::literal(Value::Bool(true), building.it.span));
        }
    },
};

const ASSOCIATION: Table = Table {
    name: EIP_ASSOCIATION,
    uses: &[("InstanceId", Own), ("AllocationId", Own), ("EIP", Own)],
    required: &["InstanceId"],
    unsupported: "NetworkInterfaceId PrivateIpAddress",
};

pub(super) static VOLUME_TYPE: Type = Type {
    ours: "volume",
    table: Table {
        name: VOLUME,
        uses: &[
            ("Size", As("size_gb")),
            ("AvailabilityZone", As("zone")),
            ("Tags", Own),
            ("AutoEnableIO", Only(&["false"])),
            ("Encrypted", As("aws.encrypted")),
            ("KmsKeyId", As("aws.kms_key")),
            ("VolumeType", As("aws.type")),
            ("Iops", As("aws.iops")),
            ("MultiAttachEnabled", Only(&["false"])),
        ],
        required: &[],
        unsupported: "AvailabilityZoneId OutpostArn SnapshotId SourceVolumeId \
            Throughput VolumeInitializationRate",
    },
    reference: ID,
    attributes: &[("VolumeId", ID)],
    finish: |mapped, building| {
        mapped.is_broken |= building.it.property("SnapshotId").is_some();
        attach(mapped, building);
        let mut device = None;
        for Join { when, value, .. } in building.joined("device") {
            let span = value.span.clone();
            let earlier = device.take().unwrap_or(Expr::literal(Value::Null, &span));
            device = Some(match when {
                Some(when) => Expr::conditional(when, value, earlier, &span),
                None => value,
            });
        }
        device.into_iter().for_each(|device| mapped.set("aws.device", device));
    },
};

const ATTACHMENT: Table = Table {
    name: VOLUME_ATTACHMENT,
    uses: &[("InstanceId", Own), ("VolumeId", Own), ("Device", Own)],
    required: &["InstanceId"],
    unsupported: "EbsCardIndex",
};

const MOUNT: Table = Table {
    name: "Volume",
    uses: &[("VolumeId", Own), ("Device", Own)],
    required: &["VolumeId"],
    unsupported: "",
};

pub(super) fn fold(properties: &Expr, building: &mut Building) -> Option<(&'static str, Expr)> {
    let table = if building.it.is(EIP_ASSOCIATION) { &ASSOCIATION } else { &ATTACHMENT };
    let mut mapped = building.mapper.apply(table, properties);
    if let (Role::Folded { into }, Some(device)) = (&building.it.role, mapped.take("Device")) {
        name_device(into, &device, building);
    }
    Some(("instance", mapped.take("InstanceId")?))
}

/// Only EC2 attaches a volume under a given name, and only under one of its own forms.
fn name_device<'a>(volume: &'a str, device: &Expr, building: &mut Building<'a>) {
    let span = &device.span;
    let code = "it != null && matches(it, '^(/dev/)?(sd|xvd)[a-z]+$') ? it : null";
    let value = Expr::formula(code, &[("it", device)], span).simplified();
    let warning = Diagnostic::warning("not-applied", "`Device` is not applied").at(span);
    let warning =
        warning.help("the provider picks the device, so have the machine look for the new disk");
    let test = Expr::formula("deployment.provider == 'aws' && it != null", &[("it", &value)], span);
    building.mapper.warn_unless(test, warning);
    if !is_null(&value) {
        let when = building.written[building.it.name].when.clone();
        building.joins.entry(volume).or_default().push(Join { property: "device", when, value });
    }
}

/// An instance's `Volumes`.
pub(super) fn mount(volumes: &Expr, building: &mut Building) {
    let refuse = |building: &mut Building, it: &Expr| {
        let what = "attaching anything but a volume of this template, whatever the conditions,";
        let help = "declare the volume here, with an `AWS::EC2::VolumeAttachment`";
        building.mapper.refuse_if_set(it, &unsupported(what, &it.span, help));
    };
    let ExprKind::List(items) = &volumes.kind else { return refuse(building, volumes) };
    for item in items {
        let mut mount = building.mapper.apply(&MOUNT, item);
        let Some(id) = mount.take("VolumeId") else { continue };
        let Some(volume) = building.template.source_of(&id, VOLUME).map(|it| it.name) else {
            refuse(building, &id);
            continue;
        };
        building.join(volume, "instance", reference(building.it.name, &["id"], &id.span));
        if let Some(device) = mount.take("Device") {
            name_device(volume, &device, building);
        }
    }
}

fn attach(mapped: &mut Mapped, building: &mut Building) {
    for Join { when, value, .. } in building.joined("instance") {
        let span = value.span.clone();
        let when = when.unwrap_or(Expr::literal(Value::Bool(true), &span));
        let instance = match mapped.get("instance") {
            None if when.constant().is_some() => value,
            None => Expr::conditional(when, value, Expr::literal(Value::Null, &span), &span),
            Some(earlier) => {
                let message = format!("`{}` is attached to two instances", building.it.name);
                let error = Diagnostic::error("conflicting-keys", message).at(&span);
                let refusal =
                    Expr::refusal(error.help("keep one, or give them opposite conditions"), &span);
                let holes =
                    [("when", &when), ("it", &value), ("earlier", earlier), ("refusal", &refusal)];
                Expr::formula("!when ? earlier : earlier == null ? it : refusal", &holes, &span)
            }
        };
        mapped.set("instance", instance);
    }
}
