import base64
import io
import json
import re
import shutil
import zipfile
import zlib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import shapely
from builders import valley, write_raster, write_valley
from lucc_app.cli import main

import lucc_core as lucc
from lucc_core import InputError, SavedScenario, Scenario

VERSION_1 = Path(__file__).parent / "saved" / "v1"
QUICK = {
    "default": lucc.Settings(examples=2000, steps=30),
    "bcs": {"samples": 2000, "epochs": 2},
    "ann-ca": {"epochs": 2},
    "lcm": {"samples": 200, "transitions": [("Cropland", "Urban"), (4, 3)]},
}
PLANNED = Scenario(
    gdp=7.25,
    shift={"elevation": -0.5},
    coefficients={"urban_food": 0.1},
    costs={"Forest": {"Urban": 1}},
    drawings=[
        {"name": '西湖 "park"', "kind": "protect", "geometry": shapely.box(117.01, 30.68, 117.04, 30.71)},
        {"name": "Road", "kind": "road", "year": 2026, "geometry": shapely.LineString([(117, 30.66), (117.1, 30.7)])},
    ],
)


def write_zoned(folder, **options):
    folder.mkdir(exist_ok=True)
    zones = np.repeat(np.uint8([1, 2]), 60)[None].repeat(120, axis=0)
    zones[-4:, -4:] = 3
    write_raster(folder / "parts.tif", zones)
    return write_valley(folder, extra='[zones]\nparts = "parts.tif"', **options)


@pytest.fixture(scope="module")
def study_file(tmp_path_factory):
    return write_zoned(tmp_path_factory.mktemp("valley"))


@pytest.fixture(scope="module")
def model(study_file):
    return lucc.fit(lucc.open_study(study_file), settings=QUICK["default"])


@pytest.fixture(scope="module")
def model_file(model, tmp_path_factory):
    return lucc.save_model(model, tmp_path_factory.mktemp("model") / "valley.lucc-model")


def lucc_run(study_file, out, *options):
    return main(["run", str(study_file), "--out", str(out), *map(str, options)])


@pytest.mark.parametrize("by", [None, "parts"])
@pytest.mark.parametrize("method", QUICK)
def test_a_saved_model_gives_the_same_map_without_fitting(study_file, tmp_path, monkeypatch, method, by):
    settings = {"samples": 200} if by and method == "lcm" else QUICK[method]
    fitted = lucc.fit(lucc.open_study(study_file), method, by=by, settings=settings)
    path = lucc.save_model(fitted, tmp_path / "model")
    monkeypatch.setenv("LUCC_CACHE", str(tmp_path / "empty"))
    opened = lucc.open_model(
        path, lucc.open_study(shutil.copytree(study_file.parent, tmp_path / "moved") / "study.toml")
    )
    assert (opened.digest, opened.method, opened.by, opened.notes) == (fitted.digest, method, by, fitted.notes)
    np.testing.assert_array_equal(*(one.run(to=2025, seed=3).cover(2025) for one in (opened, fitted)))
    assert not (tmp_path / "empty" / "models").exists()


def test_a_model_takes_a_file_saved_anew_and_refuses_changed_values(model, model_file, tmp_path):
    path, access = write_zoned(tmp_path), np.float32(valley()[1]["access"])
    write_raster(tmp_path / "access.tif", access, nodata=-9999)
    assert lucc.open_model(model_file, lucc.open_study(path)).digest == model.digest
    access[50, 50] += 1
    write_raster(tmp_path / "access.tif", access)
    with pytest.raises(InputError, match=r"drivers\.access has changed\. Use the study as it was"):
        lucc.open_model(model_file, lucc.open_study(path))
    with pytest.raises(InputError, match=r"landcover\.2020 is gone"):
        lucc.open_model(model_file, model.study.until(2010))
    with pytest.raises(InputError, match=r"rows and columns were \[120, 120\], and are now \[60, 60\]"):
        lucc.open_model(model_file, lucc.open_study(write_valley(tmp_path / "small", size=60)))


