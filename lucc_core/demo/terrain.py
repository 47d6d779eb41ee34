"""Ridges, valleys, rivers and reservoirs, carved into the real relief, which is known only every 9 km."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from . import geography
from .drainage import Drainage
from .fields import BASE_KM, BASE_SHAPE, BASE_SIZE, COARSE, base_noise, blur, centres_km, coarsen, ramp, refine

_CARVINGS = 5
_RESERVOIRS = 90
_STREAM_KM2, _RIVER_KM2 = 2.0, 45.0
_IGBP_WOODED = range(1, 9)


@dataclass(frozen=True)
class Terrain:
    """Fields on the base grid, and the reaches of the rivers.

    Attributes
    ----------
    above_stream_m
        Height over the stream that the cell drains into.
    ruggedness
        From 0 on plains and valley floors to 1 on mountainsides.
    flooding
        Positive under lakes and reservoirs.
    reaches
        The x and y of each reach's upper and lower end.
    """

    elevation_m: np.ndarray
    above_stream_m: np.ndarray
    ruggedness: np.ndarray
    flooding: np.ndarray
    catchment_km2: np.ndarray
    reaches: tuple[np.ndarray, np.ndarray]
    reach_catchment_km2: np.ndarray


def carve(random: np.random.Generator, province: np.ndarray, roads: np.ndarray, cities: np.ndarray) -> Terrain:
    """Give each cell the slope of a river in balance, steepness / catchment^0.4, and let the rivers find new courses.

    Steepness is adjusted on each round, to bring the smoothed surface towards the real one.
    """
    real_m, wooded = _real_relief()
    rivers, lakes = (geography.covered(name, BASE_SHAPE, BASE_KM) for name in ("rivers", "lakes"))
    outlets = ~province & ((real_m < 25) | lakes | (blur(province, 3) < 0.02))
    outlets[[0, -1]] = outlets[:, [0, -1]] = True
    outlet_m = 0.6 * (real_m - 25).clip(0)
    # Real roads, rivers and cities lie in valleys.
    corridors = (4 * blur(roads, 0.9)).clip(0, 0.6) + (9 * blur(rivers, 0.9)).clip(0, 1)
    rock, lake_share = base_noise(random, 1.2, 12), blur(lakes, 1.2)
    islands = 0.9 * ramp(blur(province | (real_m > 25), 12), 0.45, 0.15)
    upland = 0.6 * wooded + 0.7 * ramp(real_m, 10, 330) + islands - 0.3 * corridors - 0.3 * cities
    hills = ramp(upland + 0.17 * rock, 0.28, 0.75) * (1 - 0.45 * lake_share)
    steepness = hills * (90 + 0.14 * real_m) * np.exp(0.08 * rock)

    surface = real_m * (1 - 0.8 * corridors.clip(0, 1)) + (5 + 0.06 * real_m) * base_noise(random, 1, 25) + 60 * hills
    surface = np.where(outlets, outlet_m - 20, np.where(ndimage.binary_dilation(rivers), -20, surface))
    for carving in range(_CARVINGS):
        drainage = Drainage(surface, outlets)
        catchment_km2, step = drainage.cells_drained * BASE_KM**2, drainage.step_cells()
        floor_km = 0.075 * catchment_km2**0.33 * np.exp(-0.45 * rock)
        beyond_floor_km = drainage.upstream(catchment_km2 > 6, -floor_km, rise=step * BASE_KM)
        valley_side = ramp(beyond_floor_km, -0.15, 0.3)
        gradient = (0.3 + 0.7 * valley_side) * drainage.cells_drained**-0.4 * ramp(catchment_km2, 1500, 0).clip(0.1)
        rise = step * (steepness + 0.7) * gradient
        elevation_m = drainage.upstream(outlets, outlet_m, rise=rise)
        if carving < _CARVINGS - 1:
            misfit = (coarsen(np.maximum(real_m, 150 * hills)) + 60) / (
                ndimage.gaussian_filter(coarsen(elevation_m), 3) + 60
            )
            steepness = (steepness * refine(misfit.clip(0.6, 1.6))).clip(0, 240)
            # Without the jitter, streams keep to the eight directions of the grid.
            surface = blur(elevation_m, 0.3) + 0.45 * rise * random.standard_normal(BASE_SHAPE, np.float32)

    above_stream_m = drainage.upstream(catchment_km2 > _STREAM_KM2, np.zeros_like(rise), rise=rise)
    sites = province & (hills > 0.8) & (catchment_km2 > 25) & (catchment_km2 < 400) & (corridors < 0.05)
    reservoirs = _reservoirs(random, drainage, elevation_m, sites)
    lake = np.minimum(3.6 * lake_share - 0.4 - above_stream_m / 30, 1)
    river_cells = np.flatnonzero((catchment_km2 > _RIVER_KM2) & ~outlets)
    return Terrain(
        elevation_m=elevation_m,
        above_stream_m=above_stream_m,
        ruggedness=ramp(steepness, 0, 110) * valley_side,
        flooding=np.maximum(reservoirs, lake),
        catchment_km2=np.where(outlets, 0, catchment_km2),
        reaches=_reaches(drainage, river_cells),
        reach_catchment_km2=catchment_km2.ravel()[river_cells],
    )


def _real_relief() -> tuple[np.ndarray, np.ndarray]:
    """Elevation, and the wooded share of the land, which marks hills too small for the elevation model."""
    axis = (np.arange(BASE_SIZE // COARSE) + 0.5) * COARSE * BASE_KM
    x, y = np.meshgrid(axis, axis)
    elevation_m = geography.raster_at("elevation", x, y).clip(0).astype(np.float32)
    wooded = np.isin(geography.raster_at("igbp_2019", x, y), _IGBP_WOODED).astype(np.float32)
    return refine(ndimage.gaussian_filter(elevation_m, 2.4)), refine(ndimage.gaussian_filter(wooded, 1.8))


def _reservoirs(
    random: np.random.Generator, drainage: Drainage, elevation_m: np.ndarray, sites: np.ndarray
) -> np.ndarray:
    dams = np.zeros(BASE_SHAPE, bool)
    dams.flat[random.choice(np.flatnonzero(sites), _RESERVOIRS, replace=False)] = True
    level_m = drainage.upstream(dams, np.where(dams, elevation_m + 50, -100))
    return ((level_m - elevation_m) / 15).clip(-0.6, 1.5)


def _reaches(drainage: Drainage, cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each river cell joined to the next, with the corners of the grid rounded off."""

    def rounded(cells: np.ndarray) -> np.ndarray:
        below = drainage.receivers[cells]
        return 0.3 * centres_km(cells) + 0.4 * centres_km(below) + 0.3 * centres_km(drainage.receivers[below])

    return rounded(cells), rounded(drainage.receivers[cells])
