"""The study that a saved run was made from, and the hindcast of its method there."""

from contextlib import suppress
from pathlib import Path

from ..assessment.hindcast import Hindcast, validate
from ..errors import InputError
from ..methods.fitting import METHODS
from ..study.derived import Stored
from ..study.filling import Filled
from ..study.opening import BUILT_IN_CELL_METRES, open_study
from ..study.places import places_with
from ..study.study import Study
from .saved_run import SavedRun


def hindcast_of(run: SavedRun, study_file: str | None = None) -> Hindcast | str:
    """The hindcast, or a sentence that says why there is none. Without `study_file`, the study is looked for."""
    if (study := open_study(study_file) if study_file else _find_study(run)) is None:
        return "The run's study was not found, or has changed. For a verdict, give it to lucc report (--study)."
    if (rederived := _rederived_drivers(run, study)) is None:
        raise InputError(
            f"{study_file} has other maps or drivers than the run was made from. Give that study, or leave out --study."
        )
    if run.record["method"] not in METHODS:
        return "The run used its maker's own potentials or learner, which the report cannot fit again."
    try:
        settings = METHODS[run.record["method"]].restored(run.record.get("settings"))
        hindcast = validate(study, method=run.record["method"], by=run.record["by"], settings=settings)
    except ValueError as error:
        return f"The hindcast failed: {error}"
    if rederived:
        hindcast.notes += (
            f"Since the run, the release or the files from which these drivers are derived have changed: "
            f"{', '.join(rederived)}. The hindcast uses them as they are now.",
        )
    return hindcast


def _find_study(run: SavedRun) -> Study | None:
    nearby = [folder / "study.toml" for folder in (Path.cwd(), *run.folder.resolve().parents[:2])]
    known = places_with(run.record["inputs"]["landcover"][str(run.years[0])])
    places: list[Path | str] = [path for path in dict.fromkeys([*nearby, *known]) if path.is_file()]
    if run.study.synthetic and "zhejiang" in run.study.name.casefold():
        places += [name for name, metres in BUILT_IN_CELL_METRES.items() if metres == run.study.grid.transform.a]
    next_best = None
    for place in places:
        with suppress(InputError):
            if (rederived := _rederived_drivers(run, study := open_study(place))) == []:
                return study
            next_best = next_best or (study if rederived else None)
    return next_best


def _rederived_drivers(run: SavedRun, study: Study) -> list[str] | None:
    """The derived drivers that differ from the run's, or None if other inputs do.

    A derived layer's hash includes the code that made it, so it alone may change with the release.
    """
    inputs, maps = run.record["inputs"], {str(year): layer.digest for year, layer in study.landcover.items()}
    if maps != inputs["landcover"] or study.drivers.keys() != inputs["drivers"].keys():
        return None
    changed = {name: driver.layer for name, driver in study.drivers.items() if driver.digest != inputs["drivers"][name]}
    derived = all(isinstance(one.unfilled if isinstance(one, Filled) else one, Stored) for one in changed.values())
    return list(changed) if derived else None
