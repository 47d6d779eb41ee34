import io
import json

import numpy as np
import pandas as pd
import pytest
import rioxarray
import xarray as xr
from affine import Affine
from builders import HECTARE_CELLS, write_raster
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy.stats import mannwhitneyu

from lucc_core import InputError
from lucc_core import assessment as measures
from lucc_core.assessment import COMPONENTS, assess

pytestmark = pytest.mark.filterwarnings("ignore:Use `@` matmul:PendingDeprecationWarning")


def grid(text):
    return np.uint8([list(map(int, row)) for row in text.split("/")])


EXAMPLE = [grid("0000/0000/1122/1122"), grid("1012/0000/1122/1222"), grid("0111/0000/1122/1122")]
EXAMPLE_CELLS = [2, 1, 1, 1, 11]
DEGREES = {"transform": Affine(1, 0, 0, 0, -30, 75), "crs": "EPSG:4326"}


def random_maps(seed, classes, shape=(11, 14)):
    rng = np.random.default_rng(seed)
    start = rng.integers(classes, size=shape)
    maps = [start, *(np.where(rng.random(shape) < 0.4, rng.integers(classes, size=shape), start) for _ in range(2))]
    return [np.where(rng.random(shape) < 0.05, -1, cover) for cover in maps]


def written(folder, maps, **options):
    return [write_raster(folder / f"{number}.tif", cover, **options) for number, cover in enumerate(maps)]


def test_worked_example():
    result = assess(*EXAMPLE, zones=grid("5555/5555/7777/9777"))
    assert result.components.cells.tolist() == EXAMPLE_CELLS
    assert result.agreement.tolist() == grid("0312/4444/4444/4044").tolist()
    assert result.scores["figure_of_merit":].drop("kappa").tolist() == approx([0.2, 1, 2, 0.75, 0.219512], abs=1e-6)
    assert result.by_class.figure_of_merit.tolist() == approx([0.25, 0, np.nan], nan_ok=True)
    assert result.by_zone.figure_of_merit.to_dict() == approx({5: 0.25, 7: 0, 9: np.nan}, nan_ok=True)
    assert result.by_transition.index.tolist() == [(0, 1), (0, 2), (1, 2)]
    assert result.by_transition.loc[0, 1].tolist() == [2, 3, 1, 1, 1, 1, 0.25]
    # Of the 8 cells of class 0, 2 became class 1 and 3 were simulated so.
    assert result.baselines.hits.tolist() == [1, 0, 2 * 3 / 8]
    assert result.baselines.kappa_simulation[1:].tolist() == approx([0, 0])
    blocks = result.by_resolution[list(COMPONENTS)] * 16
    assert blocks.to_numpy() == approx(np.array([EXAMPLE_CELLS, [1, 2, 1, 0, 12], [0, 1, 2, 0, 13]]))
    assert (result.beats_no_change, result.beats_no_change_from) == (False, 2)


def test_functions_agree_on_maps_and_tables():
    result, table = assess(*EXAMPLE), measures.crosstab(*EXAMPLE)
    long = pd.read_csv(io.StringIO(table[table > 0].to_csv()))
    for source in (EXAMPLE, [table], [long], [table.reorder_levels([2, 0, 1])]):
        assert measures.figure_of_merit(*source).to_dict() == result.scores[:8].to_dict()
        assert measures.kappa_simulation(*source) == result.scores.kappa_simulation
        assert measures.baselines(*source).equals(result.baselines)
        assert np.array_equal(measures.merit_by_class(*source), result.by_class, equal_nan=True)
        assert np.array_equal(measures.merit_by_transition(*source), result.by_transition)
    assert measures.class_accuracy(*EXAMPLE[1:]).equals(result.class_accuracy)
    assert measures.class_accuracy(result.confusion.T).equals(result.class_accuracy)


