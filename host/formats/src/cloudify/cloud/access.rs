//! The way in to machines, with SSH in place of Cloudify's agent.

use mortise_model::blueprint::Resource;
use mortise_model::expr::{Expr, ExprKind, Key};
use mortise_model::{Diagnostic, Value};

use super::first_of;
use crate::cloudify::functions::{Scope, Translator, call, null};
use crate::cloudify::instances::{Instance, field};
use crate::cloudify::not_applied;
use crate::cloudify::resources::added;
use crate::cloudify::stages::Place;
use crate::cloudify::topology::NodeId;
use crate::foreign::resources::{declared, reference};

const AGENT: [&str; 2] = ["agent_config", "cloudify_agent"];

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
        let target = target.filter(|it| self.reads_plain_inputs_alone(it));
        Resource { target, ..declared("host", &node.written, Expr::map(with, span), span) }
    }

    /// No other value may choose a resource's target.
    fn reads_plain_inputs_alone(&self, expr: &Expr) -> bool {
        let (inputs, mut does) = (&self.blueprint.inputs, true);
        expr.references(&mut |root, path, _| {
            does &= matches!((root, path), ("inputs", [Key::Name(name), ..]) if inputs.get(name).is_some_and(|it| !it.secret));
        });
        does
    }

    /// These settings of the machine's agent, which say how to log in.
    pub fn agent(&mut self, this: &Instance, keys: &[&str]) -> Vec<Option<Expr>> {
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

    pub fn warn_of_agent(&mut self, id: NodeId, applied: &[&str]) {
        let node = &self.topology[id];
        for entry in AGENT.iter().filter_map(|it| node.properties.get(*it)) {
            let settings = entry.value.entries().unwrap_or_default();
            if settings.iter().all(|it| it.value.text() == Some("none")) {
                continue;
            }
            let help = format!(
                "scripts run over SSH, which takes only `{}` from here",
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
    pub fn access(&mut self, machine: NodeId, subnet: Option<&Expr>) -> Option<Expr> {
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
        if let Some(subnet) = subnet {
            let message = "in a subnet of its own, no security group is added to let SSH in";
            let warning = Diagnostic::warning("ssh-access", message).at(&subnet.span);
            self.report.0.push(warning.help("see that one of its groups opens port 22"));
            return None;
        }
        if !self.blueprint.resources.contains_key(&plan.access) {
            let message =
                format!("the added firewall `{}` opens port 22 to any address", plan.access);
            let help = "scripts reach their machines by SSH, in place of an agent";
            self.report.0.push(Diagnostic::warning("open-to-world", message).at(span).help(help));
            let with = Expr::formula("{'ingress': [{'port': 22}]}", &[], span).simplified();
            self.insert(&plan.access, added("firewall", with, span));
        }
        Some(field(reference(&plan.access, &[], span), "id"))
    }
}
