//! `.mortiseignore`, which names what is no part of a blueprint in the syntax of `.gitignore`.

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use mortise_model::{Failure, FailureKind};

pub(crate) const FILE_NAME: &str = ".mortiseignore";

#[derive(Default)]
pub(crate) struct Ignore {
    globs: GlobSet,
    rules: Vec<Rule>,
}

struct Rule {
    takes_back: bool,
    folders_only: bool,
}

impl Ignore {
    pub fn parse(text: &str) -> Result<Self, Failure> {
        let refuse = |place: String, error: globset::Error| {
            Failure::new(FailureKind::Invalid, format!("{place}: {}", error.kind()))
                .hint("write one pattern a line, as in .gitignore")
        };
        let (mut globs, mut rules) = (GlobSetBuilder::new(), Vec::new());
        for (number, line) in (1..).zip(text.lines().map(str::trim_end)) {
            if line.is_empty() || line.starts_with('#') {
                continue;
            }
            let pattern = line.strip_prefix('!').unwrap_or(line).trim_end_matches('/');
            let glob = match pattern.contains('/') {
                true => pattern.trim_start_matches('/').to_owned(),
                false => format!("**/{pattern}"),
            };
            let glob =
                GlobBuilder::new(&glob).literal_separator(true).backslash_escape(true).build();
            globs.add(glob.map_err(|error| refuse(format!("{FILE_NAME}:{number}"), error))?);
            rules.push(Rule {
                takes_back: line.starts_with('!'),
                folders_only: line.ends_with('/'),
            });
        }
        Ok(Self { globs: globs.build().map_err(|it| refuse(FILE_NAME.into(), it))?, rules })
    }

    /// Whether the last rule that fits this very path leaves it out.
    pub fn names(&self, path: &str, is_folder: bool) -> bool {
        let mut matching = self.globs.matches(path).into_iter().rev().map(|at| &self.rules[at]);
        let rule = matching.find(|rule| is_folder || !rule.folders_only);
        path.rsplit('/').next() == Some(".git") || rule.is_some_and(|rule| !rule.takes_back)
    }

    /// Whether the path, or a folder that it is in, is left out.
    pub fn hides(&self, path: &str, is_folder: bool) -> bool {
        self.names(path, is_folder)
            || path.match_indices('/').any(|(end, _)| self.names(&path[..end], true))
    }
}
