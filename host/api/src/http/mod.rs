//! What every request passes through, whichever route it is for.

pub mod answer;
pub mod body;
pub mod extract;
pub mod guard;
pub mod route;
pub mod router;