def blocks_by_the_book(maps, classes, size):
    """The five components and the error of no change, with every block's three-way table written out."""
    valid = np.all([cover >= 0 for cover in maps], axis=0)
    triple, no_change_error, each = np.zeros((classes,) * 3), 0, np.arange(classes)
    for top in range(0, valid.shape[0], size):
        for left in range(0, valid.shape[1], size):
            block = np.s_[top : top + size, left : left + size]
            q, r, s = (np.bincount(cover[block][valid[block]], minlength=classes) for cover in maps)
            agreed = np.minimum(r, s)
            kept = np.minimum(q, agreed)
            hits = np.outer(q - kept, agreed - kept) / max((q - kept).sum(), 1)
            triple[:, each, each] += np.diag(kept) + hits
            rest = np.einsum("i,j,k", q - kept - hits.sum(1), r - agreed, s - agreed)
            triple += rest / max((r - agreed).sum(), 1) ** 2
            no_change_error += np.abs(q - r).sum() / 2
    return np.array([*measures.figure_of_merit(triple.clip(0))[:5], no_change_error]) / valid.sum()


@given(st.integers(0, 999), st.integers(1, 9), st.integers(1, 20))
def test_blocks_follow_the_definition(seed, classes, size):
    maps = random_maps(seed, classes)
    row = assess(*maps, nodata=-1).at_resolutions([size]).iloc[0]
    assert row[[*COMPONENTS, "no_change_error"]].tolist() == approx(blocks_by_the_book(maps, classes, size), abs=1e-9)


def test_blocks_span_the_bands_of_a_large_map():
    small = random_maps(0, 100, (30, 30))
    large = assess(*(np.tile(cover, (60, 50)) for cover in small), nodata=-1).at_resolutions([3, 30, 900])
    assert large.to_numpy()[:, 1:] == approx(assess(*small, nodata=-1).at_resolutions([3, 30, 900]).to_numpy()[:, 1:])


@given(st.integers(0, 999), st.integers(2, 9))
def test_identities(seed, classes):
    result = assess(*random_maps(seed, classes), nodata=-1)
    scores, errors = result.scores, 1 - result.baselines.overall_accuracy
    assert np.bincount(result.agreement.ravel(), minlength=5)[:5].tolist() == result.components.cells.tolist()
    assert result.beats_no_change == (errors["model"] < errors["no change"])
    error = scores.quantity_of_change + scores.allocation_of_change + scores.wrong_hits
    assert result.quantity_exchange_shift.difference["Overall"] == error
    assert result.by_transition.sum()[["misses", "hits", "wrong_hits"]].tolist() == (scores[:3] * [1, 1, 2]).tolist()


def test_random_placement_scores_as_its_baseline_says():
    rng = np.random.default_rng(0)
    start, observed, simulated = (np.abs(cover) for cover in random_maps(0, 4, (300, 300)))
    for land in range(4):
        simulated[start == land] = rng.permutation(simulated[start == land])
    result = assess(start, observed, simulated)
    assert result.times_chance == approx(1, abs=0.05)
    assert "beats neither chance nor “no change”" in result.verdict


def test_every_form_of_map_gives_the_same_answer(tmp_path):
    codes = np.array([-7, 256, 70_000])
    outside = np.pad(np.zeros((4, 4), bool), 1, constant_values=True)
    maps = [np.pad(codes[cover], 1, constant_values=-9999) for cover in EXAMPLE]
    files = written(tmp_path, map(np.int32, maps), nodata=-9999)
    forms = [
        files,
        [str(path) for path in files],
        [rioxarray.open_rasterio(path).load() for path in files],
        [rioxarray.open_rasterio(path, masked=True).load().squeeze().T for path in files],
        [np.ma.array(np.where(outside, 256, cover), mask=outside) for cover in maps],
        [np.where(outside, np.nan, cover) for cover in maps],
        [np.asfortranarray(np.where(outside, -3.4e38, cover), ">f4") for cover in maps],
        [maps[0].tolist(), files[1], rioxarray.open_rasterio(files[2]).load().sortby("y")[:, 1:-1, 1:]],
    ]
    for form in forms:
        result = assess(*form)
        assert result.components.cells.tolist() == EXAMPLE_CELLS
        assert {*codes} <= {*result.confusion.index} <= {*codes, -9999}
    assert assess(*files).components.area_km2.tolist() == approx(np.array(EXAMPLE_CELLS) / 100)


