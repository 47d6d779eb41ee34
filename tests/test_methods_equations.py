"""Each published rule against a literal reading of its paper."""

import numpy as np
import pandas as pd
import pytest
from builders import CLASSES, make_study, valley, write_raster, write_valley
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import convolve, distance_transform_edt
from scipy.special import softmax

import lucc_core as lucc
from lucc_core.kernels.focal import Distances, disc_sums
from lucc_core.methods import ann_ca, bcs
from lucc_core.methods.roulette import spin
from lucc_core.methods.samples import valid_cells
from lucc_core.potential.neighbourhood import count_neighbours

URBAN, WATER, CROPLAND, FOREST = range(4)
ALL = slice(0, 120)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("valley")
    (folder / "costs.csv").write_text("from,Urban,Forest\nCropland,0.3,0.5\nForest,0.9,0\n")
    return lucc.open_study(write_valley(folder, extra='[rules]\ncosts = "costs.csv"'))


def in_circle(present, radius):
    y, x = np.ogrid[-radius : radius + 1, -radius : radius + 1]
    padded = np.pad(present.astype(int), radius)
    height, width = present.shape
    return sum(padded[a : a + height, b : b + width] for a, b in np.argwhere(x**2 + y**2 <= radius**2))


def forward(layers, values):
    """Qiang's equation 1, for (cell, input) values, up to the outputs' activation."""
    for layer in layers[:-1]:
        values = 1 / (1 + np.exp(-(values @ layer[:, :-1].T + layer[:, -1])))
    return values @ layers[-1][:, :-1].T + layers[-1][:, -1]


def scaled_drivers(model, valid):
    maps = [driver.layer.read(ALL) for driver in model.study.drivers.values()]
    scaled = [(values - low) / span for values, (low, span, _) in zip(maps, model.scaling.tables, strict=True)]
    for values in scaled:
        seen = values.ravel()[model.trained_cells]
        assert 0 <= seen.min() < 0.05 and 0.95 < seen.max() <= 1
    return [values[valid] for values in scaled]


def roulette(weights, chance):
    """Huang's algorithm 2."""
    cumulative = np.cumsum(weights / weights.sum(axis=1, keepdims=True), axis=1)
    return (chance[:, None] <= cumulative).argmax(axis=1)


def spun(weights, chance):
    return spin(weights, np.full(chance.size, 9, np.uint8), chance)


def test_huang_overall_probability(study):
    model, cover = lucc.fit(study, "bcs"), study.start_cover
    valid, inertia = cover != 255, np.array([2, 1, 0.5, 1.25])
    assert [len(layer) for layer in model.network.layers] == [30, 14, 4]
    suitability = 1 / (1 + np.exp(-forward(model.network.layers, np.transpose(scaled_drivers(model, valid)))))
    window = np.ones((5, 5))
    window[2, 2] = 0
    share = np.transpose([convolve(1.0 * (cover == land), window, mode="constant")[valid] / 24 for land in range(4)])
    literal = suitability * share * inertia * (1 - study.rules.costs[cover[valid]])

    (band,), neighbours = model._start_bands, count_neighbours(cover, valid_cells(cover, ALL), 4)
    found = bcs.overall_probability(band.suitability, neighbours, inertia, model._ease(lucc.Scenario()), cover[valid])
    np.testing.assert_allclose(found.T, literal, rtol=0.022, atol=5e-5)  # suitability is kept to 2 %


def test_huang_roulette():
    rng = np.random.default_rng(0)
    weights, chance = rng.random((5000, 6)) * (rng.random((5000, 6)) < 0.6), rng.random(5000)
    some = weights.any(axis=1)
    drawn = spun(weights.T.copy(), chance)
    np.testing.assert_array_equal(drawn[some], roulette(weights[some], chance[some]))
    assert set(drawn[~some]) == {9}


@given(st.floats(0.1, 10), st.integers(-50, 50), st.integers(-50, 50))
def test_huang_inertia(inertia, last, before):
    literal = inertia
    if last < before < 0:
        literal = inertia * before / last
    elif 0 < before < last:
        literal = inertia * last / before
    assert bcs.adapt_inertia(np.array([inertia]), np.array([last]), np.array([before]))[0] == pytest.approx(literal)


