"""Simulate a scenario, and write its maps and tables."""

import time
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from . import STUDY_HELP, tell

if TYPE_CHECKING:
    from lucc_core import Demand, Scenario, Study


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("study", metavar="STUDY", help=STUDY_HELP)
    add("--out", type=Path, required=True, metavar="DIR", help="the folder for the results")
    add("--overwrite", action="store_true", help="replace an earlier run in DIR")
    add("--to", type=int, metavar="YEAR", help="default: the horizon, or the last year of a demand table")
    add("--step", type=int, default=5, metavar="YEARS", help="default: %(default)s")
    add("--seed", type=int, default=0, metavar="N", help="seeds where change is placed; default: %(default)s")
    add(
        "--scenario", default="baseline", metavar="NAME|FILE", help="slow, harmonious, baseline (default), fast or TOML"
    )
    add(
        "--set",
        action="extend",
        nargs="+",
        default=[],
        metavar="LEVER=VALUE",
        help="rcp, population, gdp, technology, forest_cover, horizon or shift.DRIVER; such as gdp=G3, gdp=4.5, "
        "rcp=ssp245 or shift.elevation=-0.5",
    )
    add("--demand", metavar="TABLE", help="class totals by year, or 'markov'; default: the system-dynamics model")
    add("--demand-unit", choices=["km2", "ha", "cells", "percent"], default="km2", help="default: %(default)s")


def execute(options: Namespace) -> None:
    import lucc_core as lucc
    from lucc_core.conditions import idle_levers
    from lucc_core.export import check_destination

    seconds: dict[str, float] = {}

    @contextmanager
    def timed(phase: str) -> Iterator[None]:
        began = time.perf_counter()
        yield
        seconds[phase] = time.perf_counter() - began

    scenario = _scenario(options)
    check_destination(options.out, overwrite=options.overwrite)
    with timed("read"):
        study = lucc.open_study(options.study)
        # Planned before the fit, so that demand that cannot be met is refused at once.
        plan = lucc.plan_run(study, scenario, to=options.to, step=options.step, demand=_demand(options, study))
    tell([study.notice, *study.notes, *plan.demand.notes])
    idle = idle_levers(study, plan.demand)
    moved = [lever for lever, value in scenario.levers.items() if value != lucc.Scenario().levers[lever]]
    tell(f"{lever} has no effect. {reason}" for lever, reason in idle.items() if lever in moved)
    with timed("fit"):
        model = lucc.fit(study)
    with timed("prepare"):
        model.prepare()
    with timed("simulate"):
        run = model.start(plan, seed=options.seed).finish()
    lucc.write_run(run, options.out, overwrite=options.overwrite, seconds=seconds)
    tell([*run.limits, f"Wrote {study.name}, {run.years[0]} to {run.years[-1]}, to {options.out}"])


def _scenario(options: Namespace) -> "Scenario":
    from lucc_core import InputError
    from lucc_core.scenario_file import open_scenario

    scenario = open_scenario(options.scenario)
    for setting in options.set:
        key, equals, text = setting.partition("=")
        if not equals:
            raise InputError(f"--set {setting} has no value. Write LEVER=VALUE, such as gdp=G3.")
        scenario = scenario.with_text(key.strip(), text)
    return scenario


def _demand(options: Namespace, study: "Study") -> "Demand | None":
    from lucc_core import Markov, TotalsTable

    if options.demand is None:
        return None
    if options.demand == "markov":
        return Markov(study.history)
    return TotalsTable(Path(options.demand), study.history, unit=options.demand_unit)
