//! Runs plugins as WebAssembly components, with only the capabilities they were granted.
