"""Slope, aspect, distances and rasterised features. All data here is synthetic."""

import geopandas
import numpy as np
import pytest
import shapely
from affine import Affine
from builders import HECTARE_CELLS, make_study, write_raster
from hypothesis import given, settings
from hypothesis import strategies as st
from pyproj import Geod

import lucc_core as lucc
from lucc_core.study import grid, vectors
from lucc_core.study.terrain import Terrain

ONES = dict.fromkeys((2000, 2010), np.ones((4, 6), np.uint8))
DEGREES = Affine(0.001, 0, 10, 0, -0.001, 60.002)
X, Y = HECTARE_CELLS.c, HECTARE_CELLS.f
TERRAIN = 'slope = { path = "dem.tif", derive = "slope" }\naspect = { path = "dem.tif", derive = "aspect" }'


@pytest.fixture
def thin_strips(monkeypatch):
    monkeypatch.setattr(grid.Grid, "strips", property(lambda self: [slice(r, r + 1) for r in range(self.height)]))


def features(shapes, crs="EPSG:32650", **fields):
    return geopandas.GeoDataFrame(fields, geometry=shapes, crs=crs)


def cells(left, top, right, bottom):
    return shapely.box(X + 100 * left, Y - 100 * bottom, X + 100 * right, Y - 100 * top)


@pytest.mark.parametrize(
    ("crs", "transform", "width", "height"),
    [
        ("EPSG:32650", Affine(30, 0, X, 0, -90, Y), 30, 90),
        ("EPSG:4326", DEGREES, 55.80, 111.41),
        ("EPSG:3857", Affine(100, 0, 0, 0, -100, 8_399_938), 50.126, 50.041),
        ("EPSG:2263", Affine(100, 0, 1e6, 0, -100, 2e5), 30.48, 30.48),
    ],
)
def test_slope_and_aspect_of_a_plane_are_true(tmp_path, crs, transform, width, height):
    # It rises 0.3 eastwards and 0.4 southwards: a slope of 0.5 that faces north-west.
    dem = np.add.outer(0.4 * height * np.arange(4), 0.3 * width * np.arange(6))
    dem[1, 1] = np.nan
    data = make_study(tmp_path, ONES, drivers={"dem": dem}, extra=TERRAIN, crs=crs, transform=transform).dataset
    np.testing.assert_allclose(data.slope, np.degrees(np.arctan(0.5)), rtol=1e-3)
    np.testing.assert_allclose(data.aspect_north, 0.8, rtol=1e-3)
    np.testing.assert_allclose(data.aspect_east, -0.6, rtol=1e-3)


def test_slope_is_horns_across_strips_and_is_computed_once(tmp_path, thin_strips, monkeypatch):
    z = np.random.default_rng(0).uniform(0, 100, (4, 6))
    study = make_study(tmp_path, ONES, drivers={"dem": z}, extra=TERRAIN)
    east = ((z[:-2] + 2 * z[1:-1] + z[2:])[:, 2:] - (z[:-2] + 2 * z[1:-1] + z[2:])[:, :-2]) / 800
    south = ((z[2:] - z[:-2])[:, :-2] + 2 * (z[2:] - z[:-2])[:, 1:-1] + (z[2:] - z[:-2])[:, 2:]) / 800
    expected = np.degrees(np.arctan(np.hypot(east, south)))
    changed = make_study(tmp_path / "other", ONES, drivers={"dem": z + np.eye(4, 6)}, extra=TERRAIN)
    assert len({driver.digest for one in (study, changed) for driver in one.drivers.values()}) == 8
    monkeypatch.delattr(Terrain, "read")
    np.testing.assert_allclose(lucc.open_study(tmp_path).dataset.slope[1:-1, 1:-1], expected, rtol=1e-4)


def test_slope_comes_from_the_finer_elevation_model(tmp_path):
    ridges = np.tile(np.float32([0, 10, 20, 30, 40, 50, 40, 30, 20, 10]), (40, 6))
    write_raster(tmp_path / "dem.tif", ridges, transform=HECTARE_CELLS @ Affine.scale(0.1))
    # Eight of ten columns lie at 45°, and two on a crest or in a trough. Averaged first, the land would be flat.
    assert make_study(tmp_path, ONES, extra=TERRAIN).dataset.slope[1, 2] == pytest.approx(36)


def test_directions_are_resampled_as_directions(tmp_path):
    degrees = np.tile(np.float32([350, 10]), (8, 6))
    degrees[:2, :2] = -1
    write_raster(tmp_path / "a.tif", degrees, transform=HECTARE_CELLS @ Affine.scale(0.5))
    data = make_study(tmp_path, ONES, extra='a = { path = "a.tif", circular = true }').dataset
    assert data.a_north[0, :2].values == pytest.approx([0, np.cos(np.radians(10))])
    np.testing.assert_allclose(data.a_east, 0, atol=1e-6)


@settings(max_examples=10)
@given(st.integers(0, 1000))
def test_distances_are_shapelys_with_features_outside_the_extent(seed):
    rng = np.random.default_rng(seed)
    places = np.array([X, Y - 4000]) + rng.uniform(-1000, 5000, (12, 3, 2))
    shapes = [*shapely.points(places[:6, 0]), shapely.multilinestrings(places[6:11]), shapely.Polygon(places[11]), None]
    maps = dict.fromkeys((2000, 2010), np.ones((37, 130)))
    drivers = {"d": {"data": features(shapes), "distance": True}}
    data = lucc.make_study(maps, transform=Affine(30, 0, X, 0, -110, Y), crs="EPSG:32650", drivers=drivers).dataset
    centres = shapely.points(*np.meshgrid(data.x, data.y))
    np.testing.assert_allclose(data.d, shapely.distance(centres, shapely.GeometryCollection(shapes[:-1])), atol=0.01)