class Leaves:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_damaged_newer_and_pickled_models_are_refused(model, model_file, tmp_path):
    def repacked(name, content):
        with zipfile.ZipFile(model_file) as old, zipfile.ZipFile(packed := io.BytesIO(), "w") as new:
            for member in old.namelist():
                new.writestr(member, content if member == name else old.read(member))
        return packed.getvalue()

    whole, pickled = model_file.read_bytes(), io.BytesIO()
    np.save(pickled, np.array([Leaves(tmp_path / "ran")]))
    flipped = whole[:3000] + bytes([whole[3000] ^ 1]) + whole[3001:]
    for content in (b"", whole[:-200], flipped, repacked("0/table.npy", pickled.getvalue())):
        (tmp_path / "model").write_bytes(content)
        with pytest.raises(InputError, match="is damaged, or is no saved model"):
            lucc.open_model(tmp_path / "model", model.study)
    assert not (tmp_path / "ran").exists()
    (tmp_path / "model").write_bytes(repacked("model.json", '{"format": 2}'))
    with pytest.raises(InputError, match="saved by a newer LUCC Studio, in format 2"):
        lucc.open_model(tmp_path / "model", model.study)
    with pytest.raises(InputError, match=r"exists\. Choose another name"):
        lucc.save_model(model, tmp_path / "model")


def test_a_saved_run_opens_without_its_study(tmp_path):
    (tmp_path / "carbon.csv").write_text("code,all\n1,5\n2,0\n3,50\n4,150\n")
    study = lucc.open_study(write_valley(tmp_path / "study", top='synthetic = true\ncarbon = "../carbon.csv"'))
    run = lucc.fit(study, settings=QUICK["default"]).run(PLANNED, to=2032, seed=4)
    maps, table = run.landcover.load(), lucc.consequences(run)
    lucc.write_run(run, tmp_path / "run")
    shutil.rmtree(tmp_path / "study")
    saved = lucc.open_run(tmp_path / "run")
    assert saved.landcover.equals(maps) and saved.landcover.rio.crs == maps.rio.crs
    assert (saved.scenario.digest, saved.seed, saved.study.legend) == (PLANNED.digest, 4, study.legend)
    assert saved.study.synthetic and (saved.record["method"], saved.record["by"]) == ("default", None)
    for own, original in ((saved.areas, run.areas), (saved.transitions, run.transitions)):
        pd.testing.assert_frame_equal(own, original, check_dtype=False)
    pd.testing.assert_frame_equal(lucc.consequences(saved), table)

    (tmp_path / "run" / "landcover_2030.tif").write_bytes(b"II*")
    with pytest.raises(InputError, match=r"landcover_2030\.tif is damaged"):
        lucc.open_run(tmp_path / "run")
    for text, message in (('{"format": 9}', "newer LUCC Studio"), ('{"form', "is damaged"), ("[]", "is damaged")):
        (tmp_path / "run" / "run.json").write_text(text)
        with pytest.raises(InputError, match=message):
            lucc.open_run(tmp_path / "run")


def test_overwriting_a_run_leaves_none_of_its_analysis_or_replicates(study_file, model_file, tmp_path):
    common = ["--model", model_file, "--to", 2025, "--radius", 5, "--overwrite"]
    for analysis in (tmp_path, tmp_path / "more"):
        assert lucc_run(study_file, tmp_path, *common, "--runs", 3, "--analysis", analysis) == 0
        assert lucc.open_run(tmp_path).record["ensemble"]["runs"] == 3
        assert len(pd.read_csv(tmp_path / "area_bands.csv")) == 8 and (analysis / "consequences_by_zone.csv").exists()
        (analysis / "markov_matrix.csv").write_text("edited")
        assert lucc_run(study_file, tmp_path, *common, "--seed", 1) == 0
        left = {path.name for path in tmp_path.rglob("*.*")}
        assert left == {"run.json", *lucc.open_run(tmp_path).record["files"], "markov_matrix.csv"}
        assert "area_bands.csv" not in left


