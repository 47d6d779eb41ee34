"""A run as one HTML page that has no scripts and asks for nothing, so that it can be mailed and printed."""

import base64
from collections.abc import Iterator
from importlib.metadata import version
from importlib.resources import files
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from jinja2 import Environment, StrictUndefined

from lucc_core import INDICATORS, METHODS, SavedRun, Scenario, consequences
from lucc_core.assessment import Hindcast
from lucc_core.planning.consequences import AnyRun
from lucc_core.saving.export import describe_run
from lucc_core.saving.files import write_whole
from lucc_core.scenario import ASSUMPTIONS, LEVERS

from ..views.layers import ChangeLayer, Layer
from ..views.plotting import INK, darkened, format_km2, format_number
from ..views.sankey import describe_flows, ranked_changes
from .pictures import cover_layer, picture

NO_STUDY = "This report was made without a hindcast, so it cannot say how well the model has predicted the past."
_MAP_PIXELS, _LISTED_FLOWS = 900, 8
_HEADLINES = ("forest_percent", "farmland_lost_km2", "urban_growth_km2", "carbon_change_t")


def write_report(
    run: AnyRun, path: str | Path, *, hindcast: Hindcast | str = NO_STUDY, overwrite: bool = False
) -> Path:
    """Write the page of `report_html`."""
    return write_whole(Path(path), report_html(run, hindcast=hindcast).encode(), overwrite=overwrite)


def report_html(run: AnyRun, *, hindcast: Hindcast | str = NO_STUDY) -> str:
    """Maps, charts, assumptions, the verdict and the data's credit.

    `hindcast` is from `lucc.validate`, or else the sentence that says why there is none.
    """
    study, first, last = run.study, run.years[0], run.years[-1]
    record: dict[str, Any] = run.record if isinstance(run, SavedRun) else describe_run(run)
    scenario, effects, flows = Scenario(**record["scenario"]), consequences(run), run.crosstab(first, last)
    change = ChangeLayer(
        study.legend, lambda: run.cover(first), lambda: run.cover(last), title=f"Change from {first} to {last}"
    )
    areas = run.areas.pivot(index="year", columns="code", values="area_km2")
    trends = [key for key in INDICATORS if key in effects and key != "forest_target_percent"]
    largest = list(zip(*ranked_changes(flows.km2), strict=True))[:_LISTED_FLOWS]
    template = files(__package__).joinpath("report.html").read_text(encoding="utf-8")
    return (
        Environment(autoescape=True, undefined=StrictUndefined)
        .from_string(template)
        .render(
            study=study,
            record=record,
            method=METHODS[record["method"]].label if record["method"] in METHODS else record["method"],
            release=version("lucc-studio"),
            first=first,
            last=last,
            headlines=[
                (*INDICATORS[key], format_number(effects[key].iloc[-1])) for key in _HEADLINES if key in effects
            ],
            maps=[
                (layer.title, _png(run, layer)) for layer in (cover_layer(run, first), cover_layer(run, last), change)
            ],
            change_note=change.palette.note,
            areas=[_trend(areas[land.code], land.name, "km²", darkened(land.color, 0.4)) for land in study.legend],
            effects=[_trend(effects[key], *INDICATORS[key], INK) for key in trends],
            flows_summary=describe_flows(flows, study.legend),
            flows=[
                (study.legend[int(a)].name, study.legend[int(b)].name, format_km2(flows.km2[a, b])) for a, b in largest
            ],
            settings=list(_settings(scenario)),
            hindcast=hindcast,
            notes=[note for note in (*record["notes"], *record["model_notes"]) if note != study.notice],
        )
    )


def _png(run: AnyRun, layer: Layer) -> str:
    content = BytesIO()
    picture(run.study, layer, pixels=_MAP_PIXELS).save(content, "PNG")
    return base64.b64encode(content.getvalue()).decode()


def _trend(series: pd.Series, label: str, unit: str, color: str) -> dict[str, Any]:
    """A line in a box of 100 × 40, on a scale that includes zero."""
    years, values = series.index.to_numpy(), series.to_numpy(float)
    low, high = min(values.min(), 0), max(values.max(), 0)
    xs, ys = 100 * (years - years[0]) / (np.ptp(years) or 1), 40 * (high - np.append(values, 0)) / (high - low or 1)
    points = " ".join(f"{x:.1f},{y:.1f}" for x, y in zip(xs, ys, strict=False))
    ends = f"{format_number(values[0])} → {format_number(values[-1])} {unit}"
    return {"label": label, "color": color, "points": points, "zero": f"{ys[-1]:.1f}", "ends": ends}


def _settings(scenario: Scenario) -> Iterator[tuple[str, str]]:
    for key in (*LEVERS, "dispersal"):
        lever, value = scenario.param[key], getattr(scenario, key)
        pattern = isinstance(value, str) and lever.patterns[value] + f" (pattern {value})" * bool(lever.bounds)
        yield lever.label or key, pattern or f"{value:g} ({lever.unit})"
    if scenario.horizon:
        yield "Horizon", str(scenario.horizon)
    for drawing in scenario.drawings:
        given = {key: value for key, value in drawing.settings.items() if key not in ("name", "geometry")}
        yield f"Drawing “{drawing.name}”", _spelled(given)
    for key in ("shift", *ASSUMPTIONS):
        if edited := getattr(scenario, key):
            yield f"Edited {key}", _spelled(edited)


def _spelled(value: object) -> str:
    if isinstance(value, dict):
        return "; ".join(
            f"{key} ({_spelled(part)})" if isinstance(part, dict) else f"{key}: {_spelled(part)}"
            for key, part in value.items()
        )
    return ", ".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
