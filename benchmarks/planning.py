"""Time what a workshop waits for: python benchmarks/planning.py [STUDY]."""

import sys
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from timeit import repeat

import shapely

import lucc_core as lucc
from lucc_core.planning.footprints import to_lonlat


def report(label: str, work: Callable[[], object]) -> None:
    print(f"{label:<44}{1000 * min(repeat(work, number=1, repeat=3)):>9.1f} ms", flush=True)


def drawings(study: lucc.Study) -> list[lucc.Drawing]:
    """A protected area, a favoured one and a road through both, in the middle of the map."""
    grid = study.grid

    def placed(shape: shapely.Geometry) -> shapely.Geometry:
        to_map = grid.transform @ grid.transform.scale(grid.width, grid.height)
        return to_lonlat(study, shapely.affinity.affine_transform(shape, to_map.to_shapely()))

    urban, road = (
        [land.name for land in study.legend if land.role == "urban"],
        shapely.LineString([(0.3, 0.3), (0.7, 0.6)]),
    )
    return [
        lucc.Drawing(name="Park", kind="protect", geometry=placed(shapely.box(0.3, 0.3, 0.5, 0.5))),
        lucc.Drawing(name="New town", kind="favour", classes=urban, geometry=placed(shapely.box(0.6, 0.5, 0.65, 0.55))),
        lucc.Drawing(name="Road", kind="road", year=study.start_year + 15, geometry=placed(road)),
    ]


def main(name: str = "zhejiang") -> None:
    study = lucc.open_study(name)
    model, scenario = lucc.fit(study).prepare(), lucc.Scenario(drawings=drawings(study))

    def plan_anew() -> None:
        model.constraints.variants.clear()
        model.plan(scenario)

    print(f"{study.name}: {study.grid.height} × {study.grid.width} cells, 14 steps, best of 3")
    report("plan", model.plan)
    report("plan with three new drawings", plan_anew)
    report("plan with them again", lambda: model.plan(scenario))
    began, free = time.perf_counter(), model.run()
    between, run = time.perf_counter(), model.run(scenario)
    print(f"one run without and with them: {between - began:.2f} s, {time.perf_counter() - between:.2f} s")
    report("displacement", lambda: lucc.displacement(run, free))
    report("consequences of all years, without patches", lambda: lucc.consequences(run, patches=False))
    report("consequences of one year", lambda: lucc.consequences(run, run.years[-1:]))
    report("consequences of all years", lambda: lucc.consequences(run))
    if study.zones:
        report("consequences by zone", lambda: lucc.consequences_by_zone(run, next(iter(study.zones))))
    report("rank_levers", lambda: lucc.rank_levers(model, "cropland"))
    goal = lucc.Goal("cropland", at_least=1.03 * lucc.rank_levers(model, "cropland").current_km2.iloc[0], unit="km2")
    report("work_backwards", lambda: lucc.work_backwards(model, goal))
    with TemporaryDirectory() as folder:
        path = lucc.save_model(model, Path(folder, "model"))
        report(f"open_model ({path.stat().st_size / 1e6:.1f} MB)", lambda: lucc.open_model(path, study))


if __name__ == "__main__":
    main(*sys.argv[1:])
