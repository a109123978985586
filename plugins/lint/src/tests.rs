use mortise_sdk::{HOLE, Severity};

use super::*;

/// Each finding that holds offline, as its code and the text at fault.
fn found(check: fn(Subject<'static>) -> Vec<Finding>, text: &'static str) -> Vec<String> {
    let findings = check(Subject { text, property: "", file: None }).into_iter();
    let shown =
        |it: Finding| format!("{} {}", it.code, it.excerpt.map(|it| it.fault).unwrap_or_default());
    findings.filter(|it| it.provided.is_none()).map(shown).collect()
}

fn runs_in_bash(script: &str) -> bool {
    let checked =
        std::process::Command::new("bash").args(["-O", "extglob", "-nc", script]).output();
    checked.expect("bash is installed").status.success()
}

#[test]
fn what_bash_cannot_read_is_found_where_it_was_opened() {
    for (script, fault) in [
        ("if true; then\n  echo a\n", "if"),
        ("if true\n  echo a\nfi\n", "fi"),
        ("if [ -e a ] then\n  echo a\nfi\n", "fi"),
        ("if true; then\nfi\n", "if"),
        ("for x in a b do\n  echo $x\ndone\n", "for"),
        ("while true; do\n  echo a\nfi\n", "fi"),
        ("case $1 in\n  a) echo a;;\n", "case"),
        ("echo \"a\n", "\""),
        ("echo it's\n", "'"),
        ("echo $(date\n", "$("),
        ("echo ${HOME\n", "${"),
        ("echo `date\n", "`"),
        ("f() {\n  echo a }\n", "{"),
        ("echo a (b)\n", "("),
        ("echo a\n&& echo b\n", "&&"),
        ("echo a |\n", "|"),
        ("echo a >\n", ">"),
        ("echo a &;\n", ";"),
        ("done\n", "done"),
    ] {
        assert!(!runs_in_bash(script), "{script}");
        assert_eq!(found(Subject::script, script), [format!("shell-syntax {fault}")], "{script}");
    }
}

#[test]
fn what_bash_can_read_passes() {
    for script in [
        "cat <<'END' >a; echo b\nit's (not) \"shell\nEND\necho fi done\n",
        "x=$(cat <<-END\n\t)\n\tEND\n)\n",
        "case $1 in (a|b) ;; 'c)') echo $(case x in x) echo;; esac);& *) : ; esac",
        "a=(1 2 # it's\n 3); b=(); echo ${a[@]} ${#b[@]} ${x:-\"}\"} ${x#*'}'} $#",
        "[[ $a =~ ^(a|b)$ && -n $b ]] && (( a < (1 << 2) )) || echo $((1 << 2))",
        "for ((i = 0; i < 2; i++)) do :; done; for x do :; done; for x in do; do :; done",
        "function f { :; }; g () ( : ); function h() {\n:\n}; if (:) then { :; } fi",
        "diff <(ls) >(cat) 2>&1 |& cat &>/dev/null; ls !(a|b) $'it\\'s' \\( a#b",
        "while read -r x; do :; done <a | sort &&\n  # comment\n  ! time true",
        "echo \"$(echo \")\")\" \"it's ${x:-it}\" `echo \\`id\\``",
    ] {
        assert!(runs_in_bash(script), "{script}");
        assert_eq!(found(Subject::script, script), [""; 0], "{script}");
    }
}

#[test]
fn a_syntax_error_is_only_a_warning_where_the_shell_may_never_meet_it() {
    let severity = |text: &str| Subject { text, property: "", file: None }.script()[0].severity;
    assert_eq!(severity("cd a || exit\nif\n"), Severity::Error);
    assert_eq!(severity("exit 0\nif\n"), Severity::Warning);
    assert_eq!(severity(&format!("if a; then b\n{HOLE}\n")), Severity::Warning);
    assert_eq!(found(Subject::script, "#!/usr/bin/env python3\nprint('a')\n"), [""; 0]);
}

#[test]
fn no_nesting_overflows_the_stack() {
    for opener in ["$(", "(", "${", "\"$(", "! ", "if ", "$(("] {
        let text = &opener.repeat(50_000);
        assert!(Subject { text, property: "", file: None }.script().len() <= 1, "{opener}");
    }
}

#[test]
fn pasted_characters_count_in_commands_and_urls_and_not_in_prose() {
    let script =
        "ls –l “a” 'http://a\u{200b}'\necho \"it’s — fine\" # so’s this\ncat <<E\n“a”\nE\n";
    let expected = ["–", "“", "”", "\u{200b}"].map(|it| format!("pasted-character {it}"));
    assert_eq!(found(Subject::script, script), expected);
}

#[test]
fn a_fix_is_given_only_where_nothing_else_can_be_meant() {
    let fix =
        |text| Subject { text, property: "", file: None }.script().remove(0).fix.map(|it| it.new);
    assert_eq!(fix("ls –l"), Some("-".into()));
    assert_eq!(fix("ls –all"), None);
    assert_eq!(fix("echo it’s"), None);
}

#[test]
fn user_data_is_judged_by_its_first_line() {
    for (text, expected) in [
        ("packages: [a]\n", &["missing-header packages: [a]"][..]),
        ("# cloud-config\npackages: [a]\n", &["missing-header # cloud-config"]),
        ("# Boots.\n#!/bin/sh\nid\n", &["missing-shebang # Boots."]),
        ("#cloud-config\npakages: [a]\nmy_own: 1\n", &["unknown-setting pakages"]),
        (
            "#cloud-config\nwrite_files:\n- {path: a, permisions: 1}\n",
            &["unknown-setting permisions"],
        ),
        ("#cloud-config\nruncmd: [a]\nruncmd: [b]\n", &["bad-cloud-config runcmd"]),
        ("#cloud-config\nruncmd:\n- echo a: b\n", &["bad-cloud-config echo a: b"]),
        ("#cloud-config\na: 1\n b: 2\n", &["bad-cloud-config b: 2"]),
        ("#cloud-config\npackages: [a\u{a0}]\n", &["pasted-character \u{a0}"]),
        ("#cloud-config\nruncmd: [\n[a, b],\n\"echo 'it’s'\"\n]\nfinal_message: it’s\n", &[]),
        ("#cloud-config\ncoreos: {}\nwrite-files: []\nusers: [{ssh-authorized-keys: []}]\n", &[]),
        ("#cloud-config\n", &[]),
        ("<powershell>\nif (\n</powershell>", &[]),
    ] {
        assert_eq!(found(Subject::user_data, text), expected, "{text}");
    }
}

#[test]
fn etcds_settings_are_read_in_each_syntax() {
    for (text, expected) in [
        ("discovery: https://a/new?size=3", &["discovery-generator https://a/new?size=3"][..]),
        ("etcd --discovery 'http://a/new'", &["discovery-generator http://a/new"]),
        (
            "ETCD_INITIAL_ADVERTISE_PEER_URLS=\"http://[::1]:2380\"",
            &["loopback-peer http://[::1]:2380"],
        ),
        ("peer-addr: localhost:7001", &["loopback-peer localhost:7001"]),
        ("ETCD_DISCOVERY=$(curl https://a/new?size=3)", &[]),
        ("# discovery: https://a/new?size=3", &[]),
        (
            "--initial-advertise-peer-urls http://localhost:1 --initial-cluster a=http://localhost:1",
            &[],
        ),
    ] {
        assert_eq!(found(Subject::settings, text), expected, "{text}");
    }
}
