"""Time the assessment of three maps of 117M cells, and compare it with landschaft on Wuhan.

    python benchmarks/assessment.py [WUHAN_STUDY]

The large maps are synthetic. On Wuhan, the map of 2010 stands in for a simulation of 2003–2013. landschaft is GPL and
no dependency: install it apart (`pip install --no-deps --target FOLDER landschaft`) and put FOLDER on PYTHONPATH.
Both get the same arrays, in memory, and all the cores.
"""

import argparse
import importlib.util
import timeit
from collections.abc import Callable
from typing import Any

import numpy as np

from lucc_core import assessment as measures
from lucc_core import open_study
from lucc_core.kernels.parallel import thread_count
from lucc_core.progress import reporting_to

SIDE = 10_820
BLOCKS = [1, 2, 4, 8, 16]


def seconds(work: Callable[[], object], *, budget_seconds: float = 2.0) -> float:
    """The best of as many runs as fit in the budget, and of one at least."""
    times: list[float] = []
    while sum(times) < budget_seconds:
        times.append(timeit.timeit(work, number=1))
    return min(times)


def synthetic_maps(classes: int, side: int) -> list[np.ndarray]:
    """Patches of 4 × 4 cells. In each later map, a tenth of the cells are drawn again one by one."""
    rng, tile = np.random.default_rng(0), 2164
    start = rng.integers(classes, size=(tile // 4,) * 2, dtype=np.uint8).repeat(4, 0).repeat(4, 1)
    later = [np.where(rng.random(start.shape) < 0.1, rng.integers(classes, size=start.shape), start) for _ in range(2)]
    return [np.tile(cover.astype(np.uint8), (side // tile,) * 2) for cover in (start, *later)]


def cell_by_cell(maps: list[np.ndarray]) -> list[object]:
    result = measures.assess(*maps, nodata=255)
    tables = ("components", "baselines", "by_class", "by_transition", "class_accuracy", "quantity_exchange_shift")
    return [*(getattr(result, name) for name in tables), measures.intensity_analysis({(0, 1): result.observed_change})]


def time_alone(label: str, maps: list[np.ndarray]) -> None:
    result = measures.assess(*maps, nodata=255)
    sizes = result.by_resolution.index
    print(
        f"{label}, {maps[0].size / 1e6:.0f}M cells: arrays to every cell-by-cell table "
        f"{seconds(lambda: cell_by_cell(maps)):.2f} s; counting pass alone {seconds(result.maps.count):.2f} s; "
        f"{len(sizes)} block sizes {seconds(lambda: result.at_resolutions(sizes)):.2f} s"
    )


def beside_landschaft(maps: dict[int, np.ndarray]) -> None:
    from landschaft import simulate as peer

    start, observed, simulated = triple = maps[2003], maps[2013], maps[2010]
    options = {"nodata": 255, "n_threads": thread_count()}
    merit = ["misses", "hits", "wrong_hits", "false_alarms", "figure_of_merit"]

    def their_merit() -> Any:
        return [*map(peer.agreement(observed, simulated, start, nodata=255).get, merit)]

    def their_kappas() -> Any:
        return [*map(peer.futures_validation(observed, simulated, start, nodata=255).get, ["kappa", "kappasimulation"])]

    def their_components() -> Any:
        return peer.difference_components(peer.crosstab(observed, simulated, **options)).iloc[:, -3:]

    def their_intensity() -> Any:
        changes = peer.changes(list(maps.values()), list(maps), cell_area=1, **options)
        return np.sort(changes.intensity(gain=4, loss=3).category_gain.Gtj) / 100

    def their_blocks() -> Any:
        return peer.three_map_comparison(*triple, BLOCKS, **options).figure_of_merit()["overall"]

    def our_intensity() -> Any:
        category = measures.intensity_analysis(maps, nodata=255).category
        return np.sort(category.intensity[(category.direction == "gain") & (category.amount > 0)])

    def ours() -> measures.Assessment:
        return measures.assess(*triple, nodata=255)

    pairs: dict[str, tuple[Callable[[], Any], Callable[[], Any]]] = {
        "figure of merit": (lambda: ours().scores[merit], their_merit),
        "kappa and kappa simulation": (lambda: ours().scores[["kappa", "kappa_simulation"]], their_kappas),
        "quantity, exchange, shift": (
            lambda: measures.quantity_exchange_shift(observed, simulated, nodata=255).iloc[:, -3:],
            their_components,
        ),
        "intensity analysis, 4 maps": (our_intensity, their_intensity),
        "5 block sizes": (lambda: ours().at_resolutions(BLOCKS).figure_of_merit, their_blocks),
    }
    print(f"\n{'':28}{'ours, s':>9}{'landschaft, s':>15}{'times':>7}  same answer")
    for name, (own, theirs) in pairs.items():
        same = np.allclose(np.array(own(), float), np.array(theirs(), float), rtol=1e-6, atol=0)
        own_s, their_s = seconds(own), seconds(theirs)
        print(f"{name:28}{own_s:9.3f}{their_s:15.3f}{their_s / own_s:7.1f}  {'yes' if same else 'NO'}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("wuhan", nargs="?", help="Wuhan's study.toml")
    path = parser.parse_args().wuhan
    print(f"{thread_count()} threads")
    time_alone("Synthetic, 6 classes", synthetic_maps(6, SIDE))
    time_alone("Synthetic, 100 classes", synthetic_maps(100, SIDE))
    if path:
        study = open_study(path)
        maps = {year: study.legend.decode(study.cover(year)) for year in study.years}
        # A few hundred cells lack a class at some date. Without them, both tools compare the same land.
        unmapped = np.max(list(maps.values()), axis=0) == 255
        for cover in maps.values():
            cover[unmapped] = 255
        time_alone("Wuhan", [maps[2003], maps[2013], maps[2010]])
        if importlib.util.find_spec("landschaft"):
            beside_landschaft(maps)
        else:
            print("landschaft is not installed, so there is no comparison.")


if __name__ == "__main__":
    with reporting_to(lambda task, fraction: None):
        main()
