//! One row of the table that both the router and the OpenAPI document are built from.

use axum::handler::Handler;
use axum::http::Method;
use axum::routing::{MethodFilter, MethodRouter, on};

use crate::access::scope::Role;
use crate::app::Shared;
use crate::openapi::operation::{Operation, Signature};
use crate::problem::Code;

/// Who may call a route. There is no default, so that none is open by omission.
#[derive(Clone, Copy, Debug)]
pub enum Access {
    Anyone,
    Needs(Role),
}

pub const VIEWER: Access = Access::Needs(Role::Viewer);
pub const DEPLOYER: Access = Access::Needs(Role::Deployer);
pub const ADMINISTRATOR: Access = Access::Needs(Role::Administrator);

pub struct Route {
    pub id: &'static str,
    pub method: Method,
    pub path: &'static str,
    pub access: Access,
    /// One line, and then any more paragraphs.
    pub about: &'static str,
    /// Whether it is audited.
    pub changes: bool,
    /// Those that do not follow from its access and its handler's signature.
    pub problems: Vec<Code>,
    pub handler: MethodRouter<Shared>,
    pub describe: fn(&mut Operation),
}

impl Route {
    /// `line` is a method and a path, such as `GET /healthz`.
    pub fn new<H, Marker, Arguments>(
        id: &'static str,
        line: &'static str,
        access: Access,
        handler: H,
        about: &'static str,
    ) -> Self
    where
        H: Handler<Marker, Shared> + Signature<Arguments>,
        Marker: 'static,
    {
        let (method, path) = line.split_once(' ').expect("a method and a path");
        let method: Method = method.parse().expect("a method");
        let filter = MethodFilter::try_from(method.clone()).expect("a standard method");
        Self {
            id,
            changes: method != Method::GET,
            method,
            path,
            access,
            about,
            problems: Vec::new(),
            handler: on(filter, handler),
            describe: H::describe,
        }
    }

    /// For a `POST` that is one only because it has a body or is costly.
    pub fn changing_nothing(mut self) -> Self {
        self.changes = false;
        self
    }

    /// For a `GET` that lets its caller change things.
    pub fn audited(mut self) -> Self {
        self.changes = true;
        self
    }

    pub fn refusing(mut self, problems: &[Code]) -> Self {
        self.problems.extend(problems);
        self
    }
}
