//! Readers that turn files into blueprints, and the folders and archives that hold those files.
//!
//! [`document`] reads YAML and JSON with the place of every value. Each format is a reader on top
//! of it, which reports every mistake that it finds and still gives what it could read.

mod archive;
mod cloudformation;
mod cloudify;
mod convert;
pub mod document;
mod entry;
mod fields;
mod folder;
mod foreign;
mod format;
mod given;
mod hosts;
mod hot;
mod ignore;
pub mod inventory;
mod lock;
mod native;
mod reading;
mod tally;

pub use archive::{pack, unpack};
pub use convert::{Conversion, Nested, convert};
pub use entry::find_entry;
pub use folder::Folder;
pub use given::read_inputs;
pub use hot::{Environments, Place, path_of_location};
pub use lock::{Lock, LockedPlugin};
pub use native::schema;
pub use reading::Formats;

fn limit_help(fix: &str, setting: &str) -> String {
    format!("{fix}, or raise `limits.{setting}` in config.toml")
}

fn regex(pattern: &str) -> regex::Regex {
    regex::Regex::new(pattern).expect("the pattern is a constant")
}
