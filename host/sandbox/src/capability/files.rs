//! The blueprint's own files. Reading them needs no grant.

use mortise_model::Failure;
use mortise_model::files::{Files, join};
use wasmtime::component::{HasSelf, Linker};

use super::Reply;
use crate::bindings::files;
use crate::call::Call;
use crate::scope::Mode;

/// Longer than any file system allows.
const LONGEST_PATH: usize = 4096;

pub(super) fn link(linker: &mut Linker<Call>) -> wasmtime::Result<()> {
    files::add_to_linker::<_, HasSelf<_>>(linker, |call| call)
}

impl Call {
    fn with_files<T>(
        &self,
        action: &str,
        path: &str,
        unit: &str,
        look: impl FnOnce(&dyn Files, &str) -> Result<Vec<T>, Failure>,
    ) -> Reply<Vec<T>> {
        let mut used = self.scope.begin("files", action, path)?;
        let subject = match self.scope.needs(Mode::Pure) {
            Ok(subject) => subject,
            Err(refusal) => return Ok(Err(used.refuse("read files", refusal).into())),
        };
        // A path that leads out usually comes from the blueprint, so the plugin gets the failure
        // to place at the right line.
        let inside = match path.len() {
            ..=LONGEST_PATH => join("", path),
            length => Err(crate::code::invalid(format!("a path of {length} bytes is too long"))),
        };
        used.record.allowed = inside.is_ok();
        let result = inside.and_then(|path| look(&*subject.reach.files, &path));
        used.end_with(&result, |found| format!("{} {unit}", found.len()));
        Ok(result.map_err(Into::into))
    }
}

impl files::Host for Call {
    fn read(&mut self, path: String) -> Reply<Vec<u8>> {
        self.with_files("read", &path, "bytes", |files, path| files.read(path).map(Vec::from))
    }

    fn walk(&mut self, folder: String) -> Reply<Vec<String>> {
        self.with_files("walk", &folder, "files", |files, folder| files.walk(folder))
    }
}
