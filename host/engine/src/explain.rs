//! Why a run failed: each cause once, earliest first, without what only followed from it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use indexmap::IndexMap;
use mortise_model::manifest::Hook;
use mortise_model::{Address, Diagnostic, FailureKind, ObjectId};
use mortise_service::{
    Caller, Cause, Console, Event, EventKind, Explanation, GoalKind, NextCommand, Result, Run,
    RunStatus,
};

use crate::Engine;
use crate::context::Context;
use crate::goal::not_found;
use crate::record::{Object, Record};
use crate::saved::decode;

const PAGE: usize = 1000;
const TRIED: usize = 8;
const OUTPUT_LINES: usize = 20;
const CONSOLE_LINES: usize = 30;
/// How many consoles one explanation asks its clouds for.
const CONSOLES: usize = 3;

pub async fn explain(
    engine: &Engine,
    caller: &Caller,
    record: Record,
    name: &str,
    look: bool,
) -> Result<Explanation> {
    let last = record.runs.last().ok_or_else(|| not_found(name))?;
    let undone = record.runs.iter().find(|run| run.undone_by == Some(last.number));
    let run = undone.filter(|_| last.status == RunStatus::Succeeded).unwrap_or(last).clone();

    let (mut story, mut after) = (Story::default(), run.first_event.saturating_sub(1));
    'events: loop {
        let page = engine.store.events(&run.deployment, after, PAGE).await?;
        if page.is_empty() {
            break;
        }
        for text in page {
            let event: Event = decode(text)?;
            if event.run != run.number {
                break 'events;
            }
            after = event.number;
            story.add(event.kind);
        }
    }
    let silent = std::mem::take(&mut story.silent);
    let mut causes: Vec<_> = story.causes.into_values().collect();
    if causes.is_empty() {
        causes.extend(run.diagnostics.iter().cloned().map(bare_cause));
    }
    if look {
        let cx = Context::new(engine, caller, name, &record, false);
        let mut room = CONSOLES;
        for cause in &mut causes {
            for machine in suspects(&cx, &record, cause, &silent).await.into_iter().take(room) {
                cause.consoles.extend(console(&cx, machine).await);
                room -= 1;
            }
        }
        cx.audit.flush(engine).await;
    }
    let entry = record.revision(run.revision).map_or("FILE", |it| &it.source.entry);
    let next = next(&run, causes.first().map(|it| &it.error), entry);
    Ok(Explanation { run, causes, next })
}

/// What the events of one run add up to.
#[derive(Default)]
struct Story {
    machines: BTreeMap<Address, Address>,
    tried: BTreeMap<Address, Vec<String>>,
    output: BTreeMap<Address, Vec<String>>,
    /// By what their echoes have in common.
    causes: IndexMap<String, Cause>,
    /// The cause of each resource that failed or was blocked.
    blamed: BTreeMap<Address, usize>,
    /// The resources whose machines could not be used.
    silent: BTreeSet<Address>,
}

impl Story {
    fn add(&mut self, event: EventKind) {
        let (resource, tried) = match event {
            EventKind::RunStarted { resources, .. } => {
                let placed = resources.into_iter().filter_map(|it| Some((it.name, it.on?)));
                return self.machines.extend(placed);
            }
            EventKind::Log { resource, line, .. } => {
                return keep_last(self.output.entry(resource).or_default(), line, OUTPUT_LINES);
            }
            EventKind::ResourceFailed { resource, step, error, unreachable } => {
                return self.failed(resource, step, *error, unreachable);
            }
            EventKind::ResourceBlocked { resource, by } => {
                if let Some(cause) = self.blamed.get(&by).copied() {
                    self.blamed.insert(resource.clone(), cause);
                    self.causes[cause].blocked.push(resource);
                }
                return;
            }
            EventKind::StepDone { resource, step, .. } => (resource, format!("{step}: done")),
            EventKind::Waiting { resource, step, why } => {
                (resource, format!("{step}: waited for {why}"))
            }
            EventKind::Retrying { resource, step, cause } => {
                (resource, format!("{step}: tried again, since {cause}"))
            }
            _ => return,
        };
        keep_last(self.tried.entry(resource).or_default(), tried, TRIED);
    }

