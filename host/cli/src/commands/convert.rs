//! `convert`. It needs no plugin and no store, so it asks no service.

use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use mortise_formats::{Conversion, Nested, convert};
use mortise_model::Diagnostic;
use mortise_service::Error;
use serde_json::json;

use super::source::{Inputs, Source};
use crate::context::Context;
use crate::problem::{Exit, Problem, Result};
use crate::render::text::bold;
use crate::render::words::count;

#[derive(clap::Args)]
pub struct Convert {
    /// The template, or its folder
    file: PathBuf,
    /// Write to a new .yaml file, or with its modules and files to a new folder [default: stdout]
    #[arg(short, long, value_name = "PATH")]
    out: Option<PathBuf>,
    /// Apply a Heat environment's `resource_registry` and `parameter_defaults`
    #[arg(long = "inputs", value_name = "FILE")]
    environments: Vec<PathBuf>,
}

impl Convert {
    pub fn run(self, context: &Context) -> Result {
        let source = Source::open(context, &self.file)?;
        let root = source.root.clone();
        let has_environment = !self.environments.is_empty();
        let (submission, mistakes) =
            source.submission(context, Inputs::of_files(self.environments))?;
        if !mistakes.is_empty() {
            return Err(Error::invalid(mistakes).into());
        }
        let folder = self.out.as_deref().filter(|out| !is_file_name(out));
        // A nested template that is kept would be read without the environment.
        let has_room = folder.is_some() || (self.out.is_none() && context.screen.json);
        let nested = if has_room || has_environment { Nested::Converted } else { Nested::Kept };
        let (files, limits) = (&*submission.files, &context.config()?.limits);
        let quoted = |mut found: Vec<Diagnostic>| {
            mortise_engine::quote(&mut found, |path| files.read(path).ok());
            found
        };
        let mut conversion = convert(&submission.entry, files, nested, limits)
            .map_err(|found| Error::invalid(quoted(found)))?;
        conversion.warnings = quoted(conversion.warnings);
        if !has_room && conversion.blueprints.len() > 1 {
            let problem = Problem::invalid("this becomes several files, one for each module");
            return Err(problem.help("write them to a folder with `--out FOLDER`"));
        }
        // The rest are the environment's, which has been applied.
        conversion.needs.retain(|path| root.join(path).is_file());
        if folder.is_none() && !conversion.needs.is_empty() {
            let warning = Diagnostic::warning(
                "needs-files",
                "the blueprint uses other files of the source's folder",
            );
            conversion
                .warnings
                .push(warning.help("keep it there, or copy them too with `--out FOLDER`"));
        }
        let Conversion { format, blueprints, needs, warnings } = &conversion;
        match (folder, &self.out) {
            (Some(folder), _) => write_folder(folder, &conversion, &root)?,
            (None, Some(file)) => write_new(file, &blueprints[0])?,
            (None, None) => {}
        }
        context.screen.diagnose(warnings);
        let out = self.out.as_ref().map(|out| out.display().to_string());
        match &out {
            _ if context.screen.json => context.screen.document(&json!({
                "format": format,
                "blueprint": blueprints[0],
                "modules": blueprints.iter().skip(1).collect::<indexmap::IndexMap<_, _>>(),
                "files": needs,
                "out": out,
                "diagnostics": warnings,
            })),
            None => context.screen.write(&blueprints[0]),
            Some(out) => {
                let files = blueprints.len() + folder.map_or(0, |_| needs.len());
                context.screen.say(&[spans!["Wrote ", bold(out), ": ", count(files, "file")]]);
            }
        }
        Ok(Exit::Success)
    }
}

fn is_file_name(out: &Path) -> bool {
    out.extension().is_some_and(|extension| extension == "yaml" || extension == "yml")
}

fn write_folder(folder: &Path, conversion: &Conversion, source: &Path) -> Result<()> {
    if folder.is_file() || fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_some()) {
        return Err(in_the_way(folder));
    }
    for path in &conversion.needs {
        let copy = folder.join(path);
        make_room(&copy)?;
        fs::copy(source.join(path), &copy).map_err(Problem::cannot("write", &copy))?;
    }
    // The top blueprint goes last, so that a folder that has one is whole.
    conversion
        .blueprints
        .iter()
        .rev()
        .try_for_each(|(path, text)| write_new(&folder.join(path), text))
}

fn write_new(path: &Path, text: &str) -> Result<()> {
    make_room(path)?;
    match File::create_new(path).and_then(|mut file| file.write_all(text.as_bytes())) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Err(in_the_way(path)),
        written => written.map_err(Problem::cannot("write", path)),
    }
}

fn make_room(file: &Path) -> Result<()> {
    let folder = file.parent().unwrap_or(file);
    fs::create_dir_all(folder).map_err(Problem::cannot("make", folder))
}

fn in_the_way(path: &Path) -> Problem {
    Problem::invalid(format!("{} exists, and `convert` overwrites nothing", path.display()))
        .help("name a new file, or a new or empty folder")
}
