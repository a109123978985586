//! Reads a blueprint and the modules under it, each file once and by the reader for its format.

use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use bytes::Bytes;
use mortise_model::blueprint::{Blueprint, Reader};
use mortise_model::files::{Files, join};
use mortise_model::inventory::Inventory;
use mortise_model::{Diagnostic, Failure, FailureKind, Limits, Span};

use crate::cloudformation;
use crate::cloudify;
use crate::document::{self, past_limit};
use crate::entry::ENTRY_NAMES;
use crate::fields::Report;
use crate::format::Format;
use crate::hot;
use crate::lock::{self, Lock, Pins};
use crate::native;

/// Reads a blueprint in whichever format its content shows.
pub struct Formats {
    limits: Limits,
}

impl Formats {
    pub fn new(limits: Limits) -> Self {
        Self { limits }
    }
}

impl Reader for Formats {
    fn read(
        &self,
        entry: &str,
        files: &dyn Files,
        inventory: Option<&Inventory>,
    ) -> (Blueprint, Vec<Diagnostic>) {
        let mut reading = Reading {
            files,
            inventory,
            limits: &self.limits,
            report: Report::default(),
            pins: Pins::new(),
            environment: None,
            modules: HashMap::new(),
            trail: Vec::new(),
        };
        let blueprint = reading.top(entry);
        (blueprint.unwrap_or_default(), reading.report.finish())
    }
}

/// What the readers of one blueprint's files share.
pub(crate) struct Reading<'a> {
    pub files: &'a dyn Files,
    pub inventory: Option<&'a Inventory>,
    pub limits: &'a Limits,
    pub report: Report,
    pub pins: Pins,
    /// Heat's, once a template has asked for it.
    pub environment: Option<Rc<hot::Environment>>,
    modules: HashMap<String, Module>,
    /// The files being read, from the top blueprint down.
    trail: Vec<Visit>,
}

#[derive(Clone)]
struct Module {
    blueprint: Option<Arc<Blueprint>>,
    /// How many levels of modules are under it.
    height: usize,
}

struct Visit {
    path: String,
    height: usize,
}

impl Reading<'_> {
    fn top(&mut self, entry: &str) -> Option<Blueprint> {
        let opened = join("", entry).and_then(|path| Ok((self.files.read(&path)?, path)));
        let (content, path) = opened.map_err(|it| self.report.0.push(unreadable(it))).ok()?;
        let lock_path = join(folder_of(&path), Lock::FILE_NAME).ok()?;
        match self.files.read(&lock_path) {
            Ok(lock) => self.pins = lock::pins(&lock_path, &lock, self.limits, &mut self.report),
            Err(failure) if failure.kind == FailureKind::NotFound => {}
            Err(failure) => self.report.0.push(unreadable(failure)),
        }
        self.trail.push(Visit { path: path.clone(), height: 0 });
        self.blueprint(&path, &content)
    }

    /// Whether the file being read is the top blueprint, and no module.
    pub fn is_at_top(&self) -> bool {
        self.trail.len() == 1
    }

    fn blueprint(&mut self, path: &str, content: &[u8]) -> Option<Blueprint> {
        let root = document::parse(path, content, self.limits, &mut self.report.0)?;
        // A file with no mark at all is most likely a native one that lacks its version.
        let format = Format::of(&root).unwrap_or(Format::Native);
        let mut blueprint = Blueprint {
            format: format.name().to_owned(),
            folder: folder_of(path).to_owned(),
            ..Blueprint::default()
        };
        match format {
            Format::Native => native::read(&root, &mut blueprint, self)?,
            Format::CloudFormation => cloudformation::read(&root, &mut blueprint, self)?,
            Format::Cloudify => cloudify::read(&root, &mut blueprint, self)?,
            Format::Hot => hot::read(&root, &mut blueprint, self)?,
        }
        if matches!(format, Format::Hot | Format::CloudFormation) {
            hot::apply_defaults(&mut blueprint, self);
        }
        Some(blueprint)
    }

    /// The blueprint at `path` from `folder`. None if it cannot be read, which is then reported.
    pub fn module(&mut self, folder: &str, path: &str, at: &Span) -> Option<Arc<Blueprint>> {
        let module = self.load(folder, path).map_err(|it| self.report.0.push(it.at(at))).ok()?;
        let parent = self.trail.last_mut()?;
        parent.height = parent.height.max(module.height + 1);
        module.blueprint
    }

    fn load(&mut self, folder: &str, path: &str) -> Result<Module, Box<Diagnostic>> {
        let given = join(folder, path).map_err(unreadable)?;
        if let Some(module) = self.modules.get(&given) {
            return self.check_depth(module.height).map(|()| module.clone());
        }
        let (path, content) = self.open(&given).map_err(unreadable)?;
        self.check_cycle(&path)?;
        let module = match self.modules.get(&path).cloned() {
            Some(module) => self.check_depth(module.height).map(|()| module)?,
            None => {
                self.check_depth(0)?;
                self.trail.push(Visit { path: path.clone(), height: 0 });
                let blueprint = self.blueprint(&path, &content).map(Arc::new);
                Module { blueprint, height: self.trail.pop().map_or(0, |visit| visit.height) }
            }
        };
        self.modules.extend([(given, module.clone()), (path, module.clone())]);
        Ok(module)
    }

    /// A path names a file, or a folder with a blueprint in it.
    fn open(&self, path: &str) -> Result<(String, Bytes), Failure> {
        let read = |path: String| self.files.read(&path).map(|content| (path, content));
        read(path.to_owned()).or_else(|failure| {
            ENTRY_NAMES.iter().find_map(|name| read(join(path, name).ok()?).ok()).ok_or(failure)
        })
    }

    fn check_cycle(&self, path: &str) -> Result<(), Box<Diagnostic>> {
        let Some(start) = self.trail.iter().position(|visit| visit.path == path) else {
            return Ok(());
        };
        let cycle: Vec<_> = self.trail[start..].iter().map(|visit| &*visit.path).collect();
        let message = format!("a blueprint uses itself: {} -> {path}", cycle.join(" -> "));
        let help = "move what they share into a blueprint of its own";
        Err(Diagnostic::error("module-cycle", message).help(help).into())
    }

    fn check_depth(&self, below: usize) -> Result<(), Box<Diagnostic>> {
        if self.trail.len() + below <= self.limits.nesting {
            return Ok(());
        }
        let what = format!("modules are nested more than {} deep", self.limits.nesting);
        Err(past_limit(what, "flatten them", "nesting").into())
    }
}

pub(crate) fn folder_of(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

pub(crate) fn unreadable(failure: Failure) -> Diagnostic {
    let code = if failure.kind == FailureKind::NotFound { "missing-file" } else { "bad-file" };
    Diagnostic { help: failure.hint, ..Diagnostic::error(code, failure.message) }
}
