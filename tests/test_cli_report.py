"""`lucc report` finds the study of a run, which holds no path."""

import shutil

import pytest
from builders import write_valley
from lucc_app.cli import main

import lucc_core as lucc
from lucc_core.saving.origin import hindcast_of
from lucc_core.study import derived

SLOPE = '[drivers.slope]\npath = "elevation.tif"\nderive = "slope"'


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("user")
    write_valley(folder / "maps", size=40, seed=11, extra=SLOPE)
    assert main(["run", str(folder / "maps"), "--out", str(folder / "results"), "--to", "2025"]) == 0
    return folder


@pytest.fixture
def report(folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def report(*options, run=folder / "results"):
        assert main(["report", str(run), "--out", "report.html", "--overwrite", *options]) == 0
        return (tmp_path / "report.html").read_text("utf-8")

    return report


def test_the_study_is_found_where_it_was_opened(report, folder, capsys):
    assert lucc.validate(lucc.open_study(folder / "maps")).verdict.splitlines()[0] in report()
    assert main(["report", str(folder / "results"), "--out", "report.html"]) == 1
    assert "--overwrite" in capsys.readouterr().err


def test_on_another_machine_it_is_found_only_near_the_run(report, folder, tmp_path, monkeypatch):
    monkeypatch.setattr("lucc_core.saving.origin.places_with", lambda _: [])
    assert "No verdict" in report()
    near = shutil.copytree(folder / "results", shutil.copytree(folder / "maps", tmp_path / "copy") / "results")
    assert "No verdict" not in report(run=near)


def test_a_release_that_derives_layers_anew_still_gives_the_verdict(report, monkeypatch):
    monkeypatch.setattr(derived, "_RECIPES", ("terrain.py",))
    page = report()
    assert "are derived have changed: slope" in page
    assert "No verdict" not in page


def test_other_drivers_are_refused(folder, tmp_path, capsys):
    other = shutil.copytree(folder / "maps", tmp_path / "other")
    shutil.copy(other / "elevation.tif", other / "access.tif")
    assert main(["report", str(folder / "results"), "--out", str(tmp_path / "r.html"), "--study", str(other)]) == 1
    assert "other maps or drivers" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("method", "settings"), [("default", lucc.Settings(steps=20, hidden=(8,))), ("lcm", lucc.LcmSettings(samples=500))]
)
def test_the_verdict_is_of_the_settings_that_the_run_was_made_with(folder, tmp_path, method, settings):
    study = lucc.open_study(folder / "maps")
    saved = lucc.open_model(lucc.save_model(lucc.fit(study, method, settings=settings), tmp_path / "model"), study)
    run = lucc.open_run(lucc.write_run(saved.run(to=2025), tmp_path / "run"))
    assert hindcast_of(run, str(folder / "maps")).model.settings == settings
