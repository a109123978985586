//! Gives a script an environment, which cloud-init cannot.

/// A shell script that unpacks `script` beside itself and runs it, whatever its interpreter.
/// The values are in no command line.
pub fn with_environment(script: &str, variables: &[(&str, String)]) -> String {
    let mut end = "END_OF_SCRIPT".to_owned();
    while script.contains(&end) {
        end.push('_');
    }
    let script = script.strip_suffix('\n').unwrap_or(script);
    let assign =
        |(name, value): &(&str, String)| format!("{name}='{}' ", value.replace('\'', r"'\''"));
    let assignments: String = variables.iter().map(assign).collect();
    format!(
        r#"#!/bin/sh
set -e
trap 'rm -f "$0.run"' EXIT
(umask 077 && cat >"$0.run") <<'{end}'
{script}
{end}
chmod 700 "$0.run"
{assignments}"$0.run"
"#
    )
}
