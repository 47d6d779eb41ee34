"""Hindcast class totals on real studies, and time a projection.

    python benchmarks/demand.py DATA_FOLDER

DATA_FOLDER holds `hindcasts.toml`, with a section for each study: `study`, its path, and `years`, whose last two are
the start and the year to predict. Each method sees only the maps up to the start.
"""

import argparse
import timeit
import tomllib
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd

from lucc_core import Scenario, open_study
from lucc_core.demand import Demand, Markov, SystemDynamics
from lucc_core.demand.trend import change_shares
from lucc_core.study.history import History


def projected_km2(demand: Demand, history: History, years: list[int]) -> np.ndarray:
    projection, areas = demand.project(Scenario()), history.start.km2
    for first, last in pairwise([history.start_year, *years]):
        areas = projection(first, last, areas).areas_km2
    return areas


def straight_line_km2(history: History, year: int) -> np.ndarray:
    """The last interval's net change, continued, and cut off at zero."""
    first, last = history.intervals[-1]
    table = change_shares(history, (first, last))
    change = (table.sum(0) - table.sum(1)) * (year - last) / (last - first)
    return np.maximum(history.start.km2 + change * history.start.km2.sum(), 0)


def errors_percent(past: History, whole: History, year: int) -> dict[str, float]:
    """Quantity disagreement: the share of the area that would have to change class for the totals to be right."""
    table = change_shares(whole, (past.start_year, year))
    observed = past.start.km2 / past.start.km2.sum() + table.sum(0) - table.sum(1)
    predicted = {
        "system dynamics": projected_km2(SystemDynamics(past), past, [year]),
        "Markov": projected_km2(Markov(past), past, [year]),
        "straight line": straight_line_km2(past, year),
        "no change": past.start.km2,
    }
    return {method: 50 * np.abs(areas / areas.sum() - observed).sum() for method, areas in predicted.items()}


def projection_ms(history: History) -> float:
    demand, years = SystemDynamics(history), [history.start_year + 5 * step for step in range(1, 15)]
    return 1000 * float(np.median(timeit.repeat(lambda: projected_km2(demand, history, years), number=1, repeat=50)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    folder = parser.parse_args().data
    errors, timings = {}, {}
    for name, case in tomllib.loads((folder / "hindcasts.toml").read_text(encoding="utf-8")).items():
        study, (start, end) = open_study(folder / case["study"]), case["years"][-2:]
        errors[f"{name} {start}-{end}"] = errors_percent(study.until(start).history, study.history, end)
        timings[name] = projection_ms(study.history)
    table = pd.DataFrame(errors).T
    table.loc["mean"] = table.mean()
    print("Error of the class totals, % of the area", table.round(2).to_string(), sep="\n")
    print("A projection of 14 steps:", ", ".join(f"{name} {ms:.1f} ms" for name, ms in timings.items()))


if __name__ == "__main__":
    main()
