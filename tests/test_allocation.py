import numba
import numpy as np
import pandas as pd
import pytest
from affine import Affine
from builders import CLASSES, make_study, valley, write_raster, write_valley
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.ndimage import maximum_filter

import lucc_core as lucc
from lucc_core.allocation import market, placement, prices
from lucc_core.allocation.bids import read_bids
from lucc_core.allocation.constraints import Constraints
from lucc_core.allocation.noise import noise_offsets, noise_tile
from lucc_core.methods.default import NetworkModel
from lucc_core.potential.encoding import Encoding
from lucc_core.potential.neighbourhood import NEIGHBOURS, count_neighbours
from lucc_core.potential.surface import Drift, Surface, Texture, lay_strips
from lucc_core.potential.weights import Weights
from lucc_core.study.areas import CellAreas

URBAN, WATER, CROPLAND, FOREST = range(4)


def handmade_model(study, *, per_neighbour=0.0, driver_pull=None):
    """Log odds of `per_neighbour` for each neighbour of the target class, plus `driver_pull[class]` × the driver."""
    classes = len(study.legend)
    encodings = [Encoding(np.arange(1.0, 200), np.arange(256, dtype=np.float32)[:, None]) for _ in study.drivers]
    layer = np.zeros((classes, 4 * classes + len(encodings) + 1), np.float32)
    if driver_pull:
        layer[:, -2] = driver_pull
    table = np.tile(per_neighbour * np.arange(NEIGHBOURS + 1, dtype=np.float32), (classes, classes, 1))
    shortcut = np.zeros((classes, 3 * classes + 1), np.float32)
    return NetworkModel(study, Weights(encodings, [layer], shortcut, table, np.array([], int)))


def totals(study, unit="cells", **by_year):
    rows = [[int(year[1:]), *areas] for year, areas in by_year.items()]
    return lucc.TotalsTable(pd.DataFrame(rows, columns=["year", *study.legend.names]), study.history, unit=unit)


def still(cover):
    return {2000: cover, 2010: cover}


def test_neighbours_exclude_the_cell_itself_nodata_and_beyond_the_edge():
    cover = np.uint8([[0, 1, 1, 1], [0, 0, 255, 1], [0, 0, 0, 1]])
    assert count_neighbours(cover, np.array([0, 5, 11]), 2).tolist() == [[5, 2], [5, 5], [3, 4]]


def test_the_cells_with_most_urban_neighbours_are_built_on(tmp_path):
    # The hole has 8 urban neighbours, the cell beside the town 5, and every other cell at most 3.
    cover = [[1, 1, 1, 3, 3, 3, 3], [1, 3, 1, 255, 3, 3, 3], [1, 1, 1, 255, 3, 3, 3]]
    study = make_study(tmp_path, still(cover))
    run = handmade_model(study, per_neighbour=5).run(demand=totals(study, y2015=[10, 9]))
    assert run.landcover.sel(year=2015).values.tolist() == [
        [1, 1, 1, 1, 3, 3, 3],
        [1, 1, 1, 255, 3, 3, 3],
        [1, 1, 1, 255, 3, 3, 3],
    ]


def test_a_contested_cell_goes_to_the_class_that_gains_most_from_it(tmp_path):
    # Both 1 and 4 like high ground, but 4 cares more: it takes the highest cell, and 1 the next.
    cover = [[1, 4, 3, 3, 3, 3]]
    study = make_study(tmp_path, still(cover), drivers={"height": [[0, 0, 0, 8, 4, 0]]})
    run = handmade_model(study, driver_pull=[0.6, 0, 1.5]).run(demand=totals(study, y2015=[2, 2, 2]))
    assert run.landcover.sel(year=2015).values.tolist() == [[1, 4, 3, 4, 1, 3]]


def test_tied_cells_are_not_filled_in_stripes(tmp_path):
    cover = np.full((100, 100), 3, np.uint8)
    cover[0, 0] = 1
    study = make_study(tmp_path, still(cover))
    built = handmade_model(study).run(demand=totals(study, y2015=[5000, 5000])).cover(2015) == 0
    for axis in (0, 1):
        assert np.abs(built.mean(axis=axis) - 0.5).max() < 0.2


