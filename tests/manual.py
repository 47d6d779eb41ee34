"""The manual's pages, parsed, and small synthetic files under the names that their examples use."""

import re
import shutil

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from builders import CLASSES, valley, write_raster, write_study
from conftest import ROOT
from markdown_it import MarkdownIt

from lucc_core.examples import EXAMPLES

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
_VENSIM = {
    "built up": "INTEG(birth rate * built up, 1)",
    "birth rate": "0.02",
    "INITIAL TIME": "0",
    "FINAL TIME": "50",
    "TIME STEP": "1",
    "SAVEPER": "1",
}


def _tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text("utf-8"))


def blocks(page, *languages):
    """The page's fenced blocks in those languages, in order."""
    return [token for token in _tokens(page) if token.type == "fence" and token.info in languages]


def links(page):
    inline = [child for token in _tokens(page) for child in token.children or []]
    return [child.attrs.get("href") or child.attrs["src"] for child in inline if child.type in ("link_open", "image")]


def anchors(page):
    """As GitHub names the headings."""
    tokens = _tokens(page)
    headings = [tokens[index + 1].content for index, token in enumerate(tokens) if token.type == "heading_open"]
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def write_example_files(folder):
    size = 48
    maps, fields = valley(size)
    maps = dict(zip((1993, 2003, 2013), maps.values(), strict=True))
    zones = '[zones]\ndistricts = "districts.tif"\n'
    write_study(folder, maps, drivers=fields, top="synthetic = true", extra=CLASSES + zones)
    districts = np.ones((size, size), np.uint8)
    districts[size // 2 :] = 2
    write_raster(folder / "districts.tif", districts)
    # A local folder comes before the real example of its name, so nothing is downloaded.
    study_files = list(folder.iterdir())
    for name in EXAMPLES:
        (folder / name).mkdir()
        for path in study_files:
            shutil.copy(path, folder / name)

    for name in ("simulated_2013.tif", "sim.tif"):
        write_raster(folder / name, np.roll(maps[2013], 1, axis=1), nodata=255)
    for name, field in {"dem": "elevation", "urban": "access", "clearing": "elevation"}.items():
        shutil.copy(folder / f"{field}.tif", folder / f"{name}.tif")
    road = shapely.LineString([(500_000, 3_399_000), (504_000, 3_396_000)])
    gpd.GeoDataFrame(geometry=[road], crs="EPSG:32650").to_file(folder / "roads.gpkg")

    mapped = maps[2013] != 255
    hectares = pd.crosstab(districts[mapped], maps[2013][mapped]).rename_axis("districts")
    hectares.sum().to_frame().T.assign(year=2050).to_excel(folder / "totals.xlsx", index=False)
    (hectares.sum().to_frame().T / 100).assign(year=2050).to_csv(folder / "totals.csv", index=False)
    (hectares / 100).assign(year=2050).to_csv(folder / "totals_by_district.csv")
    equations = [f"{name} = {text}\n\t~\t{'Year' * ('TIME' in name)}\n\t~\t|\n" for name, text in _VENSIM.items()]
    (folder / "land.mdl").write_text("\n".join(["{UTF-8}", *equations]))
