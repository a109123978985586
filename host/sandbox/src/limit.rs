//! The bounds on one call, and the words for breaking each.

use std::time::Duration;

use mortise_model::{Failure, FailureKind, Limits};
use wasmtime::ResourceLimiter;

pub(crate) const INSTANCES: u32 = 128;
pub(crate) const MEMORIES: u32 = 4;
pub(crate) const TABLES: u32 = 16;
pub(crate) const TABLE_ELEMENTS: usize = 100_000;
pub(crate) const HANDLES: usize = 512;
pub(crate) const LOG_LINES: usize = 10_000;
/// Every lookup of a plugin waits while a new file describes itself.
pub(crate) const DESCRIBE_TIME: Duration = Duration::from_secs(15);

/// Enough to read every file of the largest bundle, and then some.
pub(crate) fn capability_uses(limits: &Limits) -> usize {
    limits.bundle_files.saturating_add(10_000)
}

/// A limit that a call went past. As an error of a host function, it ends the call.
#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error("a limit was passed: {self:?}")]
pub(crate) enum Breach {
    Memory,
    Table,
    Handles,
    Cpu,
    Wall,
    Describe,
    Answer,
    Printed,
    LogLines,
    Message,
    Traffic,
    Uses,
}

impl Breach {
    pub fn failure(self, plugin: &str, limits: &Limits) -> Failure {
        let memory = size(limits.plugin_memory_bytes);
        let output = size(limits.plugin_output_bytes);
        let (what, setting) = match self {
            Self::Memory => (format!("needed more than {memory} of memory"), "plugin_memory_bytes"),
            Self::Traffic => {
                (format!("sent and received more than {memory} in one call"), "plugin_memory_bytes")
            }
            Self::Cpu => {
                (format!("computed for more than {} ms", limits.plugin_cpu_ms), "plugin_cpu_ms")
            }
            Self::Wall => {
                (format!("took more than {} ms", limits.plugin_wall_ms), "plugin_wall_ms")
            }
            Self::Answer => (format!("returned more than {output}"), "plugin_output_bytes"),
            Self::Printed => (format!("logged more than {output}"), "plugin_output_bytes"),
            Self::Message => {
                (format!("had a request or reply of more than {output}"), "plugin_output_bytes")
            }
            Self::Uses => {
                let uses = capability_uses(limits);
                (
                    format!("used its capabilities more than {uses} times in one call"),
                    "bundle_files",
                )
            }
            Self::Table => {
                return fixed(plugin, format!("grew a table past {TABLE_ELEMENTS} entries"));
            }
            Self::Describe => {
                return fixed(
                    plugin,
                    format!("took more than {DESCRIBE_TIME:?} to describe itself"),
                );
            }
            Self::Handles => return fixed(plugin, format!("held more than {HANDLES} handles")),
            Self::LogLines => return fixed(plugin, format!("logged more than {LOG_LINES} lines")),
        };
        Failure::new(FailureKind::Fatal, format!("{plugin} {what} (`{setting}`), and was stopped"))
            .hint(format!("if it needs more, raise `{setting}` under `[limits]` in config.toml"))
    }
}

fn fixed(plugin: &str, what: String) -> Failure {
    Failure::new(FailureKind::Fatal, format!("{plugin} {what}, and was stopped"))
        .hint("this limit is fixed, so tell the plugin's author")
}

fn size(bytes: u64) -> String {
    match bytes.trailing_zeros() {
        20..64 => format!("{} MiB", bytes >> 20),
        10..20 => format!("{} KiB", bytes >> 10),
        _ => format!("{bytes} bytes"),
    }
}

/// Counts all the memories of one instance together.
pub(crate) struct Allowance {
    pub memory_left: usize,
}

impl ResourceLimiter for Allowance {
    fn memory_growing(
        &mut self,
        now: usize,
        to: usize,
        _: Option<usize>,
    ) -> wasmtime::Result<bool> {
        let growth = to.saturating_sub(now);
        self.memory_left = self.memory_left.checked_sub(growth).ok_or(Breach::Memory)?;
        Ok(true)
    }

    fn memory_grow_failed(&mut self, error: wasmtime::Error) -> wasmtime::Result<()> {
        Err(error.context("it could not be given more memory"))
    }

    fn table_growing(&mut self, _: usize, to: usize, _: Option<usize>) -> wasmtime::Result<bool> {
        if to > TABLE_ELEMENTS { Err(Breach::Table.into()) } else { Ok(true) }
    }

    fn instances(&self) -> usize {
        INSTANCES as usize
    }

    fn tables(&self) -> usize {
        TABLES as usize
    }

    fn memories(&self) -> usize {
        MEMORIES as usize
    }
}
