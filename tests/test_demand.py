"""The system-dynamics model, on synthetic histories. The other demand tests borrow the helpers here."""

from dataclasses import replace
from itertools import combinations, pairwise

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lucc_core import InputError, Scenario, open_study
from lucc_core.demand import Coefficients, SystemDynamics
from lucc_core.kernels.counting import Crosstab
from lucc_core.scenario import LEVERS, PRESETS
from lucc_core.study.history import History
from lucc_core.study.legend import Legend

ROLES = ["urban", "water", "cropland", "forest", "other"]


def legend_of(roles):
    names = [role.title() + (str(i + 1) if roles.count(role) > 1 else "") for i, role in enumerate(roles)]
    return Legend.describe([], {i + 1: {"name": names[i], "role": role} for i, role in enumerate(roles)})


def history_of(roles, cells_by_year, *, cell_km2=1.0):
    """A history in which no more land changes than the totals need."""

    def table(cells):
        return Crosstab(np.array(cells), np.array(cells), cell_km2)

    def change(before, after):
        stayed = np.minimum(before, after)
        lost, gained = before - stayed, after - stayed
        return table(np.diag(stayed) + np.outer(lost, gained) / max(lost.sum(), 1))

    changes = {(a, b): change(cells_by_year[a], cells_by_year[b]) for a, b in combinations(cells_by_year, 2)}
    return History(legend_of(roles), {year: table(cells) for year, cells in cells_by_year.items()}, changes)


def run(demand, scenario=None, *, years=70, step=5):
    """Areas by year, on a map that gives all that is asked."""
    start, projection = demand.history.start_year, demand.project(scenario or Scenario())
    areas = {start: demand.history.start.km2}
    for first, last in pairwise([*range(start, start + years, step), start + years]):
        areas[last] = projection(first, last, areas[first]).areas_km2
    return pd.DataFrame(areas, index=demand.history.legend.names).T


def by_role(demand, role, scenario, **options):
    return run(demand, scenario, **options).loc[:, demand.history.legend.with_role(role)].sum(axis=1)


ZHEJIANG = history_of(ROLES[:3] + ["forest"] * 3, {2014: [11_636, 2_500, 28_880, 25_780, 24_071, 9_124]})
REGION = history_of(ROLES, {2000: [80, 50, 400, 370, 100], 2010: [100, 50, 400, 350, 100]})
MODELS = {"preset": SystemDynamics(ZHEJIANG, preset="zhejiang"), "trend": SystemDynamics(REGION)}
both_models = pytest.mark.parametrize("demand", MODELS.values(), ids=MODELS)


def lever_values(name):
    lever = Scenario.param[name]
    patterns = st.sampled_from(list(lever.patterns))
    return patterns | st.sampled_from(lever.bounds) | st.floats(*lever.bounds) if lever.bounds else patterns


scenarios = st.builds(Scenario, **{name: lever_values(name) for name in LEVERS})


@st.composite
def any_model(draw):
    """Roles may be missing, repeated or empty, and classes may jump about."""
    roles = draw(st.lists(st.sampled_from(ROLES), min_size=1, max_size=7))
    weights = st.lists(st.sampled_from([0, 1, 3, 10, 30]), min_size=len(roles), max_size=len(roles)).filter(any)
    maps = {year: np.array(draw(weights)) for year in (2000, 2003, 2010)[draw(st.integers(0, 2)) :]}
    return SystemDynamics(history_of(roles, {year: 1000 * cells / cells.sum() for year, cells in maps.items()}))


@pytest.mark.parametrize("step", [1, 5, 10])
def test_the_preset_gives_the_papers_areas_and_order(step):
    end = pd.DataFrame({name: run(MODELS["preset"], Scenario.preset(name), step=step).loc[2084] for name in PRESETS}).T
    end.columns = ["urban", "water", "cropland", "broadleaf", "conifer", "bamboo"]
    printed = end.loc[["slow", "fast"], ["urban", "cropland", "conifer", "bamboo"]]
    np.testing.assert_allclose(printed, [[12_800, 20_800, 27_200, 11_283], [16_300, 23_700, 20_400, 12_500]], rtol=0.03)
    assert end.urban.is_monotonic_increasing and end.cropland.is_monotonic_increasing
    assert end.conifer.is_monotonic_decreasing and end.broadleaf.is_monotonic_decreasing
    assert end.bamboo.idxmax() == "fast"
    assert end.water.between(2_250, 2_750).all() and end.broadleaf.between(22_500, 30_000).all()


