"""Draft a study, try it, and leave out what does not work."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from ..checking.layers import odd_value
from ..checking.leaks import LEAK_OVERLAP, strongest_leak
from ..checking.maps import background_codes
from ..checking.survey import Survey, survey_study
from ..errors import InputError, as_path
from ..saving.files import check_writable, write_whole
from ..study.building import Builder
from ..study.findings import Findings, listed
from ..study.layers import RasterFile
from ..study.lookups import read_classes
from ..study.study import Study
from ..tables import read_table
from .dates import landcover_by_year
from .document import Document, Line
from .inventory import Found, Inventory, take_inventory
from .layers import add_rasters, add_vectors, tables_naming
from .styles import Styles, guess_role, styles_of

_LEGEND = r"legend|class|land_?(use|cover)|lulc|lookup|(?<![a-z])(lu|lc)(?![a-z])|categor|图例|地类"
_NO_CLASS = ("no data", "nodata", "background")


def draft_study(folder: str | Path, *, overwrite: bool = False) -> Path:
    """Write a commented `study.toml` for the maps in `folder` and its subfolders, and return its path.

    What is only guessed is marked GUESS. A layer that cannot be used, or gives away a later map, is written as a
    comment with the reason.
    """
    folder = as_path(folder).absolute()
    path = folder / "study.toml"
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Give the folder that holds the maps.")
    if path.exists() and not overwrite:
        raise InputError(f"{path} exists already. Move it away, or ask to overwrite it (--overwrite).")
    check_writable(folder)
    return write_whole(path, str(_draft(folder)).encode(errors="replace"), overwrite=overwrite)


def _draft(folder: Path) -> Document:
    inventory, document = take_inventory(folder), Document()
    if not (maps := landcover_by_year(inventory.rasters)):
        classified = listed(found.entry["path"] for found in inventory.rasters if found.codes) or "none"
        raise InputError(
            f"{folder} has no two land-cover maps with a year in their names. Rasters of whole numbers: {classified}. "
            "Name the maps like cover_2010.tif, or write the study.toml by hand."
            + "".join(f"\n  Not read: {problem}" for problem in inventory.unreadable)
        )
    document.add("", "name", folder.resolve().name)
    document.add("", "credit", "", "Who made the maps. Reports and exported maps show it")
    document.remarks[""] = [f"Not read: {problem}" for problem in inventory.unreadable]
    for year, found in maps.items():
        document.add("landcover", year, found.entry, "GUESS: land cover, of the year in its name")
    _add_georeference(document, maps, inventory)
    others = [found for found in inventory.rasters if found not in maps.values()]
    add_rasters(document, others, inventory.tables, folder, max(maps))
    add_vectors(document, inventory.vectors, folder)
    codes = sorted({code for found in maps.values() for code in found.codes or ()})
    styles, sources = _styles(list(maps.values()), codes, inventory.tables)
    backgrounds = _try_out(document, folder, styles)
    _add_classes(document, [code for code in codes if code not in backgrounds], styles, sources)
    return document


def _add_georeference(document: Document, maps: Mapping[int, Found], inventory: Inventory) -> None:
    grids = [found.layer.grid for found in maps.values() if found.layer]
    grid = grids[-1]
    if all(one.transform.is_identity for one in grids):
        document.add("", "cell_size", 30, "GUESS: the maps have no coordinates. Enter a cell's width in metres")
    elif not any(one.crs for one in grids):
        twins = (one for one in inventory.rasters if one.layer and one.layer.grid.crs and grid.matches(one.layer.grid))
        if (twin := next(twins, None)) and twin.layer and twin.layer.grid.crs:
            document.add("", "crs", twin.layer.grid.crs.to_string(), f"GUESS: as in {twin.entry['path']}")
        elif grid.looks_like_degrees:
            document.add("", "crs", "EPSG:4326", "GUESS: the maps have no CRS, and seem to be in degrees")


def _styles(maps: Sequence[Found], codes: Sequence[int], tables: Sequence[Path]) -> tuple[Styles, list[str]]:
    """The first name and the first colour on offer for each code, and where they came from."""
    # A legend seldom lists the background.
    named = [code for code in codes if code not in (0, 255)]
    legends = map(read_table, tables_naming(named, tables, _LEGEND))
    offers = [(table.source, read_classes(table, codes).classes) for table in legends]
    offers += [
        offer for found in reversed(maps) if isinstance(found.layer, RasterFile) for offer in styles_of(found.layer)
    ]
    styles: Styles = {code: {} for code in codes}
    sources = []
    for source, offered in offers:
        merged = {code: offered.get(code, {}) | style for code, style in styles.items()}
        if merged != styles:
            styles = merged
            sources.append(source)
    return styles, sources


def _try_out(document: Document, folder: Path, styles: Styles) -> list[int]:
    """Open the draft and mend what the check finds. Returns the codes that it took for background."""
    study, findings = _open(document, folder)
    if study is None or any(error.key.startswith("landcover") for error in findings.errors):
        document.remarks["landcover"] = [f"To correct: {error.message}" for error in findings.errors]
        return []
    survey = survey_study(study, findings)
    framing = background_codes(study, survey)
    blank = {code for code, style in styles.items() if style.get("name", "").casefold() in _NO_CLASS}
    if backgrounds := sorted({code for code in framing if "name" not in styles.get(code, {})} | blank):
        document.add("", "nodata", backgrounds, "GUESS: background, not a class")
        study, findings = _open(document, folder)
        if study is None:
            return backgrounds
        survey = survey_study(study, findings)
    for line in document.lines:
        if errors := [error for error in findings.errors if f"{error.key}.".startswith(f"{line.full_key}.")]:
            line.switch_off(errors[0].message.replace(f"{folder}/", ""))
        elif line.section == "drivers" and line.active:
            _review_driver(line, study, survey, document)
    return backgrounds


def _open(document: Document, folder: Path) -> tuple[Study | None, Findings]:
    builder = Builder(document.settings, folder, source="the draft")
    return builder.build(), builder.findings


def _review_driver(line: Line, study: Study, survey: Survey, document: Document) -> None:
    if not (sampled := survey.layers.get(line.full_key) or survey.layers.get(f"{line.full_key}_north")):
        return
    leak = strongest_leak(study, survey, sampled.values)
    if sampled.holes == study.history.start.cells.sum():
        line.switch_off("it has no value inside the study area.")
    elif leak.overlap > LEAK_OVERLAP and "years" not in line.value:
        line.switch_off(f"it gives away where {leak.class_name} gained by {leak.year}.")
    elif not line.value.keys() & {"categorical", "derive"} and (odd := odd_value(sampled.values)) is not None:
        for other in document.lines:  # slope may be derived from the same file
            if other.section == "drivers" and other.value["path"] == line.value["path"]:
                other.value = other.value | {"nodata": [int(odd)]}
                other.remark = (f"{other.remark};" if other.remark else "GUESS:") + f" {odd:g} means no data"
        for year, entry in line.value.get("years", {}).items():
            line.value["years"][year] = (entry if isinstance(entry, dict) else {"path": entry}) | {"nodata": [int(odd)]}


def _add_classes(document: Document, codes: Sequence[int], styles: Styles, sources: Sequence[str]) -> None:
    document.remarks["classes"] = [f"From {listed(sources)}." if sources else "No names were found. Enter them."]
    names = [styles[code].get("name", "").casefold() for code in codes]
    colors = [styles[code].get("color") for code in codes]
    for code in codes:
        style, remark = styles[code], ""
        name = style.get("name", f"Class {code}")
        entry = {"name": f"{name} ({code})" if names.count(name.casefold()) > 1 else name}
        if (role := style.get("role") or guess_role(name)) != "other":
            entry["role"], remark = role, "" if "role" in style else "GUESS: the role"
        # Two classes in one colour could not be told apart on a map.
        if "color" in style and colors.index(style["color"]) == codes.index(code):
            entry["color"] = style["color"]
        document.add("classes", code, entry, remark)
