//! The HTTP API, its client and the console.
//!
//! [`Server`] puts a [`Backend`] on the network, and [`Client`] is the same service from the other
//! side. This crate sees the engine, the plugin directory and the store only through their traits.
//! Start reading at `routes`, the table from which the router and the OpenAPI document are built.

mod access;
mod app;
mod archive;
mod cause;
mod client;
mod console;
mod frames;
mod heat;
mod http;
mod idempotency;
mod intake;
mod launcher;
mod library;
mod metrics;
mod name;
mod openapi;
mod origin;
mod paging;
mod problem;
mod records;
mod requests;
mod routes;
mod server;
mod settings;
mod signals;
mod turns;
mod webhooks;
mod withheld;

pub use crate::access::scope::{NamePattern, Role, Token};
pub use crate::access::tokens::{IssuedToken, StoredTokens, TokenAdmin, TokenRequest};
pub use crate::app::Backend;
pub use crate::client::{Client, Connection};
pub use crate::console::has_console;
pub use crate::name::Name;
pub use crate::server::Server;
pub use crate::settings::{Settings, SignalSettings, Tls};
pub use crate::signals::{CallbackUrl, StoredInbox};
