//! Where output goes. Answers go to stdout; diagnostics, errors and questions go to stderr.
//!
//! A failed write is passed over, since a reader that has gone away is no reason to stop a run.

use std::io::{self, ErrorKind, Write};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};

use mortise_model::{Diagnostic, locked};
use serde::Serialize;
use serde_json::json;

use crate::problem::{Exit, Problem};
use crate::render::diagnostic::{self, Places};
use crate::render::text::{Line, bold, paint};

#[derive(Clone)]
pub struct Screen {
    pub json: bool,
    places: Arc<Mutex<Places>>,
    unread: Arc<AtomicBool>,
}

impl Screen {
    pub fn new(json: bool) -> Self {
        let places = Places::from(std::env::current_dir().unwrap_or_default());
        Self { json, places: Arc::new(Mutex::new(places)), unread: Arc::default() }
    }

    /// Prints `answer` with `--json`, and otherwise its text.
    pub fn answer<T: Serialize>(&self, answer: &T, text: impl FnOnce(&T) -> Vec<Line>) {
        if self.json { self.document(answer) } else { self.say(&text(answer)) }
    }

    pub fn document(&self, answer: &impl Serialize) {
        self.write(&(serde_json::to_string_pretty(answer).expect("answers are plain data") + "\n"));
    }

    pub fn json_lines(&self, answers: &[impl Serialize]) {
        let line = |answer| serde_json::to_string(answer).expect("answers are plain data") + "\n";
        self.write(&answers.iter().map(line).collect::<String>());
    }

    /// Text for stdout, which `--json` leaves out.
    pub fn say(&self, lines: &[Line]) {
        if !self.json {
            self.write(&paint(lines, console::colors_enabled()));
        }
    }

    /// Text for stderr.
    pub fn tell(&self, lines: &[Line]) {
        io::stderr().write_all(paint(lines, console::colors_enabled_stderr()).as_bytes()).ok();
    }

    /// `--json` leaves them out, since its document holds them.
    pub fn diagnose(&self, diagnostics: &[Diagnostic]) {
        if !self.json {
            self.tell(&self.diagnostics(diagnostics));
        }
    }

    pub fn diagnostics(&self, diagnostics: &[Diagnostic]) -> Vec<Line> {
        diagnostic::all(diagnostics, &self.places())
    }

    pub fn report(&self, problem: &Problem) -> Exit {
        let Problem { kind, message, help, diagnostics } = problem;
        if self.json {
            let error = json!({ "kind": kind, "message": message, "help": help });
            self.document(&json!({ "error": error, "diagnostics": diagnostics }));
        } else {
            self.diagnose(diagnostics);
            self.tell(&diagnostic::error(message, help.as_deref()));
        }
        problem.exit()
    }

    pub fn ask(&self, question: &str) -> bool {
        let prompt = spans![bold(question), " [y/N] "].paint(console::colors_enabled_stderr());
        io::stderr().write_all(prompt.as_bytes()).ok();
        let mut answer = String::new();
        io::stdin().read_line(&mut answer).ok();
        ["y", "yes"].contains(&answer.trim().to_lowercase().as_str())
    }

    /// Says where the blueprint is, so that diagnostics can show paths from the working directory.
    pub fn blueprint_is_in(&self, folder: Option<impl AsRef<Path>>) {
        self.places().blueprint = folder.map(|folder| folder.as_ref().to_owned());
    }

    pub fn places(&self) -> MutexGuard<'_, Places> {
        locked(&self.places)
    }

    /// Whether stdout can no longer be written.
    pub fn is_unread(&self) -> bool {
        self.unread.load(Ordering::Relaxed)
    }

    /// Text for stdout, exactly as it is.
    pub fn write(&self, text: &str) {
        if let Err(error) = io::stdout().write_all(text.as_bytes())
            && !self.unread.swap(true, Ordering::Relaxed)
            && error.kind() != ErrorKind::BrokenPipe
        {
            self.tell(&diagnostic::error(&format!("cannot write the output: {error}"), None));
        }
    }
}