def test_a_preset_that_does_not_fit_is_refused():
    with pytest.raises(InputError, match=r"needs these classes.*6 Bamboo forest.*This study has.*Remove the preset"):
        SystemDynamics(REGION, preset="zhejiang")
    with pytest.raises(InputError, match="Did you mean 'zhejiang'"):
        SystemDynamics(ZHEJIANG, preset="zejiang")
    with pytest.raises(InputError, match="has its own growth rates"):
        SystemDynamics(ZHEJIANG, preset="zhejiang", statistics=pd.DataFrame())


def test_the_baseline_continues_the_trend_damped():
    # 2 km² a year, fading by 3 % a year: 2 × (1 − 0.97¹⁰) / 0.03 = 17.5 km² in ten years.
    end = run(MODELS["trend"], years=10).loc[2020]
    assert end.Urban == pytest.approx(117.5, abs=0.05)
    assert end.Forest == pytest.approx(332.5, abs=0.7)
    assert end.Water == pytest.approx(50)


def test_a_larger_mapped_area_is_no_trend():
    still = history_of(ROLES[:3], {2000: [100, 100, 800], 2010: [100, 100, 800]})
    wider = replace(still, totals={**still.totals, 2010: Crosstab(*[np.array([300, 100, 800])] * 2, 1.0)})
    np.testing.assert_allclose(run(SystemDynamics(wider)).loc[2080], [300, 100, 800])


def test_a_flickering_class_is_followed_less_than_a_steady_one():
    # Both gain 1 km² a year by least squares. The second's dates give se² = 288 / 125, so 30 % of its slope is kept.
    maps = {2000: [30, 928, 42], 2005: [35, 942, 23], 2010: [40, 932, 28], 2015: [45, 898, 57]}
    gain = run(SystemDynamics(history_of(["urban", "cropland", "other"], maps)), years=1).diff().iloc[-1]
    assert gain.Urban == pytest.approx(1, abs=0.01)
    assert gain.Other == pytest.approx(1 / (1 + 288 / 125), abs=0.06)


def test_change_between_urban_classes_is_no_urban_growth():
    history = history_of(["urban", "urban", "cropland"], {2000: [200, 100, 700], 2010: [100, 200, 700]})
    end = run(SystemDynamics(history)).loc[2080]
    assert end.Cropland == pytest.approx(700) and end.Urban1 < 50


def test_a_class_that_does_not_stay_in_place_has_a_short_trend():
    history = history_of(["cropland", "other"], {2005: [990, 10], 2010: [970, 30]})
    moved = np.array([[961, 29], [9, 1]])
    wandering = replace(history, changes={(2005, 2010): Crosstab(moved, moved, 1.0)})
    assert run(SystemDynamics(wandering)).Other.iloc[-1] < 50 < run(SystemDynamics(history)).Other.iloc[-1]


@settings(max_examples=100)
@given(any_model() | st.just(MODELS["preset"]), scenarios)
def test_area_is_conserved_and_urban_land_never_shrinks(demand, scenario):
    areas = run(demand, scenario, years=120, step=10)
    np.testing.assert_allclose(areas.sum(axis=1), areas.iloc[0].sum())
    assert (areas >= 0).all(axis=None)
    assert (np.diff(areas.loc[:, demand.history.legend.with_role("urban")].sum(axis=1)) > -1e-6).all()


@given(any_model() | st.just(MODELS["preset"]), scenarios)
def test_neither_the_step_nor_the_end_changes_a_year(demand, scenario):
    annual = run(demand, scenario, years=90, step=1)
    for years, step in [(23, 5), (70, 10), (90, 90)]:
        areas = run(demand, scenario, years=years, step=step)
        np.testing.assert_allclose(areas, annual.loc[areas.index], atol=1e-6)


