//! The folder that holds the store, the key, the settings and the plugins.

use std::env;
use std::fs::DirBuilder;
use std::os::unix::fs::DirBuilderExt;
use std::path::{self, PathBuf};

use directories::BaseDirs;

use crate::problem::{Problem, Result};

/// The plugin directory, in the home.
pub const PLUGINS: &str = "plugins";
pub const GRANTS: &str = "grants.toml";

/// Its paths are absolute, since commands on local machines run in other folders.
pub struct Home {
    pub folder: PathBuf,
    pub cache: PathBuf,
}

impl Home {
    pub fn locate() -> Result<Self> {
        let folder = from_env("MORTISE_HOME")?
            .or_else(|| Some(BaseDirs::new()?.data_local_dir().join("mortise")))
            .ok_or_else(|| {
                Problem::invalid("this user has no home folder to keep the store in")
                    .help("set MORTISE_HOME to a folder of its own")
            })?;
        // Made here so that it is private, whichever part first writes in it. If it cannot be
        // made, a command that needs it says so, and `check` works without it.
        DirBuilder::new().recursive(true).mode(0o700).create(&folder).ok();
        let cache = from_env("MORTISE_CACHE")?.unwrap_or_else(|| folder.join("cache"));
        Ok(Self { folder, cache })
    }
}

fn from_env(name: &str) -> Result<Option<PathBuf>> {
    let value = env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    value.map(|value| path::absolute(&value).map_err(Problem::cannot("find", &value))).transpose()
}
