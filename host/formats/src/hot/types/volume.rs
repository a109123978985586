//! Volumes, and their attachments.

use super::Reads::{Formula, Name, Property};
use super::names::{ATTACHMENT, VOLUME};
use super::{AS_TAGS, Building, DESCRIPTION, ID, NAME, Type, contribution, first_set};
use crate::foreign::properties::Table;
use crate::foreign::properties::Use::{As, Only, Own, Through, Unapplied};
use crate::foreign::unsupported;
use crate::hot::translator::Translator;

pub(super) static VOLUME_TYPE: Type = Type {
    ours: "volume",
    table: Table {
        name: VOLUME,
        uses: &[
            ("size", As("size_gb")),
            ("availability_zone", Through("zone", "it == '' ? null : it")),
            ("volume_type", Through("openstack.volume_type", "it == '' ? null : it")),
            ("metadata", Through("tags", AS_TAGS)),
            ("name", NAME),
            ("description", DESCRIPTION),
            ("multiattach", Only(&["false"])),
            ("read_only", Only(&["false"])),
        ],
        required: &["size"],
        unsupported: "backup_id image imageRef scheduler_hints snapshot_id source_volid",
    },
    id: ID,
    attributes: &[
        ("availability_zone", Formula("it.zone")),
        ("size", Property(&["size"])),
        ("display_name", Property(&["name"])),
        ("display_description", Property(&["description"])),
        ("metadata_values", Property(&["metadata"])),
        ("volume_type", Property(&["volume_type"])),
    ],
    lacking: "attachments attachments_list bootable created_at encrypted metadata multiattach snapshot_id source_volid status",
    finish: volume,
};

pub(super) static ATTACHMENT_TYPE: Type = Type {
    ours: "value",
    table: Table {
        name: ATTACHMENT,
        uses: &[
            ("volume_id", Own),
            ("instance_uuid", Own),
            (
                "mountpoint",
                Unapplied("the cloud picks the device, so look for it under /dev/disk/by-id"),
            ),
        ],
        required: &["instance_uuid"],
        unsupported: "",
    },
    id: Name,
    attributes: &[],
    lacking: "",
    finish: |building, translator| building.fold_into(&["volume_id"], VOLUME, translator),
};

fn volume(building: &mut Building, translator: &mut Translator) {
    let it = building.it;
    let parts = translator.template.parts(it, ATTACHMENT, &["volume_id"]);
    if let Some(second) = parts.iter().filter(|part| part.condition.is_none()).nth(1) {
        translator.report.0.push(unsupported(
            "attaching a volume twice",
            &second.span,
            "give each server its own",
        ));
    }
    let servers = parts.into_iter().filter_map(|part| {
        let server = translator.property(part, &["instance_uuid"])?;
        Some(contribution(part, it, server, translator))
    });
    building.set("instance", first_set(servers));
}
