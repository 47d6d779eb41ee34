import json

import numpy as np
import pytest
import shapely
from affine import Affine
from builders import make_study, write_raster, write_valley

import lucc_core as lucc
from lucc_core import Drawing, InputError, Scenario
from lucc_core.planning.footprints import footprint, to_lonlat

QUICK = {
    "default": lucc.Settings(examples=4000, steps=60),
    "bcs": {"samples": 3000, "epochs": 3},
    "ann-ca": {"epochs": 3},
    "lcm": {"samples": 300},
}
SQUARE = {"type": "Polygon", "coordinates": [[[117, 30.7], [117.05, 30.7], [117.05, 30.65], [117, 30.65], [117, 30.7]]]}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("valley")
    write_raster(folder / "halves.tif", np.repeat(np.uint8([1, 2]), 60)[None].repeat(120, axis=0))
    return lucc.open_study(write_valley(folder, extra='[zones]\nhalves = "halves.tif"'))


@pytest.fixture(scope="module", params=[*QUICK, "by zone"])
def model(request, study):
    if request.param == "by zone":
        return lucc.fit(study, by="halves", settings=QUICK["default"])
    return lucc.fit(study, request.param, settings=QUICK[request.param])


def box(study, rows, columns):
    return to_lonlat(
        study, shapely.box(*study.grid.transform @ (columns[0], rows[1]), *study.grid.transform @ (columns[1], rows[0]))
    )


def road(study, row=60.5, **settings):
    line = shapely.LineString([study.grid.transform @ (column, row) for column in (0, 120)])
    return Drawing(name="Bypass", kind="road", geometry=to_lonlat(study, line), **settings)


def cells(study, geometry, kind="protect", **settings):
    found = footprint(study, Drawing(name="A", kind=kind, geometry=geometry, **settings))
    levels = np.zeros(study.grid.shape, int)
    levels[found.window] = found.levels
    return levels


def new_urban(run, year):
    return (run.cover(year) == 0) & (run.study.start_cover != 0)


def test_protection_and_bars_hold_to_the_cell(model, study):
    park = Drawing(name="Park", kind="protect", geometry=box(study, (20, 70), (30, 90)))
    belt = Drawing(name="Belt", kind="bar", classes="urban", geometry=box(study, (60, 100), (0, 80)))
    free, planned = model.run(to=2035), model.run(Scenario(drawings=[park, belt]), to=2035)
    assert (free.cover(2035) != study.start_cover)[20:70, 30:90].any() and new_urban(free, 2035)[70:100, :80].any()
    for year in planned.years:
        assert (planned.cover(year) == study.start_cover)[20:70, 30:90].all()
        assert not new_urban(planned, year)[60:100, :80].any()
    if model.method != "ann-ca":
        assert planned.areas.cells.tolist() == free.areas.cells.tolist()


def test_a_road_draws_growth_from_its_opening_year(model, study):
    free, planned = model.run(to=2040), model.run(Scenario(drawings=[road(study, year=2030, reach_km=0.9)]), to=2040)
    near = [[new_urban(run, year)[52:70].sum() for run in (free, planned)] for year in (2025, 2040)]
    assert abs(near[0][1] - near[0][0]) <= 0.05 * new_urban(free, 2025).sum() + 2
    assert near[1][1] > 1.4 * near[1][0]


def test_one_of_the_studys_zones_can_favour_a_class(model):
    east = Drawing(name="East", kind="favour", classes=[1], zones="halves", values=[2])
    free, planned = model.run(to=2030), model.run(Scenario(drawings=[east]), to=2030)
    if model.method != "ann-ca":
        assert new_urban(planned, 2030)[:, :60].sum() < 0.6 * new_urban(free, 2030)[:, :60].sum()
    assert new_urban(planned, 2030)[:, 60:].sum() > new_urban(free, 2030)[:, 60:].sum()


def test_a_road_has_three_bands_measured_on_the_ground(study):
    levels = cells(study, road(study).geometry, "road", reach_km=0.75)
    # Middles lie 0, 100, 200, ... m away, and the bands end at 250, 500 and 750 m.
    assert levels[60:65, 50].tolist() == [3, 3, 3, 2, 2]
    assert levels[66:70, 50].tolist() == [1, 1, 0, 0]


def test_reach_is_true_where_cells_are_twice_as_high_as_wide(tmp_path):
    maps, degrees = dict.fromkeys((2000, 2010), np.ones((80, 80), np.uint8)), Affine(0.001, 0, 10, 0, -0.001, 60.04)
    study = make_study(tmp_path, maps, crs="EPSG:4326", transform=degrees)
    east, north = [(9, 60.0005), (11, 60.0005)], [(10.0405, 59), (10.0405, 61)]
    # At 60° N a cell is 55.8 m wide and 111.4 m high.
    assert (cells(study, shapely.LineString(east), "road", reach_km=1) > 0)[:, 9].sum() == pytest.approx(18, abs=1)
    assert (cells(study, shapely.LineString(north), "road", reach_km=1) > 0)[9].sum() == pytest.approx(36, abs=1)


def test_a_limit_names_the_drawing_in_the_way(study):
    everything = Drawing(name="All", kind="protect", geometry=shapely.box(-170, -80, 170, 80))
    plan = lucc.plan_run(study, Scenario(drawings=[everything]), to=2030)
    assert (plan.areas_km2.loc[2030] == plan.areas_km2.loc[2020]).all()
    assert "because of the protected area 'All'" in plan.limits[0]