def test_0_and_255_are_classes_unless_declared(tmp_path):
    maps = [np.uint8([0, 1, 255])[cover] for cover in EXAMPLE]
    assert assess(*maps).components.cells.tolist() == EXAMPLE_CELLS
    assert assess(*maps, nodata=[0, 255]).components.cells.sum() == 3
    declared = rioxarray.open_rasterio(write_raster(tmp_path / "end.tif", maps[1], nodata=255)).load()
    assert assess(maps[0], declared, maps[2]).components.cells.sum() == 10


def test_a_finer_map_is_aligned(tmp_path):
    fine = EXAMPLE[2].repeat(2, 0).repeat(2, 1)
    simulated = write_raster(tmp_path / "fine.tif", fine, transform=HECTARE_CELLS @ Affine.scale(0.5))
    result = assess(*written(tmp_path, EXAMPLE[:2]), simulated)
    assert result.components.cells.tolist() == EXAMPLE_CELLS
    assert "fine.tif lies on another grid" in result.to_dict()["notes"][0]


def test_scores_weigh_true_areas(tmp_path):
    # A miss around 60° north, and a hit around the equator on a cell of twice the area.
    files = written(tmp_path, [grid("11/11/11"), grid("21/11/21"), grid("11/11/21")], **DEGREES)
    result = assess(*files)
    assert result.components.cells[:2].tolist() == [1, 1]
    assert result.figure_of_merit == approx(2 / 3, abs=0.005)
    assert result.by_resolution.figure_of_merit[1] == approx(result.figure_of_merit)
    assert measures.figure_of_merit(measures.crosstab(*files)).figure_of_merit == approx(result.figure_of_merit)
    bare = (xr.DataArray(cover, {"lat": [60, 30, 0], "lon": [0.5, 1.5]}) for cover in result.maps.covers)
    assert assess(*bare).figure_of_merit == approx(result.figure_of_merit)
    ranked = measures.operating_characteristic(
        [[1, 2], [2, 2], [3, 2]], write_raster(tmp_path / "c.tif", grid("10/00/10"), **DEGREES)
    )
    assert ranked.auc == approx(result.figure_of_merit)


def test_later_edits_to_the_arrays_change_nothing():
    maps = [cover.copy() for cover in EXAMPLE]
    result = assess(*maps)
    maps[2][:] = 0
    assert result.by_resolution.figure_of_merit[2] == 0.5


@pytest.mark.parametrize(
    ("maps", "merit", "words"),
    [
        (["11/11", "11/11", "11/11"], None, "figure of merit is undefined"),
        (["11/22", "11/22", "13/22"], 0, "all the simulated change is false alarms"),
        (["11/22", "13/22", "11/22"], 0, "changes nothing"),
        (["11/22", "33/22", "33/22"], 1, "beats “no change”, but not chance"),
        (["1111/1111/1111", "2221/1111/1111", "2221/1111/1111"], 1, "beats both chance and “no change”"),
        (["11111111", "21111111", "12111111"], 0, "wins from blocks of 2 × 2 cells up. The error is mostly in where"),
        (
            ["11111111", "21111111", "22222222"],
            1 / 8,
            "no lasting lead. The error is mostly in how much changes (too much",
        ),
        (["1111", "2211", "3311"], 0, "mostly in which class"),
    ],
)
def test_verdicts_and_strict_json(maps, merit, words):
    result = assess(*map(grid, maps))
    saved = json.loads(json.dumps(result.to_dict(), allow_nan=False))
    assert saved["figure_of_merit"] == merit
    assert all(type(saved[name]) is int for name in COMPONENTS)
    assert words in saved["verdict"]
    assert "nan" not in result.summary().lower()


def test_empty_classes_are_undefined_not_zero():
    result = assess(grid("1144"), grid("1211"), grid("1311"))
    accuracies = result.class_accuracy[["producers_accuracy", "users_accuracy"]].to_numpy()
    assert np.array_equal(accuracies, [[1, 1], [0, np.nan], [np.nan, 0], [np.nan, np.nan]], equal_nan=True)
    assert assess(*[grid("11")] * 3).scores[["kappa", "kappa_simulation"]].isna().all()
    assert np.isnan(measures.demand_error([5, 5], [4, 6]).r_squared)


