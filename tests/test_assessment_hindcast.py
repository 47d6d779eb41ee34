import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from builders import CLASSES, make_study, valley
from pytest import approx

from lucc_core import InputError, fit, write_run
from lucc_core.assessment import assess, future_intensity, intensity_analysis, validate
from lucc_core.assessment.hindcast import observed_totals
from lucc_core.demand.markov import Markov
from lucc_core.potential.settings import Settings

QUICK = Settings(examples=4000, steps=150)
MAPS, DRIVERS = valley()


def study_of(folder, maps=MAPS, extra=""):
    return make_study(folder, maps, drivers=DRIVERS, extra=CLASSES + extra)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return study_of(tmp_path_factory.mktemp("valley"))


@pytest.fixture(scope="module")
def hindcast(study):
    return validate(study, settings=QUICK)


def simulated(result):
    return [scored.maps.covers[2] for scored in (result.placement, result.forecast)]


def test_it_meets_the_observed_totals_and_beats_chance(hindcast):
    assert (hindcast.start, hindcast.end, hindcast.model.study.years) == (2010, 2020, [2000, 2010])
    sizes = hindcast.placement.class_accuracy
    assert sizes.simulated.tolist() == approx(sizes.observed.tolist())
    assert hindcast.placement.times_chance > 2
    assert hindcast.auc.auc["Urban"] > 0.8
    assert np.isnan(hindcast.auc.auc["Water"])
    again = assess(MAPS[2010], MAPS[2020], hindcast.study.legend.decode(simulated(hindcast)[0]), nodata=255)
    assert again.components.cells.equals(hindcast.placement.components.cells)


def test_scrambling_the_later_map_changes_no_simulated_cell(hindcast, tmp_path, monkeypatch):
    monkeypatch.setenv("LUCC_CACHE", str(tmp_path / "cache"))
    scrambled, valid = MAPS[2020].copy(), MAPS[2020] != 255
    scrambled[valid] = np.random.default_rng(0).permutation(scrambled[valid])
    other = validate(study_of(tmp_path, MAPS | {2020: scrambled}), settings=QUICK)
    assert list((tmp_path / "cache" / "models").glob("*.npz")), "it must have trained afresh"
    assert other.model.digest == hindcast.model.digest
    assert np.array_equal(simulated(other), simulated(hindcast))
    assert other.placement.figure_of_merit < hindcast.placement.figure_of_merit / 2


def test_the_forecast_knows_nothing_after_the_start(hindcast, study, tmp_path):
    other_end = validate(study_of(tmp_path, MAPS | {2020: MAPS[2000]}), settings=QUICK)
    tuned = validate(replace(study, demand_preset="zhejiang"), settings=QUICK)
    for other in (other_end, tuned):
        assert np.array_equal(simulated(other)[1], simulated(hindcast)[1])
    statistics = pd.DataFrame({"population": [10, 11, 90]}, [2000, 2010, 2020])
    assert validate(replace(study, statistics=statistics), settings=QUICK).model.study.statistics.index.max() == 2010


@pytest.mark.parametrize(("rural", "role"), [("cropland", "forest"), ("forest", "other")])
def test_a_class_of_the_later_map_alone_changes_no_forecast_total(tmp_path, rural, role):
    classes = f'[classes]\n1 = {{ role = "{rural}" }}\n3 = {{ role = "urban" }}\n'
    maps = {year: np.where(cover == 1, np.uint8(3), np.uint8(1)) for year, cover in MAPS.items()}
    later = np.where(MAPS[2020] == 4, np.uint8(2), maps[2020])
    studies = [
        make_study(tmp_path / "a", maps, extra=classes),
        make_study(tmp_path / "b", maps | {2020: later}, extra=classes + f'2 = {{ role = "{role}" }}'),
    ]
    plain, other = (validate(study, settings=Settings(examples=500, steps=5), step=10) for study in studies)
    expected, found = (result.plans["forecast"].areas_km2 for result in (plain, other))
    pd.testing.assert_frame_equal(found[expected.columns], expected)
    assert other.placement.class_accuracy.simulated["Class 2"] > 0


def test_a_driver_that_is_dated_after_the_start_is_left_out(study, tmp_path):
    dated = '[drivers.late]\npath = "access.tif"\nyears = { 2015 = "access.tif" }\n'
    dated += '[drivers.early]\npath = "access.tif"\nyears = { 2005 = "elevation.tif" }'
    result = validate(study_of(tmp_path, extra=dated), settings=QUICK)
    assert list(result.model.study.drivers) == [*study.drivers, "early"]
    assert "no layer of 2010 or before, and are left out: late." in " ".join(result.notes)


@pytest.mark.parametrize("totals", ["observed", "forecast"])
def test_the_replay_ends_on_the_reported_score(hindcast, study, totals):
    frames = list(validate(study, settings=QUICK).replay(totals))
    assert [(frame.year, frame.provisional) for frame in frames] == [(year, year < 2020) for year in range(2011, 2021)]
    assert frames[0].assessment.verdict.startswith("Provisional")
    assert frames[0].assessment.scores.hits < frames[-1].assessment.scores.hits
    assert frames[2].intensity.interval.period.tolist() == ["2000–2010", "2010–2013", "2010–2020"]
    reported = hindcast.placement if totals == "observed" else hindcast.forecast
    assert frames[-1].assessment.to_dict() == reported.to_dict()


