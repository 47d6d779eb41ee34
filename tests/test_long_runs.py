"""Seventy years on, a map must carry the trend, not the flicker, and still look like land."""

import numpy as np
import pandas as pd
import pytest
from builders import CLASSES, make_study, smooth_field, write_valley

import lucc_core as lucc
from lucc_core.allocation.habits import Habits
from lucc_core.allocation.pattern import Pattern
from lucc_core.scenario import PRESETS

URBAN, WATER, CROPLAND, FOREST = range(4)
SIZE, YEARLY_GROWTH = 300, 0.002


def true_cover(year):
    """Towns take 0.2 % of the area a year from cropland, and nothing else ever changes."""
    rng = np.random.default_rng(0)
    height, access = smooth_field(rng, (SIZE, SIZE), 12), smooth_field(rng, (SIZE, SIZE), 8)
    cover = np.select([height < -0.85, height > 0.85], [2, 4], 3).astype(np.uint8)
    farmland = np.flatnonzero(cover == 3)
    built = round((0.15 + YEARLY_GROWTH * (year - 2000)) * cover.size)
    cover.flat[farmland[np.argsort(-access.flat[farmland])[:built]]] = 1
    return cover


def misclassified(year):
    """The true map with small patches, 6 % of it, in a class drawn at random."""
    rng = np.random.default_rng(year)
    wrong = np.argmax([smooth_field(rng, (SIZE, SIZE), 2) for _ in range(4)], axis=0) + 1
    return np.where(smooth_field(rng, (SIZE, SIZE), 1) > 1.55, wrong, true_cover(year)).astype(np.uint8)


@pytest.mark.parametrize("years", [(2000, 2010), (2000, 2003, 2005, 2010)])
def test_a_planted_trend_is_recovered_from_misclassified_maps(tmp_path, years):
    study = make_study(tmp_path, {year: misclassified(year) for year in years}, extra=CLASSES)
    history, area = study.history, SIZE**2
    yearly = Habits.learn(history).flows(history.start.cells, 30, 31) / area
    assert yearly[CROPLAND, URBAN] == pytest.approx(YEARLY_GROWTH, rel=0.25)
    assert yearly.sum() - yearly[CROPLAND, URBAN] < YEARLY_GROWTH / 2

    grown = history.start.cells + np.array([1, 0, -1, 0]) * round(70 * YEARLY_GROWTH * area)
    table = pd.DataFrame([[2080, *grown]], columns=["year", *study.legend.names])
    run = lucc.fit(study).run(demand=lucc.TotalsTable(table, history, unit="cells"))
    moved, last = run.crosstab(2010, 2080).cells, history.changes[history.intervals[-1]].cells
    chained = np.linalg.matrix_power(last / last.sum(axis=1, keepdims=True), 70 // (years[-1] - years[-2]))
    assert chained[WATER, WATER] < 0.6
    assert (moved.diagonal() / moved.sum(axis=1))[[URBAN, WATER, FOREST]].min() > 0.85
    assert (moved[CROPLAND, URBAN] - moved[URBAN, CROPLAND]) / area == pytest.approx(70 * YEARLY_GROWTH, rel=0.1)


def test_patterns_are_measured_by_patch():
    before = np.uint8([[1, 0, 0, 0, 0, 0, 0], [0, 0, 0, 0, 0, 0, 255]])
    after = np.uint8([[1, 0, 0, 0, 0, 2, 0], [0, 1, 1, 1, 0, 0, 0]])
    # Three cells touch the old town by a corner, and one stands alone.
    assert Pattern.measure(before, after) == Pattern(10 / 2, pytest.approx(27**0.25), 0.75)


def test_the_noise_is_calibrated_to_the_observed_pattern(tmp_path):
    towns = smooth_field(np.random.default_rng(0), (200, 200), 6)
    hamlets = smooth_field(np.random.default_rng(1), (200, 200), 1) > 1.8

    def edge_shares(name, later):
        study = make_study(tmp_path / name, {2000: np.uint8(towns > 1), 2010: np.uint8(later)})
        run = lucc.fit(study).run(to=2020, demand=lucc.Markov(study.history))
        pairs = [(study.cover(2000), study.cover(2010)), (run.cover(2010), run.cover(2020))]
        return [Pattern.measure(*pair).edge_share for pair in pairs]

    assert min(edge_shares("rings", towns > 0.75)) > 0.9
    observed, simulated = edge_shares("hamlets", (towns > 0.95) | hamlets)
    assert observed < 0.4
    assert simulated < 0.7


def test_growth_goes_from_compact_to_dispersed(tmp_path):
    model = lucc.fit(lucc.open_study(write_valley(tmp_path, size=300)))
    runs = [model.run(lucc.Scenario(dispersal=amount), to=2060) for amount in (-1, 0, 1)]
    compact, usual, dispersed = (Pattern.measure(run.cover(2020), run.cover(2060)) for run in runs)
    assert compact.edge_ratio < usual.edge_ratio < dispersed.edge_ratio
    assert compact.edge_share > dispersed.edge_share
    pd.testing.assert_frame_equal(runs[0].areas, runs[2].areas)


@pytest.fixture(scope="module")
def wuhan(shared):
    return lucc.fit(lucc.open_study(shared / "data" / "wuhan"))


@pytest.mark.parametrize("name", PRESETS)
def test_wuhan_keeps_its_city_its_lakes_and_its_grain(wuhan, name):
    run = wuhan.run(lucc.Scenario.preset(name))
    moved = run.crosstab(2013, 2083).cells
    kept = dict(zip(wuhan.study.legend.names, moved.diagonal() / moved.sum(axis=1), strict=True))
    assert kept["Urban"] >= 0.9
    assert kept["Water"] >= 0.75
    assert 0.6 <= Pattern.measure(run.cover(2013), run.cover(2083)).edge_ratio <= 1.5


def test_the_length_of_a_step_hardly_matters_on_wuhan(wuhan):
    tables = np.array([wuhan.run(step=step).crosstab(2013, 2083).cells for step in (1, 5, 10)])
    area = tables[0].sum()
    changed = area - np.trace(tables, axis1=1, axis2=2)
    assert np.ptp(tables.sum(axis=1), axis=0).max() <= 0.02 * area
    assert changed.max() <= 1.15 * changed.min()
