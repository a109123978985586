//! Bringing one resource's object to what the blueprint asks for, from wherever it stands.

use std::sync::Arc;

use mortise_model::machine::Probe;
use mortise_model::manifest::{Hook, Step};
use mortise_model::{Diagnostic, ObjectId, Value};
use mortise_service::{Action, EventKind, Remedy};

use super::{Execution, Halt, Outcome};
use crate::check::{configure, probe, report_findings};
use crate::context::{diagnose, published};
use crate::graph::{Member, NodeId};
use crate::login;
use crate::plan::{Decision, Host, Wish, decide, read};
use crate::record::{Entry, Object, Placement, Spec, Stage, Unsettled};

impl Execution {
    /// With `early`, it only sees to it that the object exists, for the rest of its cycle.
    pub(super) async fn converge(
        self: &Arc<Self>,
        node: NodeId,
        member: &Member,
        early: bool,
    ) -> Outcome {
        let planned = self.actions[node.0];
        let mut wish = self.wish(node, member, early).await?;
        self.replay(node, &wish).await?;
        let object = self.object_at(node);
        if early {
            wish.spec = wish.spec.keeping(&member.late, object.as_ref());
        }
        let decision = self.decide_within_plan(node, member, object.as_ref(), &wish).await?;
        let placement = self.placement(node, member, &wish, early)?;

        let id = match object {
            Some(object) if decision.action < Action::Replace => {
                if early && object.stage != Stage::New {
                    self.publish(node, published(&wish.binding.kind, &object));
                    return Ok(());
                }
                self.change(&object, placement, &wish, &decision).await?;
                object.id
            }
            old => {
                if early {
                    wish.spec = wish.spec.keeping(&member.late, None);
                }
                self.add(old, placement, &wish).await?
            }
        };
        self.bring_up(&id).await?;
        if !early {
            self.await_ready(node, member, &id).await?;
        }
        let object = self.object(&id).ok_or(Halt::Stopped)?;
        self.publish(node, published(&wish.binding.kind, &object));
        if !early && planned.max(decision.action) != Action::Keep {
            // An early node or its machine's restart may have done part of it.
            let shared = !member.late.is_empty() || decision.action == Action::Finish;
            let (resource, action) =
                (object.address().clone(), if shared { planned } else { decision.action });
            self.journal.write_and_announce(
                Entry::ResourceDone(resource.clone()),
                EventKind::ResourceDone { resource, action },
            );
        }
        Ok(())
    }

    /// Computes something of a node, and fails it on the first mistake.
    pub(super) fn computed<T>(
        &self,
        node: NodeId,
        compute: impl FnOnce(&[Value], &mut Vec<Diagnostic>) -> T,
    ) -> Outcome<T> {
        let mut errors = Vec::new();
        let value = self.with_values(|values| compute(values, &mut errors));
        match errors.into_iter().find(Diagnostic::is_error) {
            Some(error) => Err(Halt::failed(&self.graph[node].address, None, error)),
            None => Ok(value),
        }
    }

