//! Working out what a goal would take. Nothing here writes to the world or to the journal.

mod decide;
mod describe;
mod moving;
mod refresh;
mod remedy;
mod walk;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use mortise_model::blueprint::Blueprint;
use mortise_model::machine::DeploymentKey;
use mortise_model::manifest::Hook;
use mortise_model::{DeploymentName, Diagnostic, Digest, ObjectId, Value};
use mortise_service::{Action, Caller, Goal, GoalKind, Plan, PlannedChange, Result, Time};

pub use self::decide::{Decision, Host, Wish, decide};
pub use self::describe::differences;
pub use self::moving::moves;
pub use self::refresh::{Refreshed, is_comparable, read, refresh};
use self::walk::Walk;
use crate::check::{self, Checked};
use crate::context::Context;
use crate::goal::Aim;
use crate::graph::{Graph, Member};
use crate::online::Prospect;
use crate::policy::{Duty, Policies, Scaling};
use crate::record::{Object, Pin, Record, Revision, Source};
use crate::sources::FileSet;
use crate::{Engine, callbacks, login, to_json};

/// A plan, with all that a run needs to carry it out.
pub struct Proposal {
    pub cx: Arc<Context>,
    pub plan: Plan,
    pub graph: Graph,
    /// The most that may be done to each node.
    pub actions: Vec<Action>,
    /// The record as the run would begin: refreshed, renamed and with its new revision.
    pub record: Record,
    /// The objects that no resource asks for any more.
    pub unwanted: BTreeSet<ObjectId>,
    /// The revision's files.
    pub files: FileSet,
}

/// In whose name a plan is made.
#[derive(Clone)]
pub struct Mandate {
    pub caller: Caller,
    pub policy: Option<String>,
    /// The only objects whose drift is looked for. None for all.
    pub reads: Option<Vec<ObjectId>>,
}

impl Mandate {
    pub fn of(caller: Caller) -> Self {
        Self { caller, policy: None, reads: None }
    }
}

/// The resources that a run has work to do on.
pub fn changing<'a>(graph: &'a Graph, actions: &'a [Action]) -> impl Iterator<Item = &'a Member> {
    graph.members().filter(|(id, _)| actions[id.0] != Action::Keep).map(|(_, member)| member)
}

pub async fn propose(
    engine: &Engine,
    mandate: &Mandate,
    name: &DeploymentName,
    mut record: Record,
    goal: Goal,
) -> Result<Proposal> {
    // Not from the engine's own generator, whose seed a simulation chooses.
    record.key.get_or_insert_with(|| DeploymentKey(rand::random()));
    let upgrade = matches!(&goal, Goal::Up(_, options) if options.upgrade_plugins);
    let cx = Context::new(engine, &mandate.caller, name.as_str(), &record, upgrade);
    let proposal = propose_in(&cx, mandate, name, record, goal).await;
    cx.audit.flush(engine).await;
    proposal
}

async fn propose_in(
    cx: &Arc<Context>,
    mandate: &Mandate,
    name: &DeploymentName,
    mut record: Record,
    goal: Goal,
) -> Result<Proposal> {
    let mut aim = Aim::of(cx, &record, goal).await?;
    let mut found = std::mem::take(&mut aim.warnings);
    record.errand = aim.errand.take();
    if aim.kind == GoalKind::Action {
        return propose_action(cx, name, record).await;
    }
    let (graph, values, source, policies) = match aim.material.take() {
        Some(material) => {
            let Checked { blueprint, graph, values, source, policies, diagnostics } =
                check::check(cx, material, true).await;
            found.extend(diagnostics);
            if aim.kind == GoalKind::Up && !aim.resumes {
                found.extend(overruled_inputs(&blueprint, &policies, &source));
            }
            (graph, values, Some(source), policies)
        }
        None => Default::default(),
    };
    let stored = record.revision(record.revision).map(|revision| &revision.source);
    let files = source.as_ref().or(stored).map(|source| source.files.clone()).unwrap_or_default();
    cx.bundle(&files).await?;
    let gate = |found: &[Diagnostic]| match found.iter().any(Diagnostic::is_error) {
        true => Err(cx.refusal(found.to_vec(), &files)),
        false => Ok(()),
    };
    gate(&found)?;
    if source.is_some() {
        follow_lines(&mut record, &graph);
        follow_logins(&mut record, &graph, &values);
    }
    record.watched = !policies.is_empty() || graph.members().any(|(_, it)| is_watched(it));
    record.policies = policies;
    let silent = update_record(cx, mandate, &mut record, &aim, &mut found).await;
    gate(&found)?;
    if !aim.resumes {
        for id in record.current.values() {
            record.objects.entry(id.clone()).and_modify(|object| object.remedy = None);
        }
    }
    if let Some(options) = &aim.heal {
        remedy::mark(cx, &mut record, options, &mut found).await;
    }

    let mut walk = Walk {
        cx,
        graph: &graph,
        record: &mut record,
        imports: &aim.options.imports,
        undoing: aim.kind == GoalKind::Rollback,
        errors: &mut found,
        actions: vec![Action::Keep; values.len()],
        values,
        changes: Vec::new(),
        superseded: BTreeMap::new(),
    };
    walk.through_graph().await;
    let Walk { values, actions, mut changes, .. } = walk;
    let unchanged = graph.by_address.len().saturating_sub(changes.len());
    let unwanted = plan_removals(&record, &graph, &mut changes, &mut found);
    if mandate.policy.is_some() {
        found.extend(remedy::spare_protected(&record, &changes));
    }
    gate(&found)?;
    found.extend(moves(&record, &graph).into_iter().map(moving::warning));
    if let Some(mended) = &aim.mended {
        refresh::mend(cx, &mut record, &unwanted, &**mended);
    }
    let prospect = Prospect {
        cx,
        graph: &graph,
        values: &values,
        actions: &actions,
        record: Some(&record),
        silent: &silent,
    };
    prospect.check(&mut found).await;
    found.extend(callbacks::check(cx, changing(&graph, &actions)));
    pin_plugins(cx, &graph, &mut record, aim.kind, &mut found).await;
    gate(&found)?;
    cx.present(&mut found, &files);

    if let Some(source) = source {
        enter_revision(&mut record, source, &aim);
    }
    let show = |(name, mut value): (String, Value)| {
        cx.secrets.mark(&mut value, &Value::Null);
        (name, value.masked())
    };
    let plan = Plan {
        id: None,
        deployment: name.clone(),
        goal: aim.kind,
        target: record.target.clone(),
        fingerprint: fingerprint(&record, aim.kind, &files, &changes),
        changes,
        unchanged,
        outputs: graph.outputs(&values).into_iter().map(show).collect(),
        diagnostics: found,
    };
    Ok(Proposal { cx: cx.clone(), plan, graph, actions, record, unwanted, files })
}

