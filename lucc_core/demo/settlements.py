"""Cities where they really are, and invented towns, villages and lanes on the flat land between them."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from . import geography
from .fields import BASE_KM, BASE_SIZE, Strokes, centres_km, ramp
from .terrain import Terrain

_TOWNS, _VILLAGES = 650, 17_000
_LONGEST_LANE_KM = 11
_ARMS = 5


@dataclass(frozen=True)
class Settlements:
    towns: Strokes
    villages: Strokes
    roads: Strokes


def city_closeness(random: np.random.Generator) -> np.ndarray:
    """On the base grid: 1 at a city's centre, and 0 from about twice its built-up radius."""
    cities = geography.cities()
    centres, axis = cities[["x", "y"]].to_numpy(), (np.arange(BASE_SIZE) + 0.5) * BASE_KM
    radii_km = 11 * (cities.population.to_numpy() / 1e6) ** 0.33
    # Arms that reach out from the centre keep a city from being a disc.
    hubs, arms_km = centres.repeat(_ARMS, axis=0), radii_km.repeat(_ARMS)
    tips = hubs + random.normal(0, 0.6, hubs.shape) * arms_km[:, None]
    core = Strokes(centres, centres, 1.3 * radii_km).closeness(axis, axis)
    return 0.6 * core + 0.4 * Strokes(hubs, tips, 0.4 * arms_km).closeness(axis, axis)


def settle(random: np.random.Generator, terrain: Terrain, province: np.ndarray, to_roads_km: np.ndarray) -> Settlements:
    cells = np.flatnonzero(province & (terrain.flooding < 0))
    flat = 1 - terrain.ruggedness.ravel()[cells].astype(float)
    lowland = ramp(terrain.elevation_m.ravel()[cells], 700, 0)

    def places(count: int, weights: np.ndarray, typical_km: float) -> tuple[np.ndarray, np.ndarray]:
        chosen = random.choice(cells.size, count, p=weights / weights.sum())
        centres = centres_km(cells[chosen]) + random.uniform(-0.5, 0.5, (count, 2)) * BASE_KM
        return centres, typical_km * random.lognormal(0, 0.38, count) * (0.4 + 0.6 * lowland[chosen])

    roadside = 0.2 + np.exp(-to_roads_km.ravel()[cells] / 1.5)
    towns, town_km = places(_TOWNS, flat**4 * (0.05 + lowland) * roadside, 2.6)
    villages, village_km = places(_VILLAGES, flat**2.5 * (0.6 + lowland), 0.4)
    lengths = random.normal(0, 0.45, villages.shape) * village_km[:, None]

    apart_km, nearest = KDTree(towns).query(towns, k=[2, 3, 4])
    origins, choices = np.nonzero(apart_km < _LONGEST_LANE_KM)
    highways = [np.array(road["coordinates"]) for road in geography.shapes("roads")]
    starts = np.concatenate([towns[origins], *(road[:-1] for road in highways)])
    ends = np.concatenate([towns[nearest[origins, choices]], *(road[1:] for road in highways)])
    return Settlements(
        towns=Strokes(towns, towns, town_km),
        villages=Strokes(villages - lengths, villages + lengths, village_km),
        roads=Strokes(starts, ends, np.where(np.arange(len(starts)) < origins.size, 0.18, 0.4)),
    )
