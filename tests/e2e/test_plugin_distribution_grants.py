"""Consent, grants, secret headers and the audit."""

import os
import pty
import shutil
import subprocess

from testbed.courier import blueprint, component

pytest_plugins = ["testbed.courier"]

TOKEN = "t0ken-of-the-operator"


def answer(mortise, reply, *args):
    """Runs a command with a terminal on which `reply` has been typed."""
    keyboard, terminal = pty.openpty()
    try:
        os.write(keyboard, f"{reply}\n".encode())
        return subprocess.run(
            [mortise.binary, "plugin", *args],
            env={**os.environ, **mortise.env},
            stdin=terminal,
            capture_output=True,
            text=True,
            timeout=180,
        )
    finally:
        os.close(keyboard)
        os.close(terminal)


def state(mortise):
    info = mortise.json("plugin", "info", "courier")
    return info["version"], info["awaiting"]


def up(mortise, note, *sites, flags=(), status=0):
    file = mortise.write("a.json", blueprint(note, [site.url for site in sites]))
    return mortise("up", file, "--yes", *flags, status=status)


def test_install_says_what_is_asked_and_does_nothing_without_consent(mortise):
    unattended = mortise("plugin", "install", component("1.0.0"), stdin="yes\n", status=2)
    assert "send requests to 127.0.0.2:*" in unattended.stderr
    declined = answer(mortise, "n", "install", component("1.0.0"))
    assert (declined.returncode, "allow this? [y/N]" in declined.stderr) == (1, True)
    mortise("plugin", "info", "courier", status=1)

    assert answer(mortise, "y", "install", component("1.0.0")).returncode == 0
    assert state(mortise) == ("1.0.0", [])
    for command in ("update", "grant", "revoke", "remove"):
        mortise("plugin", command, "courier", status=2)


def test_an_update_waits_again_only_if_it_asks_for_more(mortise):
    file = shutil.copy(component("1.0.0"), mortise.folder / "courier.wasm")
    mortise("plugin", "install", "courier.wasm", "--yes")
    shutil.copy(component("1.1.0"), file)
    assert answer(mortise, "n", "update").returncode == 0
    assert state(mortise) == ("1.1.0", [])

    shutil.copy(component("2.0.0"), file)
    declined = answer(mortise, "n", "update")
    new = [line.strip() for line in declined.stderr.splitlines() if "(new)" in line]
    assert (declined.returncode, new) == (1, ["- send requests to 127.0.0.3:*  (new)"])
    assert state(mortise) == ("1.1.0", [])

    mortise("plugin", "update", "--no-grant", "--yes")
    assert mortise.json("plugin", "info", "courier")["granted"]["hosts"] == []
    assert answer(mortise, "y", "grant", "courier").returncode == 0
    assert state(mortise) == ("2.0.0", [])


def test_a_dropped_file_has_no_capability_until_it_is_granted_nor_once_revoked(mortise, site):
    (mortise.home / "plugins").mkdir()
    shutil.copy(component("1.0.0"), mortise.home / "plugins/anything.wasm")
    assert "mortise plugin grant courier" in up(mortise, "one", site, status=1).output
    assert site.authorizations == []

    mortise("plugin", "grant", "courier", "--yes")
    up(mortise, "one", site)
    mortise("plugin", "revoke", "courier", "--yes")
    up(mortise, "two", site, status=1)
    assert site.authorizations == [None]


def test_a_removed_plugin_can_still_be_revoked_where_it_is_pinned(mortise, site):
    mortise("plugin", "install", component("1.0.0"), "--yes")
    up(mortise, "one", site)
    mortise("plugin", "remove", "courier", "--yes")
    mortise("plugin", "revoke", "courier", "--yes")
    up(mortise, "two", site, status=1)
    assert len(site.authorizations) == 1

    mortise("plugin", "install", component("1.0.0"), "--yes")
    up(mortise, "two", site)


def grant_header(mortise, site):
    mortise.env["COURIER_AUTH"] = f"Bearer {TOKEN}"
    mortise("plugin", "install", component("1.0.0"), "--yes")
    header = f"{site.host}/Authorization=env:COURIER_AUTH"
    return mortise("plugin", "grant", "courier", "--header", header, "--yes")


def test_a_secret_header_reaches_the_granted_host_alone(mortise, site, new_site):
    other_host, other_port = new_site("127.0.0.2"), new_site("127.0.0.1")
    assert "from the variable COURIER_AUTH" in grant_header(mortise, site).stderr
    shown = up(mortise, "one", site, other_host, other_port).output
    assert site.authorizations == [f"Bearer {TOKEN}"]
    assert other_host.authorizations == other_port.authorizations == [None]

    replies = mortise.json("outputs", "a", "--reveal")["replies"]
    assert replies[0].startswith("got ") and replies[1:] == ["got nothing"] * 2
    kept = b"".join(it.read_bytes() for it in mortise.home.rglob("*") if it.is_file())
    assert TOKEN not in f"{shown} {replies} {kept}"


def test_a_header_that_is_wrongly_given_is_refused_and_not_repeated(mortise, site):
    grant_header(mortise, site)
    for header, status in [
        (f"{site.host}/Authorization=Bearer {TOKEN}", 2),
        ("127.0.0.9:80/Authorization=env:COURIER_AUTH", 1),
        (f"{site.host}/Authorization=file:relative", 1),
    ]:
        refused = mortise("plugin", "grant", "courier", "--header", header, "--yes", status=status)
        assert TOKEN not in refused.output


def test_a_secret_header_passes_to_later_versions_until_it_is_revoked(mortise, site):
    grant_header(mortise, site)
    for version in ("1.1.0", "2.0.0"):
        mortise("plugin", "install", component(version), "--yes")
        up(mortise, version, site, flags=["--upgrade-plugins"])
    mortise("plugin", "revoke", "courier", "--yes")
    mortise("plugin", "grant", "courier", "--yes")
    up(mortise, "last", site)
    assert site.authorizations == [f"Bearer {TOKEN}", f"Bearer {TOKEN}", None]


def test_the_audit_lists_what_was_done_and_what_was_refused(mortise, site, new_site):
    ungranted = new_site("127.0.0.3")
    mortise("plugin", "install", component("1.0.0"), "--yes")
    assert mortise.json("plugin", "audit", "courier") == []
    up(mortise, "one", site, ungranted, status=1)
    assert ungranted.authorizations == []

    refused, allowed = mortise.json("plugin", "audit", "courier")
    assert (refused["allowed"], ungranted.host in refused["place"]) == (False, True)
    facts = [allowed[key] for key in ("deployment", "resource", "action", "allowed", "outcome")]
    assert facts == ["a", "post", "POST", True, "200"]
    assert "refused" in mortise("plugin", "audit", "courier", "--limit", "1").stdout
    assert "did you mean `courier`?" in mortise("plugin", "audit", "curier", status=1).stderr
