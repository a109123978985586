//! Stopping and deleting, however little of an object was made or is left.

use std::sync::Arc;

use mortise_model::manifest::Step;
use mortise_model::{Failure, ObjectId};
use mortise_service::{Action, EventKind};

use super::{Execution, Halt, Outcome};
use crate::context::diagnose;
use crate::record::{Entry, Object, Stage};

impl Execution {
    /// A replacement that was planned for an unknown value can turn out not to be needed.
    fn unwanted(&self, id: &ObjectId) -> Option<Object> {
        self.journal.read(|record| {
            let object = record.objects.get(id)?;
            let wanted =
                record.is_current(object) && self.graph.by_address.contains_key(object.address());
            (!wanted).then(|| object.clone())
        })
    }

    pub(super) async fn delete_if_unwanted(self: &Arc<Self>, id: &ObjectId) -> Outcome {
        match self.unwanted(id) {
            Some(_) => self.destroy(id).await,
            None => Ok(()),
        }
    }

    pub(super) async fn detach(self: &Arc<Self>, id: &ObjectId) -> Outcome {
        let _claim = self.claim(id).await;
        let attached = |it: &Object| {
            it.is_worth_protecting() && !it.is_retained() && it.open_step() != Some(Step::Delete)
        };
        let Some(object) = self.unwanted(id).filter(attached) else { return Ok(()) };
        let bare = object.spec.clone().keeping(&object.placement.late, None);
        if bare == object.spec && object.intent.is_none() && !object.troubled {
            return Ok(());
        }
        self.abandon(&object, false).await?;
        let detached = self.step(id, Step::Update, Some(bare)).await;
        // If it mattered, the deletion that follows says so.
        self.overlook(detached, |_| true)
    }

    /// Deletes or forgets an object, after all that is on it. It does nothing the second time.
    pub(super) async fn destroy(self: &Arc<Self>, id: &ObjectId) -> Outcome {
        let _claim = self.claim(id).await;
        let Some(object) = self.object(id) else { return Ok(()) };
        let is_machine = self.binding(&object).await?.kind.spec().machine;
        if is_machine {
            for tenant in self.tenants(id) {
                Box::pin(self.destroy(&tenant)).await?;
            }
        }
        let action = if object.is_retained() { Action::Forget } else { Action::Delete };
        self.end_callbacks(&object).await?;
        if action == Action::Delete {
            if is_machine {
                self.forget_machine(&object).await?;
            }
            self.delete(&object, is_machine).await?;
        }
        let resource = object.address().clone();
        self.journal.write_all(|pending| {
            if pending.record().objects.contains_key(id) {
                pending.entry(Entry::Removed(id.clone()));
            }
            if !self.graph.by_address.contains_key(&resource) {
                pending.entry(Entry::ResourceDone(resource.clone()));
            }
            pending.event(EventKind::ResourceDone { resource, action });
        });
        Ok(())
    }

    /// Before its delete, after which nothing would remember that they exist.
    async fn end_callbacks(&self, object: &Object) -> Outcome {
        if !self.binding(object).await?.kind.uses_signals() {
            return Ok(());
        }
        let ended = self.cx.engine.inbox.forget(&self.cx.deployment, &object.id).await;
        ended.map_err(|failure| not_cleared(object, failure))
    }

    async fn forget_machine(&self, machine: &Object) -> Outcome {
        // A crash from here on must find its tenants gone, and the machine on its way out.
        self.journal.write(Entry::Vanished(machine.id.clone()));
        self.journal.sync().await.map_err(|_| Halt::Stopped)?;
        let forgotten = self.cx.engine.machines.forget(&machine.id).await;
        forgotten.map_err(|failure| not_cleared(machine, failure))
    }

