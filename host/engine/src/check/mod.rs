//! From files to a graph, with every mistake that can be found without the network.

mod config;
mod exposure;
mod findings;
mod pasted;
mod report;
mod review;
mod sketches;
mod traffic;

use std::collections::{BTreeMap, HashSet};
use std::sync::{Arc, Mutex};

use indexmap::IndexMap;
use mortise_model::blueprint::{Blueprint, Given, Kind};
use mortise_model::files::Files;
use mortise_model::inventory::Inventory;
use mortise_model::manifest::Hook;
use mortise_model::{Diagnostic, Value};

pub use self::config::{configure, probe};
pub use self::findings::{Conditional, report_findings, unplaced};
pub use self::pasted::blame as blame_pasted;
pub use self::report::report;
use self::sketches::Sketches;
use crate::context::Context;
use crate::graph::{self, Graph, Role};
use crate::login;
use crate::policy::{self, Policies};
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
    /// Those that are in force, for the sizes that they have scaled inputs to.
    pub policies: Policies,
}

pub struct Checked {
    pub blueprint: Arc<Blueprint>,
    pub graph: Graph,
    /// Each node's value before anything is made.
    pub values: Vec<Value>,
    pub source: Source,
    pub policies: Policies,
    pub diagnostics: Vec<Diagnostic>,
}

/// An input with no value is an error if `deploying`, and otherwise unknown.
pub async fn check(cx: &Arc<Context>, material: Material, deploying: bool) -> Checked {
    let (blueprints, files) = (Recorder::new(material.blueprints), Recorder::new(material.files));
    let (blueprint, mut found) =
        cx.engine.reader.read(&material.entry, &*blueprints, material.inventory.as_ref());
    let (blueprint, from_reader) = (Arc::new(blueprint), found.len());
    match &blueprint.inventory {
        Some(inventory) => cx.secrets.learn(inventory),
        None if deploying => found.extend(missing_inventory(&blueprint)),
        None => {}
    }

    let mut inputs = graph::resolve_inputs(&blueprint, &material.inputs, deploying, &mut found);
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

    let policies = policy::read(&blueprint, &mut inputs, &material.policies, &mut found);
    for unused in with_modules(&blueprint)[1..].iter().flat_map(|it| it.policies.values()) {
        let warning = Diagnostic::warning("not-applied", "a module's policy is not applied");
        found.push(
            warning
                .help("write it in the top blueprint, which can name the module")
                .at(&unused.span),
        );
    }

    let target = cx.target(&material.target).map_err(|error| found.push(*error)).ok();
    for blueprint in with_modules(&blueprint) {
        check_requirements(cx, blueprint, &mut found).await;
    }
    let mut graph = graph::expand(cx, blueprint.clone(), inputs, target.clone(), &mut found).await;
    // With a part of the blueprint unread, what lies between resources cannot be judged.
    let is_whole = !found.iter().any(Diagnostic::is_error);
    let values = check_nodes(cx, &mut graph, [&blueprints, &files], &mut found).await;
    exposure::in_outputs(&blueprint, &graph, &values, &mut found);
    if is_whole {
        policy::check_subjects(&blueprint, &policies, &graph, &mut found);
        review::review(cx, &graph, &values, &mut found).await;
    }
    let expanded: HashSet<_> = graph.members().map(|(_, it)| it.declared.span.clone()).collect();
    for blueprint in with_modules(&blueprint) {
        config::check_declared(cx, blueprint, &expanded, target.as_deref(), &mut found).await;
    }

    cx.remember(blueprints.contents().into_iter().chain(files.contents()));
    let mut used = files.files();
    used.extend(blueprints.files());
    drop_repeats(&mut found, from_reader);
    found.sort_by(|a, b| (&a.file, a.line, a.column).cmp(&(&b.file, b.line, b.column)));
    cx.present(&mut found, &used);
    let Material { entry, inventory, target, .. } = material;
    let source = Source { entry, files: used, inputs: given, inventory, target };
    Checked { blueprint, graph, values, source, policies, diagnostics: found }
}

/// Expressions and texts are looked at more than once, and one mistake is told once. Of a warning
/// that a plugin gives too, the reader's stays, since that is in the words of the file's format.
fn drop_repeats(found: &mut Vec<Diagnostic>, from_reader: usize) {
    let place = |it: &Diagnostic| (it.code.clone(), it.file.clone(), it.line, it.column);
    let mut later = found.split_off(from_reader);
    let mut told: HashSet<_> = found.iter().filter(|it| !it.is_error()).map(place).collect();
    later.retain(|it| match &*it.code {
        "unknown-reference" | pasted::CODE => told.insert(place(it)),
        _ => !told.contains(&place(it)),
    });
    found.extend(later);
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

/// `texts` has the blueprint's own files, and then those that its resources use.
async fn check_nodes(
    cx: &Arc<Context>,
    graph: &mut Graph,
    texts: [&Arc<Recorder>; 2],
    found: &mut Vec<Diagnostic>,
) -> Vec<Value> {
    let (mut values, mut validated) = (graph.unknowns(), Vec::new());
    let mut sketches = None;
    for id in graph.order.iter().copied() {
        if let Role::Variable(variable) = &graph[id].role {
            values[id.0] = graph.compute(id, variable, &values, found);
        }
        let Some(member) = graph.member(id) else { continue };
        let before = found.len();
        let spec = configure(graph, id, &values, found);
        let fits = found.len() == before;
        let probe = probe(graph, id, &values, found);
        login::check(cx, graph, id, &spec, &values, found);
        cx.secrets.learn(&spec.config);
        exposure::in_config(member, &spec.config, found);
        pasted::in_ready(member, probe, texts[0], found);

        let (mut findings, mut was_asked) = (Vec::new(), None);
        if let Some(binding) =
            member.binding.as_ref().filter(|it| fits && it.kind.has_hook(Hook::Validate))
        {
            let usage = Arc::new(Usage { recorder: texts[1].clone(), used: Mutex::default() });
            let mut call = cx.call(binding, &graph[id].address, &spec, usage.clone(), None);
            if !call.request.unknown.is_empty() {
                let sketches = sketches.get_or_insert_with(|| Sketches::new(graph));
                call.request.sketches = sketches.texts(id, &call.request.unknown);
            }
            match binding.kind.plugin.validate(&call.request, &call.reach).await {
                Ok(own) => findings = own,
                failed => _ = report_findings(graph, id, failed, &[], found),
            }
            was_asked = Some(std::mem::take(&mut *crate::locked(&usage.used)));
        }
        findings::mend_paths(&mut findings, &spec.config, &spec.folder, &**texts[1]);
        if fits {
            pasted::add_findings(&spec.config, &mut findings);
        }
        let conditional = report_findings(graph, id, Ok(findings), &texts, found);
        validated
            .extend(was_asked.map(|files| (id, files, !spec.config.has_unknown(), conditional)));
    }
    for (id, files, whole, conditional) in validated {
        if let Some(member) = graph.member_mut(id) {
            (member.files, member.validated, member.conditional) = (files, whole, conditional);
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
