import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
import rasterio.warp
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from lucc_core import InputError, open_study
from lucc_core.cache import file_digest
from lucc_core.demo import demo_study_file, store, writing
from lucc_core.demo.drainage import Drainage
from lucc_core.demo.fields import Fields, Strokes
from lucc_core.progress import reporting_to

CELL_METRES = 1000
URBAN, WATER, CROPLAND, BROADLEAF, CONIFER, BAMBOO = range(6)


@pytest.fixture(scope="module")
def folder():
    return demo_study_file(CELL_METRES).parent


@pytest.fixture(scope="module")
def study(folder):
    return open_study(folder)


@pytest.fixture
def generations(folder, tmp_path, monkeypatch):
    """An empty cache, and a list of the generator's calls. It copies the real files, which is quicker."""
    calls = []

    def copy(target, cell_metres, seed):
        calls.append(seed)
        shutil.copytree(folder, target, dirs_exist_ok=True)

    monkeypatch.setenv("LUCC_CACHE", str(tmp_path))
    monkeypatch.setattr(writing, "write_study", copy)
    return calls


def digests(folder):
    return {path.name: file_digest(path) for path in folder.iterdir()}


def driver(study, name):
    return study.drivers[name].layer.read(slice(None))


def test_2014_has_the_shares_of_the_paper(study):
    km2 = study.history.start.km2
    printed = np.array([11_636, 2_500, 28_880, 25_780, 24_071, 9_124])
    np.testing.assert_allclose(km2 / km2.sum(), printed / 101_991, rtol=0.001)


def test_every_layer_fills_the_outline_on_uniform_cells(study):
    inside = study.start_cover < 6
    assert study.grid.areas.uniform
    # The area of Natural Earth's outline on the ellipsoid.
    assert study.history.start.km2.sum() == pytest.approx(101_337, rel=0.002)
    assert study.notes == ()
    for year in study.years:
        np.testing.assert_array_equal(study.cover(year) < 6, inside)
    for name in study.drivers:
        np.testing.assert_array_equal(np.isfinite(driver(study, name)), inside)
    np.testing.assert_array_equal(study.zones["districts"].indices() < 11, inside)


def test_study_and_every_raster_say_that_they_are_synthetic(study, folder):
    assert "Synthetic" in study.notice
    assert "GeoNames" in study.credit
    rasters = list(folder.glob("*.tif"))
    assert len(rasters) == 12
    for path in rasters:
        with rasterio.open(path) as file:
            assert file.tags()["TIFFTAG_IMAGEDESCRIPTION"] == study.notice


def test_rules_are_the_costs_of_the_paper_and_nothing_is_restricted(study):
    assert (study.rules.costs[CROPLAND, URBAN], study.rules.costs[URBAN, CROPLAND]) == (0.3, 0.7)
    assert study.rules.restrictions == ()
    assert study.demand_preset == "zhejiang"


@pytest.mark.parametrize(("seat", "longitude", "latitude"), [("Hangzhou", 120.16, 30.29), ("Ningbo", 121.55, 29.88)])
def test_cities_are_built_up_in_their_own_district(study, seat, longitude, latitude):
    (x,), (y,) = rasterio.warp.transform("EPSG:4326", study.grid.crs, [longitude], [latitude])
    column, row = map(int, ~study.grid.transform @ (x, y))
    districts = study.zones["districts"]
    assert list(districts.names.values())[districts.indices()[row, column]] == f"{seat} (approximate)"
    assert (study.start_cover[row - 2 : row + 3, column - 2 : column + 3] == URBAN).mean() > 0.7


def test_towns_and_fields_lie_lower_and_flatter_than_forest(study):
    for name in ("elevation", "slope"):
        means = ndimage.mean(np.nan_to_num(driver(study, name)), study.start_cover, range(6))
        assert means[URBAN] < means[CROPLAND] < means[BROADLEAF] < means[CONIFER]


def test_reserves_are_cool_mountains(study):
    reserved = study.zones["reserves"].indices() < len(study.zones["reserves"].names)
    assert driver(study, "elevation")[reserved].mean() > 600
    assert 10 < driver(study, "temperature")[reserved].mean() < np.nanmean(driver(study, "temperature")) < 18


def test_towns_spread_along_roads_and_steep_fields_return_to_forest(study):
    before, after = study.cover(1994), study.cover(2014)
    assert (after[before == URBAN] == URBAN).all()
    kept, built, wooded = ((before == CROPLAND) & now for now in (after == CROPLAND, after == URBAN, after > CROPLAND))
    to_roads, slope = driver(study, "distance_to_roads"), driver(study, "slope")
    assert to_roads[built].mean() < 0.7 * to_roads[kept].mean()
    assert slope[wooded].mean() > 1.5 * slope[kept].mean()
    flows = study.history.changes[2004, 2014].cells
    assert flows[CONIFER, BROADLEAF] > flows[BROADLEAF, CONIFER] > 0


