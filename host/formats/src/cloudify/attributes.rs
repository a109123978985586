//! What is known of a node instance once it is there: for `get_attribute`, and for `ctx`.

use mortise_model::expr::Expr;
use mortise_model::{Diagnostic, Span};

use super::functions::{Scope, Translator, null};
use super::instances::{Instance, field};
use super::stages::Stage;
use super::topology::{NodeId, Role};
use crate::foreign::unsupported;

/// They hold a cloud's credentials, which no script is given.
const WITHHELD: [&str; 2] = ["aws_config", "openstack_config"];

impl Translator<'_> {
    /// What a script set, or else what the cloud says, or else the node's property, or else null.
    pub fn attribute(
        &mut self,
        node: NodeId,
        name: &str,
        scope: &Scope,
        span: &Span,
    ) -> Option<Expr> {
        let (topology, template) = (self.topology, &self.topology[node]);
        let instance = match &scope.this {
            Some(this) if topology.containers(this.node).any(|it| it == node) => {
                self.within(this, node)
            }
            _ if !topology.is_repeated(node) => self.first(node),
            _ => {
                let what = format!(
                    "reading one attribute of the several instances of `{}`",
                    template.name
                );
                self.report.0.push(unsupported(
                    &what,
                    span,
                    "read it as `TARGET`, in a relationship's operation",
                ));
                return None;
            }
        };
        if name == "node_instance_id" {
            return Some(self.id(&instance));
        }
        // Of a node that is installed later, Cloudify too sees nothing but its properties.
        let is_there = scope.this.as_ref().is_none_or(|this| !topology.follows(node, this.node));
        let mut facts = self.facts(&instance, span).into_iter().filter(|_| is_there);
        let known = facts.find(|(fact, _)| *fact == name).map(|(_, value)| value);
        let known =
            known.or_else(|| Some(self.property_value(node, template.property(name)?, scope)));
        let mut maps = Vec::new();
        if is_there {
            if let Role::Foreign(_) = template.role {
                maps.push(Expr::list([self.resource(&instance, span)], span));
            }
            maps.extend(self.written(&instance, scope.this.is_none(), span));
        }
        if maps.is_empty() {
            if known.is_none() {
                let message = format!(
                    "nothing has given `{}` the attribute `{name}`, so this is null",
                    template.name
                );
                let help = "set it with `ctx` in a script that runs earlier, or check its name";
                self.report
                    .0
                    .push(Diagnostic::warning("stand-in-value", message).at(span).help(help));
            }
            return Some(known.unwrap_or(null(span)));
        }
        let (maps, name) = (Expr::list(maps, span), Expr::string(name, span));
        let holes = [("maps", &maps), ("name", &name), ("known", &known.unwrap_or(null(span)))];
        Some(Expr::formula("dig(merge(flatten(maps)), [name], known)", &holes, span))
    }

    /// Lists of maps of the runtime properties that scripts gave it. In the end, those of its
    /// sources count too.
    fn written(&mut self, instance: &Instance, in_the_end: bool, span: &Span) -> Vec<Expr> {
        let (topology, plan, id) = (self.topology, self.plan, self.id(instance));
        let of = |it: Expr| {
            Expr::formula(
                "dig(it.runtime_properties, [id], null)",
                &[("it", &it), ("id", &id)],
                span,
            )
        };
        let own = &plan.stages[instance.node];
        let mut lists =
            Vec::from_iter((!own.is_empty()).then(|| self.outputs(instance, own, &of, span)));
        for source in topology.ids().filter(|_| in_the_end) {
            let stages = &plan.stages[source];
            let mut linking =
                stages.iter().flat_map(|it| &it.tasks).filter_map(|it| it.relationship);
            if linking.any(|(at, _)| topology[source].relationships[at].target == instance.node) {
                let all = self.each(source, span, |this, it| this.outputs(it, stages, &of, span));
                lists.push(Expr::formula("flatten(it)", &[("it", &all)], span));
            }
        }
        lists
    }

    /// The runtime properties that Cloudify's plugins would have set.
    fn facts(&mut self, instance: &Instance, span: &Span) -> Vec<(&'static str, Expr)> {
        match self.topology[instance.node].role {
            Role::Host => vec![("ip", field(self.resource(instance, span), "private_ip"))],
            Role::Cloud(kind) => self.cloud_facts(kind, instance, span),
            Role::Software | Role::Foreign(_) | Role::Broken => Vec::new(),
        }
    }

    /// The instance as the type `cloudify.node` takes it, once these stages of it are over.
    pub fn described(&mut self, instance: &Instance, reached: &[Stage]) -> Expr {
        let template = &self.topology[instance.node];
        let span = &template.span;
        let scope = Scope { at_hand: vec![instance.node], ..Scope::of(instance) };
        let shown = template.properties.values().filter(|it| !WITHHELD.contains(&&*it.key));
        let mut entries = vec![
            ("id", self.id(instance)),
            ("name", Expr::string(&template.name, span)),
            ("type_hierarchy", names(&template.hierarchy, span)),
            ("properties", self.entries(shown, &scope, span)),
        ];
        if let Some(host) = self.host(instance) {
            let holes = [("it", &self.resource(&host, span))];
            let is_sure = !matches!(self.topology[host.node].role, Role::Foreign(_));
            let code = if is_sure { "it.private_ip" } else { "dig(it, ['private_ip'], null)" };
            entries.push(("host_ip", Expr::formula(code, &holes, span)));
        }
        let facts = self.facts(instance, span);
        match template.role {
            Role::Foreign(_) => entries.push(("attributes", self.resource(instance, span))),
            _ if facts.is_empty() => {}
            _ => entries.push(("attributes", Expr::map(facts, span))),
        }
        if !reached.is_empty() {
            entries.push((
                "ledgers",
                self.outputs(instance, reached, &|it| field(it, "ledger"), span),
            ));
        }
        Expr::map(entries, span)
    }
}

pub(super) fn names(names: &[String], span: &Span) -> Expr {
    Expr::list(names.iter().map(|name| Expr::string(name, span)), span)
}
