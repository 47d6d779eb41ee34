from collections import Counter

import numpy as np
import pandas as pd
import pytest
from affine import Affine
from hypothesis import given
from hypothesis import strategies as st
from lucc_app.views.layers import ChangeLayer, CoverLayer
from lucc_app.views.map import ground_scale, in_view
from lucc_app.views.pyramid import Window, changed_blocks, majority
from lucc_app.views.result_layers import DistrictLayer
from rasterio.crs import CRS

from lucc_core.study.grid import Grid
from lucc_core.study.legend import OUTSIDE, Legend

LEGEND = Legend.describe([], {code: {"name": name} for code, name in enumerate(["Farm", "Wood", "Lake", "Town"])})
SIDES, SEEDS = st.integers(1, 40), st.integers(0, 1000)


def whole(cover):
    return Window(0, cover.shape[0], 0, cover.shape[1])


def labels(layer, picture):
    return np.array([*layer.palette.labels, "outside"])[np.minimum(picture.values, len(layer.palette.labels))]


@given(SIDES, SIDES, SEEDS)
def test_a_pyramid_cell_has_a_commonest_class_of_the_cells_below(height, width, seed):
    cover = np.random.default_rng(seed).choice(np.uint8([0, 1, 3, OUTSIDE]), (height, width))
    for (row, column), land in np.ndenumerate(majority(cover, whole(cover).in_blocks(2), 1)):
        counts = Counter(cover[2 * row : 2 * row + 2, 2 * column : 2 * column + 2].flat)
        assert counts[land] == max(counts.values())


@given(st.integers(0, 4), st.integers(0, 60), st.integers(0, 40))
def test_panning_does_not_alter_a_pyramid_level(level, top, left):
    cover = np.random.default_rng(0).integers(0, 4, (101, 77), np.uint8)
    everything = majority(cover, whole(cover).in_blocks(1 << level), level)
    blocks = Window(top, top + 41, left, left + 30).in_blocks(1 << level)
    part = everything[blocks.top : blocks.bottom, blocks.left : blocks.right]
    assert np.array_equal(majority(cover, blocks, level), part)


@pytest.mark.parametrize("cells_per_pixel", [1, 1.3, 3.1, 7.9])
def test_classes_never_blend_and_keep_their_shares(cells_per_pixel):
    cover = np.random.default_rng(0).choice(np.uint8([0, 3]), (640, 800))
    values = CoverLayer(LEGEND, lambda: cover).draw(whole(cover), cells_per_pixel).values
    assert values.shape == (round(640 / cells_per_pixel), round(800 / cells_per_pixel))
    assert set(values.flat) == {0, 3}
    assert (values == 3).mean() == pytest.approx(0.5, abs=0.03)


def test_datashader_keeps_the_map_the_right_way_up():
    cover = np.uint8([[0, 1], [2, OUTSIDE]]).repeat(30, 0).repeat(30, 1)
    values = CoverLayer(LEGEND, lambda: cover).draw(whole(cover), 3).values
    assert values[::19, ::19].tolist() == [[0, 1], [2, OUTSIDE]]


@given(SIDES, SIDES, st.integers(1, 9), SEEDS)
def test_changed_blocks_agree_with_counting_by_hand(height, width, size, seed):
    rng = np.random.default_rng(seed)
    before = rng.integers(0, 4, (height, width), np.uint8)
    after = np.where(rng.random(before.shape) < 0.3, rng.integers(0, 4, before.shape, np.uint8), before)
    blocks = Window(height // 3, height, width // 3, width).in_blocks(size)
    share, gained = changed_blocks(before, after, blocks, size)
    for row, column in np.ndindex(blocks.shape):
        top, left = (blocks.top + row) * size, (blocks.left + column) * size
        old, new = (cover[top : top + size, left : left + size] for cover in (before, after))
        assert share[row, column] == pytest.approx((old != new).mean())
        gains = Counter(new[old != new])
        assert gains[gained[row, column]] == max(gains.values(), default=0)


def test_zoomed_out_a_lone_change_shows_and_thin_change_is_paler_than_solid():
    before = np.zeros((16, 64), np.uint8)
    after = before.copy()
    after[3, 20], after[::4, 32:48:4], after[:, 48:] = 3, 3, 3
    layer = ChangeLayer(LEGEND, lambda: before, lambda: after)
    picture = layer.draw(whole(before), 16)
    bands = ["Up to 2%", "5–12%", "50–100%"]
    assert labels(layer, picture)[0].tolist() == ["Farm, unchanged", *(f"{b} changed, mostly to Town" for b in bands)]
    colors = [layer.palette.colors[value] for value in picture.values[0]]
    brightness = [sum(bytes.fromhex(color[1:])) for color in colors]
    assert brightness == sorted(set(brightness), reverse=True)
    assert colors[-1] == LEGEND[3].color


def test_zoomed_in_each_cell_names_its_transition():
    before, after = np.uint8([[0, 0, 1, 2, OUTSIDE]]), np.uint8([[1, 3, 0, 2, OUTSIDE]])
    layer = ChangeLayer(LEGEND, lambda: before, lambda: after)
    picture = layer.draw(Window(0, 1, 1, 5), 1)
    assert labels(layer, picture)[0].tolist() == ["Farm → Town", "Wood → Farm", "Lake, unchanged", "outside"]


def test_the_change_layer_holds_the_most_classes_that_a_study_may_have():
    before, after = np.uint8([[99, OUTSIDE]]), np.uint8([[98, OUTSIDE]])
    layer = ChangeLayer(Legend.describe(range(100)), lambda: before, lambda: after)
    assert labels(layer, layer.draw(whole(before), 1))[0].tolist() == ["Class 99 → Class 98", "outside"]


def test_zones_of_one_shade_are_parted_by_a_border_however_few_their_cells():
    zones = np.uint8([[0, 0, 1, 1]])
    layer = DistrictLayer(zones, zones, pd.Series({"West": 1.0, "East": 1.0}), title="", unit="km²")
    row = labels(layer, layer.draw(whole(zones), 1))[0]
    assert list(dict.fromkeys(row)) == ["West: 1 km²", "Border", "East: 1 km²"]
    assert (row == "Border").mean() < 0.01


def test_only_the_cells_in_view_are_drawn():
    grid = Grid(1000, 2000, Affine(10, 0, 0, 0, -10, 10_000), None)
    assert in_view(grid, (1000, 5000), (8000, 12_000), 100, 100) == (Window(0, 200, 100, 500), 4)
    beside_the_map, _ = in_view(grid, (-9000, -8000), (-9000, -8000), 100, 100)
    assert beside_the_map == Window(999, 1000, 0, 1)


@pytest.mark.parametrize(
    ("crs", "x", "y", "cell", "across", "upwards"),
    [
        ("EPSG:32650", 500_000, 3_400_000, 30, 1, 1),
        ("EPSG:2263", 1_000_000, 200_000, 100, 0.3048, 0.3048),
        ("EPSG:4326", 10, 60.005, 0.001, 55_800, 111_412),
        ("EPSG:3857", 0, 8_399_738, 30, 0.501, 0.5),
        (None, 0, 0, 30, 1, 1),
    ],
)
def test_the_scale_is_in_metres_on_the_ground(crs, x, y, cell, across, upwards):
    grid = Grid(10, 10, Affine(cell, 0, x, 0, -cell, y), crs and CRS.from_user_input(crs))
    _, along_x, along_y = ground_scale(grid)
    assert (along_x.mean(), along_y.mean()) == pytest.approx((across, upwards), rel=0.002)
