//! The wasmtime engine, and how instances get their memory.

use std::hash::{DefaultHasher, Hash, Hasher};

use mortise_model::{Failure, FailureKind, Limits};
use rustix::process::{Resource, getrlimit};
use tokio::sync::Semaphore;
use wasmtime::component::{Component, Linker};
use wasmtime::{Config, Enabled, Engine, OptLevel, PoolingAllocationConfig};

use crate::call::Call;
use crate::capability;
use crate::limit::{INSTANCES, MEMORIES, TABLE_ELEMENTS, TABLES};
use crate::ticker::Ticker;

const MIB: u64 = 1 << 20;
/// How many calls can be under way at once. More wait their turn.
const SLOTS: u32 = 512;
const TABLES_PER_SLOT: u32 = 4;

pub(crate) struct Runtime {
    pub engine: Engine,
    pub linker: Linker<Call>,
    pub ticker: Ticker,
    pub slots: Semaphore,
    /// Differs between engines that cannot run each other's compiled code.
    pub compatibility: u64,
}

impl Runtime {
    /// Prefers a pool of instances, which reserves terabytes of address space and uses almost
    /// none. Where that is refused, each call maps just what it needs.
    pub fn start(limits: &Limits) -> Result<Self, Failure> {
        let started = match getrlimit(Resource::As).current {
            Some(cap) => {
                let slots = (cap / (16 * MIB)).clamp(MEMORIES.into(), SLOTS.into());
                Self::with(&on_demand(), slots as u32)
            }
            None => Self::with(&pooled(limits), SLOTS).or_else(|error| {
                tracing::debug!("no pool of instances: {error:#}");
                Self::with(&on_demand(), SLOTS)
            }),
        };
        started.map_err(|error| {
            Failure::new(FailureKind::Transient, format!("cannot start the sandbox: {error:#}"))
        })
    }

    fn with(config: &Config, slots: u32) -> wasmtime::Result<Self> {
        let engine = Engine::new(config)?;
        let mut linker = Linker::new(&engine);
        capability::link(&mut linker)?;
        let mut hasher = DefaultHasher::new();
        engine.precompile_compatibility_hash().hash(&mut hasher);
        Ok(Self {
            ticker: Ticker::start(engine.clone())?,
            slots: Semaphore::new(slots as usize),
            compatibility: hasher.finish(),
            engine,
            linker,
        })
    }
}

/// The slots that one instance fills, so that a greedy component waits rather than take what
/// another call was promised.
pub(crate) fn slots_needed(component: &Component) -> u32 {
    let needs = component.resources_required();
    let slots = needs.map_or(1, |n| n.num_memories.max(n.num_tables.div_ceil(TABLES_PER_SLOT)));
    slots.clamp(1, MEMORIES)
}

/// Whether the machine ran short, which is no fault of the plugin and may pass.
pub(crate) fn is_shortage(error: &wasmtime::Error) -> bool {
    error.is::<rustix::io::Errno>()
        || error.is::<std::io::Error>()
        || error.is::<wasmtime::OutOfMemory>()
        || error.is::<wasmtime::PoolConcurrencyLimitError>()
}

fn base() -> Config {
    let mut config = Config::new();
    config
        .epoch_interruption(true)
        // Components arrive optimised and mostly wait for the network. What a user feels is the
        // first compile.
        .cranelift_opt_level(OptLevel::None)
        .wasm_backtrace_max_frames(None)
        .generate_address_map(false)
        .native_unwind_info(false);
    config
}

fn pooled(limits: &Limits) -> Config {
    let mut pool = PoolingAllocationConfig::new();
    pool.total_component_instances(SLOTS)
        .total_stacks(SLOTS)
        .total_memories(SLOTS)
        .total_tables(SLOTS * TABLES_PER_SLOT)
        .total_core_instances(SLOTS * INSTANCES)
        .max_core_instances_per_component(INSTANCES)
        .max_memories_per_component(MEMORIES)
        .max_memories_per_module(MEMORIES)
        .max_tables_per_component(TABLES)
        .max_tables_per_module(TABLES)
        .table_elements(TABLE_ELEMENTS)
        .max_component_instance_size(16 * MIB as usize)
        .max_core_instance_size(16 * MIB as usize)
        .table_keep_resident(64 << 10);
    // Resetting just the pages that a call touched is far cheaper than faulting them in again.
    if PoolingAllocationConfig::is_pagemap_scan_available() {
        let resident = limits.plugin_memory_bytes.min(MIB);
        pool.pagemap_scan(Enabled::Auto).linear_memory_keep_resident(resident as usize);
    }
    let mut config = base();
    config.allocation_strategy(pool);
    config
}

fn on_demand() -> Config {
    let mut config = base();
    config.memory_reservation(0).memory_guard_size(64 << 10).memory_reservation_for_growth(4 * MIB);
    config
}
