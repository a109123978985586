"""Uploads, their versions, and the archives that are refused."""

import gzip
import io
import re
import stat
import tarfile
import zipfile

import pytest

from testbed.blueprints import GREETING, MISTAKEN
from testbed.server import tar_gz

pytest_plugins = ["testbed.server_fixtures"]

UPLOAD = "/v1/blueprints/a/versions"


def zipped(files):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for path, content in files:
            archive.writestr(path, content)
    return packed.getvalue()


def tar_with_link(kind, to):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        link = tarfile.TarInfo("blueprint.yaml")
        link.type, link.linkname = kind, to
        archive.addfile(link)
    return packed.getvalue()


def zip_with_link(to):
    link = zipfile.ZipInfo("blueprint.yaml")
    link.external_attr = (stat.S_IFLNK | 0o777) << 16
    return zipped([(link, to)])


def tar_of_zeros(mebibytes):
    header = tarfile.TarInfo("zeros")
    header.size = mebibytes << 20
    return gzip.compress(header.tobuf()) + gzip.compress(bytes(1 << 20)) * mebibytes


def test_a_file_a_tar_and_a_zip_of_the_same_content_are_one_version(server):
    files = {"blueprint.yaml": GREETING}
    for data in (GREETING, tar_gz(files), zipped(files.items())):
        assert server.admin.call("POST", UPLOAD, 201, data=data)["version"] == 1


def test_versions_rise_and_each_keeps_its_files(server):
    server.admin.upload("a", GREETING)
    server.admin.upload("a", {"blueprint.yaml": MISTAKEN, "docs/note.html": "<b>hi</b>"})

    assert [item["version"] for item in server.admin.get(UPLOAD)["items"]] == [2, 1]
    assert [item["version"] for item in server.admin.get("/v1/blueprints")["items"]] == [2]
    listed = server.admin.get(f"{UPLOAD}/2")["files"]
    assert [file["path"] for file in listed] == ["blueprint.yaml", "docs/note.html"]
    assert server.admin.send("GET", f"{UPLOAD}/1/file?path=blueprint.yaml").text == GREETING
    note = server.admin.send("GET", f"{UPLOAD}/2/file?path=docs/note.html")
    assert note.headers["Content-Type"] == "application/octet-stream"
    assert server.admin.get(f"{UPLOAD}/3", 404)["help"] == "its latest is 2"


def test_a_deployment_outlives_its_blueprint(server):
    server.admin.deploy("a", GREETING)
    server.admin.call("DELETE", "/v1/blueprints/a", 204)
    server.admin.get(f"{UPLOAD}/1", 404)
    server.admin.post("/v1/deployments/a/heal", status=202)
    server.admin.settle("a", "ready")


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        pytest.param(lambda: tar_gz({"../x": ""}), "`..` in its path", id="tar-parent"),
        pytest.param(lambda: zipped([("a/../../x", "")]), "`..` in its path", id="zip-parent"),
        pytest.param(lambda: tar_gz({"/x": ""}), "absolute", id="tar-absolute"),
        pytest.param(lambda: zipped([("/x", "")]), "absolute", id="zip-absolute"),
        pytest.param(lambda: tar_with_link(tarfile.SYMTYPE, "../x"), "link", id="tar-symlink"),
        pytest.param(lambda: tar_with_link(tarfile.LNKTYPE, "/x"), "link", id="tar-hard-link"),
        pytest.param(lambda: zip_with_link("/x"), "link", id="zip-symlink"),
        pytest.param(lambda: tar_of_zeros(4096), "bundle_bytes", id="tar-expansion"),
        pytest.param(lambda: zipped([("x", bytes(257 << 20))]), "bundle_bytes", id="zip-expansion"),
        pytest.param(lambda: tar_gz({"blueprint.yaml": GREETING})[:40], "archive", id="cut-short"),
    ],
)
def test_a_hostile_archive_is_refused_with_the_reason(server, make, reason):
    problem = server.admin.call("POST", UPLOAD, 422, data=make())
    assert re.search(reason, f"{problem['detail']} {problem['help']}"), problem
    assert server.admin.get("/v1/blueprints")["items"] == []
    assert server.peak_megabytes < 256


def test_a_body_past_its_limit_is_refused_whether_or_not_it_says_its_length(new_server):
    new_server.configure("[server]\nupload_bytes = 2000\nbody_bytes = 100")
    admin = new_server.start().admin
    for data in (b"#" * 2001, iter([b"#" * 1500, b"#" * 1500])):
        assert "upload_bytes" in admin.call("POST", UPLOAD, 413, data=data)["help"]
    assert "body_bytes" in admin.post("/v1/tokens", {"name": "n" * 100}, 413)["help"]
    admin.upload("a", GREETING)
