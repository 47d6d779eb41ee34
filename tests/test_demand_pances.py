from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from affine import Affine
from builders import make_study

import lucc_core as lucc

TABLE_2 = pd.read_csv(Path(__file__).parent / "published" / "shoyama_table2_shares_pct.csv", index_col=0)
TABLE_2.loc["paddy", "PD"] = 7.63  # printed as 7.6, but its printed difference is -1.02
JAPAN_KM2 = 472_580
FARMLAND, REST = ["paddy", "cropland", "other_agri"], ["abandoned", "bush_grass"]
CLASSES = {
    "residential": "residential",
    "agricultural": FARMLAND,
    "plantation": "plantation",
    "natural_forest": "natural_forest",
    "secondary_forest": "secondary_forest",
    "remainder": REST,
}
INPUTS = {"year": 2050, "population": 96.6e6, "farm_workers": 5e5, "forestry_workers": 15_000, "classes": CLASSES}


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    """A synthetic map with Japan's area and its shares of 1998."""
    cover = np.repeat(np.arange(10, dtype=np.uint8), np.rint(TABLE_2.y1998 * 100).astype(int)).reshape(100, 100)
    side = (JAPAN_KM2 / cover.size) ** 0.5 * 1000
    names = "[classes]\n" + "\n".join(f'{code} = "{name}"' for code, name in enumerate(TABLE_2.index))
    grid = {"crs": "EPSG:6933", "transform": Affine(side, 0, 0, 0, -side, 0)}
    return make_study(
        tmp_path_factory.mktemp("japan"), {1987: np.roll(cover, 3), 1998: cover}, extra=names, **grid
    ).history


@pytest.mark.parametrize(
    ("preset", "farm_ha", "plantation_km2"), [("NC", 6.5, 2.7), ("ND", 6.5, 2.7), ("PC", 13, 5.5), ("PD", 13, 5.5)]
)
def test_table_2(history, preset, farm_ha, plantation_km2):
    # The paper gives no counts. One population must explain all four scenarios, and the forests need no count.
    # The workforces are solved from the table, so farmland and plantation test only units and the remainder.
    printed = TABLE_2[preset]
    workers = {
        "farm_workers": printed[FARMLAND].sum() * JAPAN_KM2 / farm_ha,
        "forestry_workers": printed.plantation / 100 * JAPAN_KM2 / plantation_km2,
    }
    shares = 100 * lucc.Pances(INPUTS | {preset: workers}, history, preset=preset).areas_km2 / JAPAN_KM2
    single = ["residential", "natural_forest", "secondary_forest", "plantation", "others"]
    assert shares[single].values == pytest.approx(printed[single].values, abs=0.006)
    for group in FARMLAND, REST:
        assert shares[group].sum() == pytest.approx(printed[group].sum(), abs=0.02)


def test_totals_move_along_a_straight_line(history):
    demand = lucc.Pances(INPUTS, history, preset="pc")
    halfway = demand.project(lucc.Scenario())(1998, 2024, history.start.km2).areas_km2
    assert halfway == pytest.approx((history.start.km2 + demand.areas_km2.values) / 2)


def test_business_as_usual_is_the_markov_chain(history):
    chain = lucc.Markov(history).project(lucc.Scenario())(1998, 2050, history.start.km2).areas_km2
    assert lucc.Pances({"year": 2050, "classes": {}}, history, preset="BaU").areas_km2.values == pytest.approx(chain)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"farm_workers": None}, "needs `farm_workers`"),
        ({"farm_workers": 9e6}, "km² more than there is"),
        ({"population": -1}, "population: Input should be greater than or equal to 0"),
        ({"populaton": 1}, "Did you mean 'population'"),
        ({"year": 1990}, "after the last map, of 1998"),
        ({"classes": CLASSES | {"remainder": "paddy"}}, "paddy has two uses"),
        ({"classes": {"residential": "residential"}}, "needs `remainder`"),
        ({"classes": {"housing": "residential"}}, "classes.housing: Input should be 'residential'"),
    ],
)
def test_bad_inputs(history, changes, message):
    with pytest.raises(lucc.InputError, match=message):
        lucc.Pances(INPUTS | changes, history, preset="NC")
