"""Check a study, and tell everything that was found."""

import textwrap
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

import pandas as pd

from ..demand.system_dynamics import SystemDynamics
from ..study.findings import Finding, Findings, Level
from ..study.opening import builder_of
from ..study.study import Study
from .layers import check_layers
from .maps import check_maps
from .survey import Survey, survey_study

_TEXT_WIDTH = 110
_UNITS = {"metre": "m", "degree": "degrees"}


@dataclass(frozen=True, repr=False, eq=False)
class Report:
    """What `check_study` found. It shows itself in a notebook, and `print` gives it as text.

    Attributes
    ----------
    findings
        Errors, then warnings, then notes.
    study
        The study without its faulty parts, or None if its land cover cannot be read.
    """

    findings: tuple[Finding, ...]
    study: Study | None = None
    survey: Survey | None = None

    @property
    def ok(self) -> bool:
        """Whether there is no error. There may be warnings."""
        return all(finding.level != "error" for finding in self.findings)

    @property
    def summary(self) -> str:
        counts = Counter(finding.level for finding in self.findings)
        return ", ".join(f"{counts[level]} {level}{'s' * (counts[level] != 1)}" for level in get_args(Level))

    @property
    def counts(self) -> pd.DataFrame:
        """Cells, with a row for each class and a column for each date."""
        if self.study is None or self.survey is None:
            return pd.DataFrame()
        cells = {year: self.study.history.totals[year].cells for year in self.study.years}
        return pd.DataFrame(cells, index=pd.Index(self.study.legend.codes, name="code"))

    @property
    def facts(self) -> list[str]:
        """A few lines on what will be read."""
        if (study := self.study) is None or self.survey is None:
            return []
        grid = study.grid
        crs = (grid.crs.to_string() if grid.crs.to_authority() else "a CRS without a code") if grid.crs else "no CRS"
        unit = grid.crs.units_factor[0] if grid.crs else "metre"
        size = f"{grid.transform.a:g} × {-grid.transform.e:g} {_UNITS.get(unit, unit)}"
        layers = {
            "Drivers": study.drivers,
            "Zones": [f"{name} ({len(zones.names)})" for name, zones in study.zones.items()],
            "Restrictions": [area.name for area in study.rules.restrictions],
            "Carbon pools": [] if study.carbon_t_per_ha is None else list(map(str, study.carbon_t_per_ha)),
        }
        lines = [
            study.notice,
            f"{grid.height:,} × {grid.width:,} cells of {size} in {crs}; "
            f"{study.history.start.km2.sum():,.2f} km² mapped in {study.start_year}",
            *(f"{kind}: {', '.join(names)}" for kind, names in layers.items() if names),
            study.credit,
        ]
        return list(filter(None, lines))

    def __repr__(self) -> str:
        parts = []
        if self.study and self.survey:
            classes = self.study.legend.to_frame()[["name", "role"]].join(self.counts.map("{:,}".format))
            parts += ["\n".join([self.study.name, *self.facts]), classes.reset_index().to_string(index=False)]
        for finding in self.findings:
            lines = textwrap.wrap(finding.message, _TEXT_WIDTH, break_long_words=False, break_on_hyphens=False)
            parts.append("\n    ".join([f"{finding.level.upper()} {finding.key}".strip(), *lines]))
        return "\n\n".join([*parts, self.summary])

    def _repr_html_(self) -> str:
        from .page import report_html

        return report_html(self)


def check_study(study: Study | str | Path) -> Report:
    """Every problem of a study at once, those that stop it from opening included. Bad input raises nothing.

    Examples
    --------
    >>> print(check_study("no/such/study.toml").summary)
    1 error, 0 warnings, 0 notes
    """
    findings, opened, survey = Findings(), None, None
    with findings.catching(""):
        if isinstance(study, Study):
            findings.extend((opened := study).findings)
        else:
            builder = builder_of(study)
            opened = builder.build()
            findings.extend(builder.findings)
        if opened:
            survey = survey_study(opened, findings)
            findings.extend([*check_maps(opened, survey), *check_layers(opened, survey)])
            with findings.catching("demand"):
                if opened.demand_preset or opened.statistics is not None:
                    SystemDynamics(opened.history, preset=opened.demand_preset, statistics=opened.statistics)
    return Report(tuple(sorted(findings, key=lambda finding: get_args(Level).index(finding.level))), opened, survey)
