//! Installs packages on the machine, by apt or dnf.

use crate::Failure;
use crate::exec::Exit;

/// Shell functions to put before a program that runs as root, as a job.
///
/// `install_packages NAME[=VERSION]...` waits for the package lock, refreshes the index if it has
/// to, and asks no questions. It leaves a lock on descriptor 9, which keeps other such jobs waiting:
/// call it in a subshell if the program has more to do.
pub const SHELL: &str = include_str!("packages.sh");

/// What apt and dnf print before and after the name of a package that they do not know.
const UNKNOWN: [(&str, &str); 4] = [
    ("E: Unable to locate package ", ""),
    ("E: Package '", "' has no installation candidate"),
    ("Error: Unable to find a match: ", ""),
    ("No match for argument: ", ""),
];

/// Why a job failed in `install_packages`. What is not recognised is told as `title`'s exit.
pub fn failure(title: &str, exit: &Exit) -> Failure {
    let recognised = exit.lines().iter().rev().find_map(|line| recognise(line));
    recognised.map_or_else(|| exit.failure(title), |failure| exit.explain(failure))
}

fn recognise(line: &str) -> Option<Failure> {
    let between = |before, after| line.strip_prefix(before)?.strip_suffix(after);
    if let Some(name) = UNKNOWN.iter().find_map(|(before, after)| between(*before, *after)) {
        let message = format!("the machine's package sources do not offer `{name}`");
        return Some(Failure::not_found(message).hint("check the name, or add a source first"));
    }
    if let Some(wanted) = between("E: Version '", "' was not found") {
        let (version, name) = wanted.split_once("' for '")?;
        let message =
            format!("the machine's package sources do not offer version {version} of `{name}`");
        let hint = format!("`apt-cache madison {name}` there lists the versions");
        return Some(Failure::not_found(message).hint(hint));
    }
    (line == "found neither apt-get nor dnf").then(|| {
        Failure::fatal("the machine has neither apt nor dnf")
            .hint("install the packages with a `script`")
    })
}
