//! The real engine and the real reader, against a fake store, cloud and clock.

mod fakes;
mod simulation;
mod stories;
