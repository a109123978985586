//! A blueprint's folder on disk.

use std::collections::HashSet;
use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use bytes::Bytes;
use mortise_model::diagnostic::nearest;
use mortise_model::files::{Files, join, missing};
use mortise_model::{Failure, FailureKind, Limits, locked};

use crate::document;
use crate::ignore::{self, Ignore};
use crate::tally::Tally;

/// Reads a file only when asked for it. What `walk` leaves out cannot be read either, so a
/// blueprint behaves the same from its folder and from an archive of it.
pub struct Folder {
    /// With its links resolved.
    root: PathBuf,
    limits: Limits,
    ignore: Ignore,
    /// The files that have been read, and their bytes, which together are held to the limits.
    read: Mutex<(HashSet<String>, Tally)>,
}

impl Folder {
    pub fn open(root: &Path, limits: &Limits) -> Result<Self, Failure> {
        // The parent of a bare file name is the empty path.
        let root = if root.as_os_str().is_empty() { Path::new(".") } else { root };
        let shown = root.display().to_string();
        let root = root.canonicalize().map_err(|error| unreadable(&shown, &error))?;
        if !root.is_dir() {
            return Err(invalid(&shown, "is not a folder").hint("name the blueprint's folder"));
        }
        let read = Mutex::new((HashSet::new(), Tally::new(limits)));
        let mut folder = Self { root, limits: limits.clone(), ignore: Ignore::default(), read };
        match folder.read(ignore::FILE_NAME) {
            Ok(content) => {
                let text = document::decode(&ignore::FILE_NAME.into(), &content).map_err(|_| {
                    invalid(ignore::FILE_NAME, "is not text").hint("save it as UTF-8")
                })?;
                folder.ignore = Ignore::parse(&text)?;
            }
            Err(failure) if failure.kind == FailureKind::NotFound => {}
            Err(failure) => return Err(failure),
        }
        Ok(folder)
    }

    /// Where a cleaned path really leads, which is inside the root.
    fn resolve(&self, path: &str) -> Result<(PathBuf, Metadata), Failure> {
        let real = self.root.join(path).canonicalize().map_err(|error| match error.kind() {
            ErrorKind::NotFound | ErrorKind::NotADirectory => self.missing(path),
            _ => unreadable(path, &error),
        })?;
        if !real.starts_with(&self.root) {
            return Err(invalid(path, "leads out of the blueprint's folder through a link")
                .hint("copy what it leads to into the folder, or name it in .mortiseignore"));
        }
        let metadata = real.metadata().map_err(|error| unreadable(path, &error))?;
        Ok((real, metadata))
    }

    fn count(&self, path: &str, size: u64) -> Result<(), Failure> {
        let (paths, tally) = &mut *locked(&self.read);
        if !paths.contains(path) {
            let mut with_it = tally.clone();
            with_it.file(path, size)?;
            *tally = with_it;
            paths.insert(path.to_owned());
        }
        Ok(())
    }

    /// Mends the path a name at a time, which spares a walk of the whole folder.
    fn missing(&self, path: &str) -> Failure {
        let near = path.split('/').try_fold(String::new(), |so_far, name| {
            let real = self.root.join(&so_far).canonicalize().ok();
            let entries = fs::read_dir(real.filter(|real| real.starts_with(&self.root))?).ok()?;
            let names = entries.flatten().filter_map(|entry| entry.file_name().into_string().ok());
            let names: Vec<String> = names.take(self.limits.bundle_files).collect();
            let exact = names.iter().map(String::as_str).find(|known| *known == name);
            join(&so_far, exact.or_else(|| nearest(name, names.iter().map(String::as_str)))?).ok()
        });
        match near {
            Some(near) if near == path => missing(path, []).hint("it is a link that leads nowhere"),
            Some(near) => missing(path, []).hint(format!("did you mean `{near}`?")),
            None => missing(path, []),
        }
    }

    /// `above` has the real places of the folders that lead here.
    fn descend(
        &self,
        folder: &str,
        above: &mut Vec<PathBuf>,
        tally: &mut Tally,
        found: &mut Vec<String>,
    ) -> Result<(), Failure> {
        for entry in fs::read_dir(self.root.join(folder)).map_err(|it| unreadable(folder, &it))? {
            let entry = entry.map_err(|error| unreadable(folder, &error))?;
            let name = entry.file_name();
            let path = Path::new(folder).join(&name).to_string_lossy().into_owned();
            if self.ignore.names(&path, entry.path().is_dir()) {
                continue;
            }
            let not_text = || invalid(&path, "has a name that is not UTF-8").hint("rename it");
            let path = join(folder, name.to_str().ok_or_else(not_text)?)?;
            let (real, metadata) = self.resolve(&path)?;
            if metadata.is_file() {
                tally.file(&path, metadata.len())?;
                found.push(path);
            } else if above.contains(&real) || above.len() > self.limits.nesting {
                return Err(invalid(&path, "links to a folder that it is in, or is too deep")
                    .hint("remove it, or name it in .mortiseignore"));
            } else if metadata.is_dir() {
                tally.folder()?;
                above.push(real);
                self.descend(&path, above, tally, found)?;
                above.pop();
            }
        }
        Ok(())
    }
}

impl Files for Folder {
    fn read(&self, path: &str) -> Result<Bytes, Failure> {
        let path = join("", path)?;
        let (real, metadata) = self.resolve(&path)?;
        // Before it is opened, since opening a pipe waits for a writer.
        if !metadata.is_file() {
            let what = if metadata.is_dir() { "is a folder" } else { "is not a regular file" };
            return Err(invalid(&path, what).hint("name a file"));
        }
        if self.ignore.hides(&path, false) {
            return Err(invalid(&path, "is left out of the blueprint")
                .hint("take it out of .mortiseignore; .git is always left out"));
        }
        self.count(&path, metadata.len())?;
        let mut content = Vec::with_capacity(metadata.len() as usize);
        File::open(real)
            .and_then(|file| file.take(metadata.len()).read_to_end(&mut content))
            .map_err(|error| unreadable(&path, &error))?;
        Ok(content.into())
    }

    fn walk(&self, folder: &str) -> Result<Vec<String>, Failure> {
        let folder = join("", folder)?;
        let mut found = Vec::new();
        let hidden = !folder.is_empty() && self.ignore.hides(&folder, true);
        match self.resolve(&folder) {
            Ok((real, metadata)) if metadata.is_dir() && !hidden => {
                self.descend(&folder, &mut vec![real], &mut Tally::new(&self.limits), &mut found)?;
            }
            Err(failure) if failure.kind != FailureKind::NotFound => return Err(failure),
            _ => {}
        }
        found.sort_unstable();
        Ok(found)
    }
}

fn invalid(path: &str, why: &str) -> Failure {
    Failure::new(FailureKind::Invalid, format!("`{path}` {why}"))
}

fn unreadable(path: &str, error: &io::Error) -> Failure {
    let (kind, hint) = match error.kind() {
        ErrorKind::NotFound => (FailureKind::NotFound, "check the path"),
        ErrorKind::PermissionDenied => (FailureKind::Denied, "check its owner and permissions"),
        _ => (FailureKind::Invalid, "check the path, and any links in it"),
    };
    Failure::new(kind, format!("cannot read `{path}`: {error}")).hint(hint)
}