    async fn delete(self: &Arc<Self>, object: &Object, is_machine: bool) -> Outcome {
        let id = &object.id;
        if self.journal.read(|record| record.has_lost_its_machine(object)) {
            return Ok(());
        }
        let machine = object.machine.as_ref().and_then(|machine| self.object(machine));
        let going_too =
            object.machine.as_ref().is_some_and(|machine| self.doomed.contains(machine));
        let half_made = object.stage == Stage::New && machine.is_some();
        if machine.is_some() && object.open_step().is_some_and(|step| step != Step::Stop) {
            self.journal.write(Entry::Condemned(id.clone()));
        }
        match object.open_step() {
            Some(Step::Delete) => {}
            // The request may have arrived unseen, and only its answer says what it made.
            Some(Step::Create) if machine.is_none() => self.learn_what_was_made(id).await?,
            _ if is_machine || object.gone => self.abandon(object, going_too).await?,
            _ => self.quiet(id, going_too).await?,
        }
        let deleted = self.teardown_step(id, Step::Delete, going_too).await;
        self.overlook(deleted, |fault| if fault.unreachable { going_too } else { half_made })?;
        let stays = match machine {
            Some(machine) => !going_too || self.cx.was_there_before(&machine).await,
            None => false,
        };
        if stays {
            self.remove_folder(object).await;
        }
        Ok(())
    }

    /// Ends whatever an object is doing, and stops it. With `going_too`, its machine is about to
    /// stop or go, so it does not matter if that machine no longer answers.
    pub(super) async fn quiet(self: &Arc<Self>, id: &ObjectId, going_too: bool) -> Outcome {
        let Some(object) = self.object(id) else { return Ok(()) };
        match object.open_step() {
            Some(Step::Delete) => return Ok(()),
            None | Some(Step::Stop) => {}
            Some(_) => self.abandon(&object, going_too).await?,
        }
        self.stop(id, going_too).await
    }

    /// Ends the open step of an object whose machine is about to restart. Its job may have
    /// finished unrecorded, and must then not run again, so the plugin is asked how it ended.
    pub(super) async fn cut_short(self: &Arc<Self>, id: &ObjectId) -> Outcome {
        let Some(object) = self.object(id) else { return Ok(()) };
        let brings_up = |step: &Step| !matches!(step, Step::Stop | Step::Delete);
        let Some(step) = object.open_step().filter(brings_up) else { return Ok(()) };
        let ended = async {
            self.end_jobs(&object, true).await?;
            self.teardown_step(id, step, true).await
        };
        self.overlook(ended.await, |_| true)
    }

    /// What never came up properly may well fail to stop, and that holds nothing up.
    pub(super) async fn stop(self: &Arc<Self>, id: &ObjectId, going_too: bool) -> Outcome {
        let Some(object) = self.object(id) else { return Ok(()) };
        if object.running || object.intent.is_some() {
            let has_started = matches!(object.stage, Stage::Started | Stage::Ready);
            let was_up = has_started && object.remedy.is_none() || object.machine.is_none();
            let stopped = self.teardown_step(id, Step::Stop, going_too).await;
            self.overlook(stopped, |fault| if fault.unreachable { going_too } else { !was_up })?;
        }
        self.journal.write_all(|pending| {
            if pending.record().objects.get(id).is_some_and(|it| it.intent.is_some()) {
                pending.entry(Entry::StepFailed(id.clone()));
            }
            pending.entry(Entry::Halted(id.clone()));
        });
        Ok(())
    }

    /// Gives up an open step whose result no longer matters.
    async fn abandon(self: &Arc<Self>, object: &Object, going_too: bool) -> Outcome {
        if object.intent.is_some() {
            self.overlook(self.end_jobs(object, going_too).await, |_| going_too)?;
            self.journal.write(Entry::StepFailed(object.id.clone()));
        }
        if self.is_stopping() { Err(Halt::Stopped) } else { Ok(()) }
    }

    /// Lets a failure pass, with a line in the log, if `harmless` says so.
    fn overlook(&self, outcome: Outcome, harmless: impl Fn(&super::Fault) -> bool) -> Outcome {
        match outcome {
            Err(Halt::Failed(fault)) if harmless(&fault) => {
                let line = format!("going on, though {}", fault.error.message);
                self.log(&fault.resource, fault.step.unwrap_or_default(), &line);
                Ok(())
            }
            other => other,
        }
    }
}

fn not_cleared(object: &Object, failure: Failure) -> Halt {
    let doing = format!("`{}` could not be cleared away", object.address());
    let found = diagnose(&doing, failure, &object.placement.span);
    Halt::failed(object.address(), Some("delete"), *found)
}
