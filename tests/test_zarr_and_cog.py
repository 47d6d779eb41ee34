import numpy as np
import pytest
import rasterio
import rasterio.shutil
import xarray as xr
from builders import CLASSES, HECTARE_CELLS, make_study, valley, write_study, write_zarr_study
from lucc_app.cli import main

import lucc_core as lucc

MAPS, DRIVERS = valley(size=40)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    maps, drivers = ({key: np.tile(one, (30, 1)) for key, one in part.items()} for part in (MAPS, DRIVERS))
    study = make_study(tmp_path_factory.mktemp("tall"), maps, drivers=drivers, extra=CLASSES, top="synthetic = true")
    return lucc.fit(study, potentials={"Urban": drivers["access"]}).run(to=2030)


@pytest.mark.parametrize(
    "options", [{}, {"zarr_format": 2}, {"encoding": {"access": {"chunks": (8, 8), "shards": (16, 40)}}}]
)
def test_a_store_opens_as_the_same_maps_in_geotiffs_do(tmp_path, options):
    study = lucc.open_study(write_zarr_study(tmp_path, MAPS, DRIVERS, extra=CLASSES, **options))
    expected = make_study(tmp_path / "tif", MAPS, drivers=DRIVERS, extra=CLASSES)
    assert study.grid == expected.grid
    xr.testing.assert_allclose(study.dataset, expected.dataset)


def test_a_store_that_gdal_wrote_keeps_its_crs_and_nodata(tmp_path):
    path = write_study(tmp_path, MAPS)
    expected = lucc.open_study(path)
    for year in MAPS:
        rasterio.shutil.copy(tmp_path / f"{year}.tif", tmp_path / f"map{year}.zarr", driver="Zarr")
        path.write_text(path.read_text().replace(f"{year}.tif", f"map{year}.zarr"))
    study = lucc.open_study(path)
    assert study.grid == expected.grid
    np.testing.assert_array_equal(study.start_cover, expected.start_cover)


def test_a_rewritten_store_is_counted_again(tmp_path):
    before = lucc.open_study(write_zarr_study(tmp_path, MAPS, {}, zarr_format=2)).history.start.cells
    built_over = {**MAPS, 2020: np.where(MAPS[2020] == 3, 1, MAPS[2020])}
    after = lucc.open_study(write_zarr_study(tmp_path, built_over, {}, zarr_format=2)).history.start.cells
    assert after[0] == before[0] + before[2]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (', variable = "access"', "", 'Choose one, as in variable = "'),
        ('variable = "access"', 'variable = "acess"', "no variable 'acess'. Did you mean"),
        ("band = 3", "band = 4", "no map as band 4"),
    ],
)
def test_a_map_that_the_store_lacks_is_named(tmp_path, old, new, message):
    path = write_zarr_study(tmp_path, MAPS, DRIVERS)
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(lucc.InputError, match=message):
        lucc.open_study(path)


def test_a_damaged_chunk_is_named(tmp_path):
    path = write_zarr_study(tmp_path, MAPS, DRIVERS)
    (tmp_path / "maps.zarr/cover/c/0/0/0").write_bytes(b"cut short")
    with pytest.raises(lucc.InputError, match="cannot be read as a Zarr store"):
        lucc.open_study(path)


def test_a_run_in_zarr_opens_in_xarray_gdal_and_a_report(run, tmp_path):
    folder = lucc.write_run(run, tmp_path / "run", format="zarr")
    assert not list(folder.glob("*.tif"))
    stored = xr.open_zarr(folder / "landcover.zarr", chunks=None, decode_coords="all", mask_and_scale=False)
    xr.testing.assert_equal(stored.landcover, run.landcover)
    assert (stored.rio.crs, stored.rio.transform()) == (run.study.grid.crs, HECTARE_CELLS)
    assert stored.landcover.class_name == run.study.legend.names
    assert "Synthetic" in stored.comment
    with rasterio.open(f'ZARR:"{folder}/landcover.zarr":/landcover:2') as file:
        np.testing.assert_array_equal(file.read(1), run.landcover.sel(year=2030))
        assert (file.crs, file.transform, file.nodata) == (run.study.grid.crs, HECTARE_CELLS, 255)
    xr.testing.assert_equal(lucc.open_run(folder).landcover, run.landcover)
    assert main(["report", str(folder), "--out", str(tmp_path / "report.html")]) == 0


def test_one_format_replaces_another_and_a_changed_store_is_noticed(run, tmp_path):
    lucc.write_run(run, tmp_path)
    lucc.write_run(run, tmp_path, format="zarr", overwrite=True)
    assert not list(tmp_path.glob("*.tif"))
    (tmp_path / "landcover.zarr/landcover/1.0.0").unlink()
    with pytest.raises(lucc.InputError, match=r"landcover\.zarr is damaged"):
        lucc.open_run(tmp_path)
    lucc.write_run(run, tmp_path, overwrite=True)
    assert not (tmp_path / "landcover.zarr").exists()
    with pytest.raises(lucc.InputError, match="no format 'zar'"):
        lucc.write_run(run, tmp_path / "other", format="zar")


def test_cloud_optimised_maps_have_overviews_of_real_classes(run, tmp_path):
    lucc.write_run(run, tmp_path, format="cog")
    with rasterio.open(tmp_path / "landcover_2030.tif") as file:
        assert file.tags(ns="IMAGE_STRUCTURE")["LAYOUT"] == "COG"
        assert file.overviews(1) == [2, 4]
        assert set(np.unique(file.read(1, out_shape=(300, 10)))) <= {1, 2, 3, 4, 255}
        assert (file.tags(1)["CLASS_1"], len(file.colormap(1))) == ("Urban", 256)
    xr.testing.assert_equal(lucc.open_run(tmp_path).landcover, run.landcover)


def test_init_finds_the_dates_and_drivers_in_a_store_and_passes_over_a_run(run, tmp_path):
    expected = lucc.open_study(write_zarr_study(tmp_path, MAPS, DRIVERS)).dataset.load()
    (tmp_path / "study.toml").unlink()
    for format in ("zarr", "geotiff"):
        lucc.write_run(run, tmp_path / format, format=format)
    assert main(["init", str(tmp_path)]) == 0
    drafted = lucc.open_study(tmp_path)
    assert set(DRIVERS) <= set(drafted.drivers)
    assert "start.tif" not in (tmp_path / "study.toml").read_text()
    np.testing.assert_array_equal(drafted.dataset.landcover, expected.landcover)


def test_a_store_with_dates_and_latitudes_from_the_south_is_turned_north_up(tmp_path):
    dates = np.array([f"{year}-07-01" for year in MAPS], "datetime64[ns]")
    axes = {"time": dates, "lat": 30 + 0.01 * np.arange(40), "lon": 120 + 0.01 * np.arange(40)}
    cover = xr.DataArray(np.stack(list(MAPS.values()))[:, ::-1], axes, attrs={"_FillValue": 255}, name="landcover")
    cover.to_zarr(tmp_path / "cube.zarr", consolidated=False)
    assert main(["init", str(tmp_path)]) == 0
    study = lucc.open_study(tmp_path)
    assert (study.years, study.grid.crs) == (list(MAPS), "EPSG:4326")
    np.testing.assert_array_equal(study.dataset.landcover, np.stack(list(MAPS.values())))
