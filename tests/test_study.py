import numpy as np
import pytest
from affine import Affine
from builders import CLASSES, HECTARE_CELLS, make_study, write_raster, write_study
from hypothesis import given
from hypothesis import strategies as st

import lucc_core as lucc
from lucc_core.kernels.counting import cross_tabulate
from lucc_core.study.layers import RasterFile

MAPS = {2000: [[1, 3, 3], [4, 4, 255]], 2010: [[1, 1, 3], [4, 3, 2]]}


def test_dataset_has_codes_crs_legend_and_areas(tmp_path):
    data = make_study(tmp_path / "Bến Cát 研究", MAPS, drivers={"slope": [[1, 2, 3], [4, 5, 6]]}, extra=CLASSES).dataset
    assert data.landcover.dtype == np.uint8
    assert data.landcover.values.tolist() == list(MAPS.values())
    assert data.landcover.sel(year=2010)[::-1, 1].values.tolist() == [3, 1]
    assert data.slope[1, 1:].values.tolist() == [5, 6]
    assert data.rio.crs == "EPSG:32650"
    assert data.rio.transform() == HECTARE_CELLS
    assert data.x.values.tolist() == [500_050, 500_150, 500_250]
    assert data.class_name.sel(code=3) == "Cropland"
    assert data.cell_area.sum() == pytest.approx(0.06)


def test_dataset_reads_only_the_rows_asked_for(tmp_path, monkeypatch):
    study = make_study(tmp_path, MAPS, drivers={"slope": np.ones((2, 3))})
    reads, read = [], RasterFile.read
    monkeypatch.setattr(RasterFile, "read", lambda self, rows: reads.append((self.path.name, rows)) or read(self, rows))
    row = study.dataset.slope[1]
    assert reads == []
    assert row.values.tolist() == [1, 1, 1]
    assert reads == [("slope.tif", slice(1, 2))]


def test_history_counts_totals_on_each_map_and_change_on_common_cells(tmp_path):
    history = make_study(tmp_path, MAPS, extra=CLASSES).history
    assert history.totals[2000].cells.tolist() == [1, 0, 2, 2]
    assert history.totals[2010].cells.tolist() == [2, 1, 2, 1]
    assert history.changes[2000, 2010].cells.tolist() == [[1, 0, 0, 0], [0, 0, 0, 0], [1, 0, 1, 0], [0, 0, 1, 1]]
    assert history.areas_km2.loc[2010, "Urban"] == pytest.approx(0.02)


@pytest.mark.parametrize(
    ("codes", "dtype", "stored_as"),
    [([0, 7, 255], "int16", "uint16"), ([-5, 0, 70_000], "int32", "int32"), ([1, 2, 40], "float32", "uint8")],
)
def test_any_whole_numbers_are_class_codes(tmp_path, codes, dtype, stored_as):
    maps = {2000: np.array([codes[:2] * 2], dtype), 2005: np.array([[*codes, -99]], dtype)}
    study = make_study(tmp_path, maps, nodata=-99)
    assert study.legend.codes == codes
    assert study.cover(2005).tolist() == [[0, 1, 2, 255]]
    assert study.dataset.landcover.dtype == stored_as
    assert study.dataset.landcover[1, 0, :3].values.tolist() == codes


def test_undeclared_nodata_and_float_sentinels_are_masked(tmp_path):
    maps = {2000: [[0, 1, 2, 2]], 2010: [[0, 1, 1, 2]]}
    study = make_study(tmp_path, maps, top="nodata = [0]", drivers={"dem": [[-3.4e38, np.nan, 3.4028e38, 7]]})
    assert study.legend.codes == [1, 2]
    # The first cell is outside the study. The next two are holes, which the one real value fills.
    np.testing.assert_array_equal(study.dataset.dem, [[np.nan, 7, 7, 7]])


def test_layers_on_other_grids_are_aligned_and_reported(tmp_path):
    write_raster(tmp_path / "zones.tif", np.uint8([[5, 9]]), transform=HECTARE_CELLS @ Affine.scale(2))
    fine = np.kron(np.float32([[1, 2, 3], [4, 5, 6]]), np.float32([[0.5, 1.5], [1.5, 0.5]]))
    write_raster(tmp_path / "fine.tif", fine, transform=HECTARE_CELLS @ Affine.scale(0.5))
    study = make_study(tmp_path, MAPS, extra='rain = "fine.tif"\n[zones]\ndistrict = "zones.tif"')
    assert study.dataset.district.values.tolist() == [[5, 5, 9], [5, 5, 9]]
    assert study.zones["district"].indices().tolist() == [[0, 0, 1], [0, 0, 1]]
    np.testing.assert_allclose(study.dataset.rain, [[1, 2, 3], [4, 5, 6]], rtol=1e-6)
    assert "fine.tif lies on another grid and is resampled (average)." in study.notes


@pytest.mark.parametrize(
    ("crs", "transform", "square_metres"),
    [
        ("EPSG:4326", Affine(0.001, 0, 10, 0, -0.001, 45.0005), 8_762),
        ("EPSG:4326", Affine(0.001, 0, 10, 0, -0.001, 60.0005), 6_217),
        # Web Mercator at 60° north overstates area 3.99 times.
        ("EPSG:3857", Affine(100, 0, 0, 0, -100, 8_399_788), 10_000 / 3.987),
        # 100 US survey feet.
        ("EPSG:2263", Affine(100, 0, 1e6, 0, -100, 2e5), 929.03),
    ],
)
def test_cell_areas_are_true(tmp_path, crs, transform, square_metres):
    study = make_study(tmp_path, MAPS, crs=crs, transform=transform)
    assert float(study.dataset.cell_area[0, 0]) * 1e6 == pytest.approx(square_metres, rel=5e-4)
    assert study.history.start.km2.sum() == pytest.approx(float(study.dataset.cell_area.sum()))


