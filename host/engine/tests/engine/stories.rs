//! Each file in `cases/` is a story of commands, and its snapshot is what they did.
//!
//! A line such as `--- up` is a command, and the text below it is its blueprint. With
//! `--- up, crashing 3`, the process dies at that point in its requests to the cloud.

use std::fmt::Write;
use std::sync::Arc;

use mortise_model::Diagnostic;
use mortise_model::files::Bundle;
use mortise_model::ids::PlanId;
use mortise_service::{Goal, Order, Result, Service, Submission, UpOptions, Work};

use crate::fakes::{LAG, Link, Mishap, World, caller, name};

struct Story {
    world: World,
    saved: PlanId,
    told: String,
}

fn up(blueprint: &str) -> Goal {
    let files = [("blueprint.yaml", blueprint), ("script", "fine")];
    let files: Bundle = files.into_iter().map(|(path, text)| (path, text.to_owned())).collect();
    let submission = Submission {
        entry: "blueprint.yaml".into(),
        files: Arc::new(files),
        inputs: Default::default(),
        inventory: None,
        target: None,
        origin: None,
    };
    Goal::Up(Box::new(submission), UpOptions::default())
}

fn lines(diagnostics: &[Diagnostic]) -> String {
    let line = |it: &Diagnostic| {
        let place = it.line.map_or(String::new(), |line| format!("line {line}: "));
        let help = it.help.as_deref().unwrap_or_default();
        format!("{place}[{}] {}\n  help: {help}\n", it.code, it.message)
    };
    diagnostics.iter().map(line).collect()
}

async fn run(link: &Link, work: Work) -> Result<String> {
    let engine = link.engine();
    let started = engine.start(&caller(), &name(), Order { work, rollback: false }).await?;
    link.idle().await;
    let run = engine.run(&name(), started.run.number).await?;
    let mut told = String::new();
    for change in started.plan.changes {
        let from = change.renamed_from.map_or(String::new(), |it| format!(" (was {it})"));
        let reason = change.reason.map_or(String::new(), |it| format!(": {it}"));
        writeln!(told, "{:?} {}{from}{reason}", change.action, change.resource).unwrap();
    }
    Ok(format!("{told}{:?}\n{}", run.status, lines(&run.diagnostics)))
}

impl Story {
    fn command(&mut self, command: &str, blueprint: &str) {
        let towards = |goal| Work::Goal { goal, approved: None };
        let saved = &mut self.saved;
        let (verb, crash) = command.split_once(", crashing ").unwrap_or((command, ""));
        self.world.mishap = crash.parse().ok().map(Mishap::CrashDuringRequest);
        let answer = self.world.live(async |link| match verb {
            "up" => run(link, towards(up(blueprint))).await,
            "down" => run(link, towards(Goal::Down)).await,
            "rollback" => run(link, towards(Goal::Rollback { revision: None })).await,
            "apply" => run(link, Work::Saved(saved.clone())).await,
            "save" => {
                let plan = link.engine().plan(&caller(), &name(), up(blueprint), true).await?;
                *saved = plan.id.unwrap();
                Ok(String::new())
            }
            _ => {
                let id = command.strip_prefix("delete by hand ").expect("a known command");
                link.with(|world| world.remove(id));
                Ok(String::new())
            }
        });
        let answer = answer.unwrap_or(Ok("Crashed\n".into())).unwrap_or_else(|error| {
            format!("refused as {:?}: {error}\n{}", error.kind, lines(&error.diagnostics))
        });
        write!(self.told, "\n--- {command}\n{answer}").unwrap();
        for thing in self.world.cloud.live() {
            writeln!(self.told, "cloud: {} {}", thing.id, thing.config).unwrap();
        }
        self.world.pass(LAG);
    }
}

#[test]
fn every_story_goes_as_its_snapshot_says() {
    insta::glob!("cases/*.yaml", |path| {
        let text = std::fs::read_to_string(path).unwrap();
        let mut story =
            Story { world: World::new(0), saved: PlanId::default(), told: String::new() };
        for part in text.split("\n--- ").skip(1) {
            let (command, blueprint) = part.split_once('\n').unwrap_or((part, ""));
            story.command(command, &format!("mortise: 1\n{blueprint}\n"));
        }
        assert_eq!(story.world.watch.violations, [""; 0]);
        insta::assert_snapshot!(story.told);
    });
}
