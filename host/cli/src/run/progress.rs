//! A run as it goes: a live view on a terminal, and a line for each event in a pipe.

use std::collections::HashSet;

use console::Term;
use indexmap::IndexMap;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use mortise_model::Address;
use mortise_service::{Event, EventKind, Run, Time};

use crate::render::text::{Line, bold, cyan, dim, green, paint, red, uncoloured, yellow};
use crate::render::{event, words};
use crate::screen::Screen;

pub struct Progress<'a> {
    screen: &'a Screen,
    view: View,
}

enum View {
    Silent,
    Lines { since: Time },
    Live(Box<Live>),
}

impl<'a> Progress<'a> {
    pub fn new(screen: &'a Screen, run: &Run, has_work: bool) -> Self {
        let view = if screen.json || !has_work {
            View::Silent
        } else {
            screen.say(&[spans![]]);
            Live::open().map_or(View::Lines { since: run.started }, View::Live)
        };
        Self { screen, view }
    }

    pub fn show(&mut self, events: &[Event]) {
        match &mut self.view {
            View::Silent => {}
            View::Lines { since } => {
                let line = |found: &Event| {
                    let elapsed = found.at.0.duration_since(since.0).as_secs_f64().max(0.0);
                    Some(spans![dim(format!("{elapsed:>6.1}s  ")), event::event(found)?])
                };
                self.screen.say(&events.iter().filter_map(line).collect::<Vec<_>>());
            }
            View::Live(live) => live.show(events),
        }
    }

    pub fn note(&self, line: Line) {
        match &self.view {
            View::Live(live) => live.keep(&[line]),
            _ => self.screen.tell(&[line]),
        }
    }
}

/// What has ended scrolls up, and what is under way is redrawn below it.
struct Live {
    bar: ProgressBar,
    board: Board,
}

impl Live {
    /// None unless stdout is a terminal that can be redrawn.
    fn open() -> Option<Box<Self>> {
        let bar = ProgressBar::with_draw_target(Some(0), ProgressDrawTarget::stdout());
        if bar.is_hidden() {
            return None;
        }
        let template = "{msg}{spinner:.cyan} {bar:24.cyan/dim} {pos}/{len} {elapsed:.dim}";
        bar.set_style(ProgressStyle::with_template(template).ok()?.progress_chars("━╸─"));
        bar.enable_steady_tick(std::time::Duration::from_millis(100));
        Some(Box::new(Self { bar, board: Board::default() }))
    }

    fn show(&mut self, events: &[Event]) {
        let ended: Vec<Line> = events.iter().filter_map(|event| self.board.apply(event)).collect();
        let (height, width) = Term::stdout().size();
        let fitted = |line: &Line| {
            let text = line.paint(console::colors_enabled());
            console::truncate_str(&text, usize::from(width).saturating_sub(1), "…").into_owned()
                + "\n"
        };
        let under_way = self.board.under_way(Time::now(), usize::from(height / 2));
        self.bar.set_length(self.board.expected.len() as u64);
        self.bar.set_position(self.board.ended.len() as u64);
        self.bar.set_message(under_way.iter().map(fitted).collect::<String>());
        self.keep(&ended);
    }

    fn keep(&self, lines: &[Line]) {
        if !lines.is_empty() {
            self.bar.println(paint(lines, console::colors_enabled()));
        }
    }
}

impl Drop for Live {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}

#[derive(Default)]
struct Board {
    expected: HashSet<Address>,
    ended: HashSet<Address>,
    /// When each began, and the latest word from it.
    working: IndexMap<Address, (Time, Line)>,
}

impl Board {
    /// Gives the line to keep, if the event ends something.
    fn apply(&mut self, found: &Event) -> Option<Line> {
        let (resource, news) = match &found.kind {
            EventKind::RunStarted { resources, .. } => {
                let expected = resources.iter().map(|outline| outline.name.clone()).collect();
                *self = Self { expected, ..Self::default() };
                return None;
            }
            EventKind::RunEnded { undone_by, .. } => return undone_by.and(event::event(found)),
            EventKind::ResourceDone { resource, .. } => {
                return self.end(resource, green("✓"), found);
            }
            EventKind::ResourceFailed { resource, .. } => {
                return self.end(resource, red("✗"), found);
            }
            EventKind::ResourceBlocked { resource, .. } => {
                return self.end(resource, yellow("·"), found);
            }
            EventKind::StepDone { resource, .. } => (resource, dim("waiting for its next step")),
            EventKind::StepStarted { resource, step } => (resource, spans![step]),
            EventKind::Waiting { resource, step, why } => {
                (resource, spans![step, dim(format!(", waiting for {why}"))])
            }
            EventKind::Retrying { resource, step, cause } => {
                (resource, spans![step, yellow(format!(", trying again: {cause}"))])
            }
            // What an action prints is what it was run for.
            EventKind::Log { step, line, .. } if step == "action" => {
                return Some(spans![uncoloured(line)]);
            }
            EventKind::Log { resource, step, line } => {
                (resource, spans![step, dim(" │ "), dim(uncoloured(line))])
            }
            EventKind::PolicyDecided(_) | EventKind::Other => return None,
        };
        self.working.entry(resource.clone()).or_insert((found.at, spans![])).1 = news;
        None
    }

    fn end(&mut self, resource: &Address, mark: Line, found: &Event) -> Option<Line> {
        self.expected.insert(resource.clone());
        self.ended.insert(resource.clone());
        let began = self.working.shift_remove(resource).map(|(began, _)| began);
        let took = began.map(|began| format!(" ({})", words::between(began, found.at)));
        Some(spans![mark, " ", event::event(found)?, dim(took.unwrap_or_default())])
    }

    /// The `most` that have been going longest.
    fn under_way(&self, now: Time, most: usize) -> Vec<Line> {
        let line = |(resource, (began, news)): (&Address, &(Time, Line))| {
            let age = dim(format!(" ({}s) ", now.0.duration_since(began.0).as_secs().max(0)));
            spans![cyan("› "), bold(resource.as_str()), age, news.clone()]
        };
        let mut lines: Vec<Line> = self.working.iter().take(most).map(line).collect();
        if self.working.len() > most {
            lines.push(dim(format!("  and {} more", self.working.len() - most)));
        }
        lines
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_board_shows_what_is_under_way_and_keeps_what_has_ended() {
        let mut board = Board::default();
        let at = |second: usize| json!(format!("2026-01-01T00:00:0{second}Z"));
        let events = [
            json!({ "kind": "step_started", "resource": "db", "step": "create" }),
            json!({ "kind": "step_started", "resource": "host", "step": "create" }),
            json!({ "kind": "step_started", "resource": "web", "step": "create" }),
            json!({ "kind": "waiting", "resource": "db", "step": "ready", "why": "port 5432" }),
            json!({ "kind": "resource_done", "resource": "host", "action": "create" }),
        ];
        let mut kept = Vec::new();
        for (second, mut event) in events.into_iter().enumerate() {
            (event["number"], event["run"], event["at"]) = (json!(second), json!(1), at(second));
            kept.extend(board.apply(&serde_json::from_value(event).unwrap()));
        }
        assert_eq!(paint(&kept, false), "✓ host: created (3.0s)\n");
        let under_way = board.under_way(serde_json::from_value(at(9)).unwrap(), 1);
        assert_eq!(
            paint(&under_way, false),
            "› db (9s) ready, waiting for port 5432\n  and 1 more\n"
        );
    }
}
