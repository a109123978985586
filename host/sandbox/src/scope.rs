//! What one call may do, and the record of what it did.

use std::sync::{Arc, Mutex, MutexGuard};

use mortise_model::manifest::{Capabilities, Manifest};
use mortise_model::plugin::{CapabilityCall, Reach};
use mortise_model::{Failure, FailureKind, locked};

use crate::capability::log::Printed;
use crate::grant::{Grant, beyond, plain_words};
use crate::host::Host;
use crate::limit::{self, Breach};

/// How much of its grant a call has, from least to most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Mode {
    /// The blueprint's files and the log.
    Pure,
    /// Also whatever only looks.
    Look,
    /// Also commands on the machine. Nobody has been promised that they change nothing.
    Watch,
    /// The whole grant.
    Change,
}

/// The plugin and the resource that a call is for.
pub(crate) struct Subject {
    pub manifest: Arc<Manifest>,
    pub grant: Arc<Grant>,
    pub reach: Reach,
    pub mode: Mode,
}

pub(crate) struct Scope {
    pub host: Arc<Host>,
    pub function: &'static str,
    /// `describe` has none, and so can reach nothing.
    subject: Option<Subject>,
    notes: Mutex<Notes>,
}

#[derive(Default)]
pub(crate) struct Notes {
    pub printed: Printed,
    /// Bytes of HTTP bodies, which the host holds on the call's behalf.
    pub traffic: u64,
    pub breach: Option<Breach>,
    /// The last failure of the network, which reaches the plugin as a bare error code.
    pub trouble: Option<String>,
    /// The host's own reason for the first thing that it would not or could not do.
    cause: Option<Failure>,
    uses: usize,
    waiting_for: Vec<String>,
}

/// Why a use of a capability is not allowed.
pub(crate) enum Refusal {
    /// The grant lacks this.
    Ungranted(Capabilities),
    /// No grant allows it in this mode.
    Mode,
    /// No grant allows it at all. Holds the reason.
    Never(String),
}

impl Refusal {
    pub fn host(host: String) -> Self {
        Self::Ungranted(Capabilities { hosts: vec![host], ..Capabilities::default() })
    }
}

impl Scope {
    pub fn new(host: Arc<Host>, function: &'static str, subject: Option<Subject>) -> Arc<Self> {
        Arc::new(Self { host, function, subject, notes: Mutex::default() })
    }

    pub fn subject(&self) -> Option<&Subject> {
        self.subject.as_ref()
    }

    /// The subject, if this call has at least the given mode.
    pub fn needs(&self, mode: Mode) -> Result<&Subject, Refusal> {
        self.subject().filter(|subject| subject.mode >= mode).ok_or(Refusal::Mode)
    }

    pub fn notes(&self) -> MutexGuard<'_, Notes> {
        locked(&self.notes)
    }

    /// The plugin, as the subject of a sentence.
    pub fn plugin(&self) -> String {
        self.subject().map_or("it".into(), |subject| format!("plugin `{}`", subject.manifest.name))
    }

    /// Starts the record of one use of a capability.
    pub fn begin(
        self: &Arc<Self>,
        capability: &str,
        action: &str,
        place: &str,
    ) -> Result<Use, Breach> {
        let mut notes = self.notes();
        notes.uses += 1;
        if notes.uses > limit::capability_uses(&self.host.limits) {
            return Err(Breach::Uses);
        }
        let record = CapabilityCall {
            capability: capability.into(),
            action: brief(action),
            place: brief(place),
            allowed: true,
            outcome: "cut off".into(),
        };
        Ok(Use { scope: self.clone(), record })
    }

    fn how_to_grant(&self, needed: &Capabilities) -> String {
        let grants = &self.host.grants;
        if let Some(fault) = grants.fault() {
            return fault.message;
        }
        match self.subject().map(|subject| &subject.manifest) {
            Some(manifest) if beyond(needed, &manifest.capabilities) == Capabilities::default() => {
                format!("if you trust it with this, run `mortise plugin grant {}`", manifest.name)
            }
            _ => format!(
                "its manifest does not ask to {}; if you trust it to, add that to its grant in {}",
                brief(&plain_words(needed).join(" and ")),
                grants.path.display(),
            ),
        }
    }

    pub fn breached(&self, breach: Breach) -> Failure {
        let failure = breach.failure(&self.plugin(), &self.host.limits);
        match (breach, self.notes().waiting_for.first()) {
            (Breach::Wall, Some(place)) => Failure {
                kind: FailureKind::Transient,
                message: format!("{} while it waited for {place}", failure.message),
                ..failure
            },
            _ => failure,
        }
    }

    /// What the user should hear of a call that failed. The host knows better than the plugin
    /// why a request was not sent.
    pub fn explain(&self, failure: Failure) -> Failure {
        let mut notes = self.notes();
        if let Some(breach) = notes.breach {
            return breach.failure(&self.plugin(), &self.host.limits);
        }
        match notes.cause.take() {
            Some(cause) => cause,
            None => Failure { detail: failure.detail.or(notes.trouble.take()), ..failure },
        }
    }
}

