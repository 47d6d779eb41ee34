"""`lucc init` on synthetic folders, and on copies of the real ones."""

import shutil
import tomllib

import geopandas
import numpy as np
import pandas as pd
import pyogrio
import pytest
import rasterio
import shapely
import xarray as xr
from builders import HECTARE_CELLS, smooth_field, valley, write_raster
from lucc_app.cli import main

import lucc_core as lucc

MAPS = {2000: np.uint8([[1, 2, 2], [2, 2, 1]]), 2010: np.uint8([[1, 1, 2], [2, 2, 1]])}


def drafted(folder):
    return tomllib.loads(lucc.draft_study(folder).read_text("utf-8"))


@pytest.fixture
def folder(tmp_path):
    for year, cover in MAPS.items():
        write_raster(tmp_path / f"map{year}.tif", cover)
    return tmp_path


def test_a_mixed_folder_is_sorted_out_and_guesses_are_marked(tmp_path):
    maps, _ = valley(80)
    rng, (x, y) = np.random.default_rng(1), HECTARE_CELLS @ (0, 0)
    (folder := tmp_path / 'Bến "Cát"').mkdir()
    for year, cover in maps.items():
        write_raster(folder / f"土地 {year}.tif", np.pad(cover[8:-8, 10:-10], ((8, 8), (10, 10))))
    for name in ("pop_2000", "pop_2020", "dem"):
        write_raster(
            folder / f"{name}.tif", np.float32(np.where(np.eye(80), -999, 50 + smooth_field(rng, (80, 80), 1)))
        )
    write_raster(folder / "soil_2020.tif", rng.integers(1, 5, (80, 80), np.uint8))
    write_raster(folder / "lights.tif", np.float32(maps[2020] == 1) + 0.5)
    write_raster(folder / "far.tif", np.float32([[0.5]]), transform=HECTARE_CELLS @ HECTARE_CELLS.translation(900, 0))
    (folder / "broken.tif").write_bytes(b"II*\0")
    shapes = {"roads": shapely.LineString([(x, y), (x + 900, y)]), "reserve": shapely.box(x, y - 2e3, x + 2e3, y)}
    for name, shape in shapes.items():
        geopandas.GeoSeries([shape], crs="EPSG:32650").to_file(folder / f"{name}.gpkg")

    draft, text = drafted(folder), (folder / "study.toml").read_text("utf-8")
    assert (draft["name"], draft["nodata"], list(draft["classes"])) == (folder.name, [0], ["1", "2", "3", "4"])
    assert draft["landcover"] == {str(year): f"土地 {year}.tif" for year in maps}
    assert draft["drivers"]["dem"] == {"path": "dem.tif", "nodata": [-999]}
    assert draft["drivers"]["slope"] == {"path": "dem.tif", "derive": "slope", "nodata": [-999]}
    assert draft["drivers"]["soil"] == {"path": "soil_2020.tif", "categorical": True}
    assert draft["drivers"]["pop"]["years"]["2000"] == {"path": "pop_2000.tif", "nodata": [-999]}
    assert draft["drivers"]["distance_to_roads"] == {"path": "roads.gpkg", "distance": True}
    assert draft["restrictions"] == {"reserve": "reserve.gpkg"}
    assert "nodata = [0]  # GUESS: background" in text
    assert '# lights = "lights.tif"  # Left out: it gives away where Class 1 gained' in text
    assert "Left out: far.tif does not overlap" in text
    assert "# Not read: broken.tif" in text
    assert lucc.check_study(folder).ok


def qgis_style(folder):
    entries = '<paletteEntry value="1" color="#ff0000" label="Town"/><item value="2.0" color="#008000" label="Forêt"/>'
    (folder / "map2000.qml").write_text(f"<qgis><pipe>{entries}</pipe></qgis>", "utf-8")


def attribute_table(folder):
    fields = "".join(
        f'<FieldDefn index="{index}"><Name>{name}</Name><Type>{2 if name == "Cover" else 0}</Type></FieldDefn>'
        for index, name in enumerate(["Value", "Count", "Cover", "Red", "Green", "Blue"])
    )
    rows = "".join(
        f'<Row index="{index}">{"".join(f"<F>{cell}</F>" for cell in row)}</Row>'
        for index, row in enumerate([(1, 3, "Town", 255, 0, 0), (2, 3, "Forêt", 0, 128, 0)])
    )
    table = f"<GDALRasterAttributeTable>{fields}{rows}</GDALRasterAttributeTable>"
    text = f'<PAMDataset><PAMRasterBand band="1">{table}</PAMRasterBand></PAMDataset>'
    (folder / "map2010.tif.aux.xml").write_text(text, "utf-8")


