"""Signs that the land-cover maps do not mean what the model will take them to mean."""

from collections.abc import Iterator

import numpy as np

from ..study.findings import Finding, listed
from ..study.legend import OUTSIDE
from ..study.study import Study
from .survey import Survey

USUAL_BACKGROUNDS = (0, -1, -99, -128, -999, 99, 127, 128, 255, 999, 9999, 32767, 65535)
_MATERIAL_SHARE = 0.01
"""A class smaller than this share of the map is too small for its ups and downs to spoil a study."""
_STRAY_CELLS = 50
_FLICKER_FACTOR = 2


def check_maps(study: Study, survey: Survey) -> Iterator[Finding]:
    backgrounds = background_codes(study, survey)
    for code, year in backgrounds.items():
        yield Finding(
            "warning",
            f"landcover.{year}",
            f"In {study.landcover[year].source} the value {code} lies around the edge like a background, but counts "
            f"as land. If it is one, add nodata = [{code}] at the top of the study file. If not, name it in [classes].",
        )
    for check in (_reclassified, _flicker, _unchanged, _rare_classes, _never_grew, _mapped_area, _roles):
        yield from check(study)


def background_codes(study: Study, survey: Survey) -> dict[int, int]:
    """Unnamed codes that frame a map, each with the last year in which it does."""
    found = {}
    for year, cover in survey.covers.items():
        edge = np.concatenate([cover[0], cover[-1], cover[:, 0], cover[:, -1]])
        shares = np.bincount(edge, minlength=OUTSIDE + 1) / edge.size
        for index in np.flatnonzero(shares[:OUTSIDE] >= 0.3).tolist():
            land, here = study.legend[index], cover == index
            others = [other[here] for date, other in survey.covers.items() if date != year]
            # Real land changes a little. A background is the same at every date, or is outside at the others.
            inert = all(np.isin(other, [index, OUTSIDE]).mean() > 0.999 for other in others)
            usual = land.code in USUAL_BACKGROUNDS
            alone = all((other != index).all() for other in others)
            suspect = (usual and (inert or alone or shares[index] > 0.7)) or (inert and shares[index] > 0.9)
            if suspect and land.name == f"Class {land.code}" and land.role == "other":
                found[land.code] = year
    return found


def _reclassified(study: Study) -> Iterator[Finding]:
    from scipy.optimize import linear_sum_assignment  # slow to import

    for earlier, later in study.history.intervals:
        moved, legend = study.history.changes[earlier, later].cells, study.legend
        before, after, material = moved.sum(axis=1), moved.sum(axis=0), _MATERIAL_SHARE * moved.sum()
        _, partner = linear_sum_assignment(moved, maximize=True)
        signs = []
        for index in np.flatnonzero(np.maximum(before, after) > material).tolist():
            name, heir, parent = legend[index].name, int(moved[index].argmax()), int(moved[:, index].argmax())
            stayed = moved[index, index]
            if partner[index] != index and moved[index, partner[index]] > max(0.6 * before[index], material):
                share = moved[index, partner[index]] / before[index]
                signs.append(f"{share:.0%} of {name} becomes {legend[partner[index]].name}")
            elif after[index] == 0 or (stayed < 0.02 * before[index] and moved[index, heir] > 0.9 * before[index]):
                signs.append(f"{name} is gone, mostly to {legend[heir].name}")
            elif before[index] == 0:
                signs.append(f"{name} appears, mostly from {legend[parent].name}")
        if signs:
            yield Finding(
                "warning",
                f"landcover.{later}",
                f"{study.landcover[later].source} looks classified differently from the map of {earlier}: "
                f"{listed(signs)}. The model would learn that as change. If the codes differ between the dates, "
                "give one of the maps a `reclassify` table.",
            )


