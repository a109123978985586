//! User data as a whole. cloud-init goes by its first line, and ignores what it cannot tell.

use mortise_sdk::{Finding, HOLE};

use crate::{Fault, cloud_config, etcd, keys, pasted, script, shifted};

const HEADER: &str = "#cloud-config";

pub fn faults(whole: &str) -> Vec<Fault> {
    let text = whole.trim_start_matches([' ', '\t', '\r', '\n']);
    let first = text.lines().next().unwrap_or_default().trim_end();
    let lower = first.to_lowercase();
    let faults = if first.starts_with('\u{feff}') {
        let message = "the user data starts with a byte order mark (BOM), so it would be ignored";
        let finding = Finding::warning("byte-order-mark", message);
        vec![(0..3, finding.help("save its file as UTF-8 without one"))]
    } else if first.starts_with("#!") {
        let mut faults = script(text);
        faults.extend(broken_shebang(whole, text, first));
        faults
    } else if lower.strip_prefix(HEADER).is_some_and(|rest| !rest.starts_with('-')) {
        [cloud_config::faults(text), etcd::faults(text)].concat()
    } else if ["#cloud-", "#include", "## template:", "#part-handler"]
        .iter()
        .any(|it| lower.starts_with(it))
        || first.starts_with(HOLE)
    {
        etcd::faults(text)
    } else {
        let mut faults = etcd::faults(text);
        faults.extend(missing_header(text, first));
        faults
    };
    shifted(faults, whole.len() - text.len()).collect()
}

/// cloud-init mends the line ends of a script, but leaves what comes before its `#!`.
fn broken_shebang(whole: &str, text: &str, first: &str) -> Option<Fault> {
    let message = "there is a blank before the `#!`, so the script cannot be run";
    let finding = Finding::warning("missing-shebang", message);
    (whole.len() != text.len())
        .then(|| (0..first.len(), finding.help("make `#!` its first characters")))
}

fn missing_header(text: &str, first: &str) -> Vec<Fault> {
    let is_filler = |line: &&str| matches!(line.trim().chars().next(), None | Some('#' | '-'));
    let setting =
        text.lines().find(|line| !is_filler(line)).and_then(|it| it.trim().split_once(':'));
    if !setting.is_some_and(|(key, _)| keys::is_top_level(key)) {
        let is_script = text.lines().skip(1).take(3).any(|line| line.starts_with("#!/"));
        let message = "the user data has a `#!` line that is not its first, so it would be ignored";
        let finding = Finding::warning("missing-shebang", message).help("make it the first line");
        let is_message = text.to_lowercase().contains("mime-version:");
        return Vec::from_iter((is_script && !is_message).then_some((0..first.len(), finding)));
    }
    let message = format!(
        "the user data looks like cloud-config but lacks `{HEADER}`, so it would be ignored"
    );
    let finding =
        Finding::warning("missing-header", message).help(format!("make `{HEADER}` its first line"));
    let letters: String = first.chars().filter(char::is_ascii_alphabetic).collect();
    let is_near_miss = letters.eq_ignore_ascii_case("cloudconfig");
    let finding = match first.contains(HOLE) {
        true => finding,
        false if is_near_miss => finding.fix(first, HEADER),
        false => finding.fix(first, format!("{HEADER}\n{first}")),
    };
    let mut faults = if is_near_miss {
        pasted::in_word(text, 0..first.len(), "the first line")
    } else {
        Vec::new()
    };
    faults.iter_mut().for_each(|(_, pasted)| pasted.fix = None);
    faults.push((0..first.len(), finding));
    faults
}
