//! What a plugin can import. Each module holds its own grant check, state and linking.

mod exec;
mod files;
pub(crate) mod http;
pub(crate) mod log;
mod signals;
pub(crate) mod wasi;

use wasmtime::component::Linker;

use crate::bindings::types;
use crate::call::Call;

/// What a host function gives: a trap, or else an answer that may be a failure.
type Reply<T> = wasmtime::Result<Result<T, types::Failure>>;

impl types::Host for Call {}

/// Everything is linked for every plugin. A call without the grant is refused when it is made,
/// in words that say how to grant it.
pub(crate) fn link(linker: &mut Linker<Call>) -> wasmtime::Result<()> {
    types::add_to_linker::<_, wasmtime::component::HasSelf<_>>(linker, |call| call)?;
    exec::link(linker)?;
    files::link(linker)?;
    http::link(linker)?;
    log::link(linker)?;
    signals::link(linker)?;
    wasi::link(linker)
}
