"""Time a published method: its fit, and each step of a run.

    python benchmarks/methods.py bcs wuhan/study.toml --steps 3
    python benchmarks/methods.py ann-ca --demo-metres 43 --years 10

The demo at 43 m has a little more than the 53 million cells of Qiang and Lam. A cached fit takes no time.
"""

import argparse
import resource
import time
from collections.abc import Iterator
from contextlib import contextmanager

import lucc_core as lucc
from lucc_core.demo import demo_study_file


@contextmanager
def timed(task: str) -> Iterator[None]:
    wall, cpu = time.perf_counter(), time.process_time()
    yield
    print(f"{task:24}{time.perf_counter() - wall:8.1f} s{time.process_time() - cpu:8.1f} CPU s", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("method", choices=lucc.METHODS)
    parser.add_argument("study", nargs="?", help="default: the demo")
    parser.add_argument("--demo-metres", type=int, default=250)
    parser.add_argument("--steps", type=int, default=1)
    parser.add_argument("--years", type=int, default=5, help="in a step")
    parser.add_argument("--markov", action="store_true", help="meet Markov totals, in place of the method's demand")
    options = parser.parse_args()

    source = options.study or demo_study_file(options.demo_metres)
    with timed("read"):
        study = lucc.open_study(source)
        cells = study.history.start.cells.sum()
    print(f"{study.name}: {cells:,} cells, {len(study.legend)} classes, {len(study.drivers)} drivers")
    with timed("fit"):
        model = lucc.fit(study, options.method)
    with timed("prepare"):
        model.prepare()
        demand = lucc.Markov(study.history) if options.markov else None
        end = study.start_year + options.steps * options.years
        run = model.start(model.plan(to=end, step=options.years, demand=demand))
    for year in run.plan.years[1:]:
        with timed(f"step to {year}"):
            step = run.advance()
        print(f"  {step}")
    print(*model.notes, f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.1f} GB", sep="\n")


if __name__ == "__main__":
    main()
