"""Simulate a scenario, and write its maps and tables."""

import time
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

from . import METHOD_NAMES, STUDY_HELP, tell

if TYPE_CHECKING:
    from lucc_core import Demand, Model, SavedScenario, Scenario, Study


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("study", metavar="STUDY", help=STUDY_HELP)
    add("--out", type=Path, required=True, metavar="DIR", help="the folder for the results")
    add("--format", choices=["geotiff", "cog", "zarr"], default="geotiff", help="of the maps; default: %(default)s")
    add("--overwrite", action="store_true", help="replace an earlier run in DIR")
    add("--to", type=int, metavar="YEAR", help="default: the horizon, or the last year of a demand table")
    add("--step", type=int, metavar="YEARS", help="default: 5, or the scenario file's")
    add("--seed", type=int, metavar="N", help="seeds where change is placed; default: 0, or the scenario file's")
    add("--runs", type=int, default=1, metavar="N", help="replicates, for area bands and how often each cell changes")
    add(
        "--scenario", default="baseline", metavar="NAME|FILE", help="slow, harmonious, baseline (default), fast or TOML"
    )
    add(
        "--set",
        action="extend",
        nargs="+",
        default=[],
        metavar="LEVER=VALUE",
        help="rcp, population, gdp, technology, forest_cover, dispersal, horizon or shift.DRIVER; such as gdp=G3, "
        "gdp=4.5, rcp=ssp245 or shift.elevation=-0.5; also coefficients.NAME, costs.FROM.TO and matrix.FROM.TO",
    )
    add("--save-scenario", type=Path, metavar="FILE", help="write the scenario, to repeat this run with --scenario")
    add("--model", type=Path, metavar="FILE", help="a saved model; default: NAME.lucc-model beside a scenario file")
    add("--save-model", type=Path, metavar="FILE", help="write the fitted model, such as NAME.lucc-model")
    add(
        "--demand",
        metavar="FILE|markov",
        help="a table of class totals by year (and by zone), an annual Markov matrix, a Vensim or XMILE model, "
        "or PANCES inputs (.toml); default: the method's own",
    )
    add("--preset", metavar="NAME", help="the scenario for PANCES inputs: BaU, NC, ND, PC or PD")
    add("--demand-unit", choices=["km2", "ha", "cells", "percent"], default="km2", help="default: %(default)s")
    add("--method", choices=METHOD_NAMES, help="ours, or a published one")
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
        help="also write consequences, gains and losses, amplitude, change density, soft potential and Markov matrix",
    )
    add("--device", choices=["auto", "cpu", "cuda"], default="cpu", help="what trains and runs; default: %(default)s")
    add("--scheduler", metavar="ADDRESS", help="a Dask scheduler, whose workers share the map's tiles and the runs")
    add("--amplitude-by", metavar="ZONES", help="the zones of the analysis; default: those of --by, or the first")
    add("--radius", type=int, default=100, metavar="CELLS", help="of the change density; default: %(default)s")


def execute(options: Namespace) -> None:
    from lucc_core import InputError
    from lucc_core.cluster import connect
    from lucc_core.gpu import check_device

    if options.scheduler and options.device == "cuda":
        raise InputError("A scheduler's workers use their CPUs. Remove --scheduler or --device cuda.")
    check_device(options.device)
    with connect(options.scheduler) if options.scheduler else nullcontext() as client:
        _run(options, client)


