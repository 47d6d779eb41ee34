"""Synthetic studies of any size and number of classes, unlike those that the engine was tuned on."""

from pathlib import Path

import numpy as np
import rasterio
from affine import Affine
from scipy.ndimage import gaussian_filter

YEARS = (2000, 2010, 2020)
DRIVERS = ("relief", "access", "rain")
_PATTERN = 2048
_CRS, _CORNER = "EPSG:3035", Affine(30, 0, 4_000_000, 0, -30, 3_400_000)
_ROLES = ("urban", "cropland", "forest")


def write_synthetic(folder: Path, side: int, classes: int) -> Path:
    """Tiled GeoTIFFs of `side` × `side` cells, in which one seamless pattern repeats, and their study.toml."""
    rng, size = np.random.default_rng(classes), min(side, _PATTERN)

    def field(grain: float) -> np.ndarray:
        values = gaussian_filter(rng.standard_normal((size, size), np.float32), grain, mode="wrap")
        return values / values.std()

    drivers = {name: field(grain) for name, grain in zip(DRIVERS, (12, 8, 20), strict=True)}
    layers = {name: (128 + 25 * values).clip(1, 255).astype(np.uint8) for name, values in drivers.items()}
    ground = drivers["relief"] + 0.5 * drivers["rain"] + 0.3 * field(2)
    limits, pull = np.quantile(ground, np.linspace(0, 1, classes)[1:-1]), drivers["access"] + 0.4 * field(2)
    for age, year in enumerate(YEARS):
        countryside = 2 + np.digitize(ground + 0.03 * field(1.5) - 0.02 * age, limits)
        layers[str(year)] = np.where(pull > 1.7 - 0.12 * age, 1, countryside).astype(np.uint8)

    folder.mkdir(parents=True, exist_ok=True)
    layout = {"tiled": True, "compress": "zstd", "zstd_level": 1, "bigtiff": "if_safer", "num_threads": "all_cpus"}
    for name, values in layers.items():
        band = np.tile(values, (1, -(-side // size)))[:, :side]
        with rasterio.open(
            folder / f"{name}.tif", "w", "GTiff", side, side, 1, _CRS, _CORNER, "uint8", 0, **layout
        ) as file:
            for top in range(0, side, size):
                file.write(band[: side - top], 1, window=((top, min(top + size, side)), (0, side)))
    lines = ['name = "Synthetic"', "synthetic = true", "[landcover]", *(f'{year} = "{year}.tif"' for year in YEARS)]
    lines += ["[drivers]", *(f'{name} = "{name}.tif"' for name in DRIVERS), "[classes]"]
    for code in range(1, classes + 1):
        lines.append(f'{code} = {{ name = "Class {code}", role = "{_ROLES[code - 1] if code <= 3 else "other"}" }}')
    (folder / "study.toml").write_text("\n".join(lines), "utf-8")
    return folder / "study.toml"


def add_districts(path: Path) -> None:
    """Give the study of `write_synthetic` the zones "districts": the four quarters of its map."""
    with rasterio.open(path.with_name(f"{YEARS[0]}.tif")) as like:
        profile, half = like.profile, (np.arange(like.width) >= like.width // 2).astype(np.uint8)
    with rasterio.open(path.with_name("districts.tif"), "w", **profile) as file:
        file.write(np.add.outer(2 * half, half + 1), 1)
    path.write_text(path.read_text("utf-8") + '\n[zones]\ndistricts = "districts.tif"', "utf-8")
