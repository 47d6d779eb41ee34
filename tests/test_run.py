from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from builders import write_valley

import lucc_core as lucc


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return lucc.fit(lucc.open_study(write_valley(tmp_path_factory.mktemp("valley"))))


def test_a_run_goes_to_the_horizon_and_has_the_areas_of_its_plan(model):
    run = model.run()
    assert run.years == list(range(2020, 2091, 5))
    areas = run.areas.pivot(index="year", columns="name", values="area_km2")[model.study.legend.names]
    np.testing.assert_allclose(areas, run.plan.areas_km2)
    assert run.landcover.dims == ("year", "y", "x")
    assert run.landcover.rio.crs == "EPSG:32650"
    assert (run.landcover == 1).sum(["y", "x"]).values.tolist() == run.areas.query("code == 1").cells.tolist()


def test_stopping_earlier_changes_no_earlier_year(model):
    short, long = model.run(to=2042), model.run()
    assert short.years == [2020, 2025, 2030, 2035, 2040, 2042]
    np.testing.assert_array_equal(short.cover(2040), long.cover(2040))


def test_transitions_are_counted_from_the_maps(model):
    run = model.run(lucc.Scenario.preset("fast"), to=2035)
    tables = run.transitions.groupby(["from_year", "to_year"])
    assert list(tables.groups) == [(2020, 2025), (2020, 2030), (2020, 2035), (2025, 2030), (2030, 2035)]
    for years, table in tables:
        before, after = (run.landcover.sel(year=year).values.ravel() for year in years)
        counted = pd.Series(zip(before[before != 255], after[after != 255], strict=True)).value_counts().to_dict()
        assert table.set_index(["from_code", "to_code"]).cells.to_dict() == counted
    assert run.crosstab(2025, 2035).cells.sum(axis=0).tolist() == run.areas.query("year == 2035").cells.tolist()


def test_the_caller_can_own_the_loop_and_move_levers_meanwhile(model):
    scenario = lucc.Scenario(gdp="G4")
    steps = model.simulate(scenario, to=2030)
    scenario.gdp = 20
    first, second = steps
    assert (first.year, second.year) == (2025, 2030)
    expected = model.run(lucc.Scenario(gdp="G4"), to=2030)
    np.testing.assert_array_equal(second.landcover, expected.landcover.sel(year=2030))


def test_the_demand_model_sees_the_maps_areas_at_every_step(model):
    seen = []

    class Sprawl(lucc.Demand):
        name = "sprawl"

        def project(self, scenario):
            def step(from_year, to_year, areas_km2):
                seen.append(areas_km2)
                # A third of a cell more than the map can hold.
                return lucc.Request(areas_km2 + np.array([1, 0, -1, 0]) * 1.0033)

            return step

    run = model.run(to=2035, demand=Sprawl())
    np.testing.assert_allclose(seen[-3:], run.areas.area_km2.values.reshape(4, 4)[:3])


def test_runs_on_one_model_do_not_disturb_each_other(model):
    def final_map(name):
        return model.run(lucc.Scenario.preset(name), to=2050).cover(2050)

    names = ["slow", "fast"] * 3
    with ThreadPoolExecutor(6) as pool:
        np.testing.assert_array_equal(list(pool.map(final_map, names)), list(map(final_map, names)))


@pytest.mark.parametrize(
    ("lever", "low", "high", "code"),
    [("gdp", "G4", "G1", 1), ("population", 0, 2, 1), ("technology", "T1", "T4", 3), ("forest_cover", "E4", "E1", 4)],
)
def test_each_lever_moves_its_class_on_the_map(model, lever, low, high, code):
    less, more = (int((model.run(lucc.Scenario(**{lever: v})).landcover[-1] == code).sum()) for v in (low, high))
    assert less < more


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"to": 2020}, "cannot end in 2020: it starts from the last map, of 2020"),
        ({"to": 20900}, "Choose a year from 2021 to 2520"),
        ({"step": 0}, "A step cannot be 0 years long"),
        ({"seed": -1}, "The seed cannot be -1"),
    ],
)
def test_bad_options_are_refused(model, options, message):
    with pytest.raises(lucc.InputError, match=message):
        model.run(**options)


def test_the_words_of_a_command_in_place_of_objects_are_refused_with_the_call_to_use(model):
    for function in (lucc.fit, lucc.validate, lucc.compare, lucc.plan_run):
        with pytest.raises(lucc.InputError, match=r"'zhejiang' is not a Study object\. Open it with open_study"):
            function("zhejiang")
    with pytest.raises(lucc.InputError, match=r'not a Scenario object.*open_scenario\("fast"\)'):
        model.run("fast")
    for demand in ("markov", lucc.Markov):
        with pytest.raises(lucc.InputError, match=r"not a Demand object.*Markov\(study\.history\)"):
            model.run(demand=demand)


def test_a_tilde_is_the_home_folder_for_results_as_it_is_for_studies(model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path / "home"))
    run = model.run(lucc.Scenario(gdp=4), to=2025)
    lucc.write_run(run, "~/run")
    lucc.write_analysis(run, "~/run")
    lucc.save_model(model, "~/ours.lucc-model")
    lucc.save_scenario(run, "~/ours.toml")
    assert [path.name for path in tmp_path.iterdir()] == ["home"]
    assert lucc.open_run("~/run").years == run.years
    assert lucc.open_model("~/ours.lucc-model", model.study).digest == model.digest
    assert lucc.open_scenario("~/ours.toml").gdp == 4
    assert lucc.Markov(model.study.history, matrix="~/run/markov_matrix.csv").matrix.shape == (4, 4)