def _run(options: Namespace, client: Any) -> None:
    import lucc_core as lucc
    from lucc_core.methods.default import NetworkModel
    from lucc_core.saving.analysis import check_analysis_folder
    from lucc_core.saving.export import check_destination
    from lucc_core.simulation.changes import check_radius
    from lucc_core.simulation.conditions import idle_levers
    from lucc_core.simulation.ensemble import check_runs
    from lucc_core.study.regions import zones_named

    seconds: dict[str, float] = {}

    @contextmanager
    def timed(phase: str) -> Iterator[None]:
        began = time.perf_counter()
        yield
        seconds[phase] = time.perf_counter() - began

    saved = lucc.read_scenario(options.scenario)
    options = _completed(options, saved)
    scenario, settings = _scenario(options, saved.scenario), _settings(options)
    check_runs(options.runs)
    _check_saving(options)
    check_destination(options.out, overwrite=options.overwrite)
    if options.analysis:
        check_analysis_folder(options.analysis, overwrite=options.overwrite)
        check_radius(options.radius)
    with timed("read"):
        study = lucc.open_study(options.study)
        model = _saved_model(options, study)
        if districts := options.amplitude_by or (model or options).by:
            zones_named(study, districts)
        demand = _demand(options, study, settings, model)
        # Planned before the fit, so that demand that cannot be met is refused at once.
        plan = lucc.plan_run(study, scenario, to=options.to, step=options.step, demand=demand)
    tell([study.notice, *study.notes, *plan.demand.notes])
    idle = idle_levers(study, plan.demand)
    moved = [lever for lever, value in scenario.levers.items() if value != lucc.Scenario().levers[lever]]
    tell(f"{lever} has no effect. {reason}" for lever, reason in idle.items() if lever in moved)
    device = options.device if client is None else "cpu"
    with timed("fit"):
        model = model or lucc.fit(
            study, options.method, by=options.by, settings=settings, potentials=_potentials(options), device=device
        )
    tell(model.notes)
    with timed("prepare"):
        if client is None:
            model = lucc.on_device(model, options.device)
        elif isinstance(model, NetworkModel) or options.runs == 1:
            model = lucc.on_cluster(model, client)
        model.prepare()
    with timed("simulate"):
        run = model.start(plan, seed=options.seed).finish()
    ensemble = None
    if options.runs > 1:
        with timed("replicate"):
            how = {"to": options.to, "step": options.step, "mapper": lucc.cluster_map(client) if client else map}
            ensemble = lucc.replicate(model, scenario, runs=options.runs, demand=demand, seed=options.seed, **how)
        tell([ensemble.caveat])
    lucc.write_run(
        run, options.out, format=options.format, overwrite=options.overwrite, seconds=seconds, ensemble=ensemble
    )
    if options.save_model:
        lucc.save_model(model, options.save_model, overwrite=options.overwrite)
    if options.save_scenario:
        lucc.save_scenario(run, options.save_scenario, overwrite=options.overwrite)
        tell([options.demand and f"{options.save_scenario} does not hold the demand. Give the same --demand with it."])
    if options.analysis:
        lucc.write_analysis(run, options.analysis, zones=districts, radius=options.radius, overwrite=options.overwrite)
    tell(
        [
            *run.limits,
            *saved.differences(run),
            f"Wrote {study.name}, {run.years[0]} to {run.years[-1]}, to {options.out}",
        ]
    )


def _completed(options: Namespace, saved: "SavedScenario") -> Namespace:
    """The options, with the scenario file's for those that were not given."""
    from lucc_core import InputError
    from lucc_core.saving.scenario_file import model_beside

    defaults: dict[str, Any] = {"seed": saved.run.seed, "step": saved.run.step, "to": saved.run.to}
    fitting = [key for key in ("method", "by", "train", "potentials") if getattr(options, key)]
    if fitting and options.model:
        raise InputError(f"--{fitting[0]} is for fitting a model, and --model gives a fitted one. Remove one of them.")
    if saved.run.model and not fitting and model_beside(options.scenario).is_file():
        defaults["model"] = model_beside(options.scenario)
    same_method = not options.potentials and options.method in (None, saved.run.method)
    defaults |= {"method": saved.run.method, "by": saved.run.by} if same_method else {"method": "default"}
    missing = {key: value for key, value in defaults.items() if getattr(options, key) is None}
    return Namespace(**vars(options) | missing)


def _check_saving(options: Namespace) -> None:
    from lucc_core import InputError
    from lucc_core.saving.export import is_result
    from lucc_core.saving.files import check_free
    from lucc_core.saving.model_file import check_savable

    if options.save_model and options.potentials:
        check_savable("potentials")
    taken = {options.out.resolve(), Path(options.study).resolve()}
    for path in filter(None, [options.save_model, options.save_scenario]):
        check_free(path, overwrite=options.overwrite)
        if path.resolve() in taken or is_result(path.resolve(), options.out.resolve()):
            raise InputError(f"{path} is taken by the study or by another result. Choose another name.")
        taken.add(path.resolve())


def _saved_model(options: Namespace, study: "Study") -> "Model | None":
    from lucc_core import open_model

    if options.model is None:
        return None
    model = open_model(options.model, study)
    tell([f"Using the model in {options.model}"])
    return model


def _scenario(options: Namespace, scenario: "Scenario") -> "Scenario":
    from lucc_core import InputError

    for key, text in _pairs(options.set, "--set", "LEVER=VALUE, such as gdp=G3"):
        scenario = scenario.with_text(key, text)
    if options.demand and (scenario.totals or scenario.matrix):
        raise InputError("The scenario has its own totals or matrix, so --demand would not count. Remove one of them.")
    return scenario


def _demand(options: Namespace, study: "Study", settings: Any, model: "Model | None") -> "Demand":
    from lucc_core import InputError
    from lucc_core.demand.opening import open_demand
    from lucc_core.methods.fitting import method_named

    if options.demand is not None:
        return open_demand(
            options.demand, study, unit=options.demand_unit, by=(model or options).by, preset=options.preset
        )
    if options.preset is not None:
        raise InputError(f"--preset {options.preset} needs the PANCES inputs. Give their .toml file with --demand.")
    return model.demand if model else method_named(options.method).demand(study, by=options.by, settings=settings)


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
