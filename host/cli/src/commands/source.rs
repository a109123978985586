//! The arguments that name a blueprint, its inputs and its inventory, and reading them from disk.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use indexmap::IndexMap;
use mortise_formats::{Environments, Folder, Place, find_entry, read_inputs};
use mortise_model::blueprint::Given;
use mortise_model::{Address, DeploymentName, Diagnostic};
use mortise_service::{Error, Goal, Submission, UpOptions};

use super::inventory;
use crate::context::Context;
use crate::problem::{Problem, Result};

#[derive(clap::Args, Default)]
pub struct Inputs {
    /// Give an input a value
    #[arg(short = 'i', long = "input", value_name = "KEY=VALUE")]
    values: Vec<String>,
    /// Read inputs from a YAML or JSON file, or a Heat environment; a later file wins, and -i wins over all
    #[arg(long = "inputs", value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Read existing hosts from an Ansible inventory: a file, a folder, or a list such as `a,b`
    /// [default: the deployment's own]
    #[arg(long = "inventory", value_name = "PATH")]
    inventories: Vec<PathBuf>,
    /// Where to deploy [default: the deployment's own target, or local]
    #[arg(long)]
    target: Option<String>,
}

impl Inputs {
    pub fn of_files(files: Vec<PathBuf>) -> Self {
        Self { files, ..Self::default() }
    }
}

/// What `plan`, `up` and `import` share.
#[derive(clap::Args)]
pub struct Deploy {
    /// The deployment [default: the folder's name for blueprint.*, or else the file's]
    #[arg(long)]
    pub name: Option<DeploymentName>,
    #[command(flatten)]
    inputs: Inputs,
    /// Trust the record, and do not read what exists
    #[arg(long)]
    no_refresh: bool,
    /// Move from the plugins that the deployment has pinned to the installed ones
    #[arg(long)]
    upgrade_plugins: bool,
}

impl Deploy {
    /// The ids of the arguments that only make sense with a blueprint, besides `name`.
    pub const NEED_BLUEPRINT: [&str; 6] =
        ["values", "files", "inventories", "target", "no_refresh", "upgrade_plugins"];

    pub fn goal(
        self,
        context: &Context,
        path: &Path,
        imports: IndexMap<Address, String>,
    ) -> Result<(DeploymentName, Goal)> {
        let source = Source::open(context, path)?;
        let name = self.name.map_or_else(|| source.default_name(), Ok)?;
        let (submission, mistakes) = source.submission(context, self.inputs)?;
        if mistakes.iter().any(Diagnostic::is_error) {
            return Err(Error::invalid(mistakes).into());
        }
        context.screen.tell(&context.screen.diagnostics(&mistakes));
        let options = UpOptions {
            skip_refresh: self.no_refresh,
            upgrade_plugins: self.upgrade_plugins,
            imports,
        };
        Ok((name, Goal::Up(Box::new(submission), options)))
    }
}

/// A blueprint's folder, and the top file in it.
pub struct Source {
    pub root: PathBuf,
    pub folder: Folder,
    entry: String,
}

impl Source {
    pub fn open(context: &Context, path: &Path) -> Result<Self> {
        let real = path.canonicalize().map_err(|error| {
            Problem::cannot("read", path)(error).help("name a blueprint's file, or its folder")
        })?;
        let (root, entry) = match (real.parent(), real.file_name()) {
            (Some(parent), Some(file)) if !real.is_dir() => {
                (parent.to_owned(), Some(file.to_string_lossy().into_owned()))
            }
            _ => (real, None),
        };
        context.screen.blueprint_is_in(Some(&root));
        let folder = Folder::open(&root, &context.config()?.limits)?;
        let entry = entry.map_or_else(|| find_entry(&folder), Ok)?;
        Ok(Self { root, folder, entry })
    }

    pub fn entry(&self) -> &str {
        &self.entry
    }

    pub fn default_name(&self) -> Result<DeploymentName> {
        default_name(&self.root.join(&self.entry))
    }

