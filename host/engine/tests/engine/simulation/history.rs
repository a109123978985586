//! A deployment's whole life from one seed, and what must hold after each command.

use std::collections::BTreeMap;

use mortise_service::{DeploymentStatus, ErrorKind, Goal, HealOptions, RunStatus, UpOptions};
use rand::RngExt;
use rand::seq::IteratorRandom;

use super::census;
use super::command::{Command, Ending, Meddling, carry_out, check_settled};
use super::design::Design;
use crate::fakes::{Kind, Mishap, World};

/// Each `resume` mends the scripts that have failed so far, so a chain of them takes several.
const MOST_RESUMES: usize = 12;

/// The words of the failures that the simulation causes on purpose.
const INJECTED: [&str; 2] = ["is broken", "was lost"];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Verb {
    Up { rollback: bool },
    Down,
    Resume,
    Rollback(Option<u32>),
    Heal,
    Recover,
    Cancel,
}

#[derive(Clone)]
pub struct History {
    pub world: World,
    /// What is in the user's folder.
    design: Design,
    revisions: BTreeMap<u32, Design>,
    /// How many members of the tier have served, and have been wanted ever since.
    established: usize,
    /// Something was deleted behind the engine's back since the last success.
    tampered: bool,
}

impl History {
    pub fn new(seed: u64) -> Self {
        let mut world = World::new(seed);
        world.trouble = [0.0, 0.02, 0.1][world.random.random_range(0..3)];
        let design = Design::random(&mut world.random);
        Self { world, design, revisions: BTreeMap::new(), established: 0, tampered: false }
    }

    fn is_sound(&self) -> bool {
        self.world.watch.violations.is_empty()
    }

    fn chance(&mut self, chance: f64) -> bool {
        self.world.random.random_bool(chance)
    }

    fn status(&self) -> Option<DeploymentStatus> {
        self.world.disk.summary().map(|summary| summary.status)
    }

    /// With `sweep`, one of its commands is also tried with a crash at every write in turn.
    pub fn play(&mut self, sweep: bool) {
        let length = self.world.random.random_range(2..8);
        let swept = self.world.random.random_range(0..length);
        for turn in 0..length {
            let verb = self.choose();
            if sweep && turn == swept {
                self.sweep(verb);
            }
            let (mishap, meddling) = self.disturbances();
            self.command(verb, mishap, meddling);
        }
        self.wind_up();
    }

    fn sweep(&mut self, verb: Verb) {
        for write in 0.. {
            for crash in [Mishap::CrashBeforeWrite(write), Mishap::CrashAfterWrite(write)] {
                let mut fork = self.clone();
                if !fork.command(verb, Some(crash), None) && fork.is_sound() {
                    return;
                }
                if write % 2 == 0 {
                    fork.command(Verb::Resume, None, None);
                }
                fork.insist(Verb::Down, DeploymentStatus::Destroyed);
                if !fork.is_sound() {
                    return *self = fork;
                }
            }
        }
    }

    /// What the user does next, after any edits and any deletions by hand.
    fn choose(&mut self) -> Verb {
        let status = self.status();
        if status.is_some() && self.chance(0.12) {
            self.tamper();
        }
        if status == Some(DeploymentStatus::Failed) && self.chance(0.6) {
            self.design.mend();
        }
        let unfinished = match status {
            None | Some(DeploymentStatus::Destroyed) => return self.edited_up(),
            Some(status) => status != DeploymentStatus::Ready,
        };
        match self.world.random.random_range(0..if unfinished { 20 } else { 12 }) {
            0..8 => self.edited_up(),
            8 => Verb::Down,
            9 => Verb::Heal,
            10 => Verb::Rollback(None),
            11 => Verb::Rollback(self.revisions.keys().copied().choose(&mut self.world.random)),
            12..17 => Verb::Resume,
            17 | 18 => Verb::Recover,
            _ => Verb::Cancel,
        }
    }

