"""The climate subsystem: warming by pathway. Sources and credits are in docs/scenarios.md."""

from collections.abc import Mapping, Sequence

import numpy as np

Pathways = Mapping[str, Sequence[float]]
"""°C above 2011-2020, for each decade from the 2020s to the 2090s."""

GLOBAL_WARMING: Pathways = {
    "rcp26": (0.22, 0.36, 0.47, 0.47, 0.48, 0.45, 0.44, 0.44),
    "rcp45": (0.24, 0.48, 0.70, 0.89, 1.05, 1.17, 1.27, 1.31),
    "rcp60": (0.18, 0.37, 0.58, 0.77, 0.98, 1.27, 1.56, 1.74),
    "rcp85": (0.30, 0.63, 1.02, 1.46, 1.94, 2.41, 2.88, 3.37),
    "ssp119": (0.29, 0.50, 0.55, 0.53, 0.51, 0.47, 0.43, 0.37),
    "ssp126": (0.32, 0.54, 0.72, 0.81, 0.87, 0.89, 0.89, 0.86),
    "ssp245": (0.31, 0.59, 0.86, 1.15, 1.36, 1.57, 1.75, 1.90),
    "ssp370": (0.30, 0.62, 0.97, 1.36, 1.78, 2.21, 2.67, 3.12),
    "ssp585": (0.34, 0.72, 1.18, 1.68, 2.23, 2.83, 3.47, 4.11),
}
ZHEJIANG_WARMING: Pathways = {
    **GLOBAL_WARMING,
    "rcp26": (0.30, 0.52, 0.46, 0.51, 0.63, 0.48, 0.41, 0.62),
    "rcp45": (0.36, 0.63, 0.82, 1.00, 1.14, 1.23, 1.45, 1.31),
    "rcp60": (0.18, 0.52, 0.79, 1.09, 1.22, 1.42, 1.77, 1.96),
    "rcp85": (0.24, 0.67, 1.05, 1.55, 2.24, 2.60, 3.09, 3.65),
}
_MID_DECADES = np.arange(2015, 2096, 10)


def warming_since_start(decades: Sequence[float], years: np.ndarray) -> np.ndarray:
    """°C above the first of `years`. It is level before 2015 and after 2095.

    >>> warming_since_start(GLOBAL_WARMING["rcp85"], np.array([2015, 2020, 2095, 2200])).tolist()
    [0.0, 0.15, 3.37, 3.37]
    """
    warming = np.interp(years, _MID_DECADES, [0, *decades])
    return warming - warming[0]
