//! SSH and local execution, credential sources and request signing.
//!
//! [`Pool`] runs commands and jobs on machines, and [`Credentials`] signs requests to clouds.
//! Every key and password that Mortise uses is read in this crate and never leaves it. It knows
//! nothing of plugins, blueprints or retries: each call makes one attempt, and its failure says
//! whether another could succeed.

mod boot;
mod cloud;
mod local;
mod pool;
mod probe;
mod protocol;
mod ssh;
mod survey;
mod transport;
mod vitals;
mod workplace;

pub use cloud::Credentials;
pub use pool::Pool;

/// An environment variable, unless it is unset or empty.
fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

/// An I/O error as the end of a sentence, without its number.
fn describe(error: &std::io::Error) -> String {
    let text = error.to_string();
    text.split(" (os error").next().unwrap_or(&text).to_lowercase()
}

fn host_and_port(host: &str, port: u16) -> String {
    if host.contains(':') { format!("[{host}]:{port}") } else { format!("{host}:{port}") }
}