    fn edited_up(&mut self) -> Verb {
        for _ in 0..self.world.random.random_range(1..6) {
            self.design.edit(&mut self.world.random);
        }
        Verb::Up { rollback: self.chance(0.3) }
    }

    fn tamper(&mut self) {
        let world = &mut self.world;
        let free = world
            .cloud
            .live()
            .filter(|thing| thing.kind != Kind::Firewall || world.user_of(&thing.id).is_none());
        let free: Vec<_> = free.map(|thing| thing.id.clone()).collect();
        if let Some(id) = free.into_iter().choose(&mut world.random) {
            world.note("someone deletes a thing by hand");
            world.watch.rollout.0.clear();
            world.excuse_running_scripts();
            world.remove(&id);
            self.tampered = true;
        }
    }

    fn disturbances(&mut self) -> (Option<Mishap>, Option<Meddling>) {
        let random = &mut self.world.random;
        let scale = [10, 40, 100][random.random_range(0..3)];
        let (count, after) = (random.random_range(0..scale), random.random_range(0..scale * 30));
        let mishap = match random.random_range(0..24) {
            0..2 => Some(Mishap::CrashBeforeWrite(count)),
            2..4 => Some(Mishap::CrashAfterWrite(count)),
            4..8 => Some(Mishap::CrashDuringRequest(count * 2)),
            8 => Some(Mishap::DiskFull(count)),
            9 => Some(Mishap::LeaseLost(count)),
            _ => None,
        };
        let meddlings = [
            Meddling::Cancel,
            Meddling::Cancel,
            Meddling::CancelFromElsewhere,
            Meddling::Drain,
            Meddling::Kill,
            Meddling::Rival,
        ];
        (mishap, meddlings.get(random.random_range(0..18)).map(|it| it(after.into())))
    }

    /// No status is a dead end: with its mistakes mended, a deployment comes up and goes down.
    fn wind_up(&mut self) {
        self.design.mend();
        if self.chance(0.5) {
            self.insist(Verb::Up { rollback: false }, DeploymentStatus::Ready);
        }
        let instances = self.world.cloud.live().filter(|thing| thing.kind == Kind::Instance);
        let deafened = instances.map(|thing| thing.id.clone()).next();
        if let Some(id) = deafened.filter(|_| self.chance(0.1)) {
            self.world.note(format_args!("{id} stops answering"));
            self.world.thing(&id).deaf = true;
        }
        if self.chance(0.4) {
            let (mishap, meddling) = self.disturbances();
            self.command(Verb::Down, mishap, meddling);
        }
        self.insist(Verb::Down, DeploymentStatus::Destroyed);
    }

    fn insist(&mut self, verb: Verb, goal: DeploymentStatus) {
        self.design.mend();
        self.command(verb, None, None);
        for _ in 0..MOST_RESUMES {
            if self.status().is_none_or(|status| status == goal) {
                return self.check_cloud();
            }
            self.command(Verb::Resume, None, None);
        }
        self.world.violate(format!("a dead end: it does not become {goal:?}"));
    }

    fn spell(&self, verb: Verb) -> Command {
        let goal = match verb {
            Verb::Up { .. } => Goal::Up(self.design.submission(), UpOptions::default()),
            Verb::Down => Goal::Down,
            Verb::Resume => Goal::Resume { mended: Some(self.design.files()) },
            Verb::Rollback(revision) => Goal::Rollback { revision },
            Verb::Heal => Goal::Heal(HealOptions { skip_checks: true, ..HealOptions::default() }),
            Verb::Recover => return Command::Recover,
            Verb::Cancel => return Command::Cancel,
        };
        Command::Start { goal, rollback: verb == Verb::Up { rollback: true } }
    }