/// An action's plan has no graph, so its run touches nothing else.
async fn propose_action(
    cx: &Arc<Context>,
    name: &DeploymentName,
    record: Record,
) -> Result<Proposal> {
    let stored = record.revision(record.revision).map(|revision| revision.source.files.clone());
    let files = stored.unwrap_or_default();
    cx.bundle(&files).await?;
    let changes = Vec::from_iter(record.errand.iter().filter_map(|errand| {
        let (object, action) = (record.objects.get(&errand.object)?, &errand.invocation.name);
        Some(describe::bare(
            object.address(),
            &object.type_name,
            Action::Act,
            Some(format!("`{action}`")),
        ))
    }));
    let plan = Plan {
        id: None,
        deployment: name.clone(),
        goal: GoalKind::Action,
        target: record.target.clone(),
        fingerprint: fingerprint(&record, GoalKind::Action, &files, &changes),
        unchanged: record.current.len().saturating_sub(changes.len()),
        changes,
        outputs: crate::views::outputs(&record, false),
        diagnostics: Vec::new(),
    };
    let (graph, actions, unwanted) = Default::default();
    Ok(Proposal { cx: cx.clone(), plan, graph, actions, record, unwanted, files })
}

fn is_watched(member: &Member) -> bool {
    member.machine.is_some()
        || member.declared.ready.is_some()
        || member.bound().kind.has_hook(Hook::Metrics)
}

/// The same inputs are given to every `up`, which must not undo what a policy has done since.
fn overruled_inputs(
    blueprint: &Blueprint,
    policies: &Policies,
    source: &Source,
) -> Vec<Diagnostic> {
    let overruled = policies.iter().filter_map(|(name, policy)| match &policy.duty {
        Duty::Scale(it) if it.size != it.written && source.inputs.contains_key(&it.input) => {
            Some((name, it))
        }
        _ => None,
    });
    let warnings = overruled.map(|(name, Scaling { input, size, written, .. })| {
        let message = format!(
            "`{input}` stays at {size}, to which it was scaled after it was given as {written}"
        );
        let found = Diagnostic::warning("scaled-input", message).at(&blueprint.policies[name].span);
        found.help(format!("to go back, run `mortise scale` with `--to {written}`"))
    });
    warnings.collect()
}

/// Errors quote the new blueprint, where an object's resource is on another line, or on none.
fn follow_lines(record: &mut Record, graph: &Graph) {
    for object in record.objects.values_mut() {
        let member = graph.by_address.get(object.address()).and_then(|id| graph.member(*id));
        object.placement.span = member.map(|it| it.declared.span.clone()).unwrap_or_default();
    }
}

/// A password that has been changed is needed before the run, to read what is on its machine.
fn follow_logins(record: &mut Record, graph: &Graph, values: &[Value]) {
    for object in record.objects.values_mut() {
        let id = graph.by_address.get(object.address());
        if let Some(access) = id.and_then(|id| login::access(graph, *id, values, &mut Vec::new())) {
            object.placement.access = access;
        }
    }
}

