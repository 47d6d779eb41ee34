"""Time each feature, in Python and on the command line, on synthetic studies of several sizes and numbers of classes.

    python benchmarks/features.py                            # 100,000 and 5 million cells; 3, 7 and 15 classes
    python benchmarks/features.py --cells 117e6 --classes 7  # a province

Features are timed in the order shown, and each finds in the cache what those before it left there. So the commands find
their models fitted. A first small study, which is not shown, compiles the kernels and imports the libraries.
"""

import argparse
import gc
import math
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any

import holoviews as hv
import numpy as np
import psutil
import shapely
from affine import Affine
from lucc_app.views import changes, intensity, merit
from lucc_app.views.areas import area_chart
from lucc_app.views.layers import ChangeLayer, CoverLayer, Layer
from lucc_app.views.pyramid import Window
from lucc_app.views.sankey import sankey
from lucc_app.why.charts import importance_chart
from measuring import LUCC, timed
from sklearn.tree import DecisionTreeClassifier
from synthetic import DRIVERS, YEARS, add_districts, write_synthetic

import lucc_core as lucc
from lucc_core import assessment
from lucc_core.cache import cache_folder
from lucc_core.planning.footprints import to_lonlat
from lucc_core.progress import reporting_to
from lucc_core.study.layers import ArrayLayer, align

Feature = tuple[str, Callable[[], object]]

PUBLISHED = [method for method in lucc.METHODS if method != "default"]
NEXT_YEAR, ZONES, URBAN = YEARS[-1] + 5, "districts", "Class 1"


