//! Instances, servers and machines that exist already, and the way in to them.

use mortise_model::blueprint::Resource;
use mortise_model::expr::{Expr, ExprKind};
use mortise_model::{Diagnostic, Span, Value};

use super::{
    CREDENTIALS, CloudType, EXTERNAL, IF_MISSING, NAMED, first_of, first_set, is_a, is_openstack,
    table,
};
use crate::cloudify::functions::{Scope, Translator, call, null};
use crate::cloudify::instances::{Instance, field};
use crate::cloudify::not_applied;
use crate::cloudify::resources::added;
use crate::cloudify::stages::Place;
use crate::cloudify::topology::NodeId;
use crate::foreign::properties::Mapped;
use crate::foreign::properties::Use::{self, As, Only, Own, Unapplied};
use crate::foreign::resources::{declared, reference};

const AGENT: [&str; 2] = ["agent_config", "cloudify_agent"];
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

impl Translator<'_> {
    /// A `cloudify.nodes.Compute` and no more. At `localhost` with no user, it is this machine.
    pub fn existing_host(&mut self, this: &Instance) -> Resource {
        let node = &self.topology[this.node];
        let (span, scope) = (&node.span, Scope::of(this));
        let [ip, family] =
            ["ip", "os_family"].map(|key| node.property(key).map(|it| self.value(it, &scope)));
        family.inspect(|it| self.mapper().only("`os_family`", it, &["linux"]));
        let ip = first_of(ip.into_iter().chain([Expr::string("localhost", span)]).collect())
            .unwrap_or(null(span));
        let agent = self.agent(this, &["user", "port"]);
        self.warn_of_agent(this.node, &["user", "port"]);
        let [user, port] = [0, 1].map(|at| agent[at].clone().unwrap_or(null(span)));
        let is_local = "ip in ['localhost', '127.0.0.1'] && user == null";
        let is_local =
            Expr::formula(is_local, &[("ip", &ip), ("user", &user)], &ip.span).simplified();
        let choose = |code| Expr::formula(code, &[("is_local", &is_local)], &ip.span).simplified();
        if node.property("ip").is_none_or(|it| it.text() == Some("")) {
            let warning = Diagnostic::warning(
                "runs-here",
                "with no `ip`, this is the machine that runs Mortise",
            );
            self.report.0.push(warning.at(span).help("set `ip`, if another is meant"));
        }
        let with = [
            ("connection", choose("is_local ? 'local' : 'ssh'")),
            ("address", ip.clone()),
            ("user", user),
            ("port", port),
        ];
        let with = with.into_iter().filter(|(_, it)| it.constant() != Some(Value::Null));
        let target = Some(choose("is_local ? 'local' : null"))
            .filter(|it| it.constant() != Some(Value::Null));
        let mut reads_inputs_alone = true;
        is_local.references(&mut |root, _, _| {
            reads_inputs_alone &= root == "inputs";
        });
        Resource {
            target: target.filter(|_| reads_inputs_alone && !self.reads_secret(&is_local)),
            ..declared("host", &node.written, Expr::map(with, span), span)
        }
    }

    fn reads_secret(&self, expr: &Expr) -> bool {
        let mut reads = false;
        expr.references(&mut |_, path, _| {
            if let [mortise_model::expr::Key::Name(name), ..] = path {
                reads |= self.blueprint.inputs.get(name).is_some_and(|it| it.secret);
            }
        });
        reads
    }

    /// These settings of the machine's agent, which say how to log in.
    fn agent(&mut self, this: &Instance, keys: &[&str]) -> Vec<Option<Expr>> {
        let node = &self.topology[this.node];
        let configs: Vec<_> = AGENT
            .iter()
            .filter_map(|it| node.property(it))
            .map(|it| self.value(it, &Scope::of(this)))
            .collect();
        let setting = |key: &&str| {
            let of = |config: &Expr| match &config.kind {
                ExprKind::Map(entries) => entries.get(*key).map(|it| it.value.clone()),
                _ => {
                    let holes = [("it", config), ("key", &Expr::string(*key, &config.span))];
                    Some(Expr::formula("dig(it, [key], null)", &holes, &config.span))
                }
            };
            first_of(configs.iter().filter_map(of).collect())
        };
        keys.iter().map(setting).collect()
    }

    fn warn_of_agent(&mut self, id: NodeId, applied: &[&str]) {
        let node = &self.topology[id];
        for entry in AGENT.iter().filter_map(|it| node.properties.get(*it)) {
            let settings = entry.value.entries().unwrap_or_default();
            if settings.iter().all(|it| it.value.text() == Some("none")) {
                continue;
            }
            let help = format!(
                "scripts run over SSH, for which only `{}` counts",
                applied.join("` and `")
            );
            let warning = Diagnostic::warning("not-applied", "no Cloudify agent is installed");
            self.report.0.push(warning.at(&entry.key_span).help(help));
            let is_credential =
                |key: &str| call(&entry.value).is_none() && matches!(key, "key" | "password");
            for it in settings.iter().filter(|it| is_credential(&it.key)) {
                let help =
                    "Mortise logs in with the deployment's key, or as the target's `ssh` says";
                not_applied(&format!("the agent's `{}`", it.key), &it.key_span, help, self.report);
            }
        }
    }

    /// A manager adds a security group of its own, through which it reaches its agents. This is
    /// the ID of one that admits SSH, if any script runs on the machine.
    fn access(&mut self, machine: NodeId, subnet: Option<&Expr>) -> Option<Expr> {
        let (topology, plan) = (self.topology, self.plan);
        let mut stages =
            topology.ids().flat_map(|id| plan.stages[id].iter().map(move |it| (id, it.place)));
        stages.find(|(id, place)| match place {
            Place::Manager => false,
            Place::Host => topology.host(*id) == Some(machine),
            Place::Target(at) => {
                topology.host(topology[*id].relationships[*at].target) == Some(machine)
            }
        })?;
        let span = &topology[machine].span;
        let warning = |message: String, help: &str, at: &Span| {
            Diagnostic::warning("ssh-access", message).at(at).help(help)
        };
        if let Some(subnet) = subnet {
            let message = "in a subnet of its own, no security group is added to let SSH in";
            self.report.0.push(warning(
                message.into(),
                "see that one of its groups opens port 22",
                &subnet.span,
            ));
            return None;
        }
        if !self.blueprint.resources.contains_key(&plan.access) {
            let message =
                format!("the added firewall `{}` opens port 22 to any address", plan.access);
            self.report.0.push(warning(
                message,
                "scripts reach their machines by SSH, in place of an agent",
                span,
            ));
            let with = Expr::formula("{'ingress': [{'port': 22}]}", &[], span).simplified();
            self.insert(&plan.access, added("firewall", with, span));
        }
        Some(field(reference(&plan.access, &[], span), "id"))
    }
}
