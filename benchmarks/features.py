"""Time each feature, in seconds, on synthetic studies of several sizes and numbers of classes.

    python benchmarks/features.py [--cells 1e5 5e6] [--classes 3 7 15] [--skip bcs lcm ...]

For a province, give --cells 117e6. The cache starts empty, but a first study, which is not shown, compiles the kernels.
"""

import argparse
import math
import os
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import holoviews as hv
import numpy as np
import pandas as pd
from affine import Affine
from lucc_app.views.areas import area_chart
from lucc_app.views.layers import ChangeLayer, CoverLayer
from lucc_app.views.pyramid import Window
from lucc_app.views.sankey import sankey
from measuring import LUCC, timed, timed_process
from synthetic import YEARS, write_synthetic

import lucc_core as lucc
from lucc_core import assessment
from lucc_core.cache import cache_folder
from lucc_core.progress import reporting_to
from lucc_core.study.layers import ArrayLayer, align

Feature = tuple[str, Callable[[], object]]


def in_python(path: Path) -> Iterator[Feature]:
    """Each feature is timed before the next is made, so that later ones find what earlier ones cached."""
    yield "open and count", lambda: lucc.open_study(path).history
    study, year = lucc.open_study(path), YEARS[-1]
    grid, start = study.grid, study.start_cover
    coarse = replace(
        grid, height=grid.height // 3 + 1, width=grid.width // 3 + 1, transform=grid.transform @ Affine.scale(3.1)
    )
    layer = ArrayLayer(np.random.default_rng(0).random(coarse.shape, np.float32), coarse, source="coarse")
    yield "align a driver", lambda: [align(layer, grid, categorical=False).read(rows).sum() for rows in grid.strips]
    yield "check", lambda: lucc.check_study(study)
    yield "fit", lambda: lucc.fit(study)
    model = lucc.fit(study)
    yield "prepare", model.prepare
    yield "plan", model.plan
    run = model.start(model.plan())
    yield "14 steps", run.finish
    last = run.finish().years[-1]
    yield "a year's map", lambda: run.cover(last)

    def first_step(method: str) -> lucc.Run:
        return lucc.fit(study, method).run(to=year + 5)

    for method in ("bcs", "ann-ca", "lcm"):
        yield f"{method}: fit", partial(lucc.fit, study, method)
        yield f"{method}: first step", partial(first_step, method)
    maps = [study.cover(YEARS[1]), start, run.cover(run.years[1])]
    yield "assess", lambda: lucc.assess(*maps, nodata=255).scores
    yield "assess by resolution", lambda: lucc.assess(*maps, nodata=255).by_resolution
    yield "intensity", lambda: assessment.intensity_analysis(dict(zip(YEARS, maps, strict=True)), nodata=255)
    yield "validate", lambda: lucc.validate(study)
    yield "rank drivers", lambda: lucc.Explanation(model).importance()
    yield "consequences", lambda: lucc.consequences(run, [last])
    yield "change density", lambda: lucc.change_density(run).values
    end, whole, zoom = run.cover(last), Window(0, grid.height, 0, grid.width), grid.width / 1000
    yield "draw the map", lambda: CoverLayer(study.legend, lambda: end).draw(whole, zoom)
    yield "draw the change", lambda: ChangeLayer(study.legend, lambda: start, lambda: end).draw(whole, zoom)
    yield "area chart", lambda: hv.render(area_chart(study, run.plan))
    yield "Sankey", lambda: hv.render(sankey(run.crosstab(year, last), study))
    yield "write 14 maps", lambda: lucc.write_run(run, path.parent / "run")


def on_the_command_line(path: Path) -> Iterator[Feature]:
    commands: dict[str, list[Any]] = {
        "--help": [],
        "check": [path],
        "run": [path, "--out", path.parent / "command"],
        "validate": [path],
        "assess": [path.parent / f"{year}.tif" for year in YEARS],
    }
    for name, arguments in commands.items():
        yield f"lucc {name}", partial(timed_process, [LUCC, name, *arguments])


def time_features(folder: Path, cells: float, classes: int, skipped: list[str]) -> dict[str, float]:
    path = write_synthetic(folder / f"{cells}-{classes}", math.isqrt(int(cells)), classes)
    return {
        name: timed(work)[1]
        for features in (in_python, on_the_command_line)
        for name, work in features(path)
        if not name.startswith(tuple(skipped))
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--cells", type=float, nargs="+", default=[1e5, 5e6])
    parser.add_argument("--classes", type=int, nargs="+", default=[3, 7, 15])
    parser.add_argument("--skip", nargs="+", default=[], help="features whose name starts so")
    options = parser.parse_args()
    os.environ.setdefault("NUMBA_CACHE_DIR", str(cache_folder() / "kernels"))
    with tempfile.TemporaryDirectory() as name, reporting_to(lambda task, fraction: None):
        os.environ["LUCC_CACHE"] = name
        time_features(Path(name), 1e4, 3, options.skip)
        columns = {
            (f"{cells / 1e6:g}M", classes): time_features(Path(name), cells, classes, options.skip)
            for cells in options.cells
            for classes in options.classes
        }
    print(pd.DataFrame(columns).rename_axis(columns=["cells", "classes"]).to_string(float_format="{:.2f}".format))


if __name__ == "__main__":
    main()
