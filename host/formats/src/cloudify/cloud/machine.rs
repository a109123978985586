//! Instances and servers.

use mortise_model::expr::Expr;

use super::{
    CREDENTIALS, CloudType, EXTERNAL, IF_MISSING, NAMED, first_set, is_a, is_openstack, table,
};
use crate::cloudify::functions::Translator;
use crate::cloudify::instances::Instance;
use crate::foreign::properties::Mapped;
use crate::foreign::properties::Use::{self, As, Only, Own, Unapplied};

const LINUX: (&str, Use) = ("os_family", Only(&["linux"]));
const NO_PASSWORD: (&str, Use) = ("use_password", Only(&["false"]));
const IP: (&str, Use) = ("ip", Unapplied("the cloud gives the machine its address"));

const ATTRIBUTES: &[(&str, &str)] = &[
    ("aws_resource_id", "id"),
    ("external_id", "id"),
    ("ip", "private_ip"),
    ("private_dns_name", "private_ip"),
    ("public_ip_address", "public_ip"),
    ("public_dns_name", "public_ip"),
];

pub(super) const EC2_INSTANCE: CloudType = CloudType {
    ours: "instance",
    table: table(
        "cloudify.aws.nodes.Instance",
        &[
            ("image_id", Own),
            ("instance_type", Own),
            ("name", Own),
            ("resource_id", Own),
            ("tags", Own),
            ("aws_config", CREDENTIALS),
            EXTERNAL,
            NO_PASSWORD,
            LINUX,
            IP,
        ],
        "",
    ),
    arguments: Some(table(
        "parameters",
        &[
            ("image_id", Own),
            ("instance_type", Own),
            ("key_name", Own),
            ("security_groups", Own),
            ("security_group_ids", Own),
            ("user_data", As("user_data")),
            ("placement", As("zone")),
            ("subnet_id", As("subnet")),
            ("instance_profile_name", As("aws.instance_profile")),
            ("instance_profile_arn", As("aws.instance_profile")),
            ("min_count", Only(&["1"])),
            ("max_count", Only(&["1"])),
            ("monitoring_enabled", Only(&["false"])),
            ("ebs_optimized", Only(&["false"])),
            ("disable_api_termination", Only(&["false"])),
            ("instance_initiated_shutdown_behavior", Only(&["stop"])),
            ("tenancy", Only(&["default"])),
        ],
        "additional_info addressing_type block_device_map client_token dry_run kernel_id \
         network_interfaces placement_group private_ip_address ramdisk_id",
    )),
    attributes: ATTRIBUTES,
    finish: instance,
};

pub(super) const SERVER: CloudType = CloudType {
    ours: "instance",
    table: table(
        "cloudify.openstack.nodes.Server",
        &[
            ("image", Own),
            ("flavor", Own),
            ("management_network_name", Own),
            ("resource_id", NAMED),
            ("openstack_config", CREDENTIALS),
            EXTERNAL,
            IF_MISSING,
            NO_PASSWORD,
            LINUX,
            IP,
        ],
        "",
    ),
    arguments: Some(table(
        "server",
        &[
            ("image", Own),
            ("image_name", Own),
            ("flavor", Own),
            ("flavor_name", Own),
            ("key_name", Own),
            ("security_groups", Own),
            ("meta", Own),
            ("name", NAMED),
            ("userdata", As("user_data")),
            ("availability_zone", As("zone")),
            ("config_drive", As("openstack.config_drive")),
            ("min_count", Only(&["1"])),
            ("max_count", Only(&["1"])),
        ],
        "admin_pass block_device_mapping block_device_mapping_v2 disk_config files nics \
         reservation_id scheduler_hints",
    )),
    attributes: ATTRIBUTES,
    finish: instance,
};

fn instance(translator: &mut Translator, this: &Instance, mapped: &mut Mapped) {
    let topology = translator.topology;
    let (node, span) = (&topology[this.node], &topology[this.node].span);
    // The OpenStack plugin takes a group or a key from a relationship of any type.
    let related = |ours: &'static str, kind: &'static str| {
        node.relationships.iter().filter(move |it| {
            topology[it.target].is(ours) && (is_a(it, kind) || is_openstack(node))
        })
    };
    let mut read = |ours, kind, output| -> Vec<_> {
        let outputs = related(ours, kind).map(|it| {
            let target =
                translator.only_target(this, it).unwrap_or_else(|| translator.first(it.target));
            translator.output(&target, output, &it.span)
        });
        outputs.collect()
    };
    let key = read("keypair", "connected_to_keypair", "name").pop();
    let mut groups = read("firewall", "connected_to_security_group", "id");
    groups.extend(translator.access(this.node, mapped.get("subnet")));
    let mut firewalls = Some(Expr::list(groups, span)).filter(|it| it.constant().is_none());
    for more in
        ["security_groups", "security_group_ids"].map(|key| mapped.take(key)).into_iter().flatten()
    {
        let join = |it| Expr::formula("a + b", &[("a", &it), ("b", &more)], &more.span);
        firewalls = Some(firewalls.map_or(more.clone(), join));
    }
    let name =
        first_set(mapped, &["name", "resource_id"]).map(|it| Expr::map([("Name", it)], span));
    let tags: Vec<_> =
        [mapped.take("tags"), mapped.take("meta"), name].into_iter().flatten().collect();
    let merged = |maps| {
        Expr::formula("compact(merge(it))", &[("it", &Expr::list(maps, span))], span).simplified()
    };
    let user = translator.agent(this, &["user"]).pop().flatten();
    translator.warn_of_agent(this.node, &["user"]);
    let properties = [
        ("image", first_set(mapped, &["image_id", "image", "image_name"])),
        ("size", first_set(mapped, &["instance_type", "flavor", "flavor_name"])),
        ("key", first_set(mapped, &["key_name"]).or(key)),
        ("firewalls", firewalls),
        ("tags", (!tags.is_empty()).then(|| merged(tags))),
        ("openstack.network", first_set(mapped, &["management_network_name"])),
        ("aws.user", user.clone()),
        ("openstack.user", user),
    ];
    for (name, value) in properties {
        value.into_iter().for_each(|value| mapped.set(name, value));
    }
}
