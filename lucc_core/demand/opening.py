"""The demand that a word or a file stands for."""

from pathlib import Path

from ..errors import InputError
from ..study.study import Study
from ..tables import read_table
from .base import Demand
from .markov import Markov
from .pances import PRESETS, Pances
from .stock_flow import SUFFIXES, StockFlowModel
from .table import TotalsTable, Unit
from .zonal import ZonalDemand, zone_column


def open_demand(
    source: str | Path, study: Study, *, unit: Unit = "km2", by: str | None = None, preset: str | None = None
) -> Demand:
    """A demand from "markov" or from a file.

    A `.toml` file holds PANCES inputs, for the scenario `preset`. A Vensim or XMILE file is run as code. A table
    holds totals by year, and by zone if a column names zones, or an annual Markov matrix if a column is headed `from`.
    With `by`, "markov" is a chain for each of those zones.
    """
    path = Path(source)
    if path.suffix.lower() == ".toml":
        if preset is None:
            raise InputError(f"{path} needs a PANCES scenario. Give a preset (--preset): {', '.join(PRESETS)}.")
        return Pances(path, study.history, preset=preset)
    if preset is not None:
        raise InputError(f"The preset {preset!r} is for PANCES inputs. Give their .toml file as the demand.")
    if source == "markov":
        return Markov(study.history) if by is None else ZonalDemand.each(study, by, lambda zone: Markov(zone.history))
    if path.suffix.lower() in SUFFIXES:
        return StockFlowModel(path, study.history, unit=unit)
    table = read_table(path, heading="year")
    if table.find("year") is None and table.find("from") is not None:
        return Markov(study.history, matrix=path)
    if zone_column(table, study) is not None:
        return ZonalDemand.from_table(table, study, by=by, unit=unit)
    return TotalsTable(table, study.history, unit=unit)