def random_study(folder, rng, **georeference):
    classes, shape = rng.integers(2, 7), rng.integers(3, 40, 2)
    maps = {year: rng.choice(np.uint8([*range(classes), 255]), shape) for year in (2000, 2010)}
    maps[2010].flat[:classes] = range(classes)
    zones = rng.integers(0, 4, shape, np.uint8)
    zones.flat[:4] = range(4)
    write_raster(folder / "zones.tif", zones, **georeference)
    forbidden = (rng.random((classes, classes)) < 0.2) & ~np.eye(classes, dtype=bool)
    barred = int(rng.integers(classes))
    extra = f"""
    [restrictions]
    park = {{ path = "zones.tif", values = [0] }}
    belt = {{ path = "zones.tif", values = [1, 2], bars = [{barred}] }}
    [rules]
    forbidden = {np.argwhere(forbidden).tolist()}
    """
    return make_study(folder, maps, extra=extra, **georeference), zones, forbidden, barred


class Whims(lucc.Demand):
    """Random totals, often out of reach."""

    name, binding = "whims", False

    def __init__(self, seed):
        self.seed = seed

    def project(self, scenario):
        rng = np.random.default_rng(self.seed)
        return lambda _, __, areas: lucc.Request(0.5 * areas + 0.5 * areas.sum() * rng.dirichlet(np.ones(areas.size)))


@given(st.integers(0, 10**6), st.booleans())
def test_totals_are_exact_area_is_conserved_and_rules_hold(tmp_path_factory, seed, in_degrees):
    rng = np.random.default_rng(seed)
    degrees = {"crs": "EPSG:4326", "transform": Affine(0.1, 0, 10, 0, -0.1, 60)} if in_degrees else {}
    study, zones, forbidden, barred = random_study(tmp_path_factory.mktemp("study"), rng, **degrees)
    model = handmade_model(study, per_neighbour=0.3)
    run = model.start(model.plan(to=2025, demand=Whims(seed)), seed=seed)
    start = before = study.start_cover
    valid, cell_km2 = start != 255, study.dataset.cell_area.values
    while not run.finished:
        step = run.advance()
        after = step.cover
        changed = before != after
        np.testing.assert_array_equal(after != 255, valid)
        np.testing.assert_array_equal(run.cover(step.year), after)
        assert not changed[zones == 0].any()
        assert not (changed & (after == barred))[(zones == 1) | (zones == 2)].any()
        assert not forbidden[before[valid], after[valid]].any()
        assert not forbidden[start[valid], after[valid]].any()
        areas = np.bincount(after[valid], cell_km2[valid], len(study.legend))
        assert step.areas_km2.values == pytest.approx(areas)
        if step.year == 2015 or not (run.limits or run.plan.limits or in_degrees):
            tolerance = cell_km2.max() if in_degrees else 1e-9
            assert areas == pytest.approx(run.plan.areas_km2.loc[step.year].values, abs=tolerance)
        before = after


@pytest.fixture(scope="module")
def large_model(tmp_path_factory):
    """Large enough for several strips, and for prices to come from a sample."""
    return lucc.fit(lucc.open_study(write_valley(tmp_path_factory.mktemp("valley"), size=1100)))


@settings(max_examples=5)
@given(st.integers(0, 10**6))
def test_totals_are_exact_when_prices_come_from_a_sample(large_model, seed):
    study, rng = large_model.study, np.random.default_rng(seed)
    wanted = rng.multinomial(study.history.start.cells.sum(), rng.dirichlet(np.ones(4)))
    run = large_model.run(demand=totals(study, y2030=wanted), seed=seed)
    assert np.bincount(run.cover(2030).ravel())[:4].tolist() == wanted.tolist()


def test_totals_are_exact_even_if_the_sample_misleads(large_model, monkeypatch):
    def overconfident(scores, wanted, *, caution):
        return prices.estimate_prices(scores, wanted / 50, caution=caution)

    monkeypatch.setattr(market, "estimate_prices", overconfident)
    run = large_model.run(to=2030)
    assert np.bincount(run.cover(2030).ravel())[:4] * 0.01 == pytest.approx(run.plan.areas_km2.loc[2030].values)


def test_the_map_depends_on_the_seed_and_not_on_threads(large_model, monkeypatch):
    def final_map(threads, seed):
        monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", threads)
        return NetworkModel(large_model.study, large_model.weights).run(to=2035, seed=seed).cover(2035)

    alone = final_map(1, seed=3)
    np.testing.assert_array_equal(final_map(5, seed=3), alone)
    assert (final_map(2, seed=4) != alone).any()