def test_a_scenario_file_repeats_its_run_and_reports_another_model(study_file, model, tmp_path, capsys):
    run = model.run(PLANNED, to=2031, step=3, seed=11)
    path = lucc.save_scenario(run, tmp_path / "ours.toml", model=model)
    assert lucc_run(study_file, tmp_path / "same", "--scenario", path) == 0
    assert lucc.open_run(tmp_path / "same").landcover.equals(run.landcover)
    assert "differ" not in capsys.readouterr().err

    path.write_text(path.read_text("utf-8").replace("gdp = 7.25", "gdp = 1"), "utf-8")
    assert lucc_run(study_file, tmp_path / "edited", "--scenario", path) == 0
    assert "The last map differs" in capsys.readouterr().err

    other = ["--method", "lcm", "--train", "samples=200", "--to", 2023, "--save-scenario", tmp_path / "lcm.toml"]
    assert lucc_run(study_file, tmp_path / "other", "--scenario", path, *other, "--save-model", tmp_path / "m") == 0
    assert "saved with another model" in capsys.readouterr().err
    assert lucc_run(study_file, tmp_path / "again", "--scenario", tmp_path / "lcm.toml", "--model", tmp_path / "m") == 0
    first, again = (lucc.open_run(tmp_path / name).record for name in ("other", "again"))
    assert (again["files"], again["method"]) == (first["files"], "lcm") and "transitions" in again["model_notes"][0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--model", "lost"], "There is no model file lost"),
        (["--model", "lost", "--by", "parts"], "--by is for fitting a model"),
        (["--runs", "0"], "There cannot be 0 runs"),
        (["--save-model", "out/run.json"], "is taken"),
        (["--set", "matrix.4.1=0.01", "--demand", "markov"], "--demand would not count"),
    ],
)
def test_bad_options_write_nothing(study_file, tmp_path, monkeypatch, capsys, options, message):
    monkeypatch.chdir(tmp_path)
    assert lucc_run(study_file, "out", *options) == 1
    assert message in capsys.readouterr().err and not list(tmp_path.iterdir())


def test_texts_and_files_make_the_round_trip():
    saved = SavedScenario(PLANNED.changed(totals={2030: {"A.b": 1 / 3}}), lucc.RunSettings(seed=2**62, step=2, to=2040))
    for again in (
        SavedScenario.from_text(saved.to_text()),
        SavedScenario.from_toml(saved.to_toml().encode("utf-8-sig")),
    ):
        assert (again.scenario.settings, again.run) == (saved.scenario.settings, saved.run)
    assert re.fullmatch(r"[\w-]{1,60}", SavedScenario(Scenario(gdp="G3")).to_text(), re.ASCII)


def packed(content):
    return base64.urlsafe_b64encode(zlib.compress(content.encode())).decode()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "damaged or cut short"),
        ("ünï", "damaged or cut short"),
        (SavedScenario(PLANNED).to_text()[:-9], "damaged or cut short"),
        (packed("[" * 100_000), "damaged or cut short"),
        (packed(" " * 30_000_000), "too large"),
        (packed('{"format": 2}'), "newer LUCC Studio"),
        (packed('{"gdp": 1e999}'), "gdp cannot be inf"),
        (packed('{"self": 1}'), "no setting 'self'"),
        (packed('{"seed": 1}'), r"belongs in a table \[run\]"),
        (packed('{"run": {"seed": "x"}}'), "run.seed cannot be 'x'"),
        (packed('{"totals": "/tmp/totals.csv"}'), "Give an area of 0 km² or more"),
        (packed('{"drawings": [{}]}'), "name is missing"),
    ],
    ids=lambda value: value[:15],
)
def test_a_bad_link_gets_a_message(text, message):
    with pytest.raises(InputError, match=message):
        SavedScenario.from_text(text)


@pytest.mark.parametrize("name", [*QUICK, "zoned"])
def test_models_of_version_1_still_open(name):
    """These files stand for what users have stored. Never make them again: add a folder for a new version."""
    model = lucc.open_model(VERSION_1 / f"{name}.lucc-model", lucc.open_study(VERSION_1 / "study" / "study.toml"))
    expected = json.loads((VERSION_1 / "mean_urban_log_odds.json").read_text())[name]
    assert np.nanmean(model.potential(0)) == pytest.approx(expected, abs=0.1)
    assert model.run(to=2025).crosstab(2020, 2025).cells[2, 0] > 0


def test_the_run_scenario_and_link_of_version_1_still_open():
    run, saved = lucc.open_run(VERSION_1 / "run"), lucc.read_scenario(VERSION_1 / "default.toml")
    linked = SavedScenario.from_text((VERSION_1 / "link.txt").read_text())
    assert run.scenario.digest == saved.scenario.digest == linked.scenario.digest
    assert (saved.run.seed, saved.run.to, saved.scenario.gdp, saved.scenario.drawings[1].year) == (3, 2030, 7.25, 2026)
    assert (run.landcover.sel(year=2030) == 1).sum() == run.areas.query("year == 2030 and code == 1").cells.item()
    model = lucc.open_model(VERSION_1 / "default.lucc-model", lucc.open_study(VERSION_1 / "study" / "study.toml"))
    assert saved.differences(saved.start(model)) == []
