"""The published methods' inputs and outputs, from the command line."""

import numpy as np
import pandas as pd
import pytest
import rasterio
from builders import write_raster, write_valley
from lucc_app.cli import main
from test_demand_stock_flow import vensim

import lucc_core as lucc

LCM = ["--method", "lcm", "--train", "samples=300"]
ZONES = np.uint8(np.indices((120, 120))[0] // 60 + 1)


@pytest.fixture(scope="module")
def study_file(tmp_path_factory):
    folder = tmp_path_factory.mktemp("valley")
    write_raster(folder / "zones.tif", ZONES)
    return write_valley(folder, extra='[zones]\nhalves = "zones.tif"')


def run(study_file, out, *options):
    assert main(["run", str(study_file), "--out", str(out), *map(str, options)]) == 0
    return pd.read_csv(out / "areas.csv").pivot(index="year", columns="name", values="area_km2")


def read(path):
    with rasterio.open(path) as file:
        return file.read().squeeze()


def test_the_analysis_agrees_with_the_maps(study_file, tmp_path):
    run(study_file, tmp_path, *LCM, "--to", 2030, "--analysis", tmp_path, "--radius", 9, "--set", "shift.elevation=-1")
    start, end = read(study_file.parent / "2020.tif"), read(tmp_path / "landcover_2030.tif")
    gained, lost = (end == 3) & (start != 3), (start == 3) & (end != 3)
    cropland = pd.read_csv(tmp_path / "changes.csv", index_col="class").loc["Cropland"]
    assert 100 * cropland[["gain_km2", "loss_km2", "net_km2"]].values == pytest.approx(
        [gained.sum(), lost.sum(), gained.sum() - lost.sum()]
    )

    density, (y, x) = read(tmp_path / "density.tif")[2], np.indices(start.shape)
    for row, column in np.argwhere(lost)[::40]:
        near = (y - row) ** 2 + (x - column) ** 2 <= 81
        assert density[row, column] == gained[near].sum() - lost[near].sum()

    amplitude = 100 * ((end[ZONES == 2] == 3).sum() / (start[ZONES == 2] == 3).sum() - 1)
    table = pd.read_csv(tmp_path / "amplitude.csv", index_col=["zone_code", "name"])
    assert table.amplitude_percent[2, "Cropland"] == pytest.approx(amplitude)
    assert read(tmp_path / "amplitude.tif")[2, 60:] == pytest.approx(amplitude)

    potential = read(tmp_path / "potential.tif")
    assert potential[lost].mean() > np.nanmean(potential)
    assert np.isnan([potential[0, 0], density[0, 0]]).all()


def test_the_written_matrix_can_be_edited_and_run(study_file, tmp_path):
    run(study_file, tmp_path / "first", *LCM, "--to", 2021, "--analysis", tmp_path)
    matrix = pd.read_csv(tmp_path / "markov_matrix.csv", index_col="from")
    matrix.loc[:] = np.eye(4)
    matrix.loc["Forest", ["Forest", "Urban"]] = 0.9, 0.1
    matrix.iloc[::-1].to_csv(tmp_path / "mine.csv", sep=";", decimal=",")
    areas = run(study_file, tmp_path / "second", *LCM, "--to", 2022, "--demand", tmp_path / "mine.csv")
    assert areas.Forest[2022] == pytest.approx(0.81 * areas.Forest[2020], abs=0.01)


def test_a_model_and_totals_by_zone(study_file, tmp_path):
    (tmp_path / "zones.csv").write_text("Zone,Year,1,2,3,4\n1,2025,20,10,40,30\n2,2025,30,5,35,30\n")
    demand = ["--demand", tmp_path / "zones.csv", "--demand-unit", "percent"]
    run(study_file, tmp_path, "--method", "ann-ca", "--by", "halves", *demand)
    assert (read(tmp_path / "landcover_2025.tif")[ZONES == 2] == 1).mean() == pytest.approx(0.3)


def test_a_model_by_zone_with_the_whole_study_demand(study_file, tmp_path):
    areas = run(study_file, tmp_path, "--method", "bcs", "--train", "epochs=2", "--by", "halves", "--to", 2027)
    planned = lucc.plan_run(lucc.open_study(study_file), to=2027).areas_km2
    np.testing.assert_allclose(areas[planned.columns], planned)


def test_pances_and_vensim_files(study_file, tmp_path):
    inputs = 'year = 2030\nfarm_workers = 500\n[classes]\nagricultural = "Cropland"\nremainder = [4]'
    (tmp_path / "pances.toml").write_text(inputs)
    areas = run(study_file, tmp_path / "nc", *LCM, "--demand", tmp_path / "pances.toml", "--preset", "NC")
    assert areas.Cropland[2030] == pytest.approx(32.5)
    areas = run(study_file, tmp_path / "sd", *LCM, "--demand", vensim(tmp_path))
    assert areas.Cropland[2030] == pytest.approx(areas.Cropland[2020] * 0.9**10, abs=0.02)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--preset", "NC"], "needs the PANCES inputs"),
        (["--demand", "inputs.toml"], "needs a PANCES scenario"),
        (["--demand", "inputs.toml", "--preset", "NC"], "inputs.toml"),
        (["--demand", "absent.mdl"], "absent.mdl cannot be read"),
        (["--by", "halfs"], "Did you mean 'halves'"),
        (["--train", "epochs=3"], "Choose the method that they are for"),
        (["--method", "lcm", "--train", "transitions=Forest"], "cannot be ['Forest']. Give pairs of classes"),
        (["--method", "lcm", "--train", "transitions=Forest:Sea"], "There is no class 'Sea'"),
        (["--analysis", "new", "--radius", "0"], "The radius cannot be 0"),
        (["--analysis", "."], "holds density.tif"),
    ],
)
def test_mistakes_are_named_before_anything_is_written(study_file, tmp_path, monkeypatch, capsys, options, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "density.tif").write_text("mine")
    assert main(["run", str(study_file), "--out", "out", *options]) == 1
    assert message in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == ["density.tif"]
