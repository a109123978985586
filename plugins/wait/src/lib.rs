//! The types `signal-handle` and `wait`.

mod handle;
#[cfg(test)]
mod tests;
mod wait;

mortise_sdk::export! {
    name: "wait",
    types: [handle::HANDLE, wait::WAIT],
    capabilities: { signals: true },
}