    /// A failure is an echo if it is the same machine that could not be used, or the same fault on
    /// the same line, or the same refusal by a cloud.
    fn failed(
        &mut self,
        resource: Address,
        step: Option<String>,
        error: Diagnostic,
        unreachable: bool,
    ) {
        let fault = error.message.split_once(": ").map_or("", |(_, fault)| fault);
        let likeness = if unreachable {
            self.silent.insert(resource.clone());
            format!("machine {}", self.machines.get(&resource).unwrap_or(&resource))
        } else if error.code == FailureKind::Denied.as_str() {
            format!("denied {fault}")
        } else {
            format!("{:?}", (&error.file, error.line, error.column, fault, &error.detail))
        };
        let entry = self.causes.entry(likeness);
        self.blamed.insert(resource.clone(), entry.index());
        let take = |lines: &mut BTreeMap<_, _>| lines.remove(&resource).unwrap_or_default();
        let (tried, output): (Vec<_>, Vec<_>) = (take(&mut self.tried), take(&mut self.output));
        entry.and_modify(|cause| cause.alike.push(resource.clone())).or_insert_with(|| {
            // A script's failure comes with its last lines.
            let told =
                output.last().zip(error.detail.as_ref()).is_some_and(|it| it.1.contains(it.0));
            let output = if told { Vec::new() } else { output };
            Cause { resource: Some(resource), step, tried, output, ..bare_cause(error) }
        });
    }
}

fn keep_last(lines: &mut Vec<String>, line: String, most: usize) {
    if lines.len() == most {
        lines.remove(0);
    }
    lines.push(line);
}

fn bare_cause(error: Diagnostic) -> Cause {
    let (tried, output, consoles, alike, blocked) = Default::default();
    Cause { resource: None, step: None, error, tried, output, consoles, alike, blocked }
}

/// The machines whose boot could explain it: one that did not answer or did not come up, or those
/// that should have sent a signal.
async fn suspects<'a>(
    cx: &Context,
    record: &'a Record,
    cause: &Cause,
    silent: &BTreeSet<Address>,
) -> Vec<&'a Object> {
    let Some(object) = cause.resource.as_ref().and_then(|it| record.at(it)) else {
        return Vec::new();
    };
    let Ok(binding) = cx.bind(object).await else { return Vec::new() };
    if binding.kind.spec().machine {
        return vec![object];
    }
    if let Some(machine) = &object.machine {
        let machine = record.objects.get(machine).filter(|_| silent.contains(object.address()));
        return Vec::from_iter(machine);
    }
    if !binding.kind.uses_signals() {
        return Vec::new();
    }
    // What it waits on, and whatever was given any of that.
    let mut linked: BTreeSet<&ObjectId> = object.placement.depends_on.iter().collect();
    let mut machines = Vec::new();
    for other in record.in_order() {
        let is_linked = linked.contains(&other.id)
            || other.placement.depends_on.iter().any(|it| linked.contains(it));
        match other.login() {
            Some(_) if is_linked => machines.push(other),
            None if is_linked => _ = linked.insert(&other.id),
            _ => {}
        }
    }
    machines
}

async fn console(cx: &Arc<Context>, machine: &Object) -> Option<Console> {
    let binding = cx.bind(machine).await.ok().filter(|it| it.kind.has_hook(Hook::Console))?;
    let text = async {
        let call = cx.call_about(&binding, machine, None, None).await?;
        binding.kind.plugin.console(&call.request, &call.reach).await
    };
    let mut console =
        Console { machine: machine.address().clone(), lines: Vec::new(), problem: None };
    match text.await {
        Ok(text) => {
            let text = cx.secrets.mask(&text.unwrap_or_default());
            let written = text.lines().map(str::trim_end).filter(|line| !line.is_empty());
            console.lines = written.rev().take(CONSOLE_LINES).map(str::to_owned).collect();
            console.lines.reverse();
        }
        Err(failure) => console.problem = Some(cx.secrets.mask(&failure.message)),
    }
    Some(console)
}

fn next(run: &Run, first: Option<&Diagnostic>, entry: &str) -> Vec<NextCommand> {
    let name = &run.deployment;
    let command = |command: String, why: &str| NextCommand {
        command: format!("mortise {command}"),
        why: why.into(),
    };
    let resume = |why| command(format!("resume {name}"), why);
    let up = command(format!("up {entry} --name {name}"), "go on, once the blueprint is mended");
    let mended = resume("go on, once a script, a machine or the target is mended");
    let is_in_blueprint = |it: &Diagnostic| matches!(&*it.code, "invalid" | "cloud-init-failed");
    match run.status {
        RunStatus::Succeeded => Vec::new(),
        RunStatus::Running => vec![command(format!("events {name} --follow"), "watch it")],
        RunStatus::Cancelled | RunStatus::Interrupted => vec![resume("go on from here")],
        RunStatus::Failed if run.goal == GoalKind::Action => Vec::new(),
        RunStatus::Failed if run.undone_by.is_some() => vec![up],
        RunStatus::Failed if run.goal != GoalKind::Up => vec![mended],
        RunStatus::Failed if first.is_some_and(is_in_blueprint) => vec![up, mended],
        RunStatus::Failed => vec![mended, up],
    }
}
