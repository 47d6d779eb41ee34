import numpy as np
import pytest
from builders import make_study
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linprog

from lucc_core.allocation.flows import fit_flows, nearest_totals
from lucc_core.allocation.habits import Habits

OPEN = np.ones((3, 3), bool)


def test_flows_that_already_fit_the_totals_are_kept():
    expected = np.array([[0, 10, 0.001], [5, 0, 20], [0.001, 0.001, 0]])
    flows = fit_flows(np.array([100, 200, 300]), OPEN, np.array([95, 185, 320]), expected)
    assert flows.tolist() == [[90, 10, 0], [5, 175, 20], [0, 0, 300]]


def test_fitting_keeps_the_odds_ratio():
    # The prior's odds ratio is 900 × 900 / (100 × 100) = 81. With x leaving the second class and x + 200 the first,
    # (800 − x)(1000 − x) = 81 x (x + 200) gives x = 38.0.
    flows = fit_flows(np.array([1000, 1000]), OPEN[:2, :2], np.array([800, 1200]), np.array([[0, 100.0], [100, 0]]))
    assert flows.tolist() == [[762, 238], [38, 962]]


def test_protection_displaces_change_instead_of_removing_it():
    allowed = np.array([[1, 1], [1, 1], [1, 0], [0, 1]], bool)
    flows = fit_flows(np.full(4, 500), allowed, np.array([1000, 1000]), np.array([[0, 100.0], [100, 0]]))
    assert flows.tolist() == [[400, 100], [100, 400], [500, 0], [0, 500]]


def test_a_barred_flow_is_met_by_way_of_a_third_class():
    allowed = np.array([[1, 1, 0], [0, 1, 1], [0, 0, 1]], bool)
    flows = fit_flows(np.array([10, 4, 0]), allowed, np.array([7, 4, 3]), np.full((3, 3), 0.1) * ~np.eye(3, dtype=bool))
    assert flows.tolist() == [[7, 3, 0], [0, 1, 3], [0, 0, 0]]
    assert nearest_totals(np.array([10, 4, 0]), allowed, np.array([0, 4, 10])).tolist() == [6, 4, 4]


@given(st.integers(0, 10**6), st.integers(2, 8), st.integers(1, 3), st.sampled_from([5, 1000, 10**12]))
def test_flows_meet_both_margins_as_far_as_any_solution_could(seed, classes, zones, scale):
    rng = np.random.default_rng(seed)
    sizes = rng.integers(0, scale, zones * classes) * (rng.random(zones * classes) < 0.8)
    sizes[0] += 1
    allowed = (rng.random((zones * classes, classes)) < 0.5) | np.tile(np.eye(classes, dtype=bool), (zones, 1))
    wanted = rng.multinomial(sizes.sum(), rng.dirichlet(np.full(classes, 0.5)))
    totals = nearest_totals(sizes, allowed, wanted)
    flows = fit_flows(
        sizes, allowed, totals, scale * rng.random((classes, classes)) ** 6 * ~np.eye(classes, dtype=bool)
    )
    assert flows.min() >= 0
    assert not flows[~allowed].any()
    assert (flows.sum(axis=1).tolist(), flows.sum(axis=0).tolist()) == (sizes.tolist(), totals.tolist())
    margins = np.vstack([np.kron(np.eye(len(sizes)), np.ones(classes)), np.tile(np.eye(classes), len(sizes))])
    best = linprog(-allowed.ravel().astype(float), margins, np.r_[sizes, wanted] / scale)
    assert np.minimum(totals, wanted).sum() / scale == pytest.approx(-best.fun)


def test_swaps_level_off_while_the_trend_goes_on(tmp_path):
    # Of 100 cells of each class, 10 swap places in ten years and 20 more go from the first to the second.
    before, after = np.repeat([1, 2], 100), np.repeat([2, 1, 1, 2], [30, 70, 10, 90])
    habits = Habits.learn(make_study(tmp_path, {2000: [before], 2010: [after]}).history)
    sizes = np.array([100, 100])
    assert habits.flows(sizes, 0, 10) == pytest.approx(np.array([[0, 30], [10, 0]]), abs=0.7)
    assert habits.flows(sizes, 0, 5) == pytest.approx(np.array([[0, 19.3], [9.3, 0]]), abs=0.7)
    assert habits.flows(sizes, 30, 40) == pytest.approx(np.array([[0, 20], [0, 0]]), abs=0.7)
