"""The map of agreement as a GeoTIFF."""

import warnings
from collections.abc import Sequence

from rasterio.errors import NotGeoreferencedWarning
from rasterio.io import MemoryFile

from ..study.legend import OUTSIDE
from .merit import COMPONENT_LABELS
from .scoring import Assessment


def agreement_geotiff(assessment: Assessment, colors: Sequence[str]) -> bytes:
    """`assessment.agreement`, compressed, with the components' names and their `colors`, as #rrggbb."""
    grid = assessment.maps.grid
    place = {"height": grid.height, "width": grid.width, "crs": grid.crs, "transform": grid.transform}
    with warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning), MemoryFile() as memory:
        with memory.open(
            "GTiff", count=1, dtype="uint8", nodata=OUTSIDE, tiled=True, compress="deflate", **place
        ) as file:
            file.write_colormap(1, {value: (*bytes.fromhex(color[1:]), 255) for value, color in enumerate(colors)})
            file.update_tags(1, **{f"CLASS_{value}": label for value, label in enumerate(COMPONENT_LABELS)})
            if assessment.notice:
                file.update_tags(TIFFTAG_IMAGEDESCRIPTION=assessment.notice)
            file.write(assessment.agreement, 1)
        return memory.read()