def test_cell_areas_follow_a_projection_that_distorts_along_rows(tmp_path):
    # 1,000 km from a UTM zone's meridian, lengths are stretched by 0.9996 × cosh(1000 / 6357).
    maps = {year: np.ones((2, 1001), np.uint8) for year in (2000, 2010)}
    study = make_study(tmp_path, maps, transform=Affine(1000, 0, 499_500, 0, -1000, 1000))
    area = study.dataset.cell_area[0].values
    assert area[[0, -1]] == pytest.approx([0.9996**-2, (0.9996 * np.cosh(1000 / 6354.3)) ** -2], rel=5e-4)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"top": "nodta = [0]"}, "Unknown key 'nodta'. Did you mean 'nodata'"),
        ({"extra": '[classes]\n1 = { role = "city" }'}, r"classes\.1\.role: Input should be 'urban'"),
        ({"extra": '[classes]\n1 = "Wood"\n2 = "wood"'}, "Two classes are named 'wood'"),
        ({"extra": 'dem = "lost.tif"'}, "lost.tif does not exist"),
        ({"extra": 'dem = "study.toml"'}, "study.toml cannot be read as a raster"),
        ({"extra": 'dem = { path = "2000.tif", band = 2 }'}, "there is no band 2"),
        ({"extra": 'year = "2000.tif"'}, "The layer name 'year' is already taken"),
        ({"extra": "dem = dem.tif"}, "is not valid TOML"),
        ({"extra": 'dem\xa0= "dem.tif"'}, r"is not valid TOML.* in 'dem\\xa0="),
        ({"extra": "[classes]\nnodata = 0"}, "It belongs at the top of the file"),
        ({"top": 'crs = "EPSG:32649"'}, "has the CRS EPSG:32650, but the study states EPSG:32649"),
        ({"extra": '[restrictions]\npark = "2000.tif"'}, r"holds 1, 3, 4\. Say which are protected"),
        ({"extra": CLASSES + '[rules]\nforbidden = [["Urbn", "*"]]'}, "no class 'Urbn'. Did you mean 'Urban'"),
        ({"extra": '[restrictions]\npark = { path = "2000.tif", values = [9] }'}, "'park' would protect nothing"),
        ({"crs": None, "transform": Affine(0.01, 0, 120, 0, -0.01, 30)}, "its coordinates look like degrees"),
    ],
)
def test_a_bad_study_file_is_refused_with_its_cause(tmp_path, options, message):
    with pytest.raises(lucc.InputError, match=message):
        make_study(tmp_path, MAPS, **options)


def test_a_surface_is_no_land_cover(tmp_path):
    with pytest.raises(lucc.InputError, match=r"holds 0\.5, which is no class code"):
        make_study(tmp_path / "a", {2000: np.float32([[0.5, 1]]), 2010: np.float32([[1, 1]])})
    with pytest.raises(lucc.InputError, match="more than 100 distinct values"):
        make_study(tmp_path / "b", dict.fromkeys((2000, 2010), np.arange(200, dtype=np.uint8)[None]))


def test_a_layer_from_elsewhere_is_refused(tmp_path):
    write_raster(tmp_path / "far.tif", np.float32([[1]]), transform=HECTARE_CELLS @ Affine.translation(500, 0))
    with pytest.raises(lucc.InputError, match=r"far\.tif does not overlap the land cover"):
        make_study(tmp_path, MAPS, extra='dem = "far.tif"')


def test_a_changed_file_is_not_answered_from_the_cache(tmp_path):
    path = write_study(tmp_path, MAPS)
    assert lucc.open_study(path).history.start.cells.tolist() == [2, 1, 2, 1]
    write_raster(tmp_path / "2010.tif", np.uint8([[1, 1, 1], [1, 1, 9]]), nodata=255)
    study = lucc.open_study(path)
    assert (study.legend.codes, study.history.start.cells.tolist()) == ([1, 3, 4, 9], [5, 0, 0, 1])


@given(st.integers(0, 10_000), st.lists(st.integers(1, 9), min_size=1, max_size=3))
def test_counting_agrees_with_numpy(seed, sizes):
    rng = np.random.default_rng(seed)
    shape = rng.integers(1, 600, 2)
    maps = [rng.choice(np.uint8([*range(size), 255]), shape) for size in sizes]
    valid = np.all([layer != 255 for layer in maps], axis=0)
    expected = np.zeros(sizes, int)
    np.add.at(expected, tuple(layer[valid] for layer in maps), 1)
    np.testing.assert_array_equal(cross_tabulate(maps, sizes).cells, expected)


@pytest.mark.parametrize(
    ("name", "classes", "cells"),
    [("wuhan", 7, 5_326_069), ("ben-cat", 4, 928_375), ("bungo", 15, 459_937), ("plum-island", 3, 113_563)],
)
def test_the_real_studies_open(shared, name, classes, cells):
    study = lucc.open_study(shared / "data" / name / "study.toml")
    assert (len(study.legend), study.history.start.cells.sum()) == (classes, cells)
    assert len(set(study.legend.colors)) == classes
    middle = study.dataset.isel(y=study.grid.height // 2)
    assert all(middle[layer].notnull().any() for layer in [*study.drivers, *study.zones])
