//! dnf, by stand-ins. The end-to-end tests have the real apt.

use mortise_sdk::fake::Host;
use mortise_sdk::{FailureKind, json};

use crate::PLUGIN;
use crate::rig::Rig;

/// Each line of `db` is what rpm prints of an installed package.
const RPM: &str = r#"
for name; do :; done
case $1 in
-q) grep "^$name " db || { echo "package $name is not installed"; exit 1; } ;;
-e) case " $* " in *" libevent "*) exit 1 ;; esac ;;
esac"#;

const DNF: &str = r#"
action=$1; shift
for name; do
    case $action/$name in
    */-*) ;;
    install/nonesuch) echo "Error: Unable to find a match: $name" >&2; exit 1 ;;
    install/*) echo "${name%%-*} 1:2.0-3.el9 2.0-3.el9 2.0" >>db ;;
    remove/*) sed -i "/^$name /d" db ;;
    esac
done"#;

fn rig() -> Rig {
    let rig = Rig::new(&[("rpm", RPM), ("dnf", DNF)]);
    rig.set("db", "curl 7.0-1.el9 7.0-1.el9 7.0\n");
    rig
}

#[test]
fn dnf_is_asked_only_for_what_is_missing_and_removes_only_that() {
    let rig = rig();
    let mut package = rig.host.object("package", json!({ "names": ["curl", "hello=2.0"] }));
    package.up().unwrap();
    assert_eq!(rig.take_calls(&["dnf"]), ["dnf install -y hello-2.0"]);
    assert_eq!(package.outputs["versions"], json!({ "curl": "7.0-1.el9", "hello": "1:2.0-3.el9" }));
    assert_eq!(package.read().unwrap().unwrap()["config"], json!({}));

    package.down().unwrap();
    assert_eq!(rig.get("db"), "curl 7.0-1.el9 7.0-1.el9 7.0\n");
    assert_eq!(package.read(), Ok(None));
}

#[test]
fn a_package_that_others_need_stays() {
    let rig = rig();
    let mut package = rig.host.object("package", json!({ "names": ["libevent", "hello"] }));
    package.up().and_then(|()| package.down()).unwrap();
    let removals = rig.take_calls(&["dnf remove"]);
    assert_eq!(removals, ["dnf remove -y --setopt=clean_requirements_on_remove=0 hello"]);
}

#[test]
fn drift_shows_what_is_installed_and_takes_one_command_without_root() {
    let rig = rig();
    let mut package = rig.host.object("package", json!({ "names": ["curl", "hello=2.*", "jq"] }));
    package.up().unwrap();
    rig.set("db", "hello 3.1-1 3.1-1 3.1\njq 1.6-1 1.6-1 1.6\n");
    let before = rig.host.commands().len();
    let seen = package.read().unwrap().unwrap();
    assert_eq!(seen["config"], json!({ "names": ["hello=3.1-1", "jq"] }));
    assert!(matches!(&rig.host.commands()[before..], [command] if !command.sudo));
}

#[test]
fn an_unknown_package_is_final_once_the_index_is_fresh() {
    let rig = rig();
    let failure = rig.host.object("package", json!({ "names": ["nonesuch"] })).up().unwrap_err();
    assert_eq!(failure.kind, FailureKind::NotFound);
    assert_eq!(failure.message, "the machine's package sources do not offer `nonesuch`");
    assert_eq!(rig.take_calls(&["dnf"])[1], "dnf install -y --refresh nonesuch");
}

#[test]
fn a_machine_with_neither_manager_says_so_and_can_be_left() {
    let rig = Rig::new(&[]);
    let mut package = rig.host.object("package", json!({ "names": ["hello"] }));
    assert_eq!(package.up().unwrap_err().message, "the machine has neither apt nor dnf");
    assert_eq!(package.down(), Ok(()));
}

#[test]
fn options_patterns_paths_and_repeats_are_not_names() {
    let good = ["g++", "libc6:i386", "python3.11=3.11.2-6+deb12u1", "a=1:2~rc*"];
    let bad = ["--purge", "hello-", "lib*", "./a.deb", "a b", "b=", "c=*", "", "g++=1"];
    let names = [&good[..], &bad[..]].concat();
    let findings =
        Host::new(PLUGIN).object("package", json!({ "names": names })).validate().unwrap();
    let places: Vec<_> = findings.into_iter().filter_map(|finding| finding.property).collect();
    let expected: Vec<_> = (good.len()..names.len()).map(|it| format!("/names/{it}")).collect();
    assert_eq!(places, expected);
}
