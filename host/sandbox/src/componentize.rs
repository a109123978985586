//! Core modules, and the components that are made from them.

use mortise_model::Failure;
use wit_component::ComponentEncoder;

use crate::code::invalid;

const MAGIC: &[u8] = b"\0asm";
const CORE_MODULE: &[u8] = b"\0asm\x01\0\0\0";

/// Wraps a core module that was built with the plugin bindings. A component is returned as it is.
pub fn componentize(module: &[u8]) -> Result<Vec<u8>, Failure> {
    if !module.starts_with(CORE_MODULE) {
        return expect_component(module).map(|()| module.to_vec());
    }
    let encoder = ComponentEncoder::default().validate(true).module(module);
    encoder.and_then(|mut encoder| encoder.encode()).map_err(|error| {
        invalid(format!("cannot make a component of this module: {error:#}"))
            .hint("build it with a Mortise SDK, for wasm32-unknown-unknown or wasm32-wasip2")
    })
}

pub(crate) fn expect_component(bytes: &[u8]) -> Result<(), Failure> {
    if bytes.starts_with(CORE_MODULE) {
        return Err(invalid("it is a core WebAssembly module, not a component").hint(
            "`mortise plugin install` makes a component of it, as does `wasm-tools component new`",
        ));
    }
    if !bytes.starts_with(MAGIC) {
        let what = if bytes.is_empty() { "it is empty" } else { "it is not WebAssembly" };
        return Err(invalid(what).hint("if it is still being copied, wait; otherwise replace it"));
    }
    Ok(())
}