def test_demand_is_matched_by_label():
    errors = measures.demand_error({1: 10, 2: 30}, pd.Series({"2": 27, "3": 3, "1": 10}))
    assert errors.tolist() == approx([1 - 6 / np.var([10, 30, 0]), np.sqrt(6)])


@pytest.mark.parametrize(
    "text",
    [
        ",1,2,3\n1,5,1,2\n2,0,4,3\n",
        "from,3,2,1\n2,3,4,0\n1,2,1,5\n",
        ",1,2,3,Total\n1,5,1,2,8\n2,0,4,3,7\nGrand Total,5,5,5,15\n",
        ",1.0,2.0,3.0,*\n1,5,1,2,9\n2,0,4,3,9\n",
    ],
)
def test_tables_as_other_tools_save_them(text):
    clean = measures.quantity_exchange_shift([[5, 1, 2], [0, 4, 3], [0, 0, 0]])
    table = pd.read_csv(io.StringIO(text), index_col=0)
    assert np.array_equal(measures.quantity_exchange_shift(table).loc[[1, 2, 3, "Overall"]], clean)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: assess(*EXAMPLE[:2], EXAMPLE[2][:3]), "simulated map has 3 × 4 cells and the others 4 × 4"),
        (lambda: assess(*EXAMPLE[:2], EXAMPLE[2] / 2), "holds 0.5, which is no class code"),
        (lambda: assess(*EXAMPLE[:2], np.stack(EXAMPLE)), "Select one date or band"),
        (lambda: assess(*EXAMPLE[:2], "nowhere.tif"), "nowhere.tif does not exist"),
        (lambda: assess(*EXAMPLE, nodata=[0, 1, 2]), "No cell has a class in all"),
        (lambda: assess(*[np.arange(400).reshape(20, 20)] * 3), "more than 100 distinct values"),
        (lambda: assess(*EXAMPLE, names={0: "Town", 1: "Town"}), "Two classes are named 'Town'"),
        (lambda: assess(*EXAMPLE).at_resolutions([0]), "whole numbers of cells"),
        (lambda: measures.crosstab(*EXAMPLE, unit="km2"), "no CRS, so their area is unknown"),
        (lambda: measures.class_accuracy([[1, 2], [3, 4]]), "rows='observed' or rows='simulated'"),
        (lambda: measures.accuracy([[1, -2], [3, 4]]), "empty or negative entry"),
        (lambda: measures.accuracy(pd.read_csv(io.StringIO("x,a,b\na,1,2\nb,2,1"))), "index_col=0"),
        (lambda: measures.accuracy(pd.read_csv(io.StringIO(",1,2\n1,1,2\n2,2,1"))), "index_col=0"),
        (lambda: measures.figure_of_merit([[1, 2], [3, 4]]), "no cross-table of start, observed, simulated"),
        (lambda: measures.intensity_analysis({(2010, 2000): [[1]]}), "earlier year first"),
        (lambda: measures.intensity_analysis({2000: EXAMPLE[0]}), "two years or more"),
        (lambda: measures.operating_characteristic(EXAMPLE[0], EXAMPLE[1]), "must be 1 where land changed"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(InputError, match=message):
        call()


@given(st.integers(0, 999), st.integers(2, 7))
def test_uniform_lines_are_weighted_means(seed, classes):
    table = np.random.default_rng(seed).integers(1, 50, (classes, classes))
    result = measures.intensity_analysis({(2000, 2007): table})
    sizes = {"gain": table.sum(0), "loss": table.sum(1)}
    for direction, rows in result.category.groupby("direction"):
        assert np.average(rows.intensity, weights=sizes[direction]) == approx(result.interval.intensity[0])
    for (direction, _), rows in result.transition.groupby(["direction", "class"]):
        weights = sizes["loss" if direction == "gain" else "gain"][rows.other]
        assert np.average(rows.intensity, weights=weights) == approx(rows.uniform.iloc[0])
    assert result.interval.behavior[0] == "uniform"
    assert result.category_stationarity.stationary.isna().all()


def test_intensity_uses_one_mask_and_all_classes():
    maps = {2000: grid("111122"), 2010: grid("112222"), 2015: grid("132220")}
    result = measures.intensity_analysis(maps, nodata=0, names={1: "Forest", 2: "Farm", 3: "Town"})
    assert result.interval.changed.tolist() == [0.4, 0.2]
    town = result.category.query("`class` == 'Town'")
    assert town.behavior.tolist() == ["undefined", "undefined", "active", "undefined"]
    assert town.intensity.isna().sum() == 3
    stationary = result.category_stationarity.stationary
    assert [stationary["loss", "Forest"], stationary["gain", "Farm"]] == [True, False]
    assert stationary["gain", "Town"] is pd.NA


def test_intensity_of_no_change():
    for cover in (grid("12"), grid("11")):
        result = measures.intensity_analysis({2000: cover, 2010: cover})
        assert {*result.interval.behavior, *result.category.behavior, *result.transition.behavior} == {"uniform"}


@given(st.integers(0, 999), st.sampled_from([2, 10, 10_000]))
def test_auc_is_the_rank_statistic(seed, levels):
    rng = np.random.default_rng(seed)
    changed, trained = rng.random((2, 30, 30)) < 0.3
    potential = rng.integers(levels, size=changed.shape) + changed * (levels // 3)
    result = measures.operating_characteristic(potential, changed, exclude=trained)
    gained, kept = potential[changed & ~trained], potential[~changed & ~trained]
    assert result.auc == approx(mannwhitneyu(gained, kept).statistic / gained.size / kept.size)
    curve = result.curve
    assert np.trapezoid(curve.true_positive_rate, curve.false_positive_rate) == approx(result.auc, abs=0.002)
    assert curve.hits.between(curve.minimum, curve.maximum).all()
    assert curve[["flagged", "hits"]].iloc[[0, -1]].to_numpy().tolist() == [[0, 0], [(~trained).sum(), gained.size]]


@pytest.mark.parametrize("changed", ["000", "111"])
def test_auc_needs_both_outcomes(changed):
    assert np.isnan(measures.operating_characteristic([[1.0, 2.0, np.nan]], grid(changed)).auc)


@given(st.integers(0, 999), st.sampled_from(["u1", "i1", "i2", "u2", "i4", "u4", "i8", "f4", "f8"]), st.integers(1, 60))
def test_counts_match_numpy_for_any_type_and_codes(seed, dtype, classes):
    rng = np.random.default_rng(seed)
    # Codes 256 apart share a slot in the kernels' memory of recent values.
    codes = (rng.integers(-20, 20, classes) + 256 * rng.integers(3, size=classes)).astype(dtype)
    before, after = rng.choice(codes, (2, 71, 67))
    before[:-1] = codes[0]
    expected = pd.crosstab(before.ravel(), after.ravel())
    table = measures.crosstab(before, after)
    assert np.array_equal(table.loc[expected.index, expected.columns], expected)


def test_xarray_maps_are_placed_by_their_coordinates_as_in_a_study():
    maps = [
        xr.DataArray(cover, {"Northing": [250, 150, 50], "Easting": [50, 150]})
        for cover in (grid("11/11/11"), grid("21/11/11"), grid("21/11/11"))
    ]
    assert assess(*maps[:2], maps[2][::-1]).figure_of_merit == 1
    with pytest.raises(InputError, match="not evenly spaced"):
        assess(*(cover.assign_coords(Northing=[900, 150, 50]) for cover in maps))


@pytest.mark.parametrize("nodata", [None, 0, 3, 255])
def test_bytes_counted_as_they_are_give_the_table_of_any_other_type(nodata):
    maps = np.random.default_rng(0).choice(np.uint8([0, 2, 3, 9, 255 if nodata == 255 else 9]), (2, 30, 40))
    as_bytes, as_words = (measures.quantity_exchange_shift(*m, nodata=nodata) for m in (maps, np.int16(maps)))
    pd.testing.assert_frame_equal(as_bytes, as_words)
