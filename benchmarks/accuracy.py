"""Hindcast studies with the default method, then run each for 70 years.

python benchmarks/accuracy.py STUDY [STUDY ...]
"""

import sys

import numpy as np
import pandas as pd

import lucc_core as lucc
from lucc_core.allocation.pattern import Pattern
from lucc_core.scenario import PRESETS


def hindcast(study: lucc.Study) -> dict[str, float]:
    result = lucc.validate(study, step=5)
    start, observed = (study.cover(year) for year in study.years[-2:])
    *_, last = result.replay()
    score, real, made = result.placement, Pattern.measure(start, observed), Pattern.measure(start, last.cover)
    cells = score.to_dict()
    placed = cells["hits"] + cells["wrong_hits"]
    return {
        "figure of merit": cells["figure_of_merit"],
        "by chance": cells["figure_of_merit"] / score.times_chance,
        "with forecast totals": result.forecast.to_dict()["figure_of_merit"] if result.forecast else np.nan,
        "beats no change from (cells)": score.beats_no_change_from or np.nan,
        "change / observed": (placed + cells["false_alarms"]) / (placed + cells["misses"]),
        "edge density / observed": made.edge_ratio / real.edge_ratio,
        "patch cells": made.patch_cells,
        "patch cells, observed": real.patch_cells,
        "edge share": made.edge_share,
        "edge share, observed": real.edge_share,
    }


def long_run(model: lucc.Model, scenario: str, step: int) -> dict[str, float]:
    run, legend = model.run(lucc.Scenario.preset(scenario), step=step), model.study.legend
    first, last = run.years[0], run.years[-1]
    moved = run.crosstab(first, last).km2
    roles = {role: legend.with_role(role) for role in ("urban", "water") if legend.with_role(role).any()}
    return {
        **{f"{role} kept": moved[np.ix_(has, has)].sum() / moved[has].sum() for role, has in roles.items()},
        "edge density / start": Pattern.measure(run.cover(first), run.cover(last)).edge_ratio,
        "changed": 1 - moved.trace() / moved.sum(),
    }


def main() -> None:
    studies = [lucc.open_study(name) for name in sys.argv[1:]]
    print(pd.DataFrame({study.name: hindcast(study) for study in studies}).round(3).to_string(), end="\n\n")
    cases = [*((name, 5) for name in PRESETS), ("baseline", 1), ("baseline", 10)]
    runs = {(m.study.name, *case): long_run(m, *case) for m in map(lucc.fit, studies) for case in cases}
    print(pd.DataFrame(runs).T.round(3).to_string())


if __name__ == "__main__":
    main()
