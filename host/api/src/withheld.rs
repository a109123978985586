//! Says how to enable the targets that a server keeps off.
//!
//! The engine is never given them, so no blueprint can reach one. It can then only say that there
//! is no such target, which is true and no help.

use mortise_model::Diagnostic;

use crate::problem::Problem;

const HOW: &str = "the `local` provider runs commands on the server itself, so it is off. Choose \
another target, or have an administrator set `allow_local = true` under [server] in config.toml \
or start `mortise serve --allow-local`";

pub struct Withheld(pub Vec<String>);

impl Withheld {
    pub fn explain(&self, problem: impl Into<Problem>) -> Problem {
        let mut problem = problem.into();
        if self.is_named_in(&problem.detail) {
            problem.help = Some(HOW.to_owned());
        }
        self.explain_each(&mut problem.diagnostics);
        problem
    }

    pub fn explain_each(&self, diagnostics: &mut [Diagnostic]) {
        for diagnostic in diagnostics {
            if self.is_named_in(&diagnostic.message) {
                diagnostic.help = Some(HOW.to_owned());
            }
        }
    }

    fn is_named_in(&self, message: &str) -> bool {
        self.0.iter().any(|name| message.contains(&format!("no target `{name}`")))
    }
}
