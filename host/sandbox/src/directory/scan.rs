//! Looks at the plugin directory, reading only the files that have changed.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use futures::{StreamExt, stream};
use mortise_model::{Diagnostic, Digest, Failure, locked};

use super::{Directory, warning};
use crate::code::{Code, Source, invalid};
use crate::host::{Host, off_thread};
use crate::plugin::Sandboxed;
use crate::stamp::Stamp;

/// Each compile already uses every core, and holds much memory.
const COMPILES_AT_ONCE: usize = 4;

pub(super) struct PluginFile {
    pub path: PathBuf,
    pub plugin: Sandboxed,
}

#[derive(Default)]
pub(super) struct Found {
    /// The file that is used comes first.
    pub by_name: BTreeMap<String, Vec<PluginFile>>,
    pub warnings: Vec<Diagnostic>,
}

impl Directory {
    pub(super) async fn scan(&self) -> Found {
        let mut found = Found::default();
        let paths = list(&self.folder).unwrap_or_else(|error| {
            let message = format!("cannot read the plugin directory: {error}");
            let failure = invalid(message).hint("only built-in plugins work until it can be read");
            found.warnings.push(warning("unusable-plugin", Some(&self.folder), failure));
            Vec::new()
        });
        let forget_removed = |path: &PathBuf, _: &mut _| paths.binary_search(path).is_ok();
        locked(&self.files).retain(forget_removed);

        let mut opened =
            stream::iter(paths).map(|path| self.open_file(path)).buffered(COMPILES_AT_ONCE);
        while let Some((path, plugin)) = opened.next().await {
            match plugin {
                Ok(plugin) => {
                    let name = plugin.manifest.name.clone();
                    found.by_name.entry(name).or_default().push(PluginFile { path, plugin });
                }
                Err(failure) => {
                    let name = file_name(&path);
                    let message = format!("`{name}` is not a usable plugin: {}", failure.message);
                    let failure = Failure { message, ..failure };
                    found.warnings.push(warning("unusable-plugin", Some(&path), failure));
                }
            }
        }
        for (name, files) in &mut found.by_name {
            files.sort_by_key(|file| {
                Reverse(semver::Version::parse(&file.plugin.manifest.version).ok())
            });
            found
                .warnings
                .extend(files[1..].iter().map(|unused| duplicate(name, &files[0], unused)));
        }
        found
    }

    async fn open_file(&self, path: PathBuf) -> (PathBuf, Result<Sandboxed, Failure>) {
        let plugin = async { self.plugin(self.code_at(&path).await?).await }.await;
        (path, plugin)
    }

    async fn code_at(&self, path: &Path) -> Result<Arc<Code>, Failure> {
        let metadata = fs::metadata(path).map_err(unreadable)?;
        if !metadata.is_file() {
            return Err(invalid("it is not a file").hint("move it out of the plugin directory"));
        }
        if metadata.len() > self.host.limits.bundle_bytes {
            return Err(invalid("it is larger than `bundle_bytes`")
                .hint("raise that under `[limits]` in config.toml"));
        }
        let stamp = Stamp::from(&metadata);
        let files = || locked(&self.files);
        if let Some((_, code)) = files().get(path).filter(|(seen, _)| *seen == stamp) {
            return Ok(code.clone());
        }
        let key = format!("{}.digest", Digest::of(format!("{path:?} {stamp:?}").as_bytes()).hex());
        let (digest, source) = match remembered(&self.host, &key) {
            Some(digest) => (digest, Source::File(path.to_owned())),
            None => {
                let (host, path) = (self.host.clone(), path.to_owned());
                off_thread(move || take_in(&host, &key, path)).await.map_err(unreadable)?
            }
        };
        let code = self.code(digest, source);
        files().insert(path.to_owned(), (stamp, code.clone()));
        Ok(code)
    }
}

fn list(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let entries = match fs::read_dir(folder) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries?,
    };
    let mut paths = entries.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "wasm"));
    paths.sort();
    Ok(paths)
}

fn remembered(host: &Host, key: &str) -> Option<Digest> {
    let digest = Digest::new(String::from_utf8(host.cache.get(key)?).ok()?);
    host.cache.has(&Code::copy_key(&digest)).then_some(digest)
}

/// Keeps a copy, so that a plugin which was handed out survives the loss of its file.
fn take_in(host: &Host, key: &str, path: PathBuf) -> io::Result<(Digest, Source)> {
    let bytes = fs::read(&path)?;
    let digest = Digest::of(&bytes);
    if !host.cache.put(&Code::copy_key(&digest), &bytes) {
        return Ok((digest, Source::Memory(bytes.into())));
    }
    host.cache.put(key, digest.as_str().as_bytes());
    Ok((digest, Source::File(path)))
}

fn unreadable(error: io::Error) -> Failure {
    invalid(format!("it cannot be read ({error})")).hint("mend its permissions, or remove it")
}

fn duplicate(name: &str, used: &PluginFile, unused: &PluginFile) -> Diagnostic {
    let (first, second) = (file_name(&used.path), file_name(&unused.path));
    let version = &used.plugin.manifest.version;
    let message = format!(
        "`{first}` and `{second}` are both plugin `{name}`; `{first}` (version {version}) is used"
    );
    warning("duplicate-plugin", Some(&unused.path), invalid(message).hint("remove one of them"))
}

fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().display().to_string()
}