    /// With what is wrong in the files of inputs and in the inventory.
    pub fn submission(
        self,
        context: &Context,
        given: Inputs,
    ) -> Result<(Submission, Vec<Diagnostic>)> {
        let limits = &context.config()?.limits;
        let (mut inputs, mut mistakes) = (IndexMap::new(), Vec::new());
        let mut environments = Environments::default();
        for path in &given.files {
            // One byte past the limit is enough for it to be refused.
            let mut bytes = Vec::new();
            File::open(path)
                .and_then(|file| {
                    file.take(limits.file_bytes.saturating_add(1)).read_to_end(&mut bytes)
                })
                .map_err(Problem::cannot("read", path))?;
            let name = path.display().to_string();
            let read = match Environments::is_one(&bytes, &self.entry, &self.folder, limits) {
                true => environments.add(&name, place(path, &self.root), &bytes, limits),
                false => read_inputs(&name, &bytes, limits),
            };
            match read {
                Ok(values) => inputs.extend(values),
                Err(found) => mistakes.extend(found),
            }
            context.screen.places().as_typed.push(name);
        }
        for (index, pair) in given.values.iter().enumerate() {
            // The text is not repeated, since it may be a secret.
            let (key, value) =
                pair.split_once('=').filter(|(key, _)| !key.is_empty()).ok_or_else(|| {
                    Problem::usage(format!("`-i` number {} is not KEY=VALUE", index + 1))
                        .help("write it like `-i size=small`, or use `--inputs FILE` for a file")
                })?;
            inputs.insert(key.to_owned(), Given { value: value.into(), span: None });
        }
        let mut inventory = None;
        if !given.inventories.is_empty() {
            let (read, found) = inventory::read_for_login(context, &given.inventories)?;
            mistakes.extend(found);
            inventory = Some(read);
        }
        let submission = Submission {
            entry: self.entry,
            files: environments.over(Arc::new(self.folder)),
            inputs,
            inventory,
            target: given.target,
            origin: self.root.to_str().map(str::to_owned),
        };
        Ok((submission, mistakes))
    }
}

/// Where an environment file is, as seen from the blueprint's folder.
fn place(file: &Path, root: &Path) -> Place {
    let file = file.canonicalize().unwrap_or_else(|_| file.to_owned());
    let names = |path: &Path| -> Vec<_> {
        path.iter().map(|it| it.to_string_lossy().into_owned()).collect()
    };
    if let Ok(inside) = file.strip_prefix(root) {
        return Place::Inside(names(inside).join("/"));
    }
    let (folder, root) = (names(file.parent().unwrap_or(&file)), names(root));
    let shared = folder.iter().zip(&root).take_while(|(a, b)| a == b).count();
    let up = vec!["..".to_owned(); folder.len() - shared];
    Place::Outside { top: [&up, &root[shared..]].concat().join("/") }
}

fn default_name(file: &Path) -> Result<DeploymentName> {
    let name = match file.file_stem() {
        Some(stem) if stem == "blueprint" => file.parent().and_then(Path::file_name),
        stem => stem,
    };
    name.unwrap_or_default().to_string_lossy().parse().map_err(|error| {
        Problem::usage(format!("{error}")).help("choose a name with `--name NAME`")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_deployment_is_named_for_its_file_or_for_the_folder_of_a_blueprint_file() {
        let name = |path| default_name(Path::new(path)).map(|name| name.to_string());
        assert_eq!(name("/src/cellar/blueprint.yaml").unwrap(), "cellar");
        assert_eq!(name("/src/cellar/blueprint.json").unwrap(), "cellar");
        assert_eq!(name("/src/cellar/shop.v2.yaml").unwrap(), "shop.v2");
        for path in ["/my shop/blueprint.yaml", "/blueprint.yaml"] {
            assert!(name(path).unwrap_err().help.unwrap().contains("--name"));
        }
    }
}
