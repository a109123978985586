//! What was read, as text for snapshots.

use mortise_model::blueprint::{Blueprint, Kind, Repeat, Resource};
use mortise_model::expr::{Expr, ExprKind};
use mortise_model::files::Files;
use mortise_model::{Diagnostic, Span};

/// Each with the very text that it points at.
pub fn diagnostics(found: &[Diagnostic], files: &dyn Files) -> String {
    let show = |it: &Diagnostic| {
        let (file, help) = (it.file.as_deref().unwrap(), it.help.as_deref().unwrap());
        let [line, column, length] = [it.line, it.column, it.length].map(|n| n.unwrap() as usize);
        let content = files.read(file).unwrap();
        let content = String::from_utf8_lossy(&content);
        let source = content.lines().nth(line - 1).unwrap_or_default();
        let text: String = source.chars().skip(column - 1).take(length).collect();
        format!("{file}:{line}:{column} «{text}» {}: {}\n    {help}\n", it.code, it.message)
    };
    found.iter().map(show).collect()
}

pub fn blueprint(blueprint: &Blueprint) -> Vec<String> {
    let Blueprint { format, folder, description, .. } = blueprint;
    let mut lines = vec![format!("{format} in {folder:?}: {description:?}")];
    for (name, it) in &blueprint.plugins {
        let version = it.version.as_ref().map(|version| &version.value);
        let locked = it.locked.as_ref().map(|it| format!("{:.11}@{}", it.value, place(&it.span)));
        lines.push(format!("plugin {name}: {version:?} from {:?} locked {locked:?}", it.source));
    }
    for (name, it) in &blueprint.inputs {
        let default = it.default.as_ref().map(|default| &default.value);
        let words = [&it.description, &it.constraint_description];
        lines.push(format!(
            "input {name}: {} {default:?} secret={} {words:?}",
            it.schema, it.secret
        ));
    }
    for (name, it) in &blueprint.resources {
        lines.push(format!("resource {name}@{}", place(&it.span)));
        lines.extend(resource(it).iter().map(|line| format!("  {line}")));
    }
    for (name, it) in &blueprint.policies {
        lines.push(format!("policy {name}: {}", it.value.to_code()));
    }
    for (name, it) in &blueprint.outputs {
        let value = expr(&it.value);
        lines.push(format!("output {name}: {value} secret={} {:?}", it.secret, it.description));
    }
    lines
}

fn resource(it: &Resource) -> Vec<String> {
    let mut lines = match &it.kind {
        Kind::Type(name) => vec![format!("type {}", name.value)],
        Kind::Module(module) => blueprint(module).iter().map(|line| format!("| {line}")).collect(),
        Kind::Broken => vec!["broken".into()],
    };
    let repeat = it.repeat.as_ref().map(|repeat| match repeat {
        Repeat::Count(count) => ("count", count),
        Repeat::ForEach(members) => ("for_each", members),
    });
    let optional = [("on", &it.on), ("when", &it.when), ("target", &it.target)];
    let expressions = [("with", &it.with)]
        .into_iter()
        .chain(repeat)
        .chain(optional.into_iter().filter_map(|(key, value)| Some((key, value.as_ref()?))))
        .chain(it.after.iter().map(|after| ("after", after)));
    lines.extend(expressions.map(|(key, value)| format!("{key} {}", expr(value))));
    if let Some(ready) = &it.ready {
        lines.push(format!("ready {:?} {} {:?}", ready.probe, expr(&ready.subject), ready.timeout));
    }
    lines.extend(it.timeout.map(|timeout| format!("timeout {timeout:?}")));
    lines.extend((it.retry > 0).then(|| format!("retry {}", it.retry)));
    lines.extend(it.protect.then(|| "protect".into()));
    lines.extend(it.retain.then(|| "retain".into()));
    lines.extend(it.was.iter().map(|was| format!("was {}", was.value)));
    let turns = |from_the_start| if from_the_start { "batch" } else { "rolling" };
    lines.extend(it.batch.map(|batch| format!("{} {}", turns(batch.from_the_start), batch.size)));
    lines.extend(it.tolerate.map(|tolerance| format!("tolerate {tolerance:?}")));
    lines.extend(it.phase.as_ref().map(|phase| format!("phase {phase}")));
    lines
}

fn expr(it: &Expr) -> String {
    let each = |parts: &[Expr]| parts.iter().map(expr).collect::<Vec<_>>();
    match &it.kind {
        ExprKind::Literal(value) => format!("{value:?}"),
        ExprKind::List(items) => format!("[{}]", each(items).join(", ")),
        ExprKind::Map(entries) => {
            let entries = entries.iter().map(|(key, it)| format!("{key}: {}", expr(&it.value)));
            format!("{{{}}}", entries.collect::<Vec<_>>().join(", "))
        }
        ExprKind::Template(parts) => each(parts).join(" ~ "),
        ExprKind::Reference(reference) => {
            let path = each(&reference.path).join(", ");
            format!("{}({path})@{}", reference.root, place(&it.span))
        }
        ExprKind::Computed(_) => {
            let mut roots = Vec::new();
            it.references(&mut |root, _, span| roots.push(format!("{root}@{}", place(span))));
            format!("cel<{}>", roots.join(" "))
        }
    }
}

fn place(span: &Span) -> String {
    format!("{}:{}", span.line, span.column)
}
