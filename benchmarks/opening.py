"""Time `lucc init`, `lucc check` and opening a study, on synthetic maps of Wuhan's size and ten times that.

    python benchmarks/opening.py

Each step runs in a new process. Its time leaves out importing and compiling, and its memory includes both.
"""

import json
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
from affine import Affine
from scipy.ndimage import gaussian_filter

WUHAN_SIDE = 2931
TILE = 512
TRANSFORM = Affine(30, 0, 400_000, 0, -30, 3_500_000)
STEPS = ("init", "open", "open again", "check", "check again", "distance")


def write_folder(folder: Path, side: int) -> None:
    """Four maps of seven classes, three drivers and 100 roads: one synthetic tile repeated over a disc."""
    rng = np.random.default_rng(0)

    def field(scale: float) -> np.ndarray:
        values = gaussian_filter(rng.normal(size=(TILE, TILE)), scale, mode="wrap")
        return values / values.std()

    land = field(8)
    tiles: dict[str, Any] = {
        f"cover_{year}": np.uint8(np.digitize(land + 0.2 * field(2), np.linspace(-1.5, 1.5, 6)) + 1)
        for year in (2003, 2005, 2010, 2013)
    }
    tiles |= {"dem": np.int16(200 + 30 * field(12)), "pop": np.float32(np.exp(field(20)))}
    tiles["soil"] = np.uint8(np.digitize(field(30), np.linspace(-2, 2, 20)) + 1)
    folder.mkdir()
    for name, tile in tiles.items():
        layout = {"tiled": True, "compress": "deflate", "zlevel": 1}
        with rasterio.open(
            folder / f"{name}.tif", "w", "GTiff", side, side, 1, "EPSG:32650", TRANSFORM, tile.dtype, 0, **layout
        ) as file:
            for top in range(0, side, TILE):
                rows, columns = np.ogrid[top : min(top + TILE, side), :side]
                inside = np.hypot(rows - side / 2, columns - side / 2) < 0.444 * side
                values = np.asarray(tile)[rows % TILE, columns % TILE] * inside
                file.write(values, 1, window=((top, top + len(rows)), (0, side)))


def distance_to_roads(folder: Path) -> Callable[[], object]:
    import geopandas
    import shapely

    import lucc_core as lucc

    side = lucc.open_study(folder).grid.width
    rng = np.random.default_rng(0)
    paths = rng.uniform(0, side, (100, 1, 2)) + rng.normal(0, side / 300, (100, 1000, 2)).cumsum(axis=1)
    roads = geopandas.GeoSeries(shapely.linestrings(*(TRANSFORM @ (paths[..., 0], paths[..., 1]))), crs="EPSG:32650")
    maps = {year: folder / f"cover_{year}.tif" for year in (2010, 2013)}
    return partial(lucc.make_study, maps, drivers={"roads": {"data": roads, "distance": True}})


def measure(step: str, folder: Path) -> None:
    import lucc_core as lucc

    works: dict[str, Callable[[Path], object]] = {
        "init": lucc.draft_study,
        "open": lucc.open_study,
        "check": lucc.check_study,
    }
    work = distance_to_roads(folder) if step == "distance" else partial(works[step.split()[0]], folder)
    began = time.perf_counter()
    work()
    print(json.dumps([time.perf_counter() - began, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024]))


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        cache = Path(scratch, "cache")
        settings = {"NUMBA_CACHE_DIR": f"{scratch}/kernels", **os.environ, "LUCC_CACHE": str(cache)}
        print(f"{'cells':>12} {'step':<12} {'seconds':>8} {'peak MB':>8}")
        # The smallest size is not shown: it compiles the kernels.
        for side in (TILE, WUHAN_SIDE, round(WUHAN_SIDE * 10**0.5)):
            write_folder(folder := Path(scratch, str(side)), side)
            for step in STEPS if side > TILE else ("init", "distance"):
                if step in ("init", "open", "check"):
                    shutil.rmtree(cache, ignore_errors=True)
                command = [sys.executable, __file__, step, str(folder)]
                seconds, megabytes = json.loads(subprocess.check_output(command, env=settings, stderr=subprocess.PIPE))
                if side > TILE:
                    print(f"{side**2:>12,} {step:<12} {seconds:>8.2f} {megabytes:>8.0f}", flush=True)


if __name__ == "__main__":
    if len(sys.argv) > 1:
        measure(sys.argv[1], Path(sys.argv[2]))
    else:
        main()