def test_layouts_are_kept_for_other_levers_but_not_without_end(study):
    model, scenario = lucc.fit(study, settings=QUICK["default"]), Scenario(drawings=[road(study)])
    assert model.plan(scenario, to=2021).constraints is model.plan(scenario.changed(gdp=9), to=2021).constraints
    for cost in np.linspace(0.1, 0.9, 40):
        model.plan(Scenario(costs={3: {1: cost}}), to=2021)
    assert len(model.constraints.variants) == 32


def test_settings_are_plain_data_and_the_digest_follows_them(study):
    scenario = Scenario(gdp=3, drawings=[road(study, year=2030)], costs={"Forest": {1: 1}})
    again = Scenario(**json.loads(json.dumps(scenario.settings)))
    assert (again.settings, again.digest, again.drawings) == (scenario.settings, scenario.digest, scenario.drawings)
    assert scenario.changed(gdp=3.0).digest == scenario.digest != scenario.without_drawing("Bypass").digest
    again.param.update(Scenario().settings)
    assert again.digest == Scenario().digest


def test_geojson_gives_drawings(study):
    shifted = shapely.geometry.mapping(shapely.box(117.02, 30.6, 117.08, 30.68))
    features = [{"type": "Feature", "properties": {"id": 7}, "geometry": shape} for shape in (SQUARE, shifted)]
    (merged,) = lucc.read_geojson(
        "\ufeff" + json.dumps({"type": "FeatureCollection", "features": features}), name="Hills"
    )
    assert (merged.name, merged.kind) == ("Hills", "protect")
    covered, *parts = (cells(study, shape) for shape in (merged.geometry, SQUARE, shifted))
    assert (parts[0] & parts[1]).any() and (covered == parts[0] | parts[1]).all()
    drawings = (merged, road(study, year=2031, classes=["Cropland"]))
    assert lucc.read_geojson(lucc.write_geojson(drawings)) == drawings


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("PK\x03\x04", "not valid JSON"),
        ("[" * 100_000, "not valid JSON"),
        (" " * 2_000_001, "larger than 2 MB"),
        ({"type": "FeatureCollection", "features": []}, "has no features"),
        ({"type": "Feature", "geometry": None}, "Feature 1 of the GeoJSON: The geometry is no GeoJSON"),
        ({"type": "Point", "coordinates": [117, 30]}, "is a Point. Give polygons"),
        ({"type": "Polygon", "coordinates": [[[0, 0], [1, 1]]]}, "needs three points"),
        ({"type": "Polygon", "coordinates": [[[0, 0], [1, 1], [1, 0], [0, 1]]]}, "Self-intersection"),
        ({"type": "LineString", "coordinates": [[500000, 3400000], [0, 0]]}, "Save it in WGS 84"),
        ({"type": "LineString", "coordinates": [[float("nan"), 1], [0, 0]]}, "no longitude and latitude"),
        ({"type": "LineString", "coordinates": [[n / 1000, 0] for n in range(20_001)]}, "limit is 20,000"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_geojson_gets_a_message(given, message):
    with pytest.raises(InputError, match=message):
        lucc.read_geojson(given if isinstance(given, str) else json.dumps(given))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"kind": "bar"}, "Name the `classes`"),
        ({"kind": "bar", "classes": "Urbn"}, "Did you mean 'Urban'"),
        ({"kind": "road"}, "A road must be a line"),
        ({"year": 2030}, "takes no `year`"),
        ({"knid": "bar"}, "Did you mean 'kind'"),
        ({"geometry": "/etc/parks.gpkg"}, "no GeoJSON geometry"),
        ({"geometry": shapely.box(10, 10, 11, 11)}, "covers no cell of Test"),
        ({"geometry": shapely.box(117.5, 30, 117.6, 30.1)}, "covers no cell of Test"),
        ({"geometry": None, "zones": "halves"}, "say which zones"),
        ({"geometry": None, "zones": "halfs"}, "Did you mean 'halves'"),
    ],
)
def test_bad_drawings_get_a_message(study, settings, message):
    with pytest.raises(InputError, match=message):
        lucc.plan_run(study, Scenario(drawings=[{"name": "A", "kind": "protect", "geometry": SQUARE, **settings}]))


def test_an_edited_cost_of_one_stops_the_transition(model):
    assert model.run(to=2025).crosstab(2020, 2025).cells[3, 2] > 0
    assert model.run(Scenario().with_text("costs.Forest.Cropland", "1"), to=2025).crosstab(2020, 2025).cells[3, 2] == 0


def test_edited_coefficients_matrix_and_totals_set_the_areas(study):
    def last(scenario, **options):
        return lucc.plan_run(study, scenario, to=2040, **options).areas_km2.loc[2040]

    own = lucc.SystemDynamics(study.history, coefficients=lucc.demand.Coefficients(urban_population=2))
    edited = last(Scenario(population=3, coefficients={"urban_population": 2}))
    assert edited.equals(last(Scenario(population=3), demand=own)) and edited.Urban > last(Scenario(population=3)).Urban

    start, still = study.history.areas_km2.loc[2020], lucc.Markov(study.history).matrix * 0 + np.eye(4)
    assert last(Scenario(matrix=still)).tolist() == pytest.approx(start.tolist())
    leaving = Scenario(matrix={**still.to_dict("index"), "Forest": {"Urban": 0.01, "Water": 0, "Cropland": 0}})
    assert last(leaving).Forest == pytest.approx(start.Forest * 0.99**20, abs=0.01)

    wanted = start + np.array([5, 0, -2, -3])
    assert last(Scenario(totals={2040: wanted.to_dict()})).tolist() == pytest.approx(wanted.tolist())
    with pytest.raises(InputError, match="Did you mean 'urban_food'"):
        last(Scenario(coefficients={"urban_fod": 1}))
    assert (
        "coefficients have no effect" in lucc.plan_run(study, leaving.changed(coefficients={"urban_food": 1})).limits[0]
    )
