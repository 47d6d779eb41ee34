"""A report as plain HTML for a notebook. It has no scripts, and all text from users' files is escaped."""

import base64
import io
from html import escape

import numpy as np
from PIL import Image

from ..study.legend import OUTSIDE, Legend
from .report import Report

_THUMBNAIL_PIXELS = 180
_LEVEL_COLORS = {"error": "#d0382b", "warning": "#b7791f", "note": "#718096"}
_LEFT = 'style="text-align:left;vertical-align:top"'


def report_html(report: Report) -> str:
    parts = []
    if (study := report.study) and report.survey:
        aspect = abs(study.grid.transform.e / study.grid.transform.a)
        maps = (
            f'<figure style="margin:0;text-align:center">{_thumbnail(cover, study.legend, year, aspect)}'
            f"<figcaption>{year}</figcaption></figure>"
            for year, cover in report.survey.covers.items()
        )
        parts += [
            f"<h3>{escape(study.name)}</h3><p>{'<br>'.join(map(escape, report.facts))}</p>",
            f'<div style="display:flex;flex-wrap:wrap;gap:12px">{"".join(maps)}</div>',
            _legend(report, study.legend),
        ]
    rows = (
        f'<tr><td {_LEFT}><b style="color:{_LEVEL_COLORS[finding.level]}">{finding.level}</b></td>'
        f"<td {_LEFT}><code>{escape(finding.key)}</code></td><td {_LEFT}>{escape(finding.message)}</td></tr>"
        for finding in report.findings
    )
    parts.append(f"<p><b>{report.summary}</b></p><table>{''.join(rows)}</table>")
    # Notebooks would set text between two dollar signs as mathematics.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _legend(report: Report, legend: Legend) -> str:
    counts = report.counts
    header = "".join(f"<th>Cells in {year}</th>" for year in counts)
    rows = (
        f'<tr><td>{land.code}</td><td {_LEFT}><span style="color:{escape(land.color)}">■</span> {escape(land.name)}'
        f"</td><td {_LEFT}>{land.role}</td>{''.join(f'<td>{cells:,}</td>' for cells in counts.loc[land.code])}</tr>"
        for land in legend
    )
    return f"<table><tr><th>Code</th><th {_LEFT}>Class</th><th {_LEFT}>Role</th>{header}</tr>{''.join(rows)}</table>"


def _thumbnail(cover: np.ndarray, legend: Legend, year: int, aspect: float) -> str:
    shape = np.array([cover.shape[1], cover.shape[0] * aspect])
    width, height = np.maximum(shape * _THUMBNAIL_PIXELS / shape.max(), 1).astype(int).tolist()
    image = Image.fromarray(cover).resize((width, height), Image.Resampling.NEAREST)
    image.putpalette(b"".join(bytes.fromhex(color[1:]) for color in legend.colors).ljust(3 * (OUTSIDE + 1), b"\0"))
    image.save(png := io.BytesIO(), "PNG", transparency=OUTSIDE)
    return f'<img alt="Land cover in {year}" src="data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}">'