def test_auc_leaves_out_trained_cells_and_the_class_itself(hindcast):
    candidates = ~np.isin(MAPS[2010], [1, 255])
    candidates.ravel()[hindcast.model.trained_cells] = False
    assert hindcast.curves["Urban"].candidates == approx(candidates.sum() / 100)


def test_demand_errors(study):
    result = validate(study, settings=QUICK, demand=Markov)
    assert isinstance(result.plans["forecast"].demand, Markov)
    areas = result.demand_km2
    assert areas.forecast.tolist() == approx(result.plans["forecast"].areas_km2.loc[2020].tolist())
    expected = [np.sqrt(((areas[column] - areas.observed) ** 2).mean()) for column in ("forecast", "start")]
    assert result.demand_error.rmse_km2.tolist() == approx(expected)


def test_two_maps_give_a_fit(study):
    result = validate(study.until(2010), settings=QUICK)
    saved = json.loads(json.dumps(result.to_dict(), allow_nan=False))
    assert (saved["kind"], saved["start"], saved["end"], saved["forecast"]) == ("fit", 2000, 2010, None)
    assert result.verdict.startswith("This is a fit, not a validation")
    assert result.summary().startswith("Fit of Test, 2000–2010")
    assert result.placement.beats_chance
    assert result.intensity.interval.series.tolist() == ["Observed in calibration", "Simulated"]
    with pytest.raises(InputError, match="This fit has no 'forecast' totals"):
        result.replay("forecast")


def test_a_change_of_extent_is_not_land_change(tmp_path):
    # The 8 cells that both maps have lose a third of their class 1; the 3 that only the start has follow suit.
    start, end = [[1] * 6 + [2] * 2 + [1] * 3 + [255] * 4], [[1] * 4 + [2] * 4 + [255] * 3 + [2] * 4]
    history = make_study(tmp_path / "tiny", {2000: start, 2010: end}).history
    assert observed_totals(history, 2000, 2010) == approx([0.06, 0.05])

    clouded = MAPS[2020].copy()
    clouded[60:] = 255
    result = validate(study_of(tmp_path, MAPS | {2020: clouded}), settings=QUICK)
    assert result.placement.components.cells.sum() == (clouded != 255).sum()
    assert "cover different areas" in result.summary()


def test_change_that_breaks_the_rules_is_scored_not_refused(tmp_path):
    result = validate(study_of(tmp_path, extra='[rules]\nforbidden = [["*", "Urban"]]'), settings=QUICK)
    assert result.placement.by_transition.xs("Urban", level="to").simulated.sum() == 0
    assert any("Urban gets less land than is asked for" in note for note in result.notes)


def test_results_carry_the_notice_and_keep_names_as_text(tmp_path):
    extra = CLASSES.replace('"Forest"', '"<img src=x>"') + '[zones]\nhalves = { path = "2000.tif" }'
    study = replace(make_study(tmp_path, MAPS, drivers=DRIVERS, extra=extra), synthetic=True, name="<b>")
    result = validate(study, settings=QUICK)
    for text in (result.summary(), result._repr_html_(), repr(result.forecast), repr(result.intensity)):
        assert study.notice in text
    saved = json.loads(json.dumps(result.to_dict(), allow_nan=False))
    assert saved["notice"] == saved["forecast"]["notice"] == study.notice
    assert sum(zone["hits"] for zone in saved["by_zone"]) == approx(saved["hits"] / 100)
    assert "<img" not in result._repr_html_()
    assert "<b>" not in result._repr_html_()


def test_a_synthetic_run_s_maps_keep_their_notice(study, tmp_path):
    study = replace(study.until(2010), synthetic=True)
    run = fit(study, settings=QUICK).run(to=2020, step=10)
    write_run(run, tmp_path)
    results = [
        assess(MAPS[2010], MAPS[2020], map_, nodata=255)
        for map_ in (run.landcover[-1], tmp_path / "landcover_2020.tif")
    ]
    assert [result.notice for result in results] == [study.notice] * 2
    assert results[0].components.equals(results[1].components)


def test_a_future_run_beside_the_past(hindcast):
    run = hindcast.model.start(hindcast.model.plan(to=2030))
    past = intensity_analysis(run.study).interval
    assert future_intensity(run).interval.equals(past)
    changed = (run.advance().cover != run.study.start_cover).sum() / (MAPS[2010] != 255).sum()
    interval = future_intensity(run).interval
    assert interval.series.tolist() == ["Observed", "Simulated"]
    assert interval.loc[1, ["intensity", "uniform"]].tolist() == approx([changed / 5, past.uniform[0]])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"start": 2000}, "cannot start in 2000.*an earlier one to learn from. Choose 2010"),
        ({"start": 2020}, "cannot start in 2020"),
        ({"end": 2015}, "cannot end in 2015.*Choose 2010 or 2020"),
        ({"step": 0}, "A step cannot be 0 years"),
        ({"zones": "towns"}, "no zones 'towns'"),
    ],
)
def test_bad_requests(study, options, message):
    with pytest.raises(InputError, match=message):
        validate(study, **options)


def test_a_hindcast_of_supplied_potentials_says_that_they_may_have_seen_the_answer(study):
    result = validate(study, potentials={"Urban": DRIVERS["access"]})
    assert "fair only if they were made without the map" in result.summary().replace("\n", " ")
    assert set(result.model.notes) <= set(result.to_dict()["notes"])