def test_huang_iterations_close_the_gap_and_move_the_inertia(study, monkeypatch):
    rounds, adapt = [], bcs.adapt_inertia
    monkeypatch.setattr(bcs, "adapt_inertia", lambda *state: rounds.append(np.array(state)) or adapt(*state))
    areas = study.history.areas_km2.iloc[[-1]].reset_index(drop=True) + np.array([2, 0, -2, 0])
    run = lucc.fit(study, "bcs").run(demand=lucc.TotalsTable(areas.assign(year=2025), study.history))
    inertia, gaps, _ = rounds[-1]
    assert (inertia != 1).any()
    assert np.abs(gaps).max() < 20  # of 200 cells; the rest is for the ranked finish
    assert run.crosstab(2020, 2025).km2.sum(axis=0) == pytest.approx(areas.values[0])


def test_huang_training_stops_early_unless_told_not_to(study):
    model = lucc.fit(study, "bcs")
    assert model.epochs < 200
    assert (model.auc > 0.9).all()
    assert lucc.fit(study, "bcs", settings=lucc.BcsSettings(samples=200, epochs=30, stop_early=False)).epochs == 30


def test_huang_coupling_hands_the_map_to_the_demand_every_five_years(study):
    class Listener(lucc.Markov):
        def project(self, scenario):
            self.heard, inner = [], super().project(scenario)
            return lambda *step: self.heard.append(step) or inner(*step)

    run = lucc.fit(study, "bcs").run(to=2035, demand=(demand := Listener(study.history)))
    assert [step[:2] for step in demand.heard] == [(2020, 2025), (2025, 2030), (2030, 2035)]
    assert demand.heard[-1][2] == pytest.approx(np.bincount(run.cover(2030).ravel())[:4] / 100)


def test_qiang_inputs_and_network(study):
    model, cover = lucc.fit(study, "ann-ca"), study.start_cover
    valid = cover != 255
    assert len(model.network.layers[0]) == 20
    assert model.trained_cells.size == pytest.approx(0.1 * valid.sum(), rel=0.1)
    continuous, open_water = in_circle(cover == URBAN, 50) > 40, in_circle(cover == WATER, 7) > 24
    distances = [distance_transform_edt(~marked)[valid] for marked in (continuous, open_water)]
    inputs = [
        *scaled_drivers(model, valid),
        *(cover[valid] == land for land in range(4)),
        *(in_circle(cover == land, 7)[valid] / 149 for land in range(4)),
        *np.minimum(distances / model.arrays["reach"], 1),
    ]
    outputs = np.exp(forward(model.network.layers, np.transpose(inputs)))
    found = softmax(model.log_odds(cover, model.start_drivers)(ALL)(valid_cells(cover, ALL)).T, axis=1)
    np.testing.assert_allclose(found, outputs / outputs.sum(axis=1, keepdims=True), atol=1e-4)


def test_qiang_draw_among_the_top_three():
    rng = np.random.default_rng(1)
    weights, chance = rng.random((5000, 7)), rng.random(5000)
    top_three = np.where(weights >= np.sort(weights)[:, [-3]], weights, 0)
    np.testing.assert_array_equal(spun(ann_ca.top_three(weights.T.copy()), chance), roulette(top_three, chance))


@pytest.mark.parametrize("years", [5, 10, 30])
def test_qiang_stops_at_the_change_of_calibration(study, monkeypatch, years):
    seen, model = [], lucc.fit(study, "ann-ca")
    read = ann_ca.Surroundings.__init__
    monkeypatch.setattr(ann_ca.Surroundings, "__init__", lambda *call: seen.append(call[2].copy()) or read(*call))
    run = model.run(to=2020 + years, step=years)
    calibration = (study.cover(2010) != study.cover(2020)).sum()
    assert (run.cover(2020 + years) != study.start_cover).sum() == pytest.approx(calibration * years / 10, abs=0.5)
    assert years < 30 or (seen[0] != seen[1]).any()


