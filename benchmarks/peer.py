"""Time LUCC Studio beside landschaft's preset `dinamica`, with equal threads and the same amount of change.

    python benchmarks/peer.py WUHAN_STUDY PLUM_ISLAND_STUDY [--tiles 15]

landschaft is GPL and no dependency: install it apart (`pip install --no-deps --target FOLDER landschaft`) and put
FOLDER on PYTHONPATH. It needs about 10 GB.

Files to result: a new process reads Wuhan's first and last maps and its drivers, fits, takes one step of ten years at
the Markov rates, and writes the map. Our kernels are compiled; nothing else is cached.

One step: from fitted models and maps in memory. We place the very from-to table that landschaft produced. Its
`allocation` is its C++ core alone, and ours runs from the table to the new map. A `step` also brings the potentials up
to date: it computes them for all cells, and we score the changed cells again.
"""

import argparse
import json
import os
import sys
import tempfile
import tomllib
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import rasterio
from measuring import LUCC, timed, timed_process
from rasterio.vrt import WarpedVRT

THREADS = int(os.environ.get("NUMBA_NUM_THREADS") or os.cpu_count() or 1)


def their_files_to_result(out: str, first: str, last: str, *drivers: str) -> None:
    from landschaft import simulate

    with rasterio.open(last) as file:
        profile, grid = file.profile, {key: file.profile[key] for key in ("crs", "transform", "width", "height")}

    def read(path: str) -> np.ndarray:
        with rasterio.open(path) as file:
            source = file if file.shape == (grid["height"], grid["width"]) else WarpedVRT(file, **grid)
            return source.read(1, masked=True).astype(np.float32).filled(np.nan)

    start, layers = read(last), {Path(path).stem: read(path) for path in drivers}
    result = simulate.presets.dinamica(read(first), start, layers).run(start, layers, seed=1, n_threads=THREADS)
    with rasterio.open(out, "w", **profile) as file:
        file.write(np.nan_to_num(result.maps.values[-1], nan=profile["nodata"]).astype(profile["dtype"]), 1)


def files_to_result(study_file: Path) -> None:
    described = tomllib.loads(study_file.read_text("utf-8"))
    years = [int(min(described["landcover"])), int(max(described["landcover"]))]
    maps = [study_file.parent / described["landcover"][str(year)] for year in years]
    drivers = {
        name: entry if isinstance(entry, dict) else {"path": entry} for name, entry in described["drivers"].items()
    }
    paths = [study_file.parent / entry["path"] for entry in drivers.values()]
    lines = ["[landcover]", *(f"{year} = {json.dumps(str(path))}" for year, path in zip(years, maps, strict=True))]
    for (name, entry), path in zip(drivers.items(), paths, strict=True):
        lines += [
            f"[drivers.{name}]",
            f"path = {json.dumps(str(path))}",
            "categorical = true" * entry.get("categorical", 0),
        ]
    step = years[1] - years[0]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "study.toml").write_text("\n".join(lines), "utf-8")
        ours = [LUCC, "run", folder, "--demand", "markov", "--step", step, "--to", years[1] + step, "--overwrite"]
        kernels = os.environ.get("NUMBA_CACHE_DIR") or str(folder / "kernels")
        for cache in ("compiling", "cold"):
            own = timed_process(
                [*ours, "--out", folder / "run"], LUCC_CACHE=str(folder / cache), NUMBA_CACHE_DIR=kernels
            )
        theirs = timed_process([sys.executable, __file__, "--theirs", folder / "theirs.tif", *maps, *paths])
        print(f"{'Files to result':18}{'seconds':>9}{'peak GB':>9}{'changed':>11}")
        results = {
            "LUCC Studio": (own, folder / "run" / f"landcover_{years[1] + step}.tif"),
            "landschaft": (theirs, folder / "theirs.tif"),
        }
        for label, ((seconds, peak), path) in results.items():
            with rasterio.open(path) as result, rasterio.open(maps[1]) as start:
                changed = (result.read(1, masked=True) != start.read(1, masked=True)).sum()
            print(f"{label:18}{seconds:9.2f}{peak:9.2f}{changed:11,}")
        print(f"{'times':18}{theirs[0] / own[0]:9.1f}{theirs[1] / own[1]:9.1f}\n", flush=True)


