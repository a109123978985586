//! The sandbox, with real components. Every request goes to a mock that its test started.

mod cache;
mod calls;
mod cloud;
mod directory;
mod grants;
mod home;
mod http;
mod isolation;
mod limits;
mod mock;
mod schema;
mod tls;
