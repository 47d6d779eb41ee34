"""`lucc validate` and `lucc assess`."""

import json

import numpy as np
import pandas as pd
import pytest
import rasterio
from browser import Visit, chromium
from builders import HECTARE_CELLS, valley, write_raster, write_study, write_valley
from lucc_app.cli import main
from lucc_app.commands import METHOD_NAMES

import lucc_core as lucc
from lucc_core.methods.fitting import METHODS
from lucc_core.study.study import SYNTHETIC_NOTICE

COMPONENTS = ["misses", "hits", "wrong_hits", "false_alarms", "correct_rejections"]


@pytest.fixture(scope="module")
def study_file(tmp_path_factory):
    return str(write_valley(tmp_path_factory.mktemp("valley"), size=60))


@pytest.fixture
def maps(tmp_path):
    # Two misses, a hit, a wrong hit, a false alarm, two correct rejections, and a cell that is 0 in one map.
    covers = {
        "start": [[1, 1, 1, 1], [1, 1, 1, 1]],
        "observed": [[2, 2, 2, 2], [1, 1, 1, 0]],
        "simulated": [[1, 1, 2, 3], [2, 1, 1, 1]],
    }
    return [str(write_raster(tmp_path / f"{name}.tif", np.uint8(cover))) for name, cover in covers.items()]


def test_the_commands_offer_every_method():
    assert tuple(METHODS) == METHOD_NAMES


def test_validate_prints_the_verdict_before_the_tables_and_the_same_score_as_python(study_file, capsys):
    assert main(["validate", study_file, "--seed", "3"]) == 0
    text = capsys.readouterr().out
    assert 0 < text.index("The simulation beats") < text.index("Overall accuracy")
    assert main(["validate", study_file, "--seed", "3", "--start", "2010", "--end", "2020", "--json"]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert printed["figure_of_merit"] == lucc.validate(lucc.open_study(study_file), seed=3).placement.figure_of_merit
    assert printed["kind"] == "validation"


def test_validate_compares_all_methods_and_labels_two_maps_a_fit(tmp_path, capsys):
    covers, drivers = valley(60)
    del covers[2000]
    assert main(["validate", str(write_study(tmp_path, covers, drivers=drivers)), "--method", "all", "--json"]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert printed["kind"] == "fit"
    assert [row["method"] for row in printed["methods"]] == list(METHODS)


@pytest.mark.parametrize(("option", "words"), [("--start=2005", "Choose 2010"), ("--by=districts", "no zones")])
def test_validate_refuses_what_the_study_lacks(study_file, capsys, option, words):
    assert main(["validate", study_file, option]) == 1
    assert words in capsys.readouterr().err


def test_assess_counts_three_files(maps, capsys):
    assert main(["assess", *maps, "--nodata", "0", "--json"]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert [printed[name] for name in COMPONENTS] == [2, 1, 1, 1, 2]
    assert printed["figure_of_merit"] == pytest.approx(1 / 5)
    assert main(["assess", *maps[:2], "absent.tif"]) == 1
    assert "absent.tif does not exist" in capsys.readouterr().err


def test_assess_writes_tables_a_map_and_a_page_that_needs_no_network(maps, tmp_path):
    with rasterio.open(maps[2], "r+") as file:
        file.update_tags(TIFFTAG_IMAGEDESCRIPTION=SYNTHETIC_NOTICE)
    out = tmp_path / "out"
    assert main(["assess", *maps, "--nodata", "0", "--out", str(out)]) == 0
    with rasterio.open(out / "agreement.tif") as file:
        assert file.read(1).tolist() == [[0, 0, 1, 2], [3, 4, 4, 255]]
        assert (file.transform, file.tags()["TIFFTAG_IMAGEDESCRIPTION"]) == (HECTARE_CELLS, SYNTHETIC_NOTICE)
    assert pd.read_csv(out / "agreement.csv").cells.tolist() == [2, 1, 1, 1, 2]
    assert {note for table in out.glob("*.csv") for note in pd.read_csv(table).note} == {SYNTHETIC_NOTICE}
    with chromium() as browser:
        visit = Visit(browser, (out / "assessment.html").as_uri())
        visit.page.wait_for_function("window.Bokeh?.documents[0]?.is_idle")
        assert visit.page.locator(".bk-Figure").count() == visit.page.locator("section").count() == 9
        assert SYNTHETIC_NOTICE in visit.page.locator("header").inner_text()
        assert visit.problems == []


def test_assess_replaces_no_file_unless_asked(maps, tmp_path, capsys, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    (tmp_path / "confusion.csv").write_text("mine")
    assert main(["assess", *maps, "--out", str(tmp_path)]) == 1
    assert "already holds confusion.csv" in capsys.readouterr().err
    assert (tmp_path / "confusion.csv").read_text() == "mine"
    assert not (tmp_path / "agreement.tif").exists()
    assert main(["assess", *maps, "--out", "~", "--overwrite"]) == 0
    assert (tmp_path / "confusion.csv").read_text().startswith("observed,")