def test_without_noise_the_sweep_picks_the_best_cells_of_the_whole_map(large_model):
    study, rules = large_model.study, large_model.constraints
    flows = np.diag(study.history.start.cells)
    flows[CROPLAND, [URBAN, CROPLAND]] += [20_000, -20_000]
    before = study.start_cover
    land = placement.scored_land(before, large_model.strips, rules, study.grid.areas)
    placement.place_flows(land, flows, Surface(large_model.weights.table, Texture(0)), rules, seed=0, year=0)
    after = land.granted.applied_to(before)
    odds = large_model.potential(URBAN)
    chosen, passed_over = odds[after != before], odds[after == CROPLAND]
    assert chosen.size == 20_000
    # Ties are broken within a tenth of a logit.
    assert chosen.min() > passed_over.max() - 0.101


@given(st.integers(0, 10**6))
def test_the_sweep_scores_cells_as_the_equation_says(seed):
    rng = np.random.default_rng(seed)
    classes, shape = int(rng.integers(1, 16)), (rng.integers(1, 9), rng.choice([1, 7, 40, 1100]))
    cover = rng.choice(np.uint8([*range(classes), 255]), shape)
    cover[0, 0] = 0
    cells = np.flatnonzero(cover != 255)
    land, (rows, columns) = cover.ravel()[cells], np.divmod(cells, shape[1])
    static, rescored = rng.integers(-127, 128, (2, classes, cells.size), np.int8)
    changed = rng.random(cells.size) < 0.3
    strip = lay_strips(shape, lambda _: static)[0].overlaid(cells[changed], rescored.compress(changed, axis=1))
    table, texture = rng.integers(-40, 40, (classes, classes, 25)) / 10, Texture(0.5, 0.6)
    drift, offsets = rng.integers(-50, 50, (classes, *shape, classes), np.int8), noise_offsets(classes, seed)
    no_rules = Constraints(np.zeros((1, shape[1]), np.uint8), np.zeros((1, classes), int), [])
    scored = placement.scored_land(cover, [strip], no_rules, CellAreas.equal(shape[0], 1))
    _, scores = scored.sample(
        market.Market.open(scored, Surface(table, texture, Drift(drift)), no_rules, offsets).scene
    )

    neighbours = count_neighbours(cover, cells, classes)
    staying = table[land, land, neighbours[np.arange(cells.size), land]]
    for target, (down, across) in enumerate(offsets):
        points = np.where(changed, rescored[target], static[target]).astype(int) + drift[target, rows, columns, land]
        noise = noise_tile(texture)[(rows + down) % 1024, (columns + across) % 1024]
        logits = points / 10 + table[land, target, neighbours[:, target]] - staying
        np.testing.assert_array_equal(scores[target], np.rint(logits * 2560) + noise)


@given(st.integers(0, 10**6))
def test_the_sieve_loses_no_cell_that_reaches_its_cutoff(seed):
    rng = np.random.default_rng(seed)
    classes, shape, shift = int(rng.integers(1, 9)), (24, int(rng.choice([5, 64, 700]))), int(rng.integers(3))
    cover, zone_map = rng.choice(np.uint8([*range(classes), 255]), shape), rng.integers(2, size=shape, dtype=np.uint8)
    bands = [slice(top, top + 4) for top in range(0, 24, 4)]
    static = [rng.integers(-30, 30, (classes, (cover[rows] != 255).sum()), np.int8) for rows in bands]
    strips = [lay_strips(shape, lambda _, own=own: own, part=rows)[0] for rows, own in zip(bands, static, strict=True)]
    table = rng.normal(size=(classes, classes, 1)) + 0.1 * rng.random((classes, classes, 25)).cumsum(axis=2)
    drift = rng.integers(-20, 20, (classes, 24 >> shift, 1, classes), np.int8).repeat(-(-shape[1] >> shift), axis=2)
    rules = Constraints(zone_map, np.zeros((2, classes), int), [])
    land, offsets = placement.scored_land(cover, strips, rules, CellAreas.equal(24, 1)), noise_offsets(classes, seed)
    scene = market.Market.open(land, Surface(table, Texture(0.3), Drift(drift, shift)), rules, offsets).scene
    cutoffs = rng.integers(0, 9000, scene.cutoffs.shape, np.int32)
    _, cells, targets = read_bids(land.free_bids(scene._replace(cutoffs=cutoffs)))
    strata, scores = land.sample(scene)
    wanted, places = np.nonzero(scores >= cutoffs[:, strata])
    assert sorted(zip(targets, cells, strict=True)) == sorted(
        zip(wanted, np.flatnonzero(cover != 255)[places], strict=True)
    )


