"""Downloading, against a server on the loopback interface."""

import hashlib
import io
import tarfile
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from garbench import Download, InputError
from garbench.cli import main
from garbench.storage.downloads import fetch
from garbench_builtin.datasets.mnist import Mnist

CONTENT = bytes(range(256)) * 1_000
MD5 = f"md5:{hashlib.md5(CONTENT).hexdigest()}"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        if (content := self.server.files.get(self.path)) is None:
            self.send_error(404)
            return
        self.send_response(200)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content[:1_000] if self.path == "/cut" else content)

    def log_message(self, *arguments):
        pass


class Publisher(HTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.files, self.requests = {}, []

    def offer(self, name, content):
        self.files[f"/{name}"] = content
        return f"http://127.0.0.1:{self.server_port}/{name}"


@pytest.fixture
def publisher(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with Publisher() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def zipped(files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def tarred(files, links=()):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for name, destination in links:
            link = tarfile.TarInfo(name)
            link.type, link.linkname = tarfile.SYMTYPE, destination
            archive.addfile(link)
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


def written(folder):
    paths = (path for path in folder.rglob("*") if path.name != ".fetch.lock")
    return sorted(path.relative_to(folder).as_posix() for path in paths)


def test_a_file_arrives_with_progress_and_only_once(publisher, tmp_path, capsys, monkeypatch):
    download = Download(urls=(publisher.offer("a", CONTENT),), provides="a.gz", checksum=MD5)
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    assert fetch(download, tmp_path)
    assert not fetch(download, tmp_path)
    assert (tmp_path / "a.gz").read_bytes() == CONTENT
    assert written(tmp_path) == ["a.gz"]
    assert publisher.requests == ["/a"]
    assert "256k/256k" in capsys.readouterr().err


def test_a_damaged_file_is_fetched_again(publisher, tmp_path):
    (tmp_path / "a").write_bytes(CONTENT[:10])
    fetch(Download(urls=(publisher.offer("a", CONTENT),), provides="a", checksum=MD5), tmp_path)
    assert (tmp_path / "a").read_bytes() == CONTENT


def test_mirrors_are_tried_in_order_until_one_is_right(publisher, tmp_path):
    offers = {"gone": None, "wrong": b"other", "right": CONTENT, "spare": CONTENT}
    urls = tuple(publisher.offer(*offer) for offer in offers.items())
    fetch(Download(urls=urls, provides="a", checksum=MD5), tmp_path)
    assert publisher.requests == ["/gone", "/wrong", "/right"]
    assert (tmp_path / "a").read_bytes() == CONTENT


@pytest.mark.parametrize(
    ("name", "content", "how", "reason"),
    [
        ("gone", None, {}, "404"),
        ("cut", CONTENT, {}, "IncompleteRead"),
        ("wrong", b"other", {"checksum": MD5}, "does not have the checksum md5:"),
        ("page", b"<html>Moved</html>", {"unpack": True}, "not a zip or tar archive"),
        ("short", tarred({"data/a": CONTENT})[:-200], {"unpack": True}, "damaged"),
        ("other", zipped({"else/a": b"1"}), {"unpack": True}, "holds else, but no data"),
    ],
    ids=["gone", "cut", "wrong", "page", "short", "other"],
)
def test_a_failure_is_explained_and_leaves_nothing(publisher, tmp_path, name, content, how, reason):
    download = Download(urls=(publisher.offer(name, content),), provides="data", **how)
    with pytest.raises(InputError, match=reason) as error:
        fetch(download, tmp_path)
    assert f"put it at {tmp_path / 'data'}" in str(error.value)
    assert written(tmp_path) == []


def test_an_interruption_leaves_nothing(publisher, tmp_path, monkeypatch):
    def interrupt(*_, **__):
        yield CONTENT[:1_000]
        raise KeyboardInterrupt

    monkeypatch.setattr("requests.Response.iter_content", interrupt)
    with pytest.raises(KeyboardInterrupt):
        fetch(Download(urls=(publisher.offer("a", CONTENT),), provides="a"), tmp_path)
    assert written(tmp_path) == []


@pytest.mark.parametrize("pack", [zipped, tarred])
@pytest.mark.parametrize("wrapper", ["", "release/"])
def test_an_archive_gives_only_what_it_provides(publisher, tmp_path, pack, wrapper):
    archive = pack({f"{wrapper}data/x/a": CONTENT, "__MACOSX/release/data/._a": b"fork"})
    fetch(Download(urls=(publisher.offer("a", archive),), provides="data", unpack=True), tmp_path)
    assert written(tmp_path) == ["data", "data/x", "data/x/a"]
    assert (tmp_path / "data/x/a").read_bytes() == CONTENT


@pytest.mark.parametrize("pack", [zipped, tarred])
@pytest.mark.parametrize("name", ["../../../stray", "data/..\\..\\stray", "{tmp}/stray"])
def test_an_archive_cannot_write_outside_its_folder(publisher, tmp_path, pack, name):
    url = publisher.offer("a", pack({"data/a": b"1", name.format(tmp=tmp_path): b"2"}))
    with pytest.raises(InputError, match="outside its folder"):
        fetch(Download(urls=(url,), provides="data", unpack=True), tmp_path / "set")
    assert written(tmp_path) == ["set"]


def test_an_archives_links_are_not_made(publisher, tmp_path):
    url = publisher.offer("a", tarred({"data/out/a": b"1"}, links=[("data/out", str(tmp_path))]))
    fetch(Download(urls=(url,), provides="data", unpack=True), tmp_path / "set")
    assert written(tmp_path) == ["set", "set/data", "set/data/out", "set/data/out/a"]


def test_the_command_shows_the_licence_and_goes_on_after_a_failure(
    publisher, tmp_path, monkeypatch, capsys
):
    downloads = [
        Download(urls=(publisher.offer("gone", None),), provides="gone"),
        Download(urls=(publisher.offer("a", CONTENT),), provides="a", checksum=MD5),
    ]
    monkeypatch.setattr(Mnist, "downloads", downloads)
    with pytest.raises(SystemExit) as stop:
        main(["data", "fetch", "mnist-imbalanced", "--data-dir", str(tmp_path)])
    out, err = capsys.readouterr()
    assert stop.value.code == 2
    assert out.splitlines() == [
        Mnist.licence,
        f"{tmp_path / 'mnist/a'}: fetched, checksum verified",
    ]
    assert "Could not fetch gone" in err
    assert written(tmp_path) == ["mnist", "mnist/a"]