RISING = [
    ("population", "urban", ["P4", "P3", "P2", "P1"]),
    ("population", "urban", [-1, 0, 0.5, 2, 5]),
    ("gdp", "urban", ["G4", "G3", "G2", "G1"]),
    ("gdp", "urban", [2, 5, 10, 20]),
    ("technology", "cropland", ["T1", "T2", "T3", "T4"]),
    ("technology", "cropland", [5, 1, 0.1, 0, -2]),
    ("rcp", "cropland", ["rcp26", "rcp45", "rcp85"]),  # RCP6.0 is cooler than RCP4.5 until the 2070s
    ("forest_cover", "forest", ["E4", "E3", "E2", "E1"]),
    ("forest_cover", "forest", [0, 20, 50, 70]),
]


@both_models
@pytest.mark.parametrize(("lever", "role", "values"), RISING)
def test_each_lever_moves_its_class(demand, lever, role, values):
    ends = [by_role(demand, role, Scenario(**{lever: value})).iloc[-1] for value in values]
    assert (np.diff(ends) > 0).all()


@settings(max_examples=100)
@given(any_model(), scenarios, st.sampled_from(RISING))
def test_no_lever_moves_its_class_the_wrong_way(demand, scenario, case):
    lever, role, values = case
    ends = [by_role(demand, role, scenario.changed(**{lever: value}), step=70).iloc[-1] for value in values]
    assert (np.diff(ends) > -1e-6).all()


@settings(max_examples=100)
@given(any_model() | st.just(MODELS["preset"]), scenarios, st.floats(0, 100), st.sampled_from([1, 20, 70]))
def test_a_forest_target_is_met_or_the_run_says_why_not(demand, scenario, percent, years):
    start = demand.history.start
    scenario = scenario.changed(forest_cover=percent, horizon=demand.history.start_year + years)
    if demand.forest_target(scenario) is None:
        assert not demand.history.legend.with_role("forest").any()
        return
    reached = 100 * by_role(demand, "forest", scenario, years=years).iloc[-1] / start.km2.sum()
    limits = demand.project(scenario)(demand.history.start_year, scenario.horizon, start.km2).limits
    assert limits or reached == pytest.approx(percent, abs=1e-5)
    assert not limits or f"forest stops at {reached:.1f} %" in limits[0]


def test_a_forest_target_stops_at_urban_land_and_water():
    request = MODELS["trend"].project(Scenario(forest_cover=95))(2010, 2080, REGION.start.km2)
    np.testing.assert_allclose(request.areas_km2, [100, 50, 0, 850, 0], atol=1e-6)
    assert request.limits == (
        "The forest target of 95.0 % is out of reach: forest stops at 85.0 %. "
        "Of the area, 10.0 % is urban land, which never shrinks, and 5.0 % is water.",
    )


def test_forest_patterns_are_points_on_top_of_the_trend():
    still = SystemDynamics(history_of(ROLES, {2000: [100, 50, 700, 70, 80], 2010: [100, 50, 700, 70, 80]}))
    assert still.forest_target(Scenario(forest_cover="E1")) == pytest.approx(0.1111)
    assert run(still, Scenario(forest_cover="E1")).Forest[2080] == pytest.approx(111.1)


def test_each_step_starts_from_the_map():
    on_plan = run(MODELS["trend"])
    held_back = on_plan.loc[2015].to_numpy() + np.array([0, 0, 10, -10, 0])
    request = MODELS["trend"].project(Scenario())(2015, 2020, held_back)
    np.testing.assert_allclose(request.areas_km2 - on_plan.loc[2020], [0, 0, 3.2768, -3.2768, 0], atol=1e-9)  # 0.8⁵
    overbuilt = np.array([300.0, 50, 300, 250, 100])
    assert MODELS["trend"].project(Scenario())(2015, 2020, overbuilt).areas_km2[0] == pytest.approx(300)


