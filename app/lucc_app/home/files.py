"""A run's maps and tables as ZIP files, for a download."""

from collections.abc import Mapping
from functools import partial
from io import BytesIO
from zipfile import ZipFile

from lucc_core import consequences, consequences_by_zone
from lucc_core.planning.consequences import AnyRun
from lucc_core.saving.maps import geotiff_bytes

from ..views.chart import csv_bytes


def maps_bytes(run: AnyRun) -> bytes:
    """A GeoTIFF of each year, in the study's codes and colours."""
    return _zipped({f"landcover_{year}.tif": geotiff_bytes(run.study, partial(run.cover, year)) for year in run.years})


def tables_bytes(run: AnyRun) -> bytes:
    """CSV files of the areas, transitions and consequences, and of the last year's in the study's first zones."""
    tables = {"areas": run.areas, "transitions": run.transitions, "consequences": consequences(run)}
    if zones := next(iter(run.study.zones), None):
        tables["consequences_by_zone"] = consequences_by_zone(run, zones)
    return _zipped({f"{name}.csv": csv_bytes(table, run.study.notice) for name, table in tables.items()})


def _zipped(files: Mapping[str, bytes]) -> bytes:
    content = BytesIO()
    with ZipFile(content, "w") as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return content.getvalue()
