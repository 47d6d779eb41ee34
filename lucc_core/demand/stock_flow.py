"""Class totals from the user's own Vensim or XMILE model, which PySD runs."""

import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from ..errors import InputError, as_path, suggest
from ..scenario import Scenario
from ..study.history import History
from ..tables.cells import folded
from .base import Demand, Projection, Request, checked_history
from .shares import resize
from .table import Unit, mapped_area

SUFFIXES = (".mdl", ".xmile", ".stmx")
_YEAR_UNITS = {"", "a", "y", "yr", "yrs", "year", "years"}
# A model whose time starts before this counts years from the start map. Any other counts calendar years.
_FIRST_CALENDAR_YEAR = 1000
_ROUNDING = 0.001
_MOST_TIME_STEPS = 100_000


class StockFlowModel(Demand):
    """A system-dynamics model coupled to the map: before each step, its land stocks are set to the map's areas.

    The model is code and is run as such, so open only files that you trust.

    Parameters
    ----------
    path
        A Vensim `.mdl` or an XMILE file, with time in years.
    unit
        Of its areas.
    variables
        By class code or name, the variable that holds its area. By default it is the one named like the class.
        Classes without a variable share the land that is left, in proportion.
    parameters
        Values for constants of the model.
    """

    name = "your own system-dynamics model"

    def __init__(
        self,
        path: Path | str,
        history: History,
        *,
        unit: Unit = "km2",
        variables: Mapping[int | str, str] | None = None,
        parameters: Mapping[str, float] | None = None,
    ) -> None:
        self.path = as_path(path)
        self.history, self.unit, self._parameters = checked_history(history), unit, dict(parameters or {})
        self._km2_per_unit = history.start.km2.sum() / mapped_area(history, unit)
        # PySD writes a .py file beside the model, which could replace one of the user's.
        self._folder = TemporaryDirectory(prefix="lucc-pysd-")
        model = self._translate()
        self._variables = self._match(model.namespace, variables or {})
        for name in sorted(self._parameters.keys() - model.namespace.keys()):
            raise InputError(f"{self.path} has no constant {name!r}. {suggest(name, model.namespace)}")
        self._epoch, self._last_year = self._clock(model)
        stocks = [land for land, name in self._variables.items() if _stock(model, name) is not None]
        fed = ", ".join(history.legend[land].name for land in stocks)
        self.notes = (
            f"The map's areas are fed back into {self.path.name} for: {fed or 'no class, as none is a stock'}.",
        )
        if rest := [land.name for index, land in enumerate(history.legend) if index not in self._variables]:
            self.notes += (f"These classes have no variable, and share the land that is left: {', '.join(rest)}.",)

    @property
    def last_year(self) -> int:
        return self._last_year

    def project(self, scenario: Scenario) -> Projection:
        import pysd
        from pysd.py_backend.output import ModelOutput

        with self._reporting("cannot be started"):
            model = pysd.load(self._script)
            model.set_stepper(ModelOutput(), params=self._parameters, return_columns=list(self._variables.values()))
            self._run_to(model, self.history.start_year)

        def request(from_year: int, to_year: int, areas_km2: np.ndarray) -> Request:
            areas = np.array(areas_km2, float)
            with self._reporting(f"failed on the way to {to_year}"):
                for land, name in self._variables.items():
                    # Not `set_initial_value`: that would also reset the smooths and delays that depend on the stock.
                    if (stock := _stock(model, name)) is not None:
                        stock.update(areas[land] / self._km2_per_unit)
                model.clean_caches()
                self._run_to(model, to_year)
                for land, name in self._variables.items():
                    areas[land] = float(model[name]) * self._km2_per_unit
            return Request(self._balanced(areas, areas_km2.sum(), to_year))

        return request

    def _translate(self) -> Any:
        try:
            import pysd
        except ImportError as error:
            raise InputError(f"Reading {self.path} needs PySD. Install it: pip install pysd") from error
        if self.path.suffix.lower() not in SUFFIXES:
            raise InputError(f"{self.path} is not a Vensim or XMILE model. Use a {', '.join(SUFFIXES)} file.")
        vensim = self.path.suffix.lower() == ".mdl"
        copy = Path(self._folder.name) / ("model.mdl" if vensim else "model.xmile")
        with self._reporting("cannot be read"):
            shutil.copyfile(self.path, copy)
            (pysd.read_vensim if vensim else pysd.read_xmile)(copy, initialize=False)
            self._script = copy.with_suffix(".py")
            # Data files are still found beside the user's model.
            home = f"_root = Path({str(self.path.resolve().parent)!r})"
            source = self._script.read_text("utf-8").replace("_root = Path(__file__).parent", home)
            self._script.write_text(source, "utf-8")
            return pysd.load(self._script)

    def _match(self, namespace: Mapping[str, str], variables: Mapping[int | str, str]) -> dict[int, str]:
        """By class index, the Python name of its variable."""
        legend, known = self.history.legend, {_plain(name): python for name, python in namespace.items()}
        matched = {land: known[_plain(name)] for land, name in enumerate(legend.names) if _plain(name) in known}
        for key, name in variables.items():
            if _plain(name) not in known:
                raise InputError(f"{self.path} has no variable {name!r}. {suggest(name, namespace)}")
            matched[legend.index(key)] = known[_plain(name)]
        if not matched:
            raise InputError(
                f"{self.path} has no variable named like a class. Name its stocks: {', '.join(legend.names)}."
            )
        return matched

    def _clock(self, model: Any) -> tuple[int, int]:
        """The year at the model's time 0, and its last year."""
        start, first, last = self.history.start_year, model.time.initial_time(), model.time.final_time()
        units = getattr(model.components.time_step, "units", None) or ""
        if units.casefold() not in _YEAR_UNITS:
            raise InputError(f"{self.path} counts time in {units!r}. Set its unit of time to Year.")
        epoch = 0 if first >= _FIRST_CALENDAR_YEAR else start - int(first)
        if not first + epoch <= start < last + epoch:
            raise InputError(
                f"{self.path} runs from {first + epoch:g} to {last + epoch:g}. It must start by {start}, the year of "
                "the last map, and end later. Change its initial or final time."
            )
        if (last - first) > _MOST_TIME_STEPS * model.time.time_step():
            raise InputError(f"{self.path} has more than {_MOST_TIME_STEPS:,} time steps. Lengthen its time step.")
        return epoch, int(last + epoch)

    def _run_to(self, model: Any, year: int) -> None:
        steps = (year - self._epoch - model.time()) / model.time.time_step()
        if abs(steps - round(steps)) > 0.01:
            raise InputError(f"No time step of {self.path} ends in {year}. Use a time step that divides a year.")
        model.step(round(steps))

    def _balanced(self, areas: np.ndarray, mapped: float, year: int) -> np.ndarray:
        rest = ~np.isin(np.arange(areas.size), list(self._variables))
        for land in np.flatnonzero(~(areas >= 0))[:1]:
            raise InputError(
                f"{self.path} gives {self.history.legend[land].name} {areas[land] / self._km2_per_unit:,.6g} "
                f"{self.unit} in {year}. Limit its outflows, so that it stays at 0 or more."
            )
        left = mapped - areas[~rest].sum()
        if left < -_ROUNDING * mapped or (left > _ROUNDING * mapped and not rest.any()):
            raise InputError(
                f"The classes of {self.path} sum to {areas[~rest].sum() / self._km2_per_unit:,.6g} {self.unit} in "
                f"{year}, but the mapped area is {mapped / self._km2_per_unit:,.6g}. Check the demand's unit, and "
                "that every flow leaves one class and enters another."
            )
        resize(areas, rest, np.array(left))
        return areas * (mapped / areas.sum())

    @contextmanager
    def _reporting(self, trouble: str) -> Iterator[None]:
        try:
            yield
        except InputError:
            raise
        except Exception as error:  # the user's model can fail in any way
            cause = " ".join(str(error).split())[:300]
            raise InputError(f"{self.path} {trouble}: {cause}. Check that it runs in its own program.") from error


def _stock(model: Any, name: str) -> Any:
    return getattr(model.components, f"_integ_{name}", None)


def _plain(name: str) -> str:
    """Both formats take a space and an underscore for the same."""
    return folded(name.strip('"'))
