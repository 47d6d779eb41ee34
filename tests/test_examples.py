"""Examples by name, from a server on loopback. No test contacts a publisher."""

import csv
import socket
import threading
import tomllib
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import quote

import pytest
from builders import write_study

import lucc_core as lucc
from lucc_core.cache import cache_folder, file_digest
from lucc_core.examples import EXAMPLES, download

RECIPES = {name: download.recipe_folder(name) for name in EXAMPLES}


def registry(name):
    return list(csv.DictReader((RECIPES[name] / "registry.csv").read_text("utf-8").splitlines()))


@pytest.fixture
def publish(tmp_path, monkeypatch):
    """Serve a folder, and make every example's recipe point there. Gives the list of requested paths."""
    monkeypatch.setenv("LUCC_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.chdir(tmp_path)
    (recipe := tmp_path / "recipe").mkdir()
    monkeypatch.setattr(download, "recipe_folder", lambda name: recipe)
    requests, servers = [], []

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *_):
            requests.append(self.path)

    def publish(folder, study_file, hashes, *, port=None):
        if port is None:
            servers.append(ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder)))
            threading.Thread(target=servers[-1].serve_forever, args=(0.01,), daemon=True).start()
            port = servers[-1].server_port
        rows = (f"{name},http://127.0.0.1:{port}/{quote(name)},{sha}\n" for name, sha in hashes.items())
        (recipe / "registry.csv").write_text("file,url,sha256\n" + "".join(rows))
        (recipe / "study.toml").write_bytes(study_file.read_bytes())
        return requests

    yield publish
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.fixture
def synthetic(tmp_path):
    study_file = write_study(folder := tmp_path / "publisher", {2000: [[1, 2]], 2010: [[1, 1]]})
    return folder, study_file, {path.name: file_digest(path) for path in sorted(folder.glob("*.tif"))}


def test_files_are_downloaded_once_and_again_if_damaged(publish, synthetic):
    requests = publish(*synthetic)
    lucc.open_study("bungo")
    lucc.open_study("bungo")
    assert requests == ["/2000.tif", "/2010.tif"]
    (cache_folder() / "examples" / "bungo" / "2010.tif").write_bytes(b"damaged")
    assert lucc.open_study("bungo").history.start.cells.tolist() == [2, 0]
    assert requests[2:] == ["/2010.tif"]


def test_a_file_with_another_hash_is_not_kept(publish, synthetic):
    publish(*synthetic)
    (synthetic[0] / "2010.tif").write_bytes(b"changed")
    with pytest.raises(lucc.InputError, match=r"2010\.tif is not the file that the example 'bungo' was made with"):
        lucc.open_study("bungo")
    assert [path.name for path in (cache_folder() / "examples" / "bungo").iterdir()] == ["2000.tif"]


def test_offline_the_message_says_what_to_put_where(publish, synthetic):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        publish(*synthetic, port=(port := closed.getsockname()[1]))
        with pytest.raises(lucc.InputError, match="cannot be downloaded") as refusal:
            lucc.open_study("wuhan")
        for name in synthetic[2]:
            place = cache_folder() / "examples" / "wuhan" / name
            assert f"http://127.0.0.1:{port}/{name}\n    as {place}" in str(refusal.value)
            place.write_bytes((synthetic[0] / name).read_bytes())
        assert lucc.open_study("wuhan").years == [2000, 2010]


def test_a_local_study_of_the_same_name_comes_first(publish, synthetic, tmp_path):
    requests = publish(*synthetic)
    write_study(tmp_path / "wuhan", {1990: [[1]], 1995: [[2]]})
    assert (lucc.open_study("wuhan").years, requests) == ([1990, 1995], [])


@pytest.mark.parametrize("name", EXAMPLES)
def test_recipes_are_credited_and_pinned(name):
    text = (RECIPES[name] / "study.toml").read_text("utf-8")
    assert tomllib.loads(text)["credit"].startswith("Data: ")
    for row in registry(name):
        assert f'"{row["file"]}"' in text
        assert (row["url"][:8], len(row["sha256"])) == ("https://", 64)


@pytest.mark.parametrize(("name", "cells"), [("ben-cat", 928_375), ("bungo", 459_937), ("wuhan", 5_326_069)])
def test_the_real_examples_open_from_copies_of_their_files(shared, publish, name, cells):
    publish(
        shared / "data" / name, RECIPES[name] / "study.toml", {row["file"]: row["sha256"] for row in registry(name)}
    )
    study = lucc.open_study(name)
    assert study.history.start.cells.sum() == cells
    assert not any(land.name.startswith("Class") for land in study.legend)
