//! Elastic IPs and volumes, and what attaches them to an instance.

use mortise_model::expr::{Expr, ExprKind};
use mortise_model::{Diagnostic, Value};

use super::Attribute::Formula;
use super::names::{EIP, EIP_ASSOCIATION, VOLUME, VOLUME_ATTACHMENT};
use super::{Building, ID, Join, Type};
use crate::foreign::properties::Use::{self, As, Only, Own, Unapplied};
use crate::foreign::properties::{Mapped, Table};
use crate::foreign::resources::reference;
use crate::foreign::unsupported;

const DEVICE: Use = Unapplied("the provider picks the device, so have the machine look for the new disk");

pub(super) static EIP_TYPE: Type = Type {
    ours: "address",
    table: Table {
        name: EIP,
        uses: &[("InstanceId", As("instance")), ("Tags", Own), ("Domain", Only(&["vpc", "standard"]))],
        required: &[],
        unsupported: "Address IpamPoolId NetworkBorderGroup PublicIpv4Pool TransferAddress",
    },
    reference: Formula("it.address"),
    attributes: &[("AllocationId", ID), ("PublicIp", Formula("it.address"))],
    finish: attach,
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
            ("Encrypted", Only(&["false"])),
            ("MultiAttachEnabled", Only(&["false"])),
        ],
        required: &[],
        unsupported: "AvailabilityZoneId Iops KmsKeyId OutpostArn SnapshotId SourceVolumeId \
            Throughput VolumeInitializationRate VolumeType",
    },
    reference: ID,
    attributes: &[("VolumeId", ID)],
    finish: |mapped, building| {
        mapped.is_broken |= building.it.property("SnapshotId").is_some();
        attach(mapped, building);
    },
};

const ATTACHMENT: Table = Table {
    name: VOLUME_ATTACHMENT,
    uses: &[("InstanceId", Own), ("VolumeId", Own), ("Device", DEVICE)],
    required: &["InstanceId"],
    unsupported: "EbsCardIndex",
};

const MOUNT: Table = Table {
    name: "Volume",
    uses: &[("VolumeId", Own), ("Device", DEVICE)],
    required: &["VolumeId"],
    unsupported: "",
};

pub(super) fn fold(properties: &Expr, building: &mut Building) -> Option<(&'static str, Expr)> {
    let table = if building.it.is(EIP_ASSOCIATION) { &ASSOCIATION } else { &ATTACHMENT };
    Some(("instance", building.mapper.apply(table, properties).take("InstanceId")?))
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
        let Some(id) = building.mapper.apply(&MOUNT, item).take("VolumeId") else { continue };
        match building.template.source_of(&id, VOLUME) {
            Some(volume) => building.join(volume.name, "instance", reference(building.it.name, &["id"], &id.span)),
            None => refuse(building, &id),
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
                let refusal = Expr::refusal(error.help("keep one, or give them opposite conditions"), &span);
                let holes = [("when", &when), ("it", &value), ("earlier", earlier), ("refusal", &refusal)];
                Expr::formula("!when ? earlier : earlier == null ? it : refusal", &holes, &span)
            }
        };
        mapped.set("instance", instance);
    }
}
