//! The bounds past which input is refused.

use serde::{Deserialize, Serialize};

const MIB: u64 = 1 << 20;

/// The `[limits]` table of `config.toml`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    /// One blueprint file.
    pub file_bytes: u64,
    /// A blueprint with all its files, unpacked.
    pub bundle_bytes: u64,
    pub bundle_files: usize,
    /// Of lists, maps, expressions and modules.
    pub nesting: usize,
    /// After `count`, `for_each` and modules are expanded.
    pub resources: usize,
    /// How many nodes the YAML aliases of one file may add.
    pub alias_nodes: usize,
    pub plugin_memory_bytes: u64,
    /// Time that one call spends computing.
    pub plugin_cpu_ms: u64,
    /// Time that one call takes, waiting included.
    pub plugin_wall_ms: u64,
    /// What one call returns, logs or receives in one reply.
    pub plugin_output_bytes: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            file_bytes: 16 * MIB,
            bundle_bytes: 256 * MIB,
            bundle_files: 20_000,
            nesting: 128,
            resources: 100_000,
            alias_nodes: 1_000_000,
            plugin_memory_bytes: 256 * MIB,
            plugin_cpu_ms: 10_000,
            plugin_wall_ms: 120_000,
            plugin_output_bytes: 16 * MIB,
        }
    }
}
