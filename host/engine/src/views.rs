//! The record as clients see it, with every secret masked.

use indexmap::IndexMap;
use mortise_model::store::Holder;
use mortise_model::{Address, Json, Value};
use mortise_service::{
    Action, DeploymentStatus, GoalKind, History, ResourceState, ResourceStatus, RevisionInfo, Run,
    RunStatus, Status, Summary, Time,
};

use crate::policy::Case;
use crate::record::{Object, Record};
use crate::saved::decode;

fn deployment_status(record: &Record, last: &Run) -> DeploymentStatus {
    let run = record.last_change().filter(|_| !last.status.is_unfinished()).unwrap_or(last);
    match run.status {
        RunStatus::Running => DeploymentStatus::Running,
        RunStatus::Succeeded if run.goal == GoalKind::Down => DeploymentStatus::Destroyed,
        RunStatus::Succeeded => DeploymentStatus::Ready,
        RunStatus::Failed => DeploymentStatus::Failed,
        RunStatus::Cancelled => DeploymentStatus::Cancelled,
        RunStatus::Interrupted => DeploymentStatus::Interrupted,
    }
}

pub fn summary(record: &Record) -> Option<Summary> {
    let run = record.runs.last()?;
    Some(Summary {
        name: run.deployment.clone(),
        status: deployment_status(record, run),
        target: record.target.clone(),
        revision: record.revision,
        resources: record.objects.len(),
        last_run: run.number,
        updated: Time::now(),
    })
}

pub fn is_unfinished(summary: &str) -> bool {
    decode(summary).is_ok_and(|it: Summary| {
        matches!(it.status, DeploymentStatus::Running | DeploymentStatus::Interrupted)
    })
}

pub fn outputs(record: &Record, reveal: bool) -> IndexMap<String, Json> {
    let show = if reveal { Value::reveal } else { Value::masked };
    record.outputs.iter().map(|(name, value)| (name.clone(), show(value))).collect()
}

pub fn status(record: &Record, run: &Run, holder: Option<Holder>) -> Status {
    let mut resources: Vec<_> =
        record.in_order().into_iter().map(|it| existing(record, run, it)).collect();
    let to_make = record.progress.remaining.values().filter(|it| it.action < Action::Delete);
    resources.extend(to_make.filter(|it| record.at(&it.name).is_none()).map(|outline| {
        ResourceStatus {
            name: outline.name.clone(),
            type_name: outline.type_name.clone(),
            object: None,
            status: setback(record, &outline.name).unwrap_or(ResourceState::Pending),
            target: record.target.clone(),
            on: None,
            depends_on: outline.depends_on.clone(),
            outputs: Json::Object(Default::default()),
            error: record.progress.failed.get(&outline.name).cloned(),
            actions: Vec::new(),
        }
    }));
    Status {
        name: run.deployment.clone(),
        status: deployment_status(record, run),
        target: record.target.clone(),
        revision: record.revision,
        origin: record.revision(record.revision).and_then(|revision| revision.origin.clone()),
        holder,
        last_run: run.clone(),
        resources,
        outputs: outputs(record, false),
        plugins: record.pins.iter().map(|(name, pin)| (name.clone(), pin.digest.clone())).collect(),
        last_event: record.last_event,
        health: None,
        policies: (record.policies.iter())
            .map(|(name, policy)| Case { name, policy, record, now: Time::now() }.status())
            .collect(),
    }
}

fn setback(record: &Record, address: &Address) -> Option<ResourceState> {
    let progress = &record.progress;
    let failed = progress.failed.contains_key(address).then_some(ResourceState::Failed);
    failed.or(progress.blocked.contains_key(address).then_some(ResourceState::Blocked))
}

fn existing(record: &Record, run: &Run, object: &Object) -> ResourceStatus {
    let address = object.address();
    let running = run.status == RunStatus::Running;
    let settled = object.is_settled();
    let status = match setback(record, address) {
        _ if !record.is_current(object) => ResourceState::Replaced,
        Some(setback) => setback,
        None if settled && running && record.progress.remaining.contains_key(address) => {
            ResourceState::Pending
        }
        None if settled => ResourceState::Ready,
        None if running => ResourceState::Working,
        None => ResourceState::Unfinished,
    };
    let address_of = |id| record.objects.get(id).map(|it| it.address().clone());
    let placement = &object.placement;
    ResourceStatus {
        name: address.clone(),
        type_name: object.type_name.clone(),
        object: Some(object.id.clone()),
        status,
        target: object.target.clone(),
        on: object.machine.as_ref().and_then(address_of),
        depends_on: placement
            .depends_on
            .iter()
            .chain(&placement.late_on)
            .filter_map(address_of)
            .collect(),
        outputs: object.outputs.masked(),
        error: record.progress.failed.get(address).cloned(),
        actions: placement.actions.clone(),
    }
}

pub fn history(record: Record) -> History {
    let revisions = record.revisions.iter().map(|revision| RevisionInfo {
        number: revision.number,
        created: revision.created,
        entry: revision.source.entry.clone(),
        target: revision.source.target.clone(),
        inputs: revision
            .source
            .inputs
            .iter()
            .map(|(name, it)| (name.clone(), it.masked()))
            .collect(),
        applied: revision.applied,
        current: revision.number == record.revision,
    });
    History { revisions: revisions.collect(), runs: record.runs }
}
