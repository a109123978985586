//! Servers and key pairs.

use mortise_model::Value;
use mortise_model::expr::{Expr, ExprKind};

use super::Reads::{By, Formula, Property};
use super::names::{DEPLOYMENT, GROUP, KEY_PAIR, SERVER};
use super::{
    AS_TAGS, Building, ID, NAME, Subject, TAGS, Type, address, config, either, field, first_set,
    own_if_named, port,
};
use crate::foreign::properties::Use::{As, Only, Own, Through, Unapplied};
use crate::foreign::properties::{Table, is_null};
use crate::foreign::resources::reference;
use crate::foreign::unsupported;
use crate::hot::translator::{Context, Translator};

pub(super) static SERVER_TYPE: Type = Type {
    ours: "instance",
    table: Table {
        name: SERVER,
        uses: &[
            ("image", Own),
            ("flavor", As("size")),
            ("key_name", Own),
            ("availability_zone", Through("zone", "it == '' ? null : it")),
            ("networks", Own),
            ("security_groups", Own),
            ("user_data", Own),
            ("user_data_format", Own),
            ("software_config_transport", Own),
            ("block_device_mapping_v2", Own),
            ("scheduler_hints", Own),
            ("config_drive", Through("openstack.config_drive", "bool(it)")),
            ("metadata", Through("tags", AS_TAGS)),
            ("name", NAME),
            ("tags", TAGS),
            ("admin_user", Unapplied("the image decides which user has the key")),
            ("flavor_update_policy", Unapplied("a new flavour always resizes the server")),
            ("image_update_policy", Unapplied("a new image always replaces the server")),
            ("user_data_update_policy", Only(&["REPLACE"])),
            ("diskConfig", Only(&["MANUAL"])),
        ],
        required: &["flavor"],
        unsupported: "admin_pass block_device_mapping deployment_swift_data personality reservation_id",
    },
    id: ID,
    attributes: &[
        ("first_address", Formula("it.private_ip")),
        ("networks", By(networks)),
        ("addresses", By(networks)),
        ("name", Property(&["name"])),
        ("accessIPv4", Formula("''")),
        ("accessIPv6", Formula("''")),
    ],
    lacking: "console_urls instance_name os_collect_config tags",
    finish: server,
};

const HINTS: Table = Table {
    name: "scheduler_hints",
    uses: &[("group", Own)],
    required: &[],
    unsupported: "build_near_host_ip cidr different_cell different_host query reservation same_host target_cell",
};

const ROOT_DISK: Table = Table {
    name: "block_device_mapping_v2",
    uses: &[
        ("image", Own),
        ("image_id", Own),
        ("volume_size", Own),
        ("boot_index", Only(&["0"])),
        ("device_name", Only(&["vda", "/dev/vda"])),
        ("device_type", Only(&["disk"])),
        ("delete_on_termination", Only(&["true"])),
    ],
    required: &[],
    unsupported: "disk_bus ephemeral_format ephemeral_size snapshot_id swap_size volume_id",
};

pub(super) static KEY_PAIR_TYPE: Type = Type {
    ours: "keypair",
    table: Table {
        name: KEY_PAIR,
        uses: &[
            ("public_key", Through("public_key", "it == '' ? null : it")),
            // Whatever names the key by it is given the name that it does get.
            ("name", NAME),
            (
                "save_private_key",
                Unapplied(
                    "the key is the one given, or else the deployment's own, which is not given out",
                ),
            ),
            ("type", Only(&["ssh"])),
        ],
        required: &["name"],
        unsupported: "user",
    },
    id: Formula("it.name"),
    attributes: &[("public_key", Formula("it.public_key"))],
    lacking: "private_key",
    finish: |_, _| {},
};