def test_distances_in_degrees_are_geodesic_in_any_strips(tmp_path, thin_strips):
    far = [shapely.Point(9, 61), shapely.Point(-170, -60)]
    features(far, "EPSG:4326").to_crs("EPSG:3857").to_file(tmp_path / "town.gpkg")
    extra = 'town = { path = "town.gpkg", distance = true }'
    data = make_study(tmp_path, ONES, extra=extra, crs="EPSG:4326", transform=DEGREES @ Affine.scale(100)).dataset
    lon, lat = np.meshgrid(data.x, data.y)
    expected = Geod(ellps="WGS84").inv(lon, lat, np.full_like(lon, 9), np.full_like(lon, 61))[2]
    np.testing.assert_allclose(data.town, expected, rtol=1e-5)


def test_features_are_read_once_and_an_edit_is_noticed(tmp_path, monkeypatch):
    roads = [shapely.LineString([(X + east, Y), (X + east, Y - 400)]) for east in (-50, 250)]
    extra = """road = { path = "roads.shp", distance = true, where = "kind = 'main'" }"""
    features(roads, kind=["main", "track"]).to_file(tmp_path / "roads.shp")
    first = make_study(tmp_path, ONES, extra=extra)
    with monkeypatch.context() as patch:
        patch.delattr(vectors.Features, "frame")
        assert lucc.open_study(tmp_path).dataset.road[0].values.tolist() == [100, 200, 300, 400, 500, 600]
    features(roads, kind=["track", "main"]).to_file(tmp_path / "roads.shp")
    second = lucc.open_study(tmp_path)
    assert second.dataset.road[0].values.tolist() == [200, 100, 0, 100, 200, 300]
    assert first.drivers["road"].digest != second.drivers["road"].digest


def test_features_as_zones_restrictions_and_boundary(tmp_path, thin_strips):
    districts = features([cells(0, 0, 3, 4), cells(3, 0, 6, 4)], Name=["西湖", "<b>"], id=[70_000_001, 5])
    districts.to_crs("EPSG:4326").to_file(tmp_path / "all.gpkg", layer="districts")
    features([cells(2, 1, 3, 2)]).to_file(tmp_path / "all.gpkg", layer="park")
    features([cells(1, 1, 5, 3) - cells(4, 2, 5, 3)]).to_crs("EPSG:4326").to_file(tmp_path / "edge.geojson")
    extra = """
    [zones]
    named = { path = "all.gpkg", layer = "districts", field = "name" }
    coded = { path = "all.gpkg", layer = "districts", field = "id" }
    [restrictions]
    park = { path = "all.gpkg", layer = "park" }
    lake = { zones = "named", values = "西湖" }
    """
    study = make_study(tmp_path, ONES, top='boundary = "edge.geojson"', extra=extra)
    assert study.grid.transform == HECTARE_CELLS @ Affine.translation(1, 1)
    assert study.start_cover.tolist() == [[0, 0, 0, 0], [0, 0, 0, 255]]
    assert study.zones["named"].names == {1: "<b>", 2: "西湖"}
    assert study.dataset.named.values.tolist() == [[2, 2, 1, 1]] * 2
    assert study.dataset.coded[0].values.tolist() == [70_000_001, 70_000_001, 5, 5]
    park, lake = (area.covers(slice(0, 2)).tolist() for area in study.rules.restrictions)
    assert (park, lake) == ([[0, 1, 0, 0], [0, 0, 0, 0]], [[1, 1, 0, 0]] * 2)


def test_a_raster_as_boundary(tmp_path):
    write_raster(tmp_path / "mask.tif", np.uint8(np.eye(4, 6, 3)))
    study = make_study(tmp_path, ONES, top='boundary = "mask.tif"', drivers={"d": np.arange(24).reshape(4, 6)})
    assert (study.start_cover == 0).tolist() == np.eye(3).tolist()
    assert study.dataset.d[0].values.tolist() == [3, 4, 5]


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ('"two.gpkg"', "Add either distance = true"),
        ('{ path = "two.gpkg", distance = true }', "has the layers near, far. Choose one"),
        ('{ path = "two.gpkg", layer = "far", distance = true }', "does not overlap the land cover"),
        ('{ path = "two.gpkg", layer = "near", field = "knd" }', "no field 'knd'. Did you mean 'kind'"),
        ('{ path = "two.gpkg", layer = "near", field = "kind" }', "holds text. Add categorical = true"),
        ("""{ path = "two.gpkg", layer = "near", distance = true, where = "kind = 'b'" }""", "no features that meet"),
        ('{ path = "two.gpkg", layer = "near", distance = true, where = "size >" }', "Check `where`"),
        ('{ path = "cut.shp", distance = true }', "cut short"),
        ('{ path = "2000.tif", distance = true }', "`distance` is for a vector layer"),
    ],
)
def test_unusable_features_are_refused_with_the_cause(tmp_path, entry, message):
    features([cells(0, 0, 1, 1)], kind=["a"]).to_file(tmp_path / "two.gpkg", layer="near")
    features([shapely.Point(0, 0)], "EPSG:4326").to_file(tmp_path / "two.gpkg", layer="far")
    features([cells(0, 0, 1, 1)] * 9).to_file(cut := tmp_path / "cut.shp")
    cut.write_bytes(cut.read_bytes()[:500])
    with pytest.raises(lucc.InputError, match=message):
        make_study(tmp_path, ONES, extra=f"roads = {entry}")
