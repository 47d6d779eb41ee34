import numpy as np
import pytest
import torch
from builders import make_study, smooth_field, valley, write_raster, write_study, write_valley
from scipy.ndimage import map_coordinates

import lucc_core as lucc
from lucc_core.cache import cache_folder
from lucc_core.potential import network, store
from lucc_core.potential.encoding import Encoding
from lucc_core.potential.examples import draw_examples
from lucc_core.potential.inference import static_logits
from lucc_core.potential.surroundings import describe_surroundings, interpolate
from lucc_core.progress import reporting_to

QUICK = lucc.Settings(steps=20)


def test_the_network_recovers_a_planted_rule(tmp_path):
    # Class 1 turns into 2 on middle slopes of soil 30, and nowhere else. No linear model could learn it.
    rng = np.random.default_rng(1)
    slope, decoy, soil = (
        rng.uniform(0, 40, (200, 200)),
        rng.normal(size=(200, 200)),
        rng.choice([10, 30, 50], (200, 200)),
    )
    suitable = (np.abs(slope - 20) < 6) & (soil == 30)
    first = np.ones((200, 200), np.uint8)
    second = np.where(suitable & (rng.random((200, 200)) < 0.3), 2, first).astype(np.uint8)
    write_raster(tmp_path / "soil.tif", soil.astype(np.uint8))
    extra = 'soil = { path = "soil.tif", categorical = true }'
    study = make_study(tmp_path, {2000: first, 2010: second}, drivers={"slope": slope, "decoy": decoy}, extra=extra)
    run = lucc.fit(study).run(to=2020, demand=lucc.Markov(study.history))
    changed = run.cover(2020) != study.start_cover
    assert suitable.mean() < 0.11
    assert changed.sum() > 1000
    assert suitable[changed].mean() > 0.95


def test_the_table_recovers_planted_neighbourhood_odds(tmp_path):
    rng = np.random.default_rng(2)
    first = np.uint8(smooth_field(rng, (400, 400), 1.0) > 0.5)
    padded = np.pad(first, 2)
    neighbours = sum(padded[y : y + 400, x : x + 400] for y in range(5) for x in range(5)).astype(int) - first
    planted = -4 + 0.3 * neighbours
    second = first | (rng.random(first.shape) < 1 / (1 + np.exp(-planted)))
    model = lucc.fit(make_study(tmp_path, {2000: first, 2010: second}))
    count, table = np.arange(2, 15), model.weights.table
    learned = table[0, 1, count] - table[0, 0, 24 - count]
    assert np.polyfit(count, learned, 1)[0] == pytest.approx(0.3, abs=0.06)


def test_scoring_without_torch_gives_the_torch_networks_outputs(tmp_path):
    maps, drivers = valley()
    examples = draw_examples(make_study(tmp_path, maps, drivers=drivers), QUICK, seed=0)
    trained = network.train(examples, QUICK, seed=0)
    expected = trained.static(torch.from_numpy(examples.inputs)).detach().numpy()
    logits = static_logits(trained.export(examples), np.ascontiguousarray(examples.inputs.T))
    assert expected.std() > 0.1
    np.testing.assert_allclose(logits.T, expected, atol=1e-4)


def test_a_fit_is_cached_until_an_input_or_setting_changes(tmp_path, monkeypatch):
    monkeypatch.setenv("LUCC_CACHE", str(tmp_path / "cache"))
    maps, drivers = valley(40)
    path = write_study(tmp_path, maps, drivers=drivers)

    def fit(**options):
        tasks = []
        with reporting_to(lambda task, done: tasks.append((task, done))):
            model = lucc.fit(lucc.open_study(path), **{"settings": QUICK, **options})
        return ("Training the network", 1.0) in tasks, model.digest

    trained, original = fit()
    assert trained
    assert fit() == (False, original)
    assert fit(seed=1)[1] != original
    assert fit(settings=lucc.Settings(steps=21))[0]

    for stored in (cache_folder() / "models").glob("*.npz"):
        stored.write_bytes(stored.read_bytes()[:1000])
    assert fit() == (True, original)

    drivers["access"][20, 20] += 1
    write_study(tmp_path, maps, drivers=drivers)
    assert fit()[0]
    maps[2000][20, 20] = 5 - maps[2000][20, 20]
    write_study(tmp_path, maps, drivers=drivers)
    assert fit()[0]


def test_drivers_enter_by_rank_or_by_category():
    values = np.array([1, 10, 1e9, np.nan])
    ranks = Encoding.learn(values, categorical=False)
    np.testing.assert_allclose(ranks.inputs[ranks.encode(values)], [[-1.155, 0], [0, 0], [1.155, 0], [0, 1]], atol=1e-3)
    soils = Encoding.learn(np.array([7.0, 3, 7]), categorical=True)
    assert soils.inputs[soils.encode(np.array([3, 5, 7, 8]))].tolist() == [[1, 0], [0, 0], [0, 1], [0, 0]]


def test_surroundings_are_shares_of_the_valid_cells():
    cover = np.uint8([[0, 1, 1, 1, 255, 255, 255, 255]])
    shares = (describe_surroundings(cover, 2)[0, 0] / 255) ** 2
    assert shares == pytest.approx([0.25, 0.75] * 3, abs=0.005)


def test_a_driver_without_values_in_the_study_area_is_refused(tmp_path):
    study = make_study(tmp_path, {2000: [[1, 2]], 2010: [[2, 2]]}, drivers={"dem": [[np.nan, np.nan]]})
    with pytest.raises(lucc.InputError, match=r"dem\.tif has no value inside the study area"):
        lucc.fit(study)


@pytest.mark.parametrize(("shape", "depth"), [((3, 2), 1), ((9, 14), 3), ((21, 10), 18)])
def test_surroundings_are_interpolated_bilinearly_between_the_blocks_middles(shape, depth):
    planes = np.random.default_rng(0).integers(256, size=(*(-(-size // 4) for size in shape), depth), dtype=np.uint8)
    values = np.empty((depth, shape[0] * shape[1]), np.float32)
    interpolate(planes, np.arange(values.shape[1]), shape[1], values)
    places = (np.indices(shape).reshape(2, -1) + 0.5) / 4 - 0.5
    expected = [map_coordinates(plane / 127.5, places, order=1, mode="nearest") for plane in planes.transpose(2, 0, 1)]
    np.testing.assert_allclose(values, expected, atol=1e-6)


def test_a_later_start_finds_the_scores_in_the_cache_unless_they_are_too_large(tmp_path, monkeypatch):
    study = lucc.open_study(write_valley(tmp_path))
    first, second = (lucc.fit(study, seed=seed) for seed in (0, 1))
    expected = first.run(to=2030).cover(2030)
    monkeypatch.setenv("LUCC_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(store, "FEWEST_CELLS", 0)
    first.on(study).prepare()
    (kept,) = tmp_path.glob("cache/scores/*.npz")
    with monkeypatch.context() as patch:
        patch.delattr(store.Scorer, "read")
        np.testing.assert_array_equal(first.on(study).run(to=2030).cover(2030), expected)
    monkeypatch.setattr(store, "MOST_BYTES", 1000)
    assert (second.run(to=2030).cover(2030) != expected).any()
    assert list(tmp_path.glob("cache/scores/*.npz")) == [kept]