    /// True if the process crashed.
    fn command(&mut self, verb: Verb, mishap: Option<Mishap>, meddling: Option<Meddling>) -> bool {
        if !self.is_sound() {
            return false;
        }
        let pause = [0, 20, 2000][self.world.random.random_range(0..3)];
        self.world.pass(pause);
        self.world.note(format_args!("===== {verb:?}, {mishap:?}, {meddling:?}"));
        self.watch_rollout(verb);
        let (command, before) = (self.spell(verb), self.world.disk.summary());
        self.world.mishap = mishap;
        let ending = self.world.live(async |link| carry_out(link, command, meddling).await);
        self.world.mishap = None;
        if let Some(ending) = &ending {
            self.check_ending(verb, ending, mishap.is_some() || meddling.is_some());
        }
        let after = self.world.disk.summary();
        if let Some(after) =
            after.filter(|it| Some(it.last_run) != before.as_ref().map(|it| it.last_run))
        {
            let stored = before.and_then(|before| self.revisions.get(&before.revision));
            let aimed = match stored.filter(|_| verb == Verb::Resume) {
                Some(stored) => Design { scripts: self.design.scripts.clone(), ..stored.clone() },
                None => self.design.clone(),
            };
            self.revisions.entry(after.revision).or_insert(aimed);
            self.check_success();
        }
        ending.is_none()
    }

    fn watch_rollout(&mut self, verb: Verb) {
        let count = |design: &Design| design.tier.count;
        let wanted = match verb {
            Verb::Up { .. } => Some(count(&self.design)),
            Verb::Down => Some(0),
            Verb::Rollback(Some(revision)) => Some(count(&self.revisions[&revision])),
            Verb::Rollback(None) => self.revisions.values().map(count).min(),
            _ => None,
        };
        self.established = self.established.min(wanted.unwrap_or(usize::MAX));
        let members = (0..self.established).map(|index| format!("web{index}"));
        self.world.watch.rollout = (members.collect(), self.design.tier.batch);
    }

    /// Nothing is refused, fails or stops without a cause that the simulation gave it.
    fn check_ending(&mut self, verb: Verb, ending: &Ending, disturbed: bool) {
        if let Some(error) = &ending.refusal {
            self.world.note(format_args!("refused: {error}"));
            let excused = match error.kind {
                ErrorKind::NotFound => self.status().is_none(),
                ErrorKind::Conflict => !matches!(verb, Verb::Up { .. } | Verb::Down),
                ErrorKind::Unavailable | ErrorKind::Busy => disturbed,
                _ => false,
            };
            if !excused {
                self.world.violate(format!("{verb:?} was refused: {error:?}"));
            }
        }
        for run in &ending.runs {
            self.world.saw_public("a run", &serde_json::to_string(run).unwrap());
            let unexplained = run.diagnostics.iter().find(|found| {
                let injected = INJECTED.iter().any(|words| found.message.contains(words));
                let missed = ["not exist", "is gone"].iter().any(|it| found.message.contains(it));
                let sick = found.message.contains("become ready") && self.world.watch.sickness;
                !(injected || sick || missed && self.tampered || found.code == "store" && disturbed)
            });
            if let Some(found) = unexplained {
                self.world.violate(format!("run {} failed: {}", run.number, found.message));
            }
            if !disturbed && !matches!(run.status, RunStatus::Succeeded | RunStatus::Failed) {
                self.world.violate(format!("run {} ended as {:?}", run.number, run.status));
            }
        }
    }

    fn check_success(&mut self) {
        let Some(summary) = self.world.disk.summary() else { return };
        match summary.status {
            DeploymentStatus::Ready => {
                self.established = self.revisions[&summary.revision].tier.count;
                self.check_cloud();
                self.world.live(check_settled);
            }
            DeploymentStatus::Destroyed => self.check_cloud(),
            _ => return,
        }
        (self.tampered, self.world.watch.sickness) = (false, false);
    }

    fn check_cloud(&mut self) {
        let ready = self.world.disk.summary().filter(|it| it.status == DeploymentStatus::Ready);
        let wanted = ready.map(|it| census::wanted(&self.revisions[&it.revision]));
        if let Some(difference) = census::compare(wanted.unwrap_or_default(), &self.world.cloud) {
            self.world.violate(difference);
        }
    }
}
