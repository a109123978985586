//! Finding what each node needs, by evaluating it with nothing made and noting what it reads.

use std::collections::BTreeSet;

use mortise_model::expr::Expr;
use mortise_model::{Diagnostic, Value};

use super::scope::{Each, View};
use super::{Graph, Member, NodeId, Role};

impl Graph {
    pub(super) fn link(&mut self, errors: &mut Vec<Diagnostic>) {
        let values = self.unknowns();
        let mut hosts = Vec::new();
        for id in (0..self.nodes.len()).map(NodeId) {
            self[id].needs = self.needs_apart_from(id, &[], &values);
            hosts.push(self.host(id, &values));
        }
        self.order_nodes(&values, errors);
        for id in self.order.clone() {
            let depends_on = self.resources_behind(&self[id].needs);
            let machine =
                self.machine(id, hosts.get(id.0).and_then(Option::as_deref), &values, errors);
            if let Some(member) = self.member_mut(id) {
                (member.depends_on, member.machine) = (depends_on, machine);
            }
        }
        self.separate_late_dependencies();
    }

    /// Mistakes are left for the check that follows, which knows more values.
    pub fn reads(&self, id: NodeId, expr: &Expr, values: &[Value]) -> Vec<NodeId> {
        let view = View::new(self, id, values);
        expr.evaluate(&view, &mut Vec::new());
        view.used.into_inner()
    }

    /// What a node needs for all but the given properties of its config.
    pub(super) fn needs_apart_from(
        &self,
        id: NodeId,
        late: &[String],
        values: &[Value],
    ) -> Vec<NodeId> {
        let mut needs = Vec::new();
        match &self[id].role {
            Role::Early(_) => {}
            Role::Variable(variable) => needs = self.reads(id, &variable.expr, values),
            Role::Resource(member) => {
                needs = self.uses(id, member, late, values);
                needs
                    .extend(member.declared.after.iter().flat_map(|it| self.reads(id, it, values)));
            }
        }
        needs.sort_unstable();
        needs.dedup();
        needs
    }

    /// What a resource needs besides its own `after`.
    fn uses(&self, id: NodeId, member: &Member, late: &[String], values: &[Value]) -> Vec<NodeId> {
        let declared = &member.declared;
        let mut exprs = vec![&declared.with];
        if !late.is_empty() {
            let kept = super::cycles::properties(&declared.with);
            exprs = kept.filter(|(name, _)| !late.contains(name)).map(|it| it.1).collect();
        }
        exprs.extend(declared.ready.as_ref().map(|ready| &ready.subject));
        exprs.extend(&declared.login);
        let read = exprs.into_iter().flat_map(|expr| self.reads(id, expr, values));
        let host = self.host(id, values).unwrap_or_default();
        read.chain(host).chain(self.frames[self[id].frame].after.iter().copied()).collect()
    }

    /// What a node cannot do without. The rest of its needs are members of a group that its
    /// `after` names as a whole.
    pub fn firm_needs(&self, id: NodeId, values: &[Value]) -> Vec<NodeId> {
        let Some(member) = self.member(id) else { return self[id].needs.clone() };
        let singled_out = member.declared.after.iter().filter(|after| after.bare_name().is_none());
        let mut needs = self.uses(id, member, &[], values);
        needs.extend(singled_out.flat_map(|after| self.reads(id, after, values)));
        needs
    }

    /// What a resource's `on` reads, or the `on` of its module if its type needs a machine.
    fn host(&self, id: NodeId, values: &[Value]) -> Option<Vec<NodeId>> {
        let member = self.member(id)?;
        if let Some(on) = &member.declared.on {
            return Some(self.reads(id, on, values));
        }
        let inherited = self.frames[self[id].frame].on?;
        member.binding.as_ref()?.kind.spec().needs_machine.then(|| vec![inherited])
    }