@pytest.fixture
def reserve(tmp_path):
    """20 cells: 2 urban, 2 water, 6 cropland and 10 forest, of which 8 are in a reserve."""
    cover = np.uint8([np.repeat([1, 2, 3, 4], [2, 2, 6, 10])])
    write_raster(tmp_path / "reserve.tif", np.uint8([np.arange(20) >= 12]))
    extra = """
    [restrictions]
    "Old wood" = { path = "reserve.tif", values = [1] }
    [rules]
    forbidden = [["Urban", "*"], ["water", "*"]]
    """
    return make_study(tmp_path, still(cover), extra=CLASSES + extra)


def test_impossible_demand_is_refused_before_the_run_with_class_shortfall_and_rule(reserve):
    with pytest.raises(lucc.InfeasibleDemand) as refusal:
        lucc.plan_run(reserve, demand=totals(reserve, y2015=[10, 2, 0, 8], y2020=[13, 2, 0, 5]))
    assert str(refusal.value).startswith(
        "The demand for 2020 cannot be met: Urban falls short by 0.03 km² (3 cells), "
        "because of the restricted area 'Old wood'."
    )
    with pytest.raises(lucc.InfeasibleDemand, match=r"Cropland falls short .* because of the ban on turning Water"):
        lucc.plan_run(reserve, demand=totals(reserve, y2015=[2, 1, 7, 10]))


def test_a_lever_goes_as_far_as_the_land_allows_and_says_what_stopped_it(reserve):
    run = handmade_model(reserve).run(lucc.Scenario(forest_cover=10))
    assert (run.cover(2080) == FOREST).sum() == 8
    assert any("because of the restricted area 'Old wood'" in limit for limit in run.plan.limits)
    assert run.limits == run.plan.limits


def test_a_cost_shifts_a_flow_and_a_cost_of_one_stops_it(tmp_path):
    cover = np.uint8([np.repeat([1, 2, 3, 4], [100, 100, 1000, 1000])])

    def sources_of_new_urban_land(forest_cost):
        costs = np.zeros((4, 4))
        costs[FOREST, URBAN] = forest_cost
        pd.DataFrame(costs, index=pd.Index(range(1, 5), name="from"), columns=range(1, 5)).to_csv(
            tmp_path / "costs.csv"
        )
        study = make_study(tmp_path, still(cover), extra=CLASSES + '[rules]\ncosts = "costs.csv"')
        run = handmade_model(study).run(demand=totals(study, y2015=[300, 200, 850, 850]))
        return run.crosstab(2010, 2015).cells[[CROPLAND, FOREST], URBAN].tolist()

    assert sources_of_new_urban_land(0) == [100, 100]
    # The odds ratio x (x − 50) / ((200 − x)(150 − x)) = 1 / (1 − 0.75) gives x = 122.
    assert sources_of_new_urban_land(0.75) == [122, 78]
    assert sources_of_new_urban_land(1)[1] == 0


def test_a_class_that_never_grew_spreads_from_where_it_is(tmp_path):
    maps, drivers = valley()
    study = make_study(tmp_path, maps, drivers=drivers, extra=CLASSES)
    assert study.history.changes[2000, 2020].cells[:, WATER].sum() == study.history.totals[2000].cells[WATER]
    wanted = study.history.start.cells + np.array([0, 100, -100, 0])
    after = lucc.fit(study).run(demand=totals(study, y2025=wanted)).cover(2025)
    flooded = np.flatnonzero((after == WATER) & (study.start_cover != WATER))
    assert flooded.size >= 100
    shore = maximum_filter(study.start_cover == WATER, 5)
    assert shore[study.start_cover == CROPLAND].mean() < 0.2
    assert shore.ravel()[flooded].mean() > 0.8
