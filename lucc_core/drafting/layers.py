"""What the other rasters and the vector layers are for, judged by their names and values."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from ..checking.layers import YEAR
from ..errors import InputError
from ..study.lookups import read_classes
from ..tables.cells import is_number
from .document import Document
from .inventory import Found, snake_case

_RESTRICTED = r"restrict|protect|reserve|constraint|exclu|conserv|(?<![a-z])parks?(?![a-z])|限制|保护"
_BOUNDARY = r"boundary|(?<![a-z])(aoi|roi)(?![a-z])|study_?area|outline|边界"
_ZONES = r"zone|zoning|district|admin|planning|region|county|counties|municip|行政|分区"
_CATEGORIES = r"soil_?(type|class)?(?!.*(depth|ph|carbon|moist))|geolog|litho|type|class|categor|tenure|土壤"
_ELEVATION = r"(?<![a-z])(dem|dtm|srtm)(?![a-z])|elev|altitud|高程"
_DISTANCE = r"dis(t(?!rict)|_?to|_)|prox|距离"


def add_rasters(document: Document, rasters: Sequence[Found], tables: Sequence[Path], folder: Path, last: int) -> None:
    """`last` is the year of the last land-cover map."""
    drivers: dict[str, list[Found]] = defaultdict(list)
    for found, name in zip(rasters, _short_names(rasters), strict=True):
        if found.codes and len(found.codes) <= 2 and found.codes <= {0, 1, 255} and not found.mentions(_DISTANCE):
            _add_mask(document, found, name)
        elif found.codes and found.mentions(_ZONES) and not found.mentions(_DISTANCE):
            names = next(tables_naming(found.codes, tables, _ZONES), None)
            entry = found.entry | ({"names": names.relative_to(folder).as_posix()} if names else {})
            document.add("zones", name, entry, "GUESS: zones" + ", and their names" * bool(names))
        else:
            drivers[name].append(found)
    for name, series in drivers.items():
        if len(series) > 1 and len({found.year for found in series} - {None}) == len(series):
            by_year = {found.year or 0: found for found in series}
            present = by_year[max((year for year in by_year if year <= last), default=min(by_year))]
            kind, _ = _kind(present)
            years = {year: _plain(found.entry) for year, found in sorted(by_year.items())}
            document.add("drivers", name, present.entry | kind | {"years": years}, "GUESS: one driver at several dates")
        else:
            for found in series:
                kind, remark = _kind(found)
                document.add("drivers", name, found.entry | kind, remark)
    heights = [found for found in rasters if found.mentions(_ELEVATION) and not found.mentions("aspect|shade")]
    if heights and not any(found.mentions("slope|坡度") for found in rasters):
        document.add("drivers", "slope", heights[0].entry | {"derive": "slope"}, "GUESS: this is elevation in metres")


def _plain(entry: dict[str, Any]) -> Any:
    return entry if len(entry) > 1 else entry["path"]


def _short_names(found: Sequence[Found]) -> list[str]:
    """Titles without their years, and without the words that all begin with."""
    words = [snake_case(YEAR.sub("", one.title)).split("_") for one in found]
    common = 0
    while len(words) > 1 and all(len(title) > common + 1 and title[common] == words[0][common] for title in words):
        common += 1
    return ["_".join(title[common:]) or "layer" for title in words]


def _kind(found: Found) -> tuple[dict[str, bool], str]:
    if found.mentions("aspect|坡向") and found.layer:
        middle = found.layer.grid.height // 2
        if (found.layer.read(slice(middle, middle + 1)) > 180).any():
            return {"circular": True}, "GUESS: a direction in degrees"
    quantity = found.mentions(f"{_ELEVATION}|{_DISTANCE}|slope|pop|shade|temp|rain|prec|gdp")
    if found.codes and not quantity and (found.mentions(_CATEGORIES) or len(found.codes) <= 12):
        return {"categorical": True}, "GUESS: categories, not a quantity"
    return {}, ""


def _add_mask(document: Document, found: Found, name: str) -> None:
    assert found.layer and found.codes
    if found.mentions(_BOUNDARY) and "boundary" not in document.settings:
        document.add("", "boundary", found.entry, "GUESS: the study area")
        return
    if found.mentions("road|rail|highway|道路|铁路"):
        document.add("drivers", name, found.entry | {"categorical": True}, "GUESS: present or absent")
        return
    counts = dict.fromkeys(found.codes, 0)
    for rows in found.layer.grid.strips:
        values = found.layer.read(rows)
        counts = {code: count + int(np.count_nonzero(values == code)) for code, count in counts.items()}
    named = found.mentions(_RESTRICTED)
    remark = "GUESS: the rarer value is protected" if named else "A mask? To protect its rarer value, remove the #"
    document.add(
        "restrictions", name, found.entry | {"values": [min(counts, key=counts.__getitem__)]}, remark, active=named
    )


def add_vectors(document: Document, vectors: Sequence[Found], folder: Path) -> None:
    for found, name in zip(vectors, _short_names(vectors), strict=True):
        import pyogrio

        path, layer = folder / found.entry["path"], found.entry.get("layer")
        try:
            sample = pyogrio.read_dataframe(path, layer=layer, max_features=1000)
        except (RuntimeError, ValueError) as error:
            document.remarks.setdefault("", []).append(f"Not read: {found.entry['path']}: {error}")
            continue
        polygons = sample.geom_type.str.contains("Polygon", na=False).any()
        if not polygons or found.mentions("water|lake|river|road|urban|cit(y|ies)|town|settle|水|湖"):
            document.add("drivers", f"distance_to_{name}", found.entry | {"distance": True}, "GUESS: nearness matters")
        elif found.mentions(_RESTRICTED):
            document.add("restrictions", name, found.entry, "GUESS: all its polygons are protected")
        elif (found.mentions(_BOUNDARY) or len(sample) == 1) and "boundary" not in document.settings:
            named = found.mentions(_BOUNDARY)
            remark = "GUESS: the study area" if named else "The study area? If so, remove the #"
            document.add("", "boundary", found.entry, remark, active=named)
        else:
            texts = sample.select_dtypes(["object", "string"]).columns
            field = next((text for text in texts if "name" in text.lower()), next(iter(texts), None))
            document.add("zones", name, found.entry | ({"field": field} if field else {}), "GUESS: zones")


def tables_naming(codes: Collection[int], tables: Sequence[Path], pattern: str) -> Iterator[Path]:
    """The tables with a fitting file name that have a name for each of `codes`."""
    for path in tables:
        with suppress(InputError):
            if re.search(pattern, snake_case(path.stem)):
                classes = read_classes(path, codes).classes
                if all(not is_number(classes.get(code, {}).get("name", "0")) for code in codes):
                    yield path