    fn resources_behind(&self, nodes: &[NodeId]) -> Vec<NodeId> {
        let (mut seen, mut resources) = (BTreeSet::new(), Vec::new());
        let mut open = nodes.to_vec();
        while let Some(id) = open.pop() {
            match &self[id].role {
                _ if !seen.insert(id) => {}
                Role::Variable(_) => open.extend(&self[id].needs),
                Role::Resource(_) | Role::Early(_) => resources.push(id),
            }
        }
        resources.sort_unstable();
        resources
    }

    fn machine(
        &self,
        id: NodeId,
        host: Option<&[NodeId]>,
        values: &[Value],
        errors: &mut Vec<Diagnostic>,
    ) -> Option<NodeId> {
        let member = self.member(id)?;
        let (kind, declared, name) =
            (&member.binding.as_ref()?.kind, &member.declared, &self[id].address);
        let mut refuse = |message: String, help: &str| {
            let span = declared.on.as_ref().map_or(&declared.span, |on| &on.span);
            errors.push(Diagnostic::error("no-machine", message).help(help).at(span));
            None
        };
        let Some(host) = host else {
            let help = "add `on:` with the name of an instance";
            return if kind.spec().needs_machine {
                refuse(
                    format!("`{name}` has the type `{}`, which runs on a machine", kind.name),
                    help,
                )
            } else if declared.ready.is_some() && !kind.spec().machine {
                refuse(format!("`{name}` has `ready`, and no machine to check it from"), help)
            } else {
                None
            };
        };
        let host = match self.resources_behind(host)[..] {
            [host] => self.whole(host),
            [] if declared.on.as_ref().is_some_and(|on| self.is_faulty(id, on, values)) => {
                return None;
            }
            // Its `index` or key is not known, so it reads as every member.
            [_, _, ..] if matches!(self[id].each, Each::Unknown) => return None,
            [] => {
                return refuse(
                    format!("the `on` of `{name}` names nothing that exists"),
                    "name an instance, or give both the same `when`",
                );
            }
            _ => {
                return refuse(
                    format!("the `on` of `{name}` names several resources"),
                    "pick one, as in `on: web[index]`, or remove `count` or `for_each` to be on all",
                );
            }
        };
        let host_member = self.member(host)?;
        let host_kind = &host_member.binding.as_ref()?.kind;
        if host_kind.spec().machine {
            return Some(host);
        }
        if host_member.declared.on.is_some() || host_kind.spec().needs_machine {
            return host_member.machine;
        }
        let message = format!(
            "`{}` has the type `{}`, which is not a machine",
            self[host].address, host_kind.name
        );
        refuse(message, "name an instance, or use `after` if only the order matters")
    }

    /// Whether the expression has a mistake of its own, or waits for an input's value.
    fn is_faulty(&self, id: NodeId, expr: &Expr, values: &[Value]) -> bool {
        self.evaluate(id, expr, values, &mut Vec::new()).has_unknown()
    }

    pub fn whole(&self, id: NodeId) -> NodeId {
        match self[id].role {
            Role::Early(whole) => whole,
            _ => id,
        }
    }

    /// Leaves `depends_on` free of cycles, which is the order that deleting relies on.
    fn separate_late_dependencies(&mut self) {
        for id in self.order.clone() {
            let Some(member) = self.member(id) else { continue };
            let (mut firm, mut late) = (Vec::new(), Vec::new());
            let early = self[id].needs.iter().find(|need| **need != id && self.whole(**need) == id);
            let before = early.map(|early| self.resources_behind(&self[*early].needs));
            for need in &member.depends_on {
                let deferred = before.as_ref().is_some_and(|before| !before.contains(need));
                let list = if deferred { &mut late } else { &mut firm };
                list.extend(Some(self.whole(*need)).filter(|whole| *whole != id));
            }
            if let Some(member) = self.member_mut(id) {
                (member.depends_on, member.late_on) = (firm, late);
            }
        }
    }
}
