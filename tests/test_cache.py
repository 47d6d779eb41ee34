import errno
import os
import shutil
import subprocess
import sys
import time

import numpy as np
import pytest

from lucc_core import InputError, make_study
from lucc_core.cache import cached_arrays, cached_file

SHARER = """
import sys, time, types
sys.modules["lucc_core"] = package = types.ModuleType("lucc_core")  # the cache alone, for a quick start
package.__path__ = [sys.argv[1]]
from lucc_core.cache import cached_file

def write(path):
    print("computed")
    with path.open("w") as file:
        for part in "abc":
            print(part, end="", file=file, flush=True)
            time.sleep(0.1)

print(cached_file("test", "shared.txt", write).read_text())
"""


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("LUCC_CACHE", str(tmp_path))


@pytest.mark.parametrize("damage", [lambda data: b"", lambda data: data[:-9], lambda data: data.replace(b"\7", b"\6")])
def test_a_damaged_entry_is_computed_again(tmp_path, damage):
    calls = []

    def compute():
        calls.append(1)
        return {"values": np.arange(9)}

    for _ in range(2):
        cached_arrays("test", "key", compute)
    path = tmp_path / "test" / "key.npz"
    path.write_bytes(damage(path.read_bytes()))
    assert cached_arrays("test", "key", compute)["values"].tolist() == list(range(9))
    assert len(calls) == 2


def test_a_full_disk_is_named_and_leaves_nothing_that_looks_whole(tmp_path):
    def fill_disk(path):
        path.write_text("half")
        raise OSError(errno.ENOSPC, "No space left on device")

    with pytest.raises(InputError, match=r"No space left on device\. Make room there, or set LUCC_CACHE"):
        cached_file("test", "a.txt", fill_disk)
    assert not list(tmp_path.rglob("*.txt"))
    assert cached_file("test", "a.txt", lambda path: path.write_text("whole")).read_text() == "whole"


def test_two_processes_share_one_computation():
    command = [sys.executable, "-c", SHARER, sys.modules["lucc_core"].__path__[0]]
    processes = [subprocess.Popen(command, stdout=subprocess.PIPE, text=True) for _ in range(2)]
    assert sorted(process.communicate()[0].split() for process in processes) == [["abc"], ["computed", "abc"]]


def test_past_its_limit_a_kind_loses_what_was_not_used_for_longest(tmp_path, monkeypatch):
    def entry(name, kind="test"):
        return cached_file(kind, f"{name}.raw", lambda path: path.write_bytes(bytes(1 << 20)))

    for days, path in enumerate([entry("recent"), entry("old"), entry("used"), entry("older"), entry("a", "other")], 2):
        os.utime(path, (time.time() - days * 86_400,) * 2)
    monkeypatch.setattr("lucc_core.cache.MOST_BYTES", 3 << 20)
    entry("used"), entry("new")
    assert {path.stem for path in tmp_path.rglob("*.raw")} == {"new", "used", "recent", "a"}
    entry("b"), entry("c")
    assert {path.stem for path in tmp_path.rglob("*.raw")} == {"b", "c", "new", "used", "a"}, "today's all stay"


def test_an_open_study_outlives_its_cache(tmp_path):
    cover, heights = np.uint8([[1, 2], [2, 2]]), np.float32([[0, 30], [0, 30]])
    study = make_study({2000: cover, 2010: cover}, cell_size=30, drivers={"s": {"data": heights, "derive": "slope"}})
    shutil.rmtree(tmp_path / "layers")
    np.testing.assert_allclose(study.dataset.s, 45)
