from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from affine import Affine
from builders import CLASSES, make_study, write_raster, write_valley
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import ndimage

import lucc_core as lucc
from lucc_core import Drawing, Goal, InputError, Scenario
from lucc_core.planning.footprints import footprint
from lucc_core.planning.fragmentation import fragmentation

WEST = Drawing(name="West", kind="protect", zones="halves", values=[1])


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("valley")
    write_raster(folder / "halves.tif", np.repeat(np.uint8([1, 2]), 60)[None].repeat(120, axis=0))
    (folder / "carbon.csv").write_text("code,above,soil\n4,100,50\n1,0,5\n2,0,0\n3,10,40\n")
    study = lucc.open_study(write_valley(folder, top='carbon = "carbon.csv"', extra='[zones]\nhalves = "halves.tif"'))
    return lucc.fit(study, settings=lucc.Settings(examples=4000, steps=60))


@pytest.fixture(scope="module")
def oblong(tmp_path_factory):
    """Cells 100 m wide and 50 m high."""
    maps, transform = dict.fromkeys((2000, 2010), np.full((7, 9), 4, np.uint8)), Affine(100, 0, 5e5, 0, -50, 34e5)
    return make_study(tmp_path_factory.mktemp("oblong"), maps, extra=CLASSES, transform=transform)


@given(
    cover=arrays(np.uint8, (7, 9), elements=st.sampled_from([3, 3, 3, 2, 255])),
    zones=arrays(np.uint8, (7, 9), elements=st.sampled_from([0, 0, 1, 255])),
)
def test_fragmentation_agrees_with_scipy(oblong, cover, zones):
    forest, eight, other = cover == 3, np.ones((3, 3)), np.pad(cover == 2, 1).astype(int)
    edge_km = forest * (0.1 * (other[:-2] + other[2:])[:, 1:-1] + 0.05 * (other[:, :-2] + other[:, 2:])[1:-1])
    for found, insides in (
        (fragmentation(oblong, cover), [forest]),
        (fragmentation(oblong, cover, zones, 2), [zones == 0, zones == 1]),
    ):
        assert found["forest_patches"].tolist() == [ndimage.label(forest & inside, eight)[1] for inside in insides]
        assert found["forest_edge_km"] == pytest.approx([edge_km[inside].sum() for inside in insides])
        core = ndimage.binary_erosion(forest, eight)
        assert found["forest_core_km2"] == pytest.approx([0.005 * core[inside].sum() for inside in insides])


def test_consequences_are_those_of_the_maps(model):
    run = model.run(Scenario(forest_cover=40), to=2040)
    start, end, tonnes = model.study.start_cover, run.cover(2040), np.pad([5, 0, 50, 150], (0, 252))
    table, districts = lucc.consequences(run), lucc.consequences_by_zone(run, "halves")
    for row, part in ((table.loc[2040], np.s_[:]), (districts.loc[2], np.s_[:, 60:])):
        before, after = start[part], end[part]
        assert row.forest_percent == pytest.approx(100 * (after == 3).sum() / (after != 255).sum())
        assert row.farmland_lost_km2 == pytest.approx(((before == 2) & (after != 2)).sum() / 100)
        assert row.urban_growth_km2 == pytest.approx(((after == 0).sum() - (before == 0).sum()) / 100)
        assert row.carbon_change_t == pytest.approx((tonnes[after] - tonnes[before]).sum())
    assert table.forest_target_percent[2040] == 40 and list(table) == list(lucc.INDICATORS)
    assert districts.forest_edge_km.sum() == pytest.approx(table.forest_edge_km[2040])
    painted = lucc.zone_map(model.study, "halves", districts, "urban_growth_km2")
    assert painted[50, 100] == pytest.approx(districts.urban_growth_km2[2]) and np.isnan(painted[0, 0])


def test_without_a_table_there_is_no_carbon(model):
    model = model.on(replace(model.study, carbon_t_per_ha=None))
    table = lucc.consequences(model.run(to=2025, demand=lucc.Markov(model.study.history)), patches=False)
    assert list(table) == ["forest_percent", "farmland_lost_km2", "farmland_net_km2", "urban_growth_km2"]


def test_displacement_shows_where_change_went(model):
    planned, free = model.run(Scenario(drawings=[WEST]), to=2030), model.run(to=2035)
    moved, start = lucc.displacement(planned, free), model.study.start_cover
    assert moved.year == 2030 and not moved.notes
    np.testing.assert_array_equal(np.isin(moved.map, [1, 2, 3]), planned.cover(2030) != free.cover(2030))
    by_zone = moved.by_zone("halves")
    assert by_zone["Change prevented"].iloc[0] == pytest.approx((free.cover(2030) != start)[:, :60].sum() / 100)
    assert by_zone["Change moved here"].iloc[0] == 0 < by_zone["Change moved here"].iloc[1]
    assert moved.table.displaced_km2.Urban == pytest.approx(moved.table.prevented_km2.Urban, rel=0.1)
    assert "Change prevented" in moved._repr_html_()
    assert lucc.difference(free, free).areas_km2.iloc[1:].sum() == 0
    assert "different seeds" in lucc.difference(free, model.run(to=2025, seed=1)).notes[0]


