"""The three levels of an intensity analysis, with observed and simulated change side by side."""

from collections.abc import Hashable

import holoviews as hv
import numpy as np
import pandas as pd
import panel as pn
import param

from lucc_core import InputError
from lucc_core.assessment import Intensity
from lucc_core.assessment.intensity import CALIBRATION, OBSERVED, SIMULATED, VALIDATION
from lucc_core.errors import suggest

from .bars import MARK_KEY, row_bars
from .chart import Chart, ChartCard, Key
from .controls import dropdown

_COLORS = {CALIBRATION: "#b4c0c7", OBSERVED: "#8496a1", VALIDATION: "#566b78", SIMULATED: "#22b59c"}
_EARLIER = {1: "#d8c9a7", 2: "#b99f6b", 3: "#8c7340"}
"""The colours of calibration intervals, by how many came after them."""
_UNIFORM = (MARK_KEY, "Uniform")


def interval_chart(intensity: Intensity) -> Chart:
    """How fast the land changed in each interval."""
    table = intensity.interval
    rows = table.period.where(table.period != "", table.series)
    bars = _bars(table, table.series + " " + table.period).assign(row=np.arange(len(table)))
    plot = row_bars(intensity, list(rows), bars, xlabel=f"% of the area{_per(intensity)}")
    key = (*((_COLORS[series], series) for series in table.series.unique()), _UNIFORM)
    reading = "A bar past the line is faster than the observed average."
    return Chart("intensity_interval", "Speed of change", reading, plot, table, key, intensity.notice)


def category_chart(intensity: Intensity) -> Chart:
    """Each class's loss and gain, in the last four intervals of calibration and the last of each other series."""
    shown = _latest(intensity.category)
    what = shown.direction.str.capitalize() + " of " + shown["class"].map(class_name)
    plot, key = _two_sided(intensity, shown, "class", what, f"← loss   % of the class{_per(intensity)}   gain →")
    reading = "A bar past its line is active: it outpaces the land as a whole."
    return Chart("intensity_category", "Losses and gains", reading, plot, intensity.category, key, intensity.notice)


def transition_chart(intensity: Intensity, land: Hashable | None = None) -> Chart:
    """What the class `land` loses to and gains from each other class; by default, the class that gained most."""
    land = greatest_gainer(intensity) if land is None else land
    if land not in (classes := classes_of(intensity)):
        raise InputError(f"There is no class {land!r}. {suggest(str(land), map(str, classes))}")
    shown = _latest(intensity.transition[intensity.transition["class"] == land])
    name, other = class_name(land), shown.other.map(class_name).astype(str)
    what = (other + f" → {name}").where(shown.direction == "gain", f"{name} → " + other)
    plot, key = _two_sided(intensity, shown, "other", what, f"← loses to   %{_per(intensity)}   gains from →")
    reading = f"{name} targets a class whose bar passes its line, and avoids the others."
    return Chart("intensity_transition", "Transitions", reading, plot, intensity.transition, key, intensity.notice)


def class_name(land: Hashable) -> str:
    """Maps without a legend label their classes by code."""
    return land if isinstance(land, str) else f"Class {land}"


def classes_of(intensity: Intensity) -> list[Hashable]:
    return intensity.category["class"].drop_duplicates().tolist()


def greatest_gainer(intensity: Intensity) -> Hashable:
    """The class with the largest observed net gain."""
    observed = intensity.category[intensity.category.series != SIMULATED]
    return (
        observed.amount.where(observed.direction == "gain", -observed.amount).groupby(observed["class"]).sum().idxmax()
    )


class IntensityCards(param.Parameterized):
    """Live cards of the three levels: `interval`, `category` and `transition`, the last with a choice of class."""

    land: param.Selector = param.Selector(label="Of")

    def __init__(self, intensity: Intensity) -> None:
        super().__init__()
        self._intensity = intensity
        self.param.land.objects = {class_name(land): land for land in classes_of(intensity)}
        self.land = greatest_gainer(intensity)
        self.interval, self.category = ChartCard(interval_chart(intensity)), ChartCard(category_chart(intensity))
        self.transition = ChartCard(transition_chart(intensity, self.land), controls=[dropdown(self.param.land)])
        self.param.watch(self._show_transitions, "land")

    def draw(self, intensity: Intensity) -> None:
        self._intensity = intensity
        self.interval.draw(interval_chart(intensity))
        self.category.draw(category_chart(intensity))
        self._show_transitions()

    def _show_transitions(self, *_events: param.parameterized.Event) -> None:
        with pn.io.hold():
            self.transition.draw(transition_chart(self._intensity, self.land))


def _per(intensity: Intensity) -> str:
    return " a year" if (intensity.interval.period != "").all() else ""


def _latest(level: pd.DataFrame) -> pd.DataFrame:
    """The intervals that the model learned from, as many as fit, and the last of each other series."""
    age = level.groupby("series").period.transform(lambda periods: periods.nunique() - 1 - periods.factorize()[0])
    shown = level.assign(age=age)
    return shown[age < np.where(level.series == CALIBRATION, len(_EARLIER) + 1, 1)]


def _bars(level: pd.DataFrame, what: pd.Series) -> pd.DataFrame:
    described = zip(level.intensity, level.uniform, level.behavior, strict=True)
    amount = [f"{100 * own:.3g} % against a uniform {100 * even:.3g} %: {side}" for own, even, side in described]
    columns = {"end": 100 * level.intensity, "mark": 100 * level.uniform, "color": level.series.map(_COLORS)}
    return pd.DataFrame(columns).assign(what=what, amount=amount)


def _two_sided(
    intensity: Intensity, level: pd.DataFrame, by: str, what: pd.Series, xlabel: str
) -> tuple[hv.Overlay, Key]:
    """Losses to the left and gains to the right, with a row for each class in the column `by`."""
    labels = (level.series + " " + level.period).str.strip()
    (row, rows), (slot, series) = level[by].factorize(), labels.factorize()
    bars, side = _bars(level, what + ", " + labels), np.where(level.direction == "gain", 1, -1)
    bars = bars.assign(row=row, slot=slot, end=side * bars.end, mark=side * bars.mark)
    bars["color"] = [_EARLIER.get(age, color) for age, color in zip(level.age, bars.color, strict=True)]
    plot = row_bars(
        intensity, [*map(class_name, rows)], bars, xlabel=xlabel, mirrored=True, slim=True, slots=max(len(series), 1)
    )
    short = labels.str.replace("Observed in c", "C").str.replace("Observed in v", "V")
    return plot, (*dict.fromkeys(zip(bars.color, short, strict=True)), _UNIFORM)
