//! An instance's `BlockDeviceMappings`. Its root disk is portable, and any other is only AWS's.

use mortise_model::Value;
use mortise_model::expr::{Expr, ExprKind};

use crate::foreign::properties::Use::{As, Own, Through};
use crate::foreign::properties::{Mapped, Mapper, Table, may_be_null, uncompacted};

pub(super) const KEY: &str = "BlockDeviceMappings";

/// EC2 keeps these two names for root disks.
const ROOTS: [&str; 2] = ["/dev/sda1", "/dev/xvda"];

const DEVICE: Table = Table {
    name: "BlockDeviceMapping",
    uses: &[
        ("DeviceName", As("device")),
        ("VirtualName", As("instance_store")),
        ("NoDevice", Through("omit", "true")),
        ("Ebs", Own),
    ],
    required: &["DeviceName"],
    unsupported: "",
};

const EBS: Table = Table {
    name: "Ebs",
    uses: &[
        ("VolumeSize", As("size_gb")),
        ("VolumeType", As("type")),
        ("Iops", As("iops")),
        ("Encrypted", As("encrypted")),
        ("KmsKeyId", As("kms_key")),
        ("SnapshotId", As("snapshot")),
        ("DeleteOnTermination", Through("keep", "!bool(it)")),
    ],
    required: &[],
    unsupported: "Throughput",
};

pub(super) fn read(list: &Expr, instance: &mut Mapped, mapper: &mut Mapper) {
    let mut disks = mapper.items(KEY, list, &disk);
    if let ExprKind::List(items) = &uncompacted(&disks).kind {
        let (roots, others): (Vec<_>, Vec<_>) = items.iter().cloned().partition(is_root);
        roots.iter().for_each(|disk| root(disk, instance, mapper));
        if others.is_empty() {
            return;
        }
        let has_gaps = others.iter().any(may_be_null);
        disks = Expr::list(others, &list.span);
        if has_gaps {
            disks = Expr::formula("compact(it)", &[("it", &disks)], &list.span);
        }
    }
    mapper.only_on("aws", "a disk beside the root disk", &list.span);
    instance.set("aws.disks", disks);
}

fn disk(mapper: &mut Mapper, written: &Expr) -> Expr {
    let mut disk = mapper.apply(&DEVICE, written);
    if let Some(ebs) = disk.take("Ebs")
        && let ExprKind::Map(entries) = mapper.apply(&EBS, &ebs).into_config(&ebs.span).kind
    {
        for (key, entry) in entries {
            let value = entry.value.simplified();
            if key != "keep" || value.constant() != Some(Value::Bool(false)) {
                disk.set(&key, value);
            }
        }
    }
    disk.into_config(&written.span)
}

/// Whether it is sure to be the root disk, and asks for no more than any provider's has.
fn is_root(disk: &Expr) -> bool {
    let ExprKind::Map(entries) = &disk.kind else { return false };
    let device = entries.get("device").and_then(|it| it.value.constant());
    device.as_ref().and_then(Value::as_str).is_some_and(|name| ROOTS.contains(&name))
        && !["keep", "snapshot", "omit", "instance_store"]
            .iter()
            .any(|it| entries.contains_key(*it))
}

fn root(disk: &Expr, instance: &mut Mapped, mapper: &mut Mapper) {
    let ExprKind::Map(entries) = &disk.kind else { return };
    for (key, entry) in entries {
        if key == "size_gb" {
            instance.set("disk_gb", entry.value.clone());
            continue;
        }
        if key != "device" {
            mapper.only_on("aws", "this setting of the root disk", &entry.value.span);
        }
        instance.set(&format!("aws.root.{key}"), entry.value.clone());
    }
}
