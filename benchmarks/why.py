"""Time the explanations, and runs on an analyst's own potentials: python benchmarks/why.py STUDY"""

import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.tree import DecisionTreeClassifier

import lucc_core as lucc


def timed(label: str, work: Callable[[], Any]) -> Any:
    began, used = time.perf_counter(), time.process_time()
    result = work()
    print(f"{label}: {time.perf_counter() - began:.2f} s, {time.process_time() - used:.2f} s of CPU", flush=True)
    return result


def main(path: str) -> None:
    study = lucc.open_study(path)
    run = lucc.fit(study).run()
    why = lucc.Explanation(run.model)
    source, target = why.transitions.iloc[0, :2]
    timed("First ranking, with drawing the sample", lambda: why.importance(source, target))
    timed(f"All {len(why.transitions)} main transitions", why.importance)
    timed("A response curve", lambda: why.response(why.drivers[0], source, target))
    potential = timed("A potential map", lambda: why.potential(source, target))
    row, column = np.argwhere(run.cover(run.years[-1]) != study.start_cover)[0]
    timed("One cell", lambda: lucc.explain(run, *(study.grid.transform @ (column + 0.5, row + 0.5))))
    own: dict[str, Any] = {
        "potentials": {(source, target): potential},
        "learner": DecisionTreeClassifier(max_depth=8),
    }
    for kind, given in own.items():
        model = timed(f"Fit with {kind}", lambda: lucc.fit(study, **{kind: given}))  # noqa: B023
        timed("  score the start map", model.prepare)
        timed(f"  {len(run.years) - 1} steps", model.run)


if __name__ == "__main__":
    main(sys.argv[1])
