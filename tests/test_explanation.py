"""Explanations recover a planted rule, and add up to the score that allocation used."""

import numpy as np
import pandas as pd
import pytest
from builders import CLASSES, HECTARE_CELLS, make_study, smooth_field, write_raster, write_valley

import lucc_core as lucc
from lucc_core.allocation.bids import UNITS_PER_LOGIT
from lucc_core.allocation.market import Market
from lucc_core.explanation import cell as cells
from lucc_core.explanation.adapter import CHANCE, DRIFT, INCENTIVES, NEIGHBOURHOOD, RECENT, SETTLED, SURROUNDINGS
from lucc_core.planning.drawings import Drawing

CROPLAND = 2
EXTRA = 'soil = { path = "soil.tif", categorical = true }\naspect = { path = "aspect.tif", circular = true }\n'


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    """Cropland is built on where it lies low, on soil 20, and facing east. The decoy plays no part."""
    folder, rng, shape = tmp_path_factory.mktemp("planted"), np.random.default_rng(0), (200, 200)
    height, decoy = rng.uniform(100, 900, shape), smooth_field(rng, shape, 2)
    soil, aspect = rng.choice([10, 20, 30], shape), rng.uniform(0, 360, shape)
    odds = -3 - (height - 500) / 120 + 2 * (soil == 20) + np.sin(np.radians(aspect))
    first = rng.choice(np.uint8([1, 3]), shape, p=[0.05, 0.95])
    second = np.where(rng.logistic(size=shape) < odds, np.uint8(1), first)
    write_raster(folder / "soil.tif", np.uint8(soil))
    write_raster(folder / "aspect.tif", np.float32(aspect))
    drivers, maps = {"height": height, "decoy": decoy}, {2000: first, 2010: second}
    study = make_study(folder, maps, drivers=drivers, top="synthetic = true", extra=EXTRA + CLASSES)
    return lucc.Explanation(lucc.fit(study, settings=lucc.Settings(examples=8000)))


@pytest.fixture(scope="module")
def valley(tmp_path_factory):
    folder = tmp_path_factory.mktemp("valley")
    park, halves = np.zeros((2, 120, 120), np.uint8)
    park[100:], halves[:, 90:] = 1, 1
    write_raster(folder / "park.tif", park)
    write_raster(folder / "halves.tif", halves + 1)
    extra = '[restrictions]\npark = { path = "park.tif", values = [1] }\n[zones]\nhalves = "halves.tif"\n'
    return lucc.open_study(write_valley(folder, extra=extra))


def centre(row, column):
    return HECTARE_CELLS @ (column + 0.5, row + 0.5)


def test_the_planted_drivers_rank_above_the_decoy_on_unseen_cells(planted):
    table = planted.importance("Cropland", "Urban").set_index("factor")
    assert list(table.index[:3]) == ["height", "soil", "aspect"]
    assert set(table.index[~table.is_driver]) == {NEIGHBOURHOOD, SURROUNDINGS}
    assert table.auc_loss["aspect"] > 0.015 > 0.005 > abs(table.auc_loss["decoy"])
    assert 0 < table.spread["height"] < table.auc_loss["height"] / 10
    assert table.held_out.all()
    assert "Synthetic" in table.attrs["notice"]
    pd.testing.assert_frame_equal(planted.importance().set_index("factor"), table)


def test_a_ranking_on_trained_cells_says_so(valley):
    assert not lucc.Explanation(lucc.fit(valley)).importance().held_out.any()


def test_curves_are_in_the_drivers_own_units(planted):
    height, soil, aspect, decoy = (planted.response(name, 3, 1) for name in ("height", "soil", "aspect", "decoy"))
    assert 100 < height.value.min() < 150 < 850 < height.value.max() < 900
    assert np.polyfit(height.value, height.log_odds, 1)[0] == pytest.approx(-1 / 120, rel=0.25)
    assert list(soil.value) == [10, 20, 30]
    assert soil.log_odds[1] - soil.log_odds[[0, 2]].mean() == pytest.approx(2, abs=0.5)
    assert aspect.value[aspect.log_odds.idxmax()] == pytest.approx(90, abs=30)
    assert np.ptp(decoy.log_odds) < 0.6


def test_the_potential_covers_the_class_that_is_left(planted):
    potential, study = planted.potential("Cropland", "Urban"), planted.study
    assert potential.rio.crs == study.grid.crs
    assert (potential.notnull() == (study.start_cover == CROPLAND)).all()
    low = study.dataset.height < 300
    assert potential.where(low).mean() > potential.where(~low).mean() + 2


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda why: why.response("hieght", 3, 1), "Did you mean 'height'"),
        (lambda why: why.importance("Urban", "Forest"), "No cell of Urban became Forest"),
        (lambda why: why.importance("Urban"), "two different classes"),
        (lambda why: why.potential("Urban", "urban"), "two different classes"),
    ],
)
def test_bad_questions_are_refused(planted, ask, message):
    with pytest.raises(lucc.InputError, match=message):
        ask(planted)