def test_several_runs_in_one_table(model):
    runs = {name: model.run(Scenario.preset(name), to=to) for name, to in (("slow", 2050), ("fast", 2060))}
    table = lucc.compare_runs(runs)
    assert table.year.tolist() == [2050, 2050] and table.urban_growth_km2.is_monotonic_increasing
    assert table.loc["fast", "Urban (km²)"] == pytest.approx(runs["fast"].plan.areas_km2.Urban[2050])
    with pytest.raises(InputError, match="Not all runs have a map of 2060"):
        lucc.compare_runs(runs, 2060)


def test_one_thing_will_do_for_a_list_of_them(model):
    run = model.run(to=2030)
    assert lucc.consequences(run, 2025).equals(lucc.consequences(run).loc[[2025]])
    assert lucc.sweep(model, "gdp", "G1", to=2030).equals(lucc.sweep(model, "gdp", ["G1"], to=2030))
    goal = Goal("cropland", at_least=last_km2(model, Scenario()).Cropland + 3, unit="km2")
    assert list(lucc.work_backwards(model, goal, levers="technology").changes) == ["technology"]
    assert Scenario(drawings=WEST).drawings == (WEST,)


@pytest.mark.parametrize(
    ("slip", "remedy"),
    [
        (lambda run: lucc.consequences(run.model), r"Make one with model.run\(\)"),
        (lambda run: lucc.consequences(run, []), "leave them out for all"),
        (lambda run: lucc.consequences(run, 2027), "Its years are 2020, 2025"),
        (lambda run: lucc.consequences_by_zone(run.study, "halves"), "is not a Run"),
        (lambda run: lucc.change_amplitude(run, 2025), "Choose from: halves"),
        (lambda run: lucc.class_changes(run.model), "is not a Run"),
        (lambda run: lucc.change_density(run.plan), "is not a Run"),
        (lambda run: lucc.zone_map(run.study, "halves", lucc.consequences(run), "carbon_t"), "consequences_by_zone"),
        (lambda run: lucc.difference(run, Scenario()), "is not a Run"),
        (lambda run: lucc.compare_runs([run, run]), "Give each run a name"),
        (lambda run: lucc.replicate(run.study), "Fit one with"),
        (lambda run: lucc.rank_levers(run, "urban"), "or a model from fit"),
        (lambda run: lucc.rank_levers(run.model, "urban", 2050), "give a year by its keyword"),
        (lambda run: lucc.sweep(run.model, "gdp", [1], "fast"), "is not a Scenario"),
        (lambda run: lucc.work_backwards(run.model, "cropland"), "Give one such as Goal"),
        (lambda run: lucc.Explanation(run), "give run.model"),
        (lambda run: lucc.explain(run.model, 0, 0), "is not a Run"),
        (lambda run: lucc.read_geojson("parks.geojson"), "content, not its name"),
        (lambda run: lucc.read_geojson(Path("parks.geojson")), "read_bytes"),
        (lambda run: lucc.write_geojson(run.plan.scenario), "scenario.drawings"),
    ],
)
def test_a_slip_gets_its_remedy(model, slip, remedy):
    with pytest.raises(InputError, match=remedy):
        slip(model.run(to=2025))


def test_a_drawing_can_be_one_of_hundreds_of_zones(tmp_path):
    plots = np.arange(1, 401, dtype=np.uint16).reshape(20, 20)
    write_raster(tmp_path / "plots.tif", plots)
    maps = dict.fromkeys((2000, 2010), np.full((20, 20), 4, np.uint8))
    study = make_study(tmp_path, maps, extra=CLASSES + '[zones]\nplots = "plots.tif"')
    found = footprint(study, Drawing(name="Plots", kind="protect", zones="plots", values=[3, 390]))
    assert plots[found.levels > 0].tolist() == [3, 390]


def last_km2(model, scenario):
    return model.plan(scenario).areas_km2.iloc[-1]


def test_a_goal_gives_settings_that_just_reach_it(model):
    wanted = last_km2(model, Scenario()).Cropland + 3
    goal = Goal("cropland", at_least=wanted, unit="km2")
    answer = lucc.work_backwards(model, goal)
    assert wanted - 0.01 <= last_km2(model, answer.scenario).Cropland == answer.area_km2 < wanted + 2
    alone = lucc.work_backwards(model.study, goal, levers=["technology"])
    assert list(alone.changes) == ["technology"] and "Technology at" in alone.explanation
    assert last_km2(model, Scenario(technology=alone.changes["technology"] + 0.05)).Cropland < wanted <= alone.area_km2


def test_a_goal_can_be_a_ceiling_or_met_already(model):
    today, baseline = model.study.history.start.km2[0], last_km2(model, Scenario()).Urban
    answer = lucc.work_backwards(model, Goal("Urban", at_most=100 * (today + baseline) / 2 / today))
    assert answer.changes and last_km2(model, answer.scenario).Urban <= (today + baseline) / 2 + 0.01
    assert "met already" in lucc.work_backwards(model, Goal("urban", at_least=100)).explanation


def test_a_goal_out_of_reach_gets_the_reason(model):
    frozen = Scenario(drawings=[Drawing(name="All", kind="bar", classes="Forest", zones="halves", values=[1, 2])])
    for answer, reason in (
        (lucc.work_backwards(model, Goal("urban", at_most=50)), "The levers do not reach that far"),
        (lucc.work_backwards(model, Goal("forest", at_least=110), frozen), "the restricted area 'All'"),
        (lucc.work_backwards(model, Goal(4, at_least=150), demand=lucc.Markov(model.study.history)), "takes no levers"),
    ):
        assert answer.scenario is None and reason in answer.explanation
    with pytest.raises(InputError, match="Give either `at_least` or `at_most`"):
        Goal("forest")
