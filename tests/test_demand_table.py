import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from test_demand import history_of, run

from lucc_core import InputError
from lucc_core.demand import TotalsTable

HISTORY = history_of(["urban", "water", "cropland"], {2020: [1000, 2000, 7000]})
HEADER = "year,Urban,Water,Cropland\n"


@pytest.fixture
def totals(tmp_path):
    def read(text, history=HISTORY, **options):
        (tmp_path / "totals.csv").write_text(text, encoding="utf-8")
        return TotalsTable(tmp_path / "totals.csv", history, **options)

    return read


def test_years_between_are_interpolated_from_the_map_on(totals):
    table = totals(HEADER + "2040,2400,2000,5600\n2030,2000,2000,6000")
    np.testing.assert_allclose(run(table, years=20).Urban, [1000, 1500, 2000, 2200, 2400])
    assert (table.last_year, table.notes) == (2040, ())
    with pytest.raises(InputError, match="ends in 2040"):
        run(table, years=25)


@pytest.mark.parametrize(
    ("text", "unit"),
    [
        ("YEAR,3,water,Urban (km²),Total,Remarks\n2030,6500,2000,1500,10000,plan", "km2"),
        (",year,1,2,3\n0,2030,1500,2000,6500", "cells"),
        (HEADER + "2030,150000,200000,650000", "ha"),
        (HEADER + "2030,15%,20 %,65", "percent"),
        (HEADER + '2030,"1,500","2,000","6,500"', "km2"),
        ("year;1;2;3\n2030;1.500;2.000;6.500", "km2"),
        ("year;1;2;3\n2030;15,000;20,000;65,000", "percent"),
    ],
)
def test_units_and_spellings_give_one_result(totals, text, unit):
    np.testing.assert_allclose(totals(text, unit=unit).areas_km2.loc[2030], [1500, 2000, 6500])


@given(st.integers(0, 10**8), st.integers(0, 10**8), st.floats(1e-6, 3))
def test_cells_come_back_exactly(urban, water, cell_km2):
    history = history_of(["urban", "water", "cropland"], {2020: [10**8] * 3}, cell_km2=cell_km2)
    cells = [urban, water, 3 * 10**8 - urban - water]
    table = TotalsTable(pd.DataFrame([cells], pd.Index([2030], name="year"), [1, 2, 3]), history, unit="cells")
    np.testing.assert_allclose(run(table, years=10).loc[2030] / cell_km2, cells, rtol=0, atol=1e-5)
    assert table.notes == ()


def test_rounding_is_scaled_and_reported(totals):
    table = totals(HEADER + "2030,33,33,33", unit="percent")
    np.testing.assert_allclose(table.areas_km2.loc[2030], 10_000 / 3)
    assert table.notes == ("The totals for 2030 miss the mapped area of 100 % by at most 1 %, and are scaled to it.",)


def test_rows_up_to_the_start_give_way_to_the_map(totals):
    table = totals(HEADER + "2010,,,\n2020,5,5,5\n2030,2000,2000,6000")
    assert run(table, years=5).Urban.tolist() == [1000, 1500]
    assert "2010, 2020 are not used" in table.notes[0]


def test_a_class_absent_from_the_map_needs_no_column(totals):
    history = history_of(["urban", "water", "cropland"], {2020: [10, 0, 90]})
    assert totals("year,1,3\n2030,20,80", history).areas_km2.loc[2030].tolist() == [20, 0, 80]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEADER + "2030,1501,2000,6400", "row 2: the totals for 2030 sum to 9,901 km², but the mapped area is 10,000"),
        (HEADER + "2030,1000,2000,6000", "sum to 9,000 km²"),
        (HEADER + "2030,150000,200000,650000", "fit the unit 'ha'"),
        (HEADER + "2030,0.15,0.2,0.65", "look like fractions"),
        (HEADER + "2030,1500,,8500", "row 2, column 'Water' is blank"),
        (HEADER + "2030,-500,2000,8500", "column 'Urban' holds '-500'. A total cannot be negative"),
        (HEADER + "2030,1500,2000,6500\n2030,1500,2000,6500", "row 3.*same year"),
        (HEADER + "2030.5,1500,2000,6500", "must be a whole number"),
        (HEADER + "2020,1500,2000,6500", "no year after 2020"),
        ("year,Urban,Cropland\n2030,1500,8500", r"no column for Water \(2\)"),
        ("year,Urban,Watr,Cropland\n2030,1500,2000,6500", "column 'Watr'.*Did you mean 'Water'"),
        ("year,Urban,1,Cropland\n2030,1500,2000,6500", "two columns for Urban"),
        ("date,1,2,3\n2030,1500,2000,6500", "needs a column headed 'year'"),
    ],
)
def test_a_bad_table_is_refused_with_the_cause(totals, text, message):
    with pytest.raises(InputError, match=message):
        totals(text)