def arcgis_table_and_colour_table(folder):
    table = pd.DataFrame({"Value": [1, 2], "Count": [3, 3], "CLASS": ["Town", "Forêt"]})
    pyogrio.write_dataframe(table, folder / "map2010.tif.vat.dbf", driver="ESRI Shapefile")
    with rasterio.open(folder / "map2000.tif", "r+") as file:
        file.write_colormap(1, {1: (255, 0, 0), 2: (0, 128, 0)})


def colour_file(folder):
    (folder / "map2010.clr").write_text("1 255 0 0 255 Town\r\n2 0 128 0 255 Forêt\r\n", "utf-8")


def legend_table(folder):
    (folder / "Legend.csv").write_text("Code;Name;R;G;B\n1;Town;255;0;0\n2;Forêt;0;128;0\n", "cp1252")


@pytest.mark.parametrize("add", [qgis_style, attribute_table, arcgis_table_and_colour_table, colour_file, legend_table])
def test_names_and_colours_are_found(folder, add):
    add(folder)
    assert drafted(folder)["classes"] == {
        "1": {"name": "Town", "role": "urban", "color": "#ff0000"},
        "2": {"name": "Forêt", "role": "forest", "color": "#008000"},
    }


def test_dates_and_names_come_from_a_netcdf(tmp_path):
    flags = {"flag_values": np.int16([1, 2]), "flag_meanings": "built_up grass"}
    coords = {
        "time": pd.to_datetime(["1992-01-01", "2015-01-01"]),
        "lat": ("lat", [60.1, 60.0], {"units": "degrees_north"}),
        "lon": ("lon", [10.0, 10.1, 10.2], {"units": "degrees_east"}),
    }
    cover = ("time", "lat", "lon"), np.int16(list(MAPS.values())), flags
    xr.Dataset({"lccs": cover}, coords).to_netcdf(tmp_path / "all.nc", engine="scipy")
    study = lucc.open_study(lucc.draft_study(tmp_path))
    assert (study.years, study.legend.names) == ([1992, 2015], ["built up", "grass"])
    assert study.history.changes[1992, 2015].cells.tolist() == [[2, 0], [1, 3]]


def test_years_of_two_digits(tmp_path):
    for name, cover in zip(("lu85", "lu05"), MAPS.values(), strict=True):
        write_raster(tmp_path / f"{name}.tif", cover)
    assert drafted(tmp_path)["landcover"] == {"1985": "lu85.tif", "2005": "lu05.tif"}


def test_a_study_file_is_replaced_only_when_asked(folder, capsys):
    (folder / "study.toml").write_text("mine")
    assert main(["init", str(folder)]) == 1
    assert "exists already" in capsys.readouterr().err
    assert (folder / "study.toml").read_text() == "mine"
    assert main(["init", str(folder), "--overwrite"]) == 0
    assert lucc.open_study(folder).years == [2000, 2010]


def test_a_folder_without_dated_maps_gets_no_draft(tmp_path):
    write_raster(tmp_path / "before.tif", MAPS[2000])
    with pytest.raises(lucc.InputError, match=r"no two land-cover maps .* before\.tif\. Name the maps like"):
        lucc.draft_study(tmp_path)
    assert not (tmp_path / "study.toml").exists()


@pytest.mark.parametrize(
    ("name", "years", "drivers"),
    [
        ("dongguan", [2001, 2006], 9),
        ("plum-island", [1985, 1991, 1999], 3),
        ("ben-cat", [2000, 2010, 2020], 5),
        ("bungo", [1990, 2000, 2005, 2010], 2),
        ("wuhan", [2003, 2005, 2010, 2013], 4),
    ],
)
def test_the_draft_of_a_real_folder_runs_as_written(shared, tmp_path, name, years, drivers):
    folder, out = tmp_path / name, tmp_path / "run"
    shutil.copytree(shared / "data" / name, folder, ignore=shutil.ignore_patterns("study.toml"))
    folder.chmod(0o755)
    assert main(["init", str(folder)]) == 0
    assert main(["check", str(folder)]) == 0
    assert main(["run", str(folder), "--to", str(years[-1] + 5), "--out", str(out)]) == 0
    study = lucc.open_study(folder)
    assert (study.years, len(study.drivers)) == (years, drivers)
    start, end = (table.cells.to_numpy() for _, table in pd.read_csv(out / "areas.csv").groupby("year"))
    assert start.sum() == end.sum() == study.history.start.cells.sum()
    assert (start != end).any()
