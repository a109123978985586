//! Bringing a copy of the record up to date, before anything is decided from it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use futures::FutureExt;
use futures::future::join_all;
use mortise_model::files::Files;
use mortise_model::manifest::{Hook, Step};
use mortise_model::{Diagnostic, Digest, Failure, FailureKind, ObjectId, Severity};

use crate::Found;
use crate::context::{Context, diagnose};
use crate::record::{Entry, Object, Record, Stage};

/// Reads each chosen object, all at once. It gives nothing for one whose type cannot read. Of one
/// whose last step may still be under way, it believes only that it is gone.
async fn read_all(
    cx: &Arc<Context>,
    record: &Record,
    chosen: impl Fn(&Object) -> bool,
) -> Vec<Found<Entry>> {
    let mut reads = Vec::new();
    let readable = |it: &&Object| chosen(it) && (is_at_rest(it) || is_changing(it));
    for object in record.objects.values().filter(readable) {
        let machine = object.machine.as_ref().and_then(|id| record.objects.get(id));
        reads.push(read(cx, object, machine).map(|seen| match seen {
            Ok(Some(Entry::Vanished(_))) => seen,
            _ if is_changing(object) => Ok(None),
            _ => seen,
        }));
    }
    join_all(reads).await.into_iter().filter_map(Result::transpose).collect()
}

/// Whether a refresh compares it with what exists, given a machine that answers.
pub async fn is_comparable(cx: &Context, object: &Object) -> bool {
    is_at_rest(object) && cx.bind(object).await.is_ok_and(|it| it.kind.has_hook(Hook::Read))
}

fn is_at_rest(object: &Object) -> bool {
    object.stage != Stage::New && object.intent.is_none()
}

/// It exists unless someone has deleted it. That is not so on a machine, where a job may be half
/// way through replacing it.
fn is_changing(object: &Object) -> bool {
    object.machine.is_none()
        && object.open_step().is_some_and(|step| !matches!(step, Step::Create | Step::Delete))
}

pub async fn read(
    cx: &Arc<Context>,
    object: &Object,
    machine: Option<&Object>,
) -> Found<Option<Entry>> {
    let binding = cx.bind(object).await?;
    if !binding.kind.has_hook(Hook::Read) {
        return Ok(None);
    }
    // Boxed, so that an object with nothing to read costs next to no memory.
    let observe = Box::pin(async {
        let mut call = cx.call_about(&binding, object, None, None).await?;
        if let Some(machine) = machine {
            call.reach.workplace = Some(cx.workplace(machine, &object.id).await?);
        }
        cx.observe(&binding, object, &call).await
    });
    let doing = || format!("`{}` could not be read", object.address());
    observe.await.map(Some).map_err(|failure| diagnose(&doing(), failure, &object.placement.span))
}

#[derive(Default)]
pub struct Refreshed {
    pub found: Vec<Diagnostic>,
    /// The machines that did not answer, so that nothing on them was read.
    pub silent: BTreeSet<ObjectId>,
}

/// Records what exists. Machines go first, so that nobody knocks on one that is gone.
pub async fn refresh(
    cx: &Arc<Context>,
    record: &mut Record,
    chosen: impl Fn(&Object) -> bool,
) -> Refreshed {
    let mut refreshed = Refreshed::default();
    for on_machine in [false, true] {
        let wanted = |it: &Object| {
            chosen(it) && it.machine.is_some() == on_machine && !record.has_lost_its_machine(it)
        };
        if on_machine {
            knock(cx, record, wanted, &mut refreshed).await;
        }
        let answers =
            |it: &Object| it.machine.as_ref().is_none_or(|it| !refreshed.silent.contains(it));
        for entry in read_all(cx, record, |object| wanted(object) && answers(object)).await {
            match entry {
                Ok(entry) => record.revise(entry),
                Err(found) => refreshed.found.push(*found),
            }
        }
    }
    refreshed
}

/// A machine that does not answer must not stand in the way of the others, nor of the change that
/// mends it.
async fn knock(
    cx: &Context,
    record: &Record,
    wanted: impl Fn(&Object) -> bool,
    refreshed: &mut Refreshed,
) {
    let mut tenants = BTreeMap::new();
    for object in record.objects.values().filter(|it| wanted(it)) {
        if is_comparable(cx, object).await {
            tenants.extend(object.machine.as_ref().map(|machine| (machine, &object.id)));
        }
    }
    let knocks = tenants.into_iter().map(|(machine, tenant)| async move {
        let machine = &record.objects[machine];
        if machine.is_off() {
            return Some((machine, Failure::new(FailureKind::Invalid, "it is switched off")));
        }
        let connected = async { cx.workplace(machine, tenant).await?.connect().await };
        connected.await.err().map(|failure| (machine, failure))
    });
    for (machine, failure) in join_all(knocks.collect::<Vec<_>>()).await.into_iter().flatten() {
        let doing =
            format!("what is on `{}` was not read, and counts as unchanged", machine.address());
        let found = *diagnose(&doing, failure, &machine.placement.span);
        let (severity, code) = (Severity::Warning, "unreachable".to_owned());
        refreshed.found.push(Diagnostic { severity, code, ..found });
        refreshed.silent.insert(machine.id.clone());
    }
}

/// Lets each upgraded plugin rewrite the state that its pinned version left.
pub async fn migrate(cx: &Arc<Context>, record: &mut Record) -> Found<()> {
    let mut entries = Vec::new();
    for object in record.objects.values().filter(|object| !object.state.is_null()) {
        let binding = cx.bind(object).await?;
        let plugin = &binding.kind.plugin;
        let Some(pin) =
            record.pins.get(&object.plugin).filter(|pin| pin.digest != *plugin.digest())
        else {
            continue;
        };
        let migrated = async {
            let call = cx.call_about(&binding, object, None, None).await?;
            plugin.migrate(&call.request, &pin.version, &call.reach).await
        };
        let doing = format!("the state of `{}` could not be migrated", object.address());
        let state = migrated.await.map_err(|it| diagnose(&doing, it, &object.placement.span))?;
        entries.push(Entry::StepPending { id: object.id.clone(), state });
    }
    entries.into_iter().for_each(|entry| record.revise(entry));
    Ok(())
}

/// Gives objects the mended versions of their files, for a teardown that a script has held up.
///
/// The scripts that brought one up stay as they ran, in case it is wanted again after all.
pub fn mend(cx: &Context, record: &mut Record, unwanted: &BTreeSet<ObjectId>, mended: &dyn Files) {
    let stuck = |it: &&mut Object| it.troubled && it.intent.is_none() && unwanted.contains(&it.id);
    for Object { spec, .. } in record.objects.values_mut().filter(stuck) {
        let named = |steps: &[Step]| steps.iter().filter_map(|it| spec.file_of(*it)).collect();
        let ran: Vec<_> = named(Stage::New.remaining());
        let to_run: Vec<_> = named(&[Step::Stop, Step::Delete]);
        let files = spec.files.iter_mut();
        for (path, digest) in files.filter(|it| to_run.contains(it.0) || !ran.contains(it.0)) {
            if let Ok(content) = mended.read(path) {
                *digest = Digest::of(&content);
                cx.remember([(digest.clone(), content)]);
            }
        }
    }
}
