//! The first cause of a failed run, and the page of a diagnostic.

use mortise_service::{Cause, DiagnosticPage, Explanation, RunStatus};

use super::diagnostic::{self, Places};
use super::outcome::commands;
use super::text::{Line, bold, dim, uncoloured, yellow};
use super::words;

pub fn of_run(Explanation { run, causes, next }: &Explanation, places: &Places) -> Vec<Line> {
    let title = format!("Run {} of ", run.number);
    let undone = run.undone_by.map(|by| format!(", and run {by} undid it")).unwrap_or_default();
    let mut lines = vec![spans![
        title,
        bold(run.deployment.as_str()),
        ": ",
        words::run_status(run.status),
        undone
    ]];
    match causes.split_first() {
        None if run.status == RunStatus::Succeeded => {
            lines.push(spans!["There is nothing to explain."])
        }
        None => lines.push(spans!["Nothing in it has failed."]),
        Some((first, others)) => {
            lines.push(spans![]);
            lines.extend(cause(first, places));
            let others = others.iter().map(|it| it.error.message.clone());
            lines.extend(section("Failed later, for other causes:", others));
        }
    }
    lines.extend(commands(next.iter().map(|it| (it.command.clone(), it.why.as_str()))));
    lines
}

fn cause(cause: &Cause, places: &Places) -> Vec<Line> {
    let mut lines = diagnostic::one(&cause.error, places);
    lines.extend(section("What was tried:", cause.tried.iter().cloned()));
    lines.extend(section("Its last lines:", cause.output.iter().cloned()));
    for console in &cause.consoles {
        let nothing = console.lines.is_empty().then(|| match &console.problem {
            Some(problem) => format!("(it could not be read: {problem})"),
            None => "(the cloud has none yet)".to_owned(),
        });
        let title = format!("The console of {}:", console.machine);
        lines.extend(section(&title, console.lines.iter().cloned().chain(nothing)));
    }
    let effects = [("Failed alike: ", &cause.alike), ("Blocked: ", &cause.blocked)];
    let effects = effects.into_iter().filter(|(_, names)| !names.is_empty());
    let effects: Vec<_> =
        effects.map(|(what, names)| spans![yellow(what), words::some_of(names)]).collect();
    lines.extend((!effects.is_empty()).then(|| spans![]));
    lines.extend(effects);
    lines
}

fn section(title: &str, items: impl Iterator<Item = String>) -> Vec<Line> {
    let items: Vec<_> = items.map(|item| spans![dim("  ┆ "), uncoloured(&item)]).collect();
    if items.is_empty() { items } else { [vec![spans![], bold(title)], items].concat() }
}

pub fn of_code(DiagnosticPage { code, text }: &DiagnosticPage) -> Vec<Line> {
    [bold(code), spans![]].into_iter().chain(text.lines().map(|line| spans![line])).collect()
}