/// One use of a capability. The observer hears of it when it is dropped, so a use that is cut
/// off is recorded too.
pub(crate) struct Use {
    scope: Arc<Scope>,
    pub record: CapabilityCall,
}

impl Use {
    /// `attempt` completes "the plugin may not ...".
    pub fn refuse(mut self, attempt: &str, refusal: Refusal) -> Failure {
        let (why, hint) = match refusal {
            Refusal::Ungranted(needed) => {
                ("that was not granted".to_owned(), self.scope.how_to_grant(&needed))
            }
            Refusal::Mode => (
                format!("that is not allowed during `{}`", self.scope.function),
                "only a step may change anything, so tell the plugin's author".to_owned(),
            ),
            Refusal::Never(why) => (why, "no grant allows this".to_owned()),
        };
        let message = format!("{} may not {}: {why}", self.scope.plugin(), brief(attempt));
        self.record.allowed = false;
        self.record.outcome = why;
        let failure = Failure::new(FailureKind::Denied, message).hint(hint);
        self.scope.notes().cause.get_or_insert_with(|| failure.clone());
        failure
    }

    /// Ends a use that the host could not carry out. If the call fails, it is with `failure`.
    pub fn abandon(self, failure: Failure) {
        self.scope.notes().cause.get_or_insert_with(|| failure.clone());
        self.end(&failure.message);
    }

    /// Waits for another machine. If the call's time runs out meanwhile, it may be tried again.
    pub async fn during<T>(&self, wait: impl Future<Output = T>) -> T {
        self.scope.notes().waiting_for.push(self.record.place.clone());
        let _waiting = Waiting(self);
        wait.await
    }

    pub fn end(mut self, outcome: &str) {
        self.record.outcome = brief(outcome);
    }

    pub fn end_with<T>(self, result: &Result<T, Failure>, outcome: impl FnOnce(&T) -> String) {
        match result {
            Ok(value) => self.end(&outcome(value)),
            Err(failure) => self.end(&failure.message),
        }
    }
}

impl Drop for Use {
    fn drop(&mut self) {
        if let Some(subject) = self.scope.subject() {
            subject.reach.observer.used(self.record.clone());
        }
    }
}

struct Waiting<'a>(&'a Use);

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        let waiting_for = &mut self.0.scope.notes().waiting_for;
        if let Some(index) = waiting_for.iter().position(|place| *place == self.0.record.place) {
            waiting_for.swap_remove(index);
        }
    }
}

/// A plugin's text without the characters that would give it control of a terminal.
pub(crate) fn printable(text: &str) -> String {
    without_colours(text)
        .replace("\r\n", "\n")
        .replace(|c: char| c.is_control() && c != '\n' && c != '\t', "\u{fffd}")
}

/// Scripts often colour their errors, which would otherwise read as `[31m` and the like.
fn without_colours(text: &str) -> String {
    let mut parts = text.split("\u{1b}[");
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |plain, part| {
        match part.trim_start_matches(|c: char| c.is_ascii_digit() || c == ';').strip_prefix('m') {
            Some(rest) => plain + rest,
            None => plain + "\u{1b}[" + part,
        }
    })
}

/// One line of bounded length, made from text that a plugin chose.
pub(crate) fn brief(text: &str) -> String {
    text.chars().take(512).map(|c| if c.is_control() { ' ' } else { c }).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn colours_are_dropped_and_other_escapes_are_defused() {
        let text = "\u{1b}[1;31mred\u{1b}[0m \u{1b}[2J";
        assert_eq!(super::printable(text), "red \u{fffd}[2J");
    }
}
