//! Who may do what, how often, and the record of what they did.

pub mod audit;
pub mod rate;
pub mod scope;
pub mod tokens;
