"""The measures against the papers' figures and other tools' answers."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from lucc_core import assessment as measures

QIANG = {"north": (91.8, 89.4, 19_946.8, 88.52), "south": (97.1, 95.3, 28_100.3, 98.53)}
SHOYAMA = {"calibration": "ref_1987_1998", "simulated": "sim_1998_2014", "validation": "ref_1998_2014"}


def printed(name):
    return pd.read_csv(Path(__file__).parent / "published" / f"{name}.csv", index_col=0)


def body(table):
    return table.iloc[:-1, :-1]


@pytest.mark.parametrize("region", QIANG)
def test_qiang_accuracies(region):
    overall, kappa, area_km2, no_change = QIANG[region]
    confusion, change = printed(f"qiang_table3_{region}_km2"), printed(f"qiang_table1_{region}_km2")
    assert (100 * measures.accuracy(body(confusion))).tolist() == approx([overall, kappa], abs=0.05)
    classes = measures.class_accuracy(body(confusion), rows="simulated")
    assert (100 * classes.users_accuracy).tolist() == approx(confusion.iloc[:-1, -1].tolist(), abs=0.2)
    assert (100 * classes.producers_accuracy).tolist() == approx(confusion.iloc[-1, :-1].tolist(), abs=0.2)
    assert classes.observed.tolist() == approx(change.iloc[-1, :-1].tolist(), abs=1.3)

    # Table 1 goes in as printed, totals and all. Read as a confusion matrix, it is the prediction of no change.
    sizes = measures.class_accuracy(change, rows="simulated")
    assert sizes.simulated.tolist() == approx(change.iloc[:-1, -1].tolist(), abs=1.2)
    assert sizes.observed.tolist() == approx(change.iloc[-1, :-1].tolist(), abs=1.2)
    assert 100 * measures.accuracy(change).overall_accuracy == approx(no_change, abs=0.01)
    assert classes.observed.sum() == approx(area_km2, abs=2)


def test_quantity_exchange_shift_of_the_papers():
    for name, expected in [
        ("shoyama_tableA2_ref_1998_2014_pct", [6.52, 20.14, 1.04]),
        ("qiang_table3_north_km2", [3.19, 3.66, 1.34]),
    ]:
        table = body(printed(name))
        overall = measures.quantity_exchange_shift(table).loc["Overall", "quantity":]
        assert (100 * overall / table.sum().sum()).tolist() == approx(expected, abs=0.005)


@pytest.fixture(scope="module")
def shoyama():
    years = {role: tuple(map(int, name.split("_")[1:])) for role, name in SHOYAMA.items()}
    tables = {role: {years[role]: body(printed(f"shoyama_tableA2_{name}_pct"))} for role, name in SHOYAMA.items()}
    return measures.three_changes(**tables)


def test_shoyama_intervals_and_categories(shoyama):
    assert shoyama.interval.series.tolist() == ["Observed in calibration", "Simulated", "Observed in validation"]
    assert (100 * shoyama.interval.changed).tolist() == approx([2.069, 1.672, 27.703], abs=0.01)
    assert (100 * shoyama.interval.intensity).tolist() == approx([0.19, 0.10, 1.73], abs=0.005)
    # Simulated change has no part in the uniform line.
    assert (100 * shoyama.interval.uniform).tolist() == approx([(2.069 + 27.703) / 27] * 3, abs=0.001)
    for name, (_, rows) in zip(SHOYAMA.values(), shoyama.category.groupby("series", sort=False), strict=True):
        table = printed(f"shoyama_tableA2_{name}_pct")
        assert rows.amount.tolist() == approx([*table.iloc[-1, :-1], *table.iloc[:-1, -1]], abs=0.01)
    bush = shoyama.category.query("series == 'Observed in validation' and `class` == 'bush_grass'")
    assert (100 * bush.intensity).tolist() == approx([3.687, 5.102], abs=0.0005)


def test_shoyama_class_sizes_of_1998_agree():
    past, *later = (
        measures.class_accuracy(body(printed(f"shoyama_tableA2_{name}_pct")), rows="observed")
        for name in SHOYAMA.values()
    )
    for table in later:
        assert table.observed.tolist() == approx(past.simulated.tolist(), abs=0.01)


@pytest.mark.parametrize(
    ("series", "gainer", "targets"),
    [
        ("Simulated", "abandoned", "paddy"),
        ("Observed in validation", "abandoned", "paddy cropland other_agri bush_grass"),
        ("Simulated", "bush_grass", "paddy cropland other_agri abandoned"),
        ("Observed in validation", "bush_grass", "cropland other_agri abandoned natural_forest plantation"),
    ],
)
def test_shoyama_targets(shoyama, series, gainer, targets):
    gains = shoyama.transition.query("series == @series and direction == 'gain' and `class` == @gainer")
    assert set(gains.other[gains.behavior == "targets"]) == set(targets.split())


def test_shoyama_figure_of_merit():
    # Table 3 counts wrong hits among its 20,978 false alarms; the reference change of 385,944 cells separates them.
    cells = {(0, 1, 0): 373_447, (0, 1, 1): 2_314, (0, 1, 2): 10_183, (0, 0, 1): 10_795, (0, 0, 0): 996_426}
    percent = 100 / 1_393_165
    derived = measures.figure_of_merit(pd.Series(cells))
    assert 100 * derived.figure_of_merit == approx(0.58, abs=0.005)
    parts = derived[["quantity_of_change", "allocation_of_change", "wrong_hits"]] * percent
    assert parts.tolist() == approx([26.03, 1.55, 0.73], abs=0.005)
    errors = 100 * (1 - measures.baselines(pd.Series(cells)).overall_accuracy)
    assert errors[["model", "no change"]].tolist() == approx([28.31, 27.70], abs=0.005)

    as_printed = measures.figure_of_merit(pd.Series(cells | {(0, 1, 2): 0, (0, 0, 1): 20_978}))
    quantity, allocation = as_printed[["quantity_of_change", "allocation_of_change"]] * percent
    assert [quantity, allocation, quantity + allocation] == approx([25.3, 3.0, 28.3], abs=0.05)


def test_lulcc_cross_table(shared):
    maps = [shared / "data" / "plum-island" / f"lu_{year}.tif" for year in (1985, 1991)]
    table = measures.crosstab(*maps, unit="cells")
    assert table.to_numpy().tolist() == [[46672, 1926, 415], [0, 37085, 37], [359, 1339, 25730]]


@pytest.mark.parametrize(
    ("name", "kappas"), [("S1", (0.79, 0)), ("S2", (0.64, -0.06)), ("S3", (0.71, 0.15)), ("S4", (0.89, 0.6))]
)
def test_futures_kappa_simulation(shared, name, kappas):
    maps = [shared / "oracles" / "kappa-simulation" / f"{map_}.asc" for map_ in ("original", "actual", name)]
    assert measures.assess(*maps).scores[["kappa", "kappa_simulation"]].tolist() == approx(kappas, abs=0.01)
    assert measures.kappa_simulation(*maps) == approx(kappas[1], abs=0.01)


@pytest.mark.parametrize(
    ("name", "maps", "overall"),
    [
        ("example", ["oracles/differ/comparison.rst", "oracles/differ/reference.rst"], [2, 4, 3]),
        ("W_71_99", ["oracles/differ/W_RECLASS_71.rst", "oracles/differ/W_RECLASS_99.rst"], [6628, 814, 428]),
        ("plum_1985_1999", ["data/plum-island/lu_1985.tif", "data/plum-island/lu_1999.tif"], [6333, 1642, 603]),
    ],
)
def test_differ_components(shared, name, maps, overall):
    folder = shared / "oracles" / "differ"
    expected = pd.read_csv(folder / f"{name}_diffTablej.csv")[["Quantity", "Exchange", "Shift"]].to_numpy().tolist()
    theirs = pd.read_csv(folder / f"{name}_crosstabm.csv", index_col=0)
    for table in (theirs, measures.crosstab(*(shared / path for path in maps), unit="cells")):
        assert measures.quantity_exchange_shift(table).loc[:, "quantity":].to_numpy().tolist() == expected
    assert expected[-1] == overall


def test_intensity_analysis_vignette(shared):
    folder = shared / "oracles" / "intensity-analysis"
    result = measures.intensity_analysis({year: folder / f"RASTER_{year}.RST" for year in (2005, 2010, 2012)})
    assert result.interval.intensity.tolist() == approx([0.1555556, 0.3888889], abs=1e-7)
    assert result.interval.uniform.tolist() == approx([0.2222222] * 2, abs=1e-7)
    assert result.interval.behavior.tolist() == ["slow", "fast"]
    # For each interval: the gains of water, trees and impervious, then their losses.
    expected = [1 / 15, 0.2, 0.2, 0.12, 0.2, 0.2, 0.375, 0.375, 0.5, 1 / 3, 1 / 3, 0.5]
    assert result.category.intensity.tolist() == approx(expected)
    assert "".join(result.category.behavior.str[0]) == "daadaaddadda"
    gains = result.transition.query("direction == 'gain'")
    expected = [0, 0.1, 0.08, 0.1, 0.04, 0.2, 1 / 3, 1 / 6, 1 / 6, 1 / 3, 1 / 6, 0]
    assert gains.intensity.tolist() == approx(expected)
    assert gains.uniform[::2].tolist() == approx([0.05, 0.08571429, 0.08571429, 0.25, 0.25, 0.08333333])
    assert "".join(gains.behavior.str[0]) == "atatattaatta"


@pytest.fixture(scope="module")
def openland(shared):
    folder = shared / "oracles" / "openland"
    names = {2: "Ap", 3: "FF", 4: "SA", 5: "SG", 7: "aa", 8: "SF", 9: "Agua", 10: "Iu", 11: "Ac", 12: "R", 13: "Im"}
    flows = pd.read_csv(folder / "lulc_Multistep.csv").assign(
        From=lambda t: t.From.map(names), To=lambda t: t.To.map(names)
    )
    tables = {years: rows[["From", "To", "km2"]] for years, rows in flows.groupby(["yearFrom", "yearTo"])}
    sections = re.split(r"^\$(\w+)$", (folder / "intensityAnalysis_printed.txt").read_text("utf-8"), flags=re.M)
    rows = [re.findall(r"^ ?\d+ (\S.*)$", text, flags=re.M) for text in sections[2::2]]
    return measures.intensity_analysis(tables), dict(zip(sections[1::2], rows, strict=True))


def test_openland_intervals(openland):
    interval = openland[0].interval
    assert (100 * interval.changed).tolist() == approx([5.18, 0.880, 4.23, 3.32], rel=0.005)
    assert (100 * interval.intensity).tolist() == approx([0.864, 0.440, 2.12, 1.66], rel=0.005)
    assert 100 * interval.uniform[0] == approx(1.13, abs=0.005)


@pytest.mark.parametrize(
    ("section", "level", "direction", "subject", "count"),
    [
        ("category_lvlGain", "category", "gain", (), 22),
        ("category_lvlLoss", "category", "loss", (), 24),
        ("transition_lvlGain_n", "transition", "gain", ("Ap",), 27),
        ("transition_lvlLoss_m", "transition", "loss", ("SG",), 20),
    ],
)
def test_openland_levels(openland, section, level, direction, subject, count):
    result, sections = openland
    table = getattr(result, level).query("amount > 0")
    table = table.set_index(["period", "direction", "class", *["other"] * len(subject)])
    stationarity = getattr(result, f"{level}_stationarity")
    assert len(sections[section]) == count
    for words in map(str.split, sections[section]):
        if words[-1] not in "YN":
            row = table.loc[(words[0].replace("-", "–"), direction, *subject, words[1])]
            ours = [row.amount, 100 * row.intensity, 100 * row.uniform]
            assert ours == approx(np.float64(words[-3:]).tolist(), rel=0.005)
        else:
            # OpenLand counts only the intervals in which there was a flow, whereas no flow is dormant or avoided.
            behavior = {"Active": "active", "Dormant": "dormant", "targeted": "targets", "avoided": "avoids"}[words[3]]
            key = (direction, *subject, words[0])
            assert (table.droplevel("period").sort_index().loc[[key]].behavior == behavior).sum() == int(words[1])
            if words[-1] == "Y" or behavior in ("active", "targets"):
                assert stationarity.loc[key].stationary == (words[-1] == "Y")
