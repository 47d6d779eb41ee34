"""The manual is run as written. A block with no language is a synopsis, and is not."""

import re
import shlex
import shutil
import tomllib
from argparse import ArgumentParser
from urllib.parse import urlsplit

import lucc_app
import numpy as np
import pytest
from conftest import ROOT
from lucc_app.cli import COMMANDS, main
from lucc_app.commands import run, serve
from manual import PAGES, anchors, blocks, links, write_example_files

import lucc_core as lucc
from lucc_core.study.opening import BUILT_IN_CELL_METRES
from lucc_core.study.schema import StudyFile

REFERENCE = (ROOT / "docs" / "reference.md").read_text("utf-8")
COARSE_DEMO_METRES = 1000


def pages_with(*languages):
    return pytest.mark.parametrize("path", [path for path in PAGES if blocks(path, *languages)], ids=lambda p: p.stem)


@pytest.fixture(scope="module")
def example_files(tmp_path_factory):
    write_example_files(folder := tmp_path_factory.mktemp("examples"))
    return folder


@pytest.fixture
def readers_folder(example_files, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(example_files, tmp_path / "reader"))
    for name in BUILT_IN_CELL_METRES:
        monkeypatch.setitem(BUILT_IN_CELL_METRES, name, COARSE_DEMO_METRES)


def run_commands(script):
    for line in re.findall(r"^lucc .*", script.replace("\\\n", " "), re.MULTILINE):
        words = shlex.split(line, comments=True)[1:]
        with pytest.MonkeyPatch.context() as patch:
            # Only the options are checked of what never returns, or needs other machines or a GPU.
            if words[0] == "serve" or {"--scheduler", "cuda"} & set(words):
                patch.setattr(serve, "execute", lambda _: None)
                patch.setattr(run, "execute", lambda _: None)
            assert main(words) == 0, line


@pages_with("python", "sh")
def test_the_examples_run(path, readers_folder):
    namespace = {"__name__": "example"}
    for block in blocks(path, "python", "sh"):
        if block.info == "sh":
            run_commands(block.content)
            continue
        # Padded, so that a traceback names the page's own line.
        code = compile("\n" * (block.map[0] + 1) + block.content, path, "exec")
        # What needs a cluster or a network is only compiled.
        if not re.search(r"\bClient\(|://", block.content):
            exec(code, namespace)


@pages_with("toml")
def test_the_settings_files_are_understood(path):
    for block in blocks(path, "toml"):
        settings = tomllib.loads(block.content)
        if "farm_workers" in settings:
            names = ["Urban", "Paddy", "Cropland", "Abandoned", "Bush"]
            cover = np.arange(5).repeat(5).reshape(5, 5)
            study = lucc.make_study({2000: cover, 2010: cover}, cell_size=10_000, classes=dict(enumerate(names)))
            assert lucc.Pances(settings, study.history, preset="PC").last_year == settings["year"]
        elif settings.keys() <= StudyFile.model_fields.keys():
            assert StudyFile.model_validate(settings).model_fields_set == settings.keys()
        else:
            assert lucc.SavedScenario.from_toml(block.content).scenario.digest != lucc.Scenario().digest


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.stem)
def test_relative_links_and_anchors_resolve(path):
    broken = []
    for link in map(urlsplit, links(path)):
        target = path.parent / link.path if link.path else path
        if not link.scheme and not (target.exists() and (not link.fragment or link.fragment in anchors(target))):
            broken.append(link.geturl())
    assert not broken


def test_the_reference_has_every_public_name_and_no_other_function():
    public = {*lucc.__all__, *lucc_app.__all__}
    assert not public - set(re.findall(r"`(\w+)[`(]", REFERENCE))
    assert not set(re.findall(r"^\| `(\w+)", REFERENCE, re.MULTILINE)) - public


@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: command.__name__.rpartition(".")[2])
def test_the_reference_has_every_option_and_no_other(command):
    command.add_arguments(parser := ArgumentParser(add_help=False))
    section = REFERENCE.partition(f"### `lucc {command.__name__.rpartition('.')[2]}`")[2].partition("\n#")[0]
    assert section
    assert set(re.findall(r"--\w[\w-]*", section)) == set(re.findall(r"--\w[\w-]*", parser.format_usage()))