/// Gives the machines that did not answer.
async fn update_record(
    cx: &Arc<Context>,
    mandate: &Mandate,
    record: &mut Record,
    aim: &Aim,
    found: &mut Vec<Diagnostic>,
) -> BTreeSet<ObjectId> {
    // This is also what keeps a caller away from the objects of a target that is not theirs.
    for object in record.objects.values() {
        found.extend(cx.bind(object).await.err().map(|error| *error));
    }
    if found.iter().any(Diagnostic::is_error) {
        return BTreeSet::new();
    }
    if aim.options.upgrade_plugins {
        found.extend(refresh::migrate(cx, record).await.err().map(|error| *error));
    }
    if aim.kind == GoalKind::Down {
        // Deleting copes with what is gone. Only the machines' addresses are worth a look, and a
        // failure to get them must not stand in the way.
        let hosts: BTreeSet<_> =
            record.objects.values().filter_map(|it| it.machine.clone()).collect();
        refresh(cx, record, |object| hosts.contains(&object.id)).await;
    } else if !aim.options.skip_refresh {
        let refreshed =
            refresh(cx, record, |it| mandate.reads.as_ref().is_none_or(|ids| ids.contains(&it.id)))
                .await;
        found.extend(refreshed.found);
        return refreshed.silent;
    }
    BTreeSet::new()
}

fn plan_removals(
    record: &Record,
    graph: &Graph,
    changes: &mut Vec<PlannedChange>,
    found: &mut Vec<Diagnostic>,
) -> BTreeSet<ObjectId> {
    let wanted =
        |it: &&Object| record.is_current(it) && graph.by_address.contains_key(it.address());
    let unwanted: Vec<_> = record.in_order().into_iter().rev().filter(|it| !wanted(it)).collect();
    for object in &unwanted {
        let (address, placement) = (object.address(), &object.placement);
        let current = record.is_current(object);
        if placement.protect && !placement.retain && current && object.is_worth_protecting() {
            let message = format!("`{address}` is protected, and this would delete it");
            let help =
                "run `up` with its `protect` removed first, or with `retain: true` to keep it";
            found.push(Diagnostic::error("protected", message).help(help));
        }
        let action = if object.is_retained() { Action::Forget } else { Action::Delete };
        let reason = (!current).then(|| "left over from a replacement".to_owned());
        changes.push(describe::bare(address, &object.type_name, action, reason));
    }
    unwanted.into_iter().map(|object| object.id.clone()).collect()
}

async fn pin_plugins(
    cx: &Context,
    graph: &Graph,
    record: &mut Record,
    goal: GoalKind,
    found: &mut Vec<Diagnostic>,
) {
    let used = graph.members().map(|(_, member)| member.bound().kind.plugin_name());
    let names: BTreeSet<_> =
        used.chain(record.objects.values().map(|it| it.plugin.as_str())).collect();
    let mut pins = BTreeMap::new();
    for name in names {
        let Ok(Some(plugin)) = cx.catalogue.plugin(name).await else { continue };
        let pin =
            Pin { digest: plugin.digest().clone(), version: plugin.manifest().version.clone() };
        let installed = cx.engine.plugins.named(name).await;
        if let Some(other) =
            installed.filter(|it| *it.digest() != pin.digest && goal == GoalKind::Up)
        {
            let message = format!(
                "this deployment keeps plugin `{name}` {}, though another build ({}) is installed",
                pin.version,
                other.manifest().version
            );
            found.push(
                Diagnostic::warning("plugin-pinned", message)
                    .help("move to it with `--upgrade-plugins`"),
            );
        }
        pins.insert(name.to_owned(), pin);
    }
    record.pins = pins;
}

/// Makes `source` the present revision, which is a new one unless nothing in it has changed.
fn enter_revision(record: &mut Record, source: Source, aim: &Aim) {
    record.target.clone_from(&source.target);
    let candidate = aim.revision.unwrap_or(record.revision);
    let next = record
        .runs
        .iter()
        .map(|run| run.revision)
        .chain(record.revisions.iter().map(|it| it.number));
    let next = next.max().unwrap_or(0) + 1;
    let origin = aim.origin.clone();
    match record.revisions.iter_mut().find(|it| it.number == candidate && it.source == source) {
        Some(revision) => (record.revision, revision.origin) = (candidate, origin),
        None => {
            record.revision = next;
            record.revisions.push(Revision {
                number: next,
                created: Time::now(),
                source,
                origin,
                applied: false,
            });
        }
    }
}

/// It covers no secret, since anyone who may see a plan could guess at one through it.
fn fingerprint(
    record: &Record,
    goal: GoalKind,
    files: &FileSet,
    changes: &[PlannedChange],
) -> Digest {
    let last_run = record.runs.last().map(|run| run.number);
    Digest::of(to_json(&(last_run, goal, &record.target, &record.pins, files, changes)).as_bytes())
}
