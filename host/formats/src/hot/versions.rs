//! The versions of the format, and the functions that each has.

use std::fmt;

use mortise_model::Diagnostic;

use crate::document::{Entry, Node};
use crate::fields::Report;

/// A date, so that a later one is greater.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Version(&'static str);

/// Each has a date, and from Newton on its release's name too.
const SPELLINGS: [(Version, Option<&str>); 11] = [
    (Version::FIRST, None),
    (Version::JUNO, None),
    (Version::KILO, None),
    (Version::LIBERTY, None),
    (Version::MITAKA, None),
    (Version::NEWTON, Some("newton")),
    (Version::OCATA, Some("ocata")),
    (Version::PIKE, Some("pike")),
    (Version("2018-03-02"), Some("queens")),
    (Version("2018-08-31"), Some("rocky")),
    (Version::WALLABY, Some("wallaby")),
];

/// The first version that has these functions, and the first that no longer does.
const FUNCTIONS: [(Version, Option<Version>, &str); 9] = [
    (
        Version::FIRST,
        None,
        "get_attr get_file get_param get_resource list_join resource_facade str_replace",
    ),
    (
        Version::FIRST,
        Some(Version::JUNO),
        "Ref Fn::Base64 Fn::GetAZs Fn::Join Fn::MemberListToMap Fn::Replace Fn::ResourceFacade \
         Fn::Split",
    ),
    (Version::FIRST, Some(Version::LIBERTY), "Fn::Select"),
    (Version::KILO, None, "digest repeat"),
    (Version::LIBERTY, None, "str_split"),
    (Version::MITAKA, None, "map_merge"),
    (Version::NEWTON, None, "if map_replace yaql"),
    (Version::OCATA, None, "filter str_replace_strict"),
    (Version::PIKE, None, "contains list_concat list_concat_unique make_url str_replace_vstrict"),
];

pub(super) enum Standing {
    Present,
    /// Until this version, it is a key like any other.
    Later(Version),
    RemovedIn(Version),
}

impl Version {
    const FIRST: Self = Self("2013-05-23");
    const JUNO: Self = Self("2014-10-16");
    const KILO: Self = Self("2015-04-30");
    pub const LIBERTY: Self = Self("2015-10-15");
    const MITAKA: Self = Self("2016-04-08");
    pub const NEWTON: Self = Self("2016-10-14");
    const OCATA: Self = Self("2017-02-24");
    pub const PIKE: Self = Self("2017-09-01");
    pub const WALLABY: Self = Self("2021-04-16");

    /// One that does not exist is reported and read as the latest, so it hides no other mistake.
    pub fn read(node: &Node, report: &mut Report) -> Self {
        let text = node.text().unwrap_or_default();
        let found = SPELLINGS.iter().find(|(date, name)| date.0 == text || *name == Some(text));
        if found.is_none() {
            let dates: Vec<_> = SPELLINGS.iter().map(|(date, _)| date.0).collect();
            let help = format!("choose from {}, or a name from `newton` on", dates.join(", "));
            let message = format!("there is no `heat_template_version` `{text}`");
            report.error("unsupported-version", message, &node.span, help);
        }
        found.map_or(Self::WALLABY, |(date, _)| *date)
    }

    /// None if no version has a function of that name.
    pub fn standing(self, function: &str) -> Option<Standing> {
        let has = |names: &str| names.split_whitespace().any(|name| name == function);
        Some(match *FUNCTIONS.iter().find(|(.., names)| has(names))? {
            (first, ..) if self < first => Standing::Later(first),
            (_, Some(end), _) if self >= end => Standing::RemovedIn(end),
            _ => Standing::Present,
        })
    }

    /// Reports a key that came only with `first`.
    pub fn require(self, first: Self, entry: &Entry, report: &mut Report) {
        report.0.extend(
            self.lacks(first, &format!("`{}`", entry.key)).map(|it| it.at(&entry.key_span)),
        );
    }

    /// The error for using what came only with `first`, if this is an earlier version.
    pub fn lacks(self, first: Self, what: &str) -> Option<Diagnostic> {
        (self < first).then(|| {
            Diagnostic::error("wrong-version", format!("version {self} does not have {what}"))
                .help(format!("set `heat_template_version` to {first} or later"))
        })
    }
}

impl fmt::Display for Version {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.0)
    }
}
