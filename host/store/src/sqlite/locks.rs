//! Who is alive, by file locks: the kernel frees them when a process dies, however it dies.
//!
//! A lock belongs to an open file and not to a process, so two in one process conflict as well.
//! Files are opened close-on-exec, so a daemon that a run starts holds none.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use mortise_model::peers::{Hold, Standing};
use mortise_model::store::{Holder, StoreError, StoreResult};
use mortise_model::{DeploymentName, Digest};

use crate::disk::{self, cannot};

/// Held until it is dropped.
pub(super) struct Lock(File);

impl Drop for Lock {
    /// Closing is not enough: a child between fork and exec has the file open too.
    fn drop(&mut self) {
        self.0.unlock().ok();
    }
}

impl Lock {
    fn try_take(file: File) -> io::Result<Option<Self>> {
        match file.try_lock() {
            Ok(()) => Ok(Some(Self(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }
}

/// A name that is held. Its file goes with it, since there is no end of names.
pub(super) struct Named {
    home: PathBuf,
    path: PathBuf,
    _lock: Lock,
}

impl Hold for Named {
    fn standing(&self) -> Standing {
        Standing::Sure
    }
}

impl Drop for Named {
    /// Behind the gate, so that nobody locks a file that has just lost its name.
    fn drop(&mut self) {
        if let Ok(_gate) = Gate::enter(&self.home) {
            fs::remove_file(&self.path).ok();
        }
    }
}

/// The sole right to take or test locks, for the moment that it takes.
///
/// Testing a lock means taking it. Behind the gate, that cannot make another's attempt fail, and
/// nobody sees a lease before its holder's name is written.
pub(super) struct Gate {
    folder: PathBuf,
    _lock: Lock,
}

impl Gate {
    pub fn enter(home: &Path) -> StoreResult<Self> {
        let folder = home.join("locks");
        disk::make_private_folder(&folder)?;
        let file = File::open(&folder).map_err(cannot("open", &folder))?;
        file.lock().map_err(cannot("lock", &folder))?;
        Ok(Self { folder, _lock: Lock(file) })
    }

    pub fn lease(&self, deployment: &DeploymentName, holder: &Holder) -> StoreResult<Lock> {
        let path = self.lease_file(deployment);
        let Some(mut lock) = Lock::try_take(open(&path)?).map_err(cannot("lock", &path))? else {
            return Err(StoreError::Held(named_in(&path)?));
        };
        let name = serde_json::to_vec(holder).expect("a holder is plain data");
        (lock.0.set_len(0).and_then(|()| lock.0.write_all(&name)))
            .map_err(cannot("write", &path))?;
        Ok(lock)
    }

    pub fn holder(&self, deployment: &DeploymentName) -> StoreResult<Option<Holder>> {
        holder_of(&self.lease_file(deployment))
    }

    pub fn hold(&self, name: &str) -> StoreResult<Option<Named>> {
        let path = self.folder.join(format!("{}.hold", Digest::of(name.as_bytes()).hex()));
        let lock = Lock::try_take(open(&path)?).map_err(cannot("lock", &path))?;
        Ok(lock.map(|lock| Named { home: self.folder.with_file_name(""), path, _lock: lock }))
    }

    /// Fails with `Held` while a run is live, and also while the store is open anywhere.
    pub fn require_closed(&self, database: &Path) -> StoreResult<()> {
        if let Some(holder) = self.any_holder()? {
            return Err(StoreError::Held(holder));
        }
        let path = self.folder.join("open");
        match Lock::try_take(open(&path)?).map_err(cannot("lock", &path))? {
            Some(_free) => Ok(()),
            None => Err(StoreError::Other(format!(
                "another process, such as `mortise serve`, has {} open: stop it, then try again",
                database.display()
            ))),
        }
    }

    fn any_holder(&self) -> StoreResult<Option<Holder>> {
        for entry in fs::read_dir(&self.folder).map_err(cannot("read", &self.folder))? {
            let path = entry.map_err(cannot("read", &self.folder))?.path();
            if path.extension().is_some_and(|extension| extension == "lease")
                && let Some(holder) = holder_of(&path)?
            {
                return Ok(Some(holder));
            }
        }
        Ok(None)
    }

    /// Says that the store is open, for as long as the lock is kept.
    pub fn mark_open(&self) -> StoreResult<Lock> {
        let path = self.folder.join("open");
        let file = open(&path)?;
        file.lock_shared().map_err(cannot("lock", &path))?;
        Ok(Lock(file))
    }

    /// In hex, since some file systems take `Web` and `web` for one name.
    fn lease_file(&self, deployment: &DeploymentName) -> PathBuf {
        self.folder.join(format!("{}.lease", hex::encode(deployment.as_str())))
    }
}

fn open(path: &Path) -> StoreResult<File> {
    File::options().create(true).append(true).open(path).map_err(cannot("open", path))
}

fn holder_of(path: &Path) -> StoreResult<Option<Holder>> {
    let file = match File::open(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        file => file.map_err(cannot("open", path))?,
    };
    match Lock::try_take(file).map_err(cannot("lock", path))? {
        Some(_free) => Ok(None),
        None => named_in(path).map(Some),
    }
}

fn named_in(path: &Path) -> StoreResult<Holder> {
    (fs::read(path).and_then(|name| Ok(serde_json::from_slice(&name)?)))
        .map_err(cannot("read who holds", path))
}