class Case:
    """One study. What features share is made by the first that needs it."""

    def __init__(self, folder: Path, cells: float, classes: int) -> None:
        self.folder, self.path = folder, write_synthetic(folder / "maps", math.isqrt(int(cells)), classes)
        add_districts(self.path)
        shutil.copytree(self.path.parent, folder / "raw", ignore=shutil.ignore_patterns("*.toml"))

    @cached_property
    def study(self) -> lucc.Study:
        return lucc.open_study(self.path)

    @cached_property
    def model(self) -> lucc.Model:
        return lucc.fit(self.study)

    @cached_property
    def run(self) -> lucc.Run:
        return self.model.run()

    @cached_property
    def end(self) -> np.ndarray:
        return self.run.cover(self.run.years[-1])

    @cached_property
    def drawn_plan(self) -> lucc.Plan:
        grid, box = self.study.grid, shapely.box
        shapes = {"protect": box(0.3, 0.3, 0.5, 0.5), "favour": box(0.6, 0.5, 0.65, 0.55)}
        shapes["road"] = shapely.LineString([(0.3, 0.3), (0.7, 0.6)])
        to_map, drawings = (grid.transform @ Affine.scale(grid.width, grid.height)).to_shapely(), []
        for kind, shape in shapes.items():
            geometry = to_lonlat(self.study, shapely.affinity.affine_transform(shape, to_map))
            drawings.append({"name": kind, "kind": kind, "geometry": geometry, "classes": [URBAN] * (kind == "favour")})
        return self.model.plan(lucc.Scenario(drawings=drawings), to=NEXT_YEAR)

    @cached_property
    def drawn_run(self) -> lucc.Run:
        return self.model.start(self.drawn_plan).finish()

    @cached_property
    def why(self) -> lucc.Explanation:
        return lucc.Explanation(self.model)

    @cached_property
    def scores(self) -> assessment.Assessment:
        return lucc.assess(self.study.cover(YEARS[1]), self.study.start_cover, self.run.cover(NEXT_YEAR), nodata=255)

    def align_a_driver(self) -> None:
        grid = self.study.grid
        size = {"height": grid.height // 3 + 1, "width": grid.width // 3 + 1}
        coarse = replace(grid, **size, transform=grid.transform @ Affine.scale(3.1))
        layer = ArrayLayer(np.random.default_rng(0).random(coarse.shape, np.float32), coarse, source="coarse")
        for rows in grid.strips:
            align(layer, grid, categorical=False).read(rows)

    def draw(self, kind: Callable[..., Layer], *covers: np.ndarray) -> object:
        grid, layer = self.study.grid, kind(self.study.legend, *(cover.view for cover in covers))
        # Even the first small study is zoomed out, so that it compiles the kernels for that.
        return layer.draw(Window(0, grid.height, 0, grid.width), max(grid.width / 1000, 2))

    def forget(self) -> None:
        """Free the models and maps."""
        for name in [name for name in vars(self) if isinstance(getattr(Case, name, None), cached_property)]:
            delattr(self, name)
        gc.collect()


Group = Callable[[Case], Iterator[Feature]]


def simulating(case: Case) -> Iterator[Feature]:
    yield "open and count", lambda: case.study.history
    yield "align a driver", case.align_a_driver
    yield "check", lambda: lucc.check_study(case.study)
    yield "fit", lambda: case.model
    yield "prepare", lambda: case.model.prepare()
    yield "plan", lambda: case.model.plan()
    yield "14 steps", lambda: case.run
    yield "a year's map", lambda: case.end
    yield "write 14 maps", lambda: lucc.write_run(case.run, case.folder / "python")
    yield "save and open the model", lambda: lucc.open_model(lucc.save_model(case.model, case.folder / "m"), case.study)


def planning(case: Case) -> Iterator[Feature]:
    yield "plan with 3 drawings", lambda: case.drawn_plan
    yield "a step with them", lambda: case.drawn_run
    yield "displacement", lambda: lucc.displacement(case.drawn_run, case.run)
    yield "consequences, 15 maps", lambda: lucc.consequences(case.run)
    yield "consequences by zone", lambda: lucc.consequences_by_zone(case.run, ZONES)
    yield "change amplitude", lambda: lucc.change_amplitude(case.run, ZONES)
    yield "change density of a class", lambda: lucc.change_density(case.run)[0].values
    yield "rank levers", lambda: lucc.rank_levers(case.model, "urban")
    yield "work backwards", lambda: lucc.work_backwards(case.model, lucc.Goal("urban", at_most=120))
    yield "3 replicates of a step", lambda: lucc.replicate(case.model, runs=3, to=NEXT_YEAR)


def explaining(case: Case) -> Iterator[Feature]:
    yield "rank drivers", lambda: case.why.importance()
    yield "response curve", lambda: case.why.response(DRIVERS[0], 2, 1)
    yield "potential map", lambda: case.why.potential(2, 1)
    yield "explain a cell", lambda: lucc.explain(case.run, *case.study.grid.transform @ (50.5, 50.5))


def assessing(case: Case) -> Iterator[Feature]:
    yield "assess", lambda: (case.scores.scores, case.scores.by_transition, case.scores.quantity_exchange_shift)
    yield "assess by resolution", lambda: case.scores.by_resolution
    yield "map of agreement", lambda: case.scores.agreement
    yield "intensity analysis", lambda: assessment.intensity_analysis(case.study)


def charts(case: Case) -> Iterator[Feature]:
    yield "draw the map", lambda: case.draw(CoverLayer, case.end)
    yield "draw the change", lambda: case.draw(ChangeLayer, case.study.start_cover, case.end)
    plots = {
        "area chart": lambda: area_chart(case.study, case.run.plan),
        "Sankey": lambda: sankey(case.run.crosstab(YEARS[-1], case.run.years[-1]), case.study),
        "amplitude chart": lambda: changes.amplitude_chart(case.run, ZONES, URBAN).plot,
        "density chart": lambda: changes.density_chart(case.run, URBAN).plot,
        "components chart": lambda: merit.components_chart(case.scores).plot,
        "resolution chart": lambda: merit.resolution_chart(case.scores).plot,
        "intensity chart": lambda: intensity.category_chart(case.scores.intensity).plot,
        "driver chart": lambda: importance_chart(case.why.importance(2, 1), case.study),
    }
    for name, plot in plots.items():
        yield name, partial(lambda plot: hv.render(plot()), plot)


def other_models(case: Case) -> Iterator[Feature]:
    case.forget()
    yield "validate, with its fit", lambda: lucc.validate(case.study).to_dict()
    for method in PUBLISHED:
        yield from fit_and_step(case, method, method=method)
    yield from fit_and_step(case, "lcm in 4 zones", method="lcm", by=ZONES)
    yield from fit_and_step(case, "own raster", potentials={URBAN: case.path.with_name(f"{DRIVERS[1]}.tif")})
    yield from fit_and_step(case, "own decision tree", learner=DecisionTreeClassifier(max_depth=8))
    case.forget()


def fit_and_step(case: Case, name: str, **options: Any) -> Iterator[Feature]:
    case.forget()
    fit = cache(lambda: lucc.fit(case.study, **options))
    yield f"{name}: fit", fit
    yield f"{name}: first step", lambda: fit().run(to=NEXT_YEAR)
    fit.cache_clear()


def commands(case: Case) -> Iterator[Feature]:
    out, maps = case.folder, [case.path.with_name(f"{year}.tif") for year in YEARS]
    step = ["run", case.path, "--to", NEXT_YEAR, "--out", out / "step", "--overwrite"]
    arguments: dict[str, list[object]] = {
        "`lucc --help`": ["--help"],
        "`lucc init`": ["init", out / "raw"],
        "`lucc check`": ["check", case.path],
        "`lucc run`, 14 steps": ["run", case.path, "--out", out / "run"],
        **{f"`--method {method}`, 1 step": [*step, "--method", method] for method in PUBLISHED},
        "`--runs 3`, 1 step": [*step, "--runs", 3],
        "`--analysis`, 1 step": [*step, "--analysis", out / "analysis"],
        "`lucc validate`": ["validate", case.path],
        "`lucc assess --out`": ["assess", *maps, "--out", out / "scores"],
        "`lucc report`": ["report", out / "run", "--out", out / "report.html"],
    }
    for name, words in arguments.items():
        yield name, partial(command, words)


def command(words: list[object]) -> None:
    done = subprocess.run([LUCC, *map(str, words)], capture_output=True, text=True)
    if done.returncode:
        last_words = (done.stderr or done.stdout).strip().splitlines()[-1:]
        raise RuntimeError(" ".join([f"Status {done.returncode}.", *last_words]))


@dataclass(frozen=True)
class Timing:
    seconds: float
    cpu_seconds: float
    peak_gb: float
    problem: str
    is_command: bool

    @property
    def brief(self) -> str:
        return "failed" if self.problem else f"{self.seconds:.{2 if self.seconds < 1 else 1}f}"

    def __str__(self) -> str:
        return f"{self.seconds:8.2f} s{self.cpu_seconds:8.2f} CPU s{self.peak_gb:6.1f} GB  {self.problem}".rstrip()


def attempt(work: Callable[[], object]) -> str:
    """What went wrong, if anything did."""
    try:
        with reporting_to(lambda task, fraction: None):
            work()
    except Exception as error:
        return f"{type(error).__name__}: {error}"
    return ""


def measure(work: Callable[[], object], *, is_command: bool) -> Timing:
    """The peak is sampled. It is a command's own, or else this process's, with all that earlier features left in it."""
    process, used = psutil.Process(), sum(os.times()[:4])
    peak = 0 if is_command else process.memory_info().rss
    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(timed, partial(attempt, work))
        while wait([future], 0.1).not_done:
            with suppress(psutil.NoSuchProcess):
                peak = max(
                    [peak, *(one.memory_info().rss for one in (process.children() if is_command else [process]))]
                )
    problem, seconds = future.result()
    return Timing(seconds, sum(os.times()[:4]) - used, peak / 1e9, problem, is_command)


def time_features(case: Case, groups: list[Group], only: str) -> Iterator[tuple[str, Timing]]:
    for group in groups:
        for name, work in group(case):
            if re.search(only, name):
                yield name, measure(work, is_command=group is commands)
    shutil.rmtree(case.folder)


def markdown(columns: dict[str, dict[str, Timing]]) -> str:
    rows = [["Seconds", *columns], ["---"] * (1 + len(columns))]
    rows += [[name, *(column[name].brief for column in columns.values())] for name in next(iter(columns.values()), [])]
    # This process also holds memory that earlier features have freed, so its own peaks say little.
    peaks = [max((one.peak_gb for one in column.values() if one.is_command), default=0) for column in columns.values()]
    rows.append(["Highest peak of a command, GB", *(f"{peak:.1f}" for peak in peaks)])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--cells", type=float, nargs="+", default=[1e5, 5e6])
    parser.add_argument("--classes", type=int, nargs="+", default=[3, 7, 15])
    parser.add_argument("--only", default="", metavar="PATTERN", help="features whose name has this regular expression")
    options = parser.parse_args()
    in_python: list[Group] = [simulating, planning, explaining, assessing, charts, other_models]
    columns: dict[str, dict[str, Timing]] = {}
    os.environ.setdefault("NUMBA_CACHE_DIR", str(cache_folder() / "kernels"))
    with tempfile.TemporaryDirectory() as folder:
        os.environ["LUCC_CACHE"] = folder
        list(time_features(Case(Path(folder, "study"), 1e4, 3), in_python, options.only))
        for cells in options.cells:
            for classes in options.classes:
                size = f"{cells / 1e6:g}M" if cells >= 1e6 else f"{cells / 1e3:g}k"
                print(title := f"{size} cells, {classes} classes", flush=True)
                case = Case(Path(folder, "study"), cells, classes)
                for name, timing in time_features(case, [*in_python, commands], options.only):
                    columns.setdefault(title, {})[name] = timing
                    print(f"  {name:32}{timing}", flush=True)
    print("", markdown(columns), sep="\n")


if __name__ == "__main__":
    main()
