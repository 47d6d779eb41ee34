"""Small synthetic studies, written as users would have them: rasters and a study.toml."""

import numpy as np
import rasterio
import xarray as xr
from affine import Affine
from scipy.ndimage import gaussian_filter

import lucc_core as lucc

HECTARE_CELLS = Affine(100, 0, 500_000, 0, -100, 3_400_000)
CLASSES = """
[classes]
1 = { name = "Urban", role = "urban" }
2 = { name = "Water", role = "water" }
3 = { name = "Cropland", role = "cropland" }
4 = { name = "Forest", role = "forest" }
"""


def write_raster(path, values, *, transform=HECTARE_CELLS, crs="EPSG:32650", nodata=None):
    values = np.asarray(values)
    height, width = values.shape
    with rasterio.open(path, "w", "GTiff", width, height, 1, crs, transform, values.dtype, nodata) as file:
        file.write(values, 1)
    return path


def write_study(folder, maps, *, drivers=None, top="", extra="", nodata=255, **georeference):
    """`maps` is by year. `top` and `extra` are TOML for before and after the tables."""
    folder.mkdir(parents=True, exist_ok=True)
    lines = ['name = "Test"', top, "[landcover]"]
    for year, values in maps.items():
        values = values if isinstance(values, np.ndarray) else np.uint8(values)
        write_raster(folder / f"{year}.tif", values, nodata=nodata, **georeference)
        lines.append(f'{year} = "{year}.tif"')
    lines.append("[drivers]")
    for name, values in (drivers or {}).items():
        write_raster(folder / f"{name}.tif", np.float32(values), **georeference)
        lines.append(f'{name} = "{name}.tif"')
    path = folder / "study.toml"
    path.write_text("\n".join([*lines, extra]), encoding="utf-8")
    return path


def write_zarr_study(folder, maps, drivers, *, extra="", **options):
    """The maps in one store, as xarray writes it by default, with `HECTARE_CELLS`."""
    height, width = next(iter(maps.values())).shape
    layers = {name: (("y", "x"), values) for name, values in drivers.items()}
    layers["cover"] = ("year", "y", "x"), np.stack(list(maps.values())), {"_FillValue": 255}
    centres = {"y": 3_399_950.0 - 100 * np.arange(height), "x": 500_050.0 + 100 * np.arange(width)}
    store = xr.Dataset(layers, {"year": list(maps), **centres}).rio.write_crs(32650)
    store.to_zarr(folder / "maps.zarr", mode="w", consolidated=False, **options)
    dated = (f'{year} = {{ path = "maps.zarr", variable = "cover", band = {n} }}' for n, year in enumerate(maps, 1))
    named = (f'{name} = {{ path = "maps.zarr", variable = "{name}" }}' for name in drivers)
    path = folder / "study.toml"
    path.write_text("\n".join(['name = "Test"', "[landcover]", *dated, "[drivers]", *named, extra]), encoding="utf-8")
    return path


def make_study(folder, maps, **options):
    return lucc.open_study(write_study(folder, maps, **options))


def smooth_field(rng, shape, scale):
    field = gaussian_filter(rng.normal(size=shape), scale)
    return field / field.std()


def valley(size=120, seed=0):
    """Maps of 2000, 2010 and 2020 in the four `CLASSES`, and their drivers. Towns spread and farms climb."""
    rng = np.random.default_rng(seed)
    elevation, access = smooth_field(rng, (size, size), size / 15), smooth_field(rng, (size, size), size / 25)
    maps = {}
    for age, year in enumerate((2000, 2010, 2020)):
        height = elevation + 0.1 * smooth_field(rng, (size, size), 1.5)
        cover = np.where(height > 0.4 + 0.08 * age, 4, 3).astype(np.uint8)
        cover[(access > 1.3 - 0.2 * age) & (elevation < 0.6)] = 1
        cover[elevation < np.quantile(elevation, 0.06)] = 2
        cover[: size // 10, : size // 8] = 255
        maps[year] = cover
    return maps, {"elevation": elevation, "access": access}


def write_valley(folder, *, size=120, seed=0, extra="", **options):
    maps, drivers = valley(size, seed)
    return write_study(folder, maps, drivers=drivers, extra=CLASSES + extra, **options)
