"""Approximate districts and invented nature reserves."""

import numpy as np
from scipy import ndimage

from . import geography
from .fields import BASE_KM, blur, centres_km

RESERVE_COUNT = 8
_RESERVES_APART_KM = 55


class Zoning:
    """Each place belongs to the nearest prefecture seat, and to a reserve if it is high ground near a summit."""

    def __init__(self, elevation_m: np.ndarray, province: np.ndarray) -> None:
        self._seats = geography.cities().dropna(subset="district")
        height = np.where(blur(province, 4) > 0.97, blur(elevation_m, 2), 0)
        peaks = np.flatnonzero(
            (height == ndimage.maximum_filter(height, round(_RESERVES_APART_KM / BASE_KM))) & province
        )
        self._summits = centres_km(peaks[np.argsort(-height.flat[peaks])[:RESERVE_COUNT]])

    @property
    def names(self) -> dict[str, list[str]]:
        """The names of each layer's zones, which are coded from 1."""
        return {
            "districts": [f"{name} (approximate)" for name in self._seats["name"]],
            "reserves": [f"Synthetic reserve {code}" for code in range(1, RESERVE_COUNT + 1)],
        }

    def districts(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        return _nearest(self._seats[["x", "y"]].to_numpy(), x, y)[0]

    def reserves(self, x: np.ndarray, y: np.ndarray, elevation_m: np.ndarray) -> np.ndarray:
        """Codes, with 0 outside the reserves."""
        codes, distance_km = _nearest(self._summits, x, y)
        return codes * (distance_km < 4 + elevation_m / 170)


def _nearest(points: np.ndarray, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    codes, least = np.zeros(x.shape, np.uint8), np.full(x.shape, np.inf, np.float32)
    for code, (east, south) in enumerate(points.tolist(), start=1):
        squared = (x - east) ** 2 + (y - south) ** 2
        np.putmask(codes, squared < least, code)
        np.minimum(least, squared, out=least)
    return codes, np.sqrt(least)
