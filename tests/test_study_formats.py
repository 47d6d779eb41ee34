"""Rasters in any format, on any grid, and arrays in memory. All data here is synthetic."""

import numpy as np
import pandas as pd
import pytest
import rasterio
import rasterio.shutil
import xarray as xr
from affine import Affine
from builders import CLASSES, HECTARE_CELLS, make_study, valley, write_raster, write_study
from pyproj import CRS, Transformer

import lucc_core as lucc
from lucc_core.study import alignment

MAPS = {2000: np.uint8([[1, 3, 3], [4, 4, 255]]), 2010: np.uint8([[1, 1, 3], [4, 3, 2]])}
CODES = [values.tolist() for values in MAPS.values()]
ONES = dict.fromkeys((2000, 2010), np.ones((12, 12), np.uint8))


def opened(folder, text):
    (folder / "study.toml").write_text(text, "utf-8")
    return lucc.open_study(folder)


@pytest.mark.parametrize(("driver", "suffix"), [("HFA", "img"), ("RST", "rst"), ("AAIGrid", "asc"), ("netCDF", "nc")])
def test_other_formats_give_what_geotiff_gives(tmp_path, driver, suffix):
    write_study(tmp_path, MAPS)
    for year in MAPS:
        rasterio.shutil.copy(tmp_path / f"{year}.tif", tmp_path / f"bản đồ {year}.{suffix}", driver=driver)
    study = opened(tmp_path, f'[landcover]\n2000 = "bản đồ 2000.{suffix}"\n2010 = "bản đồ 2010.{suffix}"')
    assert study.dataset.landcover.values.tolist() == CODES
    assert study.grid.transform.almost_equals(HECTARE_CELLS)
    assert study.history.start.km2.sum() == pytest.approx(0.06)


def test_bands_of_a_stack(tmp_path):
    with rasterio.open(tmp_path / "all.tif", "w", "GTiff", 3, 2, 2, "EPSG:32650", HECTARE_CELLS, "uint8", 255) as file:
        file.write(np.array(CODES))
    study = opened(tmp_path, '[landcover]\n2000 = "all.tif"\n2010 = { path = "all.tif", band = 2 }')
    assert study.dataset.landcover.values.tolist() == CODES


def test_variables_of_a_netcdf_with_latitudes_that_rise(tmp_path):
    coords = {
        "lat": ("lat", [60.0, 60.001], {"units": "degrees_north"}),
        "lon": ("lon", [10.0, 10.001, 10.002], {"units": "degrees_east"}),
    }
    variables = {
        "cover": (("time", "lat", "lon"), np.int16(CODES)[:, ::-1]),
        "rain": (("lat", "lon"), np.float32([[4, 5, 6], [1, 2, 3]])),
    }
    xr.Dataset(variables, coords).to_netcdf(tmp_path / "a.nc", engine="scipy")
    text = 'nodata = 255\n[landcover]\n2000 = {{ path = "a.nc"{0} }}\n2010 = {{ path = "a.nc"{0}, band = 2 }}\n'
    study = opened(tmp_path, text.format(', variable = "cover"') + '[drivers]\nrain = {path="a.nc", variable="rain"}')
    assert study.dataset.landcover.values.tolist() == CODES
    assert study.dataset.rain.values.tolist() == [[1, 2, 3], [4, 5, 6]]
    assert study.history.start.km2.sum() == pytest.approx(6 * 0.006217, rel=1e-3)
    with pytest.raises(lucc.InputError, match=r'holds cover, rain\. Choose one, as in variable = "cover"'):
        opened(tmp_path, text.format(""))