def test_a_changed_cell_was_pushed_by_the_planted_drivers(planted):
    run, study = planted.model.run(to=2020, demand=lucc.Markov(planted.study.history)), planted.study
    changed = np.argwhere(run.cover(2020) != study.start_cover)[::100]
    stories = [lucc.explain(run, *centre(*place)) for place in changed]
    means = pd.concat(story.pushes for story in stories).groupby("factor").log_odds.mean()
    assert means["height"] > 0.5 > 0.15 > abs(means["decoy"])
    story = stories[0]
    assert list(story.history.kind) == ["observed"] * 2 + ["simulated"] * 2
    assert list(story.history.name)[1::2] == ["Cropland", "Urban"]
    here = story.pushes.set_index("factor").here
    assert float(here["height"]) == pytest.approx(study.dataset.height.values[*changed[0]], rel=1e-3)
    assert "Synthetic" in repr(story)


def test_parts_add_up_to_the_score_that_allocation_saw(valley, monkeypatch):
    model, markets, opening = lucc.fit(valley).prepare(), [], Market.open
    monkeypatch.setattr(Market, "open", lambda *given: markets.append(opening(*given)) or markets[-1])
    monkeypatch.setattr(cells, "_TYPICAL_CELLS", 20_000)
    run = model.run(lucc.Scenario(dispersal=0.4, shift={"elevation": -1.0}), to=2060, step=20, seed=3)
    market, before, after = markets[-1], run.cover(2040), run.cover(2060)
    market.land.revoke()
    sample_cells, (_, sample_scores) = np.flatnonzero(before != 255), market.land.sample(market.scene)
    land, checked = before.ravel()[sample_cells], set()
    for cell in np.flatnonzero(before != after)[::60]:
        story = lucc.explain(run, *centre(*divmod(cell, 120)))
        parts = story.pushes.query("year == 2060").set_index("factor").log_odds
        score = sample_scores[after.flat[cell], sample_cells == cell].item() / UNITS_PER_LOGIT
        checked.add((before.flat[cell], after.flat[cell], score - parts.sum()))
        assert (
            {RECENT, DRIFT, CHANCE, "elevation"}
            <= set(parts.index)
            <= {*(RECENT, DRIFT, CHANCE, SETTLED, NEIGHBOURHOOD, SURROUNDINGS, *valley.drivers)}
        )
    typical = pd.DataFrame(checked).groupby([0, 1])[2]
    assert typical.size().max() > 2
    assert (typical.max() - typical.min()).max() < 0.01
    for (source, target), mean in typical.mean().items():
        scores = sample_scores[target, (land == source) & (sample_cells < 100 * 120)]
        assert mean == pytest.approx(scores.mean() / UNITS_PER_LOGIT, abs=1)


def test_a_protected_cell_names_its_rule_and_likeliest_change(valley):
    run = lucc.fit(valley).run(to=2030)
    row, column = np.argwhere(valley.start_cover[100:] == CROPLAND)[0]
    story = lucc.explain(run, *centre(row + 100, column))
    assert story.sentences[0].startswith("It is still Cropland in 2030. Its likeliest change is to ")
    assert story.sentences[-1] == "It cannot change, because of the restricted area 'park'."
    assert len(story.pushes) and not story.pushes.happened.any()


def test_a_planning_incentive_has_its_own_part(valley):
    east = Drawing(name="East", kind="favour", classes=[1], zones="halves", values=[2], strength=4)
    run = lucc.fit(valley).run(lucc.Scenario(drawings=[east]), to=2030, step=10)
    row, column = np.argwhere(((run.cover(2030) == 0) & (valley.start_cover == CROPLAND))[:, 90:])[0]
    parts = lucc.explain(run, *centre(row, column + 90)).pushes.set_index("factor").log_odds
    favoured = (valley.start_cover[:, 90:] == CROPLAND).sum() / (valley.start_cover == CROPLAND).sum()
    assert parts[INCENTIVES] == pytest.approx(4 * (1 - favoured), abs=0.3)


def test_a_model_by_zone_explains_a_cell_with_that_zones_model(valley):
    model = lucc.fit(valley, by="halves")
    run = model.run(to=2030, step=10)
    row, column = np.argwhere((run.cover(2030) != valley.start_cover)[:, 90:])[0]
    here = lucc.explain(run, *centre(row, column + 90)).pushes.set_index("factor").here
    assert float(here["access"]) == pytest.approx(valley.dataset.access.values[row, column + 90], rel=1e-3)
    with pytest.raises(lucc.InputError, match="Each zone has its own model"):
        lucc.Explanation(model).importance()


def test_a_published_method_shows_what_it_can(valley):
    model = lucc.fit(valley, "lcm")
    why, story = lucc.Explanation(model), lucc.explain(model.start(model.plan(to=2030)), *centre(60, 60))
    assert why.potential("Cropland", "Urban").notnull().sum() == (valley.start_cover == CROPLAND).sum()
    assert (len(story.history), len(story.pushes)) == (3, 0)
    assert story.sentences[-1] == why.limit
    with pytest.raises(lucc.InputError, match="'lcm' is not split by driver"):
        why.response("access", 3, 1)


@pytest.mark.parametrize(
    ("point", "message"),
    [((114.3, 30.6), "off the map. Give x from 500000"), ((np.nan, 0), "off the map"), (centre(0, 0), "no land cover")],
)
def test_a_point_without_land_is_refused(valley, point, message):
    with pytest.raises(lucc.InputError, match=message):
        lucc.explain(lucc.fit(valley).run(to=2025), *point)