fn server(building: &mut Building, translator: &mut Translator) {
    let span = &building.it.span;
    boot_disk(building, translator);
    let key =
        building.take(&["key_name"]).map(|key| own_if_named(&key, KEY_PAIR, "name", translator));
    let or_none = |it: Expr| match &it.kind {
        ExprKind::Reference(reference) if reference.root != "inputs" => it,
        _ => Expr::formula("it == '' ? null : it", &[("it", &it)], &it.span).simplified(),
    };
    building.set("key", key.map(or_none));
    let user_data = building.take(&["user_data"]).map(|it| config::text_of(&it));
    building.set("user_data", user_data);
    if let Some(hints) = building.take(&["scheduler_hints"]) {
        building
            .set("openstack.server_group", translator.mapper().apply(&HINTS, &hints).take("group"));
    }

    let placement =
        building.take(&["networks"]).map(|list| port::placement(building.it, list, translator));
    let [subnet, network, groups] =
        ["subnet", "network", "groups"].map(|key| Some(field(placement.as_ref()?, key)));
    building.set("subnet", subnet);
    building.set("openstack.network", network);
    let groups = first_set(groups.into_iter().chain(building.take(&["security_groups"])));
    building.set("firewalls", groups.map(|list| firewalls(&list, translator)));

    // A server has no public address unless it asks for one. Deployments need a way in, though.
    let format = building.take(&["user_data_format"]);
    let formats = ["HEAT_CFNTOOLS", "RAW", "SOFTWARE_CONFIG"];
    format.iter().for_each(|it| translator.mapper().only("`user_data_format`", it, &formats));
    if translator.template.users(building.it, DEPLOYMENT, &["server"]).is_empty() {
        let format = format.unwrap_or(Expr::string(formats[0], span));
        let asks =
            Expr::formula("it == 'SOFTWARE_CONFIG' ? null : false", &[("it", &format)], span);
        building.set("openstack.floating_ip", Some(asks.simplified()));
    }
}

fn boot_disk(building: &mut Building, translator: &mut Translator) {
    let Some(list) = building.take(&["block_device_mapping_v2"]) else {
        let is_refused = building.it.property(&["block_device_mapping"]).is_some();
        building.mapped.is_broken |= is_refused;
        let image = building.need(&["image"], translator);
        return building.set("image", image);
    };
    let help = "keep one item, with `image`, `volume_size` and `delete_on_termination: true`, \
                and attach other disks with `OS::Cinder::VolumeAttachment`";
    let error = unsupported("any disk but a root disk that goes with its server", &list.span, help);
    let disk = match &list.kind {
        ExprKind::List(disks)
            if disks.len() == 1 && !is_null(&field(&disks[0], "delete_on_termination")) =>
        {
            &disks[0]
        }
        _ => return building.refuse(error, translator),
    };
    let mut disk = translator.mapper().apply(&ROOT_DISK, disk);
    match first_set(["image", "image_id"].iter().filter_map(|key| disk.take(key))) {
        Some(image) => building.mapped.set("image", image),
        None => building.refuse(error, translator),
    }
    building.set("disk_gb", disk.take("volume_size"));
}

fn firewalls(list: &Expr, translator: &mut Translator) -> Expr {
    super::each_branch(list, &mut |list| match &list.kind {
        ExprKind::List(items) => {
            let groups = Expr::list(
                items.iter().map(|it| own_if_named(it, GROUP, "id", translator)),
                &list.span,
            );
            match items.iter().any(crate::foreign::properties::may_be_null) {
                true => Expr::formula("compact(it)", &[("it", &groups)], &list.span),
                false => groups,
            }
        }
        _ => list.clone(),
    })
}

/// It has one network, so whatever name a path gives leads there. An output, which is read last,
/// has its floating IP too.
fn networks(subject: &mut Subject, translator: &mut Translator) -> Option<Expr> {
    let (it, at) = (subject.it, &subject.it.span);
    let floating = address::leading_to(subject.of, translator.template)
        .filter(|_| translator.context == Context::Output);
    let own = it.clone().select(vec![Expr::string("private_ip", at)], at);
    let all = [(own, "fixed")]
        .into_iter()
        .chain(floating.map(|it| (reference(&it.name, &["address"], at), "floating")));
    let describe = |(address, kind): (Expr, &str)| match subject.name {
        "networks" => address,
        _ => {
            let code = "{'addr': address, 'version': 4, 'OS-EXT-IPS:type': kind, 'port': it.id}";
            Expr::formula(
                code,
                &[("address", &address), ("kind", &Expr::string(kind, at)), ("it", it)],
                at,
            )
        }
    };
    let addresses = Expr::list(all.map(describe), at);
    if !subject.path.is_empty() {
        subject.path.remove(0);
        return Some(addresses);
    }
    let listed = subject.of.property(&["networks"]).filter(|_| subject.of.group.is_none());
    let named = listed.and_then(|list| list.items()?.first()?.get("network"));
    let name = named.map_or(Expr::literal(Value::Null, at), |node| {
        translator.again(format!("{}.networks", subject.of.name), at, |this| this.value(node))
    });
    let name = either(name, &Expr::string("private", at));
    Some(Expr::formula("{name: addresses}", &[("name", &name), ("addresses", &addresses)], at))
}