@pytest.mark.parametrize(
    ("driver", "suffix"),
    [("GTiff", "tif"), ("HFA", "img"), ("RST", "rst"), ("AAIGrid", "asc"), ("netCDF", "nc"), ("ENVI", "bsq")],
)
def test_a_truncated_driver_is_refused_on_opening(tmp_path, driver, suffix):
    maps, drivers = valley(200)
    path, cut = write_study(tmp_path, maps, drivers=drivers, extra=f'cut = "cut.{suffix}"'), tmp_path / f"cut.{suffix}"
    rasterio.shutil.copy(tmp_path / "access.tif", cut, driver=driver)
    cut.write_bytes(cut.read_bytes()[: cut.stat().st_size // 2])
    with pytest.raises(lucc.InputError, match=rf"cut\.{suffix}.* cut short"):
        lucc.open_study(path)


def test_too_many_cells_and_dates_are_refused_unread(tmp_path):
    (tmp_path / "huge.vrt").write_text(
        '<VRTDataset rasterXSize="100000" rasterYSize="100000"><VRTRasterBand dataType="Byte" band="1"/></VRTDataset>'
    )
    with pytest.raises(lucc.InputError, match="more than 4,000,000,000 cells, the limit"):
        opened(tmp_path, '[landcover]\n2000 = "huge.vrt"\n2010 = "huge.vrt"')
    with pytest.raises(lucc.InputError, match=r"lists 101 land-cover map\(s\), but a study needs from 2 to 100"):
        opened(tmp_path, "[landcover]\n" + "".join(f'{1900 + date} = "huge.vrt"\n' for date in range(101)))


def test_one_crs_under_two_names_or_none_is_not_resampled(tmp_path):
    values = np.float32([[1, 2, 3], [4, 5, 6]])
    write_raster(tmp_path / "esri.tif", values, crs=CRS("EPSG:32650").to_wkt("WKT1_ESRI"))
    write_raster(tmp_path / "proj.tif", values, crs="+proj=tmerc +lon_0=117 +k=0.9996 +x_0=500000 +ellps=WGS84")
    write_raster(tmp_path / "none.tif", values, crs=None, transform=Affine.translation(0, 0.8) @ HECTARE_CELLS)
    study = make_study(tmp_path, MAPS, extra='a = "esri.tif"\nb = "proj.tif"\nc = "none.tif"')
    assert all(np.array_equal(study.dataset[name], values) for name in "abc")
    assert study.notes == ("These have no CRS, and take the study's: none.tif.",)


def test_a_date_with_another_extent_or_finer_cells_is_aligned(tmp_path):
    write_raster(tmp_path / "east.tif", MAPS[2000], transform=HECTARE_CELLS @ Affine.translation(1, -1), nodata=255)
    fine = np.kron(MAPS[2010], np.ones((3, 3), np.uint8))
    fine[1::3, 1::3] = 9  # nearest neighbour would pick these
    write_raster(tmp_path / "fine.tif", fine, transform=HECTARE_CELLS @ Affine.scale(1 / 3))
    write_study(tmp_path, MAPS)
    study = opened(tmp_path, '[landcover]\n1990 = "east.tif"\n2000 = "fine.tif"\n2010 = "2010.tif"')
    assert study.dataset.landcover[:2].values.tolist() == [[[255, 4, 4], [255, 255, 255]], CODES[1]]
    assert study.notes == (
        "east.tif has another extent and is cut to the study's.",
        "fine.tif lies on another grid and is resampled (mode).",
    )


def test_a_driver_in_another_crs_is_the_same_in_any_strips(tmp_path, monkeypatch):
    longitudes = 116.99 + 0.002 * (np.arange(40) + 0.5)
    transform = Affine(0.002, 0, 116.99, 0, -0.002, 30.76)
    write_raster(tmp_path / "lon.tif", np.tile(longitudes, (40, 1)), transform=transform, crs="EPSG:4326")
    data = make_study(tmp_path, ONES, extra='lon = "lon.tif"').dataset
    expected, _ = Transformer.from_crs(32650, 4326, always_xy=True).transform(*np.meshgrid(data.x, data.y))
    monkeypatch.setattr(alignment, "MOST_CELLS_AT_ONCE", 12)
    by_rows = lucc.open_study(tmp_path).drivers["lon"].layer.read(slice(None))
    np.testing.assert_allclose(by_rows, expected, rtol=0, atol=1e-6)
    np.testing.assert_allclose(data.lon, expected, rtol=0, atol=1e-5)


def test_a_global_driver_from_0_to_360_covers_the_west(tmp_path):
    longitudes = np.tile(np.arange(5, 360, 10, np.float32), (18, 1))
    write_raster(tmp_path / "world.tif", longitudes, transform=Affine(10, 0, 0, 0, -10, 90), crs="EPSG:4326")
    study = make_study(tmp_path, MAPS, crs="EPSG:4326", transform=Affine(1, 0, -71, 0, -1, 42), extra='w = "world.tif"')
    np.testing.assert_allclose(study.dataset.w[0], [289.5, 290.5, 291.5])


def test_nodata_differs_by_date_and_usual_marks_need_no_declaring(tmp_path):
    write_raster(tmp_path / "a.tif", np.int8([[1, -128, 2, 2]]), nodata=-128)
    write_raster(tmp_path / "b.tif", np.int16([[1, 2, 15, -9999]]), nodata=15)
    write_raster(tmp_path / "d.tif", np.float32([[3, -9999, 1e20, 9.97e36]]))
    study = opened(tmp_path, '[landcover]\n2000 = "a.tif"\n2010 = "b.tif"\n[drivers]\nd = "d.tif"')
    assert study.dataset.landcover.values.tolist() == [[[1, 255, 2, 2]], [[1, 2, 255, 255]]]
    np.testing.assert_array_equal(study.dataset.d, [[3, 3, np.nan, np.nan]])


def test_small_holes_are_filled_from_neighbours_in_any_strips(tmp_path):
    plane = np.add.outer(10 * np.arange(12.0), np.arange(12))
    holed = plane.copy()
    holed[2, 2] = holed[6:11, 6:11] = np.nan
    study = make_study(tmp_path, ONES, drivers={"dem": holed}, extra='flat = { path = "dem.tif", fill = 0 }')
    filled = study.dataset.dem.values
    assert filled[2, 2] == pytest.approx(plane[2, 2])
    assert np.argwhere(np.isnan(filled)).tolist() == [[8, 8]]
    np.testing.assert_array_equal([study.dataset.dem[row].values for row in range(12)], filled)
    np.testing.assert_array_equal(study.dataset.flat, np.nan_to_num(holed))


def test_filling_tells_a_hindcast_nothing_of_the_later_map(tmp_path):
    later = [np.uint8([[1, 1, 1], [1, 1, 1]]), np.uint8([[255, 2, 1], [1, 2, 1]])]
    studies = [make_study(tmp_path / str(m.max()), MAPS | {2020: m}, drivers={"d": np.eye(2, 3)}) for m in later]
    assert len({study.until(2010).drivers["d"].digest for study in studies}) == 1


@pytest.mark.parametrize("holes", [True, False], ids=["holes in the driver", "no drivers"])
def test_a_run_leaves_no_holes_and_takes_years_on_uneven_dates(tmp_path, holes):
    maps, drivers = valley(60)
    drivers["access"][20:40, 20:40] = np.nan
    maps = dict(zip((1985, 1991, 1999), maps.values(), strict=True))
    study = make_study(tmp_path, maps, drivers=drivers if holes else None, extra=CLASSES)
    wanted = study.history.start.cells + np.array([140, 0, -140, 0])
    table = pd.DataFrame([[2006, *wanted]], columns=["year", 1, 2, 3, 4])
    run = lucc.fit(study).run(demand=lucc.TotalsTable(table, study.history, unit="cells"))
    assert run.years == [1999, 2004, 2006]
    assert np.array_equal(run.cover(2006) == 255, maps[1999] == 255)
    assert (run.cover(2004) == 0).sum() == study.history.start.cells[0] + 100
    assert np.bincount(run.cover(2006).ravel())[:4].tolist() == wanted.tolist()


def test_demand_in_degrees_is_met_in_true_area(tmp_path):
    maps, _ = valley(60)
    study = make_study(tmp_path, maps, extra=CLASSES, crs="EPSG:4326", transform=Affine(0.5, 0, 0, 0, -0.5, 70))
    wanted = study.history.start.km2 + np.array([1e5, 0, -1e5, 0])
    table = pd.DataFrame([[2025, *wanted]], columns=["year", 1, 2, 3, 4])
    run = lucc.fit(study).run(demand=lucc.TotalsTable(table, study.history))
    # A cell at 40° north has 2,370 km², and one at 70° 1,070.
    areas = study.dataset.cell_area.values
    assert areas[-1, 0] / areas[0, 0] == pytest.approx(2.19, abs=0.02)
    assert areas[run.cover(2025) == 0].sum() == pytest.approx(wanted[0], abs=2370)
    assert run.areas.query("year == 2025 and code == 1").area_km2.item() == pytest.approx(wanted[0], abs=2370)


def test_maps_are_counted_in_strips_and_kept_as_bytes(tmp_path, monkeypatch):
    cells, read = [], lucc.study.rasters.RasterFile.read
    spy = lambda self, *window: cells.append((values := read(self, *window)).size) or values  # noqa: E731
    monkeypatch.setattr(lucc.study.rasters.RasterFile, "read", spy)
    study = make_study(tmp_path, {2000 + date: np.full((2100, 1000), date, np.int32) for date in range(3)})
    assert study.history.changes[2000, 2002].cells[0, 2] == 2_100_000
    assert study.start_cover.nbytes == 2_100_000
    assert max(cells) <= 1 << 20


def test_plain_arrays_need_a_cell_size():
    drivers = {"soil": {"data": np.ma.masked_equal([[1, 2, 0], [1, 1, 2]], 0), "categorical": True}}
    study = lucc.make_study(MAPS, cell_size=100, nodata=255, drivers=drivers, legend=pd.DataFrame(NAMES))
    assert study.dataset.landcover.values.tolist() == CODES
    assert study.history.areas_km2.loc[2010].to_dict() == pytest.approx({"a": 0.02, "b": 0.01, "c": 0.02, "d": 0.01})
    np.testing.assert_array_equal(study.dataset.soil, [[1, 2, np.nan], [1, 1, 2]])
    with pytest.raises(lucc.InputError, match="has no coordinates, so its areas are unknown"):
        lucc.make_study(MAPS)
    with pytest.raises(
        lucc.InputError, match=r"(?s)Did you mean 'drivers'.*1 × 2 cells where the land cover has 2 × 3"
    ):
        lucc.make_study(MAPS, cell_size=100, driver={}, zones={"z": np.ones((1, 2))})


NAMES = {"code": [1, 2, 3, 4], "name": list("abcd")}


def test_xarray_objects_give_what_their_files_give(tmp_path):
    maps, drivers = valley(20)
    data = make_study(tmp_path, maps, drivers=drivers).dataset.load()
    dates = pd.to_datetime([f"{year}-07-01" for year in maps])
    cover = data.landcover.rename(year="time").assign_coords(time=dates).sortby("y").transpose("x", "time", "y")
    coarse = data.access.coarsen(x=2, y=2).mean()
    study = lucc.make_study(cover, drivers=data[["elevation"]], zones={"z": (coarse > 0).astype(int)})
    assert (study.years, study.grid.crs, study.grid.transform) == (list(maps), "EPSG:32650", HECTARE_CELLS)
    np.testing.assert_array_equal(study.dataset.landcover, data.landcover)
    np.testing.assert_array_equal(study.dataset.elevation, data.elevation)
    np.testing.assert_array_equal(study.dataset.z, np.kron(coarse > 0, np.ones((2, 2))))


def test_reclassification_from_a_table_or_in_place(tmp_path):
    (tmp_path / "new.csv").write_text("Old;New;Remark\n1;10;town\n2;NoData;\n3;20;\n4;20;\n")
    study = make_study(tmp_path, MAPS, top='reclassify = "new.csv"')
    assert study.dataset.landcover[1].values.tolist() == [[10, 10, 20], [20, 20, 255]]
    assert make_study(tmp_path, MAPS, top="reclassify = { 4 = 3 }").legend.codes == [1, 2, 3]
    (tmp_path / "new.csv").write_text("1,10\n3,20\n")
    with pytest.raises(lucc.InputError, match=r"new\.csv lacks these codes of .*2010\.tif: 2, 4\. Add a row"):
        make_study(tmp_path, MAPS, top='reclassify = "new.csv"')


def test_names_and_colours_from_a_table(tmp_path):
    text = "ID,LC,Colour,Role\n1,Town,C0392B,Urban\n2,Lake,navy,\n3,Farm,#12,\n9,Unused,,\n"
    (tmp_path / "legend.csv").write_text(text)
    study = make_study(tmp_path, MAPS, top='legend = "legend.csv"', extra='[classes]\n4 = "Wood"\n2.color = "#00f"')
    assert study.legend.names == ["Town", "Lake", "Farm", "Wood"]
    assert (study.legend[0].role, study.legend.colors[:2]) == ("urban", ["#c0392b", "#0000ff"])
    assert "legend.csv, row 4: '#12' is no colour" in study.notes[0]
    with pytest.raises(lucc.InputError, match="has no name for these codes of the land cover: 4"):
        make_study(tmp_path, MAPS, top='legend = "legend.csv"')


def test_a_crs_that_cannot_be_converted_is_named(tmp_path):
    write_raster(tmp_path / "~site.tif", np.ones((2, 3)), crs='LOCAL_CS["site",UNIT["metre",1]]')
    with pytest.raises(lucc.InputError, match=r"The CRS of .*~site\.tif cannot be converted"):
        make_study(tmp_path, MAPS, extra='dem = "~site.tif"')