def one_step(study_file: Path, tiles: int) -> None:
    """Both are fitted on the study as it is, and step from its last map, repeated `tiles` times down and across."""
    from landschaft import _core, simulate

    import lucc_core as lucc
    from lucc_core.kernels.counting import cross_tabulate
    from lucc_core.progress import reporting_to
    from lucc_core.simulation.course import Move
    from lucc_core.study.legend import OUTSIDE

    study, repeat = lucc.open_study(study_file), (tiles, tiles)
    covers = {year: study.cover(year) for year in study.years[-2:]}
    layers = {name: driver.layer.read(slice(0, study.grid.height)) for name, driver in study.drivers.items()}
    earlier, start = (np.where(cover == OUTSIDE, np.float32(np.nan), cover) for cover in covers.values())
    peer = simulate.presets.dinamica(earlier, start, layers)
    start, layers = np.tile(start, repeat), {name: np.tile(layer, repeat) for name, layer in layers.items()}
    core_seconds, allocate = [], _core.sim_patches

    def watched(*arguments: Any) -> Any:
        result, seconds = timed(lambda: allocate(*arguments))
        core_seconds.append(seconds)
        return result

    with patch.object(_core, "sim_patches", watched):
        result, step_seconds = timed(lambda: peer.run(start, layers, seed=1, n_threads=THREADS))
    theirs = np.nan_to_num(result.maps.values[-1], nan=OUTSIDE).astype(np.uint8)
    del result

    with reporting_to(lambda task, fraction: None):
        model: Any = lucc.fit(study)
        if tiles > 1:
            maps = {year: np.tile(cover, repeat) for year, cover in covers.items()}
            model = model.on(lucc.make_study(maps, drivers=layers, nodata=[OUTSIDE], cell_size=100))
        before, classes, year = model.prepare().study.start_cover, len(study.legend), study.start_year
    table = cross_tabulate([before, theirs], [classes] * 2, model.study.grid.areas)
    plan = model.plan(to=year + 1)

    move = Move(year, year + 1, before, table.units, np.zeros(0, np.int64))

    def our_step() -> tuple[float, float, int]:
        after, allocating = timed(lambda: model.automaton(plan, 0)(move).applied_to(before))
        changed = np.flatnonzero(after != before)
        scoring = timed(lambda: model.scorer.after_change(model.strips, changed, after))[1]
        return allocating, allocating + scoring, changed.size

    *own, changed = sorted(our_step() for _ in range(3))[1]
    label, their_change = study.name + f" × {tiles**2}" * (tiles > 1), table.cells.sum() - table.cells.trace()
    pairs = zip(own, (sum(core_seconds), step_seconds), strict=True)
    times = "".join(f"{ours:10.3f}{others:8.2f}{others / ours:7.1f}" for ours, others in pairs)
    print(f"{label:18}{before.size:12,}{changed:11,}{their_change:11,}{times}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("wuhan", type=Path)
    parser.add_argument("plum_island", type=Path)
    parser.add_argument("--tiles", type=int, default=15)
    options = parser.parse_args()
    print(f"{THREADS} threads\n")
    files_to_result(options.wuhan.resolve())
    print(f"{'':30}{'changed cells':>22}{'allocation, s':>25}{'step, s':>25}")
    print(f"{'One step':18}{'cells':>12}{'ours':>11}{'theirs':>11}" + f"{'ours':>10}{'theirs':>8}{'times':>7}" * 2)
    for study_file, tiles in ((options.plum_island, 1), (options.wuhan, 1), (options.plum_island, options.tiles)):
        one_step(study_file, tiles)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--theirs"]:
        their_files_to_result(*sys.argv[2:])
    else:
        main()
