//! From files to a graph, with every mistake that can be found without the network.

mod config;
mod report;

use std::collections::{BTreeMap, HashSet};
use std::sync::{Arc, Mutex};

use indexmap::IndexMap;
use mortise_model::blueprint::{Blueprint, Given, Kind};
use mortise_model::files::Files;
use mortise_model::inventory::Inventory;
use mortise_model::manifest::Hook;
use mortise_model::{Diagnostic, Value};

pub use self::config::{configure, probe, report_findings};
pub use self::report::{preflight, report};
use crate::context::Context;
use crate::graph::{self, Graph, Role};
use crate::login;
use crate::record::Source;
use crate::sources::{Recorder, Usage};

/// What is to be checked.
pub struct Material {
    pub entry: String,
    /// Where the blueprint and its modules are read from.
    pub blueprints: Arc<dyn Files>,
    /// Where the files that its resources use are read from.
    pub files: Arc<dyn Files>,
    pub inputs: IndexMap<String, Given>,
    pub inventory: Option<Inventory>,
    pub target: String,
}

pub struct Checked {
    pub blueprint: Arc<Blueprint>,
    pub graph: Graph,
    /// Each node's value before anything is made.
    pub values: Vec<Value>,
    pub source: Source,
    pub diagnostics: Vec<Diagnostic>,
}

/// An input with no value is an error if `deploying`, and otherwise unknown.
pub async fn check(cx: &Arc<Context>, material: Material, deploying: bool) -> Checked {
    let (blueprints, files) = (Recorder::new(material.blueprints), Recorder::new(material.files));
    let (blueprint, mut found) =
        cx.engine.reader.read(&material.entry, &*blueprints, material.inventory.as_ref());
    let blueprint = Arc::new(blueprint);
    match &blueprint.inventory {
        Some(inventory) => cx.secrets.learn(inventory),
        None if deploying => found.extend(missing_inventory(&blueprint)),
        None => {}
    }

    let inputs = graph::resolve_inputs(&blueprint, &material.inputs, deploying, &mut found);
    inputs.values().for_each(|input| cx.secrets.learn(input));
    let mut given = BTreeMap::new();
    for (name, input) in &blueprint.inputs {
        // A secret that was refused or overridden could still show in a quoted line.
        let written = input.default.iter().map(|default| default.value.clone());
        let passed = material.inputs.get(name).map(|given| given.value.clone().into());
        for secret in written.chain(passed).filter(|_| input.secret) {
            cx.secrets.learn(&secret.into_secret());
        }
        if material.inputs.contains_key(name) {
            given.insert(name.clone(), inputs[name].clone());
        }
    }

    let target = cx.target(&material.target).map_err(|error| found.push(*error)).ok();
    for blueprint in with_modules(&blueprint) {
        check_requirements(cx, blueprint, &mut found).await;
    }
    let mut graph = graph::expand(cx, blueprint.clone(), inputs, target.clone(), &mut found).await;
    let values = check_nodes(cx, &mut graph, &files, &mut found).await;
    let expanded: HashSet<_> = graph.members().map(|(_, it)| it.declared.span.clone()).collect();
    for blueprint in with_modules(&blueprint) {
        config::check_declared(cx, blueprint, &expanded, target.as_deref(), &mut found).await;
    }

    cx.remember(blueprints.contents().into_iter().chain(files.contents()));
    let mut used = files.files();
    used.extend(blueprints.files());
    // Expressions are looked at more than once, and one mistake is told once.
    let mut places = HashSet::new();
    found.retain(|it| {
        it.code != "unknown-reference" || places.insert((it.file.clone(), it.line, it.column))
    });
    found.sort_by(|a, b| (&a.file, a.line, a.column).cmp(&(&b.file, b.line, b.column)));
    cx.present(&mut found, &used);
    let Material { entry, inventory, target, .. } = material;
    let source = Source { entry, files: used, inputs: given, inventory, target };
    Checked { blueprint, graph, values, source, diagnostics: found }
}

fn missing_inventory(blueprint: &Blueprint) -> Option<Diagnostic> {
    let mut first = None;
    for expr in blueprint.expressions() {
        expr.references(&mut |root, _, span| {
            if root == "inventory" {
                first.get_or_insert_with(|| span.clone());
            }
        });
    }
    let found =
        Diagnostic::error("missing-inventory", "this needs an inventory, and none is given");
    Some(found.help("name one with `--inventory FILE`").at(&first?))
}

