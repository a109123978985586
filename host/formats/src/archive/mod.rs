//! A blueprint's folder as one upload. Nothing here touches the disk.

mod contents;
mod pack;
mod unpack;

pub use pack::pack;
pub use unpack::unpack;
