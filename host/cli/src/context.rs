//! What every command is given.

use std::cell::OnceCell;
use std::io::IsTerminal;
use std::path::PathBuf;
use std::{env, io};

use mortise_service::Caller;

use crate::config::Config;
use crate::home::Home;
use crate::problem::{Kind, Problem, Result};
use crate::screen::Screen;
use crate::wiring::Backend;

#[derive(clap::Args)]
#[command(next_help_heading = "Global options")]
pub struct Globals {
    /// Print one JSON document, errors included
    #[arg(long, global = true)]
    pub json: bool,
    /// Make changes without asking
    #[arg(long, short, global = true)]
    pub yes: bool,
    /// Run the command on this server, with the token in MORTISE_TOKEN
    #[arg(long, global = true, env = "MORTISE_SERVER", value_name = "URL")]
    pub server: Option<String>,
    /// Trust only these PEM certificates for the server
    #[arg(long, global = true, env = "MORTISE_SERVER_CA", value_name = "FILE")]
    pub server_ca: Option<PathBuf>,
    /// Use this PostgreSQL database as the store, with the password in PGPASSWORD
    #[arg(long, global = true, env = "MORTISE_STORE", hide_env_values = true, value_name = "URL")]
    pub store: Option<String>,
}

/// Sets up only what the command asks for.
pub struct Context {
    pub globals: Globals,
    pub screen: Screen,
    pub caller: Caller,
    home: OnceCell<Home>,
    config: OnceCell<Config>,
    backend: OnceCell<Backend>,
}

impl Context {
    pub fn new(globals: Globals, screen: Screen) -> Self {
        let name = (env::var("USER").or_else(|_| env::var("LOGNAME")))
            .unwrap_or_else(|_| format!("user {}", rustix::process::getuid().as_raw()));
        Self {
            globals,
            screen,
            caller: Caller { name, targets: None },
            home: OnceCell::new(),
            config: OnceCell::new(),
            backend: OnceCell::new(),
        }
    }

    pub fn home(&self) -> Result<&Home> {
        once(&self.home, Home::locate)
    }

    pub fn config(&self) -> Result<&Config> {
        once(&self.config, || Config::load(&self.home()?.folder))
    }

    /// None for the SQLite store in the home.
    pub fn store_url(&self) -> Result<Option<&str>> {
        let url = self.globals.store.as_ref().or(self.config()?.store.as_ref());
        Ok(url.map(String::as_str).filter(|url| !url.is_empty()))
    }

    pub fn backend(&self) -> Result<&Backend> {
        once(&self.backend, || Backend::open(self))
    }

    pub fn service(&self) -> Result<&dyn mortise_service::Service> {
        Ok(&*self.backend()?.service)
    }

    /// For a command that would otherwise seem to act on a server, and act here.
    pub fn require_no_server(&self) -> Result<()> {
        if self.globals.server.is_none() {
            return Ok(());
        }
        Err(Problem::usage("this command works only on the machine that holds the store")
            .help("run it there, without `--server` or MORTISE_SERVER"))
    }

    /// A command that changes things calls this before it does anything else.
    pub fn require_consent(&self) -> Result<()> {
        if self.globals.yes || io::stdin().is_terminal() {
            return Ok(());
        }
        Err(Problem::usage("this command changes things, and there is no terminal to ask on")
            .help("add `--yes` to go ahead without being asked"))
    }

    /// Returns only if the answer is yes, or `--yes` has given it.
    pub fn confirm(&self, question: &str) -> Result<()> {
        self.require_consent()?;
        if self.globals.yes || self.screen.ask(question) {
            return Ok(());
        }
        Err(Problem::new(Kind::Stopped, "not approved, so nothing was changed"))
    }

    pub async fn close(self) {
        if let Some(backend) = self.backend.into_inner() {
            backend.close().await;
        }
    }
}

fn once<T>(cell: &OnceCell<T>, make: impl FnOnce() -> Result<T>) -> Result<&T> {
    match cell.get() {
        Some(made) => Ok(made),
        None => make().map(|made| cell.get_or_init(|| made)),
    }
}
