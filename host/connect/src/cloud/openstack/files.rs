//! `clouds.yaml`, and the files that add to it.

use std::collections::BTreeSet;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use mortise_model::{Failure, FailureKind};

use super::document::{self, Mistake, Node, Value};
use super::options::Options;
use crate::{describe, variable};

/// Each with the variable that names another file in its stead.
const CLOUDS: (&str, Option<&str>) = ("clouds", Some("OS_CLIENT_CONFIG_FILE"));
const SECURE: (&str, Option<&str>) = ("secure", Some("OS_CLIENT_SECURE_FILE"));
const PUBLIC: (&str, Option<&str>) = ("clouds-public", None);

struct File {
    path: PathBuf,
    root: Rc<Node>,
}

/// `clouds.yaml` and then `secure.yaml`, if they exist.
pub(super) struct Files(Vec<File>);

/// A map of options, and the file that it is in.
type Layer = (PathBuf, Rc<Node>);

impl Files {
    pub fn read() -> Result<Self, Failure> {
        Ok(Self([first(CLOUDS)?, first(SECURE)?].into_iter().flatten().collect()))
    }

    pub fn clouds(&self) -> BTreeSet<&str> {
        let maps = self.0.iter().filter_map(|file| file.root.get("clouds")?.map());
        maps.flat_map(|map| map.keys().map(String::as_str)).collect()
    }

    /// The files that were read, or else where they were sought.
    pub fn places(&self) -> String {
        match CLOUDS.1.and_then(|name| Some((name, variable(name)?))) {
            Some((name, path)) if !Path::new(&path).exists() => {
                format!("{path}, which {name} names and which does not exist")
            }
            _ if self.0.is_empty() => {
                format!("clouds.yaml, which is in none of {}", listed(&folders(), ", "))
            }
            _ => listed(self.0.iter().map(|file| &file.path), " and "),
        }
    }

    /// `region` picks among the cloud's `regions`, each of which may have options of its own.
    pub fn options(&self, cloud: &str, region: Option<&str>) -> Result<Options, Failure> {
        let mut layers: Vec<_> = self.0.iter().filter_map(|it| it.entry("clouds", cloud)).collect();
        let paths = listed(layers.iter().map(|(path, _)| path), " and ");
        let blank = Options::of_file(format!("cloud `{cloud}` in {paths}"));
        let own = flatten(blank.clone(), &layers)?;
        if let Some(vendor) = own.get("profile")? {
            match first(PUBLIC)?.and_then(|file| file.entry("public-clouds", vendor)) {
                Some(layer) => layers.insert(0, layer),
                None if own.has("auth_url") => {}
                None => {
                    return Err(own
                        .wrong(
                            "profile",
                            &format!("is `{vendor}`, which is in no clouds-public.yaml"),
                        )
                        .hint("Mortise has no vendors' profiles built in, so add `auth_url`"));
                }
            }
        }
        let regions = layers.iter().rev().find_map(|(path, it)| Some((path, it.get("regions")?)));
        let mut options = flatten(blank, &layers)?;
        if let Some((path, regions)) = regions {
            let Value::List(regions) = &regions.value else {
                return Err(mistake(path, regions.line, "`regions` must be a list"));
            };
            let wanted = region.or(options.get("region_name")?).map(str::to_owned);
            let mut named = regions
                .iter()
                .filter_map(|entry| Some((entry.get("name").unwrap_or(entry).text()?, entry)));
            if let Some((name, entry)) =
                named.find(|(name, _)| wanted.as_ref().is_none_or(|wanted| wanted == name))
            {
                options.set("region_name", Some(name), place(path, entry.line));
                if let Some(values) = entry.get("values") {
                    options = flatten(options, &[(path.clone(), values.clone())])?;
                }
            }
        }
        Ok(options)
    }
}

impl File {
    fn entry(&self, section: &str, name: &str) -> Option<Layer> {
        Some((self.path.clone(), self.root.get(section)?.get(name)?.clone()))
    }
}

/// What is under `auth` may as well be written beside it, where it counts for more.
fn flatten(mut options: Options, layers: &[Layer]) -> Result<Options, Failure> {
    for (path, layer) in layers {
        for node in layer.get("auth").into_iter().chain([layer]) {
            let entries = match &node.value {
                Value::Map(entries) => entries,
                Value::Null => continue,
                _ => return Err(mistake(path, node.line, "`key: value` lines belong here")),
            };
            for (key, value) in entries.iter().filter(|(_, it)| !matches!(it.value, Value::Null)) {
                options.set(key, value.text(), place(path, value.line));
            }
        }
    }
    Ok(options)
}

fn folders() -> Vec<PathBuf> {
    let shared = variable("XDG_CONFIG_DIRS").unwrap_or_else(|| "/etc/xdg".into());
    let bases = (variable("XDG_CONFIG_HOME").map(PathBuf::from).into_iter())
        .chain(std::env::home_dir().map(|home| home.join(".config")))
        .chain(std::env::split_paths(&shared))
        .chain(["/etc".into()]);
    let here = std::env::current_dir().ok();
    let mut folders: Vec<_> =
        here.into_iter().chain(bases.map(|it| it.join("openstack"))).collect();
    folders.dedup();
    folders
}

/// A file that is there but broken is an error, since the next one could be another account's.
fn first((stem, named_by): (&str, Option<&str>)) -> Result<Option<File>, Failure> {
    let within = |folder: PathBuf| {
        ["yaml", "yml", "json"].map(|ending| folder.join(format!("{stem}.{ending}")))
    };
    let paths = match named_by.and_then(variable) {
        Some(path) => vec![path.into()],
        None => folders().into_iter().flat_map(within).collect(),
    };
    // A folder that may not be entered hides its files, and is passed over.
    let Some(path) = paths.into_iter().find(|path| path.exists()) else { return Ok(None) };
    let text = std::fs::read_to_string(&path).map_err(|error| {
        let (why, fix) = match error.kind() {
            ErrorKind::InvalidData => ("it is not UTF-8".into(), "save it as UTF-8"),
            _ => (describe(&error), "let the user that Mortise runs as read it"),
        };
        Failure::new(FailureKind::Invalid, format!("cannot read {}: {why}", path.display()))
            .hint(fix)
    })?;
    let root =
        document::parse(&text).map_err(|Mistake { line, what }| mistake(&path, line, &what))?;
    let clouds = root.get("clouds").or(root.get("public-clouds")).unwrap_or(&root);
    match &clouds.value {
        Value::Null => {}
        Value::Map(_) if !Rc::ptr_eq(clouds, &root) => {}
        Value::Map(sections) if sections.values().all(|it| it.get("auth").is_none()) => {}
        _ => return Err(mistake(&path, clouds.line, "each cloud belongs by name under `clouds:`")),
    }
    Ok(Some(File { path, root }))
}

fn place(path: &Path, line: usize) -> String {
    format!("{}:{line}", path.display())
}

fn mistake(path: &Path, line: usize, what: &str) -> Failure {
    Failure::new(FailureKind::Invalid, format!("{}: {what}", place(path, line)))
        .hint("mend that line; indent with spaces, and put a password in quotes")
}

fn listed<'a>(paths: impl IntoIterator<Item = &'a PathBuf>, between: &str) -> String {
    paths.into_iter().map(|path| path.to_string_lossy()).collect::<Vec<_>>().join(between)
}
