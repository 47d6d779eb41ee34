"""Class names and colours from what GIS programs keep in and beside a raster, and roles from the names."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from xml.etree import ElementTree

import rasterio
import rasterio.shutil
from rasterio.io import MemoryFile

from ..errors import InputError
from ..study.legend import Role, hex_color
from ..study.lookups import CODE_HEADINGS, NAME_HEADINGS
from ..study.rasters import RasterFile
from ..tables.cells import heading_key, is_number

Styles = dict[int, dict[str, str]]

# The first that matches wins, so that a plantation or an agroforest is no forest.
_ROLE_WORDS: dict[Role, str] = {
    "other": r"\b(non|not|un)[- ]?(urban|forest|built|develop)",
    "urban": r"urban|built|settlement|develop|imperv|artificial|resident|\bcity|\btown|construction|mukiman|siedlung"
    "|建设|城镇|城市|不透水",
    "cropland": r"crop|agri|agro|agrí|farm|arable|paddy|\brice|orchard|cultiv|oil palm|garden|rubber"
    "|sawah|acker|耕地|农田|水田|旱地",
    "water": r"water|\blake|\briver|reservoir|\bsea\b|\b[aá]gua|\beau|^air$|wasser|wässer|水域|水体|河|湖",
    "forest": r"forest|wood|\btree|forêt|bosque|floresta|wald|hutan|林",
}


def guess_role(name: str) -> Role:
    """
    >>> [guess_role(name) for name in ("Built-up", "Rubber agroforest", "Non-forest", "林地")]
    ['urban', 'cropland', 'other', 'forest']
    """
    return next((role for role, words in _ROLE_WORDS.items() if re.search(words, name.casefold())), "other")


def styles_of(layer: RasterFile) -> Iterator[tuple[str, Styles]]:
    """Each source of names or colours, the most deliberate first, with what to call it."""
    path = layer.path
    readers: list[tuple[Path, Callable[[Path], Styles]]] = [
        (path.with_suffix(".qml"), _qgis_style),
        (path.with_name(f"{path.name}.qml"), _qgis_style),
        (path.with_name(f"{path.name}.vat.dbf"), _value_attribute_table),
        (path.with_suffix(".clr"), _colour_file),
    ]
    for beside, read in readers:
        # A broken style costs only its names and colours, and the draft shows that they are missing.
        with suppress(OSError, ValueError, RuntimeError, ElementTree.ParseError):
            if beside.is_file():
                yield beside.name, read(beside)
    band = _description(layer)
    yield f"the attribute table of {path.name}", _attribute_table(band)
    yield f"the categories of {path.name}", _categories(band)
    yield f"the colour table of {path.name}", _colour_table(band)


def _style(name: object = None, color: object = None) -> dict[str, str]:
    style = {}
    if (text := " ".join(str(name or "").split())) and not is_number(text):
        style["name"] = text
    with suppress(InputError):
        style["color"] = hex_color(color or "")
    return style


def _qgis_style(path: Path) -> Styles:
    entries = (item for item in ElementTree.parse(path).iter() if item.tag in ("paletteEntry", "item"))
    valued = ((float(item.get("value", "nan")), item) for item in entries)
    return {int(value): _style(item.get("label"), item.get("color")) for value, item in valued if value.is_integer()}


def _colour_file(path: Path) -> Styles:
    """Lines of code, red, green and blue; from QGIS also opacity and a label."""
    lines = re.findall(r"(?m)^\s*(-?\d+) +(\d+ +\d+ +\d+)(?: +\d+)? *(.*)", path.read_text("utf-8-sig"))
    return {int(code): _style(name, color) for code, color, name in lines}


def _value_attribute_table(path: Path) -> Styles:
    import pyogrio

    frame = pyogrio.read_dataframe(path, read_geometry=False).fillna("")
    return _from_columns({name: list(map(str, column)) for name, column in frame.items()})


def _description(layer: RasterFile) -> ElementTree.Element:
    """All that GDAL knows of the band. rasterio shows no attribute tables, but a VRT copy spells them out."""
    with MemoryFile(ext=".vrt") as memory:
        rasterio.shutil.copy(layer.original, memory.name, driver="VRT")
        text = memory.read().decode(errors="replace")
    return ElementTree.fromstring(text).findall("VRTRasterBand")[layer.band - 1]


def _attribute_table(band: ElementTree.Element) -> Styles:
    if (table := band.find("GDALRasterAttributeTable")) is None:
        return {}
    rows = [[cell.text or "" for cell in row] for row in table.findall("Row")]
    names = (column.findtext("Name", "") for column in table.findall("FieldDefn"))
    columns = dict(zip(names, map(list, zip(*rows, strict=True)), strict=False))
    # Imagine's tables have no column of values: the row is the value.
    first, step = float(table.get("Row0Min", 0)), float(table.get("BinSize", 1))
    return _from_columns(columns, [str(first + step * row) for row in range(len(rows))])


def _from_columns(columns: dict[str, list[str]], codes: list[str] | None = None) -> Styles:
    columns = {heading_key(name): cells for name, cells in columns.items()}

    def first(*headings: str) -> list[str] | None:
        return next((columns[key] for key in map(heading_key, headings) if key in columns), None)

    if not (codes := first("value", *CODE_HEADINGS) or codes):
        return {}
    texts = (cells for cells in columns.values() if any(cell and not is_number(cell) for cell in cells))
    names = first(*NAME_HEADINGS, "class names") or next(texts, [""] * len(codes))
    colors = [""] * len(codes)
    if len(channels := list(filter(None, (first(name, name[0]) for name in ("red", "green", "blue"))))) == 3:
        with suppress(ValueError):
            rgb = [[float(cell) for cell in color] for color in zip(*channels, strict=True)]
            scale = 255 if max(map(max, rgb)) <= 1 else 1
            colors = [" ".join(str(round(scale * part)) for part in color) for color in rgb]
    rows = zip(codes, names, colors, strict=True)
    return {int(float(code)): _style(name, color) for code, name, color in rows if re.fullmatch(r"-?\d+(\.0*)?", code)}


def _categories(band: ElementTree.Element) -> Styles:
    """GDAL's category names, as from Idrisi; CF's flags, as in NetCDF; and the tags on this program's own maps."""
    names = {code: item.text for code, item in enumerate(band.findall("CategoryNames/Category"))}
    tags = {item.get("key", ""): item.text or "" for item in band.findall("Metadata/MDI")}
    flags = zip(re.findall(r"-?\d+", tags.get("flag_values", "")), tags.get("flag_meanings", "").split(), strict=False)
    names |= {int(code): meaning.replace("_", " ") for code, meaning in flags}
    names |= {int(key[6:]): name for key, name in tags.items() if re.fullmatch(r"CLASS_-?\d+", key)}
    return {code: _style(name) for code, name in names.items()}


def _colour_table(band: ElementTree.Element) -> Styles:
    colors = [[entry.get(f"c{part}", "") for part in "123"] for entry in band.findall("ColorTable/Entry")]
    if all(len(set(color)) == 1 for color in colors):  # a ramp of greys is a default, not a choice
        return {}
    return {code: _style(color=" ".join(color)) for code, color in enumerate(colors)}
