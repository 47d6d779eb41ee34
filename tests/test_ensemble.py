import pickle

import numpy as np
import pytest
from builders import write_valley

import lucc_core as lucc


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    study = lucc.open_study(write_valley(tmp_path_factory.mktemp("valley")))
    return lucc.fit(study, settings=lucc.Settings(examples=4000, steps=60))


def as_if_elsewhere(work, items):
    work = pickle.loads(pickle.dumps(work))
    return [pickle.loads(pickle.dumps(work(item))) for item in pickle.loads(pickle.dumps(items))]


def test_an_ensemble_sums_up_runs_that_can_each_be_repeated(model):
    ensemble = lucc.replicate(model, lucc.Scenario(gdp="G1"), runs=4, to=2040, seed=5)
    runs = [model.run(lucc.Scenario(**one.scenario), to=2040, seed=one.seed) for one in ensemble.replicates]
    assert (runs[0].cover(2040) == model.run(lucc.Scenario(gdp="G1"), to=2040, seed=5).cover(2040)).all()
    changed = np.mean([run.cover(2040) != model.study.start_cover for run in runs], axis=0)
    np.testing.assert_array_equal(ensemble.frequency, np.where(model.study.start_cover == 255, np.nan, changed))
    urban = [run.areas.query("year == 2040 and code == 1").area_km2.item() for run in runs]
    band = ensemble.bands.query("year == 2040 and code == 1").iloc[0]
    assert min(urban) < band.low_km2 < band.median_km2 == pytest.approx(np.median(urban))
    assert band.median_km2 < band.high_km2 < max(urban)
    assert "coefficients" in ensemble.caveat and "leaves out" in ensemble.caveat
    assert f"{band.high_km2:.1f}" in ensemble._repr_html_()


def test_given_totals_have_no_spread_and_say_why(model):
    ensemble = lucc.replicate(model, runs=3, to=2030, demand=lucc.Markov(model.study.history))
    assert (ensemble.bands.low_km2 == ensemble.bands.high_km2).all()
    assert ((ensemble.changes > 0) & (ensemble.changes < 3)).any()
    assert "differ only in their seed" in ensemble.caveat


def test_the_work_survives_pickling(model):
    here, there = (lucc.replicate(model, runs=2, to=2025, mapper=mapper) for mapper in (map, as_if_elsewhere))
    np.testing.assert_array_equal(here.changes, there.changes)
    swept = lucc.sweep(model, "gdp", [0, "G1"], to=2050, mapper=as_if_elsewhere)
    assert swept.loc["G1"].equals(model.plan(lucc.Scenario(gdp="G1"), to=2050).areas_km2)


def test_levers_are_ranked_by_what_runs_would_give(model):
    ranked = lucc.rank_levers(model, "urban")
    assert ranked.effect_km2.is_monotonic_decreasing and ranked.loc["gdp", ["low", "high"]].tolist() == ["G4", "G1"]
    planned = model.plan(lucc.Scenario(gdp="G1")).areas_km2.Urban.iloc[-1]
    assert ranked.high_km2["gdp"] == pytest.approx(planned, abs=0.03)


def test_bad_requests_get_a_message(model):
    with pytest.raises(lucc.InputError, match="There cannot be 0 runs"):
        lucc.replicate(model, runs=0)
    with pytest.raises(lucc.InputError, match="Did you mean 'gdp'"):
        lucc.sweep(model, "gpd", [1])
    with pytest.raises(lucc.InputError, match='No class has the role "other"'):
        lucc.rank_levers(model, "other")
