"""An assessment as files: its tables, its map of agreement, and one page that needs no server or network."""

import warnings
from dataclasses import replace
from pathlib import Path

import holoviews as hv
from bokeh.embed import components
from bokeh.resources import Resources
from rasterio.errors import NotGeoreferencedWarning

from lucc_core import InputError
from lucc_core.assessment import COMPONENT_LABELS, Assessment
from lucc_core.errors import as_path
from lucc_core.saving.files import write_whole
from lucc_core.saving.geotiff import classes_geotiff_bytes
from lucc_core.study.legend import Legend

from .views.agreement import COLORS, PALETTE, AgreementLayer
from .views.assessment import verdict_markup
from .views.card import STYLESHEET, markup
from .views.chart import Chart, csv_bytes, key_markup
from .views.intensity import category_chart, class_name, classes_of, interval_chart, transition_chart
from .views.map import RasterMap
from .views.merit import block_error_chart, components_chart, resolution_chart

_MAP_PIXELS = 1200
_PAGE_STYLE = """
body { background: var(--ground); font: 15px/1.35 Helvetica, Arial, sans-serif; }
body { margin: 0 auto; max-width: 85em; padding: 1em; }
main { display: grid; gap: 1em; grid-template-columns: repeat(auto-fit, minmax(min(32em, 100%), 1fr)); }
header, section { background: white; border-radius: 8px; padding: 1em; }
header { margin-bottom: 1em; }
h2 { white-space: normal; }
p { margin: 0.3em 0; }
section p { color: var(--muted); }
section > div { height: 26em; }
section:is(.components, .intensity_interval) > div { height: 11em; }
a { color: var(--accent); }
section.agreement { grid-column: 1 / -1; }
section.agreement > div { height: 42em; }
ul { text-align: center; }
li { display: inline-block; margin: 0 0.5em; }
i { display: inline-block; height: 1em; margin-right: 0.4em; vertical-align: -0.15em; width: 1em; }
"""


def write_assessment(assessment: Assessment, folder: str | Path, *, overwrite: bool = False) -> Path:
    """Write `assessment.html`, `agreement.tif` and a CSV file for each table into `folder`. Returns the page's path."""
    folder, charts = as_path(folder), _charts(assessment)
    tables = {chart.name: chart.table for chart in charts}
    for name in ("by_class", "by_transition", "by_zone", "confusion", "class_accuracy", "quantity_exchange_shift"):
        tables[name] = getattr(assessment, name)
    files = {f"{name}.csv": csv_bytes(table, assessment.notice) for name, table in tables.items() if table is not None}
    files |= {
        "agreement.tif": _agreement_geotiff(assessment),
        "assessment.html": _page(assessment, charts).encode(),
    }
    if not overwrite and (taken := [name for name in files if (folder / name).exists()]):
        raise InputError(
            f"{folder} already holds {taken[0]}. Choose another folder, or ask to overwrite (--overwrite)."
        )
    for name, content in files.items():
        write_whole(folder / name, content, overwrite=overwrite)
    return folder / "assessment.html"


def _agreement_geotiff(assessment: Assessment) -> bytes:
    styles = ({"name": name, "color": color} for name, color in zip(COMPONENT_LABELS, COLORS, strict=True))
    legend = Legend.describe([], dict(enumerate(styles)))
    with warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning):
        return classes_geotiff_bytes(
            assessment.maps.grid, legend, lambda rows: assessment.agreement[rows], notice=assessment.notice
        )


def _charts(assessment: Assessment) -> list[Chart]:
    intensity = assessment.intensity
    still = RasterMap(assessment.maps, AgreementLayer(assessment)).still(_MAP_PIXELS)
    return [
        Chart("agreement", "Hits and errors", PALETTE.note, still, assessment.components, PALETTE.key),
        components_chart(assessment),
        interval_chart(intensity),
        resolution_chart(assessment),
        block_error_chart(assessment),
        category_chart(intensity),
        *(
            replace(transition_chart(intensity, land), title=f"Transitions of {class_name(land)}")
            for land in classes_of(intensity)
        ),
    ]


def _page(assessment: Assessment, charts: list[Chart]) -> str:
    script, places = components([hv.render(chart.plot) for chart in charts])
    heading = '<section class="{0}"><h2>{1}</h2><p>{2} <a href="{0}.csv">Table</a></p>'
    sections = "".join(
        f"{markup(heading, chart.name, chart.title, chart.reading)}<div>{place}</div>{key_markup(chart.key)}</section>"
        for chart, place in zip(charts, places, strict=True)
    )
    # Not `render_js`, which would link to the scripts that Panel has registered.
    bokeh = "".join(f"<script>{code}</script>" for code in Resources("inline", components=["bokeh"]).js_raw)
    notice = markup("<p><mark>{}</mark></p>", assessment.notice) if assessment.notice else ""
    return (
        '<!DOCTYPE html><html lang="en"><head><meta charset="utf-8"><title>Assessment</title>'
        f'<link rel="icon" href="data:,"><style>{STYLESHEET.replace(":host {", ":root {", 1)}{_PAGE_STYLE}</style>'
        f"{bokeh}</head>"
        f"<body><header>{verdict_markup(assessment)}{notice}</header><main>{sections}</main>{script}</body></html>"
    )