def _flicker(study: Study) -> Iterator[Finding]:
    """A class flickers if its area swings both ways, or if it moves elsewhere while keeping its size."""
    history = study.history
    tables = np.array([history.changes[interval].cells for interval in history.intervals], float)
    before, after, stayed = tables.sum(axis=2), tables.sum(axis=1), tables.diagonal(axis1=1, axis2=2)
    larger, smaller = np.maximum(before, after), np.minimum(before, after)
    material = larger > _MATERIAL_SHARE * tables.sum(axis=(1, 2))[:, None]
    rises, falls = material & (after > _FLICKER_FACTOR * before), material & (before > _FLICKER_FACTOR * after)
    wanders = material & (stayed < 0.5 * smaller) & ~rises & ~falls
    for index, land in enumerate(study.legend):
        if rises[:, index].any() and falls[:, index].any():
            counts = (f"{history.totals[year].cells[index]:,} in {year}" for year in history.years)
            cause, interval = f"its cells number {listed(counts)}", int(np.flatnonzero((rises | falls)[:, index])[-1])
        elif wanders[:, index].mean() > 0.5:
            interval = int(np.flatnonzero(wanders[:, index])[-1])
            kept = stayed[interval, index] / before[interval, index]
            cause = f"it keeps about its size, but only {kept:.0%} of its cells of {history.years[interval]} stay"
        else:
            continue
        year = history.years[interval + 1]
        yield Finding(
            "warning",
            f"landcover.{year}",
            f"{land.name} flickers, last in {study.landcover[year].source}: {cause}. Unless it is a crop in rotation, "
            "that is misclassification. Merge it with a similar class by `reclassify`, or leave out the worst date.",
        )


def _unchanged(study: Study) -> Iterator[Finding]:
    for earlier, later in study.history.intervals:
        moved, source = study.history.changes[earlier, later].cells, study.landcover[later].source
        if not moved.any():
            message = f"{source} shares no valid cell with the map of {earlier}. Check their CRS, extent and nodata."
            yield Finding("error", f"landcover.{later}", message)
        elif moved.trace() == moved.sum():
            message = f"{source} equals the map of {earlier}, so it shows no change. Check the path and the band."
            yield Finding("warning", f"landcover.{later}", message)


def _rare_classes(study: Study) -> Iterator[Finding]:
    counts = np.array([study.history.totals[year].cells for year in study.years])
    for land, cells in zip(study.legend, counts.T, strict=True):
        name, years = f"{land.name} ({land.code})", [year for year, n in zip(study.years, cells, strict=True) if n]
        if not years:
            yield Finding("note", "classes", f"{name} is in no map. It stays in the legend, with no area.")
        elif len(years) < len(cells):
            yield Finding("note", "classes", f"{name} occurs only in {listed(years)}. At other dates it counts as 0.")
        elif cells.max() < min(_STRAY_CELLS, 0.001 * counts[-1].sum()):
            message = f"{name} has at most {cells.max()} cells. If they are strays, merge them by `reclassify`."
            yield Finding("note", "classes", message)


def _never_grew(study: Study) -> Iterator[Finding]:
    moved = np.sum([study.history.changes[interval].cells for interval in study.history.intervals], axis=0)
    static = (moved.sum(axis=0) == moved.diagonal()) & (study.history.start.cells > 0)
    if names := [study.legend[index].name for index in np.flatnonzero(static).tolist()]:
        yield Finding(
            "note",
            "classes",
            f"{listed(names)} never gained a cell. If demand asks for more, it is placed by where the class occurs.",
        )


def _mapped_area(study: Study) -> Iterator[Finding]:
    history = study.history
    if not study.grid.areas.uniform:
        yield Finding("note", "landcover", "Cells differ in area, so each counts with its true area.")
    for earlier, later in history.intervals:
        common = int(history.changes[earlier, later].cells.sum())
        if apart := int(history.totals[earlier].cells.sum() + history.totals[later].cells.sum()) - 2 * common:
            large = apart > 0.1 * common
            yield Finding(
                "warning" if large else "note",
                f"landcover.{later}",
                f"{apart:,} cells have a class in only one of {study.landcover[later].source} and the map of "
                f"{earlier}. They are left out of learning from that interval."
                + " Check both maps' extent and nodata."
                * large,
            )


def _roles(study: Study) -> Iterator[Finding]:
    if study.legend.with_role("other").all():
        yield Finding(
            "warning",
            "classes",
            "No class in the study file has a role, so the scenario's levers have nothing to act on. "
            "Give classes the roles urban, water, cropland and forest in [classes].",
        )