    async fn wish<'m>(&self, node: NodeId, member: &'m Member, early: bool) -> Outcome<Wish<'m>> {
        let (binding, address) = (member.bound(), &self.graph[node].address);
        let spec =
            self.computed(node, |values, errors| configure(&self.graph, node, values, errors))?;
        self.cx.secrets.learn(&spec.config);
        let unchecked = !member.validated && !early && self.actions[node.0] != Action::Keep;
        if unchecked && binding.kind.has_hook(Hook::Validate) {
            let files = self.cx.bundle(&spec.files).await.map_err(|_| Halt::Stopped)?;
            let call = self.cx.call(binding, address, &spec, files, None);
            let findings = binding.kind.plugin.validate(&call.request, &call.reach).await;
            self.computed(node, |_, errors| {
                report_findings(&self.graph, node, findings, &[], errors)
            })?;
        }
        let machine = member.machine.and_then(|machine| self.id_at(machine));
        Ok(Wish { binding, spec, machine: machine.map_or(Host::None, Host::Existing) })
    }

    /// Sees a cut-off step through with the input that it had, so that its result is known before
    /// anything else is decided. An object that is on its way out is left for its deletion.
    async fn replay(self: &Arc<Self>, node: NodeId, wish: &Wish<'_>) -> Outcome {
        let Some(object) = self.object_at(node).filter(|it| !it.gone) else { return Ok(()) };
        let Some(step) = object.open_step().filter(|step| *step != Step::Delete) else {
            return Ok(());
        };
        if wish.machine != object.machine.clone().map_or(Host::None, Host::Existing) {
            return Ok(());
        }
        let _claim = self.claim(&object.id).await;
        let outdated = !wish.spec.means_the_same(object.coming_spec());
        let replayed = match step {
            Step::Stop => self.stop(&object.id, false).await,
            _ if outdated => self.finish_outdated(&object.id, step).await,
            _ => self.step(&object.id, step, None).await,
        };
        let closed = self.object(&object.id).is_some_and(|it| it.intent.is_none());
        match replayed {
            // What failed is no longer what is asked for, so its failure is no longer news.
            Err(Halt::Failed(_)) if closed && outdated => match step {
                Step::Update => self.read_again(&object.id).await,
                _ => Ok(()),
            },
            replayed => replayed,
        }
    }

    /// An update that failed may have acted in part, and the plan could not see how far.
    async fn read_again(&self, id: &ObjectId) -> Outcome {
        let Some(object) = self.object(id) else { return Ok(()) };
        let machine = object.machine.as_ref().and_then(|id| self.object(id));
        let seen = read(&self.cx, &object, machine.as_ref()).await;
        if let Some(entry) = seen.map_err(|found| Halt::failed(object.address(), None, *found))? {
            self.journal.write(entry);
        }
        Ok(())
    }

    async fn decide_within_plan(
        &self,
        node: NodeId,
        member: &Member,
        object: Option<&Object>,
        wish: &Wish<'_>,
    ) -> Outcome<Decision> {
        let (address, span) = (&self.graph[node].address, &member.declared.span);
        let decision = decide(&self.cx, object, wish).await.map_err(|failure| {
            Halt::failed(
                address,
                None,
                *diagnose(&format!("`{address}` could not be compared"), failure, span),
            )
        })?;
        let (needed, planned) = (decision.action, self.actions[node.0]);
        let half_made = object.is_some_and(|object| object.stage == Stage::New);
        if needed > planned && planned < Action::Replace && !half_made {
            let changed: Vec<_> = decision.changes.iter().map(|it| it.property.as_str()).collect();
            let why =
                decision.reason.unwrap_or_else(|| format!("`{}` changed", changed.join("`, `")));
            let message =
                format!("`{address}` needs more than the plan showed: {why} during the run");
            let found = Diagnostic::error("unplanned-change", message).at(span);
            return Err(Halt::failed(
                address,
                None,
                found.help("it was left alone; run `up` again to see the new plan"),
            ));
        }
        Ok(decision)
    }

    fn placement(
        &self,
        node: NodeId,
        member: &Member,
        wish: &Wish,
        early: bool,
    ) -> Outcome<Placement> {
        let access =
            self.computed(node, |values, errors| login::access(&self.graph, node, values, errors))?;
        let access = access.unwrap_or_default();
        self.cx.secrets.learn(&login::credentials(&access));
        let ids = |nodes: &[NodeId]| nodes.iter().filter_map(|node| self.id_at(*node)).collect();
        // If it is wrong, that is told when its turn comes.
        let ready = self.with_values(|values| probe(&self.graph, node, values, &mut Vec::new()));
        let ready_secrets = match &ready {
            Some(Probe::Command(text) | Probe::Http(text)) => self.cx.secrets.within(text),
            _ => Vec::new(),
        };
        Ok(Placement {
            address: self.graph[node].address.clone(),
            span: member.declared.span.clone(),
            depends_on: ids(&member.depends_on),
            late: member.late.clone(),
            late_on: if early { Vec::new() } else { ids(&member.late_on) },
            protect: member.protect,
            retain: member.retain,
            timeout: member.declared.timeout,
            retry: member.declared.retry,
            access,
            ready,
            ready_secrets,
            actions: wish.binding.kind.actions(&wish.spec.config),
        })
    }

    /// Records a new object at the address. The old one goes first only if it has to.
    async fn add(
        self: &Arc<Self>,
        old: Option<Object>,
        placement: Placement,
        wish: &Wish<'_>,
    ) -> Outcome<ObjectId> {
        let machine = match &wish.machine {
            Host::Existing(id) => Some(id.clone()),
            Host::None | Host::Future => None,
        };
        if let Some(old) = old {
            // An existing machine is the same one through whichever target it is reached.
            let same_place = old.machine == machine
                && (old.target == wish.binding.target.name || self.cx.was_there_before(&old).await);
            let delete_first = self.binding(&old).await?.kind.spec().delete_first;
            // One that only this run's replay showed to be broken has no task to delete it.
            if same_place && delete_first || !self.doomed.contains(&old.id) {
                self.destroy(&old.id).await?;
            }
        }
        let id = ObjectId::new(self.cx.engine.fresh_id());
        let object = Object::new(id.clone(), wish.binding, machine, placement, wish.spec.clone());
        self.journal.write(Entry::Added(Box::new(object)));
        Ok(id)
    }

    async fn change(
        self: &Arc<Self>,
        object: &Object,
        placement: Placement,
        wish: &Wish<'_>,
        decision: &Decision,
    ) -> Outcome {
        let id = &object.id;
        let place = |placement: Placement| {
            if self
                .journal
                .read(|it| it.objects.get(id).is_some_and(|it| it.placement != placement))
            {
                self.journal.write(Entry::Placed(id.clone(), Box::new(placement)));
            }
        };
        if decision.action >= Action::Update {
            self.journal.write(Entry::Reached(id.clone(), object.stage.disturbed()));
            // Until the change is over, it may use both what it used and what it will use.
            place(placement.clone().joined(&object.placement));
            self.journal.write(Entry::Unsettled(id.clone(), decision.unsettles.clone()));
        }
        if decision.action == Action::Restart {
            self.stop_with_tenants(id).await?;
            if object.remedy == Some(Remedy::Restart) && !decision.updates {
                self.journal.write(Entry::Reached(id.clone(), Stage::Configured));
            }
        }
        if decision.updates {
            self.step(id, Step::Update, Some(wish.spec.clone())).await?;
        } else if wish.spec != object.spec {
            self.amend(id, wish.spec.clone());
        }
        place(placement);
        Ok(())
    }

    fn amend(&self, id: &ObjectId, spec: Spec) {
        let Some(Object { mut outputs, .. }) = self.object(id) else { return };
        self.cx.secrets.mark(&mut outputs, &spec.config);
        self.journal.write(Entry::Amended { id: id.clone(), spec, outputs });
    }

    async fn stop_with_tenants(self: &Arc<Self>, id: &ObjectId) -> Outcome {
        let _claim = self.claim(id).await;
        for tenant in self.tenants(id) {
            let _claim = self.claim(&tenant).await;
            self.journal.write_all(|pending| {
                if pending.record().objects.contains_key(&tenant) {
                    pending.entry(Entry::Unsettled(tenant.clone(), Unsettled::All));
                }
            });
            self.cut_short(&tenant).await?;
            self.quiet(&tenant, true).await?;
        }
        self.stop(id, false).await?;
        self.cx.engine.machines.disconnect(id).await;
        Ok(())
    }

    async fn bring_up(self: &Arc<Self>, id: &ObjectId) -> Outcome {
        let stage = self.journal.read(|record| record.objects.get(id).map(|it| it.stage));
        for step in stage.map_or(&[][..], Stage::remaining) {
            self.step(id, *step, None).await?;
        }
        Ok(())
    }

    async fn await_ready(
        self: &Arc<Self>,
        node: NodeId,
        member: &Member,
        id: &ObjectId,
    ) -> Outcome {
        let object = self.object(id).ok_or(Halt::Stopped)?;
        if object.is_settled() {
            return Ok(());
        }
        let probe =
            self.computed(node, |values, errors| probe(&self.graph, node, values, errors))?;
        if let (Some(probe), Some(ready)) = (probe, &member.declared.ready) {
            self.probe_until_ready(&object, &probe, ready).await?;
        }
        self.journal.write(Entry::Reached(id.clone(), Stage::Ready));
        Ok(())
    }
}
