//! The types `signal-handle` and `wait`, and those that serve a stack to its machines.

mod handle;
mod stack;
#[cfg(test)]
mod tests;
mod wait;

mortise_sdk::export! {
    name: "wait",
    types: [handle::HANDLE, wait::WAIT, stack::KEY, stack::RESOURCE],
    capabilities: { signals: true },
}