/// The blueprint, and each module that it uses at any depth, once.
pub fn with_modules(top: &Blueprint) -> Vec<&Blueprint> {
    let (mut all, mut next) = (vec![top], 0);
    while let Some(blueprint) = all.get(next).copied() {
        next += 1;
        for resource in blueprint.resources.values() {
            if let Kind::Module(module) = &resource.kind
                && !all.iter().any(|known| std::ptr::eq(*known, &**module))
            {
                all.push(module);
            }
        }
    }
    all
}

async fn check_nodes(
    cx: &Arc<Context>,
    graph: &mut Graph,
    files: &Arc<Recorder>,
    found: &mut Vec<Diagnostic>,
) -> Vec<Value> {
    let mut values = graph.unknowns();
    for id in graph.order.clone() {
        if let Role::Variable(variable) = &graph[id].role {
            values[id.0] = graph.compute(id, variable, &values, found);
        }
        let Some(member) = graph.member(id) else { continue };
        let before = found.len();
        let spec = configure(graph, id, &values, found);
        let fits = found.len() == before;
        probe(graph, id, &values, found);
        login::check(cx, graph, id, &spec, &values, found);
        cx.secrets.learn(&spec.config);
        let binding = member.binding.as_ref().filter(|it| it.kind.has_hook(Hook::Validate));
        let Some(binding) = binding.filter(|_| fits) else { continue };

        let usage = Arc::new(Usage { recorder: files.clone(), used: Mutex::default() });
        let call = cx.call(binding, &graph[id].address, &spec, usage.clone(), None);
        let findings = binding.kind.plugin.validate(&call.request, &call.reach).await;
        report_findings(graph, id, findings, found);
        if let Some(member) = graph.member_mut(id) {
            member.files = std::mem::take(&mut *crate::locked(&usage.used));
            member.validated = !spec.config.has_unknown();
        }
    }
    values
}

/// Holds the plugins to the versions that the blueprint asks for, and to its lock file.
async fn check_requirements(cx: &Context, blueprint: &Blueprint, found: &mut Vec<Diagnostic>) {
    for (name, needed) in &blueprint.plugins {
        let install =
            format!("`mortise plugin install {}`", needed.source.as_deref().unwrap_or("SOURCE"));
        let plugin = match cx.catalogue.plugin(name).await {
            Ok(Some(plugin)) => plugin,
            Ok(None) => {
                let missing = Diagnostic::error(
                    "missing-plugin",
                    format!("plugin `{name}` is not installed"),
                );
                found.push(missing.help(format!("run {install}")).at(&needed.span));
                continue;
            }
            Err(error) => {
                found.push(error.at(&needed.span));
                continue;
            }
        };
        let help = format!(
            "install the right one with {install}; a live deployment then needs `--upgrade-plugins`"
        );
        let version = &plugin.manifest().version;
        if let Some(range) = &needed.version {
            let message = match (semver::VersionReq::parse(&range.value), version.parse()) {
                (Ok(range), Ok(version)) if range.matches(&version) => None,
                (Ok(range), _) => Some((
                    format!("plugin `{name}` is {version}, and the blueprint needs {range}"),
                    help.as_str(),
                )),
                (Err(why), _) => Some((
                    format!("`{}` is not a version range: {why}", range.value),
                    "write one such as `^1.2`",
                )),
            };
            found.extend(message.map(|(message, help)| {
                Diagnostic::error("plugin-version", message).help(help).at(&range.span)
            }));
        }
        if let Some(locked) =
            needed.locked.as_ref().filter(|locked| locked.value != *plugin.digest())
        {
            let message = format!(
                "plugin `{name}` {version} is {}, and the lock file has {}",
                plugin.digest(),
                locked.value
            );
            let help = "`mortise plugin lock FILE` installs the locked one, and with `--update` \
                        locks a newer one; a live deployment then needs `--upgrade-plugins`";
            found.push(Diagnostic::error("lock-mismatch", message).help(help).at(&locked.span));
        }
    }
}
