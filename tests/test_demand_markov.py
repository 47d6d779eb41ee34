import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from test_demand import legend_of, run

from lucc_core import InputError
from lucc_core.demand import Markov
from lucc_core.kernels.counting import Crosstab
from lucc_core.study.history import History


def history_with(change, years=10):
    table = Crosstab(np.array(change), np.array(change), 1.0)
    legend = legend_of(["cropland", "urban", "water", "forest"][: len(change)])
    return History(legend, {2020 - years: table.sum(1), 2020: table.sum(0)}, {(2020 - years, 2020): table})


TOWN = history_with([[810, 190], [0, 100]])


def test_any_year_by_hand():
    # 81 % of the cropland stays for ten years, so 90 % stays for five.
    np.testing.assert_allclose(run(Markov(TOWN), years=15).Cropland, [810, 729, 656.1, 590.49])


def test_a_class_that_is_new_at_the_last_date_stays():
    np.testing.assert_allclose(run(Markov(history_with([[90, 10], [0, 0]])), years=10).loc[2030], [81, 19])


def test_a_matrix_without_a_root_reports_its_error():
    markov = Markov(history_with([[10, 90], [90, 10]], years=2))
    assert markov.root_error == pytest.approx(0.4, abs=0.01)  # a square keeps at least half in place
    assert "within 0.4" in markov.notes[0]


@given(st.lists(st.sampled_from([0, 0, 1, 20, 500]), min_size=16, max_size=16).filter(any), st.integers(1, 16))
def test_whole_intervals_are_exact_and_area_is_conserved(counts, years):
    change = np.reshape(counts, (4, 4))
    areas = run(Markov(history_with(change, years)), years=2 * years, step=1)
    matrix = np.array([row / row.sum() if row.any() else np.eye(4)[i] for i, row in enumerate(change)])
    np.testing.assert_allclose(areas.iloc[-1], change.sum(0) @ matrix @ matrix, atol=1e-9)
    np.testing.assert_allclose(areas.sum(axis=1), change.sum())
    assert (areas >= 0).all(axis=None)


def test_an_own_matrix_goes_by_its_labels():
    matrix = pd.DataFrame([[0, 1], [0.9, 0.1]], index=["urban", "cropland"], columns=[1, 2])
    np.testing.assert_allclose(run(Markov(TOWN, matrix=matrix), years=2).loc[2022], [656.1, 443.9])


@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        (np.eye(3), "each of the 2 classes"),
        ([[0.9, 0], [0.1, 1]], "Its columns sum to 1, so transpose it"),
        ([[0.5, 0.1], [0, 1]], "row for Cropland sums to 0.6"),
        ([[90, 10], [0, 100]], "90 from Cropland to Cropland"),
        ([[1, np.nan], [0, 1]], "nan from Cropland to Urban"),
        ([["a", 1], [0, 1]], "only numbers"),
        (pd.DataFrame(np.eye(2), index=[1, "cropland"], columns=[1, 2]), "names a class twice"),
    ],
)
def test_a_bad_matrix_is_refused(matrix, message):
    with pytest.raises(InputError, match=message):
        Markov(TOWN, matrix=matrix)
