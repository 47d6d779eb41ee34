"""Simulate a scenario, and write its maps and tables."""

import time
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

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
    add(
        "--demand",
        metavar="FILE|markov",
        help="a table of class totals by year (and by zone), an annual Markov matrix, a Vensim or XMILE model, "
        "or PANCES inputs (.toml); default: the method's own",
    )
    add("--preset", metavar="NAME", help="the scenario for PANCES inputs: BaU, NC, ND, PC or PD")
    add("--demand-unit", choices=["km2", "ha", "cells", "percent"], default="km2", help="default: %(default)s")
    add("--method", choices=["default", "bcs", "ann-ca", "lcm"], default="default", help="ours, or a published one")
    add(
        "--potentials",
        action="extend",
        nargs="+",
        default=[],
        metavar="CLASS=FILE",
        help="your own rasters of where a class gains, such as Urban=urban.tif, or Forest:Cropland=clearing.tif",
    )
    add("--by", metavar="ZONES", help="fit a model for each zone of this zone map")
    add(
        "--train",
        action="extend",
        nargs="+",
        default=[],
        metavar="SETTING=VALUE",
        help="a published method's settings, such as samples=6000000 or transitions=Forest:Cropland,Cropland:Urban",
    )
    add(
        "--analysis",
        type=Path,
        metavar="DIR",
        help="also write gains and losses, amplitude by zone, change density, soft potential and the Markov matrix",
    )
    add("--amplitude-by", metavar="ZONES", help="the zones of the analysis; default: those of --by, or the first")
    add("--radius", type=int, default=100, metavar="CELLS", help="of the change density; default: %(default)s")


def execute(options: Namespace) -> None:
    import lucc_core as lucc
    from lucc_core.analysis_export import check_analysis_folder
    from lucc_core.changes import check_radius
    from lucc_core.conditions import idle_levers
    from lucc_core.export import check_destination
    from lucc_core.regions import zones_named

    seconds: dict[str, float] = {}

    @contextmanager
    def timed(phase: str) -> Iterator[None]:
        began = time.perf_counter()
        yield
        seconds[phase] = time.perf_counter() - began

    scenario, settings, districts = _scenario(options), _settings(options), options.amplitude_by or options.by
    check_destination(options.out, overwrite=options.overwrite)
    if options.analysis:
        check_analysis_folder(options.analysis, overwrite=options.overwrite)
        check_radius(options.radius)
    with timed("read"):
        study = lucc.open_study(options.study)
        if districts:
            zones_named(study, districts)
        demand = _demand(options, study, settings)
        # Planned before the fit, so that demand that cannot be met is refused at once.
        plan = lucc.plan_run(study, scenario, to=options.to, step=options.step, demand=demand)
    tell([study.notice, *study.notes, *plan.demand.notes])
    idle = idle_levers(study, plan.demand)
    moved = [lever for lever, value in scenario.levers.items() if value != lucc.Scenario().levers[lever]]
    tell(f"{lever} has no effect. {reason}" for lever, reason in idle.items() if lever in moved)
    with timed("fit"):
        model = lucc.fit(study, options.method, by=options.by, settings=settings, potentials=_potentials(options))
    tell(model.notes)
    with timed("prepare"):
        model.prepare()
    with timed("simulate"):
        run = model.start(plan, seed=options.seed).finish()
    lucc.write_run(run, options.out, overwrite=options.overwrite, seconds=seconds)
    if options.analysis:
        lucc.write_analysis(run, options.analysis, zones=districts, radius=options.radius, overwrite=options.overwrite)
    tell([*run.limits, f"Wrote {study.name}, {run.years[0]} to {run.years[-1]}, to {options.out}"])


def _scenario(options: Namespace) -> "Scenario":
    from lucc_core.scenario_file import open_scenario

    scenario = open_scenario(options.scenario)
    for key, text in _pairs(options.set, "--set", "LEVER=VALUE, such as gdp=G3"):
        scenario = scenario.with_text(key, text)
    return scenario


def _demand(options: Namespace, study: "Study", settings: Any) -> "Demand":
    from lucc_core import InputError
    from lucc_core.demand.opening import open_demand
    from lucc_core.methods.fitting import method_named

    if options.demand is not None:
        return open_demand(options.demand, study, unit=options.demand_unit, by=options.by, preset=options.preset)
    if options.preset is not None:
        raise InputError(f"--preset {options.preset} needs the PANCES inputs. Give their .toml file with --demand.")
    return method_named(options.method).demand(study, by=options.by, settings=settings)


def _settings(options: Namespace) -> Any:
    from lucc_core.methods.fitting import method_named

    settings: dict[str, Any] = dict(_pairs(options.train, "--train", "SETTING=VALUE, such as epochs=200"))
    if "transitions" in settings:
        settings["transitions"] = [
            [key.strip() for key in pair.split(":")] for pair in settings["transitions"].split(",")
        ]
    return method_named(options.method).checked(settings)


def _potentials(options: Namespace) -> dict[Any, str] | None:
    from lucc_core import InputError

    potentials: dict[Any, str] = {}
    for classes, path in _pairs(options.potentials, "--potentials", "CLASS=FILE, such as Urban=urban.tif"):
        if (key := tuple(classes.split(":")) if ":" in classes else classes) in potentials:
            raise InputError(f"There are two potentials for {classes}. Remove one.")
        potentials[key] = path
    return potentials or None


def _pairs(given: list[str], option: str, form: str) -> Iterator[tuple[str, str]]:
    from lucc_core import InputError

    for setting in given:
        key, equals, text = setting.partition("=")
        if not equals:
            raise InputError(f"{option} {setting} has no value. Write {form}.")
        yield key.strip(), text
