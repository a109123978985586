//! What `validate`, `review` and `preflight` report.

use serde::Serialize;

use crate::{Failure, Json};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    /// It cannot work.
    Error,
    Warning,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Finding {
    pub severity: Severity,
    pub code: &'static str,
    pub message: String,
    pub help: Option<String>,
    pub property: Option<String>,
    pub file: Option<String>,
    pub line: Option<u32>,
    pub excerpt: Option<Excerpt>,
    pub fix: Option<Fix>,
    pub provided: Option<Condition>,
    pub resource: Option<String>,
    pub traffic: Option<usize>,
    #[serde(skip)]
    pub(crate) holds_if_unknown: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Excerpt {
    pub before: String,
    pub fault: String,
    pub after: String,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Fix {
    pub old: String,
    pub new: String,
    /// With one, it is for every `old` in the file's lines from the finding's to this one.
    pub last_line: Option<u32>,
}

/// What only the host can find out, since it takes its keys, its logins or the whole plan.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Condition {
    /// All that is to be made needs more of this quota than is free. This resource `needs` so many.
    OverQuota { quota: String, free: u64, needs: u64 },
    /// The host must log in to this machine, and has no private half of this key.
    NoPrivateKey { public_key: String },
    /// The resource is on an existing machine, which lacks this program.
    NoProgram { program: String },
    /// The resource is on an existing machine, where it cannot become root without a password.
    NoSudo,
    /// This existing machine calls itself something else.
    OtherName { name: String },
    /// Another type's `preflight` finds fault with this config, and its findings are shown. The
    /// finding itself is shown only if that type cannot be asked.
    RefusedBy {
        #[serde(rename = "type")]
        type_name: &'static str,
        config: Json,
    },
}

impl Finding {
    pub fn error(code: &'static str, message: impl Into<String>) -> Self {
        Self {
            severity: Severity::Error,
            code,
            message: message.into(),
            help: None,
            property: None,
            file: None,
            line: None,
            excerpt: None,
            fix: None,
            provided: None,
            resource: None,
            traffic: None,
            holds_if_unknown: false,
        }
    }

    pub fn warning(code: &'static str, message: impl Into<String>) -> Self {
        Self { severity: Severity::Warning, ..Self::error(code, message) }
    }

    /// Reports now the failure that a step would meet later.
    pub fn of(code: &'static str, failure: Failure) -> Self {
        Self {
            help: failure.hint,
            property: failure.property,
            ..Self::error(code, failure.message)
        }
    }

    #[must_use]
    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }

    /// A JSON pointer to the property at fault.
    #[must_use]
    pub fn at(mut self, property: impl Into<String>) -> Self {
        self.property = Some(property.into());
        self
    }

    /// Keeps the finding even when the property's value is unknown until apply.
    #[must_use]
    pub fn whatever_the_value(mut self) -> Self {
        self.holds_if_unknown = true;
        self
    }

    /// For a fault inside a text, with its neighbours on that line. The host finds it in the files.
    #[must_use]
    pub fn excerpt(mut self, before: &str, fault: &str, after: &str) -> Self {
        self.excerpt =
            Some(Excerpt { before: before.into(), fault: fault.into(), after: after.into() });
        self
    }

    /// What `check --fix` writes in place of `old`. Give one only where nothing else can be meant.
    #[must_use]
    pub fn fix(mut self, old: impl Into<String>, new: impl Into<String>) -> Self {
        self.fix = Some(Fix { old: old.into(), new: new.into(), last_line: None });
        self
    }

    /// It then counts only online, and only if that holds. The host adds to the message what it saw.
    #[must_use]
    pub fn provided(mut self, condition: Condition) -> Self {
        self.provided = Some(condition);
        self
    }

    /// In a review, the resource that the property belongs to.
    #[must_use]
    pub fn about(mut self, resource: &str) -> Self {
        self.resource = Some(resource.to_owned());
        self
    }

    /// In a review, the index of the traffic that is at fault.
    #[must_use]
    pub fn about_traffic(mut self, index: usize) -> Self {
        self.traffic = Some(index);
        self
    }

    /// For a resource that runs as root. `what` is such as "the package manager".
    pub fn needs_sudo(what: &str) -> Self {
        Self::error("no-sudo", format!("{what} needs root")).provided(Condition::NoSudo)
    }

    /// For a resource that `needs` so many of what the quota of this name counts.
    pub fn needs_quota(what: &str, limit: u64, used: u64, needs: u64) -> Self {
        let (quota, free) = (what.to_owned(), limit.saturating_sub(used));
        Self::error("quota-used-up", format!("the quota is {limit} {what}, with {used} in use"))
            .provided(Condition::OverQuota { quota, free, needs })
    }

    /// For a fault in one of the blueprint's other files. Lines count from 1.
    #[must_use]
    pub fn in_file(mut self, file: impl Into<String>, line: u32) -> Self {
        self.file = Some(file.into());
        self.line = Some(line);
        self
    }
}

/// The JSON pointer to `key` under `parent`, for a key that may hold `/` or `~`.
pub fn pointer(parent: &str, key: &str) -> String {
    format!("{parent}/{}", key.replace('~', "~0").replace('/', "~1"))
}

/// Whether a pointer or a path is `outer` or lies under it.
pub(crate) fn is_within(inner: &str, outer: &str) -> bool {
    inner
        .strip_prefix(outer)
        .is_some_and(|rest| outer.is_empty() || rest.is_empty() || rest.starts_with('/'))
}