@given(any_model())
def test_a_lever_is_idle_exactly_when_it_changes_nothing(demand):
    baseline = run(demand, step=10).to_numpy()
    for name in LEVERS:
        lever = Scenario.param[name]
        runs = (run(demand, Scenario(**{name: value}), step=10) for value in [*lever.patterns, *(lever.bounds or ())])
        effect_km2 = max(np.abs(areas.to_numpy() - baseline).max() for areas in runs)
        assert effect_km2 < 1e-5 if name in demand.idle_levers else effect_km2 > 1e-10


def test_idle_levers_say_why():
    idle = SystemDynamics(history_of(["urban", "forest", "other"], {2010: [0, 500, 500]})).idle_levers
    assert set(idle) == {"rcp", "population", "gdp", "technology"}
    assert 'Give one role = "cropland" under [classes]' in idle["technology"]
    assert "The map of 2010 has no urban cell" in idle["gdp"]
    assert MODELS["preset"].idle_levers == MODELS["trend"].idle_levers == {}
    edited = SystemDynamics(REGION, coefficients=Coefficients(urban_development=0))
    assert edited.idle_levers == {"gdp": "With these coefficients it moves no class. Reset them to use it."}


def test_statistics_up_to_the_last_map_set_the_base_rates():
    statistics = pd.DataFrame({"gdp": [100, 110, 121, 900], "population": [np.nan, np.nan, 5, 9]})
    demand = SystemDynamics(REGION, statistics=statistics.set_axis([2008, 2009, 2010, 2011]))
    assert demand.describe("gdp", "G2") == "10 % a year"
    assert "population 1 % (assumed), GDP 10 % (from the statistics)" in demand.notes[0]
    np.testing.assert_allclose(run(demand, Scenario(gdp=10)), run(MODELS["trend"]))
    with pytest.raises(InputError, match="gdp doubles or halves every year"):
        SystemDynamics(REGION, statistics=pd.DataFrame({"gdp": [1, 1000]}, index=[2009, 2010]))


def test_curves_follow_the_rates_and_go_on_past_the_horizon():
    curves = MODELS["preset"].curves(Scenario.preset("fast"), 2150)
    assert curves.loc[2014].tolist() == [1, 1, 1, 1, 0]
    np.testing.assert_allclose(curves.loc[2084][:4], np.array([1.0072, 1.14, 1.005, 1.08]) ** 70)
    assert curves.warming[2150] == 3.65
    ramped = MODELS["preset"].curves(Scenario(gdp="G3", horizon=2030), 2040).gdp
    assert ramped[2040] / ramped[2039] == pytest.approx(1.08)
    assert MODELS["trend"].curves(Scenario(), 2012).index.tolist() == [2010, 2011, 2012]


def test_patterns_are_described_for_the_study():
    describe = MODELS["preset"].describe
    assert describe("gdp", "G3") == "14 → 8 % a year"
    assert describe("technology", "T4") == "0 % a year"
    assert describe("forest_cover", "E2") == "+2.1 points"
    assert describe("rcp", "rcp85") == "+3.0 °C by 2084"
    assert MODELS["trend"].describe("gdp", "G3") == "3 → 1.5 % a year"


@both_models
@pytest.mark.parametrize("lever", LEVERS[1:])
def test_the_equivalent_number_ends_near_its_pattern(demand, lever):
    for pattern in Scenario.param[lever].patterns:
        named, free = (
            run(demand, Scenario(**{lever: v})).iloc[-1] for v in (pattern, demand.equivalent(lever, pattern))
        )
        assert (named - free).abs().max() < 0.01 * named.sum()


def test_impossible_coefficients_are_refused():
    with pytest.raises(InputError, match="adjustment_per_year cannot be 2"):
        Coefficients(adjustment_per_year=2)
    with pytest.raises(InputError, match="urban_food cannot be nan"):
        Coefficients(urban_food=np.nan)


def test_wuhan_keeps_its_lakes_and_its_bare_land_stays_small(shared):
    demand = SystemDynamics(open_study(shared / "data/wuhan/study.toml").history)
    for name in PRESETS:
        areas = run(demand, Scenario.preset(name))
        growth = areas.iloc[-1] / areas.iloc[0]
        assert growth.Water > 0.9 and growth["Bare land"] < 1.5 and 1.5 < growth.Urban < 3
