import pytest
from mortise_sdk import Failure
from mortise_sdk.exec import Exit
from mortise_sdk.fake import Host, Object
from plugin import PLUGIN


def file_where(end: Exit) -> tuple[Host, Object]:
    """A file on a machine where every command ends in this way."""
    host = Host(PLUGIN, machine=lambda _: end)
    return host, host.object("file", {"path": "motd", "content": "one"})


def test_create_uploads_the_content_and_says_where_it_is() -> None:
    host, file = file_where(Exit(outputs=b"/srv/motd\n"))
    file.up()
    assert host.commands[0].uploads[0].content == b"one"
    assert file.outputs["location"] == "/srv/motd"


def test_new_content_is_an_update_and_a_new_path_a_replacement() -> None:
    _, file = file_where(Exit())
    assert file.diff({"path": "motd", "content": "two"}).effect == "update"
    assert file.diff({"path": "news", "content": "one"}).effect == "replace"


def test_read_reports_an_edit_and_a_missing_file() -> None:
    _, file = file_where(Exit(stdout=b"edited", outputs=b"/srv/motd\n"))
    assert file.read()["config"] == {"content": "edited"}
    _, file = file_where(Exit())
    assert file.read() is None


def test_a_refusal_points_at_the_path() -> None:
    _, file = file_where(Exit(status=1))
    with pytest.raises(Failure) as refusal:
        file.up()
    assert refusal.value.at == "/path"
