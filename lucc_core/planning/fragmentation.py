"""Patches, edge and core area of the forest, in one pass over a map."""

import numpy as np

from ..kernels.parallel import kernel
from ..study.ground import Ground
from ..study.legend import OUTSIDE
from ..study.study import Study

_OPEN, _FOREST, _BEYOND = 0, 1, 2


def fragmentation(
    study: Study, cover: np.ndarray, zones: np.ndarray | None = None, count: int = 1
) -> dict[str, np.ndarray]:
    """For the whole map, or for each of `count` zones that `zones` gives by index.

    - `forest_patches`: groups of forest cells that touch at a side or corner. A zone counts the pieces within it.
    - `forest_edge_km`: sides between a forest cell and other land. The study's outline is no edge.
    - `forest_core_km2`: forest cells whose eight neighbours are all forest.
    """
    grid, kinds = study.grid, np.full(OUTSIDE + 1, _BEYOND, np.uint8)
    kinds[: len(study.legend)] = study.legend.with_role("forest")
    zones = np.zeros((1, grid.width), np.uint8) if zones is None else zones
    patches, core = np.zeros((2, count), np.int64)
    lengths, metres = Ground(grid).cell_metres(np.arange(grid.height), np.array([grid.width // 2])), np.zeros(count)
    # By row: the width and the height of a cell.
    side_metres = np.hstack([np.broadcast_to(length, (grid.height, 1)) for length in lengths])
    _scan(cover, kinds, zones, grid.areas.units, grid.areas.column_shift, side_metres, patches, metres, core)
    return {"forest_patches": patches, "forest_edge_km": metres / 1000, "forest_core_km2": core * grid.areas.unit_km2}


@kernel
def _scan(
    cover: np.ndarray,
    kinds: np.ndarray,
    zones: np.ndarray,
    units: np.ndarray,
    column_shift: int,
    side_metres: np.ndarray,
    patches: np.ndarray,
    edge_metres: np.ndarray,
    core: np.ndarray,
) -> None:
    """Each run of forest in a row is a new patch, less one for each patch above that it joins."""
    height, width = cover.shape
    lines = np.full((3, width + 2), _BEYOND, np.uint8)
    # For two rows in turn: each run's first column, end column, zone and label.
    runs, above, labels = np.empty((2, width, 4), np.int64), 0, 0
    parents = np.empty(4 * width, np.int64)
    for row in range(-1, height):
        up, line, down = lines[(row + 2) % 3], lines[(row + 3) % 3], lines[(row + 1) % 3]
        if row + 1 < height:
            for column in range(np.uint64(width)):
                down[column + np.uint64(1)] = kinds[cover[row + 1, column]]
        else:
            down[:] = _BEYOND
        if row < 0:
            continue
        if labels + width > parents.size:
            parents = np.concatenate((parents, parents))
        own, earlier, zone_line = runs[row % 2], runs[(row + 1) % 2], zones[min(row, zones.shape[0] - 1)]
        count, first, x = 0, 0, 0
        while x < width:
            zone = zone_line[x]
            if line[x + 1] != _FOREST or zone >= patches.size:
                x += 1
                continue
            begin, flat_sides, inner = x, 0, 0
            while x < width and line[x + 1] == _FOREST and zone_line[x] == zone:
                flat_sides += (up[x + 1] == _OPEN) + (down[x + 1] == _OPEN)
                around = up[x] & up[x + 1] & up[x + 2] & line[x] & line[x + 2] & down[x] & down[x + 1] & down[x + 2]
                inner += (around & _FOREST) * units[row, x >> column_shift]
                x += 1
            upright_sides = (line[begin] == _OPEN) + (line[x + 1] == _OPEN)
            edge_metres[zone] += flat_sides * side_metres[row, 0] + upright_sides * side_metres[row, 1]
            core[zone] += inner
            patches[zone] += 1
            root = parents[labels] = labels
            labels += 1
            while first < above and earlier[first, 1] < begin:
                first += 1
            for touching in range(first, above):
                if earlier[touching, 0] > x:
                    break
                other = _root(parents, earlier[touching, 3])
                if earlier[touching, 2] == zone and other != root:
                    parents[max(root, other)] = min(root, other)
                    root = min(root, other)
                    patches[zone] -= 1
            own[count, 0], own[count, 1], own[count, 2], own[count, 3] = begin, x, zone, root
            count += 1
        above = count


@kernel
def _root(parents: np.ndarray, label: int) -> int:
    while parents[label] != label:
        parents[label] = parents[parents[label]]
        label = parents[label]
    return label
