//! WASI 0.2 with clocks and random numbers, and no files, environment, arguments or sockets.

use std::sync::Arc;

use wasmtime::component::Linker;
use wasmtime_wasi::{WasiCtx, WasiCtxView, WasiView};

use super::log::Console;
use crate::call::Call;
use crate::scope::Scope;

pub(super) fn link(linker: &mut Linker<Call>) -> wasmtime::Result<()> {
    wasmtime_wasi::p2::add_to_linker_async(linker)
}

pub(crate) fn context(scope: &Arc<Scope>) -> WasiCtx {
    WasiCtx::builder()
        .allow_tcp(false)
        .allow_udp(false)
        .allow_ip_name_lookup(false)
        // The host cannot be interrupted while it makes them.
        .max_random_size(1 << 20)
        .stdout(Console(scope.clone()))
        .stderr(Console(scope.clone()))
        .build()
}

impl WasiView for Call {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        WasiCtxView { ctx: &mut self.wasi, table: &mut self.table }
    }
}
