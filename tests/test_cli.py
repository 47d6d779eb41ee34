import errno
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import rasterio
from builders import HECTARE_CELLS, write_valley
from lucc_app.cli import main

import lucc_core as lucc


@pytest.fixture(scope="module")
def study_file(tmp_path_factory):
    return write_valley(tmp_path_factory.mktemp("valley"))


def run(study_file, out, *options):
    return main(["run", str(study_file), "--out", str(out), *options])


def test_run_writes_maps_tables_and_a_record(study_file, tmp_path):
    options = ["--to", "2032", "--seed", "7", "--scenario", "fast", "--set", "gdp=4.5", "--set", "rcp=ssp245"]
    assert run(study_file, tmp_path, *options) == 0
    maps = ["landcover_2025.tif", "landcover_2030.tif", "landcover_2032.tif"]
    assert sorted(path.name for path in tmp_path.iterdir()) == [
        "areas.csv",
        *maps,
        "run.json",
        "start.tif",
        "transitions.csv",
    ]

    scenario = lucc.Scenario.preset("fast", gdp=4.5, rcp="ssp245")
    expected = lucc.fit(lucc.open_study(study_file)).run(scenario, to=2032, seed=7)
    with rasterio.open(tmp_path / maps[-1]) as file:
        np.testing.assert_array_equal(file.read(1), expected.landcover.sel(year=2032))
        assert (file.crs, file.transform, file.nodata) == ("EPSG:32650", HECTARE_CELLS, 255)
        assert file.compression.name == "deflate"
        assert file.colormap(1)[1] == (192, 57, 43, 255)
    areas, transitions = pd.read_csv(tmp_path / "areas.csv"), pd.read_csv(tmp_path / "transitions.csv")
    assert list(areas) == ["year", "code", "name", "cells", "area_km2"]
    assert list(transitions) == ["from_year", "to_year", "from_code", "to_code", "cells", "area_km2"]
    pd.testing.assert_frame_equal(areas, expected.areas, check_dtype=False)
    record = json.loads((tmp_path / "run.json").read_text("utf-8"))
    assert (record["scenario"], record["seed"], record["model"]) == (scenario.settings, 7, expected.model.digest)
    assert list(record["seconds"]) == ["read", "fit", "prepare", "simulate", "write"]
    assert list(record["inputs"]["drivers"]) == ["elevation", "access"]


def test_a_demand_table_is_met_to_the_cell(study_file, tmp_path):
    start = lucc.open_study(study_file).history.start.cells
    wanted = start + np.array([501, 0, -400, -101])
    (tmp_path / "demand.csv").write_text(f"year,Urban,2,cropland,4\n2030,{','.join(map(str, wanted))}\n")
    assert run(study_file, tmp_path / "out", "--demand", str(tmp_path / "demand.csv"), "--demand-unit", "cells") == 0
    areas = pd.read_csv(tmp_path / "out" / "areas.csv")
    assert areas.query("year == 2030").cells.tolist() == wanted.tolist()
    assert np.abs(areas.query("year == 2025").cells - (start + wanted) / 2).max() <= 0.5


def test_a_lever_that_the_demand_ignores_is_reported(study_file, tmp_path, capsys):
    assert run(study_file, tmp_path, "--to", "2025", "--demand", "markov", "--set", "gdp=G1") == 0
    assert "gdp has no effect" in capsys.readouterr().err


def test_a_scenario_can_come_from_a_file(study_file, tmp_path):
    (tmp_path / "mine.toml").write_text('gdp = "g3"\npopulation = 1.5\nhorizon = 2030\n')
    assert run(study_file, tmp_path / "out", "--scenario", str(tmp_path / "mine.toml")) == 0
    record = json.loads((tmp_path / "out" / "run.json").read_text("utf-8"))
    assert record["scenario"] == lucc.Scenario(gdp="G3", population=1.5, horizon=2030).settings
    assert record["years"] == [2020, 2025, 2030]


def test_every_export_of_a_synthetic_study_says_so(tmp_path):
    assert run(write_valley(tmp_path, top="synthetic = true"), tmp_path / "out", "--to", "2025") == 0
    for path in (tmp_path / "out").iterdir():
        assert b"Synthetic land cover" in path.read_bytes(), path.name


def test_earlier_results_are_replaced_only_when_asked(study_file, tmp_path, capsys):
    (tmp_path / "notes.txt").write_text("mine")
    assert run(study_file, tmp_path, "--to", "2030") == 0
    assert run(study_file, tmp_path, "--to", "2025") == 1
    assert "already holds a run" in capsys.readouterr().err
    assert run(study_file, tmp_path, "--to", "2025", "--overwrite") == 0
    assert [path.name for path in tmp_path.glob("landcover*")] == ["landcover_2025.tif"]
    assert (tmp_path / "notes.txt").read_text() == "mine"

    (tmp_path / "landcover_1990.tif").write_text("an observed map")
    assert run(study_file, tmp_path, "--to", "2025", "--overwrite") == 1
    assert "landcover_1990.tif, which is not part of a run" in capsys.readouterr().err


def test_a_full_disk_leaves_the_earlier_run_whole(study_file, tmp_path, monkeypatch, capsys):
    assert run(study_file, tmp_path, "--to", "2025") == 0
    before = {path.name: path.read_bytes() for path in tmp_path.iterdir()}

    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", full)
    assert run(study_file, tmp_path, "--to", "2030", "--overwrite") == 1
    assert "No space left on device" in capsys.readouterr().err
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--set", "gpd=G1"], "Did you mean 'gdp'?"),
        (["--set", "gdp=G9"], "Use one of G1, G2, G3, G4, or a number"),
        (["--set", "gdp"], "Write LEVER=VALUE"),
        (["--scenario", "fats"], "Did you mean 'fast'?"),
        (["--to", "1999"], "A run cannot end in 1999"),
        (["--demand", "lost.csv"], "lost.csv"),
    ],
)
def test_bad_input_exits_with_a_message_and_writes_nothing(study_file, tmp_path, capsys, options, message):
    assert run(study_file, tmp_path / "out", *options) == 1
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(("module", "heavy"), [("lucc_app.cli", "numpy panel"), ("lucc_core", "panel bokeh torch")])
def test_imports_stay_light(module, heavy):
    loaded = subprocess.check_output([sys.executable, "-c", f"import sys, {module}; print(*sys.modules)"], text=True)
    assert not set(heavy.split()) & set(loaded.split())


@pytest.mark.parametrize("option", ["--out", "--analysis", "--save-model", "--save-scenario"])
def test_a_place_that_cannot_be_written_is_refused_before_any_work(tmp_path, capsys, monkeypatch, option):
    (tmp_path / "notes.txt").write_text("mine")
    assert run("not-yet-opened.toml", tmp_path / "out", option, str(tmp_path / "notes.txt" / "result")) == 1
    assert "notes.txt is a file. Give a folder" in capsys.readouterr().err
    (tmp_path / "locked").mkdir()
    # File modes do not bind the superuser, as whom containers run the tests.
    monkeypatch.setattr("os.access", lambda path, _: path != tmp_path / "locked")
    assert run("not-yet-opened.toml", tmp_path / "out", option, str(tmp_path / "locked" / "new" / "result")) == 1
    assert "locked: it is read-only. Choose a writable folder." in capsys.readouterr().err