@given(st.integers(0, 999), st.integers(1, 12), st.sampled_from([0, 0.01, 0.5]))
def test_circles_and_distances_in_any_band(seed, radius, density):
    rng = np.random.default_rng(seed)
    marked = rng.random(rng.integers(1, 30, 2)) < density
    rows = slice(top := int(rng.integers(len(marked))), int(rng.integers(top, len(marked))) + 1)
    np.testing.assert_array_equal(disc_sums(marked, rows, radius), in_circle(marked, radius)[rows])
    distances = distance_transform_edt(~marked) if marked.any() else np.full(marked.shape, np.inf)
    np.testing.assert_allclose(Distances(marked).within(rows), distances[rows], rtol=1e-6)


def test_wide_circles_do_not_overflow():
    assert disc_sums(np.ones((301, 40_000), bool), slice(150, 151), 100)[0, -200] == 31_417
    assert disc_sums(np.ones((301, 301), bool), slice(150, 151), 150)[0, 150] == 70_681


def test_shoyama_selects_the_dominant_transitions(study):
    model, moved = lucc.fit(study, "lcm"), study.history.changes[2010, 2020].km2 * (1 - np.eye(4))
    areas = model.transitions.area_km2
    assert areas.tolist() == sorted(moved.ravel(), reverse=True)[: len(areas)]
    assert areas.iloc[:-1].sum() < 0.95 * moved.sum() <= areas.sum()


def test_shoyama_evidence_likelihood(tmp_path):
    maps, _ = valley()
    soil = np.uint8(np.indices((120, 120))[0] // 40)
    write_raster(tmp_path / "soil.tif", soil)
    study = make_study(tmp_path, maps, extra='soil = { path = "soil.tif", categorical = true }' + CLASSES)
    model = lucc.fit(study, "lcm", settings={"change_share": 1})
    changed = maps[2010] != maps[2020]
    assert model.arrays["evidence"] == pytest.approx(np.bincount(maps[2010][changed] - 1, minlength=4) / changed.sum())
    assert model.scaling.tables[0][:3, 0] == pytest.approx(np.bincount(soil[changed], minlength=3) / changed.sum())


def test_shoyama_markov_quantities_go_to_the_highest_potentials(study):
    model = lucc.fit(study, "lcm", settings={"transitions": [("Cropland", "Urban"), ("Cropland", "Forest")]})
    start, after = study.start_cover, model.run(to=2030, step=10).cover(2030)
    past, cropland = study.history.changes[2010, 2020].cells[CROPLAND], start == CROPLAND
    assert not (after != start)[~cropland].any()
    for target in URBAN, FOREST:
        assert (after[cropland] == target).sum() == pytest.approx(cropland.sum() * past[target] / past.sum(), abs=1)
        odds = model.potential(target)
        # Ranks are to a twentieth of a logit. Only a rival claim can keep a better cell from its target.
        assert odds[cropland & (after == target)].min() > odds[cropland & (after == CROPLAND)].max() - 0.1


def test_shoyama_an_edited_matrix_sets_the_transitions(study):
    matrix = pd.DataFrame(np.eye(4), study.legend.names, study.legend.names)
    matrix.loc["Forest", ["Forest", "Water"]] = 0.98, 0.02
    matrix.loc["Water", ["Water", "Forest"]] = 0.9, 0.1
    run = lucc.fit(study, "lcm").run(to=2021, demand=lucc.Markov(study.history, matrix=matrix))
    np.testing.assert_allclose(run.crosstab(2020, 2021).cells, study.history.start.cells[:, None] * matrix, atol=1.5)


def test_shoyama_soft_potential(study):
    model, cover = lucc.fit(study, "lcm"), study.start_cover
    valid, evidence, output_of = cover != 255, model.arrays["evidence"], model.arrays["output_of"]
    outputs = np.exp(
        forward(model.network.layers, np.transpose([*scaled_drivers(model, valid), evidence[cover[valid]]]))
    )
    literal = np.zeros(valid.sum())
    for left, entered in np.argwhere(model.selected):
        changing, staying = outputs[:, output_of[left, entered]], outputs[:, output_of[left, left]]
        potential = (cover[valid] == left) * changing / (changing + staying)
        literal = literal + potential - literal * potential
    soft = model.soft_potential().values
    np.testing.assert_allclose(soft[valid], literal, atol=1e-4)
    assert np.isnan(soft[~valid]).all()
