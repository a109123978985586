//! A host for ordinary unit tests: files in memory, and scripted machines and servers.
//!
//! It belongs to the thread that made it, so tests can run side by side.

pub(crate) mod imports;
mod object;

use std::cell::RefCell;
use std::collections::BTreeMap;

pub use object::Object;

use crate::exec::{Command, Exit, Job};
use crate::{Json, Plugin, Result, http};

type Machine = Box<dyn FnMut(&Command) -> Result<Job>>;
type Server = Box<dyn FnMut(&http::Request) -> Result<http::Response>>;

#[derive(Default)]
struct World {
    files: BTreeMap<String, Vec<u8>>,
    machine: Option<Machine>,
    server: Option<Server>,
    jobs: BTreeMap<String, Job>,
    signals: BTreeMap<String, Vec<String>>,
    published: Option<Json>,
    commands: Vec<Command>,
    requests: Vec<http::Request>,
    log: Vec<String>,
    names_given: u64,
}

thread_local! {
    static WORLD: RefCell<World> = RefCell::default();
}

/// A new object ID or step key.
fn fresh_name() -> String {
    WORLD.with_borrow_mut(|world| {
        world.names_given += 1;
        format!("{:032x}", world.names_given)
    })
}

pub struct Host {
    plugin: Plugin,
}

impl Host {
    /// Starts afresh, with no file, machine or server.
    pub fn new(plugin: Plugin) -> Self {
        WORLD.set(World::default());
        Self { plugin }
    }

    /// An object that is yet to be created. It panics if the plugin has no such type.
    pub fn object(&self, type_name: &str, config: Json) -> Object {
        let resource_type = self.plugin.type_named(type_name).unwrap_or_else(|why| panic!("{why}"));
        Object::new(self.plugin.name, resource_type, config)
    }

    /// Adds a file to the blueprint, or changes one.
    pub fn file(&self, path: &str, content: impl Into<Vec<u8>>) -> &Self {
        WORLD.with_borrow_mut(|world| world.files.insert(path.into(), content.into()));
        self
    }

    /// Says how each command ends. A job is running when it is first spawned, and ends as this
    /// says by the next time.
    pub fn machine(&self, end: impl FnMut(&Command) -> Result<Job> + 'static) -> &Self {
        WORLD.with_borrow_mut(|world| world.machine = Some(Box::new(end)));
        self
    }

    /// A machine on which every command exits with 0.
    pub fn obliging_machine(&self) -> &Self {
        self.machine(|_| Ok(Job::Exited(Exit::default())))
    }

    /// Answers every HTTP request.
    pub fn server(
        &self,
        answer: impl FnMut(&http::Request) -> Result<http::Response> + 'static,
    ) -> &Self {
        WORLD.with_borrow_mut(|world| world.server = Some(Box::new(answer)));
        self
    }

    /// Sends a signal to a URL that the plugin issued.
    pub fn signal(&self, url: &str, body: &Json) {
        WORLD.with_borrow_mut(|world| {
            world.signals.get_mut(url).expect("the plugin issued this URL").push(body.to_string());
        });
    }

    /// The last document that the plugin published.
    pub fn published(&self) -> Option<Json> {
        WORLD.with_borrow(|world| world.published.clone())
    }

    /// The commands that have run, each job once.
    pub fn commands(&self) -> Vec<Command> {
        WORLD.with_borrow(|world| world.commands.clone())
    }

    pub fn requests(&self) -> Vec<http::Request> {
        WORLD.with_borrow(|world| world.requests.clone())
    }

    pub fn log(&self) -> Vec<String> {
        WORLD.with_borrow(|world| world.log.clone())
    }
}
