"""A report as plain HTML for a notebook. It has no scripts, and all text from users' files is escaped."""

from html import escape

from ..display import inert, thumbnails
from ..study.legend import Legend
from .report import Report

_LEVEL_COLORS = {"error": "#d0382b", "warning": "#b7791f", "note": "#718096"}
_LEFT = 'style="text-align:left;vertical-align:top"'


def report_html(report: Report) -> str:
    parts = []
    if (study := report.study) and report.survey:
        parts += [
            f"<h3>{escape(study.name)}</h3><p>{'<br>'.join(map(escape, report.facts))}</p>",
            thumbnails(study, report.survey.covers),
            _legend(report, study.legend),
        ]
    rows = (
        f'<tr><td {_LEFT}><b style="color:{_LEVEL_COLORS[finding.level]}">{finding.level}</b></td>'
        f"<td {_LEFT}><code>{escape(finding.key)}</code></td><td {_LEFT}>{escape(finding.message)}</td></tr>"
        for finding in report.findings
    )
    parts.append(f"<p><b>{report.summary}</b></p><table>{''.join(rows)}</table>")
    return inert("".join(parts))


def _legend(report: Report, legend: Legend) -> str:
    counts = report.counts
    header = "".join(f"<th>Cells in {year}</th>" for year in counts)
    rows = (
        f'<tr><td>{land.code}</td><td {_LEFT}><span style="color:{escape(land.color)}">■</span> {escape(land.name)}'
        f"</td><td {_LEFT}>{land.role}</td>{''.join(f'<td>{cells:,}</td>' for cells in counts.loc[land.code])}</tr>"
        for land in legend
    )
    return f"<table><tr><th>Code</th><th {_LEFT}>Class</th><th {_LEFT}>Role</th>{header}</tr>{''.join(rows)}</table>"