def test_two_processes_starting_at_once_get_the_same_files_on_any_threads(folder, tmp_path):
    script = f"from lucc_core.demo import *; print((f := demo_study_file({CELL_METRES})).stat().st_mtime_ns, f.parent)"
    environment = os.environ | {"LUCC_CACHE": str(tmp_path), "NUMBA_NUM_THREADS": "3"}
    starts = [subprocess.Popen([sys.executable, "-c", script], env=environment, stdout=subprocess.PIPE) for _ in "ab"]
    first, second = (start.communicate()[0] for start in starts)
    assert first == second
    assert digests(tmp_path / "demo" / folder.name) == digests(folder)


def test_another_cell_size_shows_the_same_landscape_and_reports_progress(study):
    reports = []
    with reporting_to(lambda task, done: reports.append((task, done))):
        finer = demo_study_file(500)
    assert reports[-1] == ("Drawing the demo's land cover", 1)
    inside = study.start_cover < 6
    # The cell centres differ by 350 m. Unrelated maps with these shares would agree on 22 %.
    assert (open_study(finer).start_cover[::2, ::2] == study.start_cover)[inside].mean() > 0.5


def test_it_is_generated_once_for_each_seed(generations, monkeypatch):
    first = demo_study_file(CELL_METRES)
    (first.parent / "slope.tif.aux.xml").write_text("<PAMDataset/>")
    assert demo_study_file(CELL_METRES) == first
    monkeypatch.setattr(store, "SEED", 7)
    assert demo_study_file(CELL_METRES) != first
    assert generations == [2014, 7]


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: path.unlink(),
        lambda path: path.write_bytes(path.read_bytes()[:-100]),
        lambda path: path.write_bytes(path.read_bytes()[:-100] + bytes(100)),
        lambda path: shutil.rmtree(path.parent),
    ],
    ids=["missing", "cut short", "overwritten", "no folder"],
)
def test_a_damaged_cache_is_generated_again(generations, folder, damage):
    damage(demo_study_file(CELL_METRES).with_name("slope.tif"))
    assert digests(demo_study_file(CELL_METRES).parent) == digests(folder)
    assert len(generations) == 2


def test_an_interrupted_start_is_not_taken_for_a_finished_one(generations, folder, monkeypatch):
    def interrupted(target, cell_metres, seed):
        shutil.copy(folder / "study.toml", target)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(writing, "write_study", interrupted)
        demo_study_file(CELL_METRES)
    assert digests(demo_study_file(CELL_METRES).parent) == digests(folder)


def test_the_coarsest_size_works_though_no_river_is_wide_enough_to_show():
    assert open_study(demo_study_file(store.COARSEST_METRES)).history.start.cells.all()


def test_cell_sizes_past_the_limits_are_refused():
    with pytest.raises(InputError, match=r"no cells of 5 m\. Choose 30 to 2000 m"):
        demo_study_file(5)


@given(st.integers(0, 2**32), st.integers(3, 12))
def test_all_water_reaches_an_outlet(seed, size):
    outlets = np.pad(np.zeros((size - 2, size - 2), bool), 1, constant_values=True)
    drainage = Drainage(np.random.default_rng(seed).random((size, size)), outlets)
    assert drainage.cells_drained[outlets].sum() == size**2
    steps = drainage.upstream(outlets, np.zeros((size, size)), rise=1).ravel()
    np.testing.assert_array_equal(steps - steps[drainage.receivers], ~outlets.ravel())


def test_fields_reproduce_a_plane():
    y, x = (np.mgrid[:6, :6] + 0.5) * 2
    values = Fields(2, plane=x + 10 * y).at(np.array([3.0, 6.7]), np.array([5.0, 4.2]))["plane"]
    np.testing.assert_allclose(values, [53, 48.7], rtol=1e-6)


def test_a_stroke_fades_with_distance_from_its_axis():
    stroke = Strokes(np.array([[0.0, 0]]), np.array([[2.0, 0]]), np.array([2.0]))
    closeness = stroke.closeness(np.array([1.0, 3, 5]), np.array([0.0, 1]))
    np.testing.assert_allclose(closeness, [[1, 0.5, 0], [0.5, 1 - 2**0.5 / 2, 0]], atol=1e-6)
